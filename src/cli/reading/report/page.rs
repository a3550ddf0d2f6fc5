//! What a report says and in which order, as blocks that any format can spell. A block's text is
//! plain but for code spans, is not yet escaped, and holds no path of this machine.

use super::duration;
use crate::markdown::code;
use crate::markdown::listed;
use crate::model::{Grade, Usage, stamp, text};
use crate::run::{Judgement, Ran, Receipt, Stage, Unit};
use crate::view::report::{Excerpt, Lane, Output, Report, TimeChart, UnitEvidence, proof};

const TITLE_CHARS: usize = 100;

/// One part of a report, which each format spells in its own way.
pub enum Block {
    Heading(usize, String),
    Text(String),
    Aside(String),
    List(Vec<String>),
    /// What is unverified or stale; nothing, if all is well.
    Doubts(&'static str, Vec<String>),
    /// A line break in a cell is kept.
    Table(&'static [&'static str], Vec<TableRow>),
    Listing {
        title: String,
        is_diff: bool,
        body: Excerpt,
    },
    Picture(TimeChart),
    /// A title with a few lines under it, and whether that is good news or bad, if either.
    Entry(Option<bool>, String, Vec<String>),
}

/// One row of a table in a report.
pub struct TableRow {
    /// Whether it is good news or bad, if either.
    pub good: Option<bool>,
    pub cells: Vec<String>,
}

fn row<const N: usize>(good: Option<bool>, cells: [String; N]) -> TableRow {
    TableRow { good, cells: cells.into() }
}

pub fn blocks(report: &Report) -> Vec<Block> {
    let units = report.state.units.iter().zip(&report.evidence);
    let sections = [
        ("Plan", plan(report)),
        ("Overrides", overrides(report)),
        ("Over time", picture(&report.timeline)),
        ("Units", units.flat_map(unit).collect()),
        ("Checks of the whole repository", report.checks.iter().map(output).collect()),
        ("Verdicts on documents", step_verdicts(report)),
        ("Cost by step", cost(report)),
    ];
    let mut blocks = top(report);
    for (title, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        blocks.push(Block::Heading(2, title.into()));
        blocks.extend(body);
    }
    for text in blocks.iter_mut().flat_map(Block::texts) {
        *text = report.paths.hide(text);
    }
    blocks
}

impl Block {
    fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Heading(_, text) | Self::Text(text) | Self::Aside(text) => vec![text],
            Self::List(items) | Self::Doubts(_, items) => items.iter_mut().collect(),
            Self::Entry(_, title, lines) => lines.iter_mut().chain([title]).collect(),
            Self::Table(_, rows) => rows.iter_mut().flat_map(|row| &mut row.cells).collect(),
            Self::Listing { title, body, .. } => {
                [title, &mut body.text].into_iter().chain(&mut body.remark).collect()
            }
            Self::Picture(timeline) => timeline.bars.iter_mut().map(|bar| &mut bar.name).collect(),
        }
    }
}

fn top(report: &Report) -> Vec<Block> {
    let (view, state) = (&report.view, &report.state);
    let objective = report.paths.hide(report.objective.trim());
    let title = text::clip(objective.lines().next().unwrap_or(&view.run_id), TITLE_CHARS);
    let kind = match &view.workflow {
        Some(name) => format!("{name}, {}", if state.is_hosted() { "hosted" } else { "driven" }),
        None => "no workflow".into(),
    };
    let mut facts = vec![code(&view.run_id), view.status.to_string(), kind];
    facts.push(text::count(view.overrides.len(), "override"));
    facts.extend((view.usage.tokens > 0).then(|| view.usage.to_string()));
    let verdict = if report.doubts.is_empty() {
        "Nothing is unverified or stale"
    } else {
        "Unverified or stale"
    };
    let mut blocks = vec![Block::Heading(1, title.clone()), Block::Aside(facts.join(" · "))];
    if !view.findings.is_empty() {
        blocks.push(Block::Doubts(
            "Open findings",
            view.findings.iter().take(100).map(|it| it.headline()).collect(),
        ));
    }
    blocks.extend(state.standing().map(Block::Text));
    blocks.push(Block::Doubts(verdict, report.doubts.clone()));
    if !state.deferred.is_empty() && view.landed.is_none() {
        let messages = state.deferred.iter().map(|it| it.message.clone());
        blocks.push(Block::Doubts("Deferred, for you to look at", messages.collect()));
    }
    if title != objective && !objective.is_empty() {
        blocks.extend([Block::Heading(2, "Objective".into()), Block::Text(objective)]);
    }
    blocks
}

