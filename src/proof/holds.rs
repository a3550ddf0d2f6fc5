//! Where a unit waits for a person. A hold follows from the unit's record, so no crash loses one,
//! and an approval is bound to the very change that was shown.

use crate::markdown::{code, listed};
use crate::model::{Checkpoint, Code, Error, Remark, RunStatus, sha256, text};
use crate::run::{FileRequest, Phase, Ran, Receipt, State, Tx, Unit, WaitKind};
use crate::workspace::Config;

/// One reason for which a unit waits, as a person is shown it.
pub struct Hold {
    pub kind: WaitKind,
    pub reason: String,
    pub details: Vec<String>,
    /// Of what is approved, and never of the words.
    pub hash: String,
}

/// The first thing about the unit that a person has yet to approve.
pub fn of(state: &State, config: &Config, unit: &Unit) -> Option<Hold> {
    if let Some(FileRequest { files, reason }) =
        unit.request.as_ref().filter(|_| unit.is_under_way())
    {
        let (id, named) = (&unit.card.id, text::list(files.iter().map(code), 20));
        return Some(Hold {
            kind: WaitKind::Files,
            reason: format!("{id} needs {named}, beyond its card"),
            details: vec![reason.clone()],
            hash: sha256(format!("{id} {files:?}")),
        });
    }
    let receipt = unit.receipts.last().filter(|_| unit.is_under_way())?;
    let hold =
        |(kind, reason, details)| Hold { kind, reason, details, hash: hash(unit, receipt, kind) };
    let mut holds = grounds(state, config, unit, receipt).into_iter().map(hold);
    holds.find(|hold| !is_approved(unit, receipt, hold.kind))
}

fn hash(unit: &Unit, receipt: &Receipt, kind: WaitKind) -> String {
    let names =
        |paths: &[crate::model::RepoPath]| Vec::from_iter(paths.iter().cloned().map(String::from));
    let facts = match kind {
        // Whatever the unit goes on to do, the loss is the same.
        WaitKind::Discarded => {
            return sha256(format!("{} {:?}", unit.card.id, names(&receipt.discarded)));
        }
        WaitKind::Weakened => vec![receipt.weakened_sha256.clone()],
        WaitKind::Unowned => [vec![receipt.id.clone()], names(&receipt.unowned)].concat(),
        WaitKind::Unseen => names(&[&receipt.ignored_but_needed[..], &unit.would_lose].concat()),
        WaitKind::Conflict => names(&unit.conflicts),
        _ => Vec::new(),
    };
    bound_to(unit, receipt, kind, &facts)
}

fn bound_to(unit: &Unit, receipt: &Receipt, kind: WaitKind, facts: &[String]) -> String {
    let (id, card, change) = (&unit.card.id, &receipt.card_sha256, &receipt.change_sha256);
    sha256(format!("{id} {} {card} {change} {facts:?}", text::word(&kind)))
}

fn is_approved(unit: &Unit, receipt: &Receipt, kind: WaitKind) -> bool {
    // Release 0.1.0 bound these two to the lines that it showed, which its receipts still have.
    let released = unit.receipts.iter().filter_map(|it| match kind {
        _ if (&it.card_sha256, &it.change_sha256)
            != (&receipt.card_sha256, &receipt.change_sha256) =>
        {
            None
        }
        WaitKind::Weakened => Some(bound_to(unit, it, kind, &it.weakened)),
        WaitKind::Security => Some(bound_to(unit, it, kind, &it.sensitive)),
        _ => None,
    });
    kind != WaitKind::Blocked
        && released.chain([hash(unit, receipt, kind)]).any(|hash| unit.approved.contains(&hash))
}

