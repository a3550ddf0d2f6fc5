//! The keeper's view of a system with no subreaper and no `/proc`, such as macOS. It sees its
//! process group and their descendants; an orphan that has left the group escapes it.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use chrono::NaiveDateTime;

use super::Entry;

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn become_keeper() -> io::Result<()> {
    Ok(())
}

pub fn processes() -> Vec<Entry> {
    let Some((lister, text)) =
        ps(&["-A", "-o", "stat=", "-o", "pid=", "-o", "ppid=", "-o", "pgid="])
    else {
        return Vec::new();
    };
    let entry = |line: &str| {
        let mut numbers = of_the_living(line)?.split_whitespace().flat_map(str::parse);
        Some(Entry { pid: numbers.next()?, parent: numbers.next()?, group: numbers.next()? })
    };
    text.lines().filter_map(entry).filter(|entry| entry.pid as u32 != lister).collect()
}

/// When a living process began, in seconds since 1970.
pub fn started(pid: i32) -> Option<u64> {
    let (_, text) = ps(&["-o", "stat=", "-o", "lstart=", "-p", &pid.to_string()])?;
    let time = NaiveDateTime::parse_from_str(of_the_living(&text)?, "%a %b %e %T %Y").ok()?;
    time.and_utc().timestamp().try_into().ok()
}

/// The group of a process, if that group may read its terminal.
pub fn foreground_group(pid: i32) -> Option<i32> {
    let (_, text) = ps(&["-o", "stat=", "-o", "pgid=", "-p", &pid.to_string()])?;
    of_the_living(&text).filter(|_| text.contains('+'))?.parse().ok()
}

/// The columns after a row's state, unless that is a zombie's.
fn of_the_living(row: &str) -> Option<&str> {
    let (state, rest) = row.trim().split_once(' ')?;
    (!state.starts_with('Z')).then_some(rest.trim())
}

/// The pid of `ps`, which lists itself, and what it printed.
fn ps(arguments: &[&str]) -> Option<(u32, String)> {
    let mut command = Command::new("/bin/ps");
    command.args(arguments).env("LC_ALL", "C").env("TZ", "UTC").process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let child = command.spawn().ok()?;
    let pid = child.id();
    Some((pid, String::from_utf8(child.wait_with_output().ok()?.stdout).ok()?))
}
