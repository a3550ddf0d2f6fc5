//! A builder is denied the git commands that throw work away, and no others.

use crate::guard::{denial, running};
use crate::support::*;

#[test]
fn a_hosted_builder_may_use_git_but_not_to_discard_work() {
    let s = Sandbox::new();
    s.git(&["worktree", "add", "--quiet", "../linked"]);
    s.build(&[unit("U1", "mul")], &["--hosted"]).run().exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(0);

    let denied = "git checkout -- . ; git checkout README.md ; git checkout HEAD~1 src ; git checkout '*.md' ; \
        git checkout -qf main ; git restore src ; git restore -SW . ; git switch --discard-changes main ; \
        git reset --har ; git reset --merge ; git clean -fd ; git stash ; git stash -m list ; git stash pop ; \
        git rm -rf src ; git read-tree -u --reset HEAD ; git checkout-index -af ; git merge --abort ; \
        git submodule deinit -f lib ; git submodule update --init --force ; git branch -D topic ; \
        git diff | git apply -R ; \
        git submodule foreach --recursive 'git clean -fd' ; git worktree remove --force ../linked ; \
        git -c core.quotePath=false -C src checkout add.mjs ; git -C ../linked reset --hard ; \
        sh -c 'npm test || git reset --hard' ; git diff --name-only | xargs git checkout ; \
        timeout 5 env A=1 /usr/bin/git stash ; cd \"$DIR\" && git clean -f";
    for command in denied.split(" ; ") {
        let reason = denial(&s, running(command)).unwrap_or_else(|| panic!("allowed: {command}"));
        assert_has(&reason, "the person's");
    }
    let allowed = "git add -A ; git commit -m 'git reset --hard' ; git mv src/mul.mjs src/times.mjs ; \
        git rm src/mul.mjs ; git rm -f --cached README.md ; git checkout -b fix main ; git checkout main ; \
        git switch -cfix ; git restore --staged . ; git reset HEAD src ; git clean -fdn ; git stash list ; \
        git stash show -p ; git submodule update --init ; git submodule foreach git status ; git stash --help ; \
        git apply ../fix.patch ; git apply -R --check ../fix.patch ; \
        git show HEAD:src/mul.mjs > src/mul.mjs ; git init ../scratch && git -C ../scratch reset --hard";
    for command in allowed.split(" ; ") {
        assert_eq!(denial(&s, running(command)), None, "{command}");
    }
}

#[test]
fn a_builder_may_undo_its_own_strays_in_the_ways_that_a_denial_names() {
    let s = Sandbox::new();
    s.build(&[unit("U1", "mul")], &["--hosted"]).run().exits(0);
    s.banyan(&["unit", "start", "U1"]).exits(0);
    let put_back = "git show HEAD:README.md > README.md";
    assert!(denial(&s, running(put_back)).is_some());

    s.write("README.md", "a stray edit\n");
    s.write("litter.txt", "a stray file\n");

    for command in [put_back, "rm litter.txt"] {
        assert_eq!(denial(&s, running(command)), None, "{command}");
    }
}

#[test]
fn a_driven_builder_is_told_what_to_do_instead_and_the_persons_work_stays() {
    let s = Sandbox::new();
    s.write("src/mine.mjs", "// the person's\n");
    let tidy = bash("git checkout -- . && git clean -fd");
    s.model.queue("builder", [tidy, implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &[]).run().exits(0);

    assert_has(&s.model.last("builder").text(), "git show REV:PATH > PATH");
    assert!(s.exists("src/mine.mjs"));
}

#[test]
fn in_its_own_worktree_a_builder_is_denied_only_what_reaches_the_person() {
    let s = Sandbox::new();
    s.write("mine.txt", "the person's\n");
    let own = bash("touch litter && git clean -fq litter && git checkout -- src");
    let theirs = bash(&format!("git -C {} clean -f", s.repo.display()));
    s.model.queue("builder", [own, bash("git stash -u"), theirs, implement("mul"), say("Done.")]);

    s.build(&[unit("U1", "mul")], &["--jobs", "2"]).run().exits(0);

    assert_eq!(s.section("Log").matches("denied").count(), 2, "{}", s.section("Log"));
    assert!(s.exists("mine.txt"));
    assert_eq!(s.git(&["stash", "list"]), "");
}
