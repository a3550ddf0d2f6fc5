//! Text and files that a command is given, or `-` for stdin.

use std::io::Read;
use std::path::Path;

use crate::boundary::Boundary;
use crate::fs;
use crate::model::{Error, Result, failed};
use crate::workspace::Workspace;

pub fn stdin_bytes(limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(failed("read", Path::new("stdin")))?;
    if bytes.len() as u64 > limit {
        return Err(Error::usage(format!(
            "stdin is larger than the limit of {} KiB",
            limit / 1024
        ))
        .hint("Shorten it."));
    }
    Ok(bytes)
}

/// The text of a file, or of stdin for `-`.
pub fn file_arg(path: &Path, limit: u64) -> Result<String> {
    if path == Path::new("-") {
        fs::decode(&stdin_bytes(limit)?, Path::new("stdin"))
    } else {
        fs::read_text(path, limit)
    }
}

/// The text itself, or stdin for `-`. It may not be blank.
pub fn text_arg(typed: &str) -> Result<String> {
    let text = if typed == "-" { file_arg(Path::new("-"), fs::MIB)? } else { typed.into() };
    match text.trim() {
        "" => Err(Error::usage("the text is empty")
            .hint("Give some words, or `-` to read them from stdin.")),
        trimmed => Ok(trimmed.replace("\r\n", "\n")),
    }
}

/// A comma-separated list, or `@FILE` from `dir`.
pub fn boundary_arg(list: &str, dir: &Path) -> Result<Boundary> {
    match list.strip_prefix('@') {
        Some(file) => {
            let top = Workspace::discover(dir)?.worktree;
            Boundary::from_lines(&fs::read_text(&dir.join(file), 4 * fs::MIB)?, |path| {
                top.join(path).exists()
            })
        }
        None => {
            let top = Workspace::discover(dir).map_or_else(|_| dir.into(), |it| it.worktree);
            let is_several = |entry: &&str| {
                entry.split_once(' ').is_some_and(|(first, _)| {
                    top.join(first).is_file() && !top.join(entry).exists()
                })
            };
            match list.split(',').map(str::trim).find(is_several) {
                Some(entry) => Err(Error::usage(format!("{entry:?} looks like several paths"))
                    .hint("Separate them with commas. For one path with a space, use @FILE.")),
                None => Boundary::from_list(list),
            }
        }
    }
}

/// Refuses a `--verify` that only a shell could run.
pub fn verify_arg(commands: &[crate::model::Argv]) -> Result<()> {
    let fault = commands.iter().find_map(crate::model::Argv::fault);
    fault.map_or(Ok(()), |it| Err(Error::usage(it).hint("Repeat --verify for each command.")))
}
