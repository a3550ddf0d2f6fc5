//! What a run's files say, each statement with its file and line. Nothing is judged here.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, NaiveDateTime};

use super::{Breach, Convention, Place};
use crate::envelope::parse::{self, EnvelopeBlock};
use crate::fs;
use crate::ledger::{Ledger, Row, Section};
use crate::model::{Actor, Result, Time, text};
use crate::run::{ARTIFACT_LIMIT, Run, State};

/// A line of the log, of `activity.log` or of a progress file.
pub struct Said {
    pub actor: Option<String>,
    pub time: Option<Time>,
    pub message: String,
    pub place: Place,
}

/// One agent's file under `progress/`.
pub struct ProgressFile {
    pub file: String,
    /// `None` when the file cannot be read.
    pub blocks: Option<Vec<EnvelopeBlock>>,
    pub modified: Option<Time>,
}

/// All that a run's files say, for the audit to judge.
pub struct Testimony {
    pub state: Arc<State>,
    pub rows: Vec<(Row, Place)>,
    pub said: Vec<Said>,
    /// Whoever wrote the log's first line, when that line opens the run.
    pub opener: Option<String>,
    pub progress: BTreeMap<String, ProgressFile>,
    pub ledger_modified: Option<Time>,
    pub unreadable: Vec<Breach>,
}

/// How an actor is compared: without letter case, or the marks that prose puts around a name.
pub fn name(written: &str) -> Option<String> {
    let bare = written.trim_matches(|c: char| !c.is_alphanumeric());
    bare.parse::<Actor>().ok().map(|_| bare.to_lowercase())
}

/// The name in an owner's cell, where a remark may follow it: `scout (lead)`.
pub fn owner(row: &Row) -> Option<String> {
    name(row.cells.owner.split_whitespace().next().filter(|word| !word.starts_with('<'))?)
}

/// With `activity`, that text is taken for `activity.log`.
pub fn gather(run: &Run, activity: Option<&str>) -> Result<Testimony> {
    // The ledger is written after the state, so in this order no row is ahead of its receipt.
    let (source, state) = (run.ledger()?, run.state()?);
    let ledger = Ledger::parse(&source);
    let breaks: Vec<usize> = source.match_indices('\n').map(|(at, _)| at).collect();
    let place = |offset| Place::new("ledger.md", breaks.partition_point(|&at| at < offset) + 1);
    let log = ledger.items(Section::Log);
    let said: Vec<Said> =
        log.iter().map(|item| log_line(&item.text(), place(item.range.start))).collect();
    let opens = |line: &&Said| line.message.starts_with("run ");
    let mut evidence = Testimony {
        state,
        rows: ledger.rows().iter().map(|row| (row.clone(), place(row.range.start))).collect(),
        opener: said.first().filter(opens).and_then(|line| line.actor.clone()),
        said,
        progress: BTreeMap::new(),
        ledger_modified: modified(&run.ledger_path()),
        unreadable: Vec::new(),
    };
    evidence.read_activity(run, activity);
    for file in run.files_in("progress", "md")? {
        evidence.read_progress(run, file);
    }
    Ok(evidence)
}

impl Testimony {
    /// An absent file is empty, and one that cannot be read is a finding.
    fn text(&mut self, run: &Run, file: &str) -> Option<String> {
        let read = file.parse().and_then(|path| {
            let bytes = fs::read_if_present(&run.path(&path)?, 4 * ARTIFACT_LIMIT)?;
            let text = fs::decode(&bytes.unwrap_or_default(), Path::new(file))?;
            Ok(text::with_line_feeds(&text))
        });
        read.map_err(|error| {
            self.unreadable
                .push(Place::new(file, 1).finding(Convention::Unreadable, error.message));
        })
        .ok()
    }

    fn read_activity(&mut self, run: &Run, given: Option<&str>) {
        let text =
            given.map(String::from).or_else(|| self.text(run, "activity.log")).unwrap_or_default();
        for (number, line) in (1..).zip(text.lines()) {
            let (Some(time), rest) = dated(line) else { continue };
            let (actor, message) = rest.split_once(['\t', ' ']).unwrap_or((rest, ""));
            self.said.push(Said {
                actor: name(actor),
                time: Some(time),
                message: message.into(),
                place: Place::new("activity.log", number),
            });
        }
    }

    fn read_progress(&mut self, run: &Run, file: String) {
        let Some(actor) = Path::new(&file).file_stem().and_then(|stem| name(stem.to_str()?)) else {
            return;
        };
        let text = self.text(run, &file);
        let blocks = text.as_deref().map(parse::blocks);
        let mut closed = blocks.iter().flatten().filter(|block| block.closed).peekable();
        for (number, line) in (1..).zip(text.unwrap_or_default().lines()) {
            closed.next_if(|block| *block.lines.end() < number);
            if !closed.peek().is_some_and(|block| block.lines.contains(&number)) {
                let (time, message) = dated(line);
                let (actor, place) = (Some(actor.clone()), Place::new(&file, number));
                self.said.push(Said { actor, time, message: message.into(), place });
            }
        }
        let modified = modified(&run.dir.join(&file));
        self.progress.insert(actor, ProgressFile { file, blocks, modified });
    }
}

fn log_line(text: &str, place: Place) -> Said {
    let (time, rest) = dated(text);
    let signed = rest.split_once(':').and_then(|(actor, message)| Some((name(actor)?, message)));
    let (actor, message) = signed.map_or((None, rest), |(actor, message)| (Some(actor), message));
    Said { actor, time, message: message.trim().into(), place }
}

/// The time that a line starts with, and the rest. A time with no zone is UTC.
fn dated(line: &str) -> (Option<Time>, &str) {
    let start = line.trim_start_matches(|c: char| !c.is_alphanumeric());
    let zoned = ["%FT%T%.f%#z", "%F %T%.f%#z", "%FT%R%#z"].iter().find_map(|format| {
        DateTime::parse_and_remainder(start, format).ok().map(|(time, rest)| (time.to_utc(), rest))
    });
    let plain = || {
        ["%FT%T%.f", "%F %T%.f", "%FT%R", "%F %R"].iter().find_map(|format| {
            let (time, rest) = NaiveDateTime::parse_and_remainder(start, format).ok()?;
            Some((time.and_utc(), rest))
        })
    };
    match zoned.or_else(plain) {
        Some((time, rest)) => (Some(time), rest.trim_start_matches(|c: char| !c.is_alphanumeric())),
        None => (None, line),
    }
}

fn modified(path: &Path) -> Option<Time> {
    Some(path.metadata().ok()?.modified().ok()?.into())
}
