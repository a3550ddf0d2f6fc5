//! One run's directory. Every change goes through `Run::update`, under the run's short lock.

mod agent;
mod binding;
mod checkout;
mod context;
mod create;
mod discard;
mod encoding;
mod findings;
mod flow;
mod folders;
mod home;
mod impasse;
mod isolation;
mod offer;
mod panel;
mod receipt;
mod released;
mod remove;
mod select;
mod spans;
mod spare;
mod state;
mod stored;
mod summary;
mod transaction;
pub mod transcript;
mod unit;
mod units;
mod waiting;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

pub use agent::{Agent, AgentStatus, Pause};
pub use binding::{bind, bound, bound_with_state, hosted_anywhere};
pub use checkout::CheckoutLock;
pub use context::{Context, require_open, test_command};
pub use create::{Draft, create};
pub use discard::discard;
pub use findings::Findings;
pub use flow::{Diagnosis, Flow, Options, Replan, StepState, SuiteRun};
pub use folders::all;
pub use impasse::{Blocker, BlockerClass, Consult};
pub use isolation::{Deferred, Fit, Isolation, Landed, Mending, Size, Trailers, branch_of};
pub use offer::Offer;
pub use panel::Panel;
pub use receipt::{Judgement, Ran, Receipt, Stage, Tally};
pub use released::{Released, ReleasedUnit};
pub use remove::Bin;
pub use select::{Intent, nearest, select};
pub use spans::{Act, Call, History, Holder, Occasion, Owner, Reach, Span};
pub use spare::lost;
pub use state::{Artifact, Echo, Override, State};
pub use transaction::{Tx, WAITING};
pub use unit::{FileRequest, Phase, Start, Unit};
pub use waiting::{WaitKind, Waiting};

use crate::fs::{self, Lock};
use crate::model::{
    self, Actor, Code, Error, Result, RunId, RunPath, RunStatus, Slug, StepStatus, Usage, text,
};
use crate::process::ProcessId;
use crate::workspace::Workspace;

const LEDGER: &str = "ledger.md";
const STATE: &str = "state.json";
const ACTIVITY: &str = "activity.log";
const LOCK: &str = ".lock";
const EXECUTION_LOCK: &str = ".execution.lock";
/// Where `assess` puts its brief in a run.
pub const ASSESSMENT: &str = "briefs/assessment.md";
pub const ARTIFACT_LIMIT: u64 = 64 * fs::MIB;

/// What an execution shows as it happens.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Event {
    Step {
        step: Slug,
        status: StepStatus,
    },
    Log {
        actor: Actor,
        message: String,
    },
    Tool {
        actor: Actor,
        tool: String,
        detail: String,
    },
    Check {
        command: String,
    },
    /// The whole run's, so far.
    Usage(Usage),
}

/// The folder in a run for files that git ignores, which no snapshot holds.
pub const IGNORED: &str = "ignored";

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

#[derive(Clone)]
pub struct Run {
    pub id: RunId,
    pub dir: PathBuf,
    spare: Option<PathBuf>,
    listener: Option<Listener>,
}

impl Run {
    /// The live run with exactly this id.
    pub fn open(workspace: &Workspace, id: &str) -> Option<Self> {
        let run = Self::at(workspace, RunId::parse(id)?);
        run.ledger_path().is_file().then_some(run)
    }

    fn at(workspace: &Workspace, id: RunId) -> Self {
        let spare = workspace.spares_dir().map(|dir| dir.join(id.as_str()));
        Self { dir: workspace.runs_dir().join(id.as_str()), spare, id, listener: None }
    }

    pub fn listen(&mut self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        self.listener = Some(Arc::new(listener));
    }

    pub fn emit(&self, event: &Event) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.dir.join(LEDGER)
    }

    pub fn ledger(&self) -> Result<String> {
        fs::read_text(&self.ledger_path(), 256 * fs::MIB)
    }

    /// Where `path` really leads. One that a symlink takes out of the run is refused.
    pub fn landing(&self, path: &RunPath) -> Result<RunPath> {
        let real = fs::resolve(&self.dir.join(path.as_str()));
        let inside = real
            .strip_prefix(fs::resolve(&self.dir))
            .ok()
            .and_then(|inside| inside.to_str()?.parse().ok());
        inside.ok_or_else(|| {
            Error::usage(format!("{path} leads out of the run directory through a symlink"))
                .hint("Remove the link or choose another path.")
        })
    }

    pub fn path(&self, path: &RunPath) -> Result<PathBuf> {
        Ok(self.dir.join(self.landing(path)?.as_str()))
    }

    pub fn read(&self, path: &RunPath) -> Result<Option<Vec<u8>>> {
        fs::read_if_present(&self.path(path)?, ARTIFACT_LIMIT)
    }

    /// What git ignored when the unit started. Release 0.1.0 did not note it.
    pub fn ignored_at_start(&self, unit: &Unit) -> Option<crate::git::Ignored> {
        let list = self.read(unit.start.as_ref()?.ignored.as_ref()?).ok()?;
        list.map_or(Some(Default::default()), |list| serde_json::from_slice(&list).ok())
    }

    /// The lock that one process holds for a whole execution.
    pub fn claim(&self) -> Result<Lock> {
        let lock = Lock::try_acquire(&self.dir.join(EXECUTION_LOCK))?.ok_or_else(|| {
            Error::new(Code::RunBusy, format!("another process is executing run {}", self.id))
                .hint("Wait for it to end, or stop it with Ctrl-C where it runs.")
        })?;
        lock.sign(&serde_json::to_vec(&ProcessId::current()).unwrap_or_default());
        Ok(lock)
    }

    /// The process that holds the run, for `kill` to stop.
    pub fn executor(&self) -> Option<ProcessId> {
        let signature = fs::read_bytes(&self.dir.join(EXECUTION_LOCK), fs::MIB)
            .ok()
            .filter(|_| self.is_executing())?;
        serde_json::from_slice(&signature).ok()
    }

    pub fn is_executing(&self) -> bool {
        Lock::is_held(&self.dir.join(EXECUTION_LOCK))
    }

    /// The stored status, corrected for what only the present can tell: a driven run whose
    /// process is gone was interrupted.
    pub fn status(&self, state: &State) -> RunStatus {
        match (state.status, &state.flow) {
            (RunStatus::Pending, None) => RunStatus::Running,
            (RunStatus::Pending, _) if state.is_queued() => RunStatus::Pending,
            (RunStatus::Waiting, _) if state.is_unattended() && self.is_executing() => {
                RunStatus::Running
            }
            (RunStatus::Waiting, _) if state.is_unattended() => RunStatus::Interrupted,
            (RunStatus::Pending | RunStatus::Running, _)
                if state.is_driven() && !self.is_executing() =>
            {
                RunStatus::Interrupted
            }
            (status, _) => status,
        }
    }
}

/// Appends one line to the `activity.log` in `run_dir`.
pub fn heartbeat(run_dir: &Path, actor: &str, message: &str) -> Result<()> {
    fs::append(&run_dir.join(ACTIVITY), &activity_line(actor, message))
}

fn activity_line(actor: &str, message: &str) -> String {
    let field = |value: &str| text::escape_controls(&text::fold(value), &[]);
    format!("{}\t{}\t{}\n", model::stamp(model::now()), field(actor), field(message))
}
