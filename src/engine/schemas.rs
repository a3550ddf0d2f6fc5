//! Describes Banyan's own tools to a model.

use schemars::JsonSchema;

use crate::driver::Tool;
use crate::gate::brief::Brief;

pub fn brief_tool() -> Tool {
    tool::<Brief>("submit_brief", "Submit the brief. This ends your work.")
}

pub fn review_tool() -> Tool {
    tool::<crate::gate::review::Review>(
        "submit_review",
        "Submit your verdict. This ends your work.",
    )
}

/// A tool whose arguments are a `T`.
pub fn tool<T: JsonSchema>(name: &'static str, description: &'static str) -> Tool {
    let settings = schemars::generate::SchemaSettings::draft07().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let parameters = settings.into_generator().into_root_schema_for::<T>().to_value();
    Tool { name, description, parameters, parallel: false }
}
