//! The text of a new ledger.

use super::Cells;
use super::table::{Columns, HEADER, LEGEND};
use crate::markdown::{block, inline};
use crate::model::{RunId, text::fold};

/// What a new ledger starts with.
pub struct Scaffold<'a> {
    pub objective: &'a str,
    pub plan_ref: &'a str,
    pub facts: &'a [String],
    pub rows: &'a [Cells],
    pub first_log_line: &'a str,
}

impl Scaffold<'_> {
    /// `<run-id>` in the objective, plan ref, facts and artifacts becomes `id`.
    pub fn render(&self, id: &RunId) -> String {
        let fill = |text: &str| text.replace("<run-id>", id.as_str());
        let fact = |fact: &String| format!("- {}\n", block(&fold(&fill(fact))));
        let row = |row: &Cells| {
            Cells { artifact: fill(&row.artifact), ..row.clone() }.render(&Columns::USUAL) + "\n"
        };
        format!(
            "# Run {id}\n\n## Objective\n\n{}\n\n## Plan\n\nPlan ref: {}\n\n## Facts / Context\n\n{}\n\
             ## Units\n\n{HEADER}\n{}\n{LEGEND}\n\n## Log\n\n- {}\n\n## Open questions\n",
            block(&fill(self.objective)),
            inline(&fill(self.plan_ref)),
            self.facts.iter().map(fact).collect::<String>(),
            self.rows.iter().map(row).collect::<String>(),
            inline(self.first_log_line),
        )
    }
}
