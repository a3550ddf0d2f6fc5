//! Who is in a run and who owes a sign of life, judged as the audit judges it, for a live view.

use std::time::Duration;

use super::{Auditor, Convention, evidence, roots, tree};
use crate::model::{Budget, Result, Time};
use crate::run::Run;
use crate::workspace::Workspace;

/// One agent, and when it was last heard.
pub struct Presence {
    /// In lower case, as is `parent`.
    pub name: String,
    pub parent: Option<String>,
    /// Its latest dated line.
    pub said: Option<(Time, String)>,
    /// When it, or anyone below it, was last heard. `None` unless it has unfinished work.
    pub quiet_since: Option<Time>,
}

/// `activity` stands for `activity.log`, so that a caller can give only its end.
pub fn roll(
    workspace: &Workspace,
    run: &Run,
    budget: Budget,
    activity: &str,
) -> Result<Vec<Presence>> {
    let evidence = &evidence::gather(run, Some(activity))?;
    let (tree, roots) = (&tree::grow(evidence), roots(workspace, evidence));
    let auditor = Auditor { run, roots, budget, evidence, tree, silent_after: Duration::ZERO };
    let heard = auditor.last_heard();
    let presence = |(name, node): (&String, &tree::Node)| {
        let heard = heard.get(name.as_str()).copied();
        let findings = auditor.delivery(name, node, heard);
        let owes = findings.iter().any(|finding| finding.rule == Convention::SilentAgent);
        let lines = evidence.said.iter().filter(|line| line.actor.as_ref() == Some(name));
        let said = lines.filter_map(|line| Some((line.time?, &line.message))).max_by_key(|at| at.0);
        Presence {
            name: name.clone(),
            parent: node.parent.clone(),
            said: said.map(|(time, message)| (time, message.clone())),
            quiet_since: heard.or(evidence.ledger_modified).filter(|_| owes),
        }
    };
    Ok(tree.iter().filter(|(name, _)| *name != "banyan").map(presence).collect())
}
