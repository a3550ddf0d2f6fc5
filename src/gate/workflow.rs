//! Whether a workflow file can be run. Each fault has its line.

use crate::boundary::Boundary;
use crate::model::yaml::{self, line_of};
use crate::model::{Fault, Step, StepKind, Workflow, text};
use crate::references::TEMPLATES;

const VERSION: u32 = 1;
const MOST_STEPS: usize = 100;

pub fn check(source: &str, profiles: &[&str]) -> Result<Workflow, Vec<Fault>> {
    #[derive(serde::Deserialize)]
    struct VersionOnly {
        version: u32,
    }
    let lines: Vec<&str> = source.lines().collect();
    let whole = |key, message| vec![Fault { line: line_of(&lines, 0, key), message }];
    let VersionOnly { version } = yaml::read(source).map_err(|fault| vec![fault])?;
    if version != VERSION {
        return Err(whole(
            "version",
            format!("version {version} is not one that this Banyan reads; use {VERSION}"),
        ));
    }
    let workflow: Workflow = yaml::read(source).map_err(|fault| vec![fault])?;
    if !(1..=MOST_STEPS).contains(&workflow.steps.len()) {
        return Err(whole("steps", format!("a workflow has between 1 and {MOST_STEPS} steps")));
    }
    if workflow.diagnose && !workflow.is_single() {
        return Err(whole("diagnose", "to diagnose, start with a plan that has no profile".into()));
    }
    let starts = step_starts(&lines);
    let mut faults = Vec::new();
    for (at, step) in workflow.steps.iter().enumerate() {
        let start = starts.get(at).copied().unwrap_or(0);
        let own = &lines[..starts.get(at + 1).copied().unwrap_or(lines.len())];
        let found = step_faults(step, &workflow.steps[..at], &workflow.steps[at + 1..], profiles)
            .into_iter();
        faults.extend(found.map(|(key, why)| Fault {
            line: line_of(own, start, key),
            message: format!("step {}: {why}", step.id),
        }));
    }
    if faults.is_empty() { Ok(workflow) } else { Err(faults) }
}

/// Each fault with the key that it concerns.
fn step_faults(
    step: &Step,
    earlier: &[Step],
    later: &[Step],
    profiles: &[&str],
) -> Vec<(&'static str, String)> {
    let mut faults = Vec::new();
    let mut unless =
        |holds: bool, key, why: &str| faults.extend((!holds).then(|| (key, why.to_owned())));
    let (kind, has) =
        (step.kind, |steps: &[Step], kind| steps.iter().any(|other| other.kind == kind));
    unless(
        earlier.iter().all(|other| other.id != step.id),
        "id",
        "an earlier step has the same id",
    );
    let known = step.profile.as_ref().map_or(
        kind == StepKind::Demonstration || kind == StepKind::Plan && earlier.is_empty(),
        |name| profiles.contains(&name.as_str()),
    );
    unless(known, "profile", &format!("its profile must be one of {}", profiles.join(", ")));
    unless(
        step.output.is_some() || !kind.has_output(),
        "kind",
        "it needs an output, such as briefs/notes.md",
    );
    unless(
        kind.has_output() || step.output.is_none() && !step.approve,
        "kind",
        "this kind has no output to write or approve",
    );
    if let Some(output) = &step.output {
        unless(
            output.as_str().starts_with("briefs/"),
            "output",
            "its output must be under briefs/",
        );
        unless(
            earlier.iter().all(|other| other.output != step.output),
            "output",
            "an earlier step has the same output",
        );
    }
    for (key, names) in [("inputs", &step.inputs), ("archive", &step.archive)] {
        for name in names {
            let found = earlier.iter().any(|other| other.id == *name && other.output.is_some());
            unless(found, key, &format!("{name} is not an earlier step with an output"));
        }
    }
    let templates = text::list(TEMPLATES.iter().map(|(name, _)| name), usize::MAX);
    let known = step
        .template
        .as_ref()
        .is_none_or(|wanted| TEMPLATES.iter().any(|(name, _)| wanted.is(name)));
    unless(known, "template", &format!("its template must be one of {templates}"));
    unless(
        kind == StepKind::Document || step.files.is_empty(),
        "files",
        "only a document step lists files",
    );
    unless(
        matches!(kind, StepKind::Document | StepKind::Research) || !step.skippable,
        "skippable",
        "only a document or research can be skipped",
    );
    if let Err(error) = Boundary::new(&step.files) {
        unless(false, "files", &error.message);
    }
    let is_contract =
        |other: &Step| other.kind == StepKind::Contract && step.inputs.contains(&other.id);
    match kind {
        StepKind::Plan => unless(
            !has(earlier, kind) && has(later, StepKind::Units),
            "kind",
            "a workflow has one plan, and a units step after it",
        ),
        StepKind::Units => unless(
            !has(earlier, kind) && has(earlier, StepKind::Plan),
            "kind",
            "a workflow has one units step, and a plan before it",
        ),
        StepKind::Demonstration => unless(
            earlier.iter().any(is_contract),
            "inputs",
            "it needs a contract step among its inputs",
        ),
        StepKind::Review => unless(
            has(earlier, StepKind::Units) && !has(earlier, kind),
            "kind",
            "a workflow has one review, and a units step before it",
        ),
        _ => {}
    }
    faults
}

/// The index of each line that opens an item of `steps`.
fn step_starts(lines: &[&str]) -> Vec<usize> {
    let indent = |at: &usize| lines[*at].len() - lines[*at].trim_start().len();
    let items: Vec<usize> = (line_of(lines, 0, "steps")..lines.len())
        .filter(|&at| lines[at].trim_start().starts_with('-'))
        .collect();
    let outermost = items.first().map(indent);
    items.into_iter().filter(|at| Some(indent(at)) == outermost).collect()
}
