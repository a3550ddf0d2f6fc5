//! `eval`.

use clap::Args;

use crate::cli::globals::Globals;
use crate::cli::output::{self, Reply};
use crate::cli::render;
use crate::engine::doctor;
use crate::engine::eval::{self, Evaluation, Examiner, Judged};
use crate::model::{Code, Error, Result, text};
use crate::process::Cancel;

#[derive(Args)]
pub struct EvalArgs {
    /// Keep the verdicts and hashes in .banyan/eval/recording.json
    #[arg(long)]
    record: bool,
    /// Check the recording against its release's rules, with no model; this measures nothing
    #[arg(long, conflicts_with = "record")]
    replay: bool,
    /// Only this rule's pair; may be repeated
    #[arg(long = "rule", value_name = "ID", conflicts_with_all = ["record", "replay"])]
    rules: Vec<String>,
}

pub fn eval(globals: &Globals, args: &EvalArgs) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let (cases, path) = (eval::cases(&args.rules)?, eval::recording_path(&workspace));
    let evaluation = if args.replay {
        eval::replay(&path, &cases)?
    } else {
        let config = workspace.config()?;
        let driver = doctor::driver(&workspace, &config);
        let judge = Examiner::new(&driver, &workspace, &config, Cancel::on_signals()?)?;
        judge.evaluate(&cases, |number, case| {
            output::warn(&format!("[{number}/{}] {}", cases.len(), case.rule));
        })?
    };
    let misses = evaluation.cases.iter().filter(|case| case.is_miss()).count();
    let mut text = describe(&evaluation, misses);
    let mut failure = (misses > 0).then(|| {
        Error::new(
            Code::GateFailed,
            format!("the reviewer missed {misses} of {}", evaluation.cases.len()),
        )
        .hint("Try another model or thinking level under profiles.reviewer.")
    });
    // The verdicts were paid for, so they are shown even when they cannot be kept.
    match args.record.then(|| eval::record(&path, &evaluation)) {
        Some(Ok(())) => text += &format!("\nRecorded in {}", path.display()),
        Some(Err(error)) => failure = Some(error),
        None => {}
    }
    Ok(Reply::new(evaluation, text).failing(failure))
}

fn describe(evaluation: &Evaluation, misses: usize) -> String {
    let row = |case: &Judged| {
        let reason = case.reason.as_deref().filter(|_| case.is_miss());
        vec![
            if case.is_miss() { "MISS" } else { "ok" }.into(),
            case.rule.clone(),
            format!("expected {}", text::word(&case.expected)),
            format!("got {}", case.verdict.as_ref().map_or("no verdict".into(), text::word)),
            text::clip(reason.unwrap_or_default(), 200),
        ]
    };
    let Evaluation { model, measured, cases, usage } = evaluation;
    let table = render::table("", cases.iter().map(row));
    let score = format!("{} of {} model-labelled examples", cases.len() - misses, cases.len());
    if *measured {
        return format!("{table}\n{model} agreed with {score} ({usage}).");
    }
    format!(
        "{table}\nThe recording of {model} fits the rules of its release, and agrees with {score}.\n\
         A replay asks no model, so it is no measurement of the judge."
    )
}
