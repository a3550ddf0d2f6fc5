//! Arguments, rendering and exit codes. Nothing else prints or reads the environment.

mod agents;
mod args;
mod drop_ins;
mod gates;
mod globals;
mod help;
mod hosted;
mod input;
mod ledger;
mod lessons;
#[cfg(test)]
mod mentions;
mod output;
mod reading;
mod render;
mod setup;
mod trace;
mod transact;
mod upkeep;
mod workflow;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};

use self::agents::{guard, inspect, schema};
use self::args::{Cli, Command};
use self::drop_ins::{check_boundary, heartbeat, new_run};
use self::gates::{assess, eval, gate, pre_commit, prove};
use self::globals::Globals;
use self::input::text_arg;
use self::ledger::{artifact, close, envelope, journal, unit};
use self::lessons::{lesson, solutions};
use self::output::{Format, Reply};
use self::reading::{audit, diff, findings, inbox, report, runs, status, transcript, watch};
use self::setup::{completions, init, install, manual};
use self::upkeep::{prune, restore};
use self::workflow::{execute, kill, land, queue, workflows};
use crate::flow::decide::Ruling;
use crate::model::{Error, Result};
use crate::{process, team};

/// Runs the command line and returns its exit status.
pub fn main() -> ExitCode {
    #[cfg(debug_assertions)]
    crate::fs::fault::arm(&std::env::var(crate::fs::fault::VARIABLE).unwrap_or_default());
    let mut argv: Vec<OsString> = std::env::args_os().collect();
    // Everywhere else `--run` names a run, and clap has one meaning for each flag.
    if argv
        .iter()
        .skip(1)
        .find(|word| !word.as_encoded_bytes().starts_with(b"-"))
        .is_some_and(|word| word == "doctor")
    {
        let is_bare = |at: &usize| {
            argv[*at] == "--run"
                && argv.get(at + 1).is_none_or(|it| it.as_encoded_bytes().starts_with(b"-"))
        };
        (1..argv.len()).find(is_bare).into_iter().for_each(|at| argv[at] = "--tests".into());
    }
    let asks_for_help = argv.iter().any(|word| word == "--help" || word == "-h");
    match argv.get(1).and_then(|word| word.to_str()) {
        Some(process::KEEP_COMMAND) => return process::keep(&argv[2..], output::warn).into(),
        Some(process::sandbox::SANDBOX_COMMAND) => {
            let (status, why) = process::sandbox::enter(&argv[2..]);
            output::warn(&why);
            return status.into();
        }
        // Left to clap, a variable such as BANYAN_RUN would count as an argument.
        None if argv.len() < 2 => {
            if let Some(needs) = inbox::needs_now(&std::env::current_dir().unwrap_or_default()) {
                return output::finish(Format::Text, "inbox", Ok(needs)).into();
            }
            output::warn(help::command(Cli::command()).render_help().to_string().trim_end());
            return 2.into();
        }
        // Not in a keeper or a sandbox, whose stderr is its child's.
        _ => trace::start(),
    }
    if argv[1] == "guard" && !asks_for_help {
        return guard::guard(&argv).into();
    }
    let parsed = Cli::command()
        .try_get_matches_from(&argv)
        .and_then(|matches| Ok((name_of(&matches), Cli::from_arg_matches(&matches)?)));
    match parsed {
        Ok((name, cli)) => {
            output::finish(cli.globals.format(), &name, dispatch(&cli.globals, cli.command))
        }
        // Parsed again, so that only those who see the help pay for laying it out.
        Err(error) => refuse_usage(
            &argv,
            &help::command(Cli::command()).try_get_matches_from(&argv).err().unwrap_or(error),
        ),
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
        Command::Init { hook } => init::init(globals, hook),
        Command::PreCommit => pre_commit::pre_commit(globals),
        Command::Doctor { run } => init::doctor(globals, run),
        Command::InstallSkill(args) => install::install_skill(globals, &args),
        Command::NewRun(args) => Ok(new_run::new_run(globals, args)),
        Command::CheckBoundary(args) => check_boundary::check_boundary(globals, &args),
        Command::Heartbeat(args) => Ok(heartbeat::heartbeat(&args)),
        Command::Run(execute::RunArgs { watch, .. })
        | Command::Resume { watch, .. }
        | Command::Approve { watch, .. }
            if watch.applies(globals) =>
        {
            watch::execution(globals)
        }
        Command::Run(args) => execute::run(globals, args),
        Command::Resume { run, .. } => execute::resume(&globals.with(run)),
        Command::Approve { run, .. } => execute::decide(&globals.with(run), Ruling::Approve),
        Command::Reject { run, feedback } => {
            execute::decide(&globals.with(run), Ruling::Reject(text_arg(&feedback)?))
        }
        Command::Answer { text } => execute::decide(globals, Ruling::Answer(text_arg(&text)?)),
        Command::Land(args) => land::land(globals, args),
        Command::Queue(command) => queue::queue(globals, command),
        Command::Inbox(args) => inbox::inbox(globals, &args),
        Command::Transcript { agent } => transcript::transcript(globals, agent.as_deref()),
        Command::Diff(run) => diff::diff(&globals.with(run)),
        Command::Prove(args) => prove::prove(globals, &args),
        Command::Close(run) => close::close(&globals.with(run)),
        Command::Log(text) => journal::line(globals, &text, team::journal::log),
        Command::Fact(text) => journal::line(globals, &text, team::journal::fact),
        Command::Progress(text) => journal::line(globals, &text, team::journal::progress),
        Command::Question(command) => journal::question(globals, command),
        Command::Unit(command) => unit::unit(globals, command),
        Command::Envelope(command) => envelope::envelope(globals, command),
        Command::Next(run) => hosted::next(&globals.with(run)),
        Command::Plan(command) => hosted::plan(globals, command),
        Command::Review(hosted::ReviewCommand::Start(args)) => {
            workflow::review::start(globals, args)
        }
        Command::Review(hosted::ReviewCommand::Submit { target, verdict, summary, findings }) => {
            hosted::submit_review(globals, &target, verdict, &summary, findings)
        }
        Command::Diagnose(args) => hosted::diagnose(globals, args),
        Command::Skip { step, reason } => hosted::skip(globals, &step, &reason),
        Command::Kill { run, reason } => kill::kill(&globals.with(run), &reason),
        Command::Workflows { name } => workflows::workflows(globals, name.as_deref()),
        Command::Solutions(command) => solutions::solutions(globals, command),
        Command::Lesson(command) => lesson::lesson(globals, command),
        Command::Guard { .. } => {
            Ok(Reply::printed(guard::guard(&std::env::args_os().collect::<Vec<_>>())))
        }
        Command::Inspect { path } => inspect::inspect(globals, path),
        Command::Schema { name } => schema::schema(name.as_deref()),
        Command::Runs(args) => runs::runs(globals, &args),
        Command::Restore(args) => restore::restore(globals, &args),
        Command::Prune(args) => prune::prune(globals, &args),
        Command::Completions { shell } => Ok(completions::completions(Cli::command(), shell)),
        Command::Man { markdown } => Ok(manual::man(Cli::command(), markdown)),
        Command::Report(args) => report::report(globals, args),
        Command::Status(run) => status::status(&globals.with(run)),
        Command::Show(run) => status::show(&globals.with(run)),
        Command::Watch(args) => watch::watch(globals, args),
        Command::Gate { file } => gate::gate(&file),
        Command::Audit(args) => audit::audit(globals, args),
        Command::Assess => assess::assess(globals),
        Command::Eval(args) => eval::eval(globals, &args),
        Command::Findings(run) => findings::findings(&globals.with(run)),
        Command::Artifact(command) => artifact::artifact(globals, command),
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
        if name == "new-run" { Ok(new_run::new_run_error(&error)) } else { Err(error) },
    )
}
