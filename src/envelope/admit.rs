//! A child is only ever given less than its parent has, and the run's caps always win.

use super::{Effort, Envelope};
use crate::boundary::{Boundary, Reserved};
use crate::model::{Actor, Budget, Code, Error, Result, RunPath};

/// Written only by the trunk.
const TRUNKS: [&str; 2] = [".banyan/brainstorms/**", ".banyan/plans/**"];

/// What a parent asks for its child, before the budget is applied.
pub struct SpawnRequest {
    pub objective: String,
    pub artifact: RunPath,
    pub files: Boundary,
    pub max_children: Option<u32>,
    pub depth: Option<u32>,
    pub effort: Option<Effort>,
    pub inputs: Option<String>,
    pub output_format: Option<String>,
    pub tool_guidance: Option<String>,
}

/// What an agent has to give.
pub struct Parent {
    pub name: Actor,
    pub depth: u32,
    pub max_children: u32,
    pub children: u32,
    /// Its limits are then those of that envelope, and not the config's.
    pub has_envelope: bool,
    /// `None` is the whole repository.
    pub files: Option<Boundary>,
}

impl Parent {
    pub fn children_left(&self) -> u32 {
        if self.depth == 0 { 0 } else { self.max_children.saturating_sub(self.children) }
    }

    /// Whether one more child fits, in a run that has delegated `agents` times.
    pub fn check_room(&self, caps: &Budget, agents: u32) -> Result<()> {
        let name = &self.name;
        let (why, is_envelopes) = if self.depth == 0 {
            (format!("{name} is at the depth floor (depth_remaining 0)"), self.has_envelope)
        } else if self.children >= self.max_children {
            (
                format!("{name} has spent its max_children of {}", self.max_children),
                self.has_envelope,
            )
        } else if agents >= caps.max_agents {
            (format!("the run has spent its max_agents of {}", caps.max_agents), false)
        } else {
            return Ok(());
        };
        let hint = match is_envelopes {
            true => {
                "That limit is in its envelope, which never grows. Its parent may have room to delegate this."
            }
            false => "A person can raise `budget` in .banyan/config.yaml.",
        };
        Err(Error::new(Code::BudgetSpent, format!("{why}; do the work inline")).hint(hint))
    }
}

/// The envelope that `parent` may give for `request`, whether or not it has room for a child.
pub fn admit(parent: &Parent, caps: &Budget, request: SpawnRequest) -> Result<Envelope> {
    let most = parent.depth.saturating_sub(1);
    let depth = request.depth.unwrap_or(most);
    if depth > most {
        let message = format!(
            "{} has depth {}, so a child's depth is at most {most}",
            parent.name, parent.depth
        );
        return Err(Error::new(Code::BudgetSpent, message)
            .hint("Leave out --depth, or do the work inline."));
    }
    let refuse = |message: String| {
        Error::new(Code::OutOfBounds, message)
            .hint("Give the child fewer files, or do the work inline.")
    };
    let reserved = request.files.entries().into_iter().find(|entry| Reserved::of(entry).is_some());
    if let Some(entry) = reserved.or(request.files.overlap(&Boundary::new(TRUNKS)?)) {
        return Err(refuse(format!("no envelope may allow {entry}")));
    }
    if let Some(entry) = parent.files.as_ref().and_then(|own| request.files.beyond(own)) {
        return Err(refuse(format!(
            "{entry} is not among the files that {} may write",
            parent.name
        )));
    }
    let by_effort = request.effort.map_or(0, |effort| match effort {
        Effort::Lightweight => 1,
        Effort::Standard => 3,
        Effort::Deep => 6,
    });
    let files = request.files.entries();
    let guidance =
        if files.is_empty() { "Read and search only." } else { "Edit only the files above." };
    Ok(Envelope {
        objective: request.objective,
        inputs: request.inputs,
        artifact: request.artifact,
        output_format: request.output_format.unwrap_or("Markdown with file:line sources".into()),
        tool_guidance: request.tool_guidance.unwrap_or(guidance.into()),
        files,
        max_children: request.max_children.unwrap_or(by_effort).min(caps.max_children),
        depth,
        effort: request.effort.unwrap_or(Effort::Standard),
        name: None,
        units: Vec::new(),
        reviews: false,
        worktree: None,
    })
}
