//! Who reads a diff, what each of them is told, and what Banyan checks of their findings.

use std::collections::BTreeMap;

use crate::fs;
use crate::gate::findings::{Finding, Shown, WHOLE};
use crate::gate::panel;
use crate::gate::review::{self, Subject};
use crate::git::Tree;
use crate::markdown::code;
use crate::model::{Code, Error, RepoPath, Repro, Result, Slug, text};
use crate::proof::execute;
use crate::references::REVIEWERS;
use crate::run::Context;
use crate::workspace::{Config, Workspace};

const FOLDER: &str = ".banyan/review";
const LARGEST: u64 = 32 * 1024;

/// The project's own reviewers, by name.
fn own(workspace: &Workspace) -> Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::<String, String>::new();
    for path in crate::knowledge::documents(&workspace.shared().join(FOLDER)) {
        let name = Slug::of(&path.file_stem().unwrap_or_default().to_string_lossy());
        let rules = text::with_line_feeds(&fs::read_text(&path, LARGEST)?);
        if !rules.trim().is_empty() {
            *found.entry(name.to_string()).or_default() += &format!("{}\n\n", rules.trim());
        }
    }
    Ok(found)
}

/// Each reviewer's name and rules. With no names in the config or in `called`, one has them all.
pub fn seat(
    workspace: &Workspace,
    config: &Config,
    called: &[&str],
) -> Result<Vec<(String, String)>> {
    let mut own = own(workspace)?;
    let mut names = match config.reviewers() {
        Some(names) => Vec::from_iter(
            names.iter().map(|name| Slug::of(name.trim_end_matches(".md")).to_string()),
        ),
        None if called.is_empty() => Vec::new(),
        None => called.iter().map(|name| name.to_string()).chain(own.keys().cloned()).collect(),
    };
    let mut seen = std::collections::BTreeSet::new();
    names.retain(|name| seen.insert(name.clone()));
    let mut seats = Vec::new();
    for name in names {
        let rules =
            own.remove(&name).or(crate::references::named(REVIEWERS, &name).map(Into::into));
        let rules = rules.ok_or_else(|| {
            let known = text::list(REVIEWERS.iter().map(|(name, _)| name), usize::MAX);
            Error::new(
                Code::ConfigInvalid,
                format!("reviewers names {name}, and there is no such reviewer"),
            )
            .hint(format!("Use one of {known}, or write {FOLDER}/{name}.md."))
        })?;
        seats.push((name, rules));
    }
    if seats.is_empty() {
        seats.push(("reviewer".into(), review::DIFF_RULES.into()));
    }
    // A project's rule holds whether or not it has a seat.
    seats[0].1.extend(own.values().map(|rules| format!("\n{rules}")));
    Ok(seats)
}

/// What a builder's work will be judged by, without the examples.
pub fn rules_in_short(context: &Context) -> Result<String> {
    let rules = Vec::from_iter(
        seat(&context.workspace, &context.config, &[])?.into_iter().map(|(_, rules)| rules),
    )
    .join("\n");
    let is_kept = |line: &&str| {
        !(line.is_empty() || line.starts_with("- Pass: ") || line.starts_with("- Flag: "))
    };
    let line = |line: &str| match line.trim_start_matches('#') {
        title if title != line => format!("\n-{title}:"),
        _ => format!(" {line}"),
    };
    Ok(String::from_iter(rules.lines().filter(is_kept).map(line)).trim_start().into())
}

/// A name and a prompt for each reviewer and each part of the diff.
pub fn briefs(
    seats: &[(String, String)],
    purpose: &str,
    patch: &str,
    is_hosted: bool,
) -> Vec<(String, String)> {
    let parts = panel::split(patch, review::MOST_CONTENT);
    let mut briefs = Vec::new();
    for (name, rules) in seats {
        for (number, part) in (1..).zip(&parts) {
            let prompt = review::prompt_by(rules, Subject::Diff, purpose, part, is_hosted);
            briefs.push(match parts.len() {
                1 => (name.clone(), prompt),
                all => (
                    format!("{name}.{number}"),
                    format!("{prompt}\n\nThat was part {number} of {all} of the diff. Others read the rest."),
                ),
            });
        }
    }
    briefs
}

/// Refuses a finding whose place is in neither tree.
pub fn require_places(context: &Context, trees: [&Tree; 2], findings: &[Finding]) -> Result<()> {
    let mut faults = Vec::new();
    for Finding { file, line, .. } in findings.iter().filter(|it| it.file != WHOLE) {
        let path = RepoPath::new(file.as_bytes());
        // A removed line has only its old number.
        let versions = trees.iter().filter_map(|tree| context.git.read(tree, &path).ok()?);
        match versions
            .map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').count().max(1) as u64)
            .max()
        {
            None => faults.push(format!("there is no file {}", code(file))),
            Some(lines) if *line > lines || *line == 0 => faults.push(format!(
                "{} has no line {line}, only {}",
                code(file),
                text::count(lines as usize, "line")
            )),
            Some(_) => {}
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Error::new(
        Code::GateFailed,
        format!("a finding cites what does not exist: {}", faults.join("; ")),
    )
    .hint("Give a path from the repository's top and a line of that file, or drop the finding."))
}

/// Runs each command on `tree`, and records whether it shows its fault there.
pub fn try_repros(
    context: &Context,
    (commit, tree): (&str, &Tree),
    repros: &[&Repro],
) -> Result<()> {
    if repros.is_empty() {
        return Ok(());
    }
    let mut trial = match execute::trial(context, commit, tree) {
        Err(error) if error.code == Code::WorktreeUnfit => {
            return context.run.note(format!("no finding could be tried: {error}"));
        }
        trial => trial?,
    };
    for &repro in repros {
        // The command before may have written over the files.
        trial.show(tree)?;
        let outcome = trial.check(&repro.argv)?;
        let why_not = outcome.fails_to_show(&repro.prints);
        let state = context.run.state()?;
        let log =
            execute::keep(&context.run, &format!("repro-{}", state.repros.len() + 1), &outcome)?
                .output;
        let (shown, words) = match (why_not, state.shown(repro)) {
            (None, _) => {
                (Shown::Confirmed, format!("a finding is confirmed: {}", outcome.describe()))
            }
            (Some(why), Some(Shown::Confirmed | Shown::Fixed)) if outcome.is_green() => {
                (Shown::Fixed, format!("a finding is fixed: {why}"))
            }
            (Some(why), Some(Shown::Confirmed)) => {
                (Shown::Confirmed, format!("a finding is not fixed: {why}"))
            }
            (Some(why), _) => (Shown::NotReproduced, format!("a finding is not reproduced: {why}")),
        };
        context.run.update(|tx| {
            tx.state.repros.push((repro.clone(), shown));
            tx.note(format!("{} ({log})", text::clip(&words, 400)));
            Ok(())
        })?;
    }
    Ok(())
}
