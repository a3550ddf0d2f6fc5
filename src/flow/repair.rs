//! The follow-up that repairs a merge. It starts from the merge as git left it, and lands as the
//! merge commit.

use super::lifecycle::Request;
use super::{catalog, mend};
use crate::land::merge::Clash;
use crate::land::source::Source;
use crate::markdown::{code, fenced, listed};
use crate::model::{Argv, Plan, Result, RunStatus, Usage, text};
use crate::run::{Isolation, Mending, Options, Run};
use crate::workspace::{Config, Workspace};

const NO_MARKERS: &str = r#"! git grep -nE "(<{7}|>{7}) [[:alnum:]]" -- "$@""#;

pub fn request(
    workspace: &Workspace,
    config: &Config,
    source: &Source,
    clash: &Clash,
    queued: bool,
) -> Result<Request> {
    let (git, cargo) = (workspace.git()?, source.cargo(workspace, &clash.onto)?);
    let conflicts = Vec::from_iter(clash.conflicts.iter().map(ToString::to_string));
    let markers =
        ["sh", "-c", NO_MARKERS, "sh"].map(String::from).into_iter().chain(conflicts.clone());
    let markers = (!conflicts.is_empty()).then(|| Argv(markers.collect()));
    let suite = workspace.test_command(config).map(|suite| suite.argv);
    let title = format!("Repair the merge of {}", source.name);
    let verify = markers.into_iter().chain(cargo.verify).chain(suite);
    let mut card = mend::open_card("merge".parse()?, &title, verify);
    card.acceptance = vec!["What each side of the merge did is kept, with its tests".into()];
    card.changes_tests = conflicts;
    let mut objective =
        format!("{title}\n\nThe tree holds that branch, merged into the work before it.");
    if !clash.conflicts.is_empty() {
        objective += &format!(" Resolve the conflicts in {}.", listed(&clash.conflicts));
    }
    for fault in &clash.faults {
        objective +=
            &format!("\n\n{}:\n{}", fault.message, fenced("", &text::tail(&fault.detail, 8000)));
    }
    if source.run.is_none() {
        objective += &format!(
            "\n\nThe branch's commits: {}.",
            text::list(cargo.subjects.iter().map(code), 20)
        );
    }
    let earlier = source.run.as_ref().map(Run::state).transpose()?;
    let earlier_repair = earlier
        .iter()
        .filter_map(|it| Run::open(workspace, it.isolation()?.repair.as_ref()?)?.state().ok());
    let spent: Usage = earlier_repair.chain(earlier.clone()).map(|state| state.usage()).sum();
    let options = earlier.as_ref().and_then(|it| it.flow.as_ref()).map(|flow| flow.options.clone());
    let mends = Mending {
        onto: clash.onto.clone(),
        name: source.name.clone(),
        tip: source.tip.clone(),
        conflicts: clash.conflicts.clone(),
        spent,
    };
    Ok(Request {
        objective,
        workflow: catalog::load(workspace, config, "plan-build")?,
        options: Options {
            auto: true,
            unattended: true,
            queued,
            jobs: 1,
            ..options.unwrap_or_default()
        },
        plan: Some(Plan::of_one(card)),
        panel: None,
        isolation: Some(Isolation {
            after: source.run.as_ref().map(|run| run.id.to_string()),
            base: Some(
                git.bookkeeping_commit(&clash.tree, &[clash.onto.clone(), source.tip.clone()])?,
            ),
            is_on_scratch: true,
            mends: Some(mends),
            ..Isolation::default()
        }),
    })
}

/// Has the source's run remember its repair, in place of any earlier one.
pub fn attach(workspace: &Workspace, source: &Source, repair: &Run) -> Result<()> {
    let Some(run) = &source.run else { return Ok(()) };
    let earlier = run.update(|tx| {
        tx.note(format!("run {} repairs its merge", repair.id));
        Ok(tx.state.isolation_mut()?.repair.replace(repair.id.to_string()))
    })?;
    let Some(earlier) = earlier.and_then(|id| Run::open(workspace, &id)) else { return Ok(()) };
    earlier.update(|tx| {
        tx.state.status = RunStatus::Killed;
        tx.note(format!("run killed: {} takes its place", repair.id));
        Ok(())
    })
}
