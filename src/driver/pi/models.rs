//! What a started Pi offers, and whether that is exactly what a profile asks for. Pi itself matches
//! models loosely and ignores a tool that it does not know.

use serde_json::Value;

use crate::driver::Model;
use crate::model::{Code, Error, Profile, Result};

/// The extension cannot have its commands checked.
const UNGUARDED_TOOL: &str = "powershell";
const MOST_LISTED: usize = 12;

/// The models and tools that one started Pi has.
pub struct Catalogue {
    /// The model that this Pi would prompt, if it is one of those available.
    selected: Option<CatalogueEntry>,
    available: Vec<CatalogueEntry>,
    tools: Vec<String>,
}

#[derive(Clone)]
struct CatalogueEntry {
    provider: String,
    id: String,
    model: Model,
}

impl CatalogueEntry {
    fn new(model: &Value) -> Option<Self> {
        let (provider, id) = (model["provider"].as_str()?, model["id"].as_str()?);
        let costs = |kind| model["cost"][kind].as_f64().is_some_and(|price| price > 0.0);
        let model =
            Model { name: format!("{provider}/{id}"), priced: costs("input") || costs("output") };
        Some(Self { provider: provider.into(), id: id.into(), model })
    }

    fn suits(&self, profile: &Profile) -> bool {
        profile.provider.as_ref().is_none_or(|provider| *provider == self.provider)
            && profile
                .model
                .as_ref()
                .is_none_or(|name| *name == self.id || *name == self.model.name)
    }
}

impl Catalogue {
    pub fn new(selected: &Value, available: &Value, mut tools: Vec<String>) -> Self {
        let available: Vec<CatalogueEntry> =
            available.as_array().into_iter().flatten().filter_map(CatalogueEntry::new).collect();
        let selected = CatalogueEntry::new(selected).filter(|selected| {
            available.iter().any(|entry| entry.model.name == selected.model.name)
        });
        tools.retain(|tool| tool != UNGUARDED_TOOL);
        Self { selected, available, tools }
    }

    /// The model that a Pi started for `profile` has selected, if that is the one asked for.
    pub fn selected_for(&self, profile: &Profile) -> Result<Model> {
        let selected = self.selected.as_ref().filter(|entry| entry.suits(profile));
        selected.map(|entry| entry.model.clone()).ok_or_else(|| self.no_model(profile))
    }

    /// The model that `profile` will get, judged by a Pi that was started with its own default.
    pub fn resolve(&self, profile: &Profile) -> Result<Model> {
        check_names(profile, "tools", &profile.tools, &self.tools)?;
        if profile.model.is_none() {
            return self.selected_for(profile);
        }
        match Vec::from_iter(self.available.iter().filter(|entry| entry.suits(profile)))[..] {
            [] => Err(self.no_model(profile)),
            [entry] => Ok(entry.model.clone()),
            ref several => {
                let name = &profile.name;
                let message = format!("`profiles.{name}.model` could be any of {}", list(several));
                Err(Error::new(Code::NoModel, message)
                    .hint(format!("Set `profiles.{name}.provider`.")))
            }
        }
    }

    fn no_model(&self, profile: &Profile) -> Error {
        const LOG_IN: &str = "run `pi` and use `/login`, or set the provider's API key";
        let name = &profile.name;
        if self.available.is_empty() {
            return Error::new(Code::NoModel, "Pi has no model with credentials")
                .hint(format!("To give it one, {LOG_IN}."));
        }
        let problem = match (&profile.provider, &profile.model) {
            (Some(provider), Some(model)) => {
                format!("asks for `{provider}/{model}`, which Pi cannot use")
            }
            (None, Some(model)) => format!("asks for `{model}`, which Pi cannot use"),
            (Some(provider), None) => {
                format!("names no model, and Pi's default is not from `{provider}`")
            }
            (None, None) => "names no model, and Pi cannot use its default".into(),
        };
        let wanted = format!(
            "{}/{}",
            profile.provider.as_deref().unwrap_or(""),
            profile.model.as_deref().unwrap_or("")
        );
        let mut nearest = Vec::from_iter(&self.available);
        nearest.sort_by_cached_key(|entry| strsim::levenshtein(&entry.model.name, &wanted));
        Error::new(Code::NoModel, format!("profile `{name}` {problem}; available: {}", list(&nearest))).hint(
            format!("Set `profiles.{name}.provider` and `profiles.{name}.model` to one of these. For another, {LOG_IN}."),
        )
    }
}

fn list(entries: &[&CatalogueEntry]) -> String {
    let names = Vec::from_iter(entries.iter().take(MOST_LISTED).map(|entry| &*entry.model.name));
    match entries.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more (see `pi --list-models`)", names.join(", ")),
    }
}

fn check_names(profile: &Profile, key: &str, given: &[String], known: &[String]) -> Result<()> {
    let Some(unknown) = given.iter().find(|name| !known.contains(name)) else { return Ok(()) };
    let message =
        format!("`profiles.{}.{key}` names `{unknown}`, which Pi does not offer", profile.name);
    Err(Error::new(Code::ConfigInvalid, message)
        .hint(format!("Choose from: {}.", known.join(", "))))
}
