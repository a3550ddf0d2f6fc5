//! The files that a piece of work may change: exact paths and `dir/**`, and nothing cleverer, so
//! that a person can tell at a glance what is allowed.

use std::fmt;

use crate::model::{Error, RepoPath, Result};

#[derive(Debug, Clone, PartialEq)]
enum Entry {
    File(String),
    /// With its trailing slash.
    Tree(String),
}

impl Entry {
    fn parse(typed: &str) -> Result<Self> {
        let refuse = |why: &str| {
            Error::usage(format!("the boundary entry {typed:?} {why}"))
                .hint("An entry is an exact path or dir/**, from the repository's top.")
        };
        let slashed = typed.trim().replace('\\', "/");
        let tree = slashed.strip_suffix("/**");
        let parts = tree.unwrap_or(&slashed).split('/').filter(|part| !matches!(*part, "" | "."));
        let parts: Vec<&str> = parts.collect();
        let path = parts.join("/");
        if slashed.starts_with('/') || slashed.starts_with("~/") || slashed.get(1..3) == Some(":/")
        {
            Err(refuse("is an absolute path"))
        } else if parts.contains(&"..") {
            Err(refuse("leaves the repository or holds `..`"))
        } else if path.is_empty() || path == "**" {
            Err(refuse("names no file, or the whole repository"))
        } else if path.contains('*') {
            Err(refuse("has a `*` that is not a final `/**`"))
        } else if slashed.ends_with('/') {
            Err(refuse(&format!("is a directory; write {path}/**")))
        } else {
            Ok(if tree.is_some() { Self::Tree(path + "/") } else { Self::File(path) })
        }
    }

    fn covers(&self, other: &Self) -> bool {
        match other {
            Self::File(file) => self.contains(file.as_bytes()),
            Self::Tree(dir) => matches!(self, Self::Tree(own) if dir.starts_with(own)),
        }
    }

    fn contains(&self, path: &[u8]) -> bool {
        match self {
            Self::File(file) => path == file.as_bytes(),
            Self::Tree(dir) => path.starts_with(dir.as_bytes()),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => f.write_str(file),
            Self::Tree(dir) => write!(f, "{dir}**"),
        }
    }
}

/// The default is empty, and allows nothing.
#[derive(Debug, Clone, Default)]
pub struct Boundary(Vec<Entry>);

impl Boundary {
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        entries
            .into_iter()
            .map(|entry| Entry::parse(entry.as_ref()))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn from_list(list: &str) -> Result<Self> {
        Self::new(list.split(',').filter(|entry| !entry.trim().is_empty()))?.not_empty()
    }

    /// One entry a line; blank lines and `#` lines are skipped.
    pub fn from_lines(text: &str) -> Result<Self> {
        let lines = text.split(['\n', '\r']).map(str::trim);
        Self::new(lines.filter(|line| !line.is_empty() && !line.starts_with('#')))?.not_empty()
    }

    fn not_empty(self) -> Result<Self> {
        if self.0.is_empty() {
            return Err(
                Error::usage("the boundary is empty").hint("List at least one path or dir/**.")
            );
        }
        Ok(self)
    }

    pub fn entries(&self) -> Vec<String> {
        self.0.iter().map(Entry::to_string).collect()
    }

    pub fn contains(&self, path: &RepoPath) -> bool {
        self.0.iter().any(|entry| entry.contains(path.as_bytes()))
    }

    /// An entry that `outer` does not cover.
    pub fn beyond(&self, outer: &Self) -> Option<String> {
        self.0
            .iter()
            .find(|entry| !outer.0.iter().any(|wider| wider.covers(entry)))
            .map(Entry::to_string)
    }

    /// An entry that shares a path with `other`.
    pub fn overlap(&self, other: &Self) -> Option<String> {
        let meets =
            |own: &&Entry| other.0.iter().any(|theirs| own.covers(theirs) || theirs.covers(own));
        self.0.iter().find(meets).map(Entry::to_string)
    }

    /// Whether `path` is listed itself, and not only through its directory.
    pub fn names(&self, path: &RepoPath) -> bool {
        self.0
            .iter()
            .any(|entry| matches!(entry, Entry::File(_)) && entry.contains(path.as_bytes()))
    }
}
