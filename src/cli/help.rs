//! The first screen of help. It is put together only when someone asks for it.

/// Every command, in the order that the help and the manual give them.
pub const GROUPS: &[(&str, &[&str])] = &[
    ("Set-up", &["init", "doctor", "install-skill", "completions", "man"]),
    ("Workflow", &["run", "approve", "reject", "answer", "resume", "land", "kill", "workflows"]),
    ("Night", &["queue", "inbox"]),
    ("Hosted", &["next", "plan", "diagnose", "skip"]),
    ("Reading", &["status", "show", "diff", "watch", "runs", "report", "transcript", "findings"]),
    ("Ledger", &["log", "fact", "progress", "question", "artifact", "unit", "envelope", "close"]),
    ("Gates", &["prove", "review", "gate", "assess", "audit", "eval", "pre-commit"]),
    ("Lessons", &["solutions", "lesson"]),
    ("For agents", &["inspect", "schema", "guard"]),
    ("Drop-ins", &["new-run", "check-boundary", "heartbeat"]),
    ("Upkeep", &["restore", "prune"]),
];

const START: &str = "  \
  banyan prove                   checks the change that your agent just made
  banyan run \"…\" --isolate       does a task on a branch; `land` merges it
  banyan queue add --file FILE   queues a night's tasks; `queue work` does them
  banyan inbox                   shows what is ready; `land --ready` lands it";

/// The command line, with one screen of groups in place of clap's line for each command.
pub fn command(command: clap::Command) -> clap::Command {
    let heading = command.get_styles().get_header();
    let row = |title: &str, items: &str| format!("{heading}{title:<10}{heading:#}  {items}\n");
    let groups: String =
        GROUPS.iter().map(|(title, names)| row(title, &names.join(", "))).collect();
    let flags = command.get_arguments().filter(|arg| !arg.is_hide_set());
    let flags: Vec<String> =
        flags.filter_map(|arg| Some(format!("--{}", arg.get_long()?))).collect();
    let options = row("Options", &format!("{}, --version", flags.join(", ")));
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{START}\n\n{groups}{options}\n\
         `banyan help COMMAND` explains a command and its options, with an example."
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::args::Cli;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let cli = Cli::command();
        let shown = cli.get_subcommands().filter(|command| !command.is_hide_set());
        let mut defined: Vec<&str> = shown.map(clap::Command::get_name).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        defined.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, defined, "GROUPS in src/cli/help.rs must name each command once");
    }

    fn summaries(command: &clap::Command) -> Vec<String> {
        let own = command.get_about().map(ToString::to_string).unwrap_or_default();
        command.get_subcommands().flat_map(summaries).chain([own]).collect()
    }

    /// A doc comment on arguments that several commands share replaces the summary of each.
    #[test]
    fn every_command_has_a_summary_of_its_own() {
        let mut seen = std::collections::BTreeSet::from([String::new()]);
        for summary in summaries(&Cli::command()) {
            assert!(seen.insert(summary.clone()), "blank, or used twice: {summary}");
        }
    }

    /// The words from `banyan` up to a redirection or the end of a substitution.
    fn words(example: &str) -> Option<Vec<String>> {
        let line = example[example.find("banyan ")?..].replace("\\\n", " ");
        let words = shlex::split(line.trim_end_matches(')'))?;
        Some(
            words
                .into_iter()
                .take_while(|word| !["<", ">", "|"].contains(&word.as_str()))
                .collect(),
        )
    }

    fn check(command: &clap::Command, path: &str) {
        let example = crate::cli::setup::manual::example(command);
        let example =
            example.unwrap_or_else(|| panic!("`{path}` has no \"Example: \" in after_help"));
        let words = words(&example).unwrap_or_else(|| panic!("not a command: {example}"));
        let matches = Cli::command().try_get_matches_from(words);
        let matches = matches.unwrap_or_else(|error| panic!("{example}\n{error}"));
        let called = format!("banyan {} ", super::super::name_of(&matches));
        assert!(called.starts_with(&format!("{path} ")), "`{path}` shows another: {example}");
        for inner in command.get_subcommands() {
            check(inner, &format!("{path} {}", inner.get_name()));
        }
    }

    #[test]
    fn every_command_has_an_example_of_itself_that_parses() {
        for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            check(command, &format!("banyan {}", command.get_name()));
        }
    }
}