fn plan(report: &Report) -> Vec<Block> {
    let mut blocks = Vec::new();
    match &report.plan {
        Some(plan) => {
            blocks.extend((!plan.summary.is_empty()).then(|| Block::Text(plan.summary.clone())));
            let risks: Vec<_> = plan.risks.iter().map(|risk| format!("Risk: {risk}")).collect();
            blocks.extend((!risks.is_empty()).then_some(Block::List(risks)));
        }
        None if report.plan_notes.text.is_empty() => {}
        None => {
            blocks.push(Block::Text(report.plan_notes.text.clone()));
            blocks.extend(report.plan_notes.remark.clone().map(Block::Aside));
        }
    }
    blocks.extend(summary(report));
    let open: Vec<_> =
        report.view.questions.iter().map(|it| format!("Open question: {it}")).collect();
    blocks.extend((!open.is_empty()).then_some(Block::List(open)));
    blocks
}

fn overrides(report: &Report) -> Vec<Block> {
    let rows = report.view.overrides.iter().map(|it| {
        row(None, [it.by.to_string(), it.what.clone(), it.reason.clone(), stamp(it.time)])
    });
    table(&["Who", "What", "Reason", "When"], rows).unwrap_or_default()
}

fn table(
    head: &'static [&'static str],
    rows: impl Iterator<Item = TableRow>,
) -> Option<Vec<Block>> {
    let rows: Vec<_> = rows.collect();
    (!rows.is_empty()).then(|| vec![Block::Table(head, rows)])
}

fn summary(report: &Report) -> Vec<Block> {
    let carded = report.state.units.iter().zip(&report.evidence).map(|(unit, evidence)| {
        let (good, standing) = match proof(unit) {
            Some(receipt) if evidence.stale => (false, format!("stale ({})", receipt.id)),
            Some(receipt) => (true, format!("passed ({})", receipt.id)),
            None => (false, "none".into()),
        };
        let (id, status) = (unit.card.id.to_string(), unit.row_status().to_string());
        row(Some(good), [id, unit.card.title.clone(), unit.owner.to_string(), status, standing])
    });
    let plain = report.view.units.iter().filter(|it| it.phase.is_none()).map(|it| {
        let cells = [&it.id, &it.artifact, &it.owner, &it.status, "none"];
        row(Some(false), cells.map(String::from))
    });
    table(&["Unit", "What", "Owner", "Status", "Proof"], carded.chain(plain)).unwrap_or_default()
}

fn lines<T: ToString>(items: impl IntoIterator<Item = T>, otherwise: &str) -> String {
    let lines: Vec<_> = items.into_iter().map(|item| text::fold(&item.to_string())).collect();
    if lines.is_empty() { otherwise.into() } else { lines.join("\n") }
}

fn unit((unit, evidence): (&Unit, &UnitEvidence)) -> Vec<Block> {
    let card = &unit.card;
    let title = [card.id.as_str(), &card.title].join(": ");
    let files = text::list(card.files.iter().map(code), 20);
    let mut facts = vec![format!("TDD: {}", text::word(&card.tdd))];
    facts.extend((!files.is_empty()).then(|| format!("may change {files}")));
    let after = text::list(&card.depends_on, 20);
    facts.extend((!after.is_empty()).then(|| format!("after {after}")));
    facts.extend(unit.commit.iter().map(|commit| format!("committed as {}", code(commit))));
    let criteria = lines(&card.acceptance, "None stated");
    let beside = match proof(unit) {
        Some(receipt) => {
            let commands = lines(receipt.commands.iter().map(Ran::describe), "");
            let head = match evidence.stale {
                true => &["Acceptance criteria", "Stale; these commands once passed"],
                false => &["Acceptance criteria", "Commands that passed"],
            };
            Block::Table(head, vec![row(Some(!evidence.stale), [criteria, commands])])
        }
        None => {
            let commands = lines(card.verify.iter().map(code), "No command");
            let head = &["Acceptance criteria", "Not proven; to be checked by"];
            Block::Table(head, vec![row(Some(false), [criteria, commands])])
        }
    };
    let heading = Block::Heading(3, title.trim_end_matches(": ").into());
    let mut blocks = vec![heading, Block::Aside(facts.join(" · ")), beside];
    let head = &["Receipt", "Result", "What Banyan saw", "Tree"];
    blocks.extend(table(head, unit.receipts.iter().map(receipt)).unwrap_or_default());
    let verdicts = unit.receipts.iter().filter_map(|it| Some(verdict(&it.id, it.review.as_ref()?)));
    let unjudged = proof(unit).map(|_| Block::Aside("No reviewer gave a verdict.".into()));
    blocks.extend(table(VERDICTS, verdicts).unwrap_or(Vec::from_iter(unjudged)));
    if let Some(receipt) = proof(unit) {
        let grade = match receipt.evidence {
            Grade::Shown => {
                "Evidence: shown. A check fails without the change, and passes with it."
            }
            Grade::Unbroken => {
                "Evidence: unbroken. The checks pass, and none was seen to need the change."
            }
        };
        let notes =
            Vec::from_iter(receipt.notes.iter().map(|note| format!("Note: {}", note.message)));
        blocks.push(Block::Aside(grade.into()));
        blocks.extend((!notes.is_empty()).then_some(Block::List(notes)));
    }
    if !unit.said.is_empty() {
        blocks.push(Block::Aside("In its builder's own words, which prove nothing:".into()));
        blocks.push(Block::Text(unit.said.clone()));
    }
    blocks.extend(evidence.outputs.iter().map(output));
    if let Some(last) = unit.receipts.last().filter(|last| !last.changed.is_empty()) {
        let title = format!("Diff in {}: {}", last.id, listed(&last.changed));
        blocks.push(Block::Listing { title, is_diff: true, body: evidence.diff.clone() });
    }
    blocks
}

