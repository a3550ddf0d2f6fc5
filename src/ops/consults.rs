//! Questions from agents. A child asks its parent and a top-level agent asks the person; both the
//! question and its answer are kept under `consults/`.

use super::steps;
use crate::markdown::block;
use crate::model::{Actor, Code, Error, Result, text};
use crate::run::{Consult, Tx, WaitKind};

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
    record(tx, asker, [question.to_owned()].into_iter().chain(recommended).collect())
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
    tx.state.consults.push(Consult {
        id,
        asker: asker.clone(),
        question: lines.join("\n"),
        answer: None,
    });
    if parent.is_none() {
        steps::wait(tx, WaitKind::Question, &format!("{asker} needs an answer"), lines, None)
            .unit = unit;
    }
    Ok(())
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
