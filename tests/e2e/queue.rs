//! `queue add`, `queue work`, the merges at the end of a night, and the morning.

use rustix::process::Signal;

use crate::isolate::checkout;
use crate::patience::impatient_pi;
use crate::snapshots::sh;
use crate::support::*;
use crate::unattended::inbox;

const NAMES: [&str; 3] = ["mul", "sub", "pow"];

/// The function of the unit in the prompt, or `None` for the repair of a merge.
fn name_in(request: &Request) -> Option<&'static str> {
    NAMES
        .into_iter()
        .find(|name| request.prompt().contains(&format!("# Your unit\n\n- U1: Add {name}")))
}

/// Each task also does `more`, and `repair` is the work on a merge.
fn crew(s: &Sandbox, more: fn(&str) -> String, repair: &'static str) {
    s.model.respond("builder", move |request| match name_in(request) {
        _ if !request.is_prompt() => say("Done."),
        Some(name) => implement(name).and(bash(&more(name))),
        None => bash(repair),
    });
}

fn add(s: &Sandbox, name: &str, flags: &[&str]) -> String {
    let card = with(
        unit("U1", name),
        json!({"files": ["src/**", "test/**", "CHANGELOG.md", "README.md"]}),
    );
    let (file, objective) = (s.plan_file(&plan(&[card])), format!("Add {name}"));
    let added =
        s.banyan(&[&["queue", "add", &objective, "--plan", &file, "--json"], flags].concat());
    let data = added.exits(0).data();
    assert_eq!([&data["status"], &data["worktree"]], [&json!("pending"), &Value::Null]);
    data["run_id"].as_str().unwrap().into()
}

fn states(s: &Sandbox) -> String {
    column(&inbox(s), "state").join(" ")
}

fn nothing(_: &str) -> String {
    "true".into()
}

fn in_readme(name: &str) -> String {
    format!("echo {name} >> README.md")
}

const KEEP_BOTH: &str = "sed -i '/^[<=>|]/d' README.md";

