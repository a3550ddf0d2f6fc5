//! End-to-end tests of the binary, with real git and real Pi. Only the model is scripted.

pub mod support;

mod layers;
