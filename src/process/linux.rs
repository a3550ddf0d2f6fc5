//! What Linux offers a keeper: orphans are handed to it, and `/proc` lists every process.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Signal, getpid, set_child_subreaper, set_parent_process_death_signal};

use super::Entry;

/// Names the running binary even after an upgrade or a rebuild has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn become_keeper(_: &mut Command) -> io::Result<()> {
    set_child_subreaper(Some(getpid()))?;
    // This also fires when only the spawning thread ends, so it is a wake-up and no verdict.
    Ok(set_parent_process_death_signal(Some(Signal::CHILD))?)
}

pub fn processes() -> Vec<Entry> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = names.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter_map(|pid| Some(stat(pid)?.0)).collect()
}

/// When a living process began, in clock ticks since boot.
pub fn started(pid: i32) -> Option<u64> {
    Some(stat(pid)?.1)
}

/// The group of a process, if that group may read its terminal and is led from this PID namespace.
pub fn foreground_group(pid: i32) -> Option<i32> {
    let status = status(pid)?;
    let fields: Vec<&str> = status.split_whitespace().collect();
    let group = fields.get(2).filter(|group| fields.get(5) == Some(group))?;
    group.parse().ok().filter(|group| *group > 0)
}

/// What follows a process's name, which can hold anything, spaces and brackets included.
fn status(pid: i32) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    Some(String::from_utf8_lossy(&bytes).rsplit_once(')')?.1.into())
}

fn stat(pid: i32) -> Option<(Entry, u64)> {
    let status = status(pid)?;
    let fields: Vec<&str> = status.split_whitespace().collect();
    let (state, threads, started) = (*fields.first()?, *fields.get(17)?, fields.get(19)?);
    // A process whose first thread has ended reads as a zombie while its others still run.
    if matches!(state, "Z" | "X") && matches!(threads, "0" | "1") {
        return None;
    }
    let entry = Entry { pid, parent: fields[1].parse().ok()?, group: fields[2].parse().ok()? };
    Some((entry, started.parse().ok()?))
}
