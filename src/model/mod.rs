//! Checked values that every layer shares. Nothing here touches the disk.

mod error;
mod profile;

pub use error::{Code, Error, Result, failed};
pub use profile::{Access, Profile, Usage};
