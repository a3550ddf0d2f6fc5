//! What a person reads about a run or a repository. Nothing here changes a run.

pub mod assess;
pub mod audit;
pub mod board;
pub mod bounds;
pub mod briefing;
pub mod change;
pub mod inbox;
pub mod listing;
pub mod overview;
pub mod report;
