//! `heartbeat` appends one whole line and never fails its caller over a write.

use std::collections::BTreeSet;

use crate::support::*;

#[test]
fn a_heartbeat_is_one_line_of_time_actor_and_folded_message() {
    let s = Sandbox::without_git();
    s.banyan(&["heartbeat", "new/dir", "lead", "reading\tthe\n  code", "--json", "now"]).exits(0);

    let log = s.read("new/dir/activity.log");
    let (time, rest) = log.split_once('\t').unwrap();
    chrono::DateTime::parse_from_rfc3339(time).unwrap();
    assert_eq!(rest, "lead\treading the code --json now\n");
}

#[test]
fn racing_heartbeats_are_all_kept_whole() {
    let s = Sandbox::without_git();
    let messages: BTreeSet<String> = (0..32).map(|n| format!("{n}{}", "x".repeat(9000))).collect();
    let racers: Vec<_> =
        messages.iter().map(|message| s.spawn(&["heartbeat", "run", "lead", message])).collect();
    for racer in racers {
        racer.wait().exits(0);
    }
    let log = s.read("run/activity.log");
    assert_eq!(log.lines().count(), 32);
    assert!(
        log.lines()
            .map(|line| line.split('\t').nth(2).unwrap().to_owned())
            .collect::<BTreeSet<_>>()
            == messages
    );
}

#[test]
fn missing_arguments_are_exit_2_and_a_failed_append_is_only_reported() {
    let s = Sandbox::without_git();
    s.banyan(&["heartbeat", "run", "lead"]).exits(2);
    assert!(!s.exists("run"));

    s.write("a-file", "");
    assert_has(&s.banyan(&["heartbeat", "a-file", "lead", "hello"]).exits(0).stderr, "a-file");
}
