//! Takes this machine's absolute paths out of text. A path counts when it starts in a known place
//! or in a folder at the root of the disk, so a route such as `/api/users` stays readable.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::fs;
use crate::run::{Run, State};
use crate::workspace::Workspace;

const REPO: &str = "<repo>";
const HOME: &str = "<home>";
const TEMP: &str = "<tmp>";
const OTHER: &str = "<path>";

/// A run may have been made before its repository moved here.
const USUAL_TOPS: [&str; 10] =
    ["home", "Users", "Volumes", "private", "tmp", "var", "mnt", "opt", "srv", "usr"];

static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(/+[^\s/\\:;,'"`<>()\[\]{}|*\x00-\x1f]+)+"#).expect("a valid pattern")
});
/// What may stand right before a path although it ends as a name does: `-I/usr`, `\n/usr`.
static LEAD_IN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(file://|(^|[\s'"`=])-[A-Za-z]+|\\[nrt]|\[[0-9;]*m)$"#).expect("a valid pattern")
});

/// Hides this machine's paths in a report.
pub struct PathMask {
    /// Each spelling of a known place with its label, longest first.
    places: Vec<(String, &'static str)>,
    tops: BTreeSet<String>,
}

impl PathMask {
    pub(super) fn of(
        workspace: &Workspace,
        run: &Run,
        state: &State,
        home: Option<&Path>,
        temp: &Path,
    ) -> Self {
        let mut checkouts = vec![workspace.main.clone(), workspace.worktree.clone()];
        checkouts.extend(state.flow.iter().filter_map(|flow| flow.worktree.clone()));
        for unit in state.units.iter() {
            checkouts.extend(unit.start.iter().filter_map(|start| start.worktree.clone()));
            checkouts.extend(crate::proof::places::of_unit(run, state, &unit.card.id));
        }
        let known = checkouts.into_iter().map(|place| (place, REPO));
        let known = known.chain(home.map(|home| (home.into(), HOME))).chain([(temp.into(), TEMP)]);
        let mut places = Vec::new();
        for (place, label) in known.filter(|(place, _): &(PathBuf, _)| place.is_absolute()) {
            for form in [fs::resolve(&place), place] {
                let plain = form.to_string_lossy().trim_end_matches('/').to_owned();
                places.extend([(in_url(&plain), label), (plain, label)]);
            }
        }
        places.retain(|(place, _)| !place.is_empty());
        places.sort_by_key(|(place, _)| std::cmp::Reverse(place.len()));
        places.dedup();
        let present = Path::new("/").read_dir().into_iter().flatten().flatten();
        let present = present.map(|entry| entry.file_name().to_string_lossy().into_owned());
        Self { places, tops: present.chain(USUAL_TOPS.map(String::from)).collect() }
    }

    /// Hiding twice is the same as hiding once.
    pub fn hide(&self, text: &str) -> String {
        let (mut out, mut rest) = (String::with_capacity(text.len()), text);
        while let Some(at) = rest.find('/') {
            out += &rest[..at];
            let (length, shown) = self.found(&out, &rest[at..]).unwrap_or((1, "/".into()));
            out += &shown;
            rest = &rest[at + length..];
        }
        out + rest
    }

    /// The length of the path that `text` starts with, and what stands for it.
    fn found(&self, before: &str, text: &str) -> Option<(usize, String)> {
        let starts = starts_afresh(before);
        let is_here = |place: &str| {
            let after = text.strip_prefix(place).map(|after| after.trim_start_matches('.'));
            // `/tmp` is also the end of `src/tmp`, but a longer place is no accident.
            after.is_some_and(|after| !after.starts_with(is_in_name))
                && (starts || place[1..].contains('/'))
        };
        if let Some((place, label)) = self.places.iter().find(|(place, _)| is_here(place)) {
            return Some((place.len(), (*label).into()));
        }
        if !starts || text.starts_with("//") {
            return None;
        }
        let path = PATH.find(text)?.as_str();
        match path[1..].split('/').collect::<Vec<_>>()[..] {
            [] | [_] | ["dev", "null"] => None,
            [top, ..] if !self.tops.contains(top) => None,
            // The second name may be a person's.
            [_, _] => Some((path.len(), OTHER.into())),
            [.., name] => Some((path.len(), format!("{OTHER}/{name}"))),
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c)
}

/// Whether a slash after `before` is the root, and not the middle of a path or a URL.
fn starts_afresh(before: &str) -> bool {
    let near = before.char_indices().rev().nth(24).map_or(before, |(at, _)| &before[at..]);
    let continues = near.ends_with(|c: char| c.is_alphanumeric() || "_./*~@})".contains(c))
        || [REPO, HOME, TEMP, OTHER].iter().any(|label| near.ends_with(label));
    !continues || LEAD_IN.is_match(near)
}

/// As a `file:` URL spells it.
fn in_url(path: &str) -> String {
    let spell = |byte: u8| match byte.is_ascii_graphic() && !b"\"#%<>?`{}".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(spell).collect()
}
