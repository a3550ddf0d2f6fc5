//! The one command that takes a run further.

use schemars::JsonSchema;
use serde::Serialize;

use super::handover;
use super::steps::{self, Need};
use crate::land::source::awaits_landing;
use crate::ledger::Ledger;
use crate::model::{Actor, RowStatus, RunStatus, UnitId};
use crate::run::{Phase, Run, Stage, State, Unit, WaitKind};
use crate::team::{consults, rows};
use crate::workspace::Config;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Next {
    pub argv: Vec<String>,
    pub reason: String,
    /// An agent must not run this by itself.
    pub human: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    Next,
    FixGate,
    UnitStart,
    UnitVerify,
    UnitFinish,
    Resume,
    Wait,
    None,
}

type Advice = (Verb, Option<Next>);

fn advice(run: &Run, verb: Verb, words: &[&str], reason: impl Into<String>) -> Advice {
    let argv = [&["banyan"], words, &["--run", run.id.as_str()]]
        .concat()
        .into_iter()
        .map(Into::into)
        .collect();
    (
        verb,
        Some(Next {
            argv,
            reason: reason.into(),
            human: matches!(verb, Verb::Wait | Verb::Resume),
        }),
    )
}

pub fn advise(run: &Run, state: &State, config: &Config) -> Advice {
    let status = run.status(state);
    match (state.awaited(), status) {
        _ if consults::is_stuck(state) => advice(run, Verb::Wait, &["answer", "-"], state.cause()),
        _ if state.is_queued() && !run.is_executing() => {
            let argv = ["banyan", "queue", "work"].map(Into::into).into();
            (Verb::Resume, Some(Next { argv, reason: "it is queued".into(), human: true }))
        }
        (Some(on), _) if on.kind == WaitKind::Question => {
            advice(run, Verb::Wait, &["answer", "-"], &on.reason)
        }
        (Some(on), _) => advice(run, Verb::Wait, &["approve"], &on.reason),
        _ if awaits_landing(state) => {
            let argv = ["banyan", "land", run.id.as_str()].map(Into::into).into();
            (
                Verb::None,
                Some(Next {
                    argv,
                    reason: "its work is on a branch of its own".into(),
                    human: true,
                }),
            )
        }
        (_, RunStatus::Completed | RunStatus::Killed) => (Verb::None, None),
        (_, status) if status.is_stopped() => {
            advice(run, Verb::Resume, &["resume"], format!("the run is {status}"))
        }
        _ if state.is_driven() => (Verb::Wait, None),
        _ if state.flow.is_some() => for_need(run, state, steps::need(state, config)),
        _ if state.units.is_empty() => (Verb::None, None),
        _ => {
            let rows = Ledger::parse(&run.ledger().unwrap_or_default()).rows();
            let is_ready = |unit: &&Unit| {
                unit.phase == Phase::Pending
                    && unit.marked.is_none()
                    && rows::unmet(state, &rows, unit.card.id.as_str()).is_empty()
            };
            let unit = state.units.under_way().next().or_else(|| state.units.iter().find(is_ready));
            match unit.and_then(|unit| steps::unit_need(state, config, unit)) {
                None if state.units.iter().any(|unit| {
                    unit.phase == Phase::Pending && unit.row_status() != RowStatus::Abandoned
                }) =>
                {
                    (Verb::None, None)
                }
                None => advice(run, Verb::None, &["close"], "every unit with a card is over"),
                need => for_need(run, state, need),
            }
        }
    }
}

/// For whoever works on one unit, whatever the others are doing.
fn for_unit(run: &Run, state: &State, config: &Config, id: &UnitId) -> Advice {
    let is_loose = state.flow.is_none() || state.is_hosted() && state.jobs() > 1;
    let unit = state.units.find(id.as_str()).filter(|_| is_loose && !state.status.is_final());
    match unit.and_then(|unit| steps::unit_need(state, config, unit)) {
        None => advise(run, state, config),
        need => for_need(run, state, need),
    }
}

