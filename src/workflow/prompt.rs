//! What each agent is told. Banyan's own text comes first, and no agent sees another's transcript.

use crate::markdown::{code, fenced};
use crate::model::{Actor, Result};
use crate::ops::{Context, plan, verify};
use crate::run::{State, Unit};

pub const PLANNER: &str = include_str!("../../references/prompts/planner.md");
pub const BUILDER: &str = include_str!("../../references/prompts/builder.md");

pub const CHILD: &str = include_str!("../../references/prompts/child.md");
pub const WAYS_OUT: &str = include_str!("../../references/prompts/ways-out.md");

#[derive(Default)]
struct Prompt(Vec<String>);

impl Prompt {
    fn section(&mut self, title: &str, body: impl AsRef<str>) {
        self.0.push(format!("# {title}\n\n{}", body.as_ref().trim_end()));
    }

    fn feedback(&mut self, feedback: &[String]) {
        feedback.iter().for_each(|words| self.section("The person sent the work back", words));
    }

    fn finish(self) -> String {
        self.0.join("\n\n")
    }
}

pub fn for_step(context: &Context, state: &State, at: usize) -> Result<String> {
    let flow = state.flow()?;
    let mut prompt = Prompt::default();
    prompt.section("Objective", &flow.objective);
    let tests =
        context.config.test_command().or(flow.test_command.as_ref().map(|command| &command.argv));
    prompt.section(
        "The repository's test command",
        tests.map_or("There is none, so every unit needs its own verify command.".into(), code),
    );
    let feedback = &flow.steps[at].feedback;
    if let Some(earlier) =
        context.run.read(flow.workflow.steps[at].output_path()?)?.filter(|_| !feedback.is_empty())
    {
        prompt.section("The earlier version", fenced("", &String::from_utf8_lossy(&earlier)));
    }
    prompt.feedback(feedback);
    Ok(prompt.finish())
}

pub fn for_unit(context: &Context, state: &State, unit: &Unit) -> Result<String> {
    let flow = state.flow()?;
    let mut prompt = Prompt::default();
    prompt.section("Objective", &flow.objective);
    prompt.section("Your unit", plan::describe_card(&unit.card));
    if let Some(receipt) = unit.receipts.last().filter(|receipt| !receipt.passed) {
        let evidence = verify::evidence(&context.run, receipt)?;
        let undo = if receipt.strays.is_empty() {
            String::new()
        } else {
            format!(
                "\n\nUndo each stray change with bash: delete a file that you added, and get an earlier version from `git show {}:PATH`.",
                receipt.tree_before.short()
            )
        };
        prompt.section("Banyan checked the work, and it is not done", evidence + &undo);
    } else if state.agent(&unit.owner).is_some() {
        prompt.section(
            "Earlier work",
            "An earlier attempt was cut short, so the unit's files may hold part of the change.",
        );
    }
    Ok(prompt.finish())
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
