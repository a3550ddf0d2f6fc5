//! `man`: the man page and the CLI reference, both read off the command line's definition.

use clap::{Arg, Command};
use roff::{Roff, bold, roman};
use serde_json::json;

use crate::cli::help::GROUPS;
use crate::cli::output::Reply;
use crate::markdown;

/// A term and what it means.
type Term = (String, String);

/// A command that has no commands under it.
struct Leaf {
    name: String,
    about: String,
    usage: String,
    arguments: Vec<Term>,
    example: String,
}

struct Manual {
    about: String,
    /// What holds for all commands, under its title and the heading of its terms.
    tables: [(&'static str, &'static str, Vec<Term>); 3],
    groups: Vec<(&'static str, Vec<Leaf>)>,
}

const EXITS: [(&str, &str); 5] = [
    ("0", "Success"),
    ("1", "A check or a run failed, or a rule refused the change"),
    ("2", "Banyan could not tell: bad usage or config, a missing tool, an unreadable file"),
    ("3", "The run waits for a person"),
    ("130", "Cancelled"),
];
const OWN_EXITS: &str = "new-run, check-boundary, heartbeat and guard keep the output and the exit statuses that their callers expect.";

const FILES: [(&str, &str); 4] = [
    (".banyan/config.yaml", "Models and limits; optional, and meant to be committed"),
    (".banyan/runs/", "A directory for each run, with its ledger.md; kept out of git"),
    (".banyan/solutions/", "Lessons from earlier runs; meant to be committed"),
    (".banyan/workflows/", "Your own workflows"),
];

pub fn man(cli: clap::Command, as_markdown: bool) -> Reply {
    let manual = Manual::read(cli);
    let (format, text) =
        if as_markdown { ("md", manual.markdown()) } else { ("roff", manual.roff()) };
    Reply::new(json!({ "format": format, "text": text }), text)
}

/// The command line that ends a command's help.
pub fn example(command: &Command) -> Option<String> {
    Some(command.get_after_help()?.to_string().split_once("Example: ")?.1.into())
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn argument(arg: &Arg) -> Term {
    let mut meaning = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let mut note = |label: &str, values: Vec<String>| {
        if !values.is_empty() {
            meaning += &format!(" [{label}: {}]", values.join(", "));
        }
    };
    if arg.get_action().takes_values() {
        note("one of", arg.get_possible_values().iter().map(|one| one.get_name().into()).collect());
        note(
            "default",
            arg.get_default_values().iter().map(|one| one.display().to_string()).collect(),
        );
    }
    note("env", arg.get_env().iter().map(|name| name.display().to_string()).collect());
    (arg.to_string(), meaning)
}

fn entries(command: &Command, parent: &str) -> Vec<Leaf> {
    let name = format!("{parent} {}", command.get_name());
    if command.has_subcommands() {
        let shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
        return shown.flat_map(|inner| entries(inner, &name)).collect();
    }
    let own = |arg: &&Arg| !arg.is_hide_set() && !arg.is_global_set() && arg.get_id() != "help";
    vec![Leaf {
        name,
        about: about(command),
        usage: command.clone().render_usage().to_string().replacen("Usage: ", "", 1),
        arguments: command.get_arguments().filter(own).map(argument).collect(),
        example: example(command).unwrap_or_default(),
    }]
}

impl Manual {
    fn read(cli: clap::Command) -> Self {
        let mut cli = cli.disable_help_subcommand(true);
        cli.build();
        let rows =
            |rows: &[(&str, &str)]| rows.iter().map(|&(a, b)| (a.into(), b.into())).collect();
        let options = cli.get_arguments().filter(|arg| !arg.is_hide_set()).map(argument).collect();
        let group = |names: &[&str]| {
            let commands = names.iter().filter_map(|name| cli.find_subcommand(name));
            commands.flat_map(|command| entries(command, cli.get_name())).collect()
        };
        Self {
            about: about(&cli),
            tables: [
                ("Options", "Option", options),
                ("Files", "Path", rows(&FILES)),
                ("Exit status", "Status", rows(&EXITS)),
            ],
            groups: GROUPS.iter().map(|(title, names)| (*title, group(names))).collect(),
        }
    }

    fn markdown(&self) -> String {
        let table = |heading: &str, rows: &[Term]| {
            let row = |(term, meaning): &Term| {
                format!(
                    "\n| {} | {} |",
                    markdown::cell(&markdown::code(term)),
                    markdown::cell(meaning)
                )
            };
            format!(
                "| {heading} | Meaning |\n|---|---|{}",
                rows.iter().map(row).collect::<String>()
            )
        };
        let link = |entry: &Leaf| {
            let short = entry.name.trim_start_matches("banyan ");
            format!("[{short}](#{})", entry.name.replace(' ', "-"))
        };
        let index = self.groups.iter().map(|(title, entries)| {
            format!("- **{title}:** {}", entries.iter().map(link).collect::<Vec<_>>().join(", "))
        });
        let mut blocks = vec![
            "# CLI reference".into(),
            "`banyan man --markdown` prints this page from the command line's definition, and \
             `banyan man` prints it as a man page."
                .into(),
            index.collect::<Vec<_>>().join("\n"),
        ];
        for (title, heading, rows) in &self.tables {
            blocks.extend([format!("## {title}"), table(heading, rows)]);
        }
        blocks.push(OWN_EXITS.into());
        for (title, entries) in &self.groups {
            blocks.push(format!("## {title}"));
            for entry in entries {
                blocks.push(format!("### {}", entry.name));
                blocks.push(format!("{}.", markdown::inline(&entry.about)));
                blocks.push(format!("Usage: {}", markdown::code(&entry.usage)));
                if !entry.arguments.is_empty() {
                    blocks.push(table("Argument", &entry.arguments));
                }
                blocks.push(markdown::fenced("sh", &entry.example));
            }
        }
        blocks.join("\n\n")
    }

    fn roff(&self) -> String {
        let terms = |page: &mut Roff, rows: &[Term]| {
            for (term, meaning) in rows {
                page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
            }
        };
        let mut page = Roff::new();
        let source = concat!("banyan ", env!("CARGO_PKG_VERSION"));
        // The date is left empty, so that the page changes only when the commands do.
        page.control("TH", ["BANYAN", "1", "\"\"", source, "User Commands"]);
        page.control("nh", []).control("ad", ["l"]);
        page.control("SH", ["NAME"]).text([roman(format!("banyan - {}", self.about))]);
        page.control("SH", ["SYNOPSIS"]).text([bold("banyan"), roman(" [OPTIONS] <COMMAND>")]);
        for (title, _, rows) in &self.tables {
            terms(page.control("SH", [title.to_uppercase().as_str()]), rows);
        }
        page.control("PP", []).text([roman(OWN_EXITS)]);
        for (title, entries) in &self.groups {
            page.control("SH", [format!("COMMANDS: {}", title.to_uppercase()).as_str()]);
            for entry in entries {
                page.control("SS", []).text([roman(&entry.usage)]);
                page.text([roman(format!("{}.", entry.about))]);
                terms(&mut page, &entry.arguments);
                page.control("PP", []).text([roman("Example:")]);
                page.control("RS", []).control("EX", []).text([roman(&entry.example)]);
                page.control("EE", []).control("RE", []);
            }
        }
        page.render()
    }
}
