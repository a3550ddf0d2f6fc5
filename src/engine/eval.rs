//! Measures the reviewer on labelled examples, with the semantic gate's own prompt and tool. The
//! reviewer sees one example at a time, and neither its label nor the repository.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use super::author::json_in;
use super::schemas::review_tool;
use crate::driver::{AgentDriver, Event, Host, Permit, Stop, Task, ToolReply};
use crate::fs;
use crate::gate::review::{self, Review, Subject, Verdict};
use crate::model::{Access, Budget, Code, Error, Profile, Result, Usage, failed, sha256};
use crate::process::Cancel;
use crate::workspace::{Config, Workspace};

const FIXTURES: [(Subject, &str); 3] = [
    (Subject::Document, include_str!("../../references/review/fixtures/document.yaml")),
    (Subject::Research, include_str!("../../references/review/fixtures/research.yaml")),
    (Subject::Diff, include_str!("../../references/review/fixtures/diff.yaml")),
];
/// The cases of release 0.1.0, so that its recordings replay: a rule, and the hashes of its two halves.
const RELEASED: &str = include_str!("../../references/review/fixtures/0.1.0.txt");
const RECORDING_VERSION: u32 = 1;
/// With nothing to read, a further turn is only ever a corrected submission.
const MOST_TURNS: u32 = 3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pair {
    rule: String,
    purpose: String,
    pass: String,
    flag: String,
}

pub struct Case {
    rule: String,
    expected: Verdict,
    prompt: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Judged {
    pub rule: String,
    pub expected: Verdict,
    pub verdict: Option<Verdict>,
    /// The reviewer's summary, or why there is no verdict. A recording does not keep it.
    pub reason: Option<String>,
    /// Of the label and of everything that Banyan told the reviewer.
    pub sha256: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Evaluation {
    pub model: String,
    /// False for a replay, which asks no model.
    pub measured: bool,
    pub cases: Vec<Judged>,
    pub usage: Usage,
}

#[derive(Serialize, Deserialize)]
struct Recording {
    version: u32,
    model: String,
    cases: Vec<Recorded>,
}

#[derive(Serialize, Deserialize)]
struct Recorded {
    sha256: String,
    verdict: Option<Verdict>,
}

impl Case {
    fn judged(&self, verdict: Option<Verdict>, reason: Option<String>) -> Judged {
        let tool = review_tool();
        let asked =
            json!([review::SYSTEM, tool.description, tool.parameters, self.prompt, self.expected]);
        let sha256 = sha256(asked.to_string());
        Judged { rule: self.rule.clone(), expected: self.expected, verdict, reason, sha256 }
    }
}

impl Judged {
    pub fn is_miss(&self) -> bool {
        self.verdict != Some(self.expected)
    }
}

/// Both halves of the pairs for these rules, or of every pair when none is named.
pub fn cases(rules: &[String]) -> Result<Vec<Case>> {
    let (mut cases, mut known) = (Vec::new(), Vec::new());
    for (subject, source) in FIXTURES {
        let pairs: Vec<Pair> = serde_yaml::from_str(source).expect("the embedded fixtures parse");
        for Pair { rule, purpose, pass, flag } in pairs {
            if rules.is_empty() || rules.contains(&rule) {
                cases.extend([(Verdict::Pass, pass), (Verdict::Flag, flag)].map(
                    |(expected, work)| Case {
                        rule: rule.clone(),
                        expected,
                        prompt: review::prompt(subject, &purpose, &work, false),
                    },
                ));
            }
            known.push(rule);
        }
    }
    match rules.iter().find(|rule| !known.contains(rule)) {
        Some(rule) => Err(Error::usage(format!("there is no rule {rule:?}"))
            .hint(format!("Use one of {}.", known.join(", ")))),
        None => Ok(cases),
    }
}

pub struct Examiner<'a> {
    driver: &'a dyn AgentDriver,
    profile: Profile,
    model: String,
    budget: Budget,
    used: Mutex<Usage>,
    cancel: Cancel,
}

impl<'a> Examiner<'a> {
    /// Proves that the reviewer can run, without calling it.
    pub fn new(
        driver: &'a dyn AgentDriver,
        workspace: &Workspace,
        config: &Config,
        cancel: Cancel,
    ) -> Result<Self> {
        let mut profile = config.profile("reviewer")?;
        (profile.tools, profile.workspace) = (Vec::new(), Access::ReadOnly);
        profile.max_turns = profile.max_turns.min(MOST_TURNS);
        // The reviewer starts outside the repository, where a relative path would lead nowhere.
        for extension in &mut profile.extensions {
            let path = workspace.worktree.join(&extension);
            if path.exists() {
                *extension = path.display().to_string();
            }
        }
        let model = driver.check(std::slice::from_ref(&profile))?.models.remove(0).name;
        Ok(Self { driver, profile, model, budget: config.budget(), used: Mutex::default(), cancel })
    }

    /// A provider that keeps failing ends the evaluation: that says nothing about the judge.
    pub fn evaluate(self, cases: &[Case], progress: impl Fn(usize, &Judged)) -> Result<Evaluation> {
        let mut judged = Vec::new();
        for (at, case) in cases.iter().enumerate() {
            judged.push(self.judge(case)?);
            progress(at + 1, &judged[at]);
        }
        let usage = self.used.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Evaluation { model: self.model, measured: true, cases: judged, usage })
    }

