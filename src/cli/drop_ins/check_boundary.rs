//! `check-boundary`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::input::boundary_arg;
use crate::cli::output::{Format, Reply};
use crate::git::Scope;
use crate::model::{RepoPath, Result, UnitId};
use crate::run::{Context, Intent};
use crate::view::bounds::Bounds;
use crate::workspace::Workspace;

#[derive(Args)]
pub struct CheckBoundaryArgs {
    /// Compare from the merge base with this commit
    #[arg(long, value_name = "REF", required_unless_present_any = ["unit", "staged"])]
    base: Option<String>,
    /// Compare up to this commit [default: HEAD, with uncommitted work]
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    /// Exact paths and dir/**, separated by commas; or @FILE, one a line
    #[arg(long, value_name = "LIST", required_unless_present = "unit")]
    allow: Option<String>,
    /// Run as if in this directory
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Take the base and the allowed files from this unit
    #[arg(long, value_name = "ID", conflicts_with_all = ["base", "head", "allow"])]
    unit: Option<UnitId>,
    /// Look at the index only
    #[arg(long, conflicts_with = "head")]
    staged: bool,
}

pub fn check_boundary(globals: &Globals, args: &CheckBoundaryArgs) -> Result<Reply> {
    let globals = Globals {
        root: args.cwd.clone().map(Into::into).or(globals.root.clone()),
        ..globals.clone()
    };
    let bounds = match &args.unit {
        Some(id) => {
            let (workspace, run) = globals.select(Intent::Read)?;
            Bounds::of_unit(&Context::new(&workspace, run, Default::default())?, id, args.staged)?
        }
        None => {
            let dir = globals.start_dir()?;
            let boundary = boundary_arg(args.allow.as_deref().unwrap_or_default(), &dir)?;
            let scope = match &args.base {
                Some(base) if !args.staged => Scope::Since { base, head: args.head.as_deref() },
                _ => Scope::Staged,
            };
            Bounds::of_scope(&Workspace::discover(&dir)?.git()?, boundary, &scope)?
        }
    };
    let (inside, outside) = bounds.split();
    if globals.format() != Format::Text {
        return Ok(Reply::new(json!({ "in": inside, "out": outside }), "").failing(bounds.fault()));
    }
    let line = |path: &RepoPath| {
        format!("{} {path}\n", if bounds.boundary.contains(path) { "IN  " } else { "OUT " })
    };
    let lines: String = bounds.changed.iter().map(line).collect();
    let text = format!("{lines}boundary: {} in, {} out", inside.len(), outside.len());
    Ok(Reply { text, exit: u8::from(!outside.is_empty()), ..Reply::default() })
}
