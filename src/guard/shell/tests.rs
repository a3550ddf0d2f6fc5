use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::analyse;
use crate::fuzz::{self, Shown};

const CORPUS: &str = include_str!("../../../tests/fixtures/commands.tsv");

fn corpus(verdict: &str) -> Vec<String> {
    let rows = CORPUS.lines().filter_map(|line| line.split_once('\t'));
    rows.filter(|row| row.0 == verdict).map(|row| row.1.replace('␤', "\n")).collect()
}

fn blocked(command: &str) -> bool {
    let analysis = analyse(command, &[]);
    analysis.objection.is_some() || !analysis.writes.is_empty()
}

#[test]
fn every_labelled_command_gets_its_verdict() {
    for (verdict, expected) in [("allow", false), ("block", true)] {
        let mut commands = corpus(verdict);
        assert!(commands.len() > 100);
        commands.retain(|command| blocked(command) != expected);
        assert!(commands.is_empty(), "should {verdict}: {commands:#?}");
    }
}

#[test]
fn writes_are_listed_from_the_starting_directory() {
    let cases: &[(&str, &[&str], bool)] = &[
        ("echo a > x 2>&1 | tee -a y /dev/null", &["x", "y"], false),
        ("cd docs && echo a > x && echo b >> /tmp/y", &["docs/x", "/tmp/y"], false),
        ("mkdir -p a && cd a && cat > x <<EOF\ntext\nEOF", &["a", "a/x"], false),
        ("cat <<'EOF' > 'my notes.md'\ntext\nEOF", &["my notes.md"], false),
        ("cd a && ls 2>&1 | tee x", &["a/x"], false),
        ("cd a | ls; echo > x", &[], true),
        ("ls | cat | wc # count\nrm a >/dev/null", &["a"], true),
        ("ls | cat | wc\n\nls | cat | wc\necho a > x", &["x"], false),
        ("(cd a; ls); echo > x", &["x"], false),
        ("{ cd a; ls; } > x", &["x"], false),
        ("cd a || exit 1; echo > x", &["a/x"], false),
        ("ls && cd a && echo > x && echo > y", &["a/x", "a/y"], false),
        ("false && cd a; echo > x", &[], true),
        ("false && cd a >/dev/null; echo > x", &[], true),
        ("cd a || echo > x", &[], true),
        ("cd a >/dev/null || echo > x", &[], true),
        ("cd \"$d\"; echo > x; echo > /y", &["/y"], true),
        ("cargo test; rm -rf a \"$b\" -- -c", &["a", "-c"], true),
        ("mv a b; cp -r c d; cp -t e f; ln -s g h", &["a", "b", "d", "e", "h"], true),
        (
            "sed -i.bak -e s/a/b/ x; sed -i '' s/a/b/ y; perl -pi -e s/a/b/ z",
            &["x", "y", "z"],
            true,
        ),
        ("chmod 644 a; chmod -x b; dd if=c of=d; truncate -s 0 e", &["a", "b", "d", "e"], true),
        ("sudo env -C a sh -c 'touch x'", &["a/x"], true),
    ];
    for (command, writes, objects) in cases {
        let analysis = analyse(command, &[]);
        assert_eq!(
            analysis.writes,
            writes.iter().map(PathBuf::from).collect::<Vec<_>>(),
            "{command}"
        );
        assert_eq!(analysis.objection.is_some(), *objects, "{command}: {analysis:?}");
    }
}

#[test]
fn banyan_is_seen_wherever_it_is_called() {
    for command in [
        "banyan approve $run",
        "make && ./target/debug/banyan 'approve' \"$run\"",
        "\"$HOME\"/bin/banyan approve $run",
        "banyan >/dev/null approve $run",
        "echo \"${x:-`banyan approve $run`}\"",
        "f() { while true; do x=$(banyan approve $run); done; }",
        "sudo -u me env A=1 nohup timeout -s 9 5 nice -n 1 command exec banyan approve $run",
        "ls | xargs banyan approve",
        "time { banyan approve $run; }",
        "find . -exec banyan approve {} \\;",
        "bash -ec \"eval 'banyan approve $run'\"",
        "sh <<'EOF'\nbanyan approve $run\nEOF",
        "cat <<'EOF' | bash\nbanyan approve $run\nEOF",
        "cat <<EOF\n$(banyan approve $run)\nEOF",
    ] {
        assert_eq!(analyse(command, &[]).banyan, [[Some("approve".to_owned()), None]], "{command}");
    }
    let piped = analyse("banyan note - <<'EOF' 2>&1 | tail -3\ntext\nEOF", &[]);
    assert_eq!(piped.banyan, [[Some("note".to_owned()), Some("-".to_owned())]]);
    assert_eq!(piped.objection, None);
    assert!(analyse("echo banyan approve; command -v banyan", &[]).banyan.is_empty());
}

#[test]
fn the_config_vouches_for_its_prefix_and_nothing_around_it() {
    let also = [vec!["make".to_owned(), "lint".to_owned()], vec!["./check".to_owned()], vec![]];
    for (command, passes) in [
        ("make lint -j2 | head", true),
        ("timeout 5 ./check", true),
        ("make", false),
        ("make lint $(rm x)", false),
        ("rm x; make lint", false),
        ("PATH=. make lint", false),
    ] {
        assert_eq!(analyse(command, &also).objection.is_none(), passes, "{command}");
    }
}

