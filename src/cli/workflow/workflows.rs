//! `workflows`.

use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::flow::catalog;
use crate::model::Result;

/// Lists the workflows, or prints one to copy. A broken file is named and hides no other.
pub fn workflows(globals: &Globals, name: Option<&str>) -> Result<Reply> {
    let workspace = globals.workspace()?;
    let (config, all) = (workspace.config()?, catalog::all(&workspace));
    if let Some(name) = name {
        let workflow = catalog::load(&workspace, &config, name)?;
        let source = all
            .iter()
            .find(|found| found.name.eq_ignore_ascii_case(name))
            .map(|found| found.source());
        return Ok(Reply::new(workflow, source.transpose()?.unwrap_or_default()));
    }
    let (mut listed, mut text, mut broken) = (Vec::new(), String::new(), None);
    for definition in &all {
        let loaded = definition.load(&config);
        let origin =
            definition.path.as_ref().map_or("built-in".into(), |path| path.display().to_string());
        let steps: Vec<String> = loaded
            .iter()
            .flat_map(|workflow| &workflow.steps)
            .map(|step| format!("{}{}", step.id, if step.skippable { " (skippable)" } else { "" }))
            .collect();
        let about = loaded
            .as_ref()
            .map_or_else(|error| error.message.clone(), |workflow| workflow.description.clone());
        text += &format!("{} ({origin})\n  {about}\n  {}\n", definition.name, steps.join(", "));
        let defined = loaded.as_ref().ok().map(|workflow| &workflow.steps);
        listed.push(json!({ "name": definition.name, "source": origin, "description": about, "steps": defined, "error": loaded.as_ref().err() }));
        broken = broken.or(loaded.err());
    }
    Ok(Reply::new(json!({ "workflows": listed }), text).failing(broken))
}
