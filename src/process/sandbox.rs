//! Runs a command that may write only under one scratch directory. Linux does it with Landlock;
//! elsewhere `is_available` is false.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;

use super::CANNOT_START;

pub const SANDBOX_COMMAND: &str = "__sandbox";

/// The argv that runs the shell `command` confined. It names this very binary even if its file has
/// been replaced since.
pub fn wrap(scratch: &Path, command: &str) -> Vec<String> {
    let own = format!("/proc/{}/exe", std::process::id());
    [&own, SANDBOX_COMMAND, &scratch.to_string_lossy(), "bash", "-c", command]
        .map(Into::into)
        .to_vec()
}

/// Becomes the program, or returns why not. It never runs the program unconfined.
pub fn enter(arguments: &[OsString]) -> (u8, String) {
    let [scratch, program, rest @ ..] = arguments else {
        return (2, "the sandbox needs a directory and a command".into());
    };
    let why = match confine(Path::new(scratch)) {
        Ok(()) => {
            std::process::Command::new(program).args(rest).env("TMPDIR", scratch).exec().to_string()
        }
        Err(cause) => cause,
    };
    (CANNOT_START, format!("the sandbox cannot run this: {why}"))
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

#[cfg(target_os = "linux")]
fn confine(scratch: &Path) -> Result<(), String> {
    use landlock::{ABI, AccessFs, RulesetCreatedAttr, path_beneath_rules};
    let writable =
        path_beneath_rules([scratch, Path::new("/dev/null")], AccessFs::from_write(ABI::V3));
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
fn confine(_: &Path) -> Result<(), String> {
    Err("this system has no Landlock".into())
}
