//! Markdown as source ranges, and text made safe to put into it.

mod escape;
mod outline;

pub use escape::{
    block, cell, code, fenced, for_screen, inline, is_list_marker, listed, plain, split_code,
};
pub use outline::{Line, Outline, as_meant, has_bare_returns, indent, line_number, lines, newline};
