//! What the checks of a solution document report.

/// One thing that is wrong on a line of a solution. A warning does not make the document invalid.
#[derive(Debug, Clone, PartialEq)]
pub struct Defect {
    pub line: usize,
    pub is_error: bool,
    pub message: String,
}

impl Defect {
    pub fn error(line: usize, message: impl Into<String>) -> Self {
        Self { line, is_error: true, message: message.into() }
    }

    pub fn warning(line: usize, message: impl Into<String>) -> Self {
        Self { line, is_error: false, message: message.into() }
    }
}
