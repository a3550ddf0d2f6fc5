//! Files that git ignores and a unit's time saw written. No receipt or commit holds them, so a
//! fresh clone would lack them.

use std::collections::BTreeSet;

use crate::git::{Content, Contents, Ignored};
use crate::markdown::listed;
use crate::model::{RepoPath, Result};
use crate::run::{Context, IGNORED, Receipt, Unit};

/// What git ignores now. A `generated` folder is not looked into, unless the card names a file there.
pub fn list(context: &Context, unit: &Unit) -> Result<Ignored> {
    context.git.ignored(|folder| {
        let names = |entry: &String| entry.as_bytes().starts_with(folder.as_bytes());
        !is_bulk(context, folder) || unit.card.files.iter().any(names)
    })
}

/// Caches and installed dependencies, which a tool makes again.
pub(super) fn is_bulk(context: &Context, path: &RepoPath) -> bool {
    let (path, top) = (path.as_path(), context.git.top());
    [path, &path.join("any")].iter().any(|it| context.generated.is_match(it))
        || path.ancestors().any(|folder| crate::scratch::is_dependencies(&top.join(folder)))
}

/// Those written since the unit started, with the by-products that are known as such left out.
pub fn written(context: &Context, unit: &Unit) -> Result<Vec<RepoPath>> {
    let Some(before) = context.run.ignored_at_start(unit) else { return Ok(Vec::new()) };
    let files = unit.files()?;
    let mut written = list(context, unit)?.written_since(&before);
    written.retain(|path| files.names(path) || !is_bulk(context, path));
    Ok(written)
}

/// Those of the receipt's ignored files that the card names, or that a line which the unit added does.
pub fn needed(context: &Context, unit: &Unit, receipt: &Receipt) -> Result<Vec<RepoPath>> {
    if receipt.ignored.is_empty() {
        return Ok(Vec::new());
    }
    let mut source = receipt.changed.clone();
    source.retain(|path| !path.as_path().ends_with(".gitignore"));
    let patch = context.git.patch(&receipt.tree_before, &receipt.tree_after, &source)?;
    let added = patch.lines().filter(|line| line.starts_with('+') && !line.starts_with("+++"));
    let commands = unit.card.verify.iter().flat_map(|argv| &argv.0).map(String::as_str);
    let is_break = |c: char| !c.is_alphanumeric() && !"_-.".contains(c);
    let words = BTreeSet::from_iter(added.chain(commands).flat_map(|line| line.split(is_break)));
    // An import leaves out the extension, and may run on with dots.
    let modules = BTreeSet::from_iter(words.iter().flat_map(|word| word.split('.')));
    let files = unit.files()?;
    let is_needed = |path: &&RepoPath| {
        let file = path.as_path();
        let is_source = source.iter().any(|it| it.as_path().extension() == file.extension());
        let is_in = |known: &BTreeSet<&str>, name: Option<&std::ffi::OsStr>| {
            name.and_then(|name| name.to_str()).is_some_and(|name| known.contains(name))
        };
        files.names(path)
            || is_in(&words, file.file_name())
            || is_source && is_in(&modules, file.file_stem())
    };
    Ok(receipt.ignored.iter().filter(is_needed).cloned().collect())
}

/// Takes ignored files out of a worktree that is about to go. One that `home` has in another form is
/// not overwritten, but kept in the run's folder.
pub fn bring_home(home: &Context, own: &Context, whose: &str, paths: &[RepoPath]) -> Result<()> {
    let (mut files, there) = (own.git.read_files(paths)?, home.git.read_files(paths)?);
    files.retain(|path, content| *content != Content::Nothing && *content != there[path]);
    let is_taken = |(path, content): &(RepoPath, Content)| {
        there[path] != Content::Nothing
            || home.git.obstacle(&[(path.clone(), content.clone())].into()).is_some()
    };
    let (taken, files): (Contents, Contents) = files.into_iter().partition(is_taken);
    home.git.write_files(&files)?;
    keep(home, whose, taken)
}

/// Keeps, in the run's folder, the ignored files that its units wrote in its worktree, and those
/// that anyone has written there since it completed.
pub fn set_aside(own: &Context) -> Result<()> {
    let state = own.run.state()?;
    let ended = state
        .flow()?
        .steps
        .iter()
        .filter_map(|step| step.ended)
        .max()
        .map(std::time::SystemTime::from);
    let ignored = own.git.ignored(|folder| !is_bulk(own, folder))?;
    let is_later = |path: &&RepoPath| {
        let modified = own.git.on_disk(path).and_then(|meta| meta.modified().ok());
        !is_bulk(own, path) && modified > ended
    };
    let written =
        state.units.iter().flat_map(|unit| unit.receipts.last()).flat_map(|it| &it.ignored);
    let mut files = own.git.read_files(ignored.files().filter(is_later).chain(written))?;
    files.retain(|_, content| *content != Content::Nothing);
    keep(own, "worktree", files)
}

fn keep(context: &Context, whose: &str, files: Contents) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let folder = context.run.dir.join(IGNORED).join(whose);
    crate::fs::create_dir(&folder)?;
    crate::git::Git::new(&folder, &folder).write_files(&files)?;
    context.run.note(format!(
        "git ignores {}; yours stays, and what was written in the run's worktree is in {}",
        listed(&Vec::from_iter(files.into_keys())),
        crate::markdown::code(folder.display())
    ))
}
