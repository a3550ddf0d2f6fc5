//! Reading within a size limit, and finding where a path really leads.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::model::{Code, Error, Result, failed};

pub(super) fn open(path: &Path) -> std::io::Result<File> {
    // Without NONBLOCK, opening a pipe that has no writer never returns.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    read_if_present(path, limit)?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("{} does not exist", path.display()))
            .hint("Check the path and run the command again.")
    })
}

/// A pipe is read to its end, as `<(command)` needs. A directory or a device is refused.
pub fn read_if_present(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let file = match open(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.map_err(failed("read", path))?,
    };
    let metadata = file.metadata().map_err(failed("read", path))?;
    let (size, is_pipe) = (metadata.len(), metadata.file_type().is_fifo());
    let refuse = |what: &str| {
        Error::new(Code::Io, format!("{} is {what}, not a file", path.display()))
            .hint("Name a file, or put one in its place, and run the command again.")
    };
    if is_pipe {
        rustix::fs::fcntl_setfl(&file, OFlags::empty())
            .map_err(|cause| Error::io("read", path, &cause.into()))?;
    } else if !metadata.is_file() {
        return Err(refuse(if metadata.is_dir() { "a directory" } else { "a device" }));
    }
    let mut bytes = Vec::new();
    if size <= limit {
        bytes.reserve(size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes).map_err(failed("read", path))?;
    }
    if size.max(bytes.len() as u64) > limit {
        let message =
            format!("{} is larger than the limit of {} KiB", path.display(), limit / 1024);
        return Err(
            Error::new(Code::Io, message).hint("Check that it is the right file, or shorten it.")
        );
    }
    if is_pipe && bytes.is_empty() {
        return Err(refuse("a pipe with nothing in it"));
    }
    Ok(Some(bytes))
}

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    decode(&read_bytes(path, limit)?, path)
}

/// UTF-8, or UTF-16 with a BOM. The BOM is dropped.
pub fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        (text, ..) => {
            let sound = text.split(['\0', char::REPLACEMENT_CHARACTER]).next().unwrap_or_default();
            let what = if text[sound.len()..].starts_with('\0') { "a NUL" } else { "a stray" };
            let mut error = not_utf8(path);
            error.message += &format!(": line {} has {what} byte", sound.matches('\n').count() + 1);
            Err(error)
        }
    }
}

pub(super) fn not_utf8(path: &Path) -> Error {
    Error::new(Code::Io, format!("{} is not UTF-8 text", path.display()))
        .hint("Save it as UTF-8 and run the command again.")
}

/// Where a write to the absolute `path` would land: symlinks are followed, dangling ones too, and
/// the part that does not exist yet is kept.
pub fn resolve(path: &Path) -> PathBuf {
    fn walk(path: &Path, resolved: &mut PathBuf, links_left: &mut u32) {
        for part in path.components() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => drop(resolved.pop()),
                _ => resolved.push(part),
            }
            if *links_left > 0
                && let Ok(target) = resolved.read_link()
            {
                *links_left -= 1;
                resolved.pop();
                walk(&target, resolved, links_left);
            }
        }
    }
    let mut resolved = PathBuf::new();
    walk(path, &mut resolved, &mut 40);
    resolved
}