fn receipt(receipt: &Receipt) -> TableRow {
    let (good, result) = match (receipt.passed, receipt.stage) {
        (true, Stage::Red) => (None, "red, as it should be"),
        (true, Stage::Green) => (Some(true), "green"),
        (false, _) => (Some(false), "refused"),
    };
    let mut seen: Vec<_> = receipt.commands.iter().map(Ran::describe).collect();
    let faults: Vec<_> = receipt.faults.iter().filter(|it| !seen.contains(it)).cloned().collect();
    seen.extend(faults);
    seen.extend(receipt.weakened.iter().map(|line| format!("weakens the tests: {line}")));
    seen.extend(receipt.sensitive.iter().map(|line| format!("security-class: {line}")));
    row(
        good,
        [receipt.id.clone(), result.into(), lines(seen, ""), code(receipt.tree_after.short())],
    )
}

const VERDICTS: &[&str] = &["Review of", "Verdict", "By", "Reasons"];

fn verdict(subject: &str, it: &Judgement) -> TableRow {
    let word = if it.passed { "pass" } else { "flag" };
    let cells = [subject.into(), word.into(), it.reviewer.to_string(), lines(&it.reasons, "")];
    row(Some(it.passed), cells)
}

fn step_verdicts(report: &Report) -> Vec<Block> {
    let steps = report.state.flow.iter().flat_map(|flow| &flow.steps).zip(&report.view.steps);
    let rows = steps
        .flat_map(|(step, shown)| step.verdicts.iter().map(|it| verdict(shown.id.as_str(), it)));
    table(VERDICTS, rows).unwrap_or_default()
}

fn output(output: &Output) -> Block {
    let title = format!("{}: {}", output.label, output.ran.describe());
    Block::Listing { title, is_diff: false, body: output.text.clone() }
}

fn cost(report: &Report) -> Vec<Block> {
    let (view, timeline) = (&report.view, &report.timeline);
    if view.usage == Usage::default() {
        let why = "No cost is recorded. Banyan counts only the agents that it starts itself.";
        return vec![Block::Text(why.into())];
    }
    let line = |name: &str, models: String, seconds: Option<f64>, usage: Usage| {
        let (time, cost) = (seconds.map(duration), format!("${:.4}", usage.cost_usd));
        row(None, [name.into(), models, time.unwrap_or_default(), usage.tokens.to_string(), cost])
    };
    let steps = view.steps.iter().map(|step| {
        let bar = timeline.bars.iter().find(|bar| bar.lane == Lane::Step && step.id.is(&bar.name));
        line(step.id.as_str(), step.models.join(", "), bar.map(|bar| bar.seconds), step.usage)
    });
    let loose = report.state.agents.iter().filter(|agent| agent.step.is_none());
    let loose = Some(loose.map(|agent| agent.usage).sum()).filter(|sum| *sum != Usage::default());
    let loose = loose.map(|usage| line("Outside any step", String::new(), None, usage));
    let total = line("Total", String::new(), Some(timeline.seconds), view.usage);
    let rows = steps.chain(loose).chain([total]).collect();
    vec![Block::Table(&["Step", "Models", "Time", "Tokens", "Cost"], rows)]
}

fn picture(timeline: &TimeChart) -> Vec<Block> {
    let Some(start) = timeline.start else { return Vec::new() };
    let mut about =
        format!("{} from {}, waiting included.", duration(timeline.seconds), stamp(start));
    if timeline.bars.iter().any(|bar| !bar.checks.is_empty()) {
        about += " ✓ checks passed, ✗ a check failed.";
    }
    if timeline.left_out > 0 {
        about += &format!(" {} left out.", text::count(timeline.left_out, "more bar"));
    }
    vec![Block::Picture(timeline.clone()), Block::Aside(about)]
}

pub fn lane(lane: Lane) -> &'static str {
    match lane {
        Lane::Step => "step",
        Lane::Unit => "unit",
        Lane::Agent => "agent",
    }
}

pub fn mark(passed: bool) -> char {
    if passed { '✓' } else { '✗' }
}
