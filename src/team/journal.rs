//! What any actor may add to an open run: log lines, facts, progress and questions.

use super::artifacts;
use crate::ledger::{Edit, Ledger, Section};
use crate::markdown;
use crate::model::{self, Actor, Code, Error, Result, text};
use crate::run::{Tx, WAITING, require_open};

pub fn log(tx: &mut Tx, actor: &Actor, message: &str) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    tx.log(actor, message);
    Ok(())
}

pub fn fact(tx: &mut Tx, actor: &Actor, fact: &str) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    tx.edit(Edit::Append(Section::Facts, vec![fact.into()]));
    tx.activity(actor, format!("fact: {fact}"));
    Ok(())
}

pub fn progress(tx: &mut Tx, actor: &Actor, message: &str) -> Result<()> {
    require_open(tx.run, &tx.state)?;
    let line = format!("- {} {}", model::stamp(model::now()), markdown::inline(message));
    tx.append_line(&artifacts::progress_path(actor)?, line);
    tx.activity(actor, message);
    Ok(())
}

/// Returns the question's id. Ids are never used twice, so that a log line always means one.
pub fn ask(tx: &mut Tx, actor: &Actor, question: &str) -> Result<String> {
    require_open(tx.run, &tx.state)?;
    let source = tx.run.ledger()?;
    let by_hand = Ledger::parse(&source)
        .questions()
        .into_iter()
        .filter_map(|item| number(&item.text()))
        .max();
    tx.state.questions = tx.state.questions.max(by_hand.unwrap_or(0)).saturating_add(1);
    let id = format!("Q{}", tx.state.questions);
    tx.edit(Edit::Append(Section::Questions, vec![format!("{id} ({actor}): {question}")]));
    tx.log(actor, format!("asked {id}"));
    Ok(id)
}

fn number(question: &str) -> Option<u32> {
    question.strip_prefix(['Q', 'q'])?.split([' ', ':', '.']).next()?.parse().ok()
}

/// `name` is an id such as `Q2`, or words that only one open question holds. The question moves to
/// the log, and is returned. The run may be over.
pub fn resolve(tx: &mut Tx, actor: &Actor, name: &str, answer: Option<&str>) -> Result<String> {
    let source = tx.run.ledger()?;
    let open: Vec<String> =
        Ledger::parse(&source).questions().iter().map(|item| item.text()).collect();
    let (wanted, words) = (number(name).or(name.parse().ok()), text::fold(name).to_lowercase());
    // A place in the list is never mixed up with an id, or a repeat would resolve another question.
    let by_place = number(name).is_none() && open.iter().all(|question| number(question).is_none());
    let fits = |(at, question): &(usize, &String)| match wanted {
        Some(wanted) if by_place => *at as u32 + 1 == wanted,
        Some(wanted) => number(question) == Some(wanted),
        None => question.to_lowercase().contains(&words),
    };
    let fitting: Vec<&String> =
        open.iter().enumerate().filter(fits).map(|(_, question)| question).collect();
    let question = match fitting[..] {
        [only] if only.starts_with(WAITING) => {
            return Err(Error::new(Code::WrongState, "that is what the run waits for")
                .hint("Only a person replies to it; `banyan status` says how."));
        }
        [only] => only.clone(),
        [] => {
            return Err(Error::new(Code::NotFound, format!("no open question fits {name:?}"))
                .hint("`banyan status` lists them."));
        }
        _ => {
            return Err(Error::usage(format!("{name:?} fits {} open questions", fitting.len()))
                .hint("Give its id, or more of its words."));
        }
    };
    tx.edit(Edit::DropQuestion { text: question.clone(), whole: true });
    tx.log(
        actor,
        format!(
            "resolved {question}{}",
            answer.map(|answer| format!(" Answer: {answer}")).unwrap_or_default()
        ),
    );
    Ok(question)
}
