//! Where a sandboxed command may write: enough for builds and tests, and no ref, hook, config or
//! installed program.

use std::path::{Path, PathBuf};

use super::worktree::Worktree;
use crate::fs;
use crate::git::Git;
use crate::model::Result;
use crate::process::sandbox::Sandbox;
use crate::process::{Environment, Variables};
use crate::workspace::{Config, Workspace};

const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];
/// A program, the variable that moves its cache, and that cache's usual place in the user's.
const CACHES: [(&str, &str, &str); 11] = [
    ("go", "GOCACHE", "go-build"),
    ("python3", "PIP_CACHE_DIR", "pip"),
    ("uv", "UV_CACHE_DIR", "uv"),
    ("tox", "VIRTUALENV_OVERRIDE_APP_DATA", "virtualenv"),
    ("poetry", "POETRY_CACHE_DIR", "pypoetry/cache"),
    ("yarn", "YARN_CACHE_FOLDER", "yarn"),
    ("pnpm", "npm_config_cache_dir", "pnpm"),
    ("node-gyp", "npm_config_devdir", "node-gyp"),
    ("deno", "DENO_DIR", "deno"),
    ("ccache", "CCACHE_DIR", "ccache"),
    ("sccache", "SCCACHE_DIR", "sccache"),
];
/// Tools that keep their state in the project, and the variable that moves it.
const PROJECT_STATE: [&str; 5] = [
    "CARGO_TARGET_DIR",
    "COVERAGE_FILE",
    "HYPOTHESIS_STORAGE_DIRECTORY",
    "MYPY_CACHE_DIR",
    "RUFF_CACHE_DIR",
];

impl Worktree {
    /// A sandbox for the builders and checks of this worktree. `shared` holds the config.
    pub fn sandbox(&self, shared: &Path) -> Result<Sandbox> {
        let places = for_builders(&self.git, &self.record.checkout, &self.environment());
        Sandbox::new([places, self.config.writable(shared)].concat())
    }
}

/// The worktree, its own folder of git's files, git's object stores, and what any command needs.
fn for_builders(git: &Git, checkout: &Path, environment: &Environment) -> Vec<PathBuf> {
    let common = git.common_dir();
    let mut places = vec![git.top().to_owned(), git.own_dir().to_owned()];
    places.extend([common.join("objects"), common.join("lfs")]);
    places.extend(for_any_command(environment, &[checkout, &common]));
    places
}

/// A sandbox in which nothing of `workspace` can change, and the variables that let tests and
/// builds run in it all the same.
pub fn read_only_sandbox(workspace: &Workspace, config: &Config) -> Result<(Sandbox, Variables)> {
    let (environment, kept) = (Environment::inherited(), [&*workspace.worktree, &workspace.main]);
    let mut places = for_any_command(&environment, &kept);
    places.extend(config.writable(workspace.shared()));
    places.retain(|place| !kept.iter().any(|it| it.starts_with(place) || place.starts_with(it)));
    let sandbox = Sandbox::new(places)?;
    let temp = |name: &str| sandbox.temp().join(name.to_lowercase()).display().to_string();
    let mut variables = Vec::from(PROJECT_STATE.map(|name| (name.to_owned(), temp(name))));
    let cache = format!("cache_dir={}", temp("pytest"));
    let cache = shlex::try_quote(&cache).unwrap_or_default();
    let options = environment.get("PYTEST_ADDOPTS").unwrap_or_default();
    variables.push(("PYTEST_ADDOPTS".into(), format!("{options} -o {cache}")));
    Ok((sandbox, variables))
}

