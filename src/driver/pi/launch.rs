//! Pi's command line and the files that it names, kept where only this user can reach them.

use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::driver::{Task, Tool};
use crate::model::{Code, Error, Result, failed};
use crate::process::{Environment, Kept};

const EXTENSION: &str = include_str!("../../../plugin/pi/extension.ts");
/// Nothing of the repository's or the user's is loaded unless a profile names it.
const SEALED: [&str; 6] =
    ["--mode", "rpc", "--no-approve", "--no-extensions", "--no-skills", "--no-prompt-templates"];

/// Must outlive the Pi that it starts.
pub struct Launch {
    argv: Vec<OsString>,
    cwd: PathBuf,
    env: Vec<(OsString, OsString)>,
    files: TempDir,
}

impl Launch {
    /// A Pi that only answers questions, and leaves no session.
    pub fn probe(command: &str, cwd: &Path, extensions: &[String]) -> Result<Self> {
        let mut launch = Self::new(command, cwd, extensions, setup(&[], &[], &[]))?;
        launch.argv.push("--no-session".into());
        Ok(launch)
    }

    pub fn agent(command: &str, task: &Task) -> Result<Self> {
        let profile = &task.profile;
        let own = task.tools.iter().map(|tool| tool.name);
        let allowed: Vec<&str> = profile.tools.iter().map(String::as_str).chain(own).collect();
        let setup = setup(&allowed, &task.tools, &task.env);
        // The task's own `PATH` is for the agent's commands, and may not lead to Pi.
        let found = Environment::inherited().find(command, &task.cwd);
        let command = found.as_deref().and_then(Path::to_str).unwrap_or(command);
        let mut launch = Self::new(command, &task.cwd, &profile.extensions, setup)?;
        let env = task.env.iter().map(|(name, value)| (name.into(), value.into()));
        launch.env.splice(..0, env);

        launch.option("--session-dir", &task.session_dir);
        launch.option("--session-id", &task.session_id);
        // Pi reads the user's own addition only when it is given no other.
        let folder = Environment::inherited().folder("PI_CODING_AGENT_DIR", ".pi/agent");
        if let Some(own) = folder.map(|it| it.join("APPEND_SYSTEM.md")).filter(|it| it.is_file()) {
            launch.option("--append-system-prompt", own);
        }
        let system = launch.file("system.md", &task.system)?;
        launch.option("--append-system-prompt", system);
        if allowed.is_empty() {
            launch.argv.push("--no-tools".into());
        } else {
            launch.option("--tools", allowed.join(","));
        }
        if let Some(model) = &profile.model {
            launch.option("--model", model);
            // Pi takes a provider only together with a model.
            if let Some(provider) = &profile.provider {
                launch.option("--provider", provider);
            }
        }
        if let Some(thinking) = &profile.thinking {
            launch.option("--thinking", thinking);
        }
        Ok(launch)
    }

    fn new(command: &str, cwd: &Path, extensions: &[String], setup: Value) -> Result<Self> {
        let home = private_dir()?;
        let files = TempDir::with_prefix_in("pi-", &home).map_err(failed("write", &home))?;
        let argv = [command].into_iter().chain(SEALED).map(OsString::from).collect();
        let mut launch = Self { argv, cwd: cwd.into(), env: Vec::new(), files };

        // Pi counts this provider of its own among the extensions.
        launch.option("-e", "builtin:llama.cpp");
        for extension in extensions.iter().filter(|it| *it != "builtin:llama.cpp") {
            launch.option("-e", extension);
        }
        // Pi's cache is keyed by path, so the path is stable; the rename keeps the file whole for
        // any other Pi that is reading it. It comes last, to see a call as the others leave it.
        let extension = home.join(concat!("extension-", env!("CARGO_PKG_VERSION"), ".ts"));
        let fresh = launch.file("extension.ts", EXTENSION)?;
        fs::rename(fresh, &extension).map_err(failed("write", &extension))?;
        launch.option("-e", extension);

        let setup = launch.file("setup.json", &setup.to_string())?;
        launch.env = vec![("BANYAN_PI_SETUP".into(), setup.into()), ("TMPDIR".into(), home.into())];
        Ok(launch)
    }

    pub fn spawn(&self) -> Result<Kept> {
        Kept::spawn(&self.argv, &self.cwd, |command| {
            command.envs(self.env.iter().cloned());
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
        })
    }

    fn option(&mut self, flag: &str, value: impl Into<OsString>) {
        self.argv.extend([flag.into(), value.into()]);
    }

    fn file(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.files.path().join(name);
        fs::write(&path, text).map_err(failed("write", &path))?;
        Ok(path)
    }
}

/// The extension's `Setup`.
fn setup(allowed: &[&str], tools: &[Tool], env: &[(String, String)]) -> Value {
    let describe = |Tool { name, description, parameters, parallel }: &Tool| {
        json!({
            "name": name,
            "description": description,
            "parameters": parameters,
            "parallel": parallel,
        })
    };
    let tmpdir = match env.iter().rfind(|(name, _)| name == "TMPDIR") {
        Some((_, path)) => path.clone(),
        None => tempfile::env::temp_dir().display().to_string(),
    };
    json!({ "allowed": allowed, "tools": Value::from_iter(tools.iter().map(describe)), "tmpdir": tmpdir })
}

/// The same folder on every start, so that Pi's cache of compiled extensions stays warm.
fn private_dir() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let path = tempfile::env::temp_dir().join(format!("banyan-{user}"));
    let path = std::path::absolute(&path).map_err(failed("read", &path))?;
    DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(failed("create", &path))?;
    let found = fs::symlink_metadata(&path).map_err(failed("read", &path))?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        let message = format!("{} is not a folder that only you can open", path.display());
        return Err(
            Error::new(Code::Io, message).hint("Remove it, or set TMPDIR to another folder.")
        );
    }
    Ok(path)
}
