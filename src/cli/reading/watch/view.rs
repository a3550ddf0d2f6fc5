//! What the view shows, and keeping that fresh. Files are read again only when they have changed,
//! and of the other runs only those in sight.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::{Duration, SystemTime};

use super::act::{KeyAction, PendingAction};
use super::errand::Errand;
use super::leave::Signals;
use super::pane::Pane;
use crate::cli::globals::Globals;
use crate::model::{self, Code, Error, Result, RunId, RunStatus};
use crate::process::TICK;
use crate::run::{self, Offer, Run};
use crate::view::board::{self, Board, BoardStamp, Key, Page};
use crate::view::overview::{self, Summary};
use crate::workspace::Workspace;

/// All that the live view holds between two frames.
pub struct View {
    globals: Globals,
    pub workspace: Workspace,
    pub silent_after: Duration,
    pub list: List,
    /// `None` while the list of runs is shown.
    pub open: Option<Open>,
    pub prompt: Option<PendingAction>,
    pub notice: Option<String>,
    pub errands: Vec<(RunId, Errand)>,
    second: i64,
}

/// The list of runs, and where the cursor is in it.
#[derive(Default)]
pub struct List {
    pub runs: Vec<Run>,
    pub selected: usize,
    pub top: usize,
    listed: Option<SystemTime>,
    in_sight: BTreeMap<RunId, (BoardStamp, Summary)>,
}

/// The run that is being looked at, and where the cursor is in it.
pub struct Open {
    pub run: Run,
    pub board: Result<Board>,
    pub selected: Key,
    pub top: usize,
    pub pane: Pane,
    /// The page has the whole screen.
    pub zoomed: bool,
    stamp: BoardStamp,
}

impl View {
    pub fn new(globals: &Globals, silent_after: Duration) -> Result<Self> {
        let (list, open, prompt, notice, errands, second) = Default::default();
        let (workspace, globals) = (globals.workspace()?, globals.clone());
        Ok(Self { globals, workspace, silent_after, list, open, prompt, notice, errands, second })
    }

    pub fn run(&self) -> Option<&Run> {
        self.open.as_ref().map(|open| &open.run)
    }

    pub fn open(&mut self, run: Run) {
        let stamp = BoardStamp::of_board(&self.workspace, &run, None);
        let (board, pane) = (board::board(&self.workspace, &run), Pane::default());
        let open = Open { run, board, selected: Key::Run, top: 0, pane, zoomed: false, stamp };
        self.open.insert(open).select(&self.workspace, Key::Run);
    }

    pub fn show_list(&mut self) {
        let was = self.open.take().map(|open| open.run.id);
        self.refresh();
        let at = self.list.runs.iter().position(|run| Some(&run.id) == was.as_ref());
        self.list.selected = at.unwrap_or_default();
    }

    /// Whether there is anything new to draw.
    pub fn refresh(&mut self) -> bool {
        let errands = self.errands.len();
        if let Some(error) = self.collect() {
            self.tell(&error);
        }
        let ticked = std::mem::replace(&mut self.second, model::now().timestamp()) != self.second;
        let changed = match &mut self.open {
            Some(open) => {
                let runs = |board: &Board| board.view.status == RunStatus::Running;
                open.refresh(&self.workspace) || ticked && open.board.as_ref().is_ok_and(runs)
            }
            None => self.list.refresh(&self.workspace).unwrap_or_else(|error| {
                self.tell(&error);
                true
            }),
        };
        changed || errands != self.errands.len()
    }

    fn tell(&mut self, error: &Error) {
        let hint = error.hint.as_deref().unwrap_or_default();
        self.notice = Some(format!("Not done: {error}. {hint}"));
    }

    /// Forgets the errands that have ended. Gives a refusal, which the run's own files do not show.
    fn collect(&mut self) -> Option<Error> {
        let mut refusal = None;
        self.errands.retain_mut(|(id, errand)| {
            let Some(outcome) = errand.ended() else { return true };
            let state = Run::open(&self.workspace, id.as_str()).and_then(|run| run.state().ok());
            let recorded =
                state.and_then(|state| state.failure.clone()).filter(|_| errand.run_id().is_some());
            let is_news =
                |error: &Error| error.code != Code::Cancelled && recorded.as_ref() != Some(error);
            refusal = outcome.err().filter(is_news).or(refusal.take());
            false
        });
        refusal
    }

    /// After the view: waits until each errand has ended or `may_stay`, so no refusal goes unseen.
    pub fn settle(
        &mut self,
        signals: &Signals,
        may_stay: impl Fn(&Errand) -> bool,
    ) -> Option<Error> {
        let mut refusal = self.collect();
        while !self.errands.iter().all(|(_, errand)| may_stay(errand)) && !signals.take() {
            std::thread::sleep(TICK);
            refusal = self.collect().or(refusal);
        }
        refusal
    }

