//! `findings`.

use crate::cli::globals::Globals;
use crate::cli::output::Reply;
use crate::gate::findings::Finding;
use crate::model::text::{count, fold, word};
use crate::model::{Code, Error, Result};
use crate::run::Intent;

pub fn findings(globals: &Globals) -> Result<Reply> {
    let (_, run) = globals.select(Intent::Read)?;
    let found = run.findings(&*run.state()?)?;
    let merged = &found.merged;
    let mut parts: Vec<String> = merged.findings.iter().map(describe).collect();
    for (title, items) in
        [("Residual risks", &merged.residual_risks), ("Testing gaps", &merged.testing_gaps)]
    {
        let bullets: String = items.iter().map(|item| format!("\n  - {}", fold(item))).collect();
        parts.extend((!items.is_empty()).then(|| format!("{title}:{bullets}")));
    }
    parts.push(
        if found.files.is_empty() && found.invalid.is_empty() && merged.findings.is_empty() {
            format!("{} has no review files (findings/*.json).", found.run_id)
        } else {
            let files = count(found.files.len(), "review file");
            format!("{} from {files}.", count(merged.findings.len(), "finding"))
        },
    );
    for invalid in &found.invalid {
        let lines = invalid.faults.iter().map(|fault| fold(&format!("{}: {fault}", invalid.file)));
        parts.push(lines.collect::<Vec<_>>().join("\n"));
    }
    let error = (!found.invalid.is_empty()).then(|| {
        let files = count(found.invalid.len(), "invalid review file");
        Error::new(Code::FindingsInvalid, format!("the list leaves out {files}"))
            .hint("Correct the faults that are named, then run the command again.")
    });
    Ok(Reply::new(&found, parts.join("\n\n")).failing(error))
}

fn describe(finding: &Finding) -> String {
    let mut notes = vec![
        format!("confidence {}", finding.confidence),
        word(&finding.autofix_class),
        format!("for {}", word(&finding.owner)),
    ];
    notes.extend(finding.requires_verification.then(|| "needs verifying".into()));
    notes.extend(finding.pre_existing.then(|| "pre-existing".into()));
    let mut lines = vec![finding.headline()];
    lines.extend((finding.why_it_matters != finding.title).then(|| finding.why_it_matters.clone()));
    lines.extend(
        finding.repro.iter().map(|it| format!("repro: {} prints {:?}", it.argv, it.prints)),
    );
    lines.extend(finding.evidence.iter().map(|evidence| format!("evidence: {evidence}")));
    lines.extend(finding.suggested_fix.iter().map(|fix| format!("fix: {fix}")));
    lines.push(format!("by {} ({})", finding.reviewers.join(", "), notes.join(", ")));
    lines.iter().map(|line| fold(line)).collect::<Vec<_>>().join("\n   ")
}
