//! Many writers on one run: who may write what, and that nothing acknowledged is lost.

use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;

use crate::support::*;

/// A sandbox with one run that has no workflow.
pub fn open_run() -> Sandbox {
    let s = Sandbox::new();
    s.banyan(&["new-run", "shared-work"]).exits(0);
    s
}

/// Runs Banyan with `--json` on a line that is split as a shell would split it.
#[track_caller]
pub fn ask(s: &Sandbox, line: &str) -> Output {
    start(s, line).wait()
}

pub fn start(s: &Sandbox, line: &str) -> Running {
    let words = shlex::split(line).unwrap();
    s.spawn(&words.iter().map(String::as_str).chain(["--json"]).collect::<Vec<_>>())
}

/// Every file of the run but its locks, with its content.
fn contents(s: &Sandbox) -> Vec<(String, String)> {
    let entries = walkdir::WalkDir::new(s.run_path("")).sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| (entry.path().display().to_string(), s.read(entry.path())))
        .filter(|(path, _)| !path.ends_with(".lock"))
        .collect()
}

#[test]
fn only_the_owner_changes_a_row_and_the_trunk_hands_it_over() {
    let s = open_run();
    ask(&s, "unit add U1 --as ann").exits(0);
    ask(&s, "unit add U2 --owner bob --depends-on U1").exits(0);
    let ready = || column(&ask(&s, "unit ready").data()["units"], "id").join(" ");
    assert_eq!(ready(), "U1");

    for line in [
        "set U1 --status done --as bob",
        "set U1 --status done",
        "set U1 --owner bob --as bob",
        "add u1",
    ] {
        ask(&s, &format!("unit {line}")).exits(1).error("NOT_OWNER").says("ann");
    }
    ask(&s, "unit set U1 --owner bob").exits(0);
    ask(&s, "unit set U1 --status done --as ann").exits(1).says("bob");
    ask(&s, "unit set U1 --status done --as bob").exits(0);
    assert_eq!(ready(), "U2");

    ask(&s, "close").exits(1).says("U2");
    ask(&s, "unit set U2 --status abandoned --as bob").exits(0);
    ask(&s, "close").exits(0);
    ask(&s, &format!("log late --run {}", s.run_id())).exits(1).says("completed");
}

#[test]
fn the_first_unit_replaces_the_placeholder_and_is_not_taken_for_one() {
    let s = open_run();
    ask(&s, "unit add U1").exits(0);
    ask(&s, "unit add U2").exits(0);
    assert_eq!(column(&s.status()["units"], "id"), ["U1", "U2"]);
}

#[test]
fn a_file_belongs_to_its_first_writer() {
    let s = open_run();
    ask(&s, "artifact put briefs/a.md first --as ann").exits(0);
    ask(&s, "progress 'half way' --as ann").exits(0);
    s.write(s.run_path("briefs/by-hand.md"), "mine");
    let before = contents(&s);

    for (path, owner) in [
        ("briefs/a.md", "ann"),
        ("Briefs/./A.md", "ann"),
        ("progress/ann.md", "ann"),
        ("briefs/by-hand.md", "trunk"),
        ("residuals.md", "trunk"),
        ("ledger.md", "banyan"),
        ("state.json", "banyan"),
    ] {
        ask(&s, &format!("artifact put {path} x --as bob"))
            .exits(1)
            .says(&format!("belongs to {owner}"));
    }
    ask(&s, "artifact put briefs/a.md x").exits(1).says("ann");
    ask(&s, "artifact put ledger.md x --as banyan").exits(2);
    assert_eq!(contents(&s), before);

    ask(&s, "artifact put briefs/a.md second --as ann").exits(0);
    s.banyan(&["artifact", "get", "briefs/a.md"]).prints("second\n");
    assert_has(&s.read(s.run_path("progress/ann.md")), "half way");
}

#[test]
fn resolving_a_question_twice_never_takes_another_one() {
    let s = open_run();
    s.write(s.run_path("ledger.md"), s.ledger() + "\n- Who pays?\n");
    assert_eq!(ask(&s, "question add 'Which database?' --as ann").data()["id"], "Q1");

    ask(&s, "question resolve Q1 Postgres").exits(0);
    ask(&s, "question resolve Q1 Postgres").error("NOT_FOUND");

    assert_eq!(s.status()["questions"], json!(["Who pays?"]));
    assert_has(&s.section("Log"), "Which database? Answer: Postgres");
    assert_eq!(ask(&s, "question add Again?").data()["id"], "Q2");
}