/// Devices and the toolchains' caches, but none that holds a folder in `kept`.
fn for_any_command(environment: &Environment, kept: &[&Path]) -> Vec<PathBuf> {
    let (mut places, mut files) = (Vec::new(), Vec::new());
    let mut offer = |program: &str, place: Option<PathBuf>| {
        // Landlock can allow only what exists, and a tool makes its cache at its first use.
        if let Some(place) = &place
            && environment.find(program, Path::new("/")).is_some()
        {
            let _ = std::fs::create_dir_all(place);
        }
        places.extend(place);
    };
    let under = |folder: Option<PathBuf>, inner: &str| folder.map(|folder| folder.join(inner));
    for (program, variable, usual) in CACHES {
        let usual = under(environment.folder("XDG_CACHE_HOME", ".cache"), usual);
        offer(program, environment.path(variable).or(usual));
    }
    let npm = environment.path("NPM_CONFIG_CACHE");
    offer("npm", npm.or(environment.folder("npm_config_cache", ".npm")));
    let store = under(environment.folder("XDG_DATA_HOME", ".local/share"), "pnpm/store");
    offer("pnpm", environment.path("npm_config_store_dir").or(store));
    let berry = under(environment.path("XDG_DATA_HOME"), "yarn/berry");
    let berry = environment.path("YARN_GLOBAL_FOLDER").or(berry);
    offer("yarn", berry.or(environment.folder("YARN_GLOBAL_FOLDER", ".yarn/berry")));
    offer("bun", environment.folder("BUN_INSTALL_CACHE_DIR", ".bun/install/cache"));
    let go = environment.folder("GOPATH", "go");
    offer("go", environment.path("GOMODCACHE").or(under(go.clone(), "pkg/mod")));
    offer("go", under(go, "pkg/sumdb"));
    if let Some(cargo) = environment.folder("CARGO_HOME", ".cargo") {
        ["registry", "git"].iter().for_each(|inner| offer("cargo", Some(cargo.join(inner))));
        files.extend([".package-cache", ".package-cache-mutate"].map(|lock| cargo.join(lock)));
        for lock in &files {
            let _ = std::fs::File::create_new(lock);
        }
    }
    let all = places.into_iter().chain(files).chain(DEVICES.map(PathBuf::from));
    all.map(|place| fs::resolve(&place))
        .filter(|place| !kept.iter().any(|folder| folder.starts_with(place)))
        .collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::process::sandbox;

    #[test]
    fn a_builder_can_build_and_stage_but_reaches_no_ref_hook_config_or_program() {
        let top = tempfile::tempdir().unwrap();
        let top = &top.path().canonicalize().unwrap();
        let cargo = Path::new(env!("CARGO")).parent().unwrap().display();
        let path = format!("{cargo}:{}", Environment::inherited().get("PATH").unwrap());
        let variables =
            [("HOME", top.join("home")), ("TMPDIR", top.join("tmp")), ("PATH", path.into())];
        let variables =
            Vec::from(variables.map(|(name, it)| (name.into(), it.display().to_string())));
        let passes = |script: &str| {
            let mut shell = Command::new("sh");
            shell.env_clear().envs(variables.clone()).env("GIT_CONFIG_NOSYSTEM", "1");
            let output = shell.args(["-ec", script]).current_dir(top).output().unwrap();
            output.status.success()
        };
        assert!(passes(
            "mkdir -p tmp home/.cargo/bin; cargo new -q repo; cd repo; mkdir -p .git/hooks; git add .
             git -c user.name=T -c user.email=t@example.invalid commit -qm First
             git worktree add -q ../tree"
        ));
        let git = Git::new(&top.join("tree"), &top.join("repo/.git/worktrees/tree"));
        let environment = Environment::default().with(variables.clone());
        let mut places = for_builders(&git, &top.join("repo"), &environment);
        places.push(top.join("tmp"));

        // Landlock holds the thread that asks for it, and what that thread starts.
        let confined = || {
            let is_held = sandbox::confine(&places).is_ok();
            assert_eq!(is_held, sandbox::is_available());
            for allowed in [
                "cd tree; cargo build; git mv src/main.rs src/lib.rs; git add Cargo.lock",
                "touch home/.cargo/registry/x",
                "python3 -c 'import multiprocessing, os; multiprocessing.Lock(); os.openpty()'",
            ] {
                assert!(passes(allowed), "{allowed}");
            }
            for refused in [
                "git -C tree branch other",
                "git -C tree config user.name Other",
                "touch repo/.git/hooks/pre-commit",
                "touch repo/src/other.rs",
                "touch home/.cargo/bin/git",
                "touch home/.cargo/config.toml",
            ] {
                assert_eq!(passes(refused), !is_held, "{refused}");
            }
        };
        std::thread::scope(|scope| scope.spawn(confined).join().unwrap());
    }
}
