//! Finds workflow definitions.

use crate::model::{Code, Error, Result, Workflow, yaml};

const BUILT_IN: &str = include_str!("../../references/workflows/plan-build.yaml");

pub fn load(name: &str) -> Result<Workflow> {
    let workflow: Workflow =
        yaml::parse(BUILT_IN).map_err(|fault| Error::new(Code::WorkflowInvalid, fault.message))?;
    if !workflow.name.is(name) {
        return Err(Error::new(Code::NotFound, format!("there is no workflow {name:?}"))
            .hint("Use plan-build."));
    }
    Ok(workflow)
}