#[test]
fn names_and_paths_cannot_leave_the_run() {
    let s = open_run();
    s.write("../elsewhere/kept.md", "kept");
    symlink(s.outside("elsewhere"), s.run_path("briefs/link")).unwrap();
    symlink(s.outside("elsewhere/kept.md"), s.run_path("progress/ann.md")).unwrap();
    let before = contents(&s);

    for name in ["../x", "a/b", "..", "'a\\b'"] {
        ask(&s, &format!("progress x --as {name}")).exits(2);
        ask(&s, &format!("envelope issue {name} --objective x --artifact briefs/x.md")).exits(2);
        ask(&s, &format!("new-run {name}")).exits(1);
    }
    let absolute = s.outside("elsewhere/new.md");
    for path in ["../x.md", "briefs/../../x.md", "'..\\x.md'", &absolute, "briefs/link/new.md"] {
        ask(&s, &format!("artifact put {path} x")).exits(2);
        ask(&s, &format!("envelope issue kid --objective x --artifact {path}")).exits(2);
    }
    ask(&s, "unit add U2 --artifact ../x.md").exits(2);
    ask(&s, "artifact get briefs/link/kept.md").exits(2);
    ask(&s, "progress x --as ann").exits(2).says("symlink");

    assert_eq!(contents(&s), before);
    assert_eq!(s.read("../elsewhere/kept.md"), "kept");
    assert!(!s.exists("../elsewhere/new.md"));
    assert_eq!(s.run_ids().len(), 1);
}

#[test]
fn a_linked_worktree_writes_to_the_run_of_the_main_checkout() {
    let s = open_run();
    s.git(&["worktree", "add", "--quiet", "../side"]);

    s.command(&["fact", "Seen from the side"]).cwd(s.outside("side")).run().exits(0);

    assert_has(&s.section("Facts / Context"), "- Seen from the side");
    assert!(!s.exists("../side/.banyan/runs"));
}

#[test]
fn sixty_four_racing_writers_lose_nothing_while_one_is_killed_part_way() {
    let s = open_run();
    let rows: String = (0..64).map(|n| format!("| W{n} | w{n} | pending | - |\n")).collect();
    s.write(s.run_path("ledger.md"), s.ledger().replace("| U1 ", &format!("{rows}| U1 ")));
    let line = |n: usize| match n % 4 {
        0 => format!("unit set W{n} --status done --as w{n}"),
        1 => format!("log mark-{n}. --as w{n}"),
        2 => format!("question add mark-{n}. --as w{n}"),
        _ => format!("fact mark-{n}. --as w{n}"),
    };
    // The victim holds the lock for as long as it waits to read this pipe, to which nothing is written.
    s.program("mkfifo", &[s.run_path("progress/victim.md").to_str().unwrap()]).run().exits(0);
    let _writer = std::fs::File::options()
        .read(true)
        .write(true)
        .open(s.run_path("progress/victim.md"))
        .unwrap();
    let mut victim = start(&s, "envelope issue victim --objective x --artifact briefs/v.md");
    victim.until("it holds the lock", || {
        std::fs::File::open(s.run_path(".lock")).is_ok_and(|file| file.try_lock().is_err())
    });

    let writers: Vec<Running> = (0..64).map(|n| start(&s, &line(n))).collect();
    victim.signal(Signal::KILL);
    writers.into_iter().for_each(|writer| drop(writer.wait().exits(0)));

    let (ledger, status) = (s.ledger(), s.status());
    for n in 0..64 {
        let mark = if n % 4 == 0 { format!("| w{n} | done |") } else { format!("mark-{n}.") };
        assert_eq!(ledger.matches(&mark).count(), 1, "{mark} in:\n{ledger}");
    }
    assert!((1..=16).all(|id| ledger.contains(&format!("- Q{id} ("))), "{ledger}");
    assert_eq!(status["delegated"], 0);
}

