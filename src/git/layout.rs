//! Where a worktree's repository lies. Hooks ask on every tool call, so the usual layouts are read
//! from a few small files, with no process.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Git, run};
use crate::fs;
use crate::model::{Code, Error, Result};

/// The folders of git's that belong to one worktree.
#[derive(Clone)]
pub struct Layout {
    pub git_dir: PathBuf,
    /// What all the worktrees share.
    pub common_dir: PathBuf,
    /// The first checkout. A bare repository stands for itself.
    pub main: PathBuf,
}

impl Layout {
    pub fn of(top: &Path) -> Result<Self> {
        let git_dir = match top.join(".git") {
            plain if plain.is_dir() => plain,
            link => followed(&link, "gitdir: ").filter(|it| it.join("HEAD").exists()).ok_or_else(
                || {
                    Error::new(Code::Git, format!("{} leads to no repository", link.display()))
                        .hint("If the checkout was moved, run `git worktree repair`.")
                },
            )?,
        };
        Ok(match shared_by(&git_dir) {
            Some(common_dir) => Self { git_dir, main: main_checkout(&common_dir), common_dir },
            None => Self { common_dir: git_dir.clone(), git_dir, main: top.into() },
        })
    }
}

/// Whether git takes `folder` for the top of a repository. Sandboxes leave empty `.git` folders
/// behind, and git looks past those.
pub fn is_repository(folder: &Path) -> bool {
    let own = folder.join(".git");
    let has_store = || own.join("objects").is_dir() || own.join("commondir").is_file();
    own.is_file() || own.join("HEAD").symlink_metadata().is_ok() && has_store()
}

/// The folder that a linked worktree shares with the others.
pub(super) fn shared_by(git_dir: &Path) -> Option<PathBuf> {
    followed(&git_dir.join("commondir"), "")
}

/// The folder that `file` names after `label`, from the file's own folder.
fn followed(file: &Path, label: &str) -> Option<PathBuf> {
    let bytes = fs::read_bytes(file, fs::MIB).ok()?;
    let named = bytes.strip_prefix(label.as_bytes())?.trim_ascii_end();
    Some(fs::resolve(&file.with_file_name(OsStr::from_bytes(named))))
}

fn main_checkout(common_dir: &Path) -> PathBuf {
    let config = fs::read_text(&common_dir.join("config"), fs::MIB).unwrap_or_default();
    let is_usual = config.contains("\n\tbare = false\n") && !config.contains("\tworktree =");
    let setting = |kind: &str, key: &str| {
        let git = (!is_usual).then(|| Git::new(common_dir, common_dir))?;
        let value = run(&mut git.command(["config", "--file", "config", kind, key]), &[]).ok()?;
        Some(OsStr::from_bytes(value.trim_ascii_end()).to_owned())
    };
    // A submodule's git directory names its checkout.
    if let Some(named) = setting("--type=path", "core.worktree") {
        return fs::resolve(&common_dir.join(named));
    }
    let is_bare = || setting("--type=bool", "core.bare").is_some_and(|it| it == "true");
    common_dir
        .parent()
        .filter(|_| common_dir.ends_with(".git") && !is_bare())
        .unwrap_or(common_dir)
        .into()
}
