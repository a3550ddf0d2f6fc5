//! Finds workflow definitions: the user's own in `.banyan/workflows/`, then the built-in ones.

use std::path::PathBuf;

use crate::model::{Code, Error, Result, Workflow, text, yaml};
use crate::workspace::{Config, Workspace};
use crate::{fs, gate, references};

pub struct Definition {
    /// The file's name without its extension, which is what `--workflow` takes.
    pub name: String,
    /// `None` for a built-in one.
    pub path: Option<PathBuf>,
}

pub fn all(workspace: &Workspace) -> Vec<Definition> {
    let files =
        workspace.shared().join(".banyan/workflows").read_dir().into_iter().flatten().flatten();
    let own = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.to_lowercase();
        let name = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))?.to_owned();
        Some(Definition { name, path: Some(path) })
    };
    let mut own: Vec<Definition> = files.filter_map(|entry| own(entry.path())).collect();
    own.sort_by(|a, b| a.path.cmp(&b.path));
    let built_in =
        references::WORKFLOWS.iter().filter(|(name, _)| own.iter().all(|mine| mine.name != *name));
    let mut all: Vec<Definition> =
        built_in.map(|(name, _)| Definition { name: (*name).into(), path: None }).collect();
    all.append(&mut own);
    all
}

pub fn load(workspace: &Workspace, config: &Config, name: &str) -> Result<Workflow> {
    let all = all(workspace);
    let mut named = all.iter().filter(|definition| definition.name.eq_ignore_ascii_case(name));
    let found = named.next().ok_or_else(|| {
        Error::new(Code::NotFound, format!("there is no workflow {name:?}")).hint(format!(
            "Use one of {}.",
            text::list(all.iter().map(|definition| &definition.name), 20)
        ))
    })?;
    if let (Some(one), Some(other)) = (&found.path, named.next().and_then(|it| it.path.as_ref())) {
        let message = format!("{} and {} have the same name", one.display(), other.display());
        return Err(
            Error::new(Code::WorkflowInvalid, message).hint("Remove or rename one of them.")
        );
    }
    found.load(config)
}

impl Definition {
    pub fn source(&self) -> Result<String> {
        match &self.path {
            Some(path) => fs::read_text(path, yaml::LARGEST),
            None => {
                Ok(references::named(references::WORKFLOWS, &self.name).unwrap_or_default().into())
            }
        }
    }

    pub fn load(&self, config: &Config) -> Result<Workflow> {
        gate::workflow::check(&self.source()?, &config.profile_names()).map_err(|faults| {
            let file =
                self.path.as_ref().map_or(self.name.clone(), |path| path.display().to_string());
            let lines: Vec<String> = faults
                .iter()
                .map(|fault| format!("{file}:{}: {}", fault.line, fault.message))
                .collect();
            Error::new(Code::WorkflowInvalid, lines.join("\n"))
                .hint("Correct the file; `banyan workflows plan-build` prints one to compare with.")
        })
    }
}