/// Whether its last verify found a person's work discarded, and nobody has answered that yet.
pub fn has_discarded(unit: &Unit) -> bool {
    let is_unanswered = |last: &Receipt| {
        !last.discarded.is_empty() && !is_approved(unit, last, WaitKind::Discarded)
    };
    let is_checked = unit.start.as_ref().is_some_and(|start| start.verified_at.is_some());
    is_checked
        && !unit.claimed
        && !unit.sent_back
        && unit.receipts.last().is_some_and(is_unanswered)
}

/// A unit outside a workflow gets no review.
pub fn owes_review(state: &State, config: &Config, unit: &Unit) -> bool {
    state.flow.as_ref().is_some_and(|flow| flow.is_reviewed(config))
        && unit.receipts.last().is_some_and(|receipt| receipt.review.is_none())
}

pub fn review_needed(name: &str) -> Error {
    Error::new(Code::ReviewNeeded, format!("{name} has passed its mechanical gate, and needs a reviewer's verdict"))
        .hint(format!("Have another agent run `banyan review submit {name} --verdict pass|flag --summary TEXT --as NAME`."))
}

/// A hold's kind, reason and details.
type Ground = (WaitKind, String, Vec<String>);

fn grounds(state: &State, config: &Config, unit: &Unit, receipt: &Receipt) -> Vec<Ground> {
    let id = &unit.card.id;
    let stops_at = |point| unit.card.checkpoint == Some(point);
    let checkpoint = |reason| {
        let accepted =
            unit.accepted.iter().map(|path| format!("{} is an accepted stray", code(path)));
        (
            WaitKind::Checkpoint,
            reason,
            receipt.commands.iter().map(Ran::describe).chain(accepted).collect(),
        )
    };
    match unit.phase {
        // A driven run fails instead, and `resume` is the person's word.
        Phase::Blocked if !state.is_driven() => {
            vec![(WaitKind::Blocked, format!("{id} has no correction left"), unit.faults())]
        }
        Phase::Applied | Phase::Verified if has_discarded(unit) => {
            vec![discarded(state, unit, receipt)]
        }
        Phase::Applied if unit.red.as_ref() == Some(&receipt.id) && stops_at(Checkpoint::Test) => {
            vec![checkpoint(format!(
                "{id} is at its test checkpoint: the new tests fail, as they should"
            ))]
        }
        Phase::Verified if !unit.conflicts.is_empty() => conflict(unit).into_iter().collect(),
        Phase::Verified => {
            let mut grounds = vec![
                unowned(unit, receipt),
                (
                    WaitKind::Weakened,
                    format!("{id} {}", gist(&receipt.holds)),
                    shown_holds(receipt),
                ),
                (
                    WaitKind::Security,
                    format!("{id} changed security-class files"),
                    receipt.sensitive.clone(),
                ),
                unseen(unit, receipt),
            ];
            grounds.retain(|(_, _, lines)| !lines.is_empty());
            // With no red to stop at, a test checkpoint waits here too.
            let stops =
                stops_at(Checkpoint::Done) || stops_at(Checkpoint::Test) && unit.red.is_none();
            if stops && !owes_review(state, config, unit) {
                grounds.push(checkpoint(format!("{id} is verified, and at its checkpoint")));
            }
            grounds
        }
        _ => Vec::new(),
    }
}

/// What a change is held for, in words that accuse it of no more than was found.
pub fn gist(holds: &[Remark]) -> &'static str {
    let all =
        |kinds: &[&str]| !holds.is_empty() && holds.iter().all(|it| kinds.contains(&&*it.kind));
    if all(&["failing-before"]) {
        "broke nothing, but the tests that failed before still fail"
    } else if all(&["old-tests-fail"]) {
        "passes, but only with the tests as it changed them"
    } else if all(&["failing-before", "unverified", "test-not-run", "no-assertion", "stub"]) {
        "passes, but that does not show that it works"
    } else {
        "passes, but it weakened the tests"
    }
}

/// Release 0.1.0 stored only the lines.
fn shown_holds(receipt: &Receipt) -> Vec<String> {
    match receipt.holds.is_empty() {
        true => receipt.weakened.clone(),
        false => receipt.holds.iter().flat_map(|hold| hold.lines(20)).collect(),
    }
}

