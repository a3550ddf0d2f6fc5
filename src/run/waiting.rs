//! What a run waits for a person to decide.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Slug, UnitId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    pub kind: WaitKind,
    pub step: Option<Slug>,
    pub unit: Option<UnitId>,
    pub reason: String,
    /// The questions asked, or the lines that a person should look at.
    pub details: Vec<String>,
    /// The hash of what is shown. An approval holds for that alone.
    pub hash: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WaitKind {
    Approval,
    Question,
    Checkpoint,
    Weakened,
    Security,
    Conflict,
    Blocked,
    /// Changes outside every unit, at the end of the run.
    Unreceipted,
    /// A unit deleted a person's uncommitted work, or put it back to what git has.
    Discarded,
    /// Files beyond the card changed while a builder's command ran, perhaps by a person's hand.
    Unowned,
    /// A unit's work involves something that git does not see.
    Unseen,
    /// A builder asks for files beyond its card.
    Files,
}

impl Waiting {
    /// The unit whose change is shown for approval.
    pub fn shown_unit(&self) -> Option<&UnitId> {
        self.unit.as_ref().filter(|_| {
            self.kind.is_hold() && !matches!(self.kind, WaitKind::Blocked | WaitKind::Files)
        })
    }
}

impl WaitKind {
    /// Whether it follows from a unit's record.
    pub fn is_hold(self) -> bool {
        !matches!(self, Self::Approval | Self::Question | Self::Unreceipted)
    }
}
