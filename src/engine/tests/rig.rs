//! A small repository with one run in it, driven from inside the test's own process.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::driver::Stop;
use crate::driver::fake::{Fake, Hands};
use crate::engine::Engine;
use crate::flow::decide::{self, Ruling};
use crate::flow::{catalog, lifecycle};
use crate::history::{self, restore};
use crate::model::{Actor, RepoPath, Result, RunStatus, UnitId};
use crate::proof::{rollback, unreceipted};
use crate::run::{Context, Options, Receipt, WaitKind};
use crate::workspace::Workspace;

pub const TESTS: &str = "def test_one():\n    assert 1\n\n\ndef test_two():\n    assert 2\n";

pub struct Repo {
    pub top: PathBuf,
    _folder: TempDir,
}

impl Repo {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let repo =
            Self { top: folder.path().canonicalize().unwrap().join("repo"), _folder: folder };
        repo.write(".banyan/config.yaml", "review: false\nsandbox: false\n");
        repo.write("README.md", "readme\n");
        repo.write("src/a.py", "a\n");
        repo.write("tests/test_a.py", TESTS);
        repo.sh("git init -q -b main; git config user.name Test; git config user.email t@example.invalid
                 git config commit.gpgsign false; git config core.hooksPath .git/hooks
                 git add -A; git commit -qm Start");
        repo
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output =
            Command::new("sh").args(["-ec", script]).current_dir(&self.top).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn write(&self, path: &str, content: &str) {
        let path = self.top.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> Option<String> {
        std::fs::read_to_string(self.top.join(path)).ok()
    }

    pub fn hook(&self, name: &str, body: &str) {
        self.write(&format!(".git/hooks/{name}"), &format!("#!/bin/sh\n{body}\n"));
        self.sh(&format!("chmod +x .git/hooks/{name}"));
    }

    /// A run under `--auto` of one unit that may change `src/**`, and whose check passes.
    pub fn run(&self) -> Rig {
        self.run_with(&[card("U1", &["src/**"])], Options::default())
    }

    pub fn run_with(&self, units: &[Value], options: Options) -> Rig {
        let workspace = Workspace::discover(&self.top).unwrap();
        let (config, actor) = (workspace.config().unwrap(), Actor::trunk());
        let request = lifecycle::Request {
            panel: None,
            objective: "Change it".into(),
            workflow: catalog::load(&workspace, &config, "plan-build").unwrap(),
            options: Options { auto: true, ..options },
            isolation: None,
            plan: Some(
                json!({"decision": "build", "summary": "Change it", "units": units}).to_string(),
            ),
        };
        let flow = request.flow(&workspace, &config, &actor).unwrap();
        let run = lifecycle::open(&workspace, &config, &actor, flow).unwrap();
        Rig { context: Context::new(&workspace, run, Default::default()).unwrap() }
    }
}

pub fn card(id: &str, files: &[&str]) -> Value {
    json!({"id": id, "title": id, "files": files, "verify": [["true"]], "tdd": "trivial"})
}

pub fn checked_by(mut card: Value, script: &str) -> Value {
    card["verify"] = json!([["sh", "-c", script]]);
    card
}

pub fn id(id: &str) -> UnitId {
    id.parse().unwrap()
}

pub fn names(paths: &[RepoPath]) -> Vec<String> {
    paths.iter().map(ToString::to_string).collect()
}

pub struct Rig {
    pub context: Context,
}

impl Rig {
    /// One execution, as `run` or `resume` makes it.
    pub fn try_execute(&self, agent: impl Fn(&Hands) -> Result<(), Stop> + Sync) -> Result<()> {
        let _held = self.context.run.claim()?;
        lifecycle::resume(&self.context, &Actor::trunk())?;
        Engine::new(&self.context, &Fake(agent)).execute()
    }

    pub fn execute(&self, agent: impl Fn(&Hands) + Sync) -> Result<()> {
        self.try_execute(|hands| {
            agent(hands);
            Ok(())
        })
    }

    /// An execution in which no agent may be asked.
    pub fn go_on(&self) -> Result<()> {
        self.execute(|hands| panic!("an agent was asked: {}", hands.task.prompt))
    }

    pub fn decide(&self, verdict: &Ruling) -> Result<()> {
        decide::decide(&self.context, &Actor::trunk(), verdict, None)
    }

    pub fn approve(&self) {
        self.decide(&Ruling::Approve).unwrap();
    }

    pub fn reject(&self) {
        self.decide(&Ruling::Reject("No.".into())).unwrap();
    }

    pub fn rollback(&self, unit: &str) -> Result<Vec<String>> {
        Ok(names(&rollback::rollback(&self.context, &Actor::trunk(), &id(unit))?.0))
    }

    pub fn restore(&self, path: &str) {
        restore::restore(&self.context, &Actor::trunk(), &[RepoPath::new(path.as_bytes())], None)
            .unwrap();
    }

    pub fn waits_for(&self) -> Option<WaitKind> {
        self.context.run.state().unwrap().waiting.as_ref().map(|on| on.kind)
    }

    pub fn is_completed(&self) -> bool {
        self.context.run.state().unwrap().status == RunStatus::Completed
    }

    pub fn receipts(&self, unit: &str) -> Vec<Receipt> {
        self.context.run.state().unwrap().unit(&id(unit)).unwrap().receipts.clone()
    }

    pub fn unreceipted(&self) -> Vec<String> {
        names(&unreceipted::paths_of(&history::look(&self.context).unwrap().unreceipted()))
    }

    pub fn log(&self) -> String {
        self.context.run.ledger().unwrap()
    }
}
