//! Which changed paths lie inside a boundary, for `check-boundary`.

use crate::boundary::Boundary;
use crate::git::{Git, Scope, paths};
use crate::history;
use crate::model::{Code, Error, RepoPath, Result, UnitId, text};
use crate::run::Context;

/// What changed, beside what was allowed to.
pub struct Bounds {
    pub boundary: Boundary,
    pub changed: Vec<RepoPath>,
}

impl Bounds {
    pub fn of_scope(git: &Git, boundary: Boundary, scope: &Scope) -> Result<Self> {
        Ok(Self { boundary, changed: git.changed(scope)?.into_iter().collect() })
    }

    /// A unit that has not started answers for all that is uncommitted.
    pub fn of_unit(context: &Context, id: &UnitId, staged: bool) -> Result<Self> {
        let state = context.run.state()?;
        let unit = state.unit(id)?;
        let boundary = unit.boundary()?;
        if staged {
            return Self::of_scope(&context.git, boundary, &Scope::Staged);
        }
        if unit.start.is_none() {
            return Ok(Self {
                boundary,
                changed: context.git.uncommitted()?.into_iter().collect(),
            });
        }
        let judge = history::look(&context.for_unit(unit)?)?;
        Ok(Self { boundary, changed: paths(judge.work(judge.state.unit(id)?).own()) })
    }

    /// The paths inside, and those outside.
    pub fn split(&self) -> (Vec<&RepoPath>, Vec<&RepoPath>) {
        self.changed.iter().partition(|path| self.boundary.contains(path))
    }

    pub fn fault(&self) -> Option<Error> {
        let outside = self.split().1.len();
        (outside > 0).then(|| {
            let message = format!("{} outside the boundary", text::count(outside, "path"));
            Error::new(Code::OutOfBounds, message)
                .hint("Undo those changes, or widen the boundary.")
        })
    }
}
