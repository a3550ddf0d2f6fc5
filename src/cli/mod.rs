//! Arguments, rendering and exit codes. Nothing else prints or reads the environment.

mod args;
mod assess;
mod curate;
mod discover;
mod drop_ins;
mod envelope;
mod eval;
mod execute;
mod gate;
mod guard;
mod help;
mod hosted;
mod housekeeping;
mod install;
mod live;
mod manual;
#[cfg(test)]
mod mentions;
mod output;
mod read;
mod receipts;
mod render;
mod report;
mod review;
mod setup;
mod solutions;
mod unit;
mod watch;
mod write;

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};

use self::args::{Cli, Command, Globals};
use self::output::{Format, Reply};
use crate::model::{Actor, Error, Result, failed};
use crate::ops::decide::Verdict;
use crate::ops::{journal, person};
use crate::run::{self, Intent, Run};
use crate::workspace::Workspace;
use crate::{fs, process};

/// Runs the command line and returns its exit status.
pub fn main() -> ExitCode {
    #[cfg(debug_assertions)]
    fs::fault::arm(&std::env::var(fs::fault::VARIABLE).unwrap_or_default());
    let argv: Vec<OsString> = std::env::args_os().collect();
    let asks_for_help = argv.iter().any(|word| word == "--help" || word == "-h");
    match argv.get(1).and_then(|word| word.to_str()) {
        Some(process::KEEP_COMMAND) => {
            return process::keep(argv.into_iter().skip(3).collect(), output::warn).into();
        }
        Some(process::sandbox::SANDBOX_COMMAND) => {
            let (status, why) = process::sandbox::enter(&argv[2..]);
            output::warn(&why);
            return status.into();
        }
        // Left to clap, a variable such as BANYAN_RUN would count as an argument.
        None if argv.len() < 2 => {
            output::warn(help::command().render_help().to_string().trim_end());
            return 2.into();
        }
        Some("guard") if !asks_for_help => return guard::guard(&argv).into(),
        _ => {}
    }
    let parsed = Cli::command()
        .try_get_matches_from(&argv)
        .and_then(|matches| Ok((name_of(&matches), Cli::from_arg_matches(&matches)?)));
    match parsed {
        Ok((name, cli)) => {
            output::finish(cli.globals.format(), &name, dispatch(&cli.globals, cli.command))
        }
        // Parsed again, so that only those who see the help pay for laying it out.
        Err(error) => {
            refuse_usage(&argv, &help::command().try_get_matches_from(&argv).err().unwrap_or(error))
        }
    }
    .into()
}

