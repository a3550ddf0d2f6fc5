//! The commands that check the store and write to it: all of `solutions` but `search`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::cli::globals::Globals;
use crate::cli::input::{file_arg, text_arg};
use crate::cli::output::{self, Reply};
use crate::knowledge::lesson::Lesson;
use crate::knowledge::{self, Defect, LARGEST, Store, shelf};
use crate::lessons::solutions::{self, Outcome};
use crate::lessons::staged;
use crate::lessons::twins::{self, Fate, Newer};
use crate::model::{Code, Error, Result, failed, text};
use crate::run::Run;
use crate::team::delegation;

#[derive(Args)]
pub struct ValidateArgs {
    /// A file or a folder [default: the store]
    path: Option<PathBuf>,
    /// Allow only the fixed values of component and root_cause
    #[arg(long)]
    strict: bool,
}

pub fn validate(globals: &Globals, args: ValidateArgs) -> Result<Reply> {
    let files: Vec<(String, PathBuf)> = match args.path {
        Some(path) => {
            let path = from_start(globals, path)?;
            path.metadata().map_err(failed("read", &path))?;
            let mut files =
                if path.is_dir() { knowledge::documents(&path).collect() } else { vec![path] };
            files.sort();
            files.into_iter().map(|file| (file.display().to_string(), file)).collect()
        }
        None => {
            let store = Store::of(globals.workspace()?.shared());
            store.files().into_iter().map(|file| (store.shown(&file), file)).collect()
        }
    };
    let (mut lines, mut findings, mut errors) = (String::new(), Vec::new(), 0);
    for (path, file) in &files {
        for Defect { line, is_error, message } in staged::validate(file, args.strict) {
            let level = if is_error { "error" } else { "warning" };
            errors += usize::from(is_error);
            lines +=
                &(text::escape_controls(&format!("{path}:{line}: {level}: {message}"), &[]) + "\n");
            findings
                .push(json!({ "path": path, "line": line, "level": level, "message": message }));
        }
    }
    let checked = text::count(files.len(), "document");
    if findings.is_empty() {
        lines = format!("{checked} checked, no faults");
    }
    let error = (errors > 0).then(|| {
        Error::new(Code::GateFailed, format!("{} in {checked}", text::count(errors, "error")))
            .hint("Fix the lines named, then run this again.")
    });
    Ok(Reply::new(json!({ "checked": files.len(), "findings": findings }), lines).failing(error))
}

#[derive(Args)]
pub struct NewArgs {
    /// One line, in the words that someone with the problem would search for
    #[arg(long, allow_hyphen_values = true)]
    title: String,
    /// The part of the project that it is about
    #[arg(long, allow_hyphen_values = true)]
    module: String,
    /// It picks the track and the folder: test_failure, best_practice, …
    #[arg(long)]
    problem_type: String,
    /// The kind of code, such as database or tooling
    #[arg(long)]
    component: String,
    /// critical, high, medium or low
    #[arg(long)]
    severity: String,
    /// YYYY-MM-DD [default: today]
    #[arg(long)]
    date: Option<String>,
    /// Something that was seen; a bug needs 1 to 5
    #[arg(long, allow_hyphen_values = true)]
    symptom: Vec<String>,
    /// The kind of cause, such as config_error; a bug needs it
    #[arg(long)]
    root_cause: Option<String>,
    /// The kind of fix, such as code_fix; a bug needs it
    #[arg(long)]
    resolution_type: Option<String>,
    /// A situation in which it applies; up to 5
    #[arg(long, allow_hyphen_values = true)]
    applies_when: Vec<String>,
    /// Lower-case and hyphenated; up to 8
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
    /// Another component that it touches
    #[arg(long)]
    related_component: Vec<String>,
    /// X.Y.Z
    #[arg(long)]
    rails_version: Option<String>,
    /// The version of the framework that it was seen on
    #[arg(long)]
    framework_version: Option<String>,
    /// The lesson, as Markdown; - reads stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    body: String,
}

pub fn new(globals: &Globals, args: NewArgs) -> Result<Reply> {
    let lesson = Lesson {
        title: text_arg(&args.title)?,
        module: args.module,
        date: args.date,
        problem_type: args.problem_type,
        component: args.component,
        severity: args.severity,
        symptoms: args.symptom,
        root_cause: args.root_cause,
        resolution_type: args.resolution_type,
        applies_when: args.applies_when,
        tags: args.tag,
        related_components: args.related_component,
        rails_version: args.rails_version,
        framework_version: args.framework_version,
        body: text_arg(&args.body)?,
        ..Lesson::default()
    };
    let (path, twin) = solutions::new(&globals.workspace()?, &globals.actor()?, &lesson)?;
    twin.iter().for_each(|twin| output::warn(&format!("note: {twin} says much the same")));
    Ok(Reply::new(json!({ "path": path, "twin": twin }), &path))
}

