//! The review of a whole change: convening its reviewers, taking their findings, and turning confirmed
//! ones into units.

use serde_json::json;

use super::prove::{self, Difference};
use super::{mend, reviewers};
use crate::fs;
use crate::gate::findings::{Finding, Shown, WHOLE};
use crate::gate::review::Review;
use crate::git::paths;
use crate::history;
use crate::lessons::recall;
use crate::markdown::{code, fenced};
use crate::model::{
    Actor, Code, Error, Remark, Result, Step, StepKind, StepStatus, Workflow, text,
};
use crate::run::{Context, Deferred, Flow, Panel, Phase, State, Unit, require_open};
use crate::workspace::{Config, Workspace};

/// The rounds whose findings are fixed. One more looks at the last fixes.
const MOST_FIXED_ROUNDS: u32 = 2;

/// What `review start` follows.
pub fn workflow(fixes: bool) -> Result<Workflow> {
    let fix = Step::bare("fix", StepKind::Units, "builder")?;
    let steps = fixes.then_some(fix).into_iter().chain([step()?]).collect();
    Ok(Workflow {
        version: 1,
        name: "review".parse()?,
        description: String::new(),
        unreviewed: true,
        diagnose: false,
        steps,
    })
}

pub fn step() -> Result<Step> {
    Step::bare("review", StepKind::Review, "reviewer")
}

/// Refuses what could not be reviewed, before a run is made.
pub fn on(workspace: &Workspace, config: &Config, change: Difference) -> Result<Panel> {
    if let Some(nothing) = change.emptiness() {
        return Err(Error::usage(nothing.message).hint(nothing.detail));
    }
    reviewers::seat(workspace, config, &[])?;
    Ok(Panel::new(change.old, change.new, change.head, true))
}

/// The review that ends an unattended run has nothing to add to that of a lone unit.
pub fn is_needless(state: &State, step: &Step) -> bool {
    step.skippable && state.units.in_phase(Phase::Complete).count() < 2
}

/// Does all that takes no reviewer. Afterwards the run needs reviewers, or a builder, or is past the step.
pub fn go_on(context: &Context) -> Result<()> {
    let state = context.run.state()?;
    let flow = state.flow()?;
    let Some(panel) = flow.panel.clone() else {
        let now = history::take_over(context)?;
        let old = state.before_units().unwrap_or(&now).clone();
        return convene(context, Panel::new(old, now, context.git.head()?, false));
    };
    if panel.round == 0 {
        return convene(context, panel);
    }
    let open = || {
        Ok::<_, Error>(Vec::from_iter(
            context.run.findings(&*context.run.state()?)?.open().cloned(),
        ))
    };
    let is_changed = state.units.len() > panel.units;
    let tree = if is_changed { history::take_over(context)? } else { panel.new.clone() };
    let findings = open()?;
    // One fix may mend several findings.
    let due = findings.iter().filter(|it| it.status.is_none() || is_changed && it.confirmed);
    reviewers::try_repros(
        context,
        (&panel.commit, &tree),
        &Vec::from_iter(due.flat_map(|it| &it.repro)),
    )?;

    let findings = open()?;
    if panel.is_asked && flow.builds() && panel.round <= MOST_FIXED_ROUNDS {
        let has_unit = |it: &Finding| {
            state
                .units
                .iter()
                .any(|unit| it.repro.iter().any(|it| unit.card.verify.contains(&it.argv)))
        };
        if let Some(finding) =
            findings.iter().find(|it| it.status == Some(Shown::Confirmed) && !has_unit(it))
        {
            return add_unit(context, finding);
        }
        if is_changed {
            return convene(context, Panel { new: tree, ..panel });
        }
    }
    context.run.update(|tx| {
        for finding in findings.iter().filter(|it| it.blocks() && state.isolation().is_some()) {
            tx.defer(Deferred::new("finding", finding.headline()));
        }
        Ok(())
    })
}

