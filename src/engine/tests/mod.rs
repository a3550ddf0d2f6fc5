//! The engine's rules, on real git and the fake driver.

mod commits;
mod interleaving;
mod owners;
mod rig;
mod unseen;
