//! Whether the file that a row or an envelope names is there, however the path was written.

use std::path::Path;

use super::tree::without_remarks;
use crate::fs;
use crate::run::Run;

/// Why `written` is not a delivered artifact. It may list several paths, each from the run's
/// directory or one of `roots`, as links or with remarks.
pub fn fault(run: &Run, roots: &[&Path], written: &str) -> Option<String> {
    let whole = locate(run, roots, written);
    if whole != ArtifactState::Missing && written.contains(char::is_alphanumeric) {
        return whole.fault(written);
    }
    let links = written.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    let plain = without_remarks(written);
    let mut paths: Vec<&str> = links.collect();
    if paths.is_empty() {
        let words = plain.split(|c: char| c.is_whitespace() || ",;".contains(c));
        let words =
            words.map(|word| word.trim_end_matches('.').trim_matches(['`', '*', '"', '\'']));
        paths.extend(words.filter(|word| {
            word.contains(['/', '\\', '.'])
                && word.contains(char::is_alphabetic)
                && !word.eq_ignore_ascii_case("n/a")
        }));
    }
    if paths.is_empty() {
        return Some("no file is named".into());
    }
    let mut files = paths.into_iter().filter(|path| !path.contains("://"));
    files.find_map(|path| {
        let path = path.split('#').next().unwrap_or(path);
        locate(run, roots, path).fault(path)
    })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ArtifactState {
    Missing,
    Empty,
    Present,
}

impl ArtifactState {
    fn fault(&self, path: &str) -> Option<String> {
        match self {
            Self::Missing => Some(format!("{path} does not exist")),
            Self::Empty => Some(format!("{path} is empty")),
            Self::Present => None,
        }
    }
}

fn locate(run: &Run, roots: &[&Path], written: &str) -> ArtifactState {
    let path = written.replace('\\', "/").replace("<run-id>", run.id.as_str());
    // The repository may have moved since a full path was written.
    if let Some((_, inside)) = path.split_once(&format!("runs/{}/", run.id)) {
        return look(&run.dir.join(inside));
    }
    let elsewhere = roots.iter().map(|root| look(&root.join(&path)));
    elsewhere.fold(look(&run.dir.join(&path)), ArtifactState::max)
}

fn look(path: &Path) -> ArtifactState {
    let is_empty = match path.metadata() {
        Err(_) => return ArtifactState::Missing,
        Ok(meta) if meta.is_dir() => path.read_dir().is_ok_and(|mut dir| dir.next().is_none()),
        Ok(meta) => {
            !meta.is_file() || fs::read_text(path, 4096).is_ok_and(|text| text.trim().is_empty())
        }
    };
    if is_empty { ArtifactState::Empty } else { ArtifactState::Present }
}
