//! What the manual says holds.