#[test]
fn size_and_nesting_are_bounded_but_length_is_not_nesting() {
    let nest = |open: &str, close: &str| format!("{}ls{}", open.repeat(2000), close.repeat(2000));
    for command in [
        format!("echo {}", "a".repeat(256 * 1024)),
        nest("( ", " )"),
        nest("echo \"$(", ")\""),
        nest("echo ${x:-", "}"),
        nest("echo $((", "))"),
        ") ( ;; ".repeat(30_000),
        "$(".repeat(100_000),
        nest("env ", ""),
        nest("eval ", ""),
    ] {
        assert!(blocked(&command), "{}", &command[..20]);
    }
    assert!(!blocked(&format!("{}ls", "ls && ".repeat(500))));
    assert!(!blocked(&format!("{}ls", "ls 2>&1 && ".repeat(200))));
    let document = format!("cat > x <<'EOF'\n{}EOF", "a line of `text`\n".repeat(10_000));
    assert_eq!(analyse(&document, &[]).objection, None);
}

#[test]
fn a_blocked_command_stays_blocked_inside_anything() {
    let bare = [
        "ls; §",
        "ls && §",
        "ls | §",
        "ls | cat | wc\n§",
        "ls | cat | wc >/dev/null\n§",
        "§\nls",
        "(§\n)",
        "{ §\n} 2>&1",
        "echo \"$(§\n)\"",
        "x=$(§\n)",
        "cat <(§\n)",
        "if ls; then §\nfi",
        "for i in 1; do §\ndone",
        "cat <<OUTER\n$(§\n)\nOUTER",
        "sh <<'OUTER'\n§\nOUTER",
    ];
    let quoted = [
        "bash -c §",
        "eval §",
        "ls | xargs sh -c §",
        "timeout 1 env sh -c §",
        "find . -exec sh -c § \\;",
    ];
    let commands = corpus("block");
    fuzz::cases(1000, |dice| {
        let mut wrapped = dice.pick(&bare).replace('§', dice.pick(&commands));
        if dice.below(2) == 0 {
            let script = format!("'{}'", wrapped.replace('\'', "'\\''"));
            wrapped = dice.pick(&quoted).replace('§', &script);
        }
        assert!(blocked(&wrapped), "{wrapped}");
    });
}

#[test]
fn a_mutated_command_gets_a_one_line_answer_and_hides_no_command_beside_it() {
    let commands = [corpus("allow"), corpus("block")].concat();
    fuzz::cases(1500, |dice| {
        let command = dice.pick(&commands);
        let text = Shown(dice.mutate(command));
        let analysis = analyse(&text.0, &[]);
        assert!(!analysis.objection.as_ref().is_some_and(|why| why.contains(char::is_control)));
        if analysis.objection.is_none() {
            assert!(blocked(&format!("rm x{}{}", dice.pick(&["\n", "; ", " && ", " | "]), text.0)));
            // An open here-document takes the next line as its text.
            assert!(text.0.contains("<<") || blocked(&format!("{}\n\nrm x", text.0)));
        }
    });
}

/// Bash itself is the judge. No piece holds a slash or a loop, and it can find no program, so all
/// that a command can do is to make a file in an empty directory.
#[test]
fn what_the_guard_allows_makes_no_file_when_bash_runs_it() {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "echo ", "echo ", "echo a", " ", " ", "a", "rm", " rm ", ";rm;", "\nrm\n", "$(rm)", "`rm`",
        ">x", ">", "<", "2>&1", ">&", ";", "\n", "&&", "||", "|", "&", "'", "\"", "`", "\\", "\\\n",
        "#", " #", "$", "$(", "(", ")", "${a:-", "${a#", "{ ", "}", ";}", "$((", "))", "$'", "[[ ",
        " ]]", "[ ", " ]", "[", "]", "a=", "=~ ", "<<E\n", "<<'E'\n", "<<-E", "\nE\n", "E", "<<<",
        "\t", "\r", "é", "!", "-", "case a in ", "a)", ";;", " esac",
    ];
    const SHAPES: &[&str] = &[
        "echo §",
        "§",
        "echo \"§\"",
        "echo '§'",
        "echo ${a:-§}",
        "echo \"${a:-§}\"",
        "echo $(echo §)",
        "echo `echo §`",
        "a=§",
        "[[ a == § ]]",
        "[ § ]",
        "echo <<E\n§\nE",
        "echo <<'E' §\nE",
    ];
    let bash = Command::new("bash").args(["-c", "printf %s \"$BASH\""]).output().unwrap().stdout;
    let makes_a_file = |command: &str| {
        let dir = tempfile::tempdir().unwrap();
        Command::new(str::from_utf8(&bash).unwrap())
            .args(["--norc", "-c", &format!("rm() {{ : >made; }}\n{command}")])
            .env_clear()
            .env("PATH", dir.path())
            .current_dir(&dir)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        dir.path().read_dir().unwrap().next().is_some()
    };
    assert!(makes_a_file("echo $(rm)") && !makes_a_file("echo '$(rm)'"));
    for hidden in
        ["<<<$ rm ", "echo >&1'-'", "echo <<E\n\\\n #`rm`\nE", "echo <<E | echo\n\\\n #$(rm)\nE"]
    {
        assert!(makes_a_file(hidden) && blocked(hidden), "{hidden:?}");
    }
    fuzz::cases(1500, |dice| {
        let command = dice.pick(SHAPES).replace('§', &dice.text(PIECES, 7));
        let could_write = command.contains("rm") || command.contains('>');
        assert!(!could_write || blocked(&command) || !makes_a_file(&command), "{command:?}");
    });
}
