//! The words and limits of a v1 solution. Validation, writing and the tool's schema all read them here.

/// Each `problem_type` of the bug track, with its folder in a new store.
const BUG_TRACK: [(&str, &str); 9] = [
    ("build_error", "build-errors"),
    ("test_failure", "test-failures"),
    ("runtime_error", "runtime-errors"),
    ("performance_issue", "performance-issues"),
    ("database_issue", "database-issues"),
    ("security_issue", "security-issues"),
    ("ui_bug", "ui-bugs"),
    ("integration_issue", "integration-issues"),
    ("logic_error", "logic-errors"),
];

const KNOWLEDGE_TRACK: [(&str, &str); 8] = [
    ("best_practice", "best-practices"),
    ("documentation_gap", "documentation-gaps"),
    ("workflow_issue", "workflow-issues"),
    ("developer_experience", "developer-experience"),
    ("architecture_pattern", "architecture-patterns"),
    ("design_pattern", "design-patterns"),
    ("tooling_decision", "tooling-decisions"),
    ("convention", "conventions"),
];

pub const REQUIRED: [&str; 5] = ["module", "date", "problem_type", "component", "severity"];
pub const REQUIRED_FOR_BUGS: [&str; 3] = ["symptoms", "root_cause", "resolution_type"];
pub const STAGING_KEYS: [&str; 3] = ["status", "claim_type", "intervention"];

/// The fields that hold a list, with the most items that each may have.
const LISTS: [(&str, usize); 4] =
    [("symptoms", 5), ("applies_when", 5), ("tags", 8), ("related_components", usize::MAX)];

pub const SEVERITIES: &[&str] = &["critical", "high", "medium", "low"];
pub const CLAIM_TYPES: &[&str] = &["tested", "inspected", "assumed"];

pub const RESOLUTION_TYPES: &[&str] = &[
    "code_fix",
    "migration",
    "config_change",
    "test_fix",
    "dependency_update",
    "environment_setup",
    "workflow_improvement",
    "documentation_update",
    "tooling_addition",
    "seed_data_update",
];

/// Only `--strict` holds to this list and the next.
pub const COMPONENTS: &[&str] = &[
    "rails_model",
    "rails_controller",
    "rails_view",
    "service_object",
    "background_job",
    "database",
    "frontend_stimulus",
    "hotwire_turbo",
    "email_processing",
    "brief_system",
    "assistant",
    "authentication",
    "payments",
    "development_workflow",
    "testing_framework",
    "documentation",
    "tooling",
];

pub const ROOT_CAUSES: &[&str] = &[
    "missing_association",
    "missing_include",
    "missing_index",
    "wrong_api",
    "scope_issue",
    "thread_violation",
    "async_timing",
    "memory_leak",
    "config_error",
    "logic_error",
    "test_isolation",
    "missing_validation",
    "missing_permission",
    "missing_workflow_step",
    "inadequate_documentation",
    "missing_tooling",
    "incomplete_setup",
];

/// Every key that has a rule.
pub fn keys() -> impl Iterator<Item = &'static str> {
    let scalars = REQUIRED.into_iter().chain(REQUIRED_FOR_BUGS).chain(STAGING_KEYS);
    scalars.chain(LISTS.map(|(key, _)| key)).chain(["rails_version", "framework_version"])
}

pub fn problem_types() -> Vec<&'static str> {
    BUG_TRACK.iter().chain(&KNOWLEDGE_TRACK).map(|(name, _)| *name).collect()
}

pub fn is_bug(problem_type: &str) -> bool {
    BUG_TRACK.iter().any(|(name, _)| *name == problem_type)
}

pub fn folder(problem_type: &str) -> Option<&'static str> {
    let mut all = BUG_TRACK.iter().chain(&KNOWLEDGE_TRACK);
    all.find(|(name, _)| *name == problem_type).map(|(_, folder)| *folder)
}

pub fn most_items(key: &str) -> Option<usize> {
    LISTS.iter().find(|(name, _)| *name == key).map(|(_, most)| *most)
}
