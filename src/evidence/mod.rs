//! What the tests show of a change. Evidence is a difference: the old and the new tests are run on
//! the old and the new code, in a worktree that is thrown away. This module knows no run, so a unit,
//! a whole run, `land` and `prove` are all judged alike.

mod bench;
mod check;
mod compare;
mod excerpt;
mod junit;
mod results;
mod runners;
mod sides;
mod standing;
#[cfg(test)]
mod tests;
pub mod text;
mod trial;
mod unrun;
mod verdict;

pub use bench::Bench;
pub use check::Site;
pub use compare::Subject;
pub use excerpt::without_passes;
pub use results::{Outcome, Results};
pub use standing::{Standing, names, newly_failing};
pub use trial::Trial;
pub use verdict::{Conclusion, Proof};
