//! Puts the skills and the guard's hooks where a host looks for them, and takes them out again.
//! Whatever is the user's stays: a folder that they edited, and every other byte of their settings.

mod bundles;
mod folders;
mod hooks;
mod json;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::bundles::Bundle;
use self::folders::Hashes;
use crate::fs;
use crate::model::{Code, Error, Result, failed};

/// In the skills folder, which several targets may share. It holds no absolute path, so it can be
/// committed.
const RECORD: &str = "skills/.banyan-install.json";

/// The agent program to install for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InstallTarget {
    Agents,
    Pi,
    Claude,
    Codex,
    Cursor,
    Antigravity,
}

/// Where the hosts keep their files.
pub struct Homes {
    pub top: PathBuf,
    pub claude: PathBuf,
    pub codex: PathBuf,
    pub pi: PathBuf,
}

impl Homes {
    pub fn of_project(top: &Path) -> Self {
        let [claude, codex, pi] = [".claude", ".codex", ".pi"].map(|name| top.join(name));
        Self { top: top.into(), claude, codex, pi }
    }

    pub fn of_user(home: &Path) -> Self {
        Self { pi: home.join(".pi/agent"), ..Self::of_project(home) }
    }

    /// The folder that holds the target's `skills`.
    fn base(&self, target: InstallTarget) -> PathBuf {
        match target {
            InstallTarget::Pi => self.pi.clone(),
            InstallTarget::Claude => self.claude.clone(),
            InstallTarget::Cursor => self.top.join(".cursor"),
            InstallTarget::Agents | InstallTarget::Codex | InstallTarget::Antigravity => {
                self.top.join(".agents")
            }
        }
    }

    /// Each host that has Banyan's skills here, and whether its guard is in place.
    pub fn hosts(&self) -> Vec<(InstallTarget, bool)> {
        let standing = |target| {
            Manifest::load(&self.base(target).join(RECORD)).ok()?.targets.get(&target)?;
            let extension = || self.base(target).join(bundles::PI_EXTENSION).is_dir();
            Some((
                target,
                self.settings(target)
                    .map_or_else(extension, |path| hooks::has_guard(&path, target)),
            ))
        };
        [InstallTarget::Pi, InstallTarget::Claude, InstallTarget::Codex]
            .into_iter()
            .filter_map(standing)
            .collect()
    }

    fn settings(&self, target: InstallTarget) -> Option<PathBuf> {
        match target {
            InstallTarget::Claude => Some(self.claude.join("settings.json")),
            InstallTarget::Codex => Some(self.codex.join("hooks.json")),
            _ => None,
        }
    }
}

/// What became of one path.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum InstallAction {
    Installed,
    Updated,
    Unchanged,
    Removed,
    Kept,
}

/// A path that an install or an uninstall looked at.
#[derive(Serialize)]
pub struct InstallItem {
    pub path: String,
    pub action: InstallAction,
    /// Why it was kept.
    pub reason: Option<String>,
}

impl InstallItem {
    fn new(path: &Path, action: InstallAction) -> Self {
        Self { path: path.display().to_string(), action, reason: None }
    }

    fn kept(path: &Path, reason: &str) -> Self {
        Self { reason: Some(reason.into()), ..Self::new(path, InstallAction::Kept) }
    }
}

/// All that an install or an uninstall did.
#[derive(Default)]
pub struct InstallReport {
    pub items: Vec<InstallItem>,
    /// Why the hooks were not changed. The rest was.
    pub error: Option<Error>,
}