fn convene(context: &Context, panel: Panel) -> Result<()> {
    let (Context { workspace, config, git, .. }, state) = (context, context.run.state()?);
    [&panel.old, &panel.new].into_iter().try_for_each(|tree| context.keep(tree))?;
    let mut changed = paths(&git.diff(&panel.old, &panel.new)?);
    let committed = git.entries(&panel.commit)?;
    changed.retain(|path| {
        committed.contains_key(path) || !history::is_litter(&context.generated, path)
    });
    let (patch, names) = (
        git.patch(&panel.old, &panel.new, &changed)?,
        Vec::from_iter(changed.iter().map(ToString::to_string)),
    );
    let called = if panel.is_asked {
        crate::gate::panel::called_for(&names, &patch, &config.sensitive())
    } else {
        Vec::new()
    };

    let flow = state.flow()?;
    let plan = Some(&flow.plan_in_ledger).filter(|_| !panel.is_asked);
    let found = fenced("", &what_tests_show(context, &state, &panel)?.join("\n"));
    let lessons = recall::material(context, "the review", &names.join(" "))?;
    let purpose = [
        Some(&flow.objective),
        plan,
        Some(&format!("Running the tests both ways showed:\n{found}")),
        Some(&lessons),
    ];
    let purpose = Vec::from_iter(purpose.into_iter().flatten().map(String::as_str)).join("\n\n");
    let briefs = reviewers::briefs(
        &reviewers::seat(workspace, config, &called)?,
        purpose.trim_end(),
        &patch,
        flow.options.hosted,
    );
    let is_elsewhere = flow.options.hosted && git.snapshot()? != panel.new;

    context.run.update(|tx| {
        let (round, mut seats) = (panel.round + 1, Vec::new());
        for (name, mut brief) in briefs {
            let seat: Actor =
                if round == 1 { name } else { format!("{name}-round-{round}") }.parse()?;
            if flow.options.hosted {
                brief =
                    how_to_submit(tx.run.id.as_str(), &seat.to_string(), &seat) + "\n\n" + &brief;
            }
            if is_elsewhere {
                brief += &format!(
                    "\n\nThe change is not checked out. Read a file with `git show {}:PATH`.",
                    panel.new.short()
                );
            }
            tx.put_artifact(&Panel::brief(&seat)?, &Actor::banyan(), brief.into_bytes());
            seats.push(seat);
        }
        tx.note(format!(
            "review of {}, by {}",
            text::count(changed.len(), "file"),
            text::list(&seats, 20)
        ));
        let units = tx.state.units.len();
        tx.state.flow_mut().map(|flow| flow.panel = Some(Panel { round, units, seats, ..panel }))
    })
}

/// For a hosted reviewer, which has no tool for it.
pub fn how_to_submit(run: &str, target: &str, name: &Actor) -> String {
    format!(
        r#"# How to hand in the verdict

```sh
banyan review submit {target} --verdict pass|flag --summary TEXT --as {name} --run {run} --findings - <<'END'
[{{"severity": "P1", "where": "path:line", "problem": "…", "repro": {{"argv": ["…"], "prints": "…"}}}}]
END
```

P0 loses data or opens a hole, P1 is a wrong result or a crash, P2 should be mended, and P3 is minor. `repro` is optional: a command that fails because of the fault, and text that it then prints. Banyan runs it. With no finding, leave out `--findings`."#
    )
}

fn what_tests_show(context: &Context, state: &State, panel: &Panel) -> Result<Vec<String>> {
    let lines = |remark: &Remark| remark.lines(12);
    if !panel.is_asked {
        let receipts =
            state.units.in_phase(Phase::Complete).filter_map(|unit| unit.receipts.last());
        let of_receipt = |it: &crate::run::Receipt| {
            let remarks = it.holds.iter().chain(&it.notes).flat_map(lines);
            Vec::from_iter(it.commands.iter().map(|ran| ran.describe()).chain(remarks))
        };
        return Ok(receipts.flat_map(of_receipt).collect());
    }
    let Context { workspace, config, cancel, .. } = context;
    let proof =
        match prove::judge(workspace, config, (&panel.commit, &panel.old, &panel.new), &[], cancel)
        {
            Err(error) if error.code == Code::WorktreeUnfit => {
                context.run.note(format!("the tests could not be run: {error}"))?;
                return Ok(vec![error.message]);
            }
            proof => proof?,
        };
    let remarks = || [&proof.failures, &proof.holds, &proof.notes].into_iter().flatten();
    let verdict = format!(
        "`prove` says {}, with the evidence {}",
        text::word(&proof.verdict),
        text::word(&proof.evidence)
    );
    context
        .run
        .note(text::list([&verdict].into_iter().chain(remarks().map(|it| &it.message)), 4))?;
    Ok([verdict].into_iter().chain(proof.checks.clone()).chain(remarks().flat_map(lines)).collect())
}

