//! Banyan inside another program: the hooks of an agent's host and of git, and their installation.

pub mod commit_check;
pub mod hook;
pub mod inspect;
pub mod install;
pub mod permissions;
pub mod pre_commit;
mod recap;
