//! What a person can do to the open run from the view.

use crate::run::Offer;

/// One thing that a key does to a run.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyAction {
    Approve,
    Reject,
    Answer,
    Resume,
    /// `resume` on a waiting run, which takes in what a person has edited meanwhile.
    Recheck,
    Stop,
    Kill,
}

/// An act that waits for a yes, or for its words.
pub struct PendingAction {
    pub act: KeyAction,
    /// Of the page that was on the screen when the prompt opened.
    pub seal: Option<String>,
    pub typed: String,
}

impl From<Offer> for KeyAction {
    fn from(offer: Offer) -> Self {
        match offer {
            Offer::Approve => Self::Approve,
            Offer::Reject => Self::Reject,
            Offer::Answer => Self::Answer,
        }
    }
}

impl KeyAction {
    /// Its key, its name and its question.
    pub fn words(self) -> (char, &'static str, &'static str) {
        match self {
            Self::Approve => ('a', "approve", "Approve what is shown above?"),
            Self::Reject => ('r', "reject", "What should change?"),
            Self::Answer => ('a', "answer", "Your answer:"),
            Self::Resume => ('c', "resume", ""),
            Self::Recheck => ('c', "recheck", ""),
            Self::Stop => ('s', "stop", "Stop the run? It can be resumed."),
            Self::Kill => ('x', "kill", "Kill the run for good. Why?"),
        }
    }

    pub fn takes_text(self) -> bool {
        matches!(self, Self::Reject | Self::Answer | Self::Kill)
    }
}
