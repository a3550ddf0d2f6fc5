//! What each agent is told, driven or hosted. What is the same for every task comes first, so that a
//! provider can cache it, and no agent sees another's transcript.

use std::path::PathBuf;

use super::kinds::{self, Form};
use super::{outputs, plan, reviewers};
use crate::fs;
use crate::lessons::recall;
use crate::markdown::{code, fenced, listed};
use crate::model::{Actor, Plan, Result, Step, StepKind, text};
use crate::proof::{checks, verify};
use crate::references::{self, TEMPLATES};
use crate::run::{Context, Flow, Run, Stage, State, Unit};
use crate::workspace::TestCommand;

pub const CHILD: &str = include_str!("../../references/prompts/child.md");
pub const LESSON: &str = include_str!("../../references/prompts/lesson.md");
pub const WAYS_OUT: &str = include_str!("../../references/prompts/ways-out.md");
pub const NOBODY_THERE: &str = include_str!("../../references/prompts/nobody-there.md");

const DIAGNOSE: &str = include_str!("../../references/prompts/diagnose.md");
/// In bytes. A hosted agent is given a longer text by its path, since its host would cut the reply.
pub const MOST_INLINE: usize = 12_000;
const BASELINE: &str = "The tests before any change";
const REFERENCE: &str = "Reference material";

#[derive(Default)]
struct Prompt(Vec<String>);

impl Prompt {
    fn section(&mut self, title: &str, body: impl AsRef<str>) {
        if !body.as_ref().trim().is_empty() {
            self.0.push(format!("# {title}\n\n{}", body.as_ref().trim_end()));
        }
    }

    /// The outputs that `step` is given. A builder gets its own card in place of the plan.
    fn inputs(&mut self, context: &Context, flow: &Flow, step: &Step) -> Result<()> {
        for at in step.inputs.iter().filter_map(|input| flow.workflow.position(input.as_str())) {
            let input = &flow.workflow.steps[at];
            let is_given = step.kind != StepKind::Units || input.kind != StepKind::Plan;
            if let Some(text) = outputs::text(context, flow, at)?.filter(|_| is_given) {
                let body = match flow.options.hosted && text.len() > MOST_INLINE {
                    true => format!("Read {}.", context.run.path(input.output_path()?)?.display()),
                    false => fenced("", &text),
                };
                self.section(&format!("From the step {}", input.id), body);
            }
        }
        Ok(())
    }

    /// For a follow-up: what the run before it was asked, what it planned, and how that ended.
    fn earlier_run(&mut self, context: &Context, flow: &Flow) -> Result<()> {
        let id = flow.isolation.as_ref().and_then(|isolation| isolation.after.as_ref());
        let Some(run) = id.and_then(|id| Run::open(&context.workspace, id)) else { return Ok(()) };
        let state = run.state()?;
        let (earlier, status) = (state.flow()?, run.status(&state));
        let units = state.units.iter().map(|unit| {
            let changed = unit.receipts.last().map_or(&[][..], |receipt| &receipt.changed);
            format!(
                "- {} is {}, and changed {}\n",
                unit.card.id,
                unit.row_status(),
                listed(changed)
            )
        });
        let why = state.failure.iter().map(|failure| format!("- It stopped: {failure}\n"));
        let deferred =
            state.deferred.iter().map(|it| format!("- Left for the person: {}\n", it.message));
        let outcome = String::from_iter(units.chain(why).chain(deferred));
        let body = format!(
            "Objective: {}\n\n{}\n\nOutcome: {status}.\n{outcome}",
            earlier.objective, earlier.plan_in_ledger
        );
        self.section("The run that this follows, whose work is in the tree", fenced("", &body));
        Ok(())
    }

    /// For a run that was started in a package of a larger repository.
    fn folder(&mut self, context: &Context, flow: &Flow) {
        let Some(folder) = &flow.options.folder else { return };
        let top = context.git.top();
        let mut body = format!(
            "The person started this in {}, so the objective is likely about that folder. Paths and commands still start at the repository's top.",
            code(folder)
        );
        let mut has_tests = false;
        for place in folder.as_path().ancestors().filter(|it| it.parent().is_some()) {
            if let Some(tests) = TestCommand::found_in(&top.join(place)).filter(|_| !has_tests) {
                body += &format!(
                    "\n\nIn {}, the tests run with {}.",
                    code(place.display()),
                    code(tests.argv)
                );
                has_tests = true;
            }
            let read = |path: PathBuf| Some((fs::read_text(&top.join(&path), fs::MIB).ok()?, path));
            if let Some((rules, path)) =
                ["AGENTS.md", "CLAUDE.md"].iter().find_map(|it| read(place.join(it)))
            {
                body += &format!(
                    "\n\n{} says:\n\n{}",
                    code(path.display()),
                    fenced("markdown", &rules)
                );
            }
        }
        self.section("Where", body);
    }

