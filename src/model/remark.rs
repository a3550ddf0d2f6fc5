//! What running the tests both ways says of a change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One thing that a person should know of a change. As a hold it stops the change; as a note it does not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    /// A word for scripts, such as `old-tests-fail`.
    pub kind: String,
    pub message: String,
    /// Old lines beside new, and failing output.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl Remark {
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), detail: String::new() }
    }

    pub fn showing(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    /// The message, and under it at most `most` lines of the detail.
    pub fn lines(&self, most: usize) -> Vec<String> {
        let detail = self.detail.lines().take(most).map(|line| format!("    {line}"));
        std::iter::once(self.message.clone()).chain(detail).collect()
    }
}

/// How much the checks say for a change.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Grade {
    /// A check fails without the change and passes with it.
    Shown,
    /// Nothing shows that.
    #[default]
    Unbroken,
}
