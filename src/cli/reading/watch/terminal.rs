//! Takes the terminal over, runs the view on it, and gives it back as it was, however that ends.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::terminal::{self, Clear, ClearType};
use ratatui::crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};

use super::leave::{Leave, Signals, unusable};
use super::view::View;
use super::{POLL, draw, keys};
use crate::model::Result;

static TAKEN: AtomicBool = AtomicBool::new(false);

fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

pub fn show(view: &mut View, signals: &Signals) -> Result<Leave> {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
    }));
    TAKEN.store(true, Ordering::SeqCst);
    let outcome = run(view, signals);
    restore();
    outcome.map_err(unusable)
}

fn run(view: &mut View, signals: &Signals) -> io::Result<Leave> {
    terminal::enable_raw_mode()?;
    // Unbracketed, pasted text would be taken for keys, and could approve something.
    execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste)?;
    // Its `Drop` panics on a terminal that has hung up, and `restore` does the same work.
    let mut screen = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(io::stdout()))?);
    // Reading never returns from a terminal that has hung up, so it has a thread to itself.
    let (sender, events) = mpsc::channel();
    event::poll(Default::default())?;
    std::thread::spawn(
        move || while event::read().is_ok_and(|event| sender.send(event).is_ok()) {},
    );
    let (mut is_stale, mut next_look) = (true, Instant::now());
    while !signals.take() && io::stdin().is_terminal() {
        if Instant::now() >= next_look {
            let began = Instant::now();
            is_stale |= view.refresh();
            // A run that is slow to read is read less often, and the keys still answer.
            next_look = Instant::now() + POLL.max(began.elapsed() * 4);
        }
        if std::mem::take(&mut is_stale) {
            screen.draw(|frame| draw::draw(frame, view))?;
        }
        match events.recv_timeout(POLL) {
            Ok(event) => match keys::handle(view, event) {
                Some(leave) => return Ok(leave),
                None => is_stale = true,
            },
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Ok(Leave::Signal)
}
