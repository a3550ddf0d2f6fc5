//! The folders that the binary carries for installing, named from a host's own folder.

use std::collections::BTreeMap;

use crate::references::{CONVENTIONS, Texts};

/// A folder's texts, by their path inside it.
pub type Bundle = BTreeMap<String, &'static str>;

pub const PI_EXTENSION: &str = "extensions/banyan";

macro_rules! skills {
    ($($name:literal $(+ $extra:literal)*),+) => {
        &[$((concat!("skills/banyan-", $name), &[
            skills!(@file $name, "SKILL.md") $(, skills!(@file $name, $extra))*
        ])),+]
    };
    (@file $name:literal, $file:literal) => {
        ($file, include_str!(concat!("../../../plugin/skills/banyan-", $name, "/", $file)))
    };
}

const SKILLS: &[(&str, Texts)] = skills!(
    "conventions" + "by-hand.md",
    "brainstorm",
    "design-review",
    "research",
    "quick",
    "plan",
    "execute",
    "review",
    "diagnose",
    "finalize",
    "learn" + "candidate.md"
);

/// Pi loads only the `index.ts` of a folder.
const EXTENSION: Texts = &[
    ("index.ts", include_str!("../../../plugin/pi/hosted.ts")),
    ("extension.ts", include_str!("../../../plugin/pi/extension.ts")),
];

pub fn skills() -> impl Iterator<Item = String> {
    SKILLS.iter().map(|(name, _)| name.to_string())
}

/// Empty for a folder that this version does not have.
pub fn named(name: &str) -> Bundle {
    let folders = SKILLS.iter().copied().chain([(PI_EXTENSION, EXTENSION)]);
    let files = folders.filter(|(folder, _)| *folder == name).flat_map(|(_, files)| files);
    let mut bundle: Bundle = files.map(|(file, text)| (file.to_string(), *text)).collect();
    // In the source tree this is a link to `references/conventions`.
    if name == "skills/banyan-conventions" {
        bundle.extend(
            CONVENTIONS.iter().map(|(file, text)| (format!("references/{file}.md"), *text)),
        );
    }
    bundle
}