/// For `actor`, under its own name, who may have just worked on `unit`. A child with one task is sent to no other.
pub fn for_actor(
    run: &Run,
    state: &State,
    config: &Config,
    actor: &Actor,
    unit: Option<&UnitId>,
) -> Option<Next> {
    let next = if handover::has_one_task(state, actor) {
        match steps::need_of(state, config, actor)? {
            Need::Review(_) => None,
            need => for_need(run, state, Some(need)).1,
        }
    } else {
        unit.map_or_else(|| advise(run, state, config), |id| for_unit(run, state, config, id)).1
    };
    next.map(|next| next.given_by(state, actor))
}

impl Next {
    /// A child keeps the name that its envelope gave it. A unit's commands are its owner's.
    fn given_by(mut self, state: &State, actor: &Actor) -> Self {
        let is_child = state.agent(actor).is_some_and(|agent| agent.envelope.is_some());
        let is_named = self.argv[1] == "unit" || self.argv.iter().any(|word| word == "--as");
        if is_child && !self.human && !is_named {
            self.argv.extend(["--as".into(), actor.to_string()]);
        }
        self
    }
}

fn for_need(run: &Run, state: &State, need: Option<Need>) -> Advice {
    let on_unit = |verb, word, id: &UnitId, reason: &str| {
        let owner =
            state.units.find(id.as_str()).map(|unit| &unit.owner).filter(|owner| !owner.is_trunk());
        let words: Vec<&str> = ["unit", word, id.as_str()]
            .into_iter()
            .chain(owner.iter().flat_map(|owner| ["--as", owner.as_str()]))
            .collect();
        advice(run, verb, &words, reason)
    };
    match (need, &state.failure) {
        (Some(Need::Build(_)), _) if state.owes_diagnosis() => {
            let words = [
                "diagnose",
                "--repro",
                "CMD",
                "--prints",
                "TEXT",
                "--cause",
                "TEXT",
                "--evidence",
                "TEXT",
                "--files",
                "LIST",
            ];
            advice(
                run,
                Verb::FixGate,
                &words,
                "reproduce the fault and find its cause, then hand that in",
            )
        }
        (Some(Need::Build(_)), _) if state.is_single() => {
            advice(run, Verb::Next, &["next"], "make the change, then have it checked")
        }
        (Some(Need::Start(_) | Need::Finish(_)), _) if state.is_single() => {
            advice(run, Verb::Next, &["next"], "Banyan can take the next step")
        }
        (Some(Need::Panel), _) => {
            advice(run, Verb::Next, &["next"], "once each reviewer has handed in its verdict")
        }
        (Some(Need::Start(id)), _) => {
            on_unit(Verb::UnitStart, "start", &id, "start the unit before changing its files")
        }
        (Some(Need::Build(id)), _) => {
            let red = state.units.find(id.as_str()).is_some_and(|unit| unit.stage() == Stage::Red);
            let reason = if red {
                "write the tests alone, then let Banyan see them fail"
            } else {
                "make the change, then have it checked"
            };
            on_unit(Verb::UnitVerify, "verify", &id, reason)
        }
        (Some(Need::Finish(id)), _) => {
            on_unit(Verb::UnitFinish, "finish", &id, "the unit is verified")
        }
        (Some(Need::Review(target)), _) => {
            // Nobody can be advised which verdict to give, so the command is the one that shows the rules.
            let name = target.name(state);
            let reason = format!(
                "this shows the rules for {name}; another agent then runs `banyan review submit {name} --verdict pass|flag --summary TEXT --as NAME`"
            );
            advice(run, Verb::FixGate, &["next"], reason)
        }
        (_, Some(failure)) => advice(run, Verb::FixGate, &["next"], &failure.message),
        (Some(Need::Output(at)), _) => {
            let output =
                state.flow.as_ref().and_then(|flow| flow.workflow.steps[at].output.as_ref());
            let path = output.map(|path| run.dir.join(path.as_str())).unwrap_or_default();
            advice(
                run,
                Verb::Next,
                &["next"],
                format!("write {}, then have it checked", path.display()),
            )
        }
        _ => advice(run, Verb::Next, &["next"], "Banyan can take the next step"),
    }
}
