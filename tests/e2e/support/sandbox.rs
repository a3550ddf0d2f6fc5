//! A temporary repository whose commands see a cleared environment, a scratch home, no git config
//! but their own, the pinned Pi and a scripted model.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    Cmd, Model, OBJECTIVE, Output, Running, plan, source, source_path, test_path, test_source,
};

/// Every sandbox's `.banyan/config.yaml`, until `configure` adds to it.
const CONFIG: &str = "\
review: false
profiles:
  planner: {provider: scripted, model: planner}
  builder: {provider: scripted, model: builder}
  researcher: {provider: scripted, model: researcher}
  reviewer: {provider: scripted, model: reviewer}
";
pub const CONFIG_PATH: &str = ".banyan/config.yaml";

pub const BANYAN: &str = env!("CARGO_BIN_EXE_banyan");
/// The top of Banyan's own source tree.
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

pub(super) static PATH: LazyLock<String> = LazyLock::new(|| {
    install("install-pi");
    format!("{PROJECT}/target/pi/node_modules/.bin:{}", std::env::var("PATH").unwrap())
});

/// A `PATH` that also has Cargo, Go, Jest, Vitest and a Python with pytest. Rustup's proxies need the real home.
pub static TOOLCHAINS: LazyLock<String> = LazyLock::new(|| {
    install("install-toolchains");
    let cargo = Path::new(env!("CARGO")).parent().unwrap().display();
    let folders = ["go/bin", "runners/node_modules/.bin", "ruby/bin", "cmake/bin", "poetry/bin"];
    let installed = folders.map(|folder| format!("{PROJECT}/target/{folder}")).join(":");
    format!("{cargo}:{PROJECT}/target/python/bin:{}:{installed}", *PATH)
});

pub(super) fn install(script: &str) {
    // Test runners that use a process for each test would otherwise install side by side.
    let lock = Path::new(env!("CARGO_TARGET_TMPDIR")).join(script).with_extension("lock");
    let lock = fs::File::create(lock).unwrap();
    lock.lock().unwrap();
    let installed = Command::new(format!("{PROJECT}/scripts/{script}")).status().unwrap();
    lock.unlock().unwrap();
    assert!(installed.success(), "scripts/{script} failed");
}

pub struct Sandbox {
    pub model: Model,
    /// Where commands run, and what relative paths start from. `..` is scratch space.
    pub repo: PathBuf,
    pub home: PathBuf,
    /// Pi's `models.json` and `settings.json` are here.
    pub agent_dir: PathBuf,
    /// More for every command.
    pub variables: Vec<(&'static str, String)>,
    _top: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// The sample project and the default config, committed on `main`.
    pub fn new() -> Self {
        let s = Self::without_git();
        s.git(&["init", "--quiet"]);
        s.write(CONFIG_PATH, CONFIG);
        s.write("README.md", "# Calculator\n");
        s.write(source_path("add"), source("add"));
        s.write(test_path("add"), test_source("add"));
        s.commit("Start the calculator");
        s
    }

    /// An empty directory that is no repository.
    pub fn without_git() -> Self {
        let top = tempfile::Builder::new().prefix("banyan-").tempdir().unwrap();
        let real = top.path().canonicalize().unwrap();
        let (repo, home) = (real.join("repo"), real.join("home"));
        let agent_dir = home.join(".pi/agent");
        for directory in [&repo, &agent_dir, &real.join("tmp")] {
            fs::create_dir_all(directory).unwrap();
        }
        let s = Self {
            model: Model::start(&agent_dir),
            repo,
            home,
            agent_dir,
            variables: Vec::new(),
            _top: top,
        };
        s.pi_settings(json!({}));
        s.write(
            s.home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        s
    }

    /// Merges YAML into the config, map by map, and commits it.
    pub fn configure(&self, yaml: &str) {
        let mut config: Value = serde_yaml::from_str(&self.read(CONFIG_PATH)).unwrap();
        merge(&mut config, serde_yaml::from_str(yaml).unwrap());
        self.write(CONFIG_PATH, serde_yaml::to_string(&config).unwrap());
        self.git(&[
            "commit",
            "--quiet",
            "--allow-empty",
            "--message",
            "Configure",
            "--",
            CONFIG_PATH,
        ]);
    }

    /// Sets Pi's own settings, on top of quick retries.
    pub fn pi_settings(&self, extra: Value) {
        let mut settings = json!({"retry": {"baseDelayMs": 10}});
        merge(&mut settings, extra);
        self.write(self.agent_dir.join("settings.json"), settings.to_string());
    }

    /// Any program, sealed in.
    pub fn program(&self, program: &str, args: &[&str]) -> Cmd {
        let top = self.home.parent().unwrap();
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.repo).stdin(Stdio::null()).env_clear();
        command.env("PATH", &*PATH).env("HOME", &self.home).env("TMPDIR", top.join("tmp"));
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", top);
        command.env("PI_CODING_AGENT_DIR", &self.agent_dir).env("PI_OFFLINE", "1");
        // Without a shared cache, each test would pay for compiling Pi again.
        command
            .env("NODE_COMPILE_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("node-cache"));
        command.envs(self.variables.iter().cloned());
        Cmd(command)
    }

    /// Banyan, not yet started: for another directory, a variable or stdin.
    pub fn command(&self, args: &[&str]) -> Cmd {
        self.program(BANYAN, args)
    }

    #[track_caller]
    pub fn banyan(&self, args: &[&str]) -> Output {
        self.command(args).run()
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        self.command(args).spawn()
    }

    /// `banyan run --auto` on a ready plan, which saves starting a planner.
    pub fn build(&self, units: &[Value], flags: &[&str]) -> Cmd {
        let file = self.plan_file(&plan(units));
        self.command(&[&["run", OBJECTIVE, "--auto", "--plan", &file], flags].concat())
    }

    /// Saves a plan outside the repository and gives its path.
    pub fn plan_file(&self, plan: &Value) -> String {
        self.write("../plan.json", plan.to_string());
        self.outside("plan.json")
    }

    /// Runs git, which must succeed, and gives its stdout.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.program("git", args).run().exits(0).stdout
    }

    #[track_caller]
    pub fn commit(&self, message: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.repo.join(path)
    }

    /// The absolute path of a name beside the repository.
    pub fn outside(&self, name: &str) -> String {
        self.home.with_file_name(name).to_str().unwrap().to_owned()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).exists()
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        let text = fs::read_to_string(&path);
        assert!(text.is_ok(), "cannot read {}: {text:?}", path.display());
        text.unwrap()
    }

