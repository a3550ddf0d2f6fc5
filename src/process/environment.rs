//! The variables that a child process inherits. They are read here so that they can be pointed
//! elsewhere for a child, and never as settings of Banyan's own, which `cli` reads.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Variables to set for a command, on top of those that it inherits.
pub type Variables = Vec<(String, String)>;

/// Every variable that a child would see, but for those that are not UTF-8.
#[derive(Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn inherited() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    pub fn with(mut self, variables: Variables) -> Self {
        self.0.extend(variables);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The absolute path that the variable holds.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    /// The folder that the variable names, or else `usual` under the home directory.
    pub fn folder(&self, name: &str, usual: &str) -> Option<PathBuf> {
        self.path(name).or_else(|| Some(self.path("HOME").or_else(std::env::home_dir)?.join(usual)))
    }

    /// The file that would run for `program` in `cwd`.
    pub fn find(&self, program: &str, cwd: &Path) -> Option<PathBuf> {
        let folders = match program.contains('/') {
            true => "",
            false => self.get("PATH").unwrap_or("/usr/bin:/bin"),
        };
        folders.split(':').map(|folder| cwd.join(folder).join(program)).find(|file| {
            file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        })
    }
}