fn add_unit(context: &Context, finding: &Finding) -> Result<()> {
    context.run.update(|tx| {
        let id = format!("F{}", tx.state.units.len() + 1);
        let argv = finding.repro.iter().map(|repro| repro.argv.clone());
        let mut card =
            mend::open_card(id.parse()?, &text::clip(&format!("Fix: {}", finding.title), 72), argv);
        card.acceptance.push(format!(
            "This no longer holds, at {}:{}: {}",
            finding.file, finding.line, finding.why_it_matters
        ));
        let owner =
            if tx.state.is_hosted() { Actor::trunk() } else { format!("builder-{id}").parse()? };
        tx.note(format!("added the unit {id}, for the finding at {}", code(&finding.file)));
        let notices = vec!["Banyan runs the verify command on a copy of your work. Do not run it here: a reviewer wrote it, and it may delete files.".into()];
        tx.state.units.push(Unit { notices, ..Unit::new(card, owner) });
        tx.state.flow_mut()?.steps.iter_mut().for_each(|step| step.status = StepStatus::Pending);
        tx.state.set_status(crate::model::RunStatus::Running);
        Ok(())
    })
}

pub fn open_seats(flow: &Flow) -> &[Actor] {
    flow.panel.as_ref().map_or(&[], |panel| &panel.seats)
}

/// Stores one reviewer's answer as a review file.
pub fn submit(context: &Context, reviewer: &Actor, seat: &Actor, review: &Review) -> Result<()> {
    let state = context.run.state()?;
    let panel = state.flow()?.panel.as_ref().filter(|panel| panel.seats.contains(seat));
    let panel = panel.ok_or_else(|| {
        Error::new(Code::WrongState, format!("{seat} has no verdict to give"))
            .hint("`banyan next` says who has.")
    })?;
    let located = review.located().unwrap_or_default();
    reviewers::require_places(context, [&panel.new, &panel.old], &located)?;
    let mut findings = review.graded();
    if !review.passes() && located.is_empty() {
        findings.push(
            json!({ "severity": "P1", "file": WHOLE, "problem": review.reasons().join("; ") }),
        );
    }
    let (verdict, summary) = (review.verdict, &review.summary);
    let file =
        json!({ "reviewer": seat, "verdict": verdict, "summary": summary, "findings": findings });
    context.run.update(|tx| {
        require_open(tx.run, &tx.state)?;
        let stem = format!("findings/{seat}");
        let mut paths = fs::numbered(&stem, "json");
        let path = paths.find(|it| !tx.run.dir.join(it).exists()).unwrap_or_default().parse()?;
        tx.put_artifact(&path, reviewer, format!("{file:#}\n").into_bytes());
        let count = text::count(findings.len(), "finding");
        tx.log(reviewer, format!("gave {count} in {path}: {}", text::clip(summary, 300)));
        if let Some(panel) = &mut tx.state.flow_mut()?.panel {
            panel.seats.retain(|other| other != seat);
        }
        Ok(())
    })
}

/// With nobody there, a review that cannot be had is left for `land` to mention.
pub fn give_up(context: &Context, why: &Error) -> Result<()> {
    context.run.update(|tx| {
        tx.defer(Deferred::new("review", format!("the whole change was not reviewed: {why}")));
        tx.state.flow_mut()?.panel.iter_mut().for_each(|panel| panel.seats.clear());
        Ok(())
    })
}

/// The answer of a finished `review start`: no, while a P0 or a P1 stands.
pub fn objection(context: &Context) -> Result<Option<Error>> {
    let state = context.run.state()?;
    if !state.flow.iter().any(Flow::is_asked_review) || !state.status.is_final() {
        return Ok(None);
    }
    let count = context.run.findings(&state)?.open().filter(|it| it.blocks()).count();
    let error = Error::new(
        Code::GateFailed,
        format!("the review leaves {} of P0 or P1", text::count(count, "finding")),
    )
    .hint(format!("`banyan findings {}` has them in full.", context.run.id));
    Ok((count > 0).then_some(error))
}
