//! The texts under `references/` that the binary carries.

macro_rules! embed {
    ($folder:literal, $extension:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../references/", $folder, "/", $name, $extension)))),+]
    };
}

/// Pairs of a name and a text.
pub type Texts = &'static [(&'static str, &'static str)];

pub const CONVENTIONS: Texts =
    embed!("conventions", ".md": "ledger", "envelope", "leads", "pitfalls");
