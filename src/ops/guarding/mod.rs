//! The guard's policy, applied to a run as it stands.

pub mod hook;
pub mod inspect;
pub mod permissions;
pub mod pre_commit;