    fn judge(&self, case: &Case) -> Result<Judged> {
        let mut retries_left = self.profile.retries;
        loop {
            self.spend(Usage::default())?;
            let missing = match self.ask(&case.prompt) {
                Ok(Some(review)) => {
                    return Ok(case.judged(Some(review.verdict), Some(review.summary)));
                }
                Ok(None) => "it stopped without a valid review".into(),
                Err(Stop::Halted(error)) if error.code == Code::LimitReached => error.message,
                Err(Stop::Halted(error)) => return Err(error),
                Err(_) if retries_left > 0 => {
                    retries_left -= 1;
                    continue;
                }
                Err(stop) => {
                    return Err(stop.into_error().hint("Fix that, then run `banyan eval` again."));
                }
            };
            return Ok(case.judged(None, Some(missing)));
        }
    }

    fn ask(&self, prompt: &str) -> Result<Option<Review>, Stop> {
        let scratch = TempDir::new()
            .map_err(failed("write", &tempfile::env::temp_dir()))
            .map_err(Stop::Halted)?;
        let task = Task {
            profile: self.profile.clone(),
            cwd: scratch.path().into(),
            session_dir: scratch.path().join("sessions"),
            session_id: "reviewer".into(),
            system: review::SYSTEM.into(),
            prompt: prompt.into(),
            tools: vec![review_tool()],
            env: Vec::new(),
            cancel: self.cancel.clone(),
        };
        let submitted = OnceLock::new();
        let host = Host {
            observe: &|event| match event {
                Event::Used(usage) => self.spend(usage),
                _ => Ok(()),
            },
            permit: &|_| Permit::Deny("This review uses no files and no commands.".into()),
            call: &|_, arguments, _| match Review::parse(arguments) {
                Ok(review) => {
                    submitted.get_or_init(|| review);
                    ToolReply::Finish("Accepted.".into())
                }
                Err(error) => ToolReply::Refuse(format!("Refused: {error}.")),
            },
        };
        let outcome = self.driver.run(&task, &host);
        match submitted.into_inner() {
            Some(review) => Ok(Some(review)),
            None => Ok(json_in(&outcome?).and_then(|said| Review::parse(said).ok())),
        }
    }

    fn spend(&self, usage: Usage) -> Result<()> {
        let mut used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        *used += usage;
        let Some((key, limit)) = self.budget.spent_by(*used) else { return Ok(()) };
        let message = format!("the evaluation has used {used}, and budget.{key} is {limit}");
        Err(Error::new(Code::BudgetSpent, message)
            .hint(format!("Raise budget.{key} in .banyan/config.yaml, or choose with --rule.")))
    }
}

pub fn recording_path(workspace: &Workspace) -> PathBuf {
    workspace.shared().join(".banyan/eval/recording.json")
}

/// Misses are kept too, so that a replay cannot look better than the evaluation did.
pub fn record(path: &Path, evaluation: &Evaluation) -> Result<()> {
    let recorded = |case: &Judged| Recorded { sha256: case.sha256.clone(), verdict: case.verdict };
    let recording = Recording {
        version: RECORDING_VERSION,
        model: evaluation.model.clone(),
        cases: evaluation.cases.iter().map(recorded).collect(),
    };
    fs::replace(path, format!("{:#}\n", json!(recording)).as_bytes())
}

pub fn replay(path: &Path, cases: &[Case]) -> Result<Evaluation> {
    let refuse = |code, message: String| {
        Error::new(code, message).hint("Make one with `banyan eval --record`, which calls a model.")
    };
    let shown = path.display();
    let bytes = fs::read_if_present(path, fs::MIB)?
        .ok_or_else(|| refuse(Code::NotFound, format!("there is no recording at {shown}")))?;
    let unreadable = |why: String| {
        refuse(Code::StateUnreadable, format!("{shown} is not a usable recording: {why}"))
    };
    let recording: Recording = serde_json::from_str(&fs::decode(&bytes, path)?)
        .map_err(|cause| unreadable(cause.to_string()))?;
    if recording.version != RECORDING_VERSION {
        let version = recording.version;
        return Err(unreadable(format!("it has version {version}, not {RECORDING_VERSION}")));
    }
    let released = RELEASED.lines().flat_map(|line| {
        let (rule, hashes) = line.split_once(' ').unwrap_or_default();
        [Verdict::Pass, Verdict::Flag].into_iter().zip(hashes.split(' ')).map(
            move |(expected, hash)| Judged {
                rule: rule.into(),
                expected,
                verdict: None,
                reason: None,
                sha256: hash.into(),
            },
        )
    });
    let known: [Vec<Judged>; 2] =
        [cases.iter().map(|case| case.judged(None, None)).collect(), released.collect()];
    let fits = |set: &Vec<Judged>| {
        set.iter().map(|it| &it.sha256).eq(recording.cases.iter().map(|it| &it.sha256))
    };
    let mut judged = known.into_iter().find(fits).ok_or_else(|| {
        refuse(
            Code::Stale,
            "the rules or the fixtures have changed since the recording was made".into(),
        )
    })?;
    judged.iter_mut().zip(&recording.cases).for_each(|(case, then)| case.verdict = then.verdict);
    Ok(Evaluation {
        model: recording.model,
        measured: false,
        cases: judged,
        usage: Usage::default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_changed_word_of_a_rule_makes_a_recording_stale() {
        let mut cases = cases(&[]).unwrap();
        let judged = cases.iter().map(|case| case.judged(Some(case.expected), None)).collect();
        let evaluation = Evaluation {
            model: "m".into(),
            measured: true,
            cases: judged,
            usage: Usage::default(),
        };
        let dir = TempDir::new().unwrap();
        let path = dir.path().join("recording.json");
        record(&path, &evaluation).unwrap();
        assert!(replay(&path, &cases).is_ok());

        cases[0].prompt = cases[0].prompt.replace("are hollow", "are fine");
        assert_eq!(replay(&path, &cases).err().map(|error| error.code), Some(Code::Stale));
    }
}
