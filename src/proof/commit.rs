//! Commits a proven unit's own files, and finds what git's hooks changed meanwhile. On a run's own
//! branch it commits whatever else the run made too, and each commit says what `land` must know.

use super::both_ways;
use crate::git::{Tree, paths};
use crate::history::{self, is_litter};
use crate::markdown::{code, listed};
use crate::model::{Code, Error, RepoPath, Result, text};
use crate::run::{Context, Deferred, Owner, Phase, Reach, Receipt, State, Trailers, Tx, Unit};

/// The kind of what is deferred when the work could not be committed.
const OWED: &str = "commit";

/// How an attempt to commit ended.
pub enum Commit {
    Made(String),
    /// Why none was tried. The work is proven all the same.
    Skipped(String),
    /// By a hook, or for want of a signature.
    Refused(Error),
}

pub fn attempt(context: &Context, state: &State, unit: &Unit, receipt: &Receipt) -> Result<Commit> {
    if let Some(why) = obstacle(context, state, unit, receipt)? {
        if state.isolation().is_none() {
            context.run.leave_to_do(format!("commit {} yourself: {why}", unit.card.id))?;
        }
        return Ok(Commit::Skipped(why));
    }
    let (id, proof) = (&unit.card.id, text::list(unit.card.verify.iter().map(code), usize::MAX));
    let title = Some(text::clip(&unit.card.title, 72)).filter(|title| !title.is_empty());
    let title = title.unwrap_or(id.to_string());
    let mut message =
        format!("{title}\n\nUnit {id} of run {}, verified by {proof}.", context.run.id);
    // A lock file is a by-product, but a manifest that is committed without it does not install.
    let (locks, mut files) = (context.config.lock_files(), receipt.changed.clone());
    if files.iter().any(|path| crate::scratch::is_manifest(path.as_path())) {
        let is_theirs = |path| unit.start.iter().any(|start| start.dirty.contains(path));
        let own = receipt.by_products.iter().filter(|it| locks.is_match(it.as_path()));
        files.extend(own.filter(|path| !is_theirs(path)).cloned());
    }
    if state.isolation().is_some() {
        message += &format!("\n\n{}", unsaid(context, state, Some(unit))?.render());
    }
    make(context, &files, &message, &format!("{id} was verified"))
}

fn make(context: &Context, files: &[RepoPath], message: &str, after_what: &str) -> Result<Commit> {
    let (git, message) = (&context.git, text::printable(message));
    let is_own = context.run.state()?.isolation().is_some();
    let ((before, made), after) =
        history::during(context, Owner::Hook, Reach::Everything, |now| {
            let made = if is_own {
                git.commit_from(now, files, &message)
            } else {
                git.commit_only(files, &message)
            };
            Ok((now.clone(), made))
        })?;
    let mut rewritten = paths(&git.diff(&before, &after)?);
    rewritten.retain(|path| files.contains(path) || !is_litter(&context.generated, path));
    rewritten.sort_by_key(|path| !files.contains(path));
    if !rewritten.is_empty() {
        context
            .run
            .note(format!("a git hook rewrote {} after {after_what}", listed(&rewritten)))?;
    }
    match made {
        Ok(Some(commit)) => Ok(Commit::Made(commit)),
        Ok(None) => Ok(Commit::Skipped("its changes are committed already".into())),
        Err(error) if error.code == Code::Cancelled => Err(error),
        Err(refusal) => Ok(Commit::Refused(refusal)),
    }
}

/// What the commits on the run's branch do not say yet. `unit` is about to be finished.
fn unsaid(context: &Context, state: &State, unit: Option<&Unit>) -> Result<Trailers> {
    let base = Vec::from_iter(state.isolation().and_then(|isolation| isolation.base.clone()));
    let said =
        Vec::from_iter(context.git.messages("HEAD", &base)?.iter().map(|it| Trailers::parse(it)));
    let is_open = |other: &&Unit| {
        !matches!(other.phase, Phase::Complete | Phase::Abandoned)
            && unit.is_none_or(|it| it.card.id != other.card.id)
    };
    let finished =
        state.units.in_phase(Phase::Complete).filter(|it| it.commit.is_none()).chain(unit);
    let mut trailers = Trailers {
        run: Some(context.run.id.to_string()),
        verify: finished.flat_map(|unit| unit.card.verify.clone()).collect(),
        deferred: state.deferred.iter().filter(|it| it.kind != OWED).cloned().collect(),
        vouched: both_ways::all_vouched(state)?,
        units_left: state.units.iter().filter(is_open).count(),
    };
    trailers.vouched.extend(
        unit.map(|unit| both_ways::vouched(state, unit)).transpose()?.into_iter().flatten(),
    );
    for earlier in &said {
        trailers.verify.retain(|it| !earlier.verify.contains(it));
        trailers.deferred.retain(|it| !earlier.deferred.contains(it));
        trailers.vouched.retain(|it| !earlier.vouched.contains(it));
    }
    Ok(trailers)
}