fn discarded(state: &State, unit: &Unit, receipt: &Receipt) -> Ground {
    let (id, files) = (&unit.card.id, &receipt.discarded);
    let words = ["banyan".into(), "restore".into()]
        .into_iter()
        .chain(files.iter().map(ToString::to_string));
    let way_back = match unit.start.iter().any(|start| state.is_own_worktree(&start.worktree)) {
        true => {
            "That was in its own worktree, so your files are untouched. Reject to have it fixed."
                .into()
        }
        false => format!(
            "{} brings it back; approve after that.",
            code(crate::model::Argv(words.collect()))
        ),
    };
    let reason = format!("{id} discarded your uncommitted work in {}", listed(files));
    (
        WaitKind::Discarded,
        reason,
        vec![way_back, "To go on without that work, approve as it is.".into()],
    )
}

fn unowned(unit: &Unit, receipt: &Receipt) -> Ground {
    let (id, files) = (&unit.card.id, listed(&receipt.unowned));
    let choice = "Approve if that was you: the change stays, as yours. Reject to have the builder undo it. \
        `banyan restore` lists what you can get back.";
    let details = receipt.unowned.first().map(|_| choice.into());
    let reason = format!("{files} changed while a command of {id} ran, and is not among its files");
    (WaitKind::Unowned, reason, Vec::from_iter(details))
}

fn unseen(unit: &Unit, receipt: &Receipt) -> Ground {
    let needed = receipt.ignored_but_needed.iter().map(|path| {
        format!("git ignores {}, so no commit or fresh clone will have it", code(path))
    });
    let lost = unit.would_lose.iter().map(|path| {
        format!("{} has lines that a filter hides from git, and the unit's version lacks them; once you approve, only `banyan restore` has them", code(path))
    });
    let reason = format!("{} involves something that git does not see", unit.card.id);
    (WaitKind::Unseen, reason, needed.chain(lost).collect())
}

fn conflict(unit: &Unit) -> Option<Ground> {
    let (id, worktree) = (&unit.card.id, unit.start.as_ref()?.worktree.as_ref()?);
    let (place, files) = (code(worktree.display()), listed(&unit.conflicts));
    let reason = match unit.conflicts.iter().any(|it| {
        crate::git::is_repository(&worktree.join(it.as_path()))
            || worktree.join(it.as_path()).read_dir().is_ok_and(|mut it| it.next().is_none())
    }) {
        true => format!("{files} cannot be applied for {id}: Banyan writes into no submodule"),
        false => format!("{files} changed in your tree while {id} was built"),
    };
    let details = vec![
format!("Nothing was overwritten. The unit's work is in {place}."),
"Put those files back, or make them the same as the unit's, and approve; or reject, to build it again on your edits.".into(),
];
    Some((WaitKind::Conflict, reason, details))
}

/// Makes the run wait for the first unit that is held, and no longer for one that is not.
pub fn raise(tx: &mut Tx, config: &Config) {
    let state = &tx.state;
    let for_hold = state.waiting.as_ref().is_some_and(|on| on.kind.is_hold());
    if state.status.is_final()
        || state.status.is_stopped()
        || state.waiting.is_some() && !for_hold
        || !state.is_building()
    {
        return;
    }
    let held = state
        .units
        .under_way()
        .find_map(|unit| Some((unit.card.id.clone(), of(state, config, unit)?)));
    match held {
        Some((_, hold))
            if state.waiting.as_ref().is_some_and(|on| on.hash.as_ref() == Some(&hold.hash)) => {}
        Some((id, hold)) => {
            tx.wait(hold.kind, &hold.reason, hold.details, Some(hold.hash)).unit = Some(id)
        }
        None if for_hold => tx.state.set_status(RunStatus::Running),
        None => {}
    }
}
