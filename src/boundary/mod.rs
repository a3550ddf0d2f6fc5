//! The files that a piece of work may change: exact paths and `dir/**`, and nothing cleverer, so
//! that a person can tell at a glance what is allowed.

mod reserved;

use std::collections::BTreeSet;

pub use reserved::Reserved;

use crate::model::{CURLY_QUOTES, Error, RepoPath, Result, text};

const LONGEST: usize = 4096;
/// The entry for work whose files nobody knows yet. Only Banyan's own cards have it.
pub const ANYWHERE: &str = "(anywhere)";

/// An entry as a key: a file's path, or a directory's with its trailing slash.
fn parse(typed: &str) -> Result<String> {
    let refuse = |why: &str| {
        let shown: String = typed.chars().take(200).collect();
        Error::usage(format!("the boundary entry {shown:?} {why}"))
            .hint("An entry is an exact path or dir/**, from the repository's top.")
    };
    if typed == ANYWHERE {
        return Ok(String::new());
    }
    let slashed = typed.trim().replace('\\', "/");
    let tree = slashed.strip_suffix("/**");
    let parts = tree.unwrap_or(&slashed).split('/').filter(|part| !matches!(*part, "" | "."));
    let parts: Vec<&str> = parts.collect();
    let path = parts.join("/");
    let key = if tree.is_some() { format!("{path}/") } else { path.clone() };
    if slashed.len() > LONGEST {
        Err(refuse(&format!("is longer than the limit of {LONGEST} bytes")))
    } else if slashed.starts_with('/') || key.starts_with("~/") || key.get(1..3) == Some(":/") {
        Err(refuse("is an absolute path"))
    } else if parts.contains(&"..") {
        Err(refuse("leaves the repository or holds `..`"))
    } else if path.is_empty() || path == "**" {
        Err(refuse("names no file, or the whole repository"))
    } else if path.contains('*') {
        Err(refuse("has a `*` that is not a final `/**`"))
    } else if slashed.ends_with('/') {
        Err(refuse(&format!("is a directory; write {path}/**")))
    } else if key.trim() != key {
        Err(refuse("names a path that starts or ends with white space"))
    } else {
        Ok(key)
    }
}

fn shown(key: &str) -> String {
    match key {
        "" => ANYWHERE.into(),
        folder if folder.ends_with('/') => format!("{folder}**"),
        file => file.into(),
    }
}

/// What makes a line look like more than a path. A leading `./` says that it is one.
fn decoration(line: &str) -> Option<&'static str> {
    let first = line.split(char::is_whitespace).next().unwrap_or_default();
    if line.starts_with("./") {
        None
    } else if first != line && crate::markdown::is_list_marker(first) {
        Some("a list marker")
    } else if line.starts_with(['"', '\'', '`']) || line.starts_with(CURLY_QUOTES) {
        Some("quotes")
    } else if line.contains(" #") || line.contains("\t#") {
        Some("a comment")
    } else if line.contains(',') && !line.contains('{') {
        Some("a comma")
    } else {
        line.starts_with('!').then_some("a `!`")
    }
}

/// The default is empty, and allows nothing.
#[derive(Debug, Clone, Default)]
pub struct Boundary {
    in_order: Vec<String>,
    keys: BTreeSet<Vec<u8>>,
}

