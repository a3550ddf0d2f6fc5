//! Shows an execution as it happens: lines on stderr with a status line on a terminal, or numbered
//! JSON records on stdout.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};

use crate::cli::output::{self, Format, JsonReply, PROTOCOL, Reply, VERSION};
use crate::model::{self, RunStatus, StepStatus, text};
use crate::process::{Cancel, share_terminal};
use crate::run::{Event, Run};

const TICK: Duration = Duration::from_millis(120);

/// Follows one execution's events, and prints them.
#[derive(Clone)]
pub struct Progress(Arc<Mutex<Screen>>);

struct Screen {
    format: Format,
    command: String,
    run_id: String,
    began: Instant,
    announced: bool,
    sequence: u64,
    step: String,
    doing: String,
    tokens: u64,
    spinner: Option<ProgressBar>,
}

impl Progress {
    pub fn follow(format: Format, command: &str, run: &mut Run) -> Self {
        let state = run.state().unwrap_or_default();
        let step = state.current_step();
        let progress = Self(Arc::new(Mutex::new(Screen {
            format,
            command: command.into(),
            run_id: run.id.to_string(),
            began: Instant::now(),
            announced: false,
            sequence: 0,
            step: step.map(|step| step.id.to_string()).unwrap_or_default(),
            doing: String::new(),
            tokens: state.usage().tokens,
            spinner: None,
        })));
        let listener = progress.clone();
        run.listen(move |event| listener.screen().show(event));
        progress
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn start(&self, cancel: &Cancel) {
        let mut screen = self.screen();
        screen.announce();
        if screen.format != Format::Lines && std::io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
            let spinner =
                ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
            spinner.enable_steady_tick(TICK);
            acknowledge(cancel.clone(), spinner.clone());
            make_way_for_prompts(spinner.clone());
            screen.spinner = Some(spinner);
        }
    }

    pub fn stop(&self) {
        if let Some(spinner) = self.screen().spinner.take() {
            spinner.finish_and_clear();
        }
    }

    /// With `--jsonl`, the reply is the last record.
    pub fn finish(&self, status: RunStatus, reply: Reply) -> Reply {
        let screen = self.screen();
        if screen.format != Format::Lines {
            return reply;
        }
        let last = json!(JsonReply::of(&screen.command, &reply));
        screen.record("run.finished", [json!({ "status": status, "exit_code": reply.exit }), last]);
        Reply::printed(reply.exit)
    }
}

/// A signing key or a git hook may ask something on the terminal, which the spinner would erase.
fn make_way_for_prompts(spinner: ProgressBar) {
    let style = spinner.style();
    share_terminal(move |is_lent| {
        if is_lent {
            // Hiding alone would leave the line on the screen.
            spinner.set_style(ProgressStyle::with_template("").expect("the template is valid"));
            spinner.force_draw();
            spinner.set_draw_target(ProgressDrawTarget::hidden());
        } else {
            spinner.set_style(style.clone());
            spinner.set_draw_target(ProgressDrawTarget::stderr());
        }
    });
}

/// An agent may take seconds to stop, and a second Ctrl-C in that time is no graceful stop.
fn acknowledge(cancel: Cancel, spinner: ProgressBar) {
    std::thread::spawn(move || {
        while !spinner.is_finished() {
            if cancel.is_cancelled() {
                return spinner
                    .suspend(|| output::warn("Stopping. A second Ctrl-C stops at once."));
            }
            std::thread::sleep(TICK);
        }
    });
}

impl Screen {
    fn announce(&mut self) {
        match (std::mem::replace(&mut self.announced, true), self.format) {
            (true, _) => {}
            (_, Format::Lines) => self.record("run.started", [json!({ "command": self.command })]),
            _ => output::warn(&format!("run {}", self.run_id)),
        }
    }

    fn record(&self, kind: &str, parts: impl IntoIterator<Item = Value>) {
        let time = model::stamp(model::now());
        let head = json!({ "protocol": PROTOCOL, "version": VERSION, "type": kind, "run_id": self.run_id, "time": time });
        let fields =
            [head].into_iter().chain(parts).filter_map(|part| part.as_object().cloned()).flatten();
        output::json(&fields.collect::<serde_json::Map<_, _>>());
    }

    fn show(&mut self, event: &Event) {
        self.announce();
        if self.format == Format::Lines {
            self.sequence += 1;
            return self.record("event", [json!({ "seq": self.sequence }), json!(event)]);
        }
        let mut line = None;
        match event {
            Event::Step { step, status: StepStatus::Running } => self.step = step.to_string(),
            Event::Step { .. } => {}
            Event::Usage(usage) => self.tokens = usage.tokens,
            Event::Log { actor, message } => {
                line = Some(format!("{actor}: {}", text::clip(message, 400)))
            }
            Event::Tool { actor, tool, detail } => self.doing = format!("{actor}: {tool} {detail}"),
            Event::Check { command } => {
                self.doing = format!("running {}", text::clip(command, 200))
            }
        }
        let prefix =
            format!("[{} {}s {} tokens]", self.step, self.began.elapsed().as_secs(), self.tokens);
        match (&self.spinner, line) {
            (Some(spinner), line) => {
                line.iter()
                    .for_each(|line| spinner.suspend(|| output::warn(&format!("{prefix} {line}"))));
                spinner.set_message(text::printable(&format!(
                    "{} · {} tokens · {}",
                    self.step, self.tokens, self.doing
                )));
            }
            (None, Some(line)) => output::warn(&format!("{prefix} {line}")),
            (None, None) if matches!(event, Event::Tool { .. } | Event::Check { .. }) => {
                output::warn(&format!("{prefix} {}", self.doing))
            }
            (None, None) => {}
        }
    }
}
