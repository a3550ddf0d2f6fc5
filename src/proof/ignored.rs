//! Files that git ignores and a unit's time saw written. No receipt or commit holds them, so a
//! fresh clone would lack them.

use std::collections::BTreeSet;

use crate::git::{Content, Contents, Ignored};
use crate::markdown::listed;
use crate::model::{RepoPath, Result};
use crate::run::{Context, Receipt, Unit};

/// What git ignores now. A `generated` folder is not looked into, unless the card names a file there.
pub fn list(context: &Context, unit: &Unit) -> Result<Ignored> {
    context.git.ignored(|folder| {
        let names = |entry: &String| entry.as_bytes().starts_with(folder.as_bytes());
        !context.generated.is_match(folder.as_path().join("any"))
            || unit.card.files.iter().any(names)
    })
}

/// Those written since the unit started, with the by-products that are known as such left out.
pub fn written(context: &Context, unit: &Unit) -> Result<Vec<RepoPath>> {
    let Some(before) = context.run.ignored_at_start(unit) else { return Ok(Vec::new()) };
    let files = unit.files()?;
    let mut written = list(context, unit)?.written_since(&before);
    written.retain(|path| files.names(path) || !context.generated.is_match(path.as_path()));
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

/// Takes them out of a worktree that is about to go. One that `home` has in another form is not
/// overwritten, but kept in the run's folder.
pub fn bring_home(home: &Context, own: &Context, unit: &Unit, receipt: &Receipt) -> Result<()> {
    let mut files = own.git.read_files(&receipt.ignored)?;
    let there = home.git.read_files(&receipt.ignored)?;
    files.retain(|path, content| *content != Content::Nothing && *content != there[path]);
    let is_taken = |(path, content): &(RepoPath, Content)| {
        there[path] != Content::Nothing
            || home.git.obstacle(&[(path.clone(), content.clone())].into()).is_some()
    };
    let (taken, files): (Contents, Contents) = files.into_iter().partition(is_taken);
    home.git.write_files(&files)?;
    if taken.is_empty() {
        return Ok(());
    }
    let folder = home.run.dir.join("ignored").join(unit.card.id.as_str());
    crate::fs::create_dir(&folder)?;
    crate::git::Git::new(&folder, &folder).write_files(&taken)?;
    home.run.note(format!(
        "git ignores {}; yours stays, and what {} wrote is in {}",
        listed(&Vec::from_iter(taken.into_keys())),
        unit.card.id,
        crate::markdown::code(folder.display())
    ))
}