impl InstallReport {
    fn hooks(&mut self, path: &Path, outcome: Result<Option<InstallAction>>) {
        match outcome {
            Ok(action) => self.items.extend(action.map(|action| InstallItem::new(path, action))),
            Err(error) => {
                self.items.push(InstallItem::kept(path, "its hooks could not be changed"));
                self.error = Some(error);
            }
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Manifest {
    /// How many of the last parts of the record's own path the first install made.
    made: usize,
    targets: BTreeMap<InstallTarget, hooks::Preexisting>,
    folders: BTreeMap<String, Hashes>,
}

impl Manifest {
    fn load(path: &Path) -> Result<Self> {
        let Some(bytes) = fs::read_if_present(path, fs::MIB)? else {
            return Ok(Self { made: missing(path), ..Self::default() });
        };
        serde_json::from_str(&fs::decode(&bytes, path)?).map_err(|cause| {
            Error::new(Code::ConfigInvalid, format!("{}: {cause}", path.display()))
                .hint("Remove that file and run this again.")
        })
    }

    fn save(&self, path: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self).unwrap_or_default() + "\n";
        if fs::read_if_present(path, fs::MIB)?.as_deref() == Some(text.as_bytes()) {
            return Ok(());
        }
        fs::replace(path, text.as_bytes())
    }

    /// Brings one folder to `wanted`, which is empty for a folder that should go.
    fn sync(&mut self, base: &Path, name: &str, wanted: &Bundle) -> Result<Option<InstallItem>> {
        let known = self.folders.entry(name.into()).or_default();
        let item = folders::sync(&base.join(name), known, &bundles::named(name), wanted);
        self.folders.retain(|_, known| !known.is_empty());
        item
    }

    /// The target's folders: today's, and the skills that an earlier version installed.
    fn names(&self, target: InstallTarget) -> Vec<String> {
        let is_skill = |name: &&String| {
            name.strip_prefix("skills/banyan-").is_some_and(|rest| !rest.contains('/'))
        };
        let earlier = self.folders.keys().filter(is_skill).cloned();
        let mut names: Vec<String> = bundles::skills().chain(earlier).collect();
        names.sort();
        names.dedup();
        names.extend((target == InstallTarget::Pi).then(|| bundles::PI_EXTENSION.into()));
        names
    }
}

pub fn install(homes: &Homes, target: InstallTarget) -> Result<InstallReport> {
    let base = homes.base(target);
    let mut record = Manifest::load(&base.join(RECORD))?;
    let mut report = InstallReport::default();
    // Saved first too, so that an install that fails half-way can be undone.
    record.targets.entry(target).or_default();
    record.save(&base.join(RECORD))?;
    for name in record.names(target) {
        report.items.extend(record.sync(&base, &name, &bundles::named(&name))?);
    }
    if let Some(path) = homes.settings(target) {
        let found = record.targets.entry(target).or_default();
        report.hooks(&path, hooks::add(&path, target, found).map(Some));
    }
    record.save(&base.join(RECORD))?;
    Ok(report)
}

pub fn uninstall(homes: &Homes, target: InstallTarget) -> Result<InstallReport> {
    let base = homes.base(target);
    let path = base.join(RECORD);
    let mut record = Manifest::load(&path)?;
    let mut report = InstallReport::default();
    let found = record.targets.remove(&target).unwrap_or_default();
    if let Some(settings) = homes.settings(target) {
        report.hooks(&settings, hooks::remove(&settings, target, &found));
    }
    let shared = !record.targets.is_empty();
    if shared {
        let others = record.targets.keys().map(crate::model::text::word);
        let reason = format!("still installed for {}", crate::model::text::list(others, 6));
        report.items.push(InstallItem::kept(&base.join("skills"), &reason));
    }
    for name in record.names(target) {
        if !shared || name == bundles::PI_EXTENSION {
            report.items.extend(record.sync(&base, &name, &Bundle::new())?);
        }
    }
    if target == InstallTarget::Pi {
        prune(&base.join(bundles::PI_EXTENSION), 2);
    }
    if report.error.is_some() {
        record.targets.insert(target, found);
    }
    match path.exists() {
        true if record.targets.is_empty() => remove_made(&path, record.made)?,
        true => record.save(&path)?,
        false => {}
    }
    Ok(report)
}

/// How many of the last parts of `path` do not exist.
fn missing(path: &Path) -> usize {
    path.ancestors().take_while(|part| part.symlink_metadata().is_err()).count()
}

/// Removes a file, and the folders that were made for it.
fn remove_made(file: &Path, made: usize) -> Result<()> {
    std::fs::remove_file(file).map_err(failed("remove", file))?;
    prune(file, made);
    Ok(())
}

/// Removes the empty folders among the last `parts` of `path`.
fn prune(path: &Path, parts: usize) {
    for folder in path.ancestors().take(parts) {
        // It fails for a folder that holds something, which is the test.
        let _ = std::fs::remove_dir(folder);
    }
}
