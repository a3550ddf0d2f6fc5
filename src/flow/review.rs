//! The semantic gate: a verdict, by someone other than the author, on a document or a unit's diff
//! that has passed its mechanical gate. A missing verdict is never a pass.

use super::{kinds, outputs, plan};
use crate::gate::review::{self, Review, Subject, Verdict};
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

/// The rules and the material, for whoever judges.
pub fn prompt(context: &Context, state: &State, target: &Target) -> Result<String> {
    let flow = state.flow()?;
    let (subject, purpose, content) = match target {
        Target::Step(at) => {
            let step = &flow.workflow.steps[*at];
            let subject = kinds::output_of(step.kind).subject;
            (
                subject,
                step.instructions.clone(),
                outputs::text(context, flow, *at)?.unwrap_or_default(),
            )
        }
        Target::Unit(id) => {
            let unit = state.unit(id)?;
            let notes =
                unit.receipts.last().into_iter().flat_map(|it| it.holds.iter().chain(&it.notes));
            let notes = Vec::from_iter(notes.flat_map(|note| note.lines(12))).join("\n");
            let mut card = plan::describe_card(&unit.card);
            if !notes.is_empty() {
                card += &format!(
                    "\n\nRunning the tests both ways showed:\n{}",
                    crate::markdown::fenced("", &notes)
                );
            }
            (Subject::Diff, card, verify::patch(&context.git, unit)?)
        }
    };
    Ok(review::prompt(subject, &format!("{}\n\n{purpose}", flow.objective), &content))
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
        passed: review.verdict == Verdict::Pass,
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
