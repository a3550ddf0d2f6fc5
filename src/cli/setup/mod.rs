//! Getting Banyan, and the agent that uses it, ready in a repository.

pub mod completions;
pub mod init;
pub mod install;
pub mod manual;
