//! Where a new solution goes, and whether the store already says the same.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::frontmatter::{Frontmatter, body_of};
use super::{LARGEST, Store, terms, vocabulary};
use crate::fs;
use crate::model::{Result, Slug};

/// The share of their terms that two documents must have in common to be twins: in general, and
/// when their titles are that alike themselves.
const ALIKE: f64 = 0.7;
const ALIKE_UNDER_ONE_TITLE: f64 = 0.4;

/// A document's text with its BOM, so that what is written from it keeps its bytes.
pub fn read(path: &Path) -> Result<String> {
    let bytes = fs::read_bytes(path, LARGEST)?;
    let bom = if bytes.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    Ok(bom.to_owned() + &fs::decode(&bytes, path)?)
}

/// A file name without its extension, from the one that was given or else from the title.
pub fn stem(given: Option<&str>, source: &str) -> String {
    let is_slug = |stem: &&str| stem.parse::<Slug>().is_ok() && !["readme", "index"].contains(stem);
    given.filter(is_slug).map(str::to_owned).unwrap_or_else(|| {
        let slug = Slug::of(&title(source));
        if slug.is("run") || !is_slug(&slug.as_str()) {
            "solution".into()
        } else {
            slug.to_string()
        }
    })
}

fn title(source: &str) -> String {
    let stated =
        Frontmatter::of(source).ok().and_then(|front| front.text("title").map(str::to_owned));
    let heading =
        || body_of(source).lines().find_map(|line| line.strip_prefix("# ")).map(str::to_owned);
    stated.or_else(heading).unwrap_or_default()
}

fn problem_type(source: &str) -> Option<String> {
    Frontmatter::of(source).ok()?.text("problem_type").map(str::to_owned)
}

/// The store's readable documents at one moment.
pub struct Shelf {
    home: PathBuf,
    documents: Vec<(PathBuf, String)>,
}

impl Shelf {
    pub fn of(store: &Store) -> Self {
        let readable = |path: PathBuf| read(&path).ok().map(|source| (path, source));
        Self {
            home: store.home(),
            documents: store.files().into_iter().filter_map(readable).collect(),
        }
    }

    pub fn holding(&self, source: &str) -> Option<&Path> {
        self.documents.iter().find(|(_, held)| held == source).map(|(path, _)| path.as_path())
    }

    /// The document that is most like `source`, if it is a near-duplicate.
    pub fn twin(&self, source: &str) -> Option<&Path> {
        let new = Gist::of(source);
        let stands = |(_, held): &&(PathBuf, String)| {
            !Frontmatter::of(held).is_ok_and(|it| it.entry(super::revise::SUPERSEDED_BY).is_some())
        };
        let scored = self.documents.iter().filter(stands).filter_map(|(path, held)| {
            let old = Gist::of(held);
            let bar = if overlap(&new.title, &old.title) >= ALIKE {
                ALIKE_UNDER_ONE_TITLE
            } else {
                ALIKE
            };
            let score = overlap(&new.all, &old.all);
            (score >= bar).then_some((score, path.as_path()))
        });
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, path)| path)
    }

    /// Writes `source` under the first name that is free, and never over another file. The caller
    /// holds the store's lock.
    pub fn add(&self, stem: &str, source: &str) -> Result<PathBuf> {
        let folder = self.folder(source);
        fs::leftovers(&folder).iter().try_for_each(|leftover| fs::remove(leftover))?;
        let mut path = PathBuf::new();
        for name in fs::numbered(stem, "md") {
            path = folder.join(name);
            if fs::create(&path, source.as_bytes())? {
                break;
            }
        }
        Ok(path)
    }

    /// The usual folder of its `problem_type` if the store has it, or else where the store keeps
    /// most documents of that type. A store with no folders stays flat.
    fn folder(&self, source: &str) -> PathBuf {
        let kind = problem_type(source);
        let usual =
            self.home.join(kind.as_deref().and_then(vocabulary::folder).unwrap_or_default());
        if usual.is_dir() {
            return usual;
        }
        let mut votes = BTreeMap::new();
        for (path, held) in self.documents.iter().filter(|(path, _)| path.starts_with(&self.home)) {
            *votes.entry(path.parent().unwrap_or(&self.home)).or_insert(0) +=
                usize::from(problem_type(held) == kind);
        }
        let is_flat = votes.keys().all(|folder| *folder == self.home);
        let best = votes.into_iter().max_by_key(|(_, count)| *count);
        best.filter(|(_, count)| *count > 0 || is_flat).map_or(usual, |(folder, _)| folder.into())
    }
}

/// What a document says, without the keys and headings that all documents share.
struct Gist {
    title: HashSet<String>,
    all: HashSet<String>,
}

impl Gist {
    fn of(source: &str) -> Self {
        let title = title(source);
        let symptoms =
            Frontmatter::of(source).map(|front| front.words("symptoms")).unwrap_or_default();
        let prose = body_of(source).lines().filter(|line| !line.starts_with('#'));
        let all = prose.chain([title.as_str(), &symptoms]).collect::<Vec<_>>().join("\n");
        Self { title: terms(&title).into_iter().collect(), all: terms(&all).into_iter().collect() }
    }
}

fn overlap(a: &HashSet<String>, b: &HashSet<String>) -> f64 {
    let shared = a.intersection(b).count();
    shared as f64 / (a.len() + b.len() - shared).max(1) as f64
}
