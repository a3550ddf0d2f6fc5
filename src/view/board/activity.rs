//! Reads the end of a run's `activity.log`, at a cost that does not grow with the file.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};

use crate::model::{Result, failed};
use crate::run::Run;

const MOST: u64 = 512 * 1024;

/// The whole lines after byte `from`, or the latest of them, and where they end.
pub fn since(run: &Run, from: u64) -> Result<(String, u64)> {
    let path = run.dir.join("activity.log");
    let read = || {
        let mut file = File::open(&path)?;
        let size = file.metadata()?.len();
        // A file that has shrunk was written anew.
        let from = if from > size { 0 } else { from };
        let start = file.seek(SeekFrom::Start(from.max(size.saturating_sub(MOST))))?;
        let mut bytes = Vec::new();
        file.take(MOST).read_to_end(&mut bytes)?;
        let past = |newline: Option<usize>| newline.map_or(0, |at| at + 1);
        let first = past(bytes.iter().position(|&byte| byte == b'\n').filter(|_| start > from));
        let end = past(bytes.iter().rposition(|&byte| byte == b'\n'));
        Ok((String::from_utf8_lossy(&bytes[first..end]).into_owned(), start + end as u64))
    };
    match read() {
        Err::<_, std::io::Error>(cause) if cause.kind() == ErrorKind::NotFound => {
            Ok((String::new(), 0))
        }
        other => other.map_err(failed("read", &path)),
    }
}

/// The lines as a person reads them, in local time: all of them, or one actor's.
pub fn readable(lines: &str, only: Option<&str>) -> String {
    let readable = |line: &str| match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
        [time, actor, message] if only.is_none_or(|name| name.eq_ignore_ascii_case(actor)) => {
            let clock = chrono::DateTime::parse_from_rfc3339(time)
                .map(|time| time.with_timezone(&chrono::Local).format("%T").to_string());
            Some(format!("{} {actor}: {message}\n", clock.as_deref().unwrap_or(time)))
        }
        _ => only.is_none().then(|| format!("{line}\n")),
    };
    lines.lines().filter_map(readable).collect()
}
