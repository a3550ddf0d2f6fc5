//! Checked values that every layer shares. Nothing here touches the disk.

mod config_seen;
mod error;
mod fault;
pub mod json;
mod names;
mod path;
mod plan;
mod profile;
mod remark;
mod status;
pub mod text;
mod typed;
mod workflow;
pub mod yaml;

pub use config_seen::ConfigSeen;
pub use error::{Code, Error, Result, failed};
pub use fault::{CURLY_QUOTES, Fault};
pub use names::{Actor, RunId, Slug, UnitId};
pub use path::{RepoPath, RunPath};
pub use plan::{Argv, Card, Checkpoint, Decision, Plan, Repro, Tdd};
pub use profile::{Access, Budget, Driver, Profile, Usage};
pub use remark::{Grade, Remark};
pub use status::{RowStatus, RunStatus, StepStatus};
pub use typed::Scalar;
pub use workflow::{Step, StepKind, Workflow};

/// A moment, in UTC.
pub type Time = chrono::DateTime<chrono::Utc>;

pub fn now() -> Time {
    chrono::SubsecRound::trunc_subsecs(chrono::Utc::now(), 3)
}

/// ISO 8601 to the second, as the ledger and `activity.log` write it.
pub fn stamp(time: Time) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    sha256_of_parts([bytes])
}

pub fn sha256_of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    use sha2::Digest;
    let hasher = parts.into_iter().fold(sha2::Sha256::new(), Digest::chain_update);
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
