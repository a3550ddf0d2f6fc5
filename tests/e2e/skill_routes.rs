//! Each job as a new agent would do it: the installed skill's commands, in its order, through the guard.

use std::collections::VecDeque;

use crate::guard::{denial, running, writing};
use crate::support::*;

struct Agent<'a> {
    s: &'a Sandbox,
    commands: VecDeque<String>,
}

impl<'a> Agent<'a> {
    /// With the commands of the skill's `sh` blocks, and the job's words in place of the capitals.
    fn reading(s: &'a Sandbox, skill: &str, words: &[(&str, &str)]) -> Self {
        s.banyan(&["install-skill", "--target", "claude"]).exits(0);
        let text = s.read(s.home.join(format!(".claude/skills/banyan-{skill}/SKILL.md")));
        let blocks =
            text.split("```sh").skip(1).flat_map(|rest| rest.split("```").next().unwrap().lines());
        let fill = |line: &str| {
            words.iter().fold(line.trim().to_owned(), |line, (from, to)| line.replace(from, to))
        };
        Self { s, commands: blocks.map(fill).filter(|line| !line.is_empty()).collect() }
    }

    #[track_caller]
    fn next(&mut self, exit: i32) -> String {
        let line = self.commands.pop_front().unwrap();
        self.shell(&line).exits(exit).stdout
    }

    #[track_caller]
    fn shell(&self, line: &str) -> Output {
        assert_eq!(denial(self.s, running(line)), None);
        self.s
            .program("sh", &["-c", line])
            .env("PATH", &crate::skills::path_with_banyan(self.s))
            .run()
    }

    #[track_caller]
    fn write(&self, path: &str, content: &str) {
        assert_eq!(denial(self.s, writing(path)), None);
        self.s.write(path, content);
    }
}

impl Drop for Agent<'_> {
    fn drop(&mut self) {
        assert!(
            self.commands.is_empty() || std::thread::panicking(),
            "not run: {:?}",
            self.commands
        );
    }
}

#[test]
fn a_one_line_fix() {
    let s = crate::everyday::buggy();
    let mut agent = Agent::reading(&s, "quick", &[("FILES", "src/add.mjs")]);
    agent.next(0);
    assert!(denial(&s, writing("README.md")).is_some());
    agent.write("src/add.mjs", &source("add"));
    assert_has(&agent.next(0), "completed");
}

#[test]
fn a_bug_hunt() {
    let s = crate::everyday::buggy();
    let words = [
        ("COMMAND", "node --test test/add.test.mjs"),
        ("FAILURE", "5 !== 1"),
        ("FILES", "src/add.mjs"),
    ];
    let mut agent = Agent::reading(&s, "diagnose", &words);
    agent.next(0);
    agent.write(
        "test/add.test.mjs",
        &(test_source("add") + "test('below', () => assert.equal(add(-2, 3), 1));\n"),
    );
    agent.write("README.md", "DEBUG\n");
    agent.next(0);
    agent.write("README.md", "# Calculator\n");
    agent.write("src/add.mjs", &source("add"));
    assert_has(&agent.next(0), "completed");
}

#[test]
fn the_review_of_a_branch() {
    let s = crate::panel::branched();
    let mut agent = Agent::reading(&s, "review", &[]);
    let briefs = agent.next(0);
    assert!(denial(&s, writing("src/mul.mjs")).is_some());
    for brief in briefs.lines().filter_map(|line| line.strip_prefix("- ")) {
        let text = s.read(brief);
        let line = text.lines().find(|line| line.starts_with("banyan review submit")).unwrap();
        agent
            .shell(&format!(
                "{}\n[{}]\nEND",
                line.replace("pass|flag", "flag"),
                crate::panel::finding("Zero")
            ))
            .exits(0);
    }
    assert_has(&agent.next(1), "P1 src/mul.mjs:1: Zero (confirmed)");
    assert_has(&agent.next(0), "by correctness, tests");
}

#[test]
fn leading_three_units_side_by_side() {
    let s = reviewed();
    let jobs = [("U1", "mul"), ("U2", "sub"), ("U3", "pow")];
    let file = s.plan_file(&plan(&jobs.map(|(id, name)| unit(id, name))));
    s.banyan(&["run", OBJECTIVE, "--hosted", "--jobs", "3", "--plan", &file]).exits(3);
    s.banyan(&["approve"]).exits(0);
    s.banyan(&["envelope", "issue", "lead", "--plan"]).exits(0).says("name:            lead");
    s.banyan(&["next", "--as", "lead"]).exits(0).says("builder-U3 --unit U3 --as lead");

    let mut agents = jobs.map(|(id, _)| {
        Agent::reading(
            &s,
            "execute",
            &[
                ("--unit U1", "--unit U1 --as lead"),
                ("--review U1", "--review U1 --as lead"),
                ("U1", id),
            ],
        )
    });
    let envelopes = agents.each_mut().map(|agent| agent.next(0));
    std::thread::scope(|scope| {
        for ((agent, envelope), (id, name)) in agents.iter_mut().zip(&envelopes).zip(jobs) {
            scope.spawn(move || {
                let place = envelope
                    .lines()
                    .find_map(|line| line.strip_prefix("worktree:"))
                    .unwrap()
                    .trim();
                assert_has(&agent.next(0), &format!("--as builder-{id}"));
                assert!(denial(agent.s, writing(source_path(name))).is_some());
                assert!(denial(agent.s, writing(format!("{place}/README.md"))).is_some());
                agent.write(&format!("{place}/{}", source_path(name)), &source(name));
                agent.write(&format!("{place}/{}", test_path(name)), &test_source(name));
                agent.shell(&format!("cd {place} && node {}", test_path(name))).exits(0);
                while !agent.commands.is_empty() {
                    agent.next(0);
                }
            });
        }
    });

    s.banyan(&["envelope", "issue", "late", "--plan"]).exits(1).says("no unit is left");
    s.banyan(&["next", "--as", "lead"]).exits(0).says("completed");
    assert_eq!(s.read("src/pow.mjs"), source("pow"));
    assert_eq!(s.banyan(&["report", "--json"]).data()["doubts"], json!([]));
    assert_eq!(s.git(&["worktree", "list"]).lines().count(), 1);
    s.banyan(&["audit"]).exits(0);
}

#[test]
fn a_shared_ledger_closes_and_its_questions_can_still_be_settled() {
    let s = Sandbox::new();
    let mut agent = Agent::reading(&s, "conventions", &[("SLUG", "notes")]);
    agent.next(0);
    agent.shell("banyan question add Which").exits(0);
    let issue = "banyan envelope issue reviewer --objective Read --artifact findings/reviewer.json";
    agent
        .shell(&format!(
            "{issue} && echo [] | banyan artifact put findings/reviewer.json - --as reviewer"
        ))
        .exits(0);
    agent.shell(&format!("banyan envelope close reviewer && {issue}")).exits(1).says("is closed");
    agent.next(0);
    agent.next(0);
    agent.shell("banyan question resolve Q1 That").exits(0);
}
