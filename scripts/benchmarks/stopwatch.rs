//! Times commands one after another. Node takes longer to start a process than `git --version`
//! takes to run, and that cost, added to both sides, would pull every ratio towards 1.
//!
//! Each line of stdin is a command: the file for its stdin, then its argv, separated by tabs.
//! Command N writes to `N.out` and `N.err` in the directory given as the argument. Each gets a line
//! on stdout: nanoseconds from its start until it is reaped, peak resident KiB, and wait status.

use std::ffi::{c_int, c_long};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

/// Linux's `struct rusage`.
#[repr(C)]
#[derive(Default)]
struct Usage {
    times: [c_long; 4],
    peak_kib: c_long,
    rest: [c_long; 13],
}

unsafe extern "C" {
    safe fn wait4(pid: c_int, status: &mut c_int, options: c_int, usage: &mut Usage) -> c_int;
}

fn main() -> io::Result<()> {
    let outputs = PathBuf::from(std::env::args_os().nth(1).expect("a directory for the outputs"));
    let mut report = String::new();
    for (number, line) in io::read_to_string(io::stdin())?.lines().enumerate() {
        let words: Vec<&str> = line.split('\t').collect();
        let mut command = Command::new(words[1]);
        command.args(&words[2..]).stdin(File::open(words[0])?);
        command.stdout(File::create(outputs.join(format!("{number}.out")))?);
        command.stderr(File::create(outputs.join(format!("{number}.err")))?);
        let (mut status, mut usage) = (0, Usage::default());
        let began = Instant::now();
        if wait4(command.spawn()?.id() as c_int, &mut status, 0, &mut usage) < 0 {
            return Err(io::Error::last_os_error());
        }
        report += &format!("{} {} {status}\n", began.elapsed().as_nanos(), usage.peak_kib);
    }
    print!("{report}");
    Ok(())
}
