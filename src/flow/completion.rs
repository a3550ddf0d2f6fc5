//! The end of a run: the last look at the tree, and what the ledger says of it.

use crate::git::paths;
use crate::history::{self, Judge};
use crate::lessons::solutions;
use crate::markdown::listed;
use crate::model::{Code, Error, Result, RunStatus, sha256, text};
use crate::proof::commit;
use crate::proof::{both_ways, branch, combined, unreceipted};
use crate::run::{Context, Phase, Size, WaitKind};
use crate::team::delegation;

/// Completes the run, unless a change with no receipt must be shown to a person first.
pub fn complete(context: &Context) -> Result<()> {
    let state = context.run.state()?;
    // A review that has fixed nothing answers for no file.
    if state.flow()?.panel.is_some() && state.units.is_empty() {
        return context.run.update(|tx| {
            tx.state.set_status(RunStatus::Completed);
            tx.note("review completed");
            Ok(())
        });
    }
    branch::require_same(context)?;
    combined::check(context)?;
    let judge = history::judge(context)?;
    let unreceipted = unreceipted::paths_of(&judge.unreceipted());
    if must_ask(context, &judge)? {
        return Ok(());
    }
    if judge.state.isolation().is_some() {
        close_branch(context)?;
    }
    context.run.update(|tx| {
        tx.state.set_status(RunStatus::Completed);
        history::hand_on(context, tx);
        let proven = tx.state.units.in_phase(Phase::Complete).count();
        let usage = tx.state.usage();
        let spent = if usage.tokens > 0 { format!("; {usage}") } else { String::new() };
        tx.note(format!("run completed: {} proven{spent}", text::count(proven, "unit")));
        if !unreceipted.is_empty() {
            tx.note(format!("no receipt covers the changes to {}", listed(&unreceipted)));
        }
        if let Some(unclosed) = delegation::unclosed(&tx.state) {
            tx.note(unclosed);
        }
        let staged = solutions::candidates(tx.run);
        if !staged.is_empty() {
            tx.note(format!(
                "waiting for promotion with `banyan solutions promote`: {}",
                text::list(staged, 10)
            ));
        }
        Ok(())
    })
}

/// Makes the run wait if the changes of its time, taken together, hold something that no unit was
/// held for.
fn must_ask(context: &Context, judge: &Judge) -> Result<bool> {
    let (flow, (outside, hash)) = (judge.state.flow()?, unreceipted::concerns(context, judge)?);
    let approved = flow.approved_unreceipted.as_ref();
    let wait = |reason: &str, lines, hash| {
        context.run.update(|tx| {
            tx.wait(WaitKind::Unreceipted, reason, lines, Some(hash));
            Ok(true)
        })
    };
    let whole =
        flow.baseline.as_ref().zip(flow.closing.as_ref()).map(|(old, new)| (&old.tree, &new.tree));
    let trees = sha256(format!("{hash} {:?}", whole.map(|(old, new)| [old.id(), new.id()])));
    let vouch =
        |files| context.run.update(|tx| tx.state.flow_mut().map(|flow| flow.vouched = files));
    if let Some((old, new)) = whole.filter(|_| approved == Some(&trees)) {
        return vouch(paths(&context.git.diff(old, new)?)).map(|()| false);
    }
    if !outside.is_empty() {
        if !unreceipted::is_approved(approved, &outside, &hash) {
            return wait(
                "changes outside every unit weaken the tests or are security-class",
                outside,
                hash,
            );
        }
        vouch(unreceipted::paths_of(
            &[judge.unreceipted(), judge.during_other_checks()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>(),
        ))?;
    }
    let holds = both_ways::whole_run(context, &*context.run.state()?)?;
    if holds.is_empty() {
        return Ok(false);
    }
    let lines = holds.iter().flat_map(|hold| hold.lines(20)).collect();
    wait(&format!("the run as a whole {}", crate::proof::holds::gist(&holds)), lines, trees)
}

/// Commits what is left, and notes the size of the whole.
fn close_branch(context: &Context) -> Result<()> {
    let (git, refusal) = (&context.git, commit::insist(context)?);
    let state = context.run.state()?;
    if let Some(refusal) = refusal.as_ref().filter(|_| !state.is_unattended()) {
        return Err(Error::new(Code::CommitRefused, format!("the run is proven, but {refusal}"))
            .hint("Fix what git or its hook names, then run `banyan resume`; the work is kept."));
    }
    let (tree, draft) = match refusal {
        Some(_) => {
            let tree = commit::whole_tree(context)?;
            context.keep(&tree)?;
            (tree.clone(), Some(git.bookkeeping_commit(&tree, &[git.head()?])?))
        }
        None => (git.tree_of("HEAD")?, None),
    };
    let base = state.isolation().and_then(|it| it.base.as_deref()).unwrap_or("HEAD");
    let (files, added, removed) = git.count_lines(&git.tree_of(base)?, &tree)?;
    context.run.update(|tx| {
        refusal.iter().for_each(|refusal| commit::owe(tx, &refusal.message));
        let isolation = tx.state.isolation_mut()?;
        (isolation.size, isolation.draft) = (Some(Size { files, added, removed }), draft);
        Ok(())
    })
}
