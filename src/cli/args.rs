//! The command line's definition.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::globals::{Globals, RunName};
use super::{drop_ins, gates, hosted, ledger, lessons, reading, setup, upkeep, workflow};

/// Coordinates coding agents through plain files, and checks their work itself.
#[derive(Parser)]
#[command(name = "banyan", version, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    pub command: Command,
}

// Only the command that was called gets its arguments built, since building them all takes longer
// than most commands do. The unit tests walk the whole tree.
/// Every command, with its arguments.
#[derive(Subcommand)]
#[cfg_attr(not(test), command(defer = true))]
pub enum Command {
    /// Write a commented config and keep runs out of git
    #[command(after_help = "Example: banyan init --hook")]
    Init {
        /// Also check staged files against the bound run before each commit
        #[arg(long)]
        hook: bool,
    },
    /// Compare the staged files with the bound run's units, as the git hook does
    #[command(after_help = "Example: banyan pre-commit")]
    PreCommit,
    /// Check the repository, the config, the agents and the models, without calling one
    #[command(after_help = "Example: banyan doctor")]
    Doctor {
        /// Also run the tests in a scratch worktree, as an isolated run would; --run is the same
        #[arg(long = "tests", id = "tests")]
        run: bool,
    },
    /// Install the skills, and the guard, in the agent that you use
    #[command(after_help = "Example: banyan install-skill --target claude")]
    InstallSkill(setup::install::InstallArgs),
    /// Plan, build and prove a change
    #[command(after_help = "Example: banyan run \"Add mul to the calculator\"")]
    Run(workflow::execute::RunArgs),
    /// Prove the merge of a run or a branch with the current branch, then move that branch
    #[command(after_help = "Example: banyan land add-mul --squash")]
    Land(workflow::land::LandArgs),
    /// Queue tasks, and work through them with nobody there
    #[command(subcommand, after_help = "Example: banyan queue add \"Add mul to the calculator\"")]
    Queue(workflow::queue::QueueCommand),
    /// What is ready to land, what needs a look, and what is stuck
    #[command(after_help = "Example: banyan inbox --format html > inbox.html")]
    Inbox(reading::inbox::InboxArgs),
    /// What a driven agent was told, said and did
    #[command(after_help = "Example: banyan transcript builder-U1")]
    Transcript {
        /// An agent, or a unit for all of its agents [default: every agent]
        agent: Option<String>,
    },
    /// A run's whole change, as git prints one
    #[command(after_help = "Example: banyan diff add-mul")]
    Diff(RunName),
    /// Judge any change by running the tests both ways, with no run and no model
    #[command(after_help = "Example: banyan prove --base main")]
    Prove(gates::prove::ProveArgs),
    /// Go on after Ctrl-C, a limit, a failure or a crash
    #[command(after_help = "Example: banyan resume")]
    Resume {
        #[command(flatten)]
        run: RunName,
        #[command(flatten)]
        watch: reading::watch::Flag,
    },
    /// Accept what a waiting run shows, and go on
    #[command(after_help = "Example: banyan approve")]
    Approve {
        #[command(flatten)]
        run: RunName,
        #[command(flatten)]
        watch: reading::watch::Flag,
    },
    /// Send back what a waiting run shows
    #[command(after_help = "Example: banyan reject --feedback \"Split the migration off\"")]
    Reject {
        #[command(flatten)]
        run: RunName,
        /// What should change; - reads stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        feedback: String,
    },
    /// Answer a waiting run's question, and go on
    #[command(after_help = "Example: banyan answer \"Integers only\"")]
    Answer {
        /// The answer; - reads stdin
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Check a hosted run's current gate, advance, and say what comes next
    #[command(after_help = "Example: banyan next")]
    Next(RunName),
    /// Hand in a hosted run's plan
    #[command(subcommand, after_help = "Example: banyan plan submit briefs/plan.json")]
    Plan(hosted::PlanCommand),
    /// Hand in the reproduction and the cause of a bug, in a hosted fix
    #[command(
        after_help = "Example: banyan diagnose --repro 'pytest -k leap' --prints 'assert 28 == 29' \\\n  --cause 'days.py:9 ignores 400' --evidence '2000 fails, 2004 passes' --files days.py"
    )]
    Diagnose(hosted::DiagnoseArgs),
    /// Review any change with a panel, or record a verdict
    #[command(subcommand, after_help = "Example: banyan review start --base main")]
    Review(hosted::ReviewCommand),
    /// Skip a step that the workflow marks as skippable
    #[command(after_help = "Example: banyan skip design-review --reason \"One function\"")]
    Skip {
        /// The step's id
        step: String,
        /// Why; - reads stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
    /// End a run for good, with a reason
    #[command(after_help = "Example: banyan kill --reason \"Not worth building\"")]
    Kill {
        #[command(flatten)]
        run: RunName,
        /// Why; - reads stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
    /// List the workflows, or print one
    #[command(after_help = "Example: banyan workflows gated > .banyan/workflows/mine.yaml")]
    Workflows {
        /// The workflow to print
        name: Option<String>,
    },
    /// Complete a run that has no workflow
    #[command(after_help = "Example: banyan close")]
    Close(RunName),
    /// Add a line to the ledger's log
    #[command(after_help = "Example: banyan log \"parser done\" --as lead")]
    Log(ledger::journal::TextArg),
    /// Add a fact to the ledger
    #[command(after_help = "Example: banyan fact \"CI runs on Node 22\"")]
    Fact(ledger::journal::TextArg),
    /// Add a line to your own progress file
    #[command(after_help = "Example: banyan progress \"reading the parser\" --as scout")]
    Progress(ledger::journal::TextArg),
    /// Add or resolve an open question
    #[command(subcommand, after_help = "Example: banyan question add \"Which database?\"")]
    Question(ledger::journal::QuestionCommand),
    /// Add, change, start, verify and finish units
    #[command(subcommand, after_help = "Example: banyan unit add U1 --files 'src/**'")]
    Unit(ledger::unit::UnitCommand),
    /// Delegate to a child, within the budget
    #[command(subcommand, after_help = "Example: banyan envelope show scout")]
    Envelope(ledger::envelope::EnvelopeCommand),
    /// List runs, newest first
    #[command(after_help = "Example: banyan runs --status waiting --status failed")]
    Runs(reading::runs::RunsArgs),
    /// Write what a reviewer needs, as Markdown or as one HTML page
    #[command(after_help = "Example: banyan report --format html > report.html")]
    Report(reading::report::ReportArgs),
    /// List your files that were overwritten or deleted during a run, or put some back
    #[command(after_help = "Example: banyan restore src/draft.py")]
    Restore(upkeep::restore::RestoreArgs),
    /// List finished runs past an age, and remove them with their snapshots
    #[command(after_help = "Example: banyan prune --older-than 90d")]
    Prune(upkeep::prune::PruneArgs),
    /// Print a completion script for your shell
    #[command(after_help = "Example: source <(banyan completions bash)")]
    Completions {
        /// The shell that will read it
        shell: setup::completions::CompletionShell,
    },
    /// Print the man page
    #[command(after_help = "Example: banyan man > banyan.1 && man ./banyan.1")]
    Man {
        /// Print it as Markdown
        #[arg(long)]
        markdown: bool,
    },
    /// Where a run stands, and what comes next
    #[command(after_help = "Example: banyan status")]
    Status(RunName),
    /// A run's whole ledger, and what each step used
    #[command(after_help = "Example: banyan show add-mul")]
    Show(RunName),
    /// Follow runs live, and decide on them; plain lines when piped
    #[command(after_help = "Example: banyan watch")]
    Watch(reading::watch::WatchArgs),
    /// Check that a Markdown document is finished
    #[command(after_help = "Example: banyan gate docs/design.md")]
    Gate {
        /// The document; - reads stdin
        file: PathBuf,
    },
    /// Check a run's envelopes, budgets and artifacts, from its files alone
    #[command(after_help = "Example: banyan audit --silent-after 30m")]
    Audit(reading::audit::AuditArgs),
    /// Validate a run's review files and merge them into one list
    #[command(after_help = "Example: banyan findings --json")]
    Findings(RunName),
    /// Write a short factual brief of this repository, with no model
    #[command(after_help = "Example: banyan assess")]
    Assess,
    /// Try the reviewer on examples that should pass and examples that should be flagged
    #[command(after_help = "Example: banyan eval --record")]
    Eval(gates::eval::EvalArgs),
    /// The files in a run's directory
    #[command(subcommand, after_help = "Example: banyan artifact get briefs/plan.json")]
    Artifact(ledger::artifact::ArtifactCommand),
    /// Search, check and add to the store of solutions
    #[command(subcommand, after_help = "Example: banyan solutions search \"flaky login test\"")]
    Solutions(lessons::solutions::SolutionsCommand),
    /// Keep short standing rules
    #[command(subcommand, after_help = "Example: banyan lesson list")]
    Lesson(lessons::lesson::LessonCommand),
    /// Answer a host's hook, given as JSON on stdin
    #[command(after_help = "Example: banyan guard --host claude < hook.json")]
    Guard {
        /// claude, codex or pi
        #[arg(long)]
        host: String,
    },
    /// What an agent may do here, and what comes next
    #[command(after_help = "Example: banyan inspect src/auth")]
    Inspect {
        /// A file or folder [default: the current directory]
        path: Option<PathBuf>,
    },
    /// Print the JSON Schemas of Banyan's inputs and replies
    #[command(after_help = "Example: banyan schema plan")]
    Schema {
        /// Only this one, such as plan, brief, review, receipt, config, workflow or reply
        name: Option<String>,
    },
    /// Open a run with no workflow, or reuse an open one
    #[command(
        after_help = "Example: banyan new-run add-oauth-login --objective \"Sign in with GitHub\""
    )]
    NewRun(drop_ins::new_run::NewRunArgs),
    /// Compare what changed with a list of allowed files
    #[command(after_help = "Example: banyan check-boundary --base main --allow 'src/**,README.md'")]
    CheckBoundary(drop_ins::check_boundary::CheckBoundaryArgs),
    /// Append a line to a run's activity.log
    #[command(after_help = "Example: banyan heartbeat \"$RUN_DIR\" scout reading the parser")]
    Heartbeat(drop_ins::heartbeat::HeartbeatArgs),
}