#[test]
fn a_writer_that_dies_inside_its_write_leaves_a_whole_ledger() {
    let s = open_run();
    ask(&s, &format!("fact {}", "x".repeat(20_000))).exits(0);
    let before = s.ledger();

    // The kernel kills it at the byte where the file outgrows the limit.
    let script = "ulimit -c 0; ulimit -f 8; exec \"$0\" log lost";
    assert_eq!(s.program("sh", &["-c", script, BANYAN]).run().code, None);

    assert_eq!(s.ledger(), before);
    ask(&s, "log kept").exits(0);
}

#[test]
fn a_unit_whose_row_was_never_written_can_be_added_again() {
    let s = open_run();
    let before = s.ledger();
    ask(&s, "unit add A --files 'src/**'").exits(0);
    s.write(s.run_path("ledger.md"), before);

    ask(&s, "unit add A --files 'src/**'").exits(0);

    assert_eq!(column(&s.status()["units"], "id"), ["A"]);
}

#[test]
fn a_full_disk_gives_a_clear_error_and_changes_no_file() {
    let s = open_run();
    ask(&s, "artifact put briefs/a.md old").exits(0);
    ask(&s, &format!("fact {}", "x".repeat(40_000))).exits(0);
    let before = contents(&s);

    // There is room for the state and a progress file, but not for the ledger.
    for line in [
        "log x",
        "question add x",
        "unit add A --files a",
        "envelope issue kid --objective x --artifact briefs/k.md",
        &format!("artifact put briefs/a.md {}", "x".repeat(40_000)),
    ] {
        let script = format!("trap '' XFSZ; ulimit -f 32; exec \"$0\" {line}");
        s.program("sh", &["-c", &script, BANYAN]).run().exits(2).says("cannot write").says("space");
        assert!(contents(&s) == before, "{line:.60} changed a file");
    }
}

#[test]
fn a_read_only_directory_gives_a_clear_error_and_changes_no_file() {
    const NOBODY: u32 = 65534;
    let s = open_run();
    ask(&s, "log first").exits(0);
    let (before, dir) = (contents(&s), s.run_path("").display().to_string());
    // Root may write anywhere, so it hands the sandbox and a copy of the binary to another user.
    let is_root = rustix::process::geteuid().is_root();
    let copy = s.outside("banyan");
    s.program("cp", &[BANYAN, &copy]).run().exits(0);
    let mut command = s.program(&copy, &["log", "second"]).into_std();
    if is_root {
        s.program("chown", &["-R", &NOBODY.to_string(), ".."]).run().exits(0);
        command.uid(NOBODY).gid(NOBODY);
    }

    s.program("chmod", &["555", &dir]).run().exits(0);
    let output = command.output().unwrap();
    s.program("chmod", &["755", &dir]).run().exits(0);

    assert_eq!(output.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&output.stderr), "ledger.md: Permission denied");
    assert_eq!(contents(&s), before);
}

#[test]
fn status_stays_short_on_ten_thousand_log_lines_and_keeps_all_open_work() {
    let s = open_run();
    let status = |n: usize| if n.is_multiple_of(10) { "blocked" } else { "done" };
    let rows: String = (0..300).map(|n| format!("| W{n} | w | {} | - |\n", status(n))).collect();
    let log: String = (0..10_000).map(|n| format!("- line {n} {}\n", "word ".repeat(60))).collect();
    let ledger = s.ledger().replace("| U1 ", &format!("{rows}| U1 "));
    let ledger = ledger.replace("## Log\n\n", &format!("## Log\n\n{log}"));
    s.write(s.run_path("ledger.md"), ledger + "\n- Who pays?\n");
    ask(&s, "envelope issue scout --objective x --artifact briefs/x.md").exits(0);

    let shown = s.banyan(&["status"]).exits(0).stdout;

    assert!(shown.chars().count() < 8000, "{shown}");
    (0..300).step_by(10).for_each(|n| assert_has(&shown, &format!("W{n} ")));
    for part in [
        "Who pays?",
        "scout",
        "line 9999",
        "9994 earlier lines left out",
        "270 finished units left out",
    ] {
        assert_has(&shown, part);
    }
}
