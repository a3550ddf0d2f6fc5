//! The places in a repository that no boundary opens to an agent.

use std::path::{Path, PathBuf};

/// Which of Banyan's or git's own places a path lies in.
#[derive(Clone, Copy, PartialEq)]
pub enum Reserved {
    Git,
    Runs,
    Solutions,
    /// The config, the workflows and the reviewers, by which a run is judged.
    Rules,
}

impl Reserved {
    /// `path` starts at the repository's top. Letter case is ignored, as some file systems do.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let path = PathBuf::from(path.as_ref().to_string_lossy().to_lowercase());
        let under = |places: &[&str]| places.iter().any(|place| path.starts_with(place));
        if path.iter().any(|part| part == ".git") {
            Some(Self::Git)
        } else if under(&[".banyan/runs", ".banyan/**"]) || path == Path::new(".banyan") {
            Some(Self::Runs)
        } else if under(&[".banyan/solutions", "docs/solutions"]) {
            Some(Self::Solutions)
        } else {
            under(&[".banyan/config.yaml", ".banyan/workflows", ".banyan/review"])
                .then_some(Self::Rules)
        }
    }

    /// Says that `shown` is reserved, and what to do instead.
    pub fn refusal(self, shown: impl std::fmt::Display) -> String {
        let instead = match self {
            Self::Git => "use git's commands",
            Self::Runs => "use Banyan's commands",
            Self::Solutions => "use `banyan solutions stage`",
            Self::Rules => "it binds this run, so only the person changes it, in their own editor",
        };
        format!("{shown} is never written directly: {instead}")
    }
}
