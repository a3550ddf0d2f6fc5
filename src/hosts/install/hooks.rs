//! The guard's entries in a host's hook settings. They are the plugin's own, with a way to this
//! binary for a host whose `PATH` lacks it. No command of theirs can exit 2, which a host takes for a denial.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{InstallAction, InstallTarget, json, missing, remove_made};
use crate::fs;
use crate::model::{Code, Error, Result, text};

const HOOKS: &str = include_str!("../../../plugin/hooks/hooks.json");
const BLANK: &str = "{}\n";

/// How the settings were before the install.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preexisting {
    /// How many of the last parts of their path did not exist.
    made: usize,
    /// The keys that were there already, which stay even when empty.
    keys: Vec<String>,
}

fn guard(target: InstallTarget) -> String {
    format!("banyan guard --host {}", text::word(&target))
}

/// Each event, with the one group that Banyan adds to it.
fn ours(target: InstallTarget) -> Vec<(String, Value)> {
    let hooks = HOOKS.replace(&guard(InstallTarget::Claude), &guard(target));
    let hooks: Value = serde_json::from_str(&hooks).unwrap_or_default();
    let events = hooks["hooks"].as_object().into_iter().flatten();
    events.map(|(event, groups)| (event.clone(), groups[0].clone())).collect()
}

/// The settings' `hooks`, which are null when there are none.
fn parse(settings: &str) -> serde_json::Result<Value> {
    let mut top: Map<String, Value> =
        serde_json::from_str(settings.trim_start_matches('\u{feff}'))?;
    match top.remove("hooks") {
        Some(hooks) if !hooks.is_object() => {
            Err(serde::de::Error::custom("hooks is not an object"))
        }
        hooks => Ok(hooks.unwrap_or_default()),
    }
}

/// Each command of an event, after the index of its group and its index there.
fn commands(groups: &Value) -> impl Iterator<Item = (usize, usize, &str)> {
    fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    items(groups).flat_map(|(group, entry)| {
        items(&entry["hooks"])
            .filter_map(move |(at, hook)| Some((group, at, hook["command"].as_str()?)))
    })
}

/// The text before and after `change`. A missing or blank file reads as an empty object.
fn edited(
    path: &Path,
    change: impl FnOnce(&mut String) -> serde_json::Result<()>,
) -> Result<(String, String)> {
    let invalid = |cause: String| {
        Error::new(Code::ConfigInvalid, format!("{} is left alone: {cause}", path.display()))
            .hint("Make it a valid JSON settings file, then run this again.")
    };
    let bytes = fs::read_if_present(path, 16 * fs::MIB)?.unwrap_or_default();
    let old = String::from_utf8(bytes).map_err(|_| invalid("it is not UTF-8".into()))?;
    let old = if old.trim_start_matches('\u{feff}').trim().is_empty() { BLANK.into() } else { old };
    let mut new = old.clone();
    change(&mut new).map_err(|cause| invalid(cause.to_string()))?;
    Ok((old, new))
}

/// `command`, with this binary's folder at the end of its `PATH`.
fn with_fallback(command: &str) -> Option<String> {
    let binary = std::env::current_exe().ok()?;
    Some(format!("PATH=\"$PATH\":{} {command}", shlex::try_quote(binary.parent()?.to_str()?).ok()?))
}

/// Whether `line` is `command` as some release has installed it.
fn is_form_of(line: &str, command: &Value) -> bool {
    let prefix = command.as_str().and_then(|command| line.strip_suffix(command));
    prefix.is_some_and(|prefix| prefix.is_empty() || prefix.starts_with("PATH=\"$PATH\":"))
}

pub fn add(path: &Path, target: InstallTarget, found: &mut Preexisting) -> Result<InstallAction> {
    let (mut keys, mut is_first) = (Vec::new(), true);
    let (old, new) = edited(path, |settings| {
        let hooks = parse(settings)?;
        match hooks.is_null() {
            true => json::push(settings, &[], Some("hooks"), &json!({}))?,
            false => keys.push("hooks".to_owned()),
        }
        for (event, mut group) in ours(target) {
            let plain = group["hooks"][0]["command"].clone();
            if let Some(command) = plain.as_str().and_then(with_fallback) {
                for (.., line) in
                    commands(&hooks[&event]).filter(|(.., line)| is_form_of(line, &plain))
                {
                    *settings =
                        settings.replace(&json!(line).to_string(), &json!(command).to_string());
                }
                group["hooks"][0]["command"] = command.into();
            }
            match hooks.get(&event) {
                None => json::push(settings, &["hooks"], Some(&event), &json!([group]))?,
                Some(groups) if !groups.is_array() => {
                    return Err(serde::de::Error::custom(format!("hooks.{event} is not a list")));
                }
                Some(groups)
                    if commands(groups).any(|(.., line)| line.contains(&guard(target))) =>
                {
                    is_first = false;
                }
                Some(_) => {
                    json::push(settings, &["hooks", &event], None, &group)?;
                    keys.push(event);
                }
            }
        }
        Ok(())
    })?;
    if new == old {
        return Ok(InstallAction::Unchanged);
    }
    if is_first {
        *found = Preexisting { made: missing(path), keys };
    }
    fs::replace(&fs::resolve(path), new.as_bytes())?;
    Ok(if is_first { InstallAction::Installed } else { InstallAction::Updated })
}

pub fn remove(
    path: &Path,
    target: InstallTarget,
    found: &Preexisting,
) -> Result<Option<InstallAction>> {
    let was_added = |key: &str| !found.keys.iter().any(|kept| kept == key);
    let (old, new) = edited(path, |settings| {
        let before = parse(settings)?;
        for (event, group) in ours(target) {
            let is_ours = |&(.., line): &(usize, usize, &str)| {
                is_form_of(line, &group["hooks"][0]["command"])
            };
            let groups = &before[&event];
            let entries: Vec<_> = commands(groups).filter(is_ours).collect();
            for (group, at, _) in entries.iter().rev() {
                let name = group.to_string();
                json::remove(settings, &["hooks", &event, &name, "hooks"], &at.to_string())?;
                if parse(settings)?[&event][group]["hooks"] == json!([]) {
                    json::remove(settings, &["hooks", &event], &name)?;
                }
            }
            if !entries.is_empty() && was_added(&event) && parse(settings)?[&event] == json!([]) {
                json::remove(settings, &["hooks"], &event)?;
            }
        }
        let after = parse(settings)?;
        if after != before && after == json!({}) && was_added("hooks") {
            json::remove(settings, &[], "hooks")?;
        }
        Ok(())
    })?;
    if new == old {
        return Ok(None);
    }
    match new == BLANK && found.made > 0 && !path.is_symlink() {
        true => remove_made(path, found.made)?,
        false => fs::replace(&fs::resolve(path), new.as_bytes())?,
    }
    Ok(Some(InstallAction::Removed))
}

/// Whether the settings at `path` run the guard before each tool call.
pub fn has_guard(path: &Path, target: InstallTarget) -> bool {
    let hooks = fs::read_text(path, 16 * fs::MIB).ok().and_then(|text| parse(&text).ok());
    commands(&hooks.unwrap_or_default()["PreToolUse"])
        .any(|(.., line)| line.contains(&guard(target)))
}
