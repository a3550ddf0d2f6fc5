//! Which of Banyan's own commands an agent may run on a run that binds it.

use super::Permission;
use crate::model::Argv;

/// A command that is not listed is a person's, so a new one is safe until someone adds it.
const AGENTS: &[&str] = &[
    "artifact",
    "assess",
    "audit",
    "check-boundary",
    "completions",
    "diagnose",
    "diff",
    "doctor",
    "envelope",
    "fact",
    "findings",
    "gate",
    "guard",
    "heartbeat",
    "help",
    "inbox",
    "inspect",
    "lesson",
    "log",
    "man",
    "new-run",
    "next",
    "plan",
    "pre-commit",
    "progress",
    "prove",
    "question",
    "report",
    "review",
    "runs",
    "schema",
    "show",
    "skip",
    "solutions",
    "status",
    "transcript",
    "unit",
    "watch",
    "workflows",
];
pub const DECISIONS: [&str; 6] = ["approve", "reject", "answer", "resume", "kill", "close"];
const TAKE_A_VALUE: [&str; 3] = ["--root", "--run", "--as"];

/// `arguments` follow the program's name; `None` is a word that the shell would still expand.
pub fn check(arguments: &[Option<String>], run_id: &str) -> Permission {
    let mut words = Vec::new();
    let mut rest = arguments.iter().map(Option::as_deref);
    while let Some(word) = rest.next() {
        match word {
            Some(flag) if TAKE_A_VALUE.contains(&flag) => drop(rest.next()),
            Some(flag) if flag.starts_with('-') && words.is_empty() => {}
            other => words.push(other),
        }
    }
    let has = |flag: &str| words.iter().flatten().any(|word| word.split('=').next() == Some(flag));
    let Some(command) = words.first() else { return Ok(()) };
    let Some(command) = *command else {
        return Err("the guard cannot tell which banyan command that is; write its name out".into());
    };
    let rewrites_card = command == "unit"
        && (has("--changes-tests")
            || has("set") && ["--files", "--verify", "--tdd", "--checkpoint"].into_iter().any(has));
    let asks_for_help = words.len() <= 3
        && matches!(words.last(), Some(Some("--help" | "-h")))
        && !has("--")
        && !has("--reason")
        && !has("--feedback");
    if asks_for_help
        || AGENTS.contains(&command)
            && !rewrites_card
            && !(command == "new-run" && has("--force")
                || command == "review" && has("start") && (!has("--hosted") || has("--fix")))
    {
        return Ok(());
    }
    let mut typed: Vec<String> = ["banyan"]
        .into_iter()
        .chain(words.iter().map(|word| word.unwrap_or("TEXT")))
        .map(Into::into)
        .collect();
    if !matches!(command, "run" | "land" | "queue" | "init" | "install-skill" | "prune" | "new-run")
    {
        typed.extend(["--run".into(), run_id.into()]);
    }
    Err(format!(
        "only a person may run `banyan {command}` while this run binds you. Stop, and ask them to type this in their own terminal, in this repository: {}",
        Argv(typed)
    ))
}

/// Whether the line is one reply to a waiting run and nothing else, so that a person who is shown it
/// sees all that it does.
pub fn is_plain_reply(line: &str) -> bool {
    let words =
        shlex::split(line).filter(|_| !line.contains(|c| ";&|<>$`(){}\\\n*?[~#".contains(c)));
    let words = Vec::from_iter(words.iter().flatten().map(String::as_str));
    matches!(words[..], ["banyan", "approve" | "reject" | "answer" | "resume", ..])
}

/// A person's decision that is spelt out in a command which the parser cannot follow, such as one
/// piped to a shell.
pub fn mentioned(command: &str) -> Option<Vec<Option<String>>> {
    DECISIONS
        .into_iter()
        .find(|verb| command.contains(&format!("banyan {verb}")))
        .map(|verb| vec![Some(verb.into())])
}
