//! What an agent or its host asks of Banyan.

pub mod guard;
pub mod inspect;
pub mod schema;
