//! `prove`: judges any change with no run and no model, and leaves nothing behind.

use schemars::JsonSchema;
use serde::Serialize;

use crate::boundary::Boundary;
use crate::evidence::{Bench, Proof, Subject, Trial};
use crate::git::{Git, Tree};
use crate::history::is_litter;
use crate::model::{Argv, Code, Error, Remark, Result};
use crate::process::Cancel;
use crate::workspace::{Config, Workspace};

/// Which change to judge, and by which commands. Each may be left to Banyan.
pub struct Question<'a> {
    pub base: Option<&'a str>,
    pub head: Option<&'a str>,
    pub verify: &'a [Argv],
}

/// A change, and what the tests say of it.
#[derive(Serialize, JsonSchema)]
pub struct Proven {
    #[serde(flatten)]
    pub proof: Proof,
    pub base: String,
    /// Null for the working tree.
    pub head: Option<String>,
    pub files: usize,
}

/// A change between two trees, without the caches and dependencies that came with it.
pub struct Difference {
    pub base: String,
    pub head: String,
    pub old: Tree,
    pub new: Tree,
    pub files: usize,
}

impl Difference {
    pub fn of(workspace: &Workspace, config: &Config, question: &Question) -> Result<Self> {
        let (generated, locks) = (config.generated(), config.lock_files());
        let git = workspace.git_under(config)?;
        let head = question.head.map_or_else(|| git.head(), |name| git.resolve(name))?;
        let base = fork(&git, question.base, &head)?;
        let old = git.tree_of(&base)?;
        let new = if question.head.is_some() { git.tree_of(&head)? } else { git.snapshot()? };
        let (litter, changes): (Vec<_>, Vec<_>) =
            git.diff(&old, &new)?.into_iter().partition(|it| {
                question.head.is_none()
                    && is_litter(&generated, &it.path)
                    && !locks.is_match(it.path.as_path())
            });
        // Caches and dependencies that git does not ignore are there with the change and without it.
        Ok(Self { old: git.with_changes(&old, &litter)?, new, base, head, files: changes.len() })
    }

    pub fn emptiness(&self) -> Option<Remark> {
        let advice = "To judge commits that are on the default branch already, name the one before them with --base.";
        let message = format!("nothing has changed since {:.10}", self.base);
        (self.files == 0).then(|| Remark::new("no-change", message).showing(advice))
    }
}

pub fn prove(workspace: &Workspace, question: &Question, cancel: &Cancel) -> Result<Proven> {
    let config = workspace.config()?;
    let change = Difference::of(workspace, &config, question)?;
    let proof = match change.emptiness() {
        Some(nothing) => Proof { holds: vec![nothing], ..Proof::default() }.concluded(),
        None => judge(
            workspace,
            &config,
            (&change.head, &change.old, &change.new),
            question.verify,
            cancel,
        )?,
    };
    let Difference { base, head, files, .. } = change;
    Ok(Proven { proof, head: question.head.map(|_| head), base, files })
}

/// With no command in `verify`, by the repository's tests.
pub fn judge(
    workspace: &Workspace,
    config: &Config,
    (commit, old, new): (&str, &Tree, &Tree),
    verify: &[Argv],
    cancel: &Cancel,
) -> Result<Proof> {
    let git = workspace.git_under(config)?;
    let mut trial = Trial::open(workspace, config, (commit, Some(old)), cancel)?;
    let mut commands = verify.to_vec();
    // The change must not choose the command that judges it, unless there was none before.
    for tree in [old, new] {
        if commands.is_empty() {
            trial.show(tree)?;
            let there = Workspace::discover(trial.worktree().path())?;
            commands.extend(there.test_command(config).map(|found| found.argv));
        }
    }
    trial.worktree().require_apart(&commands, cancel)?;
    let none = Boundary::default();
    let (subject, mut bench) = (Subject::new(&git, config, (old, new), &none)?, Bench::on(trial));
    Proof::of(&subject, &mut bench, &commands, &[])?.graded(&subject, &mut bench, &commands)
}

/// Where `head` left `base`, or the default branch.
fn fork(git: &Git, base: Option<&str>, head: &str) -> Result<String> {
    let names = base.map_or_else(|| git.default_branches(), |base| vec![base.into()]);
    let mut forks = Vec::new();
    for name in &names {
        forks.extend(git.merge_base(&git.resolve(name)?, head));
    }
    // On the default branch itself, the commits that are not pushed yet are the change.
    let on_default = names.contains(&git.branch()?) && git.head()? == head;
    let latest = forks.iter().find(|fork| forks.iter().all(|other| git.contains(fork, other)));
    let shallow = "Run `git fetch --unshallow`, or name a commit that is here with --base.";
    let found = latest.filter(|_| !on_default).or(forks.first());
    found.cloned().ok_or_else(|| match names.first() {
        Some(name) => {
            Error::new(Code::Git, format!("the change shares no history with {name} here")).hint(
                if git.is_shallow() {
                    shallow
                } else {
                    "Name the commit before the change with --base."
                },
            )
        }
        None => Error::usage("Banyan cannot tell which branch is the default one").hint(
            if git.is_shallow() {
                shallow
            } else {
                "Name the branch, or the commit before the change, with --base."
            },
        ),
    })
}
