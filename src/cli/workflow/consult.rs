//! Asks the person at the terminal about a run that waits.

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use crate::cli::{output, render};
use crate::engine::execution::Execution;
use crate::flow::decide::Ruling;
use crate::flow::shown::shown;
use crate::model::{Code, Result};
use crate::process::Cancel;
use crate::run::Offer;

/// Whether the run can go on. False leaves it waiting.
pub fn consult(execution: &Execution) -> Result<bool> {
    let context = &execution.context;
    let state = context.run.state()?;
    let Some(waiting) = &state.waiting else { return Ok(false) };
    output::warn(&format!("\n{}\n", render::waiting(waiting, shown(context)?.as_deref())));
    while let Some(ruling) = ask(waiting.kind.offers(), &context.cancel) {
        let Err(refusal) = execution.decide(&ruling) else { return Ok(true) };
        if refusal.code == Code::Stale {
            output::warn(&format!("Not done: {refusal}. Checking it again."));
            return execution.recheck().map(|()| true);
        }
        if context.run.state()?.waiting != state.waiting {
            return Err(refusal);
        }
        let hint = refusal.hint.as_deref().unwrap_or_default();
        output::warn(&format!("Not done: {refusal}. {hint}\nThe run still waits."));
    }
    Ok(false)
}

fn ask(offers: &[Offer], cancel: &Cancel) -> Option<Ruling> {
    if offers.contains(&Offer::Answer) {
        return read_line("Your answer (empty to decide later): ", cancel).map(Ruling::Answer);
    }
    let takes_feedback = offers.contains(&Offer::Reject);
    let (question, reminder) = match takes_feedback {
        true => (
            "Approve? [y]es, [n]o with feedback, or empty to decide later: ",
            "Type y, n or nothing.",
        ),
        false => ("Approve? [y]es, or empty to decide later: ", "Type y or nothing."),
    };
    loop {
        match read_line(question, cancel)?.to_lowercase().as_str() {
            "y" | "yes" => return Some(Ruling::Approve),
            "n" | "no" if takes_feedback => {
                return read_line("What should change? ", cancel).map(Ruling::Reject);
            }
            "n" | "no" => return None,
            _ => output::warn(reminder),
        }
    }
}

/// `None` for an empty line, the end of input or Ctrl-C.
fn read_line(question: &str, cancel: &Cancel) -> Option<String> {
    let _ = write!(std::io::stderr(), "{question}");
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
    while !cancel.is_cancelled() {
        if let Ok(line) = receiver.recv_timeout(Duration::from_millis(50)) {
            return Some(line?.ok()?.trim().to_owned()).filter(|line| !line.is_empty());
        }
    }
    None
}
