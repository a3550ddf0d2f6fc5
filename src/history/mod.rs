//! Who changed what. Each worktree of a run has one history: spans without gaps, each with an owner.
//! `writer` alone adds to it, and the pure `Judge` alone says what it means.

mod changes;
pub mod copies;
mod judge;
mod migrate;
mod owners;
pub mod restore;
mod timeline;
pub mod undo;
mod work;
mod writer;

pub use judge::{Judge, Loose, is_config, is_litter};
pub use timeline::Version;
pub use work::Work;
pub use writer::{
    adopt, adopt_in, begin_call, during, end_calls, forget, hand_on, judge, judge_of, keep_exact,
    keep_up, look, look_from, mark, pause, take_over,
};