/// The words that name the command, such as `unit add`.
fn name_of(matches: &ArgMatches) -> String {
    let names = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
    names.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

fn dispatch(globals: &Globals, command: Command) -> Result<Reply> {
    match command {
        Command::Init { hook } => setup::init(globals, hook),
        Command::PreCommit => setup::pre_commit(globals),
        Command::Doctor => setup::doctor(globals),
        Command::InstallSkill(args) => install::install_skill(globals, &args),
        Command::NewRun(args) => Ok(drop_ins::new_run(globals, args)),
        Command::CheckBoundary(args) => drop_ins::check_boundary(globals, &args),
        Command::Heartbeat(args) => Ok(drop_ins::heartbeat(&args)),
        Command::Run(args::RunArgs { watch, .. })
        | Command::Resume { watch, .. }
        | Command::Approve { watch, .. }
            if watch.applies(globals) =>
        {
            watch::execution(globals)
        }
        Command::Run(args) => execute::run(globals, args),
        Command::Resume { run, .. } => execute::resume(&globals.with(run)),
        Command::Approve { run, .. } => execute::decide(&globals.with(run), Verdict::Approve),
        Command::Reject { run, feedback } => {
            execute::decide(&globals.with(run), Verdict::Reject(text_arg(&feedback)?))
        }
        Command::Answer { text } => execute::decide(globals, Verdict::Answer(text_arg(&text)?)),
        Command::Close(run) => write::close(&globals.with(run)),
        Command::Log(text) => write::line(globals, &text, journal::log),
        Command::Fact(text) => write::line(globals, &text, journal::fact),
        Command::Progress(text) => write::line(globals, &text, journal::progress),
        Command::Question(command) => write::question(globals, command),
        Command::Unit(command) => unit::unit(globals, command),
        Command::Envelope(command) => envelope::envelope(globals, command),
        Command::Next(run) => hosted::next(&globals.with(run)),
        Command::Plan(command) => hosted::plan(globals, command),
        Command::Review(command) => hosted::review(globals, command),
        Command::Skip { step, reason } => hosted::skip(globals, &step, &reason),
        Command::Kill { run, reason } => write::kill(&globals.with(run), &reason),
        Command::Workflows { name } => read::workflows(globals, name.as_deref()),
        Command::Solutions(command) => solutions::solutions(globals, command),
        Command::Lesson(command) => solutions::lesson(globals, command),
        Command::Guard { .. } => {
            Ok(Reply::printed(guard::guard(&std::env::args_os().collect::<Vec<_>>())))
        }
        Command::Inspect { path } => discover::inspect(globals, path),
        Command::Schema { name } => discover::schema(name.as_deref()),
        Command::Runs(args) => housekeeping::runs(globals, &args),
        Command::Prune(args) => housekeeping::prune(globals, &args),
        Command::Completions { shell } => Ok(housekeeping::completions(shell)),
        Command::Man { markdown } => Ok(manual::man(markdown)),
        Command::Report(args) => report::report(globals, args),
        Command::Status(run) => read::status(&globals.with(run)),
        Command::Show(run) => read::show(&globals.with(run)),
        Command::Watch(args) => watch::watch(globals, args),
        Command::Gate { file } => gate::gate(&file),
        Command::Audit(args) => review::audit(globals, args),
        Command::Assess => assess::assess(globals),
        Command::Eval(args) => eval::eval(globals, &args),
        Command::Findings(run) => review::findings(&globals.with(run)),
        Command::Artifact(command) => read::artifact(globals, command),
    }
}

/// A usage error keeps the promises of the command that was meant: `new-run` fails with 1, and
/// `--json` gets one JSON object.
fn refuse_usage(argv: &[OsString], error: &clap::Error) -> u8 {
    let words: Vec<&str> = argv
        .iter()
        .skip(1)
        .filter_map(|word| word.to_str())
        .take_while(|word| *word != "--")
        .collect();
    let known = Cli::command();
    let name = words
        .iter()
        .copied()
        .find(|word| known.find_subcommand(word).is_some())
        .unwrap_or_default();
    if name == "guard" && error.use_stderr() {
        return guard::guard(argv);
    }
    let format = Format::of(words.contains(&"--json"), words.contains(&"--jsonl"));
    if !error.use_stderr() || format == Format::Text && name != "new-run" {
        let _ = error.print();
        return if error.use_stderr() { 2 } else { 0 };
    }
    let rendered = error.to_string();
    let message = crate::model::text::fold(rendered.split("\n\n").next().unwrap_or_default());
    let error = Error::usage(message.trim_start_matches("error: "))
        .hint(format!("See `{}`.", format!("banyan help {name}").trim_end()));
    output::finish(
        format,
        name,
        if name == "new-run" { Ok(drop_ins::new_run_error(&error)) } else { Err(error) },
    )
}

impl Globals {
    /// Where relative paths start: `--root`, or the current directory.
    fn start_dir(&self) -> Result<PathBuf> {
        let start =
            self.root.as_deref().filter(|root| !root.is_empty()).map_or(Path::new("."), Path::new);
        std::path::absolute(start).map_err(failed("open", start))
    }

    fn workspace(&self) -> Result<Workspace> {
        Workspace::discover(&self.start_dir()?)
    }

    fn actor(&self) -> Result<Actor> {
        let actor = self
            .actor
            .as_deref()
            .filter(|name| !name.is_empty())
            .map_or(Ok(Actor::trunk()), str::parse)?;
        if actor == Actor::banyan() {
            return Err(Error::usage("the name banyan is kept for what Banyan itself observes")
                .hint("Choose another with --as."));
        }
        Ok(actor)
    }

    /// The actor, for a command that no driven agent may give.
    fn person(&self) -> Result<Actor> {
        person::require_undriven(&self.workspace()?)?;
        self.actor()
    }

    fn format(&self) -> Format {
        Format::of(self.json, self.jsonl)
    }

    fn select(&self, intent: Intent) -> Result<(Workspace, Run)> {
        let workspace = self.workspace()?;
        let (run, remark) =
            run::select(&workspace, self.run.as_deref().filter(|name| !name.is_empty()), intent)?;
        if let Some(remark) = remark {
            output::warn(&format!("note: {remark}"));
        }
        Ok((workspace, run))
    }

    fn with(&self, named: args::RunName) -> Self {
        Self { run: named.name.or(self.run.clone()), ..self.clone() }
    }
}

fn stdin_bytes(limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(failed("read", Path::new("stdin")))?;
    if bytes.len() as u64 > limit {
        return Err(Error::usage(format!(
            "stdin is larger than the limit of {} KiB",
            limit / 1024
        ))
        .hint("Shorten it."));
    }
    Ok(bytes)
}

/// The text of a file, or of stdin for `-`.
fn file_arg(path: &Path, limit: u64) -> Result<String> {
    if path == Path::new("-") {
        fs::decode(&stdin_bytes(limit)?, Path::new("stdin"))
    } else {
        fs::read_text(path, limit)
    }
}

/// The text itself, or stdin for `-`. It may not be blank.
fn text_arg(typed: &str) -> Result<String> {
    let text = if typed == "-" { file_arg(Path::new("-"), fs::MIB)? } else { typed.into() };
    match text.trim() {
        "" => Err(Error::usage("the text is empty")
            .hint("Give some words, or `-` to read them from stdin.")),
        trimmed => Ok(trimmed.replace("\r\n", "\n")),
    }
}
