//! What a repository has learnt: solution documents, and short standing rules.

pub mod candidate;
mod defect;
mod frontmatter;
pub mod lesson;
pub mod revise;
pub mod rules;
pub mod search;
mod search_fields;
pub mod shelf;
pub mod stale;
pub mod validate;
mod vocabulary;
mod words;
mod yaml_traps;
mod yaml_writer;

use std::path::{Path, PathBuf};

pub use defect::Defect;
pub use words::terms;

/// The size limit of one solution.
pub const LARGEST: u64 = crate::fs::MIB;
const OWN: &str = ".banyan/solutions";
const DOCS: &str = "docs/solutions";

/// The folders of a checkout that hold its solutions.
pub struct Store {
    checkout: PathBuf,
}

impl Store {
    pub fn of(checkout: &Path) -> Self {
        Self { checkout: checkout.into() }
    }

    /// Every document of both folders, without the READMEs that index them.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut roots = [OWN, DOCS].map(|folder| self.checkout.join(folder)).to_vec();
        roots.dedup_by_key(|root| crate::fs::resolve(root));
        let mut files: Vec<PathBuf> = roots.iter().flat_map(|root| documents(root)).collect();
        files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files
    }

    /// The folder that the repository already uses.
    pub fn home(&self) -> PathBuf {
        let (own, docs) = (self.checkout.join(OWN), self.checkout.join(DOCS));
        if docs.is_dir() && documents(&own).next().is_none() { docs } else { own }
    }

    pub fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.checkout).unwrap_or(path).display().to_string()
    }
}

/// A document without its frontmatter.
pub fn body(source: &str) -> &str {
    search_fields::SearchFields::of(source).body
}

/// Whether a path from the repository's top is one that these commands write.
pub fn is_stored_here(path: &Path) -> bool {
    [OWN, DOCS].iter().chain(&rules::PLACES).any(|place| path.starts_with(place))
}

/// The documents in a folder and below it, in no order.
pub fn documents(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_document = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_markdown = name.ends_with(".md") || name.ends_with(".markdown");
        is_markdown
            && name != "readme.md"
            && (entry.file_type().is_file() || entry.path().is_file())
    };
    walkdir::WalkDir::new(root)
        .into_iter()
        .flatten()
        .filter(is_document)
        .map(walkdir::DirEntry::into_path)
}
