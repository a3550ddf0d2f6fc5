//! Documents that pass their mechanical gates, and a sandbox whose review is on.

use super::Sandbox;

/// Exits 0 only once the calculator has a working `mul`.
pub const SHOWS_MUL: &str =
    r#"node -e "import('./src/mul.mjs').then(m => process.exit(m.mul(2, 3) - 6))""#;

pub fn document(words: &str) -> String {
    format!("# Notes\n\n{words}\n")
}

pub fn contract(command: &str) -> String {
    format!("# Contract\n\n## Demonstration\n\n```\n{command}\n```\n")
}

pub fn reviewed() -> Sandbox {
    let s = Sandbox::new();
    s.configure("review: true");
    s
}
