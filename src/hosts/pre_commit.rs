//! The pre-commit check of staged files against the bound run, and the git hook that calls it.
//! An existing hook keeps running, and a missing or older binary stops no commit.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::boundary::Boundary;
use crate::fs;
use crate::history;
use crate::model::{Code, Error, RepoPath, Result};
use crate::run::{Context, Phase, Unit};
use crate::workspace::Workspace;

const CALL: &str = "banyan pre-commit";
/// No dot, since Node would take what follows for a file extension.
const EARLIER: &str = "pre-commit-before-banyan";

/// The staged files that belong to no started or finished unit, and to no step that was reached.
pub fn strays(context: &Context) -> Result<Vec<RepoPath>> {
    let state = context.run.state()?;
    let is_started = |unit: &&Unit| !matches!(unit.phase, Phase::Pending | Phase::Abandoned);
    let units = || state.units.iter().filter(is_started);
    let steps = state.flow.iter().flat_map(|flow| {
        flow.workflow.steps.iter().take(flow.current().map_or(usize::MAX, |at| at + 1))
    });
    let files = units().flat_map(|unit| &unit.card.files).chain(steps.flat_map(|step| &step.files));
    let (files, judge) = (Boundary::new(files)?, history::judge(context)?);
    let mut staged = context.git.staged()?;
    staged.retain(|change| {
        let path = &change.path;
        let is_accepted = units().any(|unit| unit.accepted.contains(path));
        !(files.contains(path)
            || is_accepted
            || history::is_config(path)
            || judge.is_by_product(change))
    });
    Ok(crate::git::paths(&staged))
}

/// Returns the hook's path, and whether it had to be changed. `binary_dir` is for git clients whose
/// `PATH` is not the shell's.
pub fn install(workspace: &Workspace, binary_dir: &Path) -> Result<(PathBuf, bool)> {
    let folder = workspace.git()?.hooks_dir()?;
    let hook = folder.join("pre-commit");
    let old = fs::read_if_present(&hook, 256 * fs::MIB)?;
    if old.as_ref().is_some_and(|old| String::from_utf8_lossy(old).contains(CALL)) {
        return Ok((hook, false));
    }
    // A hook among the project's files is shared, so it names no path of this machine.
    let is_shared =
        folder.strip_prefix(&workspace.worktree).is_ok_and(|rest| !rest.starts_with(".git"));
    let quoted = shlex::try_quote(&binary_dir.to_string_lossy()).unwrap_or_default().into_owned();
    let path = if is_shared { String::new() } else { format!("PATH=\"$PATH\":{quoted} ") };
    let check = format!("{path}{CALL} --root . || [ $? -ne 1 ] || exit 1\n");

    let (aside, is_there) = (folder.join(EARLIER), |path: &Path| path.symlink_metadata().is_ok());
    let text = match old.as_deref().and_then(|old| shell_script(&hook, old)) {
        // In place, because hook managers dispatch on the script's name; first, because it may `exec`.
        Some((first, rest)) => format!("{first}\n{check}{rest}"),
        None if !is_there(&hook) && !is_there(&aside) => format!("#!/bin/sh\n{check}"),
        None => {
            if is_there(&hook) && is_there(&aside) {
                let message = format!("{} is in the way", aside.display());
                return Err(Error::new(Code::Io, message).hint("Move it, and run this again."));
            }
            // A killed `init` may have moved it already.
            if is_there(&hook) {
                fs::rename(&hook, &aside)?;
            }
            let earlier = format!("earlier=\"$(dirname \"$0\")/{EARLIER}\"");
            format!(
                "#!/bin/sh\n{check}{earlier}\n[ ! -x \"$earlier\" ] || exec \"$earlier\" \"$@\"\n"
            )
        }
    };
    let mode = hook.metadata().map_or(0o755, |meta| meta.permissions().mode());
    fs::replace_with_mode(&hook, text.as_bytes(), mode)?;
    Ok((hook, true))
}

/// The first line and the rest of a hook that a line of shell can be added to. A link leads to a
/// file that is not Banyan's to edit, and a hook that is switched off must stay so.
fn shell_script<'a>(hook: &Path, bytes: &'a [u8]) -> Option<(&'a str, &'a str)> {
    let (first, rest) = str::from_utf8(bytes).ok()?.split_once('\n')?;
    let is_shell = |word: &str| ["sh", "bash", "dash", "zsh", "ksh"].contains(&word);
    let fits = first.starts_with("#!") && first.split([' ', '/']).any(is_shell);
    (fits && !hook.is_symlink() && is_executable(hook)).then_some((first, rest))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.permissions().mode() & 0o100 != 0)
}
