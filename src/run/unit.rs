//! A unit with a card: how far it has come, and the receipts that say so.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::receipt::{Ran, Receipt, Stage};
use crate::boundary::Boundary;
use crate::git::{Side, Tree};
use crate::ledger::Cells;
use crate::model::{self, Actor, Card, RepoPath, Result, RowStatus, RunPath, Tdd, Time};

/// One card's progress. It is stored, so a new field here or below needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub card: Card,
    pub owner: Actor,
    pub phase: Phase,
    /// The status that its owner gave the row, until the unit next moves.
    pub marked: Option<RowStatus>,
    pub artifact: Option<String>,
    pub start: Option<Start>,
    pub corrections_left: u32,
    /// Since they were last given.
    #[serde(default)]
    pub corrections_used: u32,
    /// Its builder's last words.
    #[serde(default)]
    pub said: String,
    /// What Banyan itself has to tell its builder.
    #[serde(default)]
    pub notices: Vec<String>,
    /// The files that its builder has asked for, and the entries that it has been granted.
    pub request: Option<FileRequest>,
    #[serde(default)]
    pub granted: Vec<String>,
    /// The hash of the change whose refused commit its builder was last told of.
    pub refused_change: Option<String>,
    /// Its builder has stopped, and the claim has not been checked yet.
    pub claimed: bool,
    /// A reviewer or a person wants more work, whatever the checks say.
    pub sent_back: bool,
    pub feedback: Vec<String>,
    /// The receipt in which its new tests were seen to fail.
    pub red: Option<String>,
    /// Stray files that its owner took on.
    pub accepted: Vec<RepoPath>,
    /// The hashes of the holds that a person approved.
    pub approved: Vec<String>,
    pub ended: Option<Time>,
    /// Its files that the user edited while it was built in a worktree of its own.
    pub conflicts: Vec<RepoPath>,
    /// Its files that hold lines of the user's which git does not see, and which its version lacks.
    #[serde(default)]
    pub would_lose: Vec<RepoPath>,
    /// Its commit was refused once, so a second refusal stops the run.
    #[serde(default)]
    pub commit_refused: bool,
    pub receipts: Vec<Receipt>,
    pub commit: Option<String>,
}

/// The arguments of `request_files`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")] // The doc line is no part of the tool that a model is given.
pub struct FileRequest {
    /// Exact paths or `dir/**`, from the repository's top.
    pub files: Vec<String>,
    /// Why the unit cannot be done without them.
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Pending,
    /// The card was checked and the tree snapshotted.
    Validated,
    /// A change was recorded.
    Applied,
    Verified,
    Complete,
    /// No correction is left.
    Blocked,
    Abandoned,
}

impl Phase {
    /// Past its start, and not over.
    pub(super) fn is_open(self) -> bool {
        matches!(self, Self::Validated | Self::Applied | Self::Verified | Self::Blocked)
    }

    /// Every move under one plan. Those back to `Pending` are rollbacks.
    fn leads_to(self, next: Self) -> bool {
        use Phase::*;
        let allowed: &[Self] = match self {
            Pending => &[Validated, Pending],
            Validated => &[Applied, Pending],
            Applied => &[Applied, Verified, Blocked, Pending],
            Verified => &[Complete, Applied, Blocked, Pending],
            Blocked => &[Applied, Blocked, Pending],
            Complete => &[Pending],
            Abandoned => &[Abandoned],
        };
        allowed.contains(&next)
    }
}

/// Where and on what a unit began.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub time: Time,
    pub tree: Tree,
    pub head: String,
    /// `None` for the main checkout.
    pub worktree: Option<PathBuf>,
    /// How many spans its worktree's history had then, and when its last receipt was written.
    #[serde(default)]
    pub at: usize,
    pub verified_at: Option<usize>,
    /// The files that held a person's uncommitted work, each with what `HEAD` and the index held.
    #[serde(default)]
    pub theirs: BTreeMap<RepoPath, Vec<Side>>,
    /// Where the list of what git ignored is stored, if that was anything.
    pub ignored: Option<RunPath>,
    /// The commands before any change, for `modifying-tested-code`.
    pub before: Vec<Ran>,
    /// Under `--commit`, those of the unit's files that already held uncommitted work.
    pub dirty: Vec<RepoPath>,
}

