//! Where runs live, whatever kind of checkout a command is given in.

use crate::support::*;

fn run_dir(s: &Sandbox, from: &str) -> String {
    let made = s.command(&["new-run", "here"]).cwd(from).run().exits(0).json();
    made["run_dir"].as_str().unwrap().into()
}

#[test]
fn a_submodule_and_its_worktrees_keep_their_runs_in_its_own_checkout() {
    let s = Sandbox::new();
    let (origin, linked) = (s.outside("origin"), s.outside("linked"));
    s.git(&["clone", "-q", ".", &origin]);
    s.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", &origin, "lib"]);
    s.git(&["-C", "lib", "worktree", "add", "-q", &linked]);
    let checkout = s.path("lib").display().to_string();

    for from in [format!("{checkout}/src"), linked] {
        assert_has(&run_dir(&s, &from), &format!("{checkout}/.banyan/runs/"));
    }
    assert_eq!(s.git(&["-C", "lib", "status", "--porcelain"]), "");
}

#[test]
fn the_worktrees_of_a_bare_repository_share_its_runs_whatever_it_is_named() {
    for name in ["bare.git", "project/.git"] {
        let s = Sandbox::new();
        let [bare, one, two] = [name, "one", "two"].map(|name| s.outside(name));
        s.git(&["clone", "-q", "--bare", ".", &bare]);
        for worktree in [&one, &two] {
            s.git(&["-C", &bare, "worktree", "add", "-q", worktree]);
        }

        assert_has(&run_dir(&s, &one), &format!("{bare}/.banyan/runs/"));
        s.command(&["status"]).cwd(&two).run().exits(0).says("-001-here");
    }
}

#[test]
fn a_worktree_finds_its_checkout_by_a_link_and_a_config_that_were_edited_by_hand() {
    let s = Sandbox::new();
    let (linked, checkout) = (s.outside("linked"), s.repo.display().to_string());
    s.git(&["worktree", "add", "-q", &linked]);
    let name = s.repo.file_name().unwrap().display();
    s.write("../linked/.git", format!("gitdir: ../{name}/.git/worktrees/linked\r\n"));
    s.write(".git/config", s.read(".git/config").replace("\tbare = false", "Bare=no"));
    assert_has(&run_dir(&s, &linked), &format!("{checkout}/.banyan/runs/"));

    s.write("../linked/.git", "gitdir: ../moved/.git/worktrees/linked\n");
    s.command(&["status"]).cwd(&linked).run().exits(2).says("git worktree repair");
}

#[test]
fn the_environment_stands_for_the_flags() {
    let s = Sandbox::new();
    for slug in ["first", "second"] {
        s.banyan(&["new-run", slug]).exits(0);
    }
    let away = s.command(&["log", "From afar"]).cwd(&s.home);
    let rooted = away.env("BANYAN_ROOT", s.repo.to_str().unwrap());
    rooted.env("BANYAN_RUN", "first").env("BANYAN_ACTOR", "scout").run().exits(0);

    s.banyan(&["show", "first"]).says("scout: From afar");
}
