//! `inbox`: the morning on one screen.

use clap::{Args, ValueEnum};
use serde_json::json;

use super::report::page::Block;
use super::report::{html, markdown};
use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::flow::advice::{self, Next};
use crate::markdown::code;
use crate::model::{Argv, Result, Usage, text};
use crate::run::{self, Run};
use crate::view::inbox::{self, Entry, Tray};
use crate::workspace::Workspace;

/// Past this many runs, a terminal gets one line for each that needs no reading.
const FEW: usize = 6;

#[derive(Args)]
pub struct InboxArgs {
    /// For a terminal, as Markdown, or as one self-contained page
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Form,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Text,
    #[value(alias = "markdown")]
    Md,
    Html,
}

pub fn inbox(globals: &Globals, args: &InboxArgs) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let entries = inbox::gather(&workspace)?;
    let content = match args.format {
        Form::Text => {
            let reply = reply(&entries);
            return Ok(Reply { text: interruption(&workspace) + &reply.text, ..reply });
        }
        Form::Md => markdown::render(&blocks(&entries)),
        Form::Html => html::render("Banyan's inbox", &blocks(&entries)),
    };
    Ok(Reply::new(json!({ "runs": entries, "content": content }), content))
}

fn interruption(workspace: &Workspace) -> String {
    crate::land::intent::interrupted(workspace)
        .map(|words| format!("Note: {words}.\n"))
        .unwrap_or_default()
}

/// For a bare `banyan`: the inbox, and each run in a checkout that waits or has stopped. `None` when
/// nothing is open.
pub fn needs_now(here: &std::path::Path) -> Option<Reply> {
    let workspace = Workspace::discover(here).ok()?;
    let entries = inbox::gather(&workspace).ok()?;
    let line = |run: &Run| {
        let state = run.state().ok().filter(|it| it.isolation().is_none())?;
        let next = advice::advise(run, &state, &Default::default()).1.filter(|next| next.human)?;
        Some(format!("Run {}: {}\n  {}\n", run.id, text::clip(&next.reason, 200), Argv(next.argv)))
    };
    let own = interruption(&workspace)
        + &String::from_iter(run::all(&workspace).ok()?.iter().filter_map(line));
    let mut reply = reply(&entries);
    reply.text = format!(
        "{own}{}\n`banyan --help` lists the commands.",
        if entries.is_empty() { "" } else { &reply.text }
    );
    (!own.is_empty() || !entries.is_empty()).then_some(reply)
}

pub fn reply(entries: &[Entry]) -> Reply {
    let next = entries.first().filter(|it| it.state == Tray::Ready).map(|_| Next {
        argv: ["banyan", "land", "--ready"].map(Into::into).into(),
        reason: "it lands the ready runs in turn".into(),
        human: true,
    });
    Reply::new(json!({ "runs": entries }), plain(entries)).next(next)
}

fn headline(entries: &[Entry]) -> String {
    let spent: Usage = entries.iter().map(|entry| entry.usage).sum();
    let spent = if spent.tokens > 0 { format!(" ({spent})") } else { String::new() };
    inbox::tally(entries) + &spent
}

/// The worst of all runs.
fn findings(entries: &[Entry]) -> Vec<String> {
    let lines = entries
        .iter()
        .flat_map(|entry| entry.findings.iter().map(|line| format!("{line}, in {}", entry.run_id)));
    let mut lines = Vec::from_iter(lines);
    lines.sort_by_key(|line| line.chars().nth(1));
    let more = lines.split_off(lines.len().min(FEW)).len();
    lines.extend((more > 0).then(|| "and more, which `banyan findings RUN` lists".into()));
    lines
}

fn trays(entries: &[Entry]) -> impl Iterator<Item = (&'static str, &[Entry])> {
    let title = |tray| match tray {
        Tray::Ready => "Ready",
        Tray::Look => "Needs a look",
        Tray::Stuck => "Stuck",
        Tray::Running => "Running",
        Tray::Queued => "Queued",
    };
    entries.chunk_by(|a, b| a.state == b.state).map(move |tray| (title(tray[0].state), tray))
}

fn title(entry: &Entry, most: usize) -> String {
    text::clip(entry.objective.lines().next().unwrap_or(&entry.run_id), most)
}

fn facts(entry: &Entry) -> String {
    let size = &entry.size;
    let lines =
        (size.added + size.removed > 0).then(|| format!(" +{} -{}", size.added, size.removed));
    let size =
        (size.files > 0).then(|| text::count(size.files, "file") + &lines.unwrap_or_default());
    let cost = (entry.usage.tokens > 0).then(|| match entry.usage.cost_usd {
        0.0 => format!("{} tokens", entry.usage.tokens),
        cost => format!("${cost:.2}"),
    });
    let standing =
        entry.merged.then(|| "merged already".into()).or(entry.evidence.as_ref().map(text::word));
    text::list([size, standing, cost].into_iter().flatten(), 3)
}

fn command(entry: &Entry) -> Option<Argv> {
    entry.next.as_ref().map(|next| Argv(next.argv.clone()))
}

fn plain(entries: &[Entry]) -> String {
    let mut out = format!("Inbox: {}\n", headline(entries));
    let open = String::from_iter(
        findings(entries).iter().map(|line| format!("  {}\n", text::clip(line, 160))),
    );
    out.extend((!open.is_empty()).then(|| format!("\nOpen findings\n{open}")));
    for (name, tray) in trays(entries) {
        out += &format!("\n{name}\n");
        if entries.len() > FEW && tray[0].state == Tray::Ready {
            let row = |it: &Entry| {
                vec![it.run_id[..it.run_id.len().min(14)].into(), title(it, 44), facts(it)]
            };
            out += &crate::cli::render::table("  ", tray.iter().map(row));
            continue;
        }
        for entry in tray {
            let facts =
                Some(facts(entry)).filter(|it| !it.is_empty()).map(|it| format!("  ({it})"));
            out += &format!("  {}{}\n", title(entry, 60), facts.unwrap_or_default());
            let way_on = command(entry).filter(|_| entry.state != Tray::Queued);
            match (entry.state, way_on) {
                (Tray::Ready, Some(argv)) => out += &format!("    {argv}\n"),
                (_, Some(argv)) => {
                    out += &format!("    {}\n    {argv}\n", text::clip(&entry.reason, 200))
                }
                (_, None) => {
                    out += &format!("    {}: {}\n", entry.run_id, text::clip(&entry.reason, 200))
                }
            }
        }
    }
    out
}

fn blocks(entries: &[Entry]) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(1, "Inbox".into()), Block::Aside(headline(entries))];
    blocks.extend(
        Some(findings(entries))
            .filter(|it| !it.is_empty())
            .map(|it| Block::Doubts("Open findings", it)),
    );
    for (name, tray) in trays(entries) {
        blocks.push(Block::Heading(2, name.into()));
        let good = match tray[0].state {
            Tray::Ready => Some(true),
            Tray::Stuck => Some(false),
            _ => None,
        };
        blocks.extend(
            (good == Some(true))
                .then(|| Block::Aside("`banyan land --ready` lands these in turn.".into())),
        );
        for entry in tray {
            let way_on = command(entry).map_or(code(&entry.run_id), code);
            let lines = match entry.state {
                Tray::Ready => vec![format!("{}: {way_on}", facts(entry))],
                _ => vec![facts(entry), entry.reason.clone(), way_on],
            };
            blocks.push(Block::Entry(
                good,
                title(entry, 120),
                lines.into_iter().filter(|it| !it.is_empty()).collect(),
            ));
        }
    }
    blocks
}
