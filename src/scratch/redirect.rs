//! Turns a path that leads into the checkout into the same path in the worktree.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::fs;

/// An absolute path where scripts and path files have one: as a line, in quotes or in a list.
static PATH_IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)(^|#! ?|file://|'exec' |['"=:])(/[^/'":\r\n][^'":\r\n]*)"#)
        .expect("a valid pattern")
});

/// Folders of the user's, each with the folder that stands for it in the worktree.
#[derive(Serialize, Deserialize)]
pub(super) struct Redirect(Vec<(PathBuf, PathBuf)>);

impl Redirect {
    /// `outer` is the checkout's own, when that is a scratch worktree too.
    pub fn new(checkout: &Path, worktree: &Path, outer: Option<&Self>) -> Self {
        let mut redirect = Self(vec![(checkout.into(), worktree.into())]);
        for (from, to) in outer.iter().flat_map(|outer| &outer.0) {
            redirect.0.extend(redirect.path(to).map(|to| (from.clone(), to)));
        }
        redirect
    }

    pub fn add(&mut self, from: &Path, to: &Path) {
        if self.path(from).is_none() {
            self.0.push((from.into(), to.into()));
        }
    }

    pub fn pairs(&self) -> &[(PathBuf, PathBuf)] {
        &self.0
    }

    /// `None` for a path that does not lead there. Links are followed only as far as the checkout:
    /// `.venv/bin/python` is a link that leaves it again.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        let path = Some(folded(path)).filter(|path| path.is_absolute())?;
        let mut starts: Vec<&Path> = path.ancestors().collect();
        starts.reverse();
        starts.into_iter().find_map(|start| {
            let real = fs::resolve(start).join(path.strip_prefix(start).ok()?);
            let moved = |(from, to): &(PathBuf, PathBuf)| {
                Some(folded(&to.join(real.strip_prefix(from).ok()?)))
            };
            self.0.iter().find_map(moved)
        })
    }

    /// `text` with each such path turned.
    pub fn text(&self, text: &str) -> String {
        let turn = |found: &Captures| match self.path(Path::new(&found[2])) {
            Some(path) => format!("{}{}", &found[1], path.display()),
            None => found[0].to_owned(),
        };
        PATH_IN_TEXT.replace_all(text, turn).into_owned()
    }
}

/// Without `.` and `..`, and with no link followed.
pub(super) fn folded(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(folded.pop()),
            _ => folded.push(part),
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_inside_the_checkout_are_turned() {
        let redirect = Redirect::new(Path::new("/my app"), Path::new("/w"), None);
        for (before, after) in [
            ("#!/my app/.venv/bin/python -E\n", "#!/w/.venv/bin/python -E\n"),
            ("/my app\r\n/my app2\n/x/my app", "/w\r\n/my app2\n/x/my app"),
            ("{'a': '/my app/a', 'b': '/my app/../b'}", "{'a': '/w/a', 'b': '/my app/../b'}"),
            (r#"NODE_PATH="/my app/a:/my app/b""#, r#"NODE_PATH="/w/a:/w/b""#),
            (r#"{"url": "file:///my app"}"#, r#"{"url": "file:///w"}"#),
        ] {
            assert_eq!(redirect.text(before), after);
        }
    }

    #[test]
    fn a_worktree_of_a_worktree_also_stands_for_the_users_checkout() {
        let outer = Redirect::new(Path::new("/user"), Path::new("/outer"), None);
        let inner = Redirect::new(Path::new("/outer"), Path::new("/inner"), Some(&outer));
        assert_eq!(inner.text("/user/a\n/outer/b"), "/inner/a\n/inner/b");
    }
}
