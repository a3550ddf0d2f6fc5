//! What each key does. Nothing changes a run on one key press, except `resume`.

use ratatui::crossterm::event::{Event, KeyCode, KeyModifiers};

use super::act::{KeyAction, PendingAction};
use super::leave::Leave;
use super::view::View;
use crate::model::text;
use crate::view::board::Key;

pub fn handle(view: &mut View, event: Event) -> Option<Leave> {
    let key = match (event, &mut view.prompt) {
        (Event::Key(key), _) => key,
        (Event::Paste(text), Some(prompt)) if prompt.act.takes_text() => {
            prompt.typed += &text::with_line_feeds(&text);
            return None;
        }
        _ => return None,
    };
    view.notice = None;
    let code = match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Char('c'), true) => return Some(Leave::CtrlC),
        (KeyCode::Char('h'), true) => KeyCode::Backspace,
        (KeyCode::Char('j'), true) => KeyCode::Enter,
        (KeyCode::Char('u'), true) => {
            view.prompt.iter_mut().for_each(|prompt| prompt.typed.clear());
            return None;
        }
        (_, true) => return None,
        (code, false) => code,
    };
    match view.prompt.take() {
        Some(prompt) => reply(view, prompt, code),
        None if code == KeyCode::Char('q') => return Some(Leave::Quit),
        None if view.open.is_some() => in_run(view, code),
        None => in_list(view, code),
    }
    None
}

fn reply(view: &mut View, mut prompt: PendingAction, code: KeyCode) {
    match (code, prompt.act.takes_text()) {
        (KeyCode::Esc, _) | (KeyCode::Char('n' | 'N' | 'q'), false) => return,
        (KeyCode::Char('y' | 'Y'), false) => return view.carry_out(prompt),
        (KeyCode::Enter, true) if !prompt.typed.trim().is_empty() => return view.carry_out(prompt),
        (KeyCode::Char(c), true) => prompt.typed.push(c),
        (KeyCode::Backspace, true) => drop(prompt.typed.pop()),
        _ => scroll(view, code),
    }
    view.prompt = Some(prompt);
}

/// How far a key moves, where a screen holds `screenful` lines.
fn distance(code: KeyCode, screenful: isize) -> isize {
    match code {
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::PageUp | KeyCode::Char('b') => -screenful,
        KeyCode::PageDown | KeyCode::Char(' ') => screenful,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        _ => 0,
    }
}

fn scroll(view: &mut View, code: KeyCode) {
    if let Some(open) = &mut view.open {
        open.pane.scroll(distance(code, open.pane.screenful()));
    }
}

fn in_list(view: &mut View, code: KeyCode) {
    let list = &mut view.list;
    let moved = list.selected.saturating_add_signed(distance(code, 20));
    list.selected = moved.min(list.runs.len().saturating_sub(1));
    if let (KeyCode::Enter | KeyCode::Right, Some(run)) =
        (code, list.runs.get(list.selected).cloned())
    {
        view.open(run);
    }
}

fn in_run(view: &mut View, code: KeyCode) {
    let act = view.offers().into_iter().find(|act| code == KeyCode::Char(act.words().0));
    let Some(open) = &mut view.open else { return };
    match (code, act) {
        (_, Some(act)) => begin(view, act),
        (KeyCode::Esc | KeyCode::Left | KeyCode::Enter, _) if open.zoomed => open.zoomed = false,
        (KeyCode::Esc | KeyCode::Left, _) => view.show_list(),
        (KeyCode::Enter | KeyCode::Right, _) => open.zoomed = true,
        (KeyCode::Up | KeyCode::Down | KeyCode::Char('j' | 'k'), _) if !open.zoomed => {
            open.step(&view.workspace, distance(code, 0))
        }
        _ => scroll(view, code),
    }
}

fn begin(view: &mut View, act: KeyAction) {
    let mut prompt = PendingAction { act, seal: None, typed: String::new() };
    if let (KeyAction::Approve | KeyAction::Reject | KeyAction::Answer, Some(open)) =
        (act, &mut view.open)
    {
        if open.selected != Key::Run {
            open.select(&view.workspace, Key::Run);
        }
        prompt.seal = open.pane.page.seal.clone();
        if prompt.seal.is_none() {
            view.notice =
                Some("What the run waits for cannot be shown, so not decided here.".into());
            return;
        }
    }
    match act {
        KeyAction::Resume | KeyAction::Recheck => view.carry_out(prompt),
        _ => view.prompt = Some(prompt),
    }
}