impl Unit {
    pub fn new(card: Card, owner: Actor) -> Self {
        Self {
            card,
            owner,
            phase: Phase::Pending,
            marked: None,
            artifact: None,
            start: None,
            corrections_left: 1,
            corrections_used: 0,
            said: String::new(),
            notices: Vec::new(),
            request: None,
            granted: Vec::new(),
            refused_change: None,
            claimed: false,
            sent_back: false,
            feedback: Vec::new(),
            red: None,
            accepted: Vec::new(),
            approved: Vec::new(),
            ended: None,
            conflicts: Vec::new(),
            would_lose: Vec::new(),
            commit_refused: false,
            receipts: Vec::new(),
            commit: None,
        }
    }

    pub fn boundary(&self) -> Result<Boundary> {
        Boundary::new(&self.card.files)
    }

    /// The card's files, those that it was granted, and the strays that it accepted.
    pub fn files(&self) -> Result<Boundary> {
        Boundary::new(self.entries())
    }

    pub fn entries(&self) -> impl Iterator<Item = String> {
        let accepted = self.accepted.iter().map(|path| String::from_utf8_lossy(path.as_bytes()));
        self.card.files.iter().chain(&self.granted).cloned().chain(accepted.map(String::from))
    }

    pub fn card_hash(&self) -> String {
        self.card.hash()
    }

    pub fn enter(&mut self, phase: Phase) {
        debug_assert!(self.phase.leads_to(phase), "{:?} to {phase:?}", self.phase);
        (self.phase, self.marked) = (phase, None);
    }

    /// The unit under a new plan. Work that is in the tree is judged again from its first snapshot.
    /// Once a later unit has built on it, it stays finished unless the card asks for other work.
    pub fn with_card(self, card: &Card, is_last_started: bool) -> Self {
        let Card { files, acceptance, tdd, .. } = &self.card;
        let is_same_work = (files, acceptance, tdd) == (&card.files, &card.acceptance, &card.tdd);
        let phase = match self.phase {
            phase if self.card == *card && phase != Phase::Abandoned => phase,
            Phase::Complete if !is_last_started && is_same_work => Phase::Complete,
            Phase::Complete if is_last_started => Phase::Applied,
            phase if phase != Phase::Complete && self.start.is_some() => Phase::Applied,
            _ => {
                return Self {
                    card: card.clone(),
                    phase: Phase::Pending,
                    start: None,
                    red: None,
                    ..self
                };
            }
        };
        Self { card: card.clone(), phase, ..self }
    }

    /// Back to before its start. That is no way round a spent correction, nor back into a plan.
    pub fn unstart(&mut self) {
        self.enter(if matches!(self.phase, Phase::Blocked | Phase::Abandoned) {
            self.phase
        } else {
            Phase::Pending
        });
        (self.start, self.red, self.ended, self.claimed) = (None, None, None, false);
        (self.conflicts, self.would_lose, self.commit_refused, self.request) = Default::default();
    }

    /// Has the work checked again as it stands, with no builder first. A red must be seen anew.
    pub fn claim_again(&mut self) {
        if self.receipts.last().is_some_and(|last| Some(&last.id) == self.red.as_ref()) {
            self.red = None;
        }
        self.enter(Phase::Applied);
        self.claimed = true;
    }

    pub fn give_corrections(&mut self, count: u32) {
        (self.corrections_left, self.corrections_used) = (count, 0);
    }