/// The changes in a run's own worktree that no commit has, without what checks and set-up left.
pub fn left_over(context: &Context) -> Result<Vec<RepoPath>> {
    let (git, judge, locks) = (&context.git, history::look(context)?, context.config.lock_files());
    let base = judge.state.isolation().and_then(|it| it.base.as_deref()).unwrap_or("HEAD");
    let is_manifest = |path: &RepoPath| {
        crate::scratch::is_manifest(path.as_path()) && !locks.is_match(path.as_path())
    };
    let has_manifest =
        git.diff(&git.tree_of(base)?, &judge.now)?.iter().any(|it| is_manifest(&it.path));
    let mut changes = git.diff(&git.tree_of("HEAD")?, &judge.now)?;
    changes.retain(|change| {
        let is_named = judge
            .state
            .units
            .iter()
            .flat_map(|it| it.receipts.last())
            .any(|it| it.changed.contains(&change.path));
        let is_archive = change.path.as_path().starts_with(".banyan")
            && !context.generated.is_match(change.path.as_path());
        let is_lock = has_manifest && locks.is_match(change.path.as_path());
        is_lock
            || is_named
            || is_archive
            || !judge.is_by_product(change) && !judge.is_as_found(&change.path)
    });
    Ok(paths(&changes))
}

/// At the end of an isolated run: what its steps wrote, and whatever has been deferred since its
/// last commit.
pub fn rest(context: &Context) -> Result<Commit> {
    let (state, files) = (context.run.state()?, left_over(context)?);
    let trailers = unsaid(context, &state, None)?;
    let last = context.git.messages("HEAD", &["HEAD^@".into()])?.concat();
    let is_all_said = trailers.deferred.is_empty() && trailers.vouched.is_empty();
    let says_unfinished =
        Some(Trailers::parse(&last)).is_some_and(|it| it.run == trailers.run && it.units_left > 0);
    if files.is_empty() && is_all_said && !says_unfinished {
        return Ok(Commit::Skipped("nothing is left".into()));
    }
    let objective = text::clip(state.flow()?.objective.lines().next().unwrap_or_default(), 72);
    let message =
        format!("{objective}\n\nThe rest of run {}.\n\n{}", context.run.id, trailers.render());
    if files.is_empty() {
        context.git.stage(&context.git.tree_of("HEAD")?)?;
        return Ok(context
            .git
            .commit_staged(&text::printable(&message))
            .map_or_else(Commit::Refused, Commit::Made));
    }
    make(context, &files, &message, "the last checks")
}

/// Whether the run left work uncommitted, for `land` to commit.
pub fn is_owed(state: &State) -> bool {
    state.deferred.iter().any(|deferred| deferred.kind == OWED)
}

/// Commits the `rest`, or returns git's refusal. A hook may mend a file and refuse, so it gets two
/// tries.
pub fn insist(context: &Context) -> Result<Option<Error>> {
    if let Commit::Refused(_) = rest(context)?
        && let Commit::Refused(refusal) = rest(context)?
    {
        return Ok(Some(refusal));
    }
    if is_owed(&*context.run.state()?) {
        context.run.update(|tx| {
            tx.state.deferred.retain(|deferred| deferred.kind != OWED);
            tx.note("committed the work that could not be committed earlier");
            Ok(())
        })?;
    }
    Ok(None)
}

/// Leaves the commit to `land`.
pub fn owe(tx: &mut Tx, refusal: &str) {
    if !is_owed(&tx.state) {
        tx.defer(Deferred::new(
            OWED,
            format!("it is not committed yet: {}", text::clip(refusal, 600)),
        ));
    }
}

/// The files of the run's last commit, with what is `left_over`.
pub fn whole_tree(context: &Context) -> Result<Tree> {
    let (git, left) = (&context.git, left_over(context)?);
    let committed = git.tree_of("HEAD")?;
    let mut changes = git.diff(&committed, &git.snapshot()?)?;
    changes.retain(|change| left.contains(&change.path));
    git.with_changes(&committed, &changes)
}

/// Commits what the run could not, now that a person is there.
pub fn make_up(context: &Context) -> Result<()> {
    if let Some(refusal) = insist(context)? {
        let place = context.git.top().display();
        return Err(Error::new(
            Code::CommitRefused,
            format!("run {} is proven, but {refusal}", context.run.id),
        )
        .hint(format!(
            "Fix what git or its hook names in {place}, then run `banyan land` again."
        )));
    }
    Ok(())
}

/// Why a commit of the unit's files would hold more than its work, or would not stand by itself.
fn obstacle(
    context: &Context,
    state: &State,
    unit: &Unit,
    receipt: &Receipt,
) -> Result<Option<String>> {
    if state.isolation().is_some() {
        return Ok(is_owed(state).then(|| "earlier work of the run could not be committed".into()));
    }
    let shared = history::judge(context)?.work(unit).shared;
    let dirty = unit.start.iter().flat_map(|start| &start.dirty);
    let theirs = Vec::from_iter(dirty.chain(&unit.accepted).chain(&shared));
    let mixed: Vec<RepoPath> =
        receipt.changed.iter().filter(|path| theirs.contains(path)).cloned().collect();
    if !mixed.is_empty() {
        return Ok(Some(format!(
            "{} already held uncommitted edits or lies outside its files, and a commit would take that along",
            listed(&mixed)
        )));
    }
    let needed = unit.card.depends_on.iter().filter_map(|id| state.unit(id).ok());
    for other in needed.filter(|other| other.commit.is_none()) {
        let uncommitted = context.git.uncommitted()?;
        if other
            .receipts
            .last()
            .iter()
            .flat_map(|it| &it.changed)
            .any(|it| uncommitted.contains(it))
        {
            return Ok(Some(format!("it builds on {}, which is not committed", other.card.id)));
        }
    }
    Ok(None)
}
