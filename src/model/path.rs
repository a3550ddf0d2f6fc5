//! Relative paths: one kind inside the repository, one inside a run's directory.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Error, Result, Scalar, text};

/// A path from the repository's top, as the bytes that git gives.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }

    /// `None` when `path` is not under `top`.
    pub fn under(top: &Path, path: &Path) -> Option<Self> {
        Some(Self::new(path.strip_prefix(top).ok()?.as_os_str().as_bytes()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }
}

/// As typed, with control characters and bytes that are not UTF-8 escaped.
impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| {
            write!(
                f,
                "{}{}",
                text::escape_controls(chunk.valid(), &[]),
                chunk.invalid().escape_ascii()
            )
        })
    }
}

/// In JSON, a byte that is not UTF-8 is NUL, which no path holds, and then the character with
/// that byte's number.
impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        let mut text = Self::new();
        for chunk in path.0.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().flat_map(|&byte| ['\0', char::from(byte)]));
        }
        text
    }
}

impl From<String> for RepoPath {
    fn from(text: String) -> Self {
        let mut bytes = Vec::new();
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            match c {
                '\0' => bytes.extend(chars.next().and_then(|c| u8::try_from(c).ok())),
                _ => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        Self(bytes)
    }
}

/// A file's path from its run's directory, which it cannot leave.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct RunPath(String);

impl RunPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for RunPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let slashed = text.replace('\\', "/");
        let parts: Vec<&str> = slashed.split('/').filter(|p| !matches!(*p, "" | ".")).collect();
        let leaves = slashed.starts_with('/') || parts.contains(&"..");
        if leaves || parts.is_empty() || slashed.ends_with('/') || text.contains(char::is_control) {
            return Err(Error::usage(format!(
                "{text:?} is not a file inside the run directory: give a path such as briefs/notes.md"
            )));
        }
        Ok(Self(parts.join("/")))
    }
}

impl<'de> Deserialize<'de> for RunPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parse = |text: &str| text.parse().map_err(|error: Error| error.message);
        deserializer.deserialize_str(Scalar("a path", parse))
    }
}

impl fmt::Display for RunPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