    /// What can be done to the open run now.
    pub fn offers(&self) -> Vec<KeyAction> {
        let Some(Open { run, board: Ok(board), .. }) = &self.open else { return Vec::new() };
        let (status, is_busy) =
            (board.view.status, self.errands.iter().any(|(id, _)| *id == run.id));
        let mut acts = match board.state.awaited().map(|on| on.kind) {
            _ if status.is_final() => return Vec::new(),
            None if status == RunStatus::Running && board.state.is_driven() => {
                vec![KeyAction::Stop]
            }
            _ if is_busy => Vec::new(),
            Some(kind) => {
                let offers = kind.offers();
                let recheck = offers.contains(&Offer::Approve).then_some(KeyAction::Recheck);
                offers.iter().copied().map(KeyAction::from).chain(recheck).collect()
            }
            None if status.is_stopped() => vec![KeyAction::Resume],
            None => Vec::new(),
        };
        acts.push(KeyAction::Kill);
        acts
    }

    pub fn carry_out(&mut self, PendingAction { act, seal, typed }: PendingAction) {
        let Some(run) = self.run() else { return };
        let words: &[&str] = match act {
            KeyAction::Approve => &["approve"],
            KeyAction::Reject => &["reject", "--feedback", "-"],
            KeyAction::Answer => &["answer", "-"],
            KeyAction::Resume | KeyAction::Recheck => &["resume"],
            KeyAction::Kill => &["kill", "--reason", "-"],
            KeyAction::Stop => {
                return run.executor().iter().for_each(|process| process.interrupt());
            }
        };
        let mut args: Vec<OsString> = words.iter().map(Into::into).collect();
        let flags = [
            ("--run", Some(run.id.as_str().into())),
            ("--root", self.globals.root.clone()),
            ("--as", self.globals.actor.clone().map(Into::into)),
            ("--shown", seal.map(Into::into)),
        ];
        for (flag, value) in flags {
            args.extend(value.into_iter().flat_map(|value| [flag.into(), value]));
        }
        match Errand::start(args, Some(&typed)) {
            Ok(errand) => self.errands.push((run.id.clone(), errand)),
            Err(error) => self.tell(&error),
        }
    }
}

impl Open {
    fn refresh(&mut self, workspace: &Workspace) -> bool {
        // Taken before the reading, so that a change during it is seen next time.
        let stamp = BoardStamp::of_board(workspace, &self.run, self.board.as_ref().ok());
        if stamp == self.stamp {
            return false;
        }
        (self.stamp, self.board) = (stamp, board::board(workspace, &self.run));
        self.step(workspace, 0);
        true
    }

    pub fn rows(&self) -> &[board::BoardRow] {
        self.board.as_ref().map_or(&[], |board| &board.rows)
    }

    pub fn position(&self) -> usize {
        self.rows().iter().position(|row| row.key == self.selected).unwrap_or_default()
    }

    /// Moves the selection by so many rows.
    pub fn step(&mut self, workspace: &Workspace, by: isize) {
        let (rows, at) = (self.rows(), self.position().saturating_add_signed(by));
        // A ledger may give two rows one id. They share a page, so the way down leads past both.
        let mut onward = rows.iter().skip(at).filter(|row| by <= 0 || row.key != self.selected);
        let key = onward.next().or(rows.last()).map_or(Key::Run, |row| row.key.clone());
        self.select(workspace, key);
    }

    pub fn select(&mut self, workspace: &Workspace, key: Key) {
        let board = self.board.as_ref().map_err(Error::clone);
        let page = board.and_then(|board| board::page(workspace, &self.run, board, &key));
        self.pane.show(page.unwrap_or_else(|error| {
            let ledger = self.run.ledger().ok().filter(|_| self.board.is_err());
            Page::new(
                "Cannot be read",
                [Some(error.message), error.hint, ledger].into_iter().flatten(),
            )
        }));
        self.selected = key;
    }
}

impl List {
    fn refresh(&mut self, workspace: &Workspace) -> Result<bool> {
        let modified = workspace.runs_dir().metadata().and_then(|meta| meta.modified()).ok();
        let moved = std::mem::replace(&mut self.listed, modified) != modified;
        if moved {
            let was = self.runs.get(self.selected).map(|run| run.id.clone());
            self.runs = run::all(workspace)?;
            let at = self.runs.iter().position(|run| Some(&run.id) == was.as_ref());
            self.selected = at.unwrap_or_default();
        }
        let mut sighted = self.runs.iter().skip(self.top).take(self.in_sight.len());
        let is_stale = |run: &Run| {
            self.in_sight
                .get(&run.id)
                .is_none_or(|(stamp, _)| *stamp != BoardStamp::of_summary(run))
        };
        Ok(moved || sighted.any(is_stale))
    }

    /// The runs from `top` on, as many as fit.
    pub fn summaries(&mut self, height: usize) -> impl Iterator<Item = &Summary> {
        let mut known = std::mem::take(&mut self.in_sight);
        for run in self.runs.iter().skip(self.top).take(height) {
            let stamp = BoardStamp::of_summary(run);
            let kept = known.remove(&run.id).filter(|(was, _)| *was == stamp);
            let entry = kept.unwrap_or_else(|| (stamp, overview::summary(run)));
            self.in_sight.insert(run.id.clone(), entry);
        }
        self.in_sight.values().rev().map(|(_, summary)| summary)
    }
}
