//! Runs stored by a release open in every later one.