    /// What a builder must know of the plan around its card, and of what has happened since.
    fn around(&mut self, context: &Context, state: &State, unit: &Unit) -> Result<()> {
        let flow = state.flow()?;
        let at = flow.workflow.steps.iter().position(|step| step.kind == StepKind::Plan);
        let json = at.map(|at| outputs::text(context, flow, at)).transpose()?.flatten();
        if let Some(whole) = json.and_then(|json| serde_json::from_str::<Plan>(&json).ok()) {
            self.section("The plan", plan::describe(&Plan { units: Vec::new(), ..whole }));
        }
        let tests = crate::run::test_command(&context.config, flow)
            .filter(|it| !unit.card.verify.contains(it));
        self.section("The repository's test command", tests.map(code).unwrap_or_default());

        let answered = state.consults.iter().filter(|it| it.asker != unit.owner);
        let answers = answered
            .filter_map(|it| Some(format!("{} Answer: {}", it.question, it.answer.as_ref()?)));
        let rulings = flow
            .steps
            .iter()
            .flat_map(|step| &step.feedback)
            .filter(|words| words.starts_with("The person"))
            .cloned();
        self.section(
            "Decided so far",
            String::from_iter(
                answers.chain(rulings).map(|line| format!("- {}\n", text::clip(&line, 600))),
            ),
        );

        let done = unit.card.depends_on.iter().filter_map(|id| state.units.find(id.as_str()));
        let line = |it: &Unit| {
            let changed = it.receipts.last().map_or(&[][..], |receipt| &receipt.changed);
            let said = Some(text::clip(&it.said, 400)).filter(|said| !said.is_empty());
            let said = said.map(|said| format!(" Its builder said: {said}")).unwrap_or_default();
            format!("- {} changed {}.{said}\n", it.card.id, listed(changed))
        };
        self.section("What it builds on", String::from_iter(done.map(line)));
        Ok(())
    }

    fn finish(self) -> String {
        self.0.join("\n\n")
    }
}

pub fn for_step(context: &Context, state: &State, at: usize) -> Result<String> {
    let flow = state.flow()?;
    let step = &flow.workflow.steps[at];
    let mut prompt = Prompt::default();
    prompt.section(&format!("Your step: {}", step.id), &step.instructions);
    prompt
        .section("Files that you may change", text::list(step.files.iter().map(code), usize::MAX));
    let output = kinds::output_of(step.kind);
    (output.guidance)(context, flow).iter().for_each(|(title, body)| prompt.section(title, body));
    // A driven researcher's tool has its own shape.
    let template =
        step.template.as_ref().filter(|_| flow.options.hosted || output.form == Form::Markdown);
    if let Some(template) = template.and_then(|name| references::named(TEMPLATES, name.as_str())) {
        prompt.section("The template to fill", fenced("markdown", template));
    }
    prompt.section("Objective", &flow.objective);
    prompt.folder(context, flow);
    prompt.earlier_run(context, flow)?;
    prompt.section(BASELINE, checks::briefing(&context.run, flow)?);
    let assessments = [
        context.run.dir.join(crate::run::ASSESSMENT),
        context.workspace.shared().join(".banyan/assessment.md"),
    ];
    if let Some(path) = assessments.iter().find(|path| path.is_file()) {
        prompt
            .section("A brief of this repository", format!("Read {} first.", code(path.display())));
    }
    prompt.inputs(context, flow, step)?;
    prompt.section(
        REFERENCE,
        recall::material(context, &format!("step {}", step.id), &flow.objective)?,
    );
    let feedback = &flow.steps[at].feedback;
    if let Some(earlier) = context
        .run
        .read(step.output_path()?)?
        .filter(|_| !feedback.is_empty() && !flow.options.hosted)
    {
        prompt.section("The earlier version", fenced("", &String::from_utf8_lossy(&earlier)));
    }
    feedback.iter().for_each(|words| prompt.section("It was sent back", words));
    Ok(prompt.finish())
}

