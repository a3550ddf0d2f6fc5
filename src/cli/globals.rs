//! The flags that every command has, and the checked values that they stand for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;

use super::output::{self, Format};
use crate::model::{Actor, Error, Result, failed};
use crate::run::{self, Intent, Run};
use crate::team::person::Person;
use crate::workspace::Workspace;

/// The flags that every command takes.
#[derive(Args, Clone)]
#[command(next_help_heading = "Everywhere")]
pub struct Globals {
    /// The repository [default: the one around the current directory]
    #[arg(long, global = true, env = "BANYAN_ROOT", hide_env_values = true, value_name = "DIR")]
    pub root: Option<OsString>,
    /// A run id, a unique prefix or a slug
    #[arg(long, global = true, env = "BANYAN_RUN", hide_env_values = true)]
    pub run: Option<String>,
    /// Who is writing [default: trunk]
    #[arg(long = "as", global = true, env = "BANYAN_ACTOR", hide_env_values = true)]
    pub actor: Option<String>,
    /// Print exactly one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Print a run's progress as JSON lines
    #[arg(long, global = true, conflicts_with = "json")]
    pub jsonl: bool,
    /// From `watch`: the seal of what it showed, which a decision must still match
    #[arg(long, global = true, hide = true)]
    pub shown: Option<String>,
}

// A run that is named as an argument. A doc comment here would replace each command's own help.
#[derive(Args)]
pub struct RunName {
    /// The same as --run
    #[arg(value_name = "RUN")]
    pub name: Option<String>,
}

impl Globals {
    /// Where relative paths start: `--root`, or the current directory.
    pub fn start_dir(&self) -> Result<PathBuf> {
        let start =
            self.root.as_deref().filter(|root| !root.is_empty()).map_or(Path::new("."), Path::new);
        std::path::absolute(start).map_err(failed("open", start))
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::discover(&self.start_dir()?)
    }

    pub fn actor(&self) -> Result<Actor> {
        let actor = self
            .actor
            .as_deref()
            .filter(|name| !name.is_empty())
            .map_or(Ok(Actor::trunk()), str::parse)?;
        if actor == Actor::banyan() {
            return Err(Error::usage("the name banyan is kept for what Banyan itself observes")
                .hint("Choose another with --as."));
        }
        Ok(actor)
    }

    pub fn person(&self) -> Result<Person> {
        Person::identify(&self.workspace()?, self.actor()?)
    }

    /// What `--run` says, unless that is nothing.
    pub fn named(&self) -> Option<&str> {
        self.run.as_deref().filter(|name| !name.is_empty())
    }

    pub fn format(&self) -> Format {
        Format::of(self.json, self.jsonl)
    }

    pub fn select(&self, intent: Intent) -> Result<(Workspace, Run)> {
        let workspace = self.workspace()?;
        let (run, remark) = run::select(&workspace, self.named(), intent)?;
        if let Some(remark) = remark {
            output::warn(&format!("note: {remark}"));
        }
        Ok((workspace, run))
    }

    pub fn with(&self, named: RunName) -> Self {
        Self { run: named.name.or(self.run.clone()), ..self.clone() }
    }
}
