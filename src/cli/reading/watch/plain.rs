//! `watch` with no terminal: the run's activity as it comes, then its status once it needs a
//! person or is over.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{POLL, span};
use crate::cli::globals::Globals;
use crate::cli::output::{self, Format, Reply};
use crate::cli::render;
use crate::engine::night;
use crate::model::{Result, RunStatus};
use crate::run::{self, Intent};
use crate::view::board::{self, Board, BoardStamp, activity};
use crate::view::inbox;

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

/// The activity of every queued run, for as long as a worker is alive, and then the inbox.
pub fn follow_queue(globals: &Globals) -> Result<Reply> {
    let (workspace, mut read) = (globals.workspace()?, BTreeMap::new());
    let mut goes_on = true;
    while goes_on {
        goes_on = reader_stays() && night::is_on(&workspace);
        for run in run::all(&workspace)?.iter().rev() {
            if !read.contains_key(&run.id) && run.is_executing() {
                read.insert(run.id.clone(), 0);
            }
            let Some(from) = read.get_mut(&run.id) else { continue };
            let (lines, end) = activity::since(run, *from)?;
            *from = end;
            for line in activity::readable(&lines, None)
                .lines()
                .filter(|_| globals.format() == Format::Text)
            {
                output::say(&format!("[{}] {line}", run.id));
            }
        }
    }
    Ok(crate::cli::reading::inbox::reply(&inbox::gather(&workspace)?))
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
