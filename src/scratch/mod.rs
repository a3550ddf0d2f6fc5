//! Scratch worktrees: checkouts of Banyan's own, outside the user's, in which commands behave as
//! they do in the user's. A command there tests the code that is there, and nothing that it does to
//! its dependencies reaches the user's. This module knows git, the config and processes, but no run.

mod behind;
mod copy;
mod dropped;
mod furnish;
mod installs;
mod left_behind;
mod manifest;
mod open;
mod place;
mod probe;
mod python;
mod redirect;
mod setup;
mod siblings;
mod variables;
mod worktree;
mod writable;

pub use furnish::is_dependencies;
pub use manifest::{dependencies_differ, is_manifest};
pub use open::Contents;
pub use place::{new_folder, remove, remove_empty_parents};
pub use probe::could_start;
pub use worktree::Worktree;
pub use writable::read_only_sandbox;
