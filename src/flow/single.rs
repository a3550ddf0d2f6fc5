//! The one unit of a workflow that has no planner.

use super::mend;
use crate::boundary::Boundary;
use crate::model::{Argv, Card, Error, Plan, Result, Tdd, Workflow, text};
use crate::workspace::{Config, Workspace};

/// What a person may say of that unit.
pub struct Wishes {
    pub files: Option<Boundary>,
    pub changes_tests: Option<Boundary>,
    pub verify: Vec<Argv>,
}

/// The plan's JSON. `None` for a workflow that has a planner.
pub fn plan(
    workspace: &Workspace,
    config: &Config,
    workflow: &Workflow,
    objective: &str,
    Wishes { files, changes_tests, verify }: Wishes,
) -> Result<Option<String>> {
    let has_wishes = files.is_some() || changes_tests.is_some() || !verify.is_empty();
    if has_wishes && (!workflow.is_single() || workflow.diagnose) {
        let message = format!("in {}, an agent names the files and the commands", workflow.name);
        return Err(Error::usage(message)
            .hint("--files, --changes-tests and --verify go with --workflow quick."));
    }
    if !workflow.is_single() {
        return Ok(None);
    }
    let has_check = !verify.is_empty() || workspace.test_command(config).is_some();
    if !has_check && !workflow.diagnose {
        return Err(Error::usage("this repository has no test command that Banyan knows")
            .hint("Name a command that proves the change with --verify, or set test_command in .banyan/config.yaml."));
    }
    let title = text::clip(objective.lines().next().unwrap_or_default(), 72);
    let mut card = mend::open_card("U1".parse()?, &title, verify.into_iter());
    card.changes_tests = changes_tests.unwrap_or_default().entries();
    if let Some(files) = files {
        card.files = files.entries();
        card.files
            .extend(card.changes_tests.iter().filter(|it| !files.entries().contains(it)).cloned());
    }
    if workflow.diagnose {
        // The diagnosis brings the command.
        card = Card {
            tdd: Tdd::NewFeature,
            verify: Vec::from_iter((!has_check).then(|| Argv(vec!["false".into()]))),
            ..card
        };
    }
    Ok(Some(Plan::of_one(card)))
}
