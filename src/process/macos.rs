//! What macOS offers a keeper. No orphan is handed to it, so it knows one by a variable that all its
//! descendants inherit. It asks the kernel itself, since a host's sandbox lets no `ps` start.

use std::io;
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::process::Command;

use super::Entry;

/// Room for every process of a machine, and for one process's arguments and variables.
const MOST_PROCESSES: usize = 65_536;
const MOST_ARGUMENT_BYTES: usize = 1 << 20;

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// Keepers nest, so each has a variable of its own. A later keeper may get the same pid.
fn mark() -> String {
    let own = std::process::id();
    format!("BANYAN_KEEPER_{own}_{}", started(own as i32).unwrap_or_default())
}

pub fn become_keeper(child: &mut Command) -> io::Result<()> {
    child.env(mark(), "1");
    Ok(())
}

/// An orphan with the keeper's mark is given as its child, as a subreaper would have it.
pub fn processes() -> Vec<Entry> {
    let mut pids = vec![0; MOST_PROCESSES];
    // SAFETY: the kernel writes at most the given number of bytes, which is the buffer's size.
    let count =
        unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as i32) };
    pids.truncate(count.try_into().unwrap_or(0));
    let (own, mark) = (std::process::id() as i32, format!("{}=1", mark()));
    let since = started(own);
    let entry = |pid: i32| {
        let info = info(pid)?;
        let is_adopted =
            info.pbi_ppid == 1 && Some(info.pbi_start_tvsec) >= since && has_word(pid, &mark);
        let parent = if is_adopted { own } else { info.pbi_ppid as i32 };
        Some(Entry { pid, parent, group: info.pbi_pgid as i32 })
    };
    pids.into_iter().filter_map(entry).collect()
}

/// When a living process began, in seconds since 1970.
pub fn started(pid: i32) -> Option<u64> {
    Some(info(pid)?.pbi_start_tvsec)
}

/// The group of a process, if that group may read its terminal.
pub fn foreground_group(pid: i32) -> Option<i32> {
    info(pid).filter(|it| it.pbi_pgid == it.e_tpgid).map(|it| it.pbi_pgid as i32)
}

/// `None` for a process that has exited.
fn info(pid: i32) -> Option<libc::proc_bsdinfo> {
    let (mut info, size) =
        (MaybeUninit::<libc::proc_bsdinfo>::zeroed(), size_of::<libc::proc_bsdinfo>() as i32);
    // SAFETY: the buffer has the given size, and zeroes are a valid value of each field.
    let (written, info) = unsafe {
        (
            libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size),
            info.assume_init(),
        )
    };
    (written == size && info.pbi_status != libc::SZOMB).then_some(info)
}

/// Whether `word` is among the arguments and variables that the process was started with.
fn has_word(pid: i32, word: &str) -> bool {
    let (mut name, mut bytes) =
        ([libc::CTL_KERN, libc::KERN_PROCARGS2, pid], vec![0u8; MOST_ARGUMENT_BYTES]);
    let mut length = bytes.len();
    // SAFETY: the name has three parts, and the kernel writes at most `length` bytes.
    let status = unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            3,
            bytes.as_mut_ptr().cast(),
            &mut length,
            std::ptr::null_mut(),
            0,
        )
    };
    status == 0 && bytes[..length].split(|&byte| byte == 0).any(|it| it == word.as_bytes())
}