    /// Spends a correction, or blocks the unit. Returns the words for the log.
    pub fn fall_short(&mut self) -> &'static str {
        let is_repeated = self.corrections_used > 0
            && matches!(&self.receipts[..], [.., before, last]
                if (&before.change_sha256, &before.faults) == (&last.change_sha256, &last.faults));
        if self.corrections_left == 0 || is_repeated {
            self.enter(Phase::Blocked);
            return match self.corrections_left {
                0 => ", and it has no correction left",
                _ => ", twice on the same files",
            };
        }
        (self.corrections_left, self.corrections_used) =
            (self.corrections_left - 1, self.corrections_used + 1);
        self.enter(Phase::Applied);
        match (self.corrections_used, self.corrections_left) {
            (1, 0) => ", and it gets its one correction",
            (_, 0) => ", and it gets its last correction",
            _ => ", and it gets a correction",
        }
    }

    pub fn next_receipt_id(&self) -> String {
        format!("{}-{}", self.card.id, self.receipts.len() + 1)
    }

    /// Its next receipt, as yet with no command and nothing against it.
    pub fn next_receipt(
        &self,
        by: &Actor,
        (before, after): (Tree, Tree),
        change_sha256: String,
    ) -> Receipt {
        Receipt {
            id: self.next_receipt_id(),
            time: model::now(),
            by: by.clone(),
            stage: self.stage(),
            card_sha256: self.card_hash(),
            change_sha256,
            tree_before: before,
            tree_after: after,
            passed: true,
            changed: Vec::new(),
            strays: Vec::new(),
            by_products: Vec::new(),
            commands: Vec::new(),
            faults: Vec::new(),
            weakened: Vec::new(),
            sensitive: Vec::new(),
            weakened_sha256: String::new(),
            unowned: Vec::new(),
            discarded: Vec::new(),
            ignored: Vec::new(),
            ignored_but_needed: Vec::new(),
            evidence: Default::default(),
            holds: Vec::new(),
            notes: Vec::new(),
            compared: Vec::new(),
            review: None,
        }
    }

    /// What its next verify must see.
    pub fn stage(&self) -> Stage {
        if self.card.tdd == Tdd::NewFeature && self.red_receipt().is_none() {
            Stage::Red
        } else {
            Stage::Green
        }
    }

    /// A red counts only while the card still has a command that failed in it.
    pub fn red_receipt(&self) -> Option<&Receipt> {
        let red = self.receipts.iter().find(|receipt| Some(&receipt.id) == self.red.as_ref())?;
        let still_proves = |ran: &Ran| !ran.passed() && self.card.verify.contains(&ran.argv);
        red.commands.iter().any(still_proves).then_some(red)
    }

    /// What the checks or the reviewer last held against it.
    pub fn faults(&self) -> Vec<String> {
        let Some(receipt) = self.receipts.last() else { return Vec::new() };
        let flags = receipt
            .review
            .iter()
            .filter(|verdict| !verdict.passed)
            .flat_map(|verdict| &verdict.reasons);
        receipt
            .faults
            .iter()
            .cloned()
            .chain(flags.map(|reason| format!("the reviewer flagged it: {reason}")))
            .collect()
    }

    /// Started, and neither finished nor given up.
    pub fn is_under_way(&self) -> bool {
        self.phase.is_open() && self.marked != Some(RowStatus::Abandoned)
    }

    /// Whether it was started in this worktree, given as a run stores it.
    pub fn is_in(&self, place: &Option<PathBuf>) -> bool {
        self.start.as_ref().is_some_and(|start| start.worktree == *place)
    }

    pub fn row_status(&self) -> RowStatus {
        if let Some(marked) = self.marked {
            return marked;
        }
        match self.phase {
            Phase::Pending => RowStatus::Pending,
            Phase::Validated | Phase::Applied | Phase::Verified => RowStatus::InProgress,
            Phase::Complete => RowStatus::Done,
            Phase::Blocked => RowStatus::Blocked,
            Phase::Abandoned => RowStatus::Abandoned,
        }
    }

    /// The row that the ledger should show. Unless one is named, its artifact is the latest check's output.
    pub fn cells(&self) -> Cells {
        let proof = self.receipts.last().and_then(|receipt| receipt.commands.last());
        Cells {
            unit: self.card.id.to_string(),
            owner: self.owner.to_string(),
            status: self.row_status().to_string(),
            artifact: self
                .artifact
                .clone()
                .or(proof.map(|ran| ran.output.to_string()))
                .unwrap_or("-".into()),
        }
    }
}
