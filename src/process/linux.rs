//! What Linux offers a keeper: orphans are handed to it, and `/proc` lists every process.

use std::fs;
use std::io;
use std::path::PathBuf;

use rustix::process::{Signal, getpid, set_child_subreaper, set_parent_process_death_signal};

use super::Entry;

/// Names the running binary even after an upgrade or a rebuild has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn become_keeper() -> io::Result<()> {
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

fn stat(pid: i32) -> Option<(Entry, u64)> {
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    // The name before the last bracket can hold anything, spaces and brackets included.
    let fields: Vec<&str> = text.rsplit_once(')')?.1.split_whitespace().collect();
    let (state, threads, started) = (*fields.first()?, *fields.get(17)?, fields.get(19)?);
    // A process whose first thread has ended reads as a zombie while its others still run.
    if matches!(state, "Z" | "X") && matches!(threads, "0" | "1") {
        return None;
    }
    let entry = Entry { pid, parent: fields[1].parse().ok()?, group: fields[2].parse().ok()? };
    Some((entry, started.parse().ok()?))
}
