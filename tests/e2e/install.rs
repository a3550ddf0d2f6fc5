//! `install-skill`: what it writes, what it keeps, and that it can be undone.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::support::*;

/// Every file's text, and every folder, by its path from `top`.
pub fn tree(top: impl AsRef<Path>) -> BTreeMap<String, Option<String>> {
    let entries = walkdir::WalkDir::new(&top).follow_links(true).min_depth(1).into_iter();
    let entry = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(&top).unwrap().to_str().unwrap().to_owned();
        (name, fs::read_to_string(entry.path()).ok())
    };
    entries.map(Result::unwrap).map(entry).collect()
}

fn install(s: &Sandbox, flags: &[&str]) -> Output {
    s.banyan(&[&["install-skill"], flags].concat())
}

const CLAUDE: [&str; 2] = ["--target", "claude"];
const UNDO_CLAUDE: [&str; 3] = ["--target", "claude", "--uninstall"];

#[test]
fn each_target_gets_the_skills_and_its_guard_and_uninstall_leaves_no_trace() {
    let s = Sandbox::without_git();
    let top = s.home.parent().unwrap();
    let (before, shipped) = (tree(top), tree(format!("{PROJECT}/skills")));
    for (flags, skills, guard) in [
        ("", "home/.agents", None),
        ("--target claude", "home/.claude", Some("home/.claude/settings.json")),
        ("--target codex", "home/.agents", Some("home/.codex/hooks.json")),
        ("--target pi", "home/.pi/agent", Some("home/.pi/agent/extensions/banyan/index.ts")),
        ("--target cursor", "home/.cursor", None),
        ("--target antigravity --local", "repo/.agents", None),
        ("--target claude --local", "repo/.claude", Some("repo/.claude/settings.json")),
        ("--target codex --local", "repo/.agents", Some("repo/.codex/hooks.json")),
        ("--target pi --local", "repo/.pi", Some("repo/.pi/extensions/banyan/index.ts")),
    ] {
        let mut flags: Vec<&str> = flags.split_whitespace().collect();
        install(&s, &flags).exits(0).says("installed");
        let mut installed = tree(top.join(skills).join("skills"));
        installed.remove(".banyan-install.json").unwrap();
        assert!(installed == shipped, "{flags:?} installed {:?}", installed.keys());
        if let Some(guard) = guard {
            let call = if flags[1] == "pi" {
                "banyan guard".into()
            } else {
                format!("--host {}", flags[1])
            };
            assert_has(&s.read(top.join(guard)), &call);
        }
        let once = tree(top);
        assert_lacks(&install(&s, &flags).exits(0).stdout, "installed");
        assert!(tree(top) == once, "{flags:?} changed something the second time");
        flags.push("--uninstall");
        install(&s, &flags).exits(0).says("removed");
        install(&s, &flags).exits(0).says("Nothing");
        assert_eq!(tree(top), before, "{flags:?}");
    }
}

#[test]
fn the_hosts_own_variables_move_the_install() {
    let s = Sandbox::without_git();
    for (target, variable, file) in [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("pi", "PI_CODING_AGENT_DIR", "extensions/banyan/index.ts"),
    ] {
        s.command(&["install-skill", "--target", target])
            .env(variable, &s.outside(target))
            .run()
            .exits(0);
        assert!(s.exists(Path::new(&s.outside(target)).join(file)), "{target}");
    }
    s.command(&["install-skill"]).env("HOME", "").run().exits(2).says("--local");
}

