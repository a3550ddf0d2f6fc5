//! Runs a command on a real pseudo-terminal, and reads its screen through an emulator.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::unix::process::CommandExt;
use std::process::Child;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use super::command::eventually;
use super::{Cmd, Signal, signal};

pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";

/// An 80x24 terminal. Dropping it kills its command.
pub struct Terminal {
    child: Child,
    master: Option<File>,
    slave: File,
    modes: LocalModes,
    emulator: vt100::Parser,
    /// Every byte that the command has written so far.
    pub raw: Vec<u8>,
}

impl Cmd {
    pub fn on_terminal(self) -> Terminal {
        let master = File::options().read(true).write(true).open("/dev/ptmx").unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let flags = OFlags::from(OpenptFlags::RDWR | OpenptFlags::NOCTTY) | OFlags::CLOEXEC;
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let slave = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        rustix::fs::fcntl_setfl(&master, OFlags::NONBLOCK).unwrap();
        set_size(&slave, 80, 24);
        let (mut command, end) = (self.into_std(), || slave.try_clone().unwrap());
        command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
        let controlling = end();
        // SAFETY: the closure makes two system calls, both async-signal-safe.
        unsafe {
            command.pre_exec(move || {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(&controlling)?)
            })
        };
        let modes = termios::tcgetattr(&slave).unwrap().local_modes;
        let (child, emulator) =
            (command.spawn().unwrap(), vt100::Parser::new(cells(24), cells(80), 0));
        Terminal { child, master: Some(master), slave, modes, emulator, raw: Vec::new() }
    }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}

fn set_size(terminal: &File, ws_col: u16, ws_row: u16) {
    termios::tcsetwinsize(terminal, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 })
        .unwrap();
}

impl Terminal {
    pub fn screen(&mut self) -> String {
        let seen = self.raw.len();
        if let Some(master) = &mut self.master {
            // It ends with "would block", and keeps what it had read by then.
            let _ = master.read_to_end(&mut self.raw);
        }
        self.emulator.process(&self.raw[seen..]);
        let screen = self.emulator.screen();
        screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")
    }

    /// Waits until one line of the screen holds all of `parts`.
    #[track_caller]
    pub fn shows(&mut self, parts: &[&str]) -> &mut Self {
        let holds = |screen: String| {
            screen.lines().any(|line| parts.iter().all(|part| line.contains(part)))
        };
        let mut found = false;
        eventually(|| {
            let ended = self.child.try_wait().unwrap().is_some();
            found = holds(self.screen());
            found || ended
        });
        assert!(found, "no line with {parts:?} on:\n{}", self.screen());
        self
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.master.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.screen();
        self.emulator.screen_mut().set_size(cells(rows), cells(columns));
        set_size(&self.slave, columns, rows);
        self
    }

    pub fn has_colour(&mut self) -> bool {
        self.screen();
        let screen = self.emulator.screen();
        let mut cells = (0..24).flat_map(|row| (0..80).filter_map(move |at| screen.cell(row, at)));
        cells.any(|cell| cell.fgcolor() != vt100::Color::Default)
    }

    pub fn signal(&mut self, which: Signal) -> &mut Self {
        signal(self.child.id() as i32, which);
        self
    }

    /// Closes the terminal's window, and gives the exit code of the command.
    pub fn hang_up(&mut self) -> Option<i32> {
        self.master = None;
        self.wait()
    }

    #[track_caller]
    fn wait(&mut self) -> Option<i32> {
        let ended = eventually(|| {
            self.screen();
            self.child.try_wait().unwrap().is_some()
        });
        assert!(ended, "the command never ended:\n{}", self.screen());
        self.child.wait().unwrap().code()
    }

    /// Waits for the exit, and asserts that the terminal is as the command found it.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> &mut Self {
        assert_eq!(self.wait(), Some(code), "{}", self.screen());
        self.screen();
        let screen = self.emulator.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(termios::tcgetattr(&self.slave).unwrap().local_modes, self.modes);
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
