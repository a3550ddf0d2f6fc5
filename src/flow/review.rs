//! The semantic gate: a verdict, by someone other than the author, on a document or a unit's diff
//! that has passed its mechanical gate. A missing verdict is never a pass.

use super::{kinds, outputs, plan, reviewers};
use crate::gate::review::{self, Review};
use crate::lessons::recall;
use crate::model::{self, Actor, Code, Error, Result, UnitId, text};
use crate::proof::{holds, verify};
use crate::run::{Context, Judgement, Phase, State, Tx, require_open};

/// A document that is flagged this often goes to a person.
pub const MOST_ROUNDS: u32 = 3;

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Step(usize),
    Unit(UnitId),
}

impl Target {
    pub fn named(state: &State, name: &str) -> Result<Self> {
        let flow = state.flow()?;
        let step = flow.current().filter(|&at| {
            flow.workflow.steps[at].id.is(name) && flow.workflow.steps[at].kind.is_document()
        });
        let unit = || state.units.find(name).map(|unit| Self::Unit(unit.card.id.clone()));
        step.map(Self::Step).or_else(unit).ok_or_else(|| {
            Error::new(
                Code::WrongState,
                format!("{name} is neither a unit nor the current step with a document"),
            )
            .hint("`banyan next` says what needs a verdict.")
        })
    }

    pub fn name(&self, state: &State) -> String {
        match (self, &state.flow) {
            (Self::Unit(id), _) => id.to_string(),
            (Self::Step(at), flow) => {
                flow.iter().map(|flow| flow.workflow.steps[*at].id.to_string()).collect()
            }
        }
    }
}

/// A name and a prompt for each who is to judge it.
pub fn briefs(context: &Context, state: &State, target: &Target) -> Result<Vec<(String, String)>> {
    let flow = state.flow()?;
    let id = match target {
        Target::Unit(id) => id,
        Target::Step(at) => {
            let step = &flow.workflow.steps[*at];
            let purpose = format!("{}\n\n{}", flow.objective, step.instructions);
            let content = outputs::text(context, flow, *at)?.unwrap_or_default();
            let prompt = review::prompt(
                kinds::output_of(step.kind).subject,
                &purpose,
                &content,
                state.is_hosted(),
            );
            return Ok(vec![("reviewer".into(), prompt)]);
        }
    };
    let unit = state.unit(id)?;
    let notes = unit.receipts.last().into_iter().flat_map(|it| it.holds.iter().chain(&it.notes));
    let notes = Vec::from_iter(notes.flat_map(|note| note.lines(12))).join("\n");
    let mut purpose = format!("{}\n\n{}", flow.objective, plan::describe_card(&unit.card));
    if !notes.is_empty() {
        purpose += &format!(
            "\n\nRunning the tests both ways showed:\n{}",
            crate::markdown::fenced("", &notes)
        );
    }
    let query = format!("{} {} {}", unit.card.title, unit.card.files.join(" "), flow.objective);
    purpose += &format!("\n\n{}", recall::material(context, id.as_str(), &query)?);
    let seats = reviewers::seat(&context.workspace, &context.config, &[])?;
    Ok(reviewers::briefs(
        &seats,
        purpose.trim_end(),
        &verify::patch(&context.git, unit)?,
        state.is_hosted(),
    ))
}

/// Checks what the findings on a unit cite, and runs their commands.
pub fn examine(context: &Context, target: &Target, review: &Review) -> Result<()> {
    let (state, Target::Unit(id)) = (context.run.state()?, target) else { return Ok(()) };
    let Some(receipt) = state.unit(id)?.receipts.last() else { return Ok(()) };
    let findings = review.located().unwrap_or_default();
    reviewers::require_places(context, [&receipt.tree_after, &receipt.tree_before], &findings)?;
    let repros = Vec::from_iter(findings.iter().flat_map(|finding| &finding.repro));
    reviewers::try_repros(context, (&context.git.head()?, &receipt.tree_after), &repros)
}

pub fn submit(
    context: &Context,
    tx: &mut Tx,
    reviewer: &Actor,
    target: &Target,
    review: &Review,
) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    let name = target.name(&tx.state);
    let judgement = Judgement {
        reviewer: reviewer.clone(),
        passed: review.passes(),
        findings: review.graded(),
        reasons: review.reasons(),
        time: model::now(),
    };
    let refuse = |why: &str| {
        Error::new(Code::WrongState, format!("{name} takes no verdict now: {why}"))
            .hint("`banyan next` says what it needs.")
    };
    let own_work = |author: &Actor| {
        Error::new(
            Code::NotOwner,
            format!("{author} is the author of {name}, and cannot review it"),
        )
        .hint("Have another agent judge it, and submit with --as NAME.")
    };
    let outcome = match target {
        Target::Step(at) => {
            let path = tx.state.flow()?.workflow.steps[*at].output_path()?;
            if let Some(artifact) =
                tx.state.artifacts.get(path).filter(|artifact| artifact.owner == *reviewer)
            {
                return Err(own_work(&artifact.owner));
            }
            let step = &mut tx.state.flow_mut()?.steps[*at];
            if step.output.is_none() || step.review.is_some() {
                return Err(refuse("it has not passed the mechanical gate, or has its verdict"));
            }
            step.rounds += u32::from(!judgement.passed);
            if judgement.passed || step.rounds >= MOST_ROUNDS {
                step.review = Some(judgement.clone());
            } else {
                step.send_back(format!(
                    "The reviewer flagged it: {}",
                    judgement.reasons.join("\n- ")
                ));
            }
            step.verdicts.push(judgement.clone());
            ""
        }
        Target::Unit(id) => {
            let unit = tx.state.unit_mut(id)?;
            let verified = unit.phase == Phase::Verified;
            let receipt = unit
                .receipts
                .last_mut()
                .filter(|_| verified)
                .ok_or_else(|| refuse("it is not verified"))?;
            if unit.owner == *reviewer || receipt.by == *reviewer {
                return Err(own_work(reviewer));
            }
            receipt.review = Some(judgement.clone());
            unit.sent_back = !judgement.passed;
            if judgement.passed { "" } else { unit.fall_short() }
        }
    };
    let verb = if judgement.passed { "passed" } else { "flagged" };
    tx.log(
        reviewer,
        format!("{verb} {name}{outcome}: {}", text::clip(&judgement.reasons.join("; "), 400)),
    );
    tx.state.failure = None;
    holds::raise(tx, &context.config);
    Ok(())
}
