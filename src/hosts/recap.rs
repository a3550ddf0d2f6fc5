//! All that a hosted agent needs to hear after a restart or a compaction.

use super::permissions::Seat;
use crate::flow::advice;
use crate::ledger::{Ledger, Section};
use crate::markdown::code;
use crate::model::{Argv, Result, text};
use crate::run::{Run, State};
use crate::team::artifacts;
use crate::workspace::Workspace;

pub fn of(workspace: &Workspace, run: &Run, state: &State, seat: &Seat) -> Result<String> {
    let objective = crate::view::overview::summary(run).objective;
    let mut lines = vec![
        format!("Banyan run {} binds this worktree.", run.id),
        format!("Goal: {}", text::clip(&objective, 500)),
    ];
    lines.extend(state.current_step().map(|step| format!("Step: {}", step.id)));
    let ledger = run.ledger()?;
    let facts =
        Ledger::parse(&ledger).items(Section::Facts).iter().map(|it| it.text()).collect::<Vec<_>>();
    let is_own = |fact: &&String| {
        !["Repo root", "Resume mode", "Session path", "Read-only"]
            .iter()
            .any(|it| fact.starts_with(it))
    };
    lines.extend(
        facts
            .iter()
            .filter(is_own)
            .rev()
            .take(5)
            .map(|fact| format!("Fact: {}", text::clip(fact, 160))),
    );
    let progress = seat
        .names
        .iter()
        .filter_map(|name| run.read(&artifacts::progress_path(name).ok()?).ok()?);
    let last = progress
        .filter_map(|notes| Some(String::from_utf8_lossy(&notes).lines().last()?.to_owned()));
    lines
        .extend(last.take(1).map(|line| format!("Your last progress: {}", text::clip(&line, 200))));
    lines.push(match seat.files.entries() {
        files if files.is_empty() => "Source is read-only now.".into(),
        files => format!(
            "In {}, you may write: {}",
            seat.place,
            text::clip(&text::list(files.iter().map(code), 12), 800)
        ),
    });
    lines.extend(
        state
            .waiting
            .iter()
            .map(|on| format!("Waiting for the person: {}", text::clip(&on.reason, 300))),
    );
    if let Some(next) = advice::advise(run, state, &workspace.config().unwrap_or_default()).1 {
        let who = match next.human {
            true => "Next, by the person and never by you",
            false if next.argv.iter().any(|word| word == "verify") || state.is_single() => {
                "Next, only once the work is done, since a failed verify spends a correction"
            }
            false => "Next",
        };
        lines.push(format!("{who}: {} ({})", Argv(next.argv), text::clip(&next.reason, 300)));
    }
    lines.push("`banyan inspect` says more.".into());
    Ok(lines.join("\n"))
}