#[test]
fn tasks_that_share_a_changelog_and_conflict_elsewhere_all_land_in_the_morning() {
    let s = Sandbox::new();
    s.configure(&format!("notify: [sh, -c, 'cat >> {}; exit 1']", s.outside("events")));
    s.write("CHANGELOG.md", "Changes\n=======\n\n- add\n");
    s.commit("Keep a changelog");
    crew(&s, |name| format!("sed -i '3a - {name}' CHANGELOG.md; {}", in_readme(name)), KEEP_BOTH);
    s.model.respond("planner", |request| {
        let name = NAMES.into_iter().find(|name| request.prompt().contains(&format!("Add {name}")));
        let files = json!({"files": ["src/**", "test/**", "CHANGELOG.md", "README.md"]});
        submit_plan(&[with(unit("U1", name.unwrap()), files)])
    });
    s.write("../tasks.md", "\u{feff}# Tonight\r\n\r\n1. [ ] Add mul <b>\r\n   - with care\r\n2. [x] Add add\r\n3. Add sub\r\n4. Add pow\r\n");
    s.banyan(&["queue", "add", "--file", "../tasks.md"]).exits(0).says("next: banyan queue work");
    assert_eq!(
        (states(&s), &inbox(&s)[0]["objective"]),
        ("queued queued queued".into(), &json!("Add mul <b>\n- with care"))
    );
    s.write("notes.txt", "Mine\n");
    let before = checkout(&s);

    let other = s.spawn(&["queue", "work"]);
    s.banyan(&["queue", "work", "--workers", "2"]).exits(0).says("no cap on spending");
    other.wait().exits(0);

    assert_eq!((states(&s), checkout(&s)), ("ready ready ready".into(), before));
    assert_eq!([s.model.calls("planner"), s.model.calls("builder")], [3, 2 * (3 + 2)]);
    s.banyan(&["inbox"]).says("4 files +8 -0, shown").says("next: banyan land --ready");
    s.banyan(&["inbox", "--format", "html"]).exits(0).says("Add mul &lt;b&gt;");
    let events = s.read("../events");
    assert_eq!(
        [r#""event":"completed""#, "queue-ended"].map(|it| events.matches(it).count()),
        [5, 2]
    );

    s.banyan(&["land", "--ready"]).exits(0);

    assert_eq!(s.read("CHANGELOG.md"), "Changes\n=======\n\n- mul\n- sub\n- pow\n- add\n");
    assert_eq!(s.read("README.md"), "# Calculator\nmul\nsub\npow\n");
    assert_lacks(&s.git(&["log", "--format=%s"]), "scratch");
    assert_eq!((states(&s), s.git(&["worktree", "list"]).lines().count()), (String::new(), 1));
    assert_eq!(s.model.calls("builder"), 10);
}

#[test]
fn a_worker_that_ends_first_pays_for_no_repair_that_an_older_task_would_outdate() {
    let (s, slow) = (Sandbox::new(), Latch::default());
    s.model.queue("builder", [implement("mul").and(bash(&in_readme("mul"))).after(&slow)]);
    crew(&s, in_readme, KEEP_BOTH);
    NAMES.iter().for_each(|name| drop(add(&s, name, &[])));
    let mut first = s.spawn(&["queue", "work"]);
    first.until("the oldest task is taken", || s.model.calls("builder") == 1);

    s.banyan(&["queue", "work"]).exits(0);
    slow.open();
    first.wait().exits(0);

    assert_eq!((states(&s), s.model.calls("builder")), ("ready ready ready".into(), 2 * (3 + 2)));
}

#[test]
fn a_stuck_task_holds_up_only_what_follows_it_and_a_task_takes_its_base_when_it_starts() {
    let s = Sandbox::new();
    s.model.queue("builder", [call("ask", json!({"question": "Why?"}))]);
    crew(&s, |name| format!("ls src > test/{name}.txt"), "");
    let stuck = add(&s, "mul", &[]);
    add(&s, "pow", &["--after", &stuck]);
    let first = add(&s, "sub", &[]);
    let second = add(&s, "pow", &["--after", &first]);
    sh(&s, "touch src/later.mjs; git add .; git commit -qm Later");

    s.banyan(&["queue", "work", "--max-cost-usd", "1"]).exits(0).says("which is failed");

    assert_eq!(states(&s), "ready ready stuck queued");
    assert_eq!(
        s.git(&["show", &format!("banyan/{second}:test/pow.txt")]),
        "add.mjs\nlater.mjs\npow.mjs\nsub.mjs\n"
    );
}

#[test]
fn after_a_kill_the_work_goes_on_with_the_config_and_the_cap_that_it_had() {
    let s = Sandbox::new();
    s.model.queue("builder", [implement("mul"), hang()]);
    crew(&s, nothing, "");
    NAMES.iter().for_each(|name| drop(add(&s, name, &[])));
    let cap = (3.5 * COST_PER_REPLY).to_string();
    let mut worker = s.spawn(&["queue", "work", "--max-cost-usd", &cap]);
    worker.until("the builder hangs", || s.model.calls("builder") == 2);
    worker.signal(Signal::KILL);
    worker.wait();
    assert_eq!(states(&s), "queued queued queued");
    s.configure("profiles: {builder: {model: spare}}");
    s.model.respond("spare", |request| match name_in(request) {
        Some(name) if request.is_prompt() => implement(name),
        _ => say("Done."),
    });

    s.banyan(&["queue", "work"]).exits(0).says("stopped at its cap");

    assert_eq!((states(&s), s.model.calls("spare")), ("ready ready queued".into(), 3));
    s.banyan(&["queue", "work"]).exits(0);
    assert_eq!(states(&s), "ready ready ready");
}

#[test]
fn bad_credentials_and_a_deadline_each_stop_the_queue_and_leave_its_tasks_queued() {
    let s = impatient_pi();
    s.model.queue("builder", [http_error(401, "Bad key")]);
    s.model.respond("builder", |_| hang());
    ["mul", "sub"].iter().for_each(|name| drop(add(&s, name, &[])));

    s.banyan(&["queue", "work", "--json"]).exits(2).error("CREDENTIALS");
    assert_eq!((states(&s), s.model.calls("builder")), ("queued queued".into(), 1));
    s.banyan(&["queue", "work", "--for", "3s"]).exits(0).says("stopped at its deadline");
    assert_eq!(states(&s), "queued queued");
}

#[test]
fn a_detached_worker_is_watched_and_killing_one_task_stops_no_other() {
    let s = Sandbox::new();
    s.model.queue("builder", [hang()]);
    crew(&s, nothing, "");
    let [first, second] = ["mul", "sub"].map(|name| add(&s, name, &[]));

    let pid =
        s.banyan(&["queue", "work", "--detach", "--json"]).exits(0).data()["pid"].as_i64().unwrap();
    let watcher = s.spawn(&["watch"]);
    wait_until("the builder hangs", || s.model.calls("builder") == 1);
    assert_eq!(sh(&s, &format!("cut -d' ' -f6 /proc/{pid}/stat")).trim(), pid.to_string());
    s.banyan(&["kill", &first, "--reason", "No"]).exits(0);

    watcher.wait().exits(0).says(&format!("[{second}]")).says("Inbox: 1 ready");
    assert_has(&s.read(".banyan/runs/queue.log"), "run completed");
}

#[test]
fn land_passes_over_what_no_longer_passes_and_repairs_it_when_asked() {
    let s = Sandbox::new();
    let uses_add = "echo \"import { add } from './add.mjs'; add(1, 1);\" >> src/mul.mjs";
    s.model.queue("builder", [implement("mul").and(bash(uses_add)), say("Done.")]);
    crew(&s, nothing, "sed -i 's/add/sum/g' src/mul.mjs");
    let [first, _] = ["mul", "sub"].map(|name| add(&s, name, &[]));
    s.banyan(&["queue", "work"]).exits(0);
    sh(
        &s,
        "git mv src/add.mjs src/sum.mjs; sed -i 's/add/sum/g' src/sum.mjs test/add.test.mjs; git commit -qam Rename",
    );

    s.banyan(&["land", "--ready"]).exits(1).says("fails once it is merged");

    assert!(s.exists("src/sub.mjs") && !s.exists("src/mul.mjs"));
    assert_eq!(inbox(&s)[0]["next"]["argv"], json!(["banyan", "land", first, "--repair"]));
    s.banyan(&["land", &first, "--repair"]).exits(0).says("repaired the merge");
    assert_has(&s.model.last("builder").prompt(), "ERR_MODULE_NOT_FOUND");
    assert_eq!(
        (states(&s), s.git(&["rev-parse", "HEAD^2"])),
        (String::new(), s.git(&["rev-parse", &format!("banyan/{first}")]))
    );
}

#[test]
fn a_repair_that_drops_a_sides_tests_or_leaves_the_markers_does_not_land() {
    for (repair, code) in [
        ("git show HEAD^1:test/add.test.mjs > test/add.test.mjs", 3),
        ("git show HEAD^2:test/add.test.mjs > test/add.test.mjs", 3),
        ("echo // >> src/add.mjs", 1),
    ] {
        let s = Sandbox::new();
        let more = |n| {
            format!(
                "echo \"test('{n}', () => assert.equal(add({n}, 0), {n}));\" >> test/add.test.mjs; git commit -qam {n}"
            )
        };
        sh(&s, &format!("git switch -qc theirs; {}; git switch -q main; {}", more(1), more(2)));
        crew(&s, nothing, repair);
        let before = checkout(&s);

        s.banyan(&["land", "theirs", "--repair"]).exits(code);

        assert_eq!(checkout(&s), before);
    }
}

#[test]
fn a_merge_that_the_night_cannot_repair_is_stuck_and_is_not_paid_for_twice() {
    let s = Sandbox::new();
    crew(&s, in_readme, "true");
    ["mul", "sub"].iter().for_each(|name| drop(add(&s, name, &[])));

    s.banyan(&["queue", "work"]).exits(0).says("it conflicts in `README.md`; its repair stopped");
    let calls = s.model.calls("builder");
    s.banyan(&["queue", "work"]).exits(0);

    assert_eq!((states(&s), s.model.calls("builder")), ("ready stuck".into(), calls));
}
