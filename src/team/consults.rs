//! Questions from agents. A child asks its parent and a top-level agent asks the person; both the
//! question and its answer are kept under `consults/`.

use crate::markdown::block;
use crate::model::{Actor, Code, Error, Result, RunStatus, UnitId, text};
use crate::run::{Consult, State, Tx, Unit, WaitKind};

/// For each agent, over its whole life.
const MOST_ASKS: usize = 3;

pub fn ask(tx: &mut Tx, asker: &Actor, question: &str, recommendation: &str) -> Result<()> {
    if question.trim().is_empty() {
        return Err(Error::usage("the question is empty"));
    }
    if tx.state.consults.iter().filter(|consult| consult.asker == *asker).count() >= MOST_ASKS {
        let message = format!(
            "{asker} has asked its {MOST_ASKS} questions; follow your own recommendation, or call report_blocked"
        );
        return Err(Error::new(Code::BudgetSpent, message));
    }
    let recommended = Some(recommendation)
        .filter(|words| !words.trim().is_empty())
        .map(|words| format!("Recommendation: {words}"));
    record(tx, asker, [question.to_owned()].into_iter().chain(recommended.clone()).collect())?;
    let asked = tx.state.consults.last_mut().filter(|_| recommended.is_some());
    asked.into_iter().for_each(|it| it.recommendation = Some(recommendation.into()));
    Ok(())
}

/// Stores the question, and makes the run wait if it is for the person.
pub fn record(tx: &mut Tx, asker: &Actor, lines: Vec<String>) -> Result<()> {
    let agent = tx.state.agent(asker);
    let (parent, unit) =
        (agent.and_then(|agent| agent.parent.clone()), agent.and_then(|agent| agent.unit.clone()));
    let to = parent.as_ref().map_or("the person".into(), Actor::to_string);
    let id = format!("{:03}-{asker}", tx.state.consults.len() + 1);
    let page = format!("# {asker} asks {to}\n\n{}\n", block(&lines.join("\n\n")));
    tx.put_artifact(&format!("consults/asks/{id}.md").parse()?, asker, page.into_bytes());
    tx.log(asker, format!("asked {to}: {}", text::clip(&lines.join(" "), 400)));
    let consult = Consult {
        id,
        asker: asker.clone(),
        question: lines.join("\n"),
        recommendation: None,
        answer: None,
    };
    tx.state.consults.push(consult.clone());
    if parent.is_none() {
        wait_for(tx, &consult, unit);
    }
    Ok(())
}

/// The open questions for the person, latest first, each with the unit of whoever asked it.
pub fn for_person(state: &State) -> impl Iterator<Item = (&Consult, Option<&UnitId>)> {
    state.consults.iter().rev().filter(|consult| consult.answer.is_none()).filter_map(|consult| {
        match state.agent(&consult.asker) {
            Some(agent) if agent.parent.is_some() => None,
            agent => Some((consult, agent.and_then(|agent| agent.unit.as_ref()))),
        }
    })
}

pub fn is_asking(state: &State, unit: &UnitId) -> bool {
    state.unit(unit).is_ok_and(Unit::is_under_way)
        && for_person(state).any(|(_, asking)| asking == Some(unit))
}

fn wait_for(tx: &mut Tx, consult: &Consult, unit: Option<UnitId>) {
    let lines = consult.question.lines().map(Into::into).collect();
    tx.wait(WaitKind::Question, &format!("{} needs an answer", consult.asker), lines, None).unit =
        unit;
}

/// Units built side by side may each have asked, and the run waits for one at a time.
pub fn raise(tx: &mut Tx) {
    let is_open =
        |unit: &UnitId| tx.state.units.find(unit.as_str()).is_some_and(|unit| unit.is_under_way());
    let open = for_person(&tx.state).find(|(_, unit)| unit.is_some_and(is_open));
    if let Some((consult, unit)) = open
        .filter(|_| tx.state.status == RunStatus::Running)
        .map(|(consult, unit)| (consult.clone(), unit.cloned()))
    {
        wait_for(tx, &consult, unit);
    }
}

/// Whether the run stopped at a question, for want of a person.
pub fn is_stuck(state: &State) -> bool {
    state.status == RunStatus::Failed && state.is_unattended() && for_person(state).next().is_some()
}

/// Answers the latest open question of `asker`, or with `None`, the one that is for the person.
pub fn answer(tx: &mut Tx, asker: Option<&Actor>, by: &Actor, answer: &str) -> Result<()> {
    let is_meant = |consult: &Consult| match asker {
        Some(asker) => consult.asker == *asker,
        None => tx.state.agent(&consult.asker).is_none_or(|agent| agent.parent.is_none()),
    };
    let at =
        tx.state.consults.iter().rposition(|consult| consult.answer.is_none() && is_meant(consult));
    let at = at.ok_or_else(|| Error::new(Code::WrongState, "there is no such open question"))?;
    tx.state.consults[at].answer = Some(answer.into());
    let Consult { id, asker, .. } = tx.state.consults[at].clone();
    let page = format!("# {by} answers {asker}\n\n{}\n", block(answer));
    tx.put_artifact(&format!("consults/answers/{id}.md").parse()?, by, page.into_bytes());
    tx.log(by, format!("answered {asker}: {answer}"));
    Ok(())
}
