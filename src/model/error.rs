//! The one error type: a stable code, what went wrong, and the next thing to do.

use std::fmt;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// What any fallible function returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What scripts match on. A code is never renamed or given another exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    Usage,
    ConfigInvalid,
    WorkflowInvalid,
    Io,
    Git,
    NoRepository,
    NoCommit,
    RunNotFound,
    RunAmbiguous,
    NotFound,
    StateUnreadable,
    LedgerAmbiguous,
    DriverMissing,
    DriverTooOld,
    NoModel,
    RunBusy,
    CheckoutBusy,
    WrongState,
    NotOwner,
    AuditFailed,
    FindingsInvalid,
    GateFailed,
    PlanInvalid,
    AgentFailed,
    LimitReached,
    UnitFailed,
    Regression,
    Stale,
    OutOfBounds,
    BudgetSpent,
    UnknownParent,
    ReviewNeeded,
    Held,
    ArtifactMissing,
    Blocked,
    WorktreeUnfit,
    Cancelled,
    CommitRefused,
    Conflict,
    Credentials,
}

impl Code {
    /// 1 when the answer is no, 2 when the question could not be asked.
    pub fn exit_status(self) -> u8 {
        use Code::*;
        match self {
            Usage | ConfigInvalid | WorkflowInvalid | Io | Git | NoRepository | NoCommit
            | RunNotFound | RunAmbiguous | NotFound | StateUnreadable | LedgerAmbiguous
            | DriverMissing | DriverTooOld | NoModel | Credentials => 2,
            AuditFailed | FindingsInvalid | GateFailed => 1,
            RunBusy | CheckoutBusy | WrongState | NotOwner | PlanInvalid | AgentFailed
            | LimitReached | UnitFailed | Regression | Stale | OutOfBounds | BudgetSpent
            | UnknownParent | ReviewNeeded | ArtifactMissing | Blocked | CommitRefused
            | WorktreeUnfit | Conflict => 1,
            Held => 3,
            Cancelled => 130,
        }
    }
}

/// Why a command failed or refused, and what to do next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Code::Usage, message)
    }

    pub fn cancelled() -> Self {
        Self::new(Code::Cancelled, "the run was cancelled")
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// A failed `action` ("read", "write") on `path`, with the remedy for its kind.
    pub fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        use io::ErrorKind::*;
        let hint = match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                "Free some disk space and run the command again."
            }
            PermissionDenied | ReadOnlyFilesystem => {
                "Give this user access to the path (a sandbox must list it as writable) and run the command again."
            }
            _ => "Check the path and run the command again.",
        };
        Self::new(Code::Io, format!("cannot {action} {}: {cause}", path.display())).hint(hint)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Shorthand for `map_err`: `fs::read(path).map_err(failed("read", path))`.
pub fn failed<'a>(action: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Error + 'a {
    move |cause| Error::io(action, path, &cause)
}

impl std::error::Error for Error {}
