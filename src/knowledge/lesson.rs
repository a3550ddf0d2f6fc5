//! A solution given as fields, and the document that it becomes.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{vocabulary, yaml_writer};
use crate::markdown;
use crate::model::text;

/// What the next person or agent should know, so as not to learn it again.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Lesson {
    /// One line, in the words that someone with the problem would search for.
    pub title: String,
    /// The part of the project that it is about.
    pub module: String,
    /// YYYY-MM-DD; today by default.
    pub date: Option<String>,
    /// From build_error to logic_error it is a bug, which needs symptoms, root_cause and resolution_type.
    #[schemars(extend("enum" = vocabulary::problem_types()))]
    pub problem_type: String,
    /// The kind of code, such as database or tooling.
    pub component: String,
    #[schemars(extend("enum" = vocabulary::SEVERITIES))]
    pub severity: String,
    /// 1 to 5 things that were seen, with error messages word for word.
    #[serde(default)]
    pub symptoms: Vec<String>,
    /// The kind of cause, such as config_error or logic_error.
    pub root_cause: Option<String>,
    #[serde(default)]
    #[schemars(with = "String", extend("enum" = vocabulary::RESOLUTION_TYPES), skip_serializing_if = "Option::is_none")]
    pub resolution_type: Option<String>,
    /// Up to 5 situations in which it applies.
    #[serde(default)]
    pub applies_when: Vec<String>,
    /// Up to 8, lower-case and hyphenated.
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default)]
    pub related_components: Vec<String>,
    /// X.Y.Z
    pub rails_version: Option<String>,
    pub framework_version: Option<String>,
    /// tested, inspected or assumed (the default). A cause is only promoted when it is tested.
    pub claim_type: Option<String>,
    /// The change that made the problem go away, with the ids of its receipts, such as U1-2.
    pub intervention: Option<String>,
    /// Markdown, without frontmatter.
    pub body: String,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Lesson {
    /// The document, with no staging key but those that the lesson sets. It may be invalid.
    pub fn render(&self) -> String {
        let today = || chrono::Local::now().date_naive().to_string();
        let known = json!({
            "title": self.title,
            "module": self.module,
            "date": self.date.clone().filter(|date| !date.is_empty()).unwrap_or_else(today),
            "problem_type": self.problem_type,
            "component": self.component,
            "severity": self.severity,
            "symptoms": self.symptoms,
            "root_cause": self.root_cause,
            "resolution_type": self.resolution_type,
            "applies_when": self.applies_when,
            "tags": self.tags,
            "related_components": self.related_components,
            "rails_version": self.rails_version,
            "framework_version": self.framework_version,
            "claim_type": self.claim_type,
            "intervention": self.intervention,
        });
        let is_given = |value: &Value| !(value.is_null() || value == "" || *value == json!([]));
        let known = known.as_object().into_iter().flatten().filter(|(_, value)| is_given(value));
        let fields: String =
            known.chain(&self.extra).map(|(key, value)| yaml_writer::field(key, value)).collect();
        let body = text::with_line_feeds(&self.body);
        let body = body.trim_start_matches('\n').trim_end();
        let heading = match body.starts_with("# ") {
            true => String::new(),
            false => format!("# {}\n\n", markdown::inline(&self.title)),
        };
        format!("---\n{fields}---\n\n{heading}{body}\n")
    }
}