pub fn for_unit(context: &Context, state: &State, unit: &Unit) -> Result<String> {
    let mut prompt = Prompt::default();
    if let Some(flow) = &state.flow {
        if flow.is_reviewed(&context.config) {
            prompt.section(
                "A reviewer will judge the work by these rules",
                reviewers::rules_in_short(context)?,
            );
        }
        if state.owes_diagnosis() {
            prompt.section("First: reproduce and diagnose", DIAGNOSE);
        }
        prompt.section("Objective", &flow.objective);
        prompt.folder(context, flow);
        prompt.earlier_run(context, flow)?;
        if flow.baseline.as_ref().is_some_and(|it| !it.ran.passed() || !it.ran.flaky.is_empty()) {
            prompt.section(BASELINE, checks::briefing(&context.run, flow)?);
        }
        flow.current_step().map(|step| prompt.inputs(context, flow, step)).transpose()?;
        prompt.around(context, state, unit)?;
    }
    if !state.owes_diagnosis() {
        prompt.section("Your unit", plan::describe_card(&unit.card));
    }
    let objective = state.flow.as_ref().map_or("", |flow| &flow.objective);
    let query = format!("{} {} {objective}", unit.card.title, unit.card.files.join(" "));
    prompt.section(REFERENCE, recall::material(context, unit.card.id.as_str(), &query)?);
    match (unit.stage(), &unit.red) {
        _ if state.owes_diagnosis() => {}
        _ if state.flow.as_ref().is_some_and(|flow| flow.diagnosis.is_some()) => prompt.section("Now: the fix", "Banyan has seen the reproduction fail. Fix the cause, leave the tests as strong as they are, and take out every debugging edit."),
        (Stage::Red, _) => prompt.section("Now: the tests alone", "Write only the tests, and none of the code that they test. Then stop: Banyan must see them fail first."),
        (_, Some(_)) => prompt.section("Now: make the tests pass", "Banyan has seen the new tests fail. Write the code, and leave the tests as strong as they are."),
        _ => {}
    }
    unit.feedback.iter().for_each(|words| prompt.section("The person sent the work back", words));
    unit.notices.iter().for_each(|words| prompt.section("From Banyan", words));
    let is_afresh = state.flow.as_ref().is_some_and(|flow| flow.replan.is_some())
        && unit.start.as_ref().is_some_and(|start| start.verified_at.is_none());
    if is_afresh {
        return Ok(prompt.finish());
    }
    if let Some(receipt) = unit.receipts.last().filter(|_| !unit.faults().is_empty()) {
        let undo = format!(
            "\n\nUndo each stray change with bash: delete a file that you added, and get an earlier version from `git show {}:PATH`. If the unit needs that change, call `request_files`.",
            receipt.tree_before.short()
        );
        let evidence = verify::evidence(&context.run, unit)?
            + if receipt.strays.is_empty() || !state.is_driven() { "" } else { &undo };
        prompt.section("Banyan checked the work, and it is not done", evidence);
    } else if state.agent(&unit.owner).is_some_and(|agent| agent.was_cut_short()) {
        prompt.section(
            "Earlier work",
            "An earlier attempt was cut short, so the unit's files may hold part of the change.",
        );
    }
    Ok(prompt.finish())
}

pub fn for_lesson(unit: &Unit, receipts: &str) -> String {
    let mut prompt = Prompt::default();
    prompt.section(
        "Is there a lesson?",
        format!("{} is done: {receipts}. Call `stage_lesson` if there is one.", unit.card.id),
    );
    let faults = unit.receipts.iter().flat_map(|receipt| &receipt.faults);
    prompt
        .section("What was wrong", faults.map(|fault| format!("- {fault}\n")).collect::<String>());
    prompt.finish()
}

/// `task`, followed by every answer that `asker` has been given.
pub fn with_answers(task: &str, state: &State, asker: &Actor) -> String {
    let mut prompt = Prompt(vec![task.into()]);
    for consult in state.consults.iter().filter(|consult| consult.asker == *asker) {
        if let Some(answer) = &consult.answer {
            prompt.section(
                "Your question was answered",
                format!("{}\n\nAnswer: {answer}", consult.question),
            );
        }
    }
    prompt.finish()
}