#[test]
fn settings_keep_every_byte_their_link_and_their_mode() {
    let s = Sandbox::without_git();
    let (real, link) = (s.outside("dotfiles.json"), s.home.join(".claude/settings.json"));
    fs::create_dir(s.home.join(".claude")).unwrap();
    symlink(&real, &link).unwrap();
    let theirs = r#"{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint \u00e9"}]}"#;
    for original in [
        format!(
            "{{\n\t\"z\": 1.50,\n\t\"hooks\": {{\n\t\t\"Stop\": [],\n\t\t\"PreToolUse\": [\n\t\t\t{theirs}\n\t\t]\n\t}},\n\t\"a\": [1, 2]\n}}\n"
        ),
        format!(r#"{{"hooks":{{"PreToolUse":[{theirs}]}},"model":"é"}}"#),
        "\u{feff}{\r\n    \"model\": \"x\"\r\n}\r\n".into(),
        r#"{"hooks": {}}"#.into(),
        "{}\n".into(),
    ] {
        s.write(&real, &original);
        fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
        install(&s, &CLAUDE).exits(0);
        install(&s, &CLAUDE).exits(0);
        let text = s.read(&real);
        assert_eq!(text.matches("banyan guard").count(), 3, "{text}");
        assert_eq!(text.contains(theirs), original.contains(theirs));
        assert!(!original.contains('\r') || !text.replace("\r\n", "").contains('\n'), "{text:?}");
        assert!(!original.contains('\t') || !text.contains("  "), "{text}");
        let parsed: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap();
        assert_eq!(parsed["hooks"]["Stop"][0]["hooks"][0]["type"], "command");
        install(&s, &UNDO_CLAUDE).exits(0);
        assert_eq!(s.read(&real), original);
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn uninstall_keeps_what_the_user_added_beside_the_guard() {
    let s = Sandbox::without_git();
    let path = s.home.join(".claude/settings.json");
    install(&s, &CLAUDE).exits(0);
    let mut settings: Value = serde_json::from_str(&s.read(&path)).unwrap();
    let theirs = json!({"type": "command", "command": "notify"});
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    s.write(&path, format!("{:#}", with(settings, json!({"model": "x"}))));
    install(&s, &UNDO_CLAUDE).exits(0);
    let left: Value = serde_json::from_str(&s.read(&path)).unwrap();
    assert_eq!(left, json!({"hooks": {"Stop": [{"hooks": [theirs]}]}, "model": "x"}));
}

#[test]
fn invalid_settings_are_left_alone_and_reported() {
    let s = Sandbox::without_git();
    let path = s.home.join(".claude/settings.json");
    for broken in
        ["{\"a\": 1,}", "// mine\n{}", "[]", r#"{"hooks": []}"#, r#"{"hooks": {"Stop": {}}}"#]
    {
        s.write(&path, broken);
        install(&s, &CLAUDE).exits(2).says("settings.json is left alone");
        install(&s, &UNDO_CLAUDE);
        assert_eq!(s.read(&path), broken);
    }
}

#[test]
fn an_untouched_skill_is_upgraded_and_an_edited_one_is_kept() {
    let s = Sandbox::without_git();
    let skills = s.home.join(".agents/skills");
    let file = |name: &str| skills.join(format!("banyan-{name}/SKILL.md"));
    install(&s, &[]).exits(0);
    let current = s.read(file("plan"));

    // As an earlier version would have left them.
    let path = skills.join(".banyan-install.json");
    let mut record: Value = serde_json::from_str(&s.read(&path)).unwrap();
    let hash: String = Sha256::digest("old").iter().map(|byte| format!("{byte:02x}")).collect();
    for name in ["plan", "retired"] {
        s.write(file(name), "old");
        record["folders"][format!("skills/banyan-{name}")] = json!({"SKILL.md": hash});
    }
    s.write(&path, record.to_string());
    s.write(file("review"), "mine");
    s.write(file("learn"), s.read(file("learn")).replace('\n', "\r\n"));
    s.write(skills.join("banyan-plan/notes.md"), "notes");

    install(&s, &[]).exits(0).says("banyan-review (SKILL.md was edited");
    assert_eq!(s.read(file("plan")), current);
    assert!(!s.exists(skills.join("banyan-retired")));
    install(&s, &["--uninstall"]).exits(0).says("banyan-review (SKILL.md was edited");
    let files: Vec<_> = tree(&skills).into_values().flatten().collect();
    assert_eq!(files, ["notes", "mine"]);
}

#[test]
fn shared_skills_stay_until_their_last_target_goes() {
    let s = Sandbox::without_git();
    install(&s, &[]).exits(0);
    install(&s, &["--target", "codex"]).exits(0);
    install(&s, &["--uninstall"]).exits(0).says("still installed for codex");
    assert!(s.exists(s.home.join(".agents/skills/banyan-plan/SKILL.md")));
    install(&s, &["--target", "codex", "--uninstall"]).exits(0);
    assert!(!s.exists(s.home.join(".agents")));
}

#[test]
fn a_missing_or_older_binary_never_denies_a_tool() {
    let s = Sandbox::without_git();
    install(&s, &CLAUDE).exits(0);
    let settings: Value =
        serde_json::from_str(&s.read(s.home.join(".claude/settings.json"))).unwrap();
    s.script("older/banyan", "echo 'unrecognized subcommand' >&2; exit 2");
    for (event, code) in [("PreToolUse", 0), ("Stop", 0), ("SessionStart", 1)] {
        let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
        let installed = std::path::Path::new(BANYAN).parent().unwrap().to_str().unwrap();
        for folder in ["older", "nowhere"] {
            s.program("/bin/sh", &["-c", &command.replace(installed, "/removed")])
                .env("PATH", &s.outside(folder))
                .run()
                .exits(code)
                .prints("");
        }
    }
}
