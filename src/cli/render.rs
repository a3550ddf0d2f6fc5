//! Runs as plain text.

use crate::model::{RunStatus, text};
use crate::run::{AgentStatus, Waiting};
use crate::view::overview::{AgentView, Overview, UnitView};

/// Past this many units or agents, the finished ones are only counted.
const FEW: usize = 20;

/// Left-aligned columns.
pub fn table(indent: &str, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{indent}{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("\n{title}\n{body}") }
}

fn bullets(lines: &[String]) -> String {
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

pub fn steps(view: &Overview) -> String {
    let rows = view.steps.iter().map(|step| {
        let used = if step.usage.tokens > 0 { step.usage.to_string() } else { String::new() };
        vec![step.id.to_string(), step.status.to_string(), used, step.models.join(", ")]
    });
    section("Steps", table("  ", rows))
}

fn units(view: &Overview) -> String {
    let is_shown = |unit: &&UnitView| {
        view.units.len() <= FEW || !["done", "abandoned"].contains(&unit.status.as_str())
    };
    let shown: Vec<&UnitView> = view.units.iter().filter(is_shown).collect();
    let rows = shown.iter().map(|unit| {
        let about = text::clip(
            unit.title.as_ref().unwrap_or(&unit.artifact),
            if shown.len() > FEW { 24 } else { 70 },
        );
        vec![
            text::clip(&unit.id, 64),
            text::clip(&unit.status, 24),
            text::clip(&unit.owner, 40),
            about,
        ]
    });
    section("Units", table("  ", rows) + &left_out(view.units.len() - shown.len(), "finished unit"))
}

fn agents(view: &Overview) -> String {
    let is_shown =
        |agent: &&AgentView| view.agents.len() <= FEW || agent.status != AgentStatus::Finished;
    let shown: Vec<&AgentView> = view.agents.iter().filter(is_shown).collect();
    let rows = shown.iter().map(|agent| {
        vec![
            format!("{}{}", "  ".repeat(agent.level), agent.name),
            text::word(&agent.status),
            format!(
                "children {} spent, {} left; depth {}",
                agent.children, agent.children_left, agent.depth_remaining
            ),
            if agent.usage.tokens > 0 { agent.usage.to_string() } else { String::new() },
        ]
    });
    let Some(budget) = view.budget.filter(|_| view.agents.len() > 1) else { return String::new() };
    let tokens = budget.max_tokens.map(|most| format!("; {} of {most} tokens", view.usage.tokens));
    let money = budget.max_cost_usd.map(|most| format!("; ${:.4} of ${most}", view.usage.cost_usd));
    let title = format!(
        "Agents ({} of {} delegated{}{})",
        view.delegated,
        budget.max_agents,
        tokens.unwrap_or_default(),
        money.unwrap_or_default()
    );
    section(
        &title,
        table("  ", rows) + &left_out(view.agents.len() - shown.len(), "finished agent"),
    )
}

fn left_out(count: usize, noun: &str) -> String {
    if count == 0 { String::new() } else { format!("  ({} left out)\n", text::count(count, noun)) }
}

pub fn waiting(waiting: &Waiting, shown: Option<&str>) -> String {
    let shown = shown.map(|shown| format!("{}\n\n", shown.trim_end())).unwrap_or_default();
    shown + &wait_for(&waiting.reason, &waiting.details)
}

pub fn wait_for(reason: &str, details: &[String]) -> String {
    format!("Waiting for a person: {reason}\n{}", bullets(details)).trim_end().into()
}

fn candidates(view: &Overview) -> String {
    let line = Some(text::list(&view.candidates, 5)).filter(|line| !line.is_empty());
    section("Lessons waiting for promotion (`banyan solutions promote`)", bullets(line.as_slice()))
}

fn overrides(view: &Overview) -> String {
    let line = |entry: &crate::run::Override| {
        text::clip(&format!("{} {}: {}", entry.by, entry.what, entry.reason), 240)
    };
    let skipped = view.overrides.len().saturating_sub(5);
    section(
        "Overrides",
        bullets(&view.overrides[skipped..].iter().map(line).collect::<Vec<_>>())
            + &left_out(skipped, "earlier override"),
    )
}

fn findings(view: &Overview) -> String {
    let lines = Vec::from_iter(
        view.findings.iter().take(FEW / 2).map(|it| text::clip(&it.headline(), 240)),
    );
    let body = bullets(&lines) + &left_out(view.findings.len() - lines.len(), "milder finding");
    section("Open findings (`banyan findings`)", body)
}

/// The open findings, where an isolated run's work is, and what `land` will ask.
fn whereabouts(view: &Overview) -> String {
    let mut lines =
        Vec::from_iter(view.interrupted_landing.iter().map(|words| format!("Note: {words}")));
    lines.extend(view.pauses.iter().map(ToString::to_string));
    lines.extend(view.branch.iter().map(|branch| format!("Branch: {branch}")));
    lines.extend(view.worktree.iter().map(|path| format!("Worktree: {}", path.display())));
    lines.extend(
        view.landed.iter().map(|it| format!("Landed on {} as {:.10}", it.branch, it.commit)),
    );
    let deferred = Vec::from_iter(view.deferred.iter().map(|it| text::clip(&it.message, 240)));
    findings(view)
        + &String::from_iter(lines.iter().map(|line| format!("{line}\n")))
        + &section("Deferred", bullets(&deferred))
        + &section("Left to you", bullets(&view.left_to_do))
}

fn waiting_with_choices(view: &Overview, shown: Option<&str>) -> String {
    let Some(on) = &view.waiting else { return String::new() };
    format!("\n{}\n{}\n", waiting(on, shown), on.kind.how_to_reply())
}

pub fn status(view: &Overview) -> String {
    let mut out = format!(
        "Run {}: {}\n{}\n{}{}{}",
        view.run_id,
        view.status,
        view.objective,
        whereabouts(view),
        steps(view),
        units(view)
    );
    out += &(agents(view) + &overrides(view) + &candidates(view));
    let questions: Vec<String> = view
        .questions
        .iter()
        .filter(|line| !line.starts_with(crate::run::WAITING))
        .cloned()
        .collect();
    out += &section("Open questions", bullets(&questions));
    let title = match view.log_omitted {
        0 => "Log".into(),
        count => {
            format!("Log ({} left out; `banyan show` has all)", text::count(count, "earlier line"))
        }
    };
    out += &section(&title, bullets(&view.log));
    out.extend(
        view.failure
            .iter()
            .map(|failure| format!("\nStopped: {}\n", text::clip(&failure.message, 600))),
    );
    out + &waiting_with_choices(view, None)
}

/// What an execution says when it ends.
pub fn outcome(view: &Overview, shown: Option<&str>) -> String {
    let body = if view.status == RunStatus::Waiting {
        waiting_with_choices(view, shown)
    } else {
        steps(view) + &units(view) + &overrides(view) + &candidates(view)
    };
    let place = whereabouts(view);
    format!(
        "Run {}: {}\n{place}{body}\nLedger: {}/ledger.md",
        view.run_id, view.status, view.run_dir
    )
}
