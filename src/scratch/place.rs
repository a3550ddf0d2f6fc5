//! Where scratch worktrees lie, and how they come and go. They lie outside the checkout, because
//! Node, Cargo and test runners look upward for what they do not find.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::fs::{self, Lock};
use crate::git::Git;
use crate::model::{Code, Error, Result, failed, sha256};
use crate::process::Environment;
use crate::workspace::{Config, Workspace};

/// Makes an empty folder for worktrees, whose path ends in `name`. The config and the environment may
/// change, so whoever needs it in a later process must store it.
pub fn new_folder(workspace: &Workspace, config: &Config, name: &str) -> Result<PathBuf> {
    let refuse = |why: String| {
        Error::new(Code::ConfigInvalid, why).hint(
            "Name a folder outside the checkout in .banyan/config.yaml: `worktree_dir: ../trees`.",
        )
    };
    let state = Environment::inherited().folder("XDG_STATE_HOME", ".local/state");
    let usual = state.map(|state| fs::resolve(&state.join("banyan/worktrees")));
    let Some(all) = config.worktree_dir(workspace.shared()).or(usual) else {
        return Err(refuse("there is no home directory to keep worktrees under".into()));
    };
    if all.starts_with(&workspace.main) || all.starts_with(&workspace.worktree) {
        let why = format!("worktrees would go in {}, inside the checkout", all.display());
        return Err(refuse(why));
    }
    // These paths end up in PATH and in the first lines of scripts.
    let mut label = workspace.main.file_name().unwrap_or_default().to_string_lossy().into_owned();
    label.retain(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    // An earlier repository at the same path may have left work under the same name.
    let place = |attempt: u32| {
        let hash = sha256(format!("{attempt}{}", workspace.main.display()));
        all.join(format!("{label}-{}", &hash[..8])).join(name)
    };
    let folder = (0..).map(place).find(|it| !it.exists()).expect("the numbers do not run out");
    // Copies of ignored files such as `.env` go here, so only this user may look in.
    let create = || DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    // Another process may remove the parent while it is empty.
    create().or_else(|_| create()).map_err(|cause| {
        failed("create", &folder)(cause)
            .hint("Name a folder that you can write as `worktree_dir` in .banyan/config.yaml.")
    })?;
    Ok(folder)
}

/// Follows the removal of a folder from `new_folder`, so that the last to go leaves nothing.
pub fn remove_empty_parents(folder: &Path) {
    folder.parent().into_iter().for_each(|repositorys| drop(std::fs::remove_dir(repositorys)));
}

pub(super) fn register(
    checkout: &Git,
    path: &Path,
    commit: &str,
    branch: Option<&str>,
) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(Error::new(Code::Io, format!("{} is there already", path.display()))
            .hint("Move it away, or remove it with `git worktree remove`."));
    }
    let _lock = lock(checkout)?;
    // Git may still list a worktree whose folder was deleted.
    checkout.remove_worktree(path)?;
    checkout.add_empty_worktree(path, commit, branch)
}

/// Removes a worktree with all that is in it, also one that is half made or half removed. Its
/// branch stays.
pub fn remove(checkout: &Git, path: &Path) -> Result<()> {
    let _lock = lock(checkout)?;
    checkout.remove_worktree(path).or_else(|_| {
        // Go, for one, leaves folders that cannot be written.
        let walk = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
        for folder in walk.filter(|entry| entry.file_type().is_dir()) {
            let _ = std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o700));
        }
        checkout.remove_worktree(path)
    })
}

/// Git fails to add or remove a worktree while it finds another half registered.
fn lock(checkout: &Git) -> Result<Lock> {
    Lock::on_folder(&checkout.common_dir())
}
