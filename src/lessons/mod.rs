//! Lessons on their way into the store, and back into a prompt.

pub mod recall;
pub mod solutions;
pub mod staged;
pub mod standing;
pub mod twins;
