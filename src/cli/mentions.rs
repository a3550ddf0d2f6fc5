//! Every `banyan …` command that the skills and the references show is one that the command line takes.

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use pulldown_cmark::Event;

use super::args::Cli;

/// Code spans, and the lines of code blocks, that start with `banyan`.
fn commands(markdown: &str) -> Vec<String> {
    let mut code = String::new();
    let mut in_block = false;
    for event in pulldown_cmark::Parser::new(markdown) {
        match event {
            Event::Start(pulldown_cmark::Tag::CodeBlock(_)) => in_block = true,
            Event::End(pulldown_cmark::TagEnd::CodeBlock) => in_block = false,
            Event::Text(text) if in_block => code += &text,
            Event::Code(span) => code += &format!("{span}\n"),
            _ => {}
        }
    }
    let code = code.replace("\\\n", " ");
    code.lines().map(str::trim).filter(|line| line.starts_with("banyan ")).map(Into::into).collect()
}

fn fault(command: &str) -> Option<String> {
    let Some(words) = shlex::split(&command.replace("STATUS", "done")) else {
        return Some("its quotes do not close".into());
    };
    let error = Cli::try_parse_from(&words).err()?;
    // Prose may name a command without its arguments.
    let is_name =
        words[1..].iter().try_fold(&Cli::command(), |at, word| at.find_subcommand(word)).is_some();
    (!is_name && error.kind() != ErrorKind::DisplayHelp).then(|| error.to_string())
}

#[test]
fn every_command_in_a_skill_or_a_reference_parses() {
    let top = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["plugin/skills", "references"]
        .into_iter()
        .flat_map(|dir| walkdir::WalkDir::new(top.join(dir)));
    let (mut seen, mut faults) = (0, Vec::new());
    for file in files.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        for command in commands(&std::fs::read_to_string(file.path()).unwrap()) {
            seen += 1;
            faults.extend(
                fault(&command).map(|why| format!("{}: {command}\n{why}", file.path().display())),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(seen > 80, "only {seen} commands were found");
}

#[test]
fn a_wrong_command_is_noticed() {
    let text = "`banyan unit begin`, `banyan status --nope`\n\n```\nbanyan review submit U1 \\\n --verdict pass\n```";
    assert_eq!(commands(text).iter().filter_map(|command| fault(command)).count(), 3);
}
