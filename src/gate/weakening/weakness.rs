//! One line that makes the checks easier to pass, or the work less than it seems.

use std::fmt;

use super::marks::Mark;
use crate::model::text;

/// What was found where. What was lost is numbered as in the old tree.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Weakness {
    pub path: String,
    pub line: usize,
    pub kind: WeaknessKind,
    pub shown: String,
    /// It is a deleted test of something that no changed test calls any more.
    pub is_orphaning: bool,
}

/// The rules on text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WeaknessKind {
    DeletedTest,
    DeletedFile,
    DroppedModule,
    Skip,
    /// On a test that is new, and whatever the platform.
    NewSkip,
    Escape,
    LostAssertion,
    LostRow,
    /// It counts only where doctests are run.
    LostDoctest,
    TakenOut,
    NoAssertion,
    OnlyThere,
    Stub,
}

impl Weakness {
    pub(super) fn at(mark: &Mark, kind: WeaknessKind) -> Self {
        Self {
            path: mark.path.into(),
            line: mark.line,
            kind,
            shown: mark.shown.clone(),
            is_orphaning: false,
        }
    }
}

impl WeaknessKind {
    /// Its word for scripts, and its words for people.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::DeletedTest => ("test-deleted", "deleted a test"),
            Self::DeletedFile => ("test-deleted", "deleted a test file"),
            Self::DroppedModule => ("test-deleted", "dropped a test module"),
            Self::Skip | Self::NewSkip => ("test-skipped", "gained a skip marker"),
            Self::LostAssertion => ("assertion-changed", "lost an assertion"),
            Self::LostRow => ("assertion-changed", "lost a case from its table"),
            Self::LostDoctest => ("assertion-changed", "lost an example"),
            Self::Escape => ("script-changed", "lets a verify command pass"),
            Self::TakenOut => ("script-changed", "taken out of a verify command"),
            Self::NoAssertion => ("no-assertion", "added a test that asserts nothing"),
            Self::OnlyThere => ("no-assertion", "added a test that only sees that a name exists"),
            Self::Stub => ("stub", "added a stub"),
        }
    }

    pub fn word(self) -> &'static str {
        self.words().0
    }

    /// Whether running the old tests on the new code can say more than this line does.
    pub fn is_about_old_tests(self) -> bool {
        matches!(
            self,
            Self::DeletedTest
                | Self::DeletedFile
                | Self::DroppedModule
                | Self::Skip
                | Self::LostAssertion
                | Self::LostRow
                | Self::LostDoctest
        )
    }
}

impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, line, kind, shown, .. } = self;
        let rest = if shown.is_empty() { String::new() } else { format!(": {shown}") };
        f.write_str(&text::escape_controls(
            &format!("{path}:{line}: {}{rest}", kind.words().1),
            &[],
        ))
    }
}
