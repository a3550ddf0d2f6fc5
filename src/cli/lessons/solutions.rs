//! The `solutions` commands, and the one of them that only reads: `search`.

use clap::{Args, Subcommand};
use serde_json::json;

use super::curate;
use crate::cli::globals::Globals;
use crate::cli::input::text_arg;
use crate::cli::output::Reply;
use crate::knowledge::Store;
use crate::knowledge::search::{self, Filter, Track};
use crate::lessons::twins::Fate;
use crate::model::{Result, text};

#[derive(Subcommand)]
pub enum SolutionsCommand {
    /// Find the solutions and standing rules that answer a problem
    #[command(
        after_help = "Example: banyan solutions search \"tests hang after the token refresh\""
    )]
    Search(SearchArgs),
    /// Name every fault in the solutions, with its line and its fix
    #[command(after_help = "Example: banyan solutions validate docs/solutions --strict")]
    Validate(curate::ValidateArgs),
    /// Write a solution straight into the store
    #[command(
        after_help = "Example: banyan solutions new --title \"Pin the clock in tests\" \\\n  --module billing --problem-type best_practice \\\n  --component tooling --severity low --body -"
    )]
    New(Box<curate::NewArgs>),
    /// Put a lesson in the run's lessons-staging/, to wait for promotion
    #[command(after_help = "Example: banyan solutions stage token-refresh-hangs.md")]
    Stage {
        /// The document; - reads stdin
        file: std::path::PathBuf,
    },
    /// Move a run's staged lessons into the store
    #[command(after_help = "Example: banyan solutions promote")]
    Promote(curate::PromoteArgs),
    /// Give an older solution the text of a newer one
    #[command(after_help = "Example: banyan solutions update docs/solutions/old.md new.md")]
    Update(curate::TwinArgs),
    /// Add the text of a newer solution to an older one
    #[command(after_help = "Example: banyan solutions merge docs/solutions/old.md new.md")]
    Merge(curate::TwinArgs),
    /// Store a newer solution, and take the older one out of searches
    #[command(after_help = "Example: banyan solutions supersede docs/solutions/old.md new.md")]
    Supersede(curate::TwinArgs),
    /// List the solutions that cite a path which is gone
    #[command(after_help = "Example: banyan solutions stale --mark")]
    Stale {
        /// Say so in each, under ## Status
        #[arg(long)]
        mark: bool,
    },
}

#[derive(Args)]
pub struct SearchArgs {
    /// The problem, as you would describe it; - reads stdin
    #[arg(required = true)]
    query: Vec<String>,
    /// How many to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    limit: usize,
    /// bug or knowledge
    #[arg(long, value_parser = text::from_word::<Track>)]
    track: Option<Track>,
    /// Only this module
    #[arg(long)]
    module: Option<String>,
    /// Only this component
    #[arg(long)]
    component: Option<String>,
    /// Only those with this tag
    #[arg(long)]
    tag: Vec<String>,
}

pub fn solutions(globals: &Globals, command: SolutionsCommand) -> Result<Reply> {
    match command {
        SolutionsCommand::Search(args) => search(globals, args),
        SolutionsCommand::Validate(args) => curate::validate(globals, args),
        SolutionsCommand::New(args) => curate::new(globals, *args),
        SolutionsCommand::Stage { file } => curate::stage(globals, file),
        SolutionsCommand::Promote(args) => curate::promote(globals, args),
        SolutionsCommand::Update(args) => curate::settle(globals, args, Fate::Update),
        SolutionsCommand::Merge(args) => curate::settle(globals, args, Fate::Merge),
        SolutionsCommand::Supersede(args) => curate::settle(globals, args, Fate::Supersede),
        SolutionsCommand::Stale { mark } => curate::stale(globals, mark),
    }
}

fn search(globals: &Globals, args: SearchArgs) -> Result<Reply> {
    let single = [("module", args.module), ("component", args.component)]
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)));
    let filter = Filter {
        track: args.track,
        rules: crate::knowledge::rules::list(globals.workspace()?.shared()).unwrap_or_default(),
        fields: single.chain(args.tag.into_iter().map(|tag| ("tags", tag))).collect(),
    };
    let store = Store::of(globals.workspace()?.shared());
    let hits = search::search(&store, &text_arg(&args.query.join(" "))?, &filter, args.limit);
    let entry = |hit: &search::Hit| {
        let fault =
            hit.fault.as_ref().map(|fault| format!("  (invalid: {fault})\n")).unwrap_or_default();
        format!("{}\n  {}\n  {}\n{fault}", hit.path, hit.title, hit.snippet)
    };
    let text = if hits.is_empty() {
        "No solution matches.".into()
    } else {
        hits.iter().map(entry).collect::<String>()
    };
    Ok(Reply::new(json!({ "results": hits }), text))
}
