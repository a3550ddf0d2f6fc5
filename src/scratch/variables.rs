//! The environment of a command in a worktree: the user's own, with whatever pointed into the
//! checkout pointed at the worktree.

use std::path::{Path, PathBuf};

use super::redirect::folded;
use super::worktree::Worktree;
use crate::fs;
use crate::process::{Environment, Variables};

/// Toolchains and their downloads, which CI often keeps in the checkout. They hold none of its code.
const TOOL_HOMES: [&str; 9] = [
    "CARGO_HOME",
    "RUSTUP_HOME",
    "GOPATH",
    "GOROOT",
    "GOMODCACHE",
    "JAVA_HOME",
    "CONDA_PREFIX",
    "PYENV_ROOT",
    "NVM_DIR",
];
/// They describe the user's session, and git and Banyan find a worktree by themselves.
const UNTOUCHED: [&str; 7] = ["HOME", "TMPDIR", "OLDPWD", "GIT_", "BANYAN_", "XDG_", "PI_"];
/// Cargo tells a workspace's builds apart by file times, not by path. Two checkouts that shared one
/// of these folders could run each other's binaries.
const CARGO_FOLDERS: [(&str, &str); 2] =
    [("CARGO_TARGET_DIR", "target-dir"), ("CARGO_BUILD_BUILD_DIR", "build-dir")];

impl Worktree {
    /// What to set for a command that runs here.
    pub fn variables(&self) -> Variables {
        let inherited = Environment::inherited();
        let mut homes: Vec<PathBuf> =
            TOOL_HOMES.iter().filter_map(|name| inherited.path(name)).collect();
        homes.retain(|home| self.record.redirect.path(home).is_some_and(|it| it != self.path()));
        let turned = |(name, value): (&str, &str)| {
            // Where code is looked for must never be the checkout. Any other variable may name an
            // ignored file, such as a certificate, which is only there.
            let is_search = name.ends_with("PATH") || name == "VIRTUAL_ENV" || name == "GOBIN";
            let turn = |entry: &str| {
                let twin = self.record.redirect.path(Path::new(entry));
                let is_tool = homes.iter().any(|home| Path::new(entry).starts_with(home));
                let twin = twin.filter(|twin| !is_tool && (is_search || twin.exists()));
                twin.map_or(entry.to_owned(), |twin| twin.display().to_string())
            };
            let new = value.split(':').map(turn).collect::<Vec<_>>().join(":");
            let stays = new == value || UNTOUCHED.iter().any(|start| name.starts_with(start));
            (!stays).then(|| (name.to_owned(), new))
        };
        let mut variables: Variables = inherited.iter().filter_map(turned).collect();
        let mut set = |name: &str, value: String| {
            variables.retain(|(known, _)| known != name);
            variables.push((name.into(), value));
        };
        for (name, key) in CARGO_FOLDERS {
            if let Some(own) = self.cargo_folder(&inherited, name, key) {
                set(name, own.display().to_string());
            }
        }
        for (name, value) in self.unshared_installs() {
            set(name, value);
        }
        if let Some(hook) = self.python_hook() {
            let old = inherited.get("PYTHONPATH");
            let new = old.and_then(|old| turned(("PYTHONPATH", old))).map(|(_, new)| new);
            let rest = new.as_deref().or(old).map(|rest| format!(":{rest}"));
            set("PYTHONPATH", format!("{}{}", hook.display(), rest.unwrap_or_default()));
        }
        variables
    }

    pub(super) fn environment(&self) -> Environment {
        Environment::inherited().with(self.variables())
    }

    /// uv, pnpm and Bun install by hard links into a cache, so an edit to a package here would reach
    /// every project of the user's that has it. Poetry would leave an environment behind, or use the user's.
    fn unshared_installs(&self) -> Vec<(&'static str, String)> {
        let has = |name: &str| self.path().join(name).exists();
        let mut variables = vec![("UV_LINK_MODE", "copy".to_owned())];
        if has("bun.lock") || has("bun.lockb") {
            let own = self.own_folder().join("bun").display().to_string();
            variables.push(("BUN_INSTALL_CACHE_DIR", own));
        }
        if has("poetry.lock") {
            variables.push(("POETRY_VIRTUALENVS_IN_PROJECT", "true".into()));
        }
        // npm warns of each setting that it does not know. pnpm 11 has a prefix of its own.
        if has("pnpm-lock.yaml") {
            let methods = ["npm_config_package_import_method", "pnpm_config_package_import_method"];
            variables.extend(methods.map(|name| (name, "clone-or-copy".into())));
            if let Some(store) = self.pnpm_store() {
                let names = ["npm_config_store_dir", "pnpm_config_store_dir"];
                variables.extend(names.map(|name| (name, store.clone())));
            }
        }
        variables
    }

    /// The store that `node_modules` came from. Left to choose in a sandbox, pnpm takes another, and
    /// then refuses to install.
    fn pnpm_store(&self) -> Option<String> {
        let text =
            fs::read_text(&self.path().join("node_modules/.modules.yaml"), 64 * fs::MIB).ok()?;
        let line = text
            .lines()
            .find_map(|it| it.trim_start_matches([' ', '"']).strip_prefix("storeDir"))?;
        let versioned = Path::new(line.trim_matches([' ', '"', '\'', ':', ',']));
        Some(versioned.parent()?.display().to_string())
    }

    /// Where Cargo is to build, if the user's settings would have it build outside the worktree.
    fn cargo_folder(&self, inherited: &Environment, name: &str, key: &str) -> Option<PathBuf> {
        let own = self.own_folder().join(key);
        let long_name = format!("CARGO_BUILD_{}", key.to_uppercase().replace('-', "_"));
        if let Some(named) = inherited.get(name).or(inherited.get(&long_name)) {
            let named = folded(&self.path().join(named));
            let inside = Some(named.clone()).filter(|named| named.starts_with(self.path()));
            return inside.or(self.record.redirect.path(&named)).or(Some(own));
        }
        let sets_it = |folder: &PathBuf| {
            let text = fs::read_text(&folder.join("config.toml"), fs::MIB).unwrap_or_default();
            let is_project = folder.starts_with(self.path());
            let leaves = |line: &str| !is_project || line.contains("\"/") || line.contains("..");
            text.lines().any(|line| line.trim_start().starts_with(key) && leaves(line))
        };
        let above = self.path().ancestors().map(|folder| folder.join(".cargo"));
        above.chain(inherited.folder("CARGO_HOME", ".cargo")).find(sets_it).map(|_| own)
    }
}
