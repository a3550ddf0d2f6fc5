//! Large inputs give right answers.
