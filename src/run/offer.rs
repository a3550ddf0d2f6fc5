//! What a person may say to each kind of wait. Whatever shows a wait asks here, so that nothing is
//! offered and then refused.

use super::waiting::WaitKind;

/// A reply that a wait takes. Any run can be killed as well.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Offer {
    Approve,
    Reject,
    Answer,
}

impl Offer {
    /// The words after `banyan`.
    pub fn usage(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::Reject => "reject --feedback TEXT",
            Self::Answer => "answer TEXT",
        }
    }
}

impl WaitKind {
    /// Never empty, and the usual reply comes first.
    pub fn offers(self) -> &'static [Offer] {
        match self {
            Self::Question => &[Offer::Answer],
            // No unit made these changes, so there is nobody to send them back to.
            Self::Unreceipted => &[Offer::Approve],
            Self::Approval
            | Self::Checkpoint
            | Self::Weakened
            | Self::Security
            | Self::Conflict
            | Self::Discarded
            | Self::Unowned
            | Self::Unseen
            | Self::Files
            | Self::Blocked => &[Offer::Approve, Offer::Reject],
        }
    }

    /// The offers as a sentence. Where one can say yes, killing the run is the last way to say no.
    pub fn how_to_reply(self) -> String {
        let commands: Vec<String> =
            self.offers().iter().map(|offer| format!("`banyan {}`", offer.usage())).collect();
        let or_kill = match self.offers().contains(&Offer::Approve) {
            true => " or `banyan kill --reason TEXT`",
            false => "",
        };
        format!("Reply with {}{or_kill}.", commands.join(", "))
    }
}
