//! `prove`, and how a proof reads.

use clap::{Args, ValueEnum};

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::evidence::{Conclusion, Proof};
use crate::flow::prove::{self, Proven, Question};
use crate::markdown::{fenced, inline};
use crate::model::{Argv, Grade, Remark, Result, text};
use crate::process::Cancel;

/// What the remarks of a proof may take of a screen.
const MOST_LINES: usize = 30;
const MOST_REMARKS: usize = 6;

#[derive(Args)]
pub struct ProveArgs {
    /// What the change is made on [default: where it left the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The commit that holds the change [default: the working tree]
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    /// A command to judge it by; split into words, never given to a shell [default: the repository's tests]
    #[arg(long, value_name = "CMD")]
    verify: Vec<Argv>,
    /// How to write the result
    #[arg(long, value_enum, default_value = "text")]
    format: ProofFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum ProofFormat {
    Text,
    Md,
}

pub fn prove(globals: &Globals, args: &ProveArgs) -> Result<Reply> {
    crate::cli::input::verify_arg(&args.verify)?;
    let question =
        Question { base: args.base.as_deref(), head: args.head.as_deref(), verify: &args.verify };
    let proven = prove::prove(&globals.workspace()?, &question, &Cancel::on_signals()?)?;
    let text = match args.format {
        ProofFormat::Text => plain(&proven),
        ProofFormat::Md => markdown(&proven),
    };
    let exit = match proven.proof.verdict {
        Conclusion::Pass => 0,
        Conclusion::Fail => 1,
        Conclusion::Look => 3,
    };
    Ok(Reply { exit, ..Reply::new(&proven, text) })
}

fn headline(proof: &Proof) -> &'static str {
    match (proof.verdict, proof.evidence) {
        (Conclusion::Fail, _) => "FAIL: the tests do not pass with this change",
        (Conclusion::Look, _) => "LOOK: a person must see this before it counts as done",
        (Conclusion::Pass, Grade::Shown) => {
            "PASS: a test fails without this change and passes with it"
        }
        (Conclusion::Pass, Grade::Unbroken) => {
            "PASS: nothing broke, but no test shows what this change does"
        }
    }
}

fn facts(proven: &Proven) -> Vec<String> {
    let head = proven.head.as_ref().map_or("the working tree".into(), |head| format!("{head:.10}"));
    let change =
        format!("{} changed from {:.10} to {head}", text::count(proven.files, "file"), proven.base);
    std::iter::once(change).chain(proven.proof.checks.iter().cloned()).collect()
}

fn groups(proof: &Proof) -> impl Iterator<Item = (&'static str, &Vec<Remark>)> {
    let all = [("Fails", &proof.failures), ("Look at", &proof.holds), ("Notes", &proof.notes)];
    all.into_iter().filter(|(_, remarks)| !remarks.is_empty())
}

fn plain(proven: &Proven) -> String {
    let facts = String::from_iter(facts(proven).iter().map(|line| format!("  {line}\n")));
    format!("{}\n{facts}{}", headline(&proven.proof), remarks(&proven.proof))
}

/// Every group gets its first lines, and the earliest remarks get the room for detail.
pub fn remarks(proof: &Proof) -> String {
    let messages: usize = groups(proof).map(|(_, all)| 2 + all.len().min(MOST_REMARKS)).sum();
    let (mut room, mut text) = (MOST_LINES.saturating_sub(messages), String::new());
    let mut seen = std::collections::BTreeSet::new();
    for (title, all) in groups(proof) {
        text += &format!("\n{title}\n");
        for remark in all.iter().take(MOST_REMARKS) {
            let is_new = remark.detail.lines().filter(|line| seen.insert(*line)).count() > 0;
            let lines = remark.lines(if is_new { room } else { 0 });
            room -= lines.len() - 1;
            text.extend(lines.iter().map(|line| format!("  {line}\n")));
        }
        if all.len() > MOST_REMARKS {
            text += &format!("  and {} more, which --json lists\n", all.len() - MOST_REMARKS);
        }
    }
    text
}

fn markdown(proven: &Proven) -> String {
    let mut text = format!("## {}\n\n", headline(&proven.proof));
    text.extend(facts(proven).iter().map(|line| format!("- {}\n", inline(line))));
    for (title, all) in groups(&proven.proof) {
        text += &format!("\n### {title}\n");
        for remark in all {
            text += &format!("\n{}\n", crate::markdown::block(&text::fold(&remark.message)));
            text.extend(
                (!remark.detail.is_empty())
                    .then(|| format!("\n{}\n", fenced("diff", &remark.detail).trim_end())),
            );
        }
    }
    text
}
