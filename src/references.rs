//! The texts under `references/` that the binary carries.

macro_rules! embed {
    ($folder:literal, $extension:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../references/", $folder, "/", $name, $extension)))),+]
    };
}

/// Pairs of a name and a text.
pub type Texts = &'static [(&'static str, &'static str)];

pub const CONVENTIONS: Texts =
    embed!("conventions", ".md": "ledger", "envelope", "leads", "pitfalls", "solutions");

/// The documents that workflow steps start from.
pub const TEMPLATES: Texts = embed!("templates", ".md":
    "brainstorm", "design-review", "pull-request", "idea", "research", "scope", "requirements",
    "decision", "contract");

pub const WORKFLOWS: Texts = embed!("workflows", ".yaml": "plan-build", "research-plan-build", "design-first", "gated", "quick", "fix");

/// Each has one concern.
pub const REVIEWERS: Texts =
    embed!("review/panel", ".md": "correctness", "tests", "security", "data-and-interfaces");

pub fn named(texts: Texts, wanted: &str) -> Option<&'static str> {
    texts.iter().find(|(name, _)| *name == wanted).map(|(_, text)| *text)
}
