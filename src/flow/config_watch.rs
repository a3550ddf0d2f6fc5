//! Notices when git has taken an uncommitted config from under a run, which would otherwise go on
//! with another budget and other models. Every other change to the config is a person's, and counts.

use crate::fs;
use crate::model::{Code, ConfigSeen, Error, Result, sha256_of_parts, yaml};
use crate::run::{Run, State};
use crate::workspace::Workspace;

/// Git may convert line ends on the way out, so they do not count.
fn fingerprint(file: Option<Vec<u8>>) -> Option<String> {
    file.map(|bytes| sha256_of_parts(bytes.split(|&byte| byte == b'\r')))
}

fn on_disk(workspace: &Workspace) -> Result<Option<String>> {
    fs::read_if_present(&workspace.config_path(), yaml::LARGEST).map(fingerprint)
}

pub fn observe(workspace: &Workspace) -> Result<ConfigSeen> {
    let (used, path) = (on_disk(workspace)?, workspace.config_path());
    let mut beneath = Vec::new();
    if let (Some(_), Ok(path)) = (&used, path.strip_prefix(workspace.shared())) {
        let git = Workspace::discover(workspace.shared()).and_then(|checkout| checkout.git());
        let recorded = git.iter().flat_map(|git| git.read_recorded(&path.to_string_lossy()));
        beneath.extend(recorded.map(fingerprint).filter(|version| *version != used));
        beneath.dedup();
    }
    Ok(ConfigSeen { used, beneath })
}

fn seen(state: &State) -> Option<&ConfigSeen> {
    state.flow.as_ref()?.config_seen.as_ref().filter(|_| !state.status.is_final())
}

/// For a command that is about to take the run further.
pub fn require_kept(workspace: &Workspace, run: &Run) -> Result<()> {
    let (state, now) = (run.state()?, on_disk(workspace)?);
    if !seen(&state).is_some_and(|seen| seen.beneath.contains(&now)) {
        return Ok(());
    }
    let (what, otherwise) = match now {
        None => ("is gone", "To go on with the defaults, write a new one with `banyan init`."),
        Some(_) => (
            "has lost its uncommitted edits",
            "To go on with it as it is, make any edit to it, such as a comment.",
        ),
    };
    let message = format!(
        "{} {what}, so run {} would go on without the budget and models set there",
        workspace.config_path().display(),
        run.id
    );
    Err(Error::new(Code::Stale, message)
        .hint(format!("If it was stashed, run `git stash pop` and try again. {otherwise}")))
}

/// Follows `require_kept`, once the command is past refusing.
pub fn remember(workspace: &Workspace, run: &Run) -> Result<()> {
    let (state, now) = (run.state()?, on_disk(workspace)?);
    let is_known = seen(&state).is_some_and(|seen| seen.used == now);
    if is_known || state.flow.is_none() || state.status.is_final() {
        return Ok(());
    }
    let seen = observe(workspace)?;
    run.update(|tx| tx.state.flow_mut().map(|flow| flow.config_seen = Some(seen)))
}
