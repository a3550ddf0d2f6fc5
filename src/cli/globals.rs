//! Turns the flags that every command has into checked values.

use std::path::{Path, PathBuf};

use super::args::Globals;
use super::output::{self, Format};
use crate::model::{Actor, Error, Result, failed};
use crate::run::{self, Intent, Run};
use crate::team::person;
use crate::workspace::Workspace;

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

    /// The actor, for a command that no driven agent may give.
    pub fn person(&self) -> Result<Actor> {
        person::require_undriven(&self.workspace()?)?;
        self.actor()
    }

    pub fn format(&self) -> Format {
        Format::of(self.json, self.jsonl)
    }

    pub fn select(&self, intent: Intent) -> Result<(Workspace, Run)> {
        let workspace = self.workspace()?;
        let (run, remark) =
            run::select(&workspace, self.run.as_deref().filter(|name| !name.is_empty()), intent)?;
        if let Some(remark) = remark {
            output::warn(&format!("note: {remark}"));
        }
        Ok((workspace, run))
    }

    pub fn with(&self, named: super::args::RunName) -> Self {
        Self { run: named.name.or(self.run.clone()), ..self.clone() }
    }
}
