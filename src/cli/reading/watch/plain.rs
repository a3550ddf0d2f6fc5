//! `watch` with no terminal: the run's activity as it comes, then its status once it needs a
//! person or is over.

use std::collections::BTreeSet;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{POLL, span};
use crate::cli::globals::Globals;
use crate::cli::output::{self, Format, Reply};
use crate::cli::render;
use crate::model::{Result, RunStatus};
use crate::run::Intent;
use crate::view::board::{self, Board, BoardStamp, activity};

pub fn follow(globals: &Globals, silent_after: Duration) -> Result<Reply> {
    let (workspace, run) = globals.select(Intent::Read)?;
    let say = |lines: &str| {
        if globals.format() == Format::Text && !lines.is_empty() {
            output::say(lines.trim_end());
        }
    };
    let mut stamp = BoardStamp::of_board(&workspace, &run, None);
    let mut board = board::board(&workspace, &run)?;
    let (mut read, mut silent) = (0, BTreeSet::new());
    if is_moving(&board) {
        say(&format!("Run {}: {}", run.id, board.view.status));
    }
    while is_moving(&board) && reader_stays() {
        let now = BoardStamp::of_board(&workspace, &run, None);
        if now != stamp {
            (stamp, board) = (now, board::board(&workspace, &run)?);
        }
        let (lines, end) = activity::since(&run, read)?;
        read = end;
        say(&activity::readable(&lines, None));
        for row in &board.rows {
            match row.silence(silent_after) {
                Some(time) if silent.insert(row.name.clone()) => {
                    say(&format!("{} has been silent for {}", row.name, span(time)))
                }
                None if matches!(row.key, board::Key::Agent(_)) => drop(silent.remove(&row.name)),
                _ => {}
            }
        }
    }
    Ok(Reply::new(&board.view, render::status(&board.view)).next(board.view.next.clone()))
}

/// Nothing but a person's word ends a run with no workflow, so it is not waited for.
fn is_moving(board: &Board) -> bool {
    board.view.workflow.is_some()
        && matches!(board.view.status, RunStatus::Pending | RunStatus::Running)
}

/// Pauses. False once whoever reads stdout has gone, as `head` does.
fn reader_stays() -> bool {
    let stdout = std::io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    let _ = poll(&mut watched, Some(&Timespec::default()));
    std::thread::sleep(POLL);
    !watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}
