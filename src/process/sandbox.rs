//! Runs a command that may write only in a list of places. Linux does it with Landlock; elsewhere
//! `is_available` is false.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::CANNOT_START;
use crate::model::failed;

pub const SANDBOX_COMMAND: &str = "__sandbox";
const END_OF_PLACES: &str = "--";

/// Where the commands that it wraps may write. Their `TMPDIR` goes when this is dropped.
pub struct Sandbox {
    temp: TempDir,
    places: Vec<PathBuf>,
}

impl Sandbox {
    /// Each place is a file, or a folder with all that is in it. One that does not exist is skipped.
    pub fn new(places: Vec<PathBuf>) -> crate::model::Result<Self> {
        let temp = TempDir::new().map_err(failed("create a folder in", Path::new("TMPDIR")))?;
        Ok(Self { temp, places })
    }

    pub fn temp(&self) -> &Path {
        self.temp.path()
    }

    /// Its places that exist, without the devices.
    pub fn places(&self) -> impl Iterator<Item = &PathBuf> {
        self.places.iter().filter(|place| place.is_dir() && !place.starts_with("/dev"))
    }

    /// The argv that runs `argv` confined. It names this very binary even if its file has been
    /// replaced since.
    pub fn wrap(&self, argv: &[impl AsRef<str>]) -> Vec<String> {
        let places = std::iter::once(self.temp()).chain(self.places.iter().map(PathBuf::as_path));
        let mut words = vec![format!("/proc/{}/exe", std::process::id()), SANDBOX_COMMAND.into()];
        words.extend(places.map(|place| place.to_string_lossy().into_owned()));
        words.push(END_OF_PLACES.into());
        words.extend(argv.iter().map(|word| word.as_ref().to_owned()));
        words
    }
}

/// Becomes the program, or returns why not. It never runs the program unconfined.
pub fn enter(arguments: &[OsString]) -> (u8, String) {
    let end = arguments.iter().position(|word| word == END_OF_PLACES).unwrap_or_default();
    let (places @ [temp, ..], [_, program, rest @ ..]) = arguments.split_at(end) else {
        return (2, "the sandbox needs a directory and a command".into());
    };
    let why = match confine(places) {
        Ok(()) => {
            std::process::Command::new(program).args(rest).env("TMPDIR", temp).exec().to_string()
        }
        Err(cause) => cause,
    };
    (CANNOT_START, format!("the sandbox cannot run `{}`: {why}", program.display()))
}

/// Landlock's third version is the first that also stops truncation.
#[cfg(target_os = "linux")]
fn ruleset() -> Result<landlock::RulesetCreated, landlock::RulesetError> {
    use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V3))?
        .create()
}

#[cfg(target_os = "linux")]
pub fn is_available() -> bool {
    ruleset().is_ok()
}

/// Holds this thread, and all that it starts, for good.
#[cfg(target_os = "linux")]
pub fn confine(places: &[impl AsRef<Path>]) -> Result<(), String> {
    use landlock::{ABI, AccessFs, RulesetCreatedAttr, path_beneath_rules};
    let writable = path_beneath_rules(places, AccessFs::from_write(ABI::V3));
    ruleset()
        .and_then(|rules| rules.add_rules(writable)?.restrict_self())
        .map(drop)
        .map_err(|cause| cause.to_string())
}

#[cfg(not(target_os = "linux"))]
pub fn is_available() -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
fn confine(_: &[OsString]) -> Result<(), String> {
    Err("this system has no Landlock".into())
}