impl Boundary {
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Self::of(entries.into_iter().map(|entry| parse(entry.as_ref())))
    }

    fn of(keys: impl Iterator<Item = Result<String>>) -> Result<Self> {
        let in_order: Vec<String> = keys.collect::<Result<_>>()?;
        Ok(Self { keys: in_order.iter().map(|key| key.clone().into_bytes()).collect(), in_order })
    }

    pub fn from_list(list: &str) -> Result<Self> {
        Self::new(list.split(',').filter(|entry| !entry.trim().is_empty()))?.not_empty()
    }

    /// One entry a line; blank lines and `#` lines are skipped. A line that looks like more than a
    /// path is refused, unless such a file `exists`.
    pub fn from_lines(source: &str, exists: impl Fn(&str) -> bool) -> Result<Self> {
        let source = text::with_line_feeds(source);
        let lines = (1..).zip(source.lines().map(str::trim));
        let entry = |(number, line): (usize, &str)| {
            let key = match decoration(line).filter(|_| !exists(line.trim_end_matches("/**"))) {
                Some(what) => Err(Error::usage(format!("{:?} has {what}", text::clip(line, 200)))
                    .hint(
                        "Write one bare path a line. If that is the file's name, put ./ before it.",
                    )),
                None => parse(line),
            };
            key.map_err(|error| Error {
                message: format!("line {number} of the boundary list: {}", error.message),
                ..error
            })
        };
        let is_entry = |line: &str| !(line.is_empty() || line.starts_with('#'));
        Self::of(lines.filter(|(_, line)| is_entry(line)).map(entry))?.not_empty()
    }

    fn not_empty(self) -> Result<Self> {
        if self.in_order.is_empty() {
            return Err(
                Error::usage("the boundary is empty").hint("List at least one path or dir/**.")
            );
        }
        Ok(self)
    }

    pub fn entries(&self) -> Vec<String> {
        self.in_order.iter().map(|key| shown(key)).collect()
    }

    /// Whether `key` or a directory above it is listed.
    fn covers(&self, key: &[u8]) -> bool {
        let mut slashes = (0..key.len()).filter(|&at| key[at] == b'/');
        self.keys.contains(&b""[..])
            || self.keys.contains(key)
            || slashes.any(|at| self.keys.contains(&key[..=at]))
    }

    pub fn contains(&self, path: &RepoPath) -> bool {
        self.covers(path.as_bytes())
    }

    /// An entry that `outer` does not cover.
    pub fn beyond(&self, outer: &Self) -> Option<String> {
        self.in_order.iter().find(|key| !outer.covers(key.as_bytes())).map(|key| shown(key))
    }

    /// Whether `key` is covered, or is a directory that holds an entry.
    fn meets(&self, key: &[u8]) -> bool {
        let holds_one =
            || self.keys.range(key.to_vec()..).next().is_some_and(|own| own.starts_with(key));
        self.covers(key) || (key.is_empty() || key.ends_with(b"/")) && holds_one()
    }

    /// Whether anything may be written in `folder`, which ends with a slash.
    pub fn reaches_into(&self, folder: &RepoPath) -> bool {
        self.meets(folder.as_bytes())
    }

    /// An entry that shares a path with `other`.
    pub fn overlap(&self, other: &Self) -> Option<String> {
        self.in_order.iter().find(|key| other.meets(key.as_bytes())).map(|key| shown(key))
    }

    /// Whether `path` is listed itself, and not only through its directory.
    pub fn names(&self, path: &RepoPath) -> bool {
        !path.as_bytes().ends_with(b"/") && self.keys.contains(path.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::{self, Dice};

    #[test]
    fn an_accepted_entry_stays_inside_and_reads_back() {
        const PIECES: &[&str] =
            &["a", "é", "/", "\\", ".", "..", "./", "/**", "*", " ", "~", "c:", ",", "#", "\n"];
        let check = |typed: &str| {
            let read = [
                Boundary::new([typed]),
                Boundary::from_list(typed),
                Boundary::from_lines(typed, |_| false),
            ];
            for entries in read.iter().flatten().map(Boundary::entries) {
                assert_eq!(Boundary::new(&entries).map(|it| it.entries()).as_ref(), Ok(&entries));
                let mut parts = entries.iter().flat_map(|entry| entry.split('/'));
                assert!(parts.all(|part| !matches!(part, "" | "." | "..")), "{typed:?}");
            }
        };
        ["./ a", "a /.", "./~/a", "./c:/**"].into_iter().for_each(check);
        fuzz::cases(2000, |dice| check(&dice.text(PIECES, 7)));
    }

    #[test]
    fn lookups_agree_with_a_comparison_of_every_pair() {
        let path =
            |dice: &mut Dice| dice.text(&["a/", "b/", "a.b/"], 2) + dice.pick(&["a", "ab", "b"]);
        let covers = |entry: &str, other: &str| {
            entry.strip_suffix("**").map_or(entry == other, |dir| other.starts_with(dir))
        };
        fuzz::cases(500, |dice| {
            let [ours, theirs]: [Vec<String>; 2] =
                [(); 2].map(|()| (0..3).map(|_| path(dice) + dice.pick(&["", "/**"])).collect());
            let (own, other) = (Boundary::new(&ours).unwrap(), Boundary::new(&theirs).unwrap());
            let file = path(dice);
            let first = |test: &dyn Fn(&str) -> bool| ours.iter().find(|it| test(it)).cloned();
            let meets = |a: &str| theirs.iter().any(|b| covers(a, b) || covers(b, a));
            assert_eq!(own.overlap(&other), first(&meets));
            assert_eq!(own.beyond(&other), first(&|a| !theirs.iter().any(|b| covers(b, a))));
            let is_inside = own.contains(&RepoPath::new(file.as_bytes()));
            assert_eq!(is_inside, first(&|a| covers(a, &file)).is_some());
        });
    }
}
