//! Gives a command's result on a tree, and runs nothing twice. A worktree is made only when a result
//! is wanted that nobody has yet.

use super::results::Outcome;
use super::trial::Trial;
use crate::git::Tree;
use crate::model::{Argv, Code, Error, Result};

type Opener<'a> = Box<dyn FnOnce(&Tree) -> Result<Trial> + 'a>;

/// Where the combinations of tests and code are run.
pub struct Bench<'a> {
    open: Option<Opener<'a>>,
    trial: Option<Trial>,
    /// Why some result could not be had in a worktree.
    pub unfit: Option<Error>,
    /// Results from where the work is done, which may differ from a worktree's.
    seen: Vec<(Tree, Outcome)>,
    tried: Vec<(Tree, Outcome)>,
}

fn find(known: &[(Tree, Outcome)], tree: &Tree, argv: &Argv) -> Option<Outcome> {
    known.iter().rfind(|(its, outcome)| its == tree && outcome.argv == *argv).map(|it| it.1.clone())
}

impl<'a> Bench<'a> {
    /// `open` makes a worktree that holds the tree which it is given.
    pub fn new(open: impl FnOnce(&Tree) -> Result<Trial> + 'a) -> Self {
        let (seen, tried) = Default::default();
        Self { open: Some(Box::new(open)), trial: None, unfit: None, seen, tried }
    }

    pub fn on(trial: Trial) -> Self {
        Self::new(|_| Ok(trial))
    }

    pub fn trial(&self) -> Option<&Trial> {
        self.trial.as_ref()
    }

    pub fn has_seen(&mut self, tree: &Tree, outcome: Outcome) {
        self.seen.push((tree.clone(), outcome));
    }

    /// A result that costs nothing. One from the worktree comes first, since it compares with others.
    pub fn known(&self, tree: &Tree, argv: &Argv) -> Option<Outcome> {
        find(&self.tried, tree, argv).or_else(|| find(&self.seen, tree, argv))
    }

    pub fn any(&mut self, tree: &Tree, argv: &Argv) -> Result<Option<Outcome>> {
        self.known(tree, argv).map_or_else(|| self.tried(tree, argv), |known| Ok(Some(known)))
    }

    /// The result in the worktree. `None` when no worktree can be made to hold that tree.
    pub fn tried(&mut self, tree: &Tree, argv: &Argv) -> Result<Option<Outcome>> {
        if let Some(known) = find(&self.tried, tree, argv) {
            return Ok(Some(known));
        }
        match self.attempt(tree, argv) {
            Err(error) if error.code == Code::Cancelled => Err(error),
            Err(error) => {
                self.unfit.get_or_insert(error);
                Ok(None)
            }
            Ok(outcome) => {
                tracing::debug!(
                    tree = tree.short(),
                    result = outcome.as_ref().map(Outcome::describe),
                    "tried"
                );
                self.tried.extend(outcome.clone().map(|outcome| (tree.clone(), outcome)));
                Ok(outcome)
            }
        }
    }

    fn attempt(&mut self, tree: &Tree, argv: &Argv) -> Result<Option<Outcome>> {
        if let Some(open) = self.open.take() {
            self.trial = Some(open(tree)?);
        }
        let Some(trial) = &mut self.trial else { return Ok(None) };
        trial.check_on(tree, argv).map(Some)
    }

    /// Whether the worktree gave a command another result than it had where the work is done.
    pub(super) fn misleads(&self, tree: &Tree, argv: &Argv) -> bool {
        let both = find(&self.tried, tree, argv).zip(find(&self.seen, tree, argv));
        both.is_some_and(|(tried, seen)| {
            !tried.is_green() && (seen.is_green() || tried.failed() != seen.failed())
        })
    }
}
