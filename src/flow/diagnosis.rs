//! The diagnosis that a bug needs before its fix. The reproduction is run on the code as it was, so no
//! debugging edit can be what makes it fail.

use super::{intake, kinds};
use crate::boundary::Boundary;
use crate::evidence::{Subject, without_passes};
use crate::git::{Change, Tree, old_sides, paths};
use crate::history;
use crate::knowledge::lesson::Lesson;
use crate::lessons::solutions;
use crate::markdown::{block, code, fenced};
use crate::model::{Actor, Card, Code, Error, Plan, Result, sha256, text};
use crate::proof::{checks, execute, verify};
use crate::run::{Context, Diagnosis, Receipt, Stage};

const PATH: &str = "briefs/diagnosis.md";

pub fn submit(context: &Context, author: &Actor, diagnosis: Diagnosis) -> Result<()> {
    let refuse =
        |why: String| Error::new(Code::GateFailed, format!("the diagnosis is refused: {why}"));
    history::take_over(context)?;
    let judge = history::judge(context)?;
    let unit = judge
        .state
        .units
        .first()
        .filter(|_| judge.state.flow().is_ok_and(|it| it.workflow.diagnose));
    let unit = unit.ok_or_else(|| {
        Error::new(Code::WrongState, "this run takes no diagnosis")
            .hint("Open one that does with `banyan run SYMPTOM --hosted --workflow fix`.")
    })?;
    verify::started(unit)?;
    let Diagnosis { repro, cause, evidence, files } = &diagnosis;
    let is_blank = cause.trim().is_empty() || evidence.trim().is_empty() || files.is_empty();
    if let Some(fault) =
        repro.fault().or(is_blank.then(|| "it needs a cause, evidence and files".into()))
    {
        return Err(refuse(fault));
    }
    let mut files = Boundary::new(files).map_err(|error| refuse(error.message))?.entries();
    if let Some(fault) = kinds::research::citation_faults(context, cause).first() {
        return Err(refuse(fault.message.clone()));
    }

    let own = judge.work(unit).inside;
    let before = context.git.with_sides(&judge.now, &old_sides(&own))?;
    let tests_alone = with_tests(context, &before, &judge.now, &own)?;
    context.keep(&tests_alone)?;
    let trial = execute::trial(context, &context.git.head()?, &tests_alone)?;
    trial.worktree().require_apart(std::slice::from_ref(&repro.argv), &context.cancel)?;
    let outcome = trial.check(&repro.argv)?;
    if let Some(why) = outcome.fails_to_show(&repro.prints) {
        let output = fenced("", &text::tail(&without_passes(&outcome.output), 2000));
        return Err(refuse(format!("with your tests and none of your other edits, {why}:\n{output}"))
            .hint("Put the reproduction in a test file, or in the command itself. No reproduction, no fix."));
    }

    let changed = paths(&context.git.diff(&before, &tests_alone)?);
    let named = Boundary::new(&files)?;
    files.extend(changed.iter().filter(|path| !named.contains(path)).map(ToString::to_string));
    let card = Card { files, verify: vec![repro.argv.clone()], ..unit.card.clone() };
    let id = unit.next_receipt_id();
    let ran = execute::keep(&context.run, &format!("{id}-1"), &outcome)?;
    context.run.update(|tx| {
        intake::submit(context, tx, 0, &Actor::banyan(), &Plan::of_one(card.clone()))?;
        tx.put_artifact(
            &PATH.parse()?,
            author,
            format!("# Diagnosis\n\n{}", describe(&diagnosis)).into_bytes(),
        );
        tx.note(format!("the fault is reproduced: {}", ran.describe()));
        tx.log(author, format!("diagnosed it: {}", text::clip(cause, 300)));
        let unit = tx.state.unit_mut(&card.id)?;
        let change_sha256 = sha256(tests_alone.id());
        let blank = unit.next_receipt(author, (before, tests_alone), change_sha256);
        let red = Receipt { stage: Stage::Red, changed, commands: vec![ran], ..blank };
        unit.receipts.push(red);
        unit.red = Some(id);
        tx.state.flow_mut().map(|flow| flow.diagnosis = Some(diagnosis.clone()))
    })
}

/// `before`, with what the unit has done to the tests.
fn with_tests(context: &Context, before: &Tree, now: &Tree, own: &[Change]) -> Result<Tree> {
    let (Context { git, config, .. }, none) = (context, Boundary::default());
    // Rust's inline tests cannot be told from the code around them.
    let adds_inline_test = |change: &&Change| {
        let patch =
            || git.patch(before, now, std::slice::from_ref(&change.path)).unwrap_or_default();
        change.path.as_bytes().ends_with(b".rs")
            && patch().lines().any(|line| line.starts_with('+') && line.ends_with("test]"))
    };
    let swapped = Subject::new(git, config, (before, now), &none)?.old_code()?;
    git.with_changes(&swapped, own.iter().filter(adds_inline_test))
}

fn describe(Diagnosis { repro, cause, evidence, .. }: &Diagnosis) -> String {
    format!(
        "## Reproduction\n\n{} fails, and prints {}.\n\n## Cause\n\n{}\n\n## Evidence\n\n{}\n",
        code(&repro.argv),
        code(text::fold(&repro.prints)),
        block(cause),
        block(evidence)
    )
}

/// Once the fix is proven: sees that it is what mends the reproduction, and stages the lesson.
pub fn conclude(context: &Context) -> Result<()> {
    let state = context.run.state()?;
    let (flow, unit) = (state.flow()?, state.units.first());
    let Some((diagnosis, unit)) = flow.diagnosis.as_ref().zip(unit) else { return Ok(()) };
    let Some((red, green)) = unit.red_receipt().zip(unit.receipts.last()) else { return Ok(()) };
    // The red was seen in a worktree, where a command can fail for want of something else.
    let now = execute::trial(context, &context.git.head()?, &history::take_over(context)?)?
        .check(&diagnosis.repro.argv)?;
    if !checks::outcome(&context.run, &red.commands[0])?.is_mended_in(&now) {
        let message = format!(
            "the reproduction fails in a worktree with the fix too, so it shows nothing: {}",
            now.describe()
        );
        return Err(Error::new(Code::GateFailed, message)
            .hint("`banyan doctor --run` says what a worktree lacks."));
    }
    let place =
        std::path::Path::new(&diagnosis.files[0]).file_stem().unwrap_or_default().to_string_lossy();
    let lesson = Lesson {
        title: unit.card.title.clone(),
        module: place.to_string(),
        problem_type: "logic_error".into(),
        component: place.to_string(),
        severity: "medium".into(),
        symptoms: vec![text::clip(&diagnosis.repro.prints, 200)],
        root_cause: Some("logic_error".into()),
        resolution_type: Some("code_fix".into()),
        claim_type: Some("tested".into()),
        intervention: Some(format!(
            "receipt {} showed the fault, and receipt {} passed after the fix",
            red.id, green.id
        )),
        body: format!(
            "{}\n## Fix\n\nIn {}.",
            describe(diagnosis),
            crate::markdown::listed(&green.changed)
        ),
        ..Lesson::default()
    };
    context.run.update(|tx| solutions::stage_lesson(tx, &unit.owner, lesson)).map(drop)
}