pub fn stage(globals: &Globals, file: PathBuf) -> Result<Reply> {
    let file = (file != Path::new("-")).then(|| from_start(globals, file)).transpose()?;
    let source = match &file {
        Some(file) => shelf::read(file)?,
        None => file_arg(Path::new("-"), LARGEST)?,
    };
    let run = staged::run_for_new(&globals.workspace()?, globals.named())?;
    let claimed = globals.actor()?;
    let path = run.update(|tx| {
        let author = delegation::caller(&tx.state, claimed);
        solutions::stage(tx, &author, file.as_deref(), &source)
    })?;
    let shown = run.path(&path)?.display().to_string();
    Ok(Reply::new(json!({ "run_id": run.id.as_str(), "path": path }), shown))
}

#[derive(Args)]
pub struct PromoteArgs {
    /// Candidates, by path or by name [default: all of the run's]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Promote a near-duplicate too
    #[arg(long)]
    allow_similar: bool,
}

pub fn promote(globals: &Globals, args: PromoteArgs) -> Result<Reply> {
    let (workspace, actor) = (globals.workspace()?, globals.actor()?);
    let mut outcomes = Vec::new();
    let mut lines = String::new();
    let mut report = |run: &Run, promoted: Vec<Outcome>| {
        for outcome in promoted {
            let file = run.dir.join(outcome.candidate.as_str());
            let file = file.strip_prefix(&workspace.main).unwrap_or(&file).display();
            outcome.path.iter().for_each(|path| lines += &format!("promoted {path}\n"));
            outcome.held_back.iter().for_each(|why| lines += &format!("held back {file}: {why}\n"));
            outcomes.push(outcome);
        }
    };
    if args.files.is_empty()
        && let Some(run) = staged::waiting_run(&workspace, globals.named())?
    {
        let all = solutions::candidates(&run);
        report(&run, solutions::promote(&workspace, &run, &actor, &all, args.allow_similar)?);
    }
    let named = args.files.into_iter().map(|typed| {
        staged::find(&workspace, globals.named(), &typed, &from_start(globals, typed.clone())?)
    });
    for (run, path) in named.collect::<Result<Vec<_>>>()? {
        report(&run, solutions::promote(&workspace, &run, &actor, &[path], args.allow_similar)?);
    }
    if outcomes.is_empty() {
        lines = "No lesson is waiting for promotion.".into();
    }
    let held = outcomes.iter().filter(|outcome| outcome.held_back.is_some()).count();
    let error = (held > 0).then(|| {
        Error::new(Code::GateFailed, format!("{} held back", text::count(held, "lesson")))
            .hint("Edit each where it is, then run this again.")
    });
    Ok(Reply::new(json!({ "outcomes": outcomes }), lines).failing(error))
}

#[derive(Args)]
pub struct TwinArgs {
    /// A solution in the store
    old: PathBuf,
    /// Another, or a staged lesson by its path or name
    new: PathBuf,
}

pub fn settle(globals: &Globals, TwinArgs { old, new }: TwinArgs, fate: Fate) -> Result<Reply> {
    let (workspace, file) = (globals.workspace()?, from_start(globals, new.clone())?);
    let staged = staged::find(&workspace, globals.named(), &new, &file);
    let newer = staged.map_or(Newer::Stored(&file), |(run, path)| Newer::Staged(run, path));
    let old = Some(from_start(globals, old.clone())?)
        .filter(|it| it.exists())
        .unwrap_or(workspace.shared().join(old));
    let twins::Settled { stands: path, earlier: kept, removed } =
        twins::settle(&workspace, &globals.actor()?, &old, &newer, fate)?;
    let gone = removed
        .map(|(newer, copy)| {
            format!("\n{newer} is removed, and kept with its frontmatter in {copy}.")
        })
        .unwrap_or_default();
    Ok(Reply::new(
        json!({ "path": path, "earlier": kept }),
        format!("{path} stands. The earlier text is kept in {kept}.{gone}"),
    ))
}

pub fn stale(globals: &Globals, mark: bool) -> Result<Reply> {
    let (stale, errors) = solutions::stale(&globals.workspace()?, mark)?;
    errors.iter().for_each(|error| output::warn(&format!("note: skipped: {error}")));
    let line = |it: &solutions::Stale| format!("{}: gone: {}\n", it.path, it.gone.join(", "));
    let lines: String = stale.iter().map(line).collect();
    let lines = if stale.is_empty() { "No solution cites a path that is gone." } else { &lines };
    Ok(Reply::new(json!({ "stale": stale, "marked": mark, "skipped": errors }), lines))
}

/// A relative path starts at the current directory, or at `--root` when it is not there.
fn from_start(globals: &Globals, path: PathBuf) -> Result<PathBuf> {
    Ok(if path.exists() { path } else { globals.start_dir()?.join(path) })
}
