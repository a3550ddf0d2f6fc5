//! Gives each profile to the driver that it names.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::claude::Claude;
use super::codex::Codex;
use super::{AgentDriver, Host, Pi, Readiness, Stop, Task};
use crate::model::{Code, Driver, Error, Profile, Result, text};
use crate::process::Environment;

/// Every driver, with the command that starts its program.
pub struct Drivers {
    pub commands: [(Driver, String); 3],
    pub cwd: PathBuf,
}

impl Drivers {
    fn of(&self, driver: Driver) -> Box<dyn AgentDriver> {
        let (command, cwd) = (self.commands[driver as usize].1.clone(), self.cwd.clone());
        match driver {
            Driver::Pi => Box::new(Pi::new(command, cwd)),
            Driver::Claude => Box::new(Claude { command, cwd }),
            Driver::Codex => Box::new(Codex { command, cwd }),
        }
    }

    /// Those whose command leads to a program.
    pub fn installed(&self) -> Vec<Driver> {
        let found = self
            .commands
            .iter()
            .filter(|(_, command)| Environment::inherited().find(command, &self.cwd).is_some());
        found.map(|(driver, _)| *driver).collect()
    }

    fn offer_another(&self, missing: Driver, error: Error) -> Error {
        let other = self
            .installed()
            .into_iter()
            .find(|it| *it != missing && error.code == Code::DriverMissing);
        let Some(other) = other.as_ref().map(text::word) else { return error };
        let hint = format!(
            "{other} is installed, so this works: `banyan run --driver {other} OBJECTIVE`. Otherwise: {}",
            error.hint.as_deref().unwrap_or_default()
        );
        error.hint(hint)
    }
}

impl AgentDriver for Drivers {
    fn check(&self, profiles: &[Profile]) -> Result<Readiness> {
        let (mut versions, mut models) = (Vec::new(), Vec::new());
        for driver in BTreeSet::from_iter(profiles.iter().map(|profile| profile.driver)) {
            let (places, own): (Vec<_>, Vec<_>) =
                profiles.iter().cloned().enumerate().filter(|(_, it)| it.driver == driver).unzip();
            let ready =
                self.of(driver).check(&own).map_err(|error| self.offer_another(driver, error))?;
            versions.push(ready.version);
            models.extend(places.into_iter().zip(ready.models));
        }
        models.sort_by_key(|(at, _)| *at);
        Ok(Readiness {
            version: versions.join(", "),
            models: models.into_iter().map(|(_, model)| model).collect(),
        })
    }

    fn run(&self, task: &Task, host: &Host) -> Result<String, Stop> {
        self.of(task.profile.driver).run(task, host)
    }
}