    /// Writes a file, making its directories.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn remove(&self, path: impl AsRef<Path>) {
        fs::remove_file(self.path(path)).unwrap();
    }

    /// Saves an executable shell script outside the repository and gives its path.
    pub fn script(&self, name: &str, body: &str) -> String {
        let path = self.outside(name);
        self.write(&path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Has git run `body` as its hook `name`.
    pub fn git_hook(&self, name: &str, body: &str) {
        self.script(&format!("hooks/{name}"), body);
        self.git(&["config", "core.hooksPath", &self.outside("hooks")]);
    }

    /// A `PATH` whose git runs `body` once, just before the next git command with the word `verb`.
    pub fn before_git(&self, verb: &str, body: &str) -> String {
        let once = self.script("once", &format!("rm \"$0\"; unset GIT_INDEX_FILE; {body}"));
        let first = format!("case \" $* \" in *' {verb} '*) [ ! -e {once} ] || {once} <&-; esac");
        self.script("wrappers/git", &format!("PATH=${{PATH#*:}}\n{first}\nexec git \"$@\""));
        format!("{}:{}", self.outside("wrappers"), *PATH)
    }

    /// The ids of the live runs, in order.
    pub fn run_ids(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path(".banyan/runs")).into_iter().flatten().flatten();
        let mut ids: Vec<String> = entries
            .filter(|entry| entry.path().join("ledger.md").exists())
            .map(|entry| entry.file_name().into_string().unwrap())
            .filter(|name| !name.starts_with('.'))
            .collect();
        ids.sort();
        ids
    }

    /// The newest run, which the methods below read.
    #[track_caller]
    pub fn run_id(&self) -> String {
        self.run_ids().pop().expect("there is no run")
    }

    #[track_caller]
    pub fn run_path(&self, path: &str) -> PathBuf {
        self.path(".banyan/runs").join(self.run_id()).join(path)
    }

    #[track_caller]
    pub fn ledger(&self) -> String {
        self.read(self.run_path("ledger.md"))
    }

    /// The text under one `##` heading of the ledger.
    #[track_caller]
    pub fn section(&self, heading: &str) -> String {
        let (ledger, heading) = (self.ledger(), format!("## {heading}"));
        assert!(ledger.lines().any(|line| line == heading), "no {heading} in:\n{ledger}");
        let body = ledger.lines().skip_while(|line| *line != heading).skip(1);
        body.take_while(|line| !line.starts_with("## ")).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn state(&self) -> Value {
        serde_json::from_str(&self.read(self.run_path("state.json"))).unwrap()
    }

    /// The `data` of `status --json`.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.banyan(&["status", "--json", "--run", &self.run_id()]).data()
    }

    #[track_caller]
    pub fn unit_status(&self, id: &str) -> String {
        self.row("units", id)["status"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn step(&self, id: &str) -> Value {
        self.row("steps", id)
    }

    #[track_caller]
    fn row(&self, list: &str, id: &str) -> Value {
        let status = self.status();
        let found = status[list].as_array().into_iter().flatten().find(|row| row["id"] == id);
        assert!(found.is_some(), "no {id} among the {list} of {status}");
        found.unwrap().clone()
    }
}

fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            for (key, value) in from {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (into, from) => *into = from,
    }
}
