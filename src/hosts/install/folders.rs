//! Writes, upgrades or removes one installed folder, unless the user has edited a file of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use super::bundles::Bundle;
use super::{InstallAction, InstallItem, remove_made};
use crate::fs;
use crate::model::{Result, sha256};

/// What Banyan last wrote to each file of a folder.
pub type Hashes = BTreeMap<String, String>;

/// Line ends do not count, since git may convert those of a committed skill.
fn hash(bytes: &[u8]) -> String {
    sha256(String::from_utf8_lossy(bytes).replace("\r\n", "\n").into_bytes())
}

fn hashes(bundle: &Bundle) -> Hashes {
    bundle.iter().map(|(file, text)| (file.clone(), hash(text.as_bytes()))).collect()
}

/// Brings `folder` to `wanted`. A file is Banyan's while it matches `known` or `shipped`.
pub fn sync(
    folder: &Path,
    known: &mut Hashes,
    shipped: &Bundle,
    wanted: &Bundle,
) -> Result<Option<InstallItem>> {
    if folder.is_symlink() {
        return Ok(Some(InstallItem::kept(folder, "it is a link of yours")));
    }
    let shipped = hashes(shipped);
    let stays_inside = |file: &&String| {
        Path::new(file).components().all(|part| matches!(part, Component::Normal(_)))
    };
    let files: BTreeSet<&String> =
        known.keys().chain(shipped.keys()).filter(stays_inside).collect();
    let mut present = Hashes::new();
    for file in files {
        let Some(bytes) = fs::read_if_present(&folder.join(file), 16 * fs::MIB)? else { continue };
        let found = hash(&bytes);
        if ![known.get(file), shipped.get(file)].contains(&Some(&found)) {
            let reason = format!("{file} was edited; remove the folder to give up your version");
            return Ok(Some(InstallItem::kept(folder, &reason)));
        }
        present.insert(file.clone(), found);
    }
    let target = hashes(wanted);
    let writes: Vec<_> = wanted
        .iter()
        .filter(|(file, _)| present.get(*file) != target.get(*file))
        .map(|(file, text)| (folder.join(file), text.as_bytes()))
        .collect();
    fs::replace_all(&writes)?;
    for file in present.keys().filter(|file| !wanted.contains_key(*file)) {
        remove_made(&folder.join(file), Path::new(file).components().count() + 1)?;
    }
    let action = match (present.is_empty(), target.is_empty()) {
        (true, true) => None,
        (true, false) => Some(InstallAction::Installed),
        (false, true) => Some(InstallAction::Removed),
        _ if present == target => Some(InstallAction::Unchanged),
        _ => Some(InstallAction::Updated),
    };
    *known = target;
    Ok(action.map(|action| InstallItem::new(folder, action)))
}
