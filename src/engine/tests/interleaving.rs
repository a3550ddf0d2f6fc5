//! A person, a builder, checks, waits, pulls, kills and rollbacks, in a seeded random order. Nothing
//! that the person wrote is lost, and no change is left without an owner.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;

use super::rig::{Repo, Rig, card, checked_by, id, names};
use crate::driver::Stop;
use crate::driver::fake::Hands;
use crate::flow::decide::Ruling;
use crate::flow::hosted;
use crate::fuzz::{Dice, Shown, cases};
use crate::git::paths;
use crate::history::{self, restore};
use crate::model::{Actor, Code, Error, Result};
use crate::proof::verify::{Mode, verify};
use crate::proof::{finish, units};
use crate::run::{Occasion, Options, Owner};

const FILES: [&str; 6] = ["README.md", "notes.txt", "src/a.py", "src/b.py", "lib/c.py", "lib/d.py"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Writer {
    Person,
    /// The person, at a time when Banyan can only guess.
    PersonUnseen,
    Builder,
    Pull,
}

/// What really happened, which Banyan has to work out.
struct World<'a> {
    repo: &'a Repo,
    dice: &'a mut Dice,
    story: Shown<Vec<String>>,
    /// Each file's last writer, and what they left.
    last: BTreeMap<String, (Writer, Option<String>)>,
    /// What the person wrote, once a snapshot could have seen it.
    seen: Vec<(String, String, Writer)>,
}

/// Unwinds out of the engine, which so gets no chance to tidy up.
struct Killed;

impl World<'_> {
    /// A file and a content that no other write has.
    fn next(&mut self, writer: Writer, path: Option<String>) -> (String, String) {
        let path = path.unwrap_or_else(|| self.dice.pick(&FILES).into());
        self.story.0.push(format!("{writer:?} writes {path}"));
        (path, format!("line{}\n", self.story.0.len()))
    }

    fn write(&mut self, writer: Writer) {
        let (path, content) = self.next(writer, None);
        self.repo.write(&path, &content);
        if writer == Writer::Person {
            // To replace one's own text is to lose nothing.
            let own = self.last.get(&path).and_then(|(_, own)| own.clone());
            self.seen.retain(|(_, content, _)| Some(content) != own.as_ref());
        }
        self.last.insert(path, (writer, Some(content)));
    }

    fn pull(&mut self) {
        let (path, content) =
            self.next(Writer::Pull, Some(format!("pulled{}", self.story.0.len())));
        self.repo.sh(&format!(
            "export GIT_INDEX_FILE=.git/other; git read-tree HEAD
             git update-index --add --cacheinfo 100644,$(printf '{content}' | git hash-object -w --stdin),{path}
             theirs=$(git commit-tree -p HEAD -m Theirs $(git write-tree)); unset GIT_INDEX_FILE
             git merge -q --ff-only $theirs"
        ));
        self.last.insert(path, (Writer::Pull, Some(content)));
    }

    /// Banyan is about to take a snapshot.
    fn show(&mut self) {
        for (path, (writer, content)) in &self.last {
            if let (Writer::Person | Writer::PersonUnseen, Some(content)) = (writer, content) {
                self.seen.push((path.clone(), content.clone(), *writer));
            }
        }
    }

    fn build(&mut self, hands: &Hands) -> Result<(), Stop> {
        // The agent that is asked for a lesson may write nothing.
        let acts =
            if hands.task.prompt.contains("# Your unit") { 1 + self.dice.below(4) } else { 0 };
        for _ in 0..acts {
            let choice = self.dice.below(12);
            match choice {
                0..=2 => self.write(Writer::Person),
                3 => self.pull(),
                4 => return Err(Stop::Halted(Error::cancelled())),
                _ => {
                    let own = if hands.task.prompt.contains("lib/**") {
                        &FILES[4..]
                    } else {
                        &FILES[2..4]
                    };
                    let own = (choice != 5).then(|| self.dice.pick(own).into());
                    let (path, content) = self.next(Writer::Builder, own);
                    self.show();
                    self.call(hands, choice, path, content);
                }
            }
        }
        self.show();
        Ok(())
    }

    fn call(&mut self, hands: &Hands, choice: usize, path: String, content: String) {
        let removes = choice == 6;
        let (left, command) = match removes {
            true => (None, format!("rm -f {path}")),
            false => (Some(content.clone()), format!("mkdir -p lib; printf '{content}' > {path}")),
        };
        self.story.0.push(format!("by way {choice}"));
        self.last.insert(path.clone(), (Writer::Builder, left));
        assert!(match choice {
            7 => hands.shell_while(&command, || self.write(Writer::PersonUnseen)),
            8 => hands.shell_while(&command, || resume_unwind(Box::new(Killed))),
            9.. => hands.write(&path, &content),
            _ => hands.shell(&command),
        });
    }

    fn rollback(&mut self, rig: &Rig) {
        let unit = self.dice.pick(&["U1", "U2"]);
        self.story.0.push(format!("rollback {unit}"));
        self.show();
        for path in refused_in_order(rig.rollback(unit)).into_iter().flatten() {
            let last = self.last.remove(&path);
            assert!(
                last.is_none_or(|(writer, _)| ![Writer::Person, Writer::Pull].contains(&writer))
            );
        }
    }

    fn decide(&mut self, rig: &Rig) {
        let approves = self.dice.below(4) > 0;
        self.story.0.push(format!("{:?} is approved: {approves}", rig.waits_for()));
        refused_in_order(rig.decide(&if approves {
            Ruling::Approve
        } else {
            Ruling::Reject("No.".into())
        }));
    }

    fn assert_nothing_is_lost(&self, rig: &Rig) {
        self.repo.sh("git gc -q --prune=now");
        let (state, listed) =
            (rig.context.run.state().unwrap(), restore::list(&rig.context).unwrap());
        let spans = state.history(&None).into_iter().flat_map(|history| &history.spans);
        let every = Vec::from_iter(spans.map(|span| span.to.id())).join(" ");
        let lines_in = |trees: &str| self.repo.sh(&format!("git grep -h ^line {trees} -- || true"));
        let (kept, offered) = (
            lines_in(&every),
            lines_in(&Vec::from_iter(listed.iter().map(|it| it.tree.id())).join(" ")),
        );
        for (path, content, writer) in &self.seen {
            let known = if *writer == Writer::Person { &offered } else { &kept };
            assert!(
                self.repo.read(path).as_ref() == Some(content) || known.contains(content),
                "{path}: {content}"
            );
        }
    }

    fn assert_each_change_is_owned(&self, rig: &Rig) {
        let (context, judge) = (&rig.context, history::judge(&rig.context).unwrap());
        let history = judge.state.history(&None).unwrap();
        assert_eq!(judge.now, context.git.snapshot().unwrap());
        let mut owners = BTreeMap::new();
        for (at, span) in history.spans.iter().enumerate() {
            let changed = paths(&context.git.diff(history.tree_at(at), &span.to).unwrap());
            owners.extend(names(&changed).into_iter().map(|path| (path, &span.owner)));
        }
        for (path, (writer, content)) in &self.last {
            assert_eq!(self.repo.read(path), *content, "{path} was overwritten");
            let is_right = match (writer, owners.get(path)) {
                (Writer::Person, owner) => owner.is_some_and(|owner| owner.is_person()),
                (Writer::Pull, owner) => owner.is_some_and(|owner| owner.is_outside()),
                (Writer::Builder, owner) => {
                    content.is_none() || owner.is_some_and(|it| it.is_agent())
                }
                (Writer::PersonUnseen, owner) => owner.is_some(),
            };
            assert!(is_right, "{path} by {writer:?} is owned by {:?}", owners.get(path));
        }

        // Each change that stands is in a receipt, in a unit that is under way, or reported.
        let mut told = BTreeSet::from_iter(rig.unreceipted());
        for unit in judge.state.units.iter().filter(|unit| unit.start.is_some()) {
            told.extend(unit.receipts.last().iter().flat_map(|receipt| names(&receipt.changed)));
            told.extend(names(&paths(judge.work(unit).own().filter(|_| unit.is_under_way()))));
        }
        let is_before = |span: &&crate::run::Span| span.owner == Owner::Outside(Occasion::Before);
        let began = history.tree_at(history.spans.iter().take_while(is_before).count());
        for path in names(&paths(&context.git.diff(began, &judge.now).unwrap())) {
            assert!(told.contains(&path) || owners[&path].is_check(), "nobody answers for {path}");
        }
    }
}

/// A command may say no, but nothing may break.
#[track_caller]
fn refused_in_order<T>(outcome: Result<T>) -> Option<T> {
    outcome
        .inspect_err(|error| {
            assert!(error.code.exit_status() != 2 && error.code != Code::RunBusy, "{error}")
        })
        .ok()
}

fn play(dice: &mut Dice, options: Options, turn: impl Fn(&Mutex<World>, &Rig)) {
    let repo = Repo::new();
    let (last, seen, story) = (BTreeMap::new(), Vec::new(), Shown(Vec::new()));
    let mut world = World { repo: &repo, dice, story, last, seen };
    (0..world.dice.below(3)).for_each(|_| world.write(Writer::Person));
    let mut first = checked_by(card("U1", &["src/**"]), "echo $$ > check.out");
    first["checkpoint"] = "done".into();
    let rig = repo.run_with(&[first, card("U2", &["lib/**"])], options);
    history::take_over(&rig.context).unwrap();
    crate::flow::steps::advance(&rig.context).unwrap();
    history::pause(&rig.context).unwrap();
    let world = Mutex::new(world);
    for _ in 0..14 {
        if !rig.is_completed() {
            turn(&world, &rig);
        }
    }
    world.clear_poison();
    let mut world = world.into_inner().unwrap();
    world.show();
    history::take_over(&rig.context).unwrap();
    world.assert_each_change_is_owned(&rig);
    world.assert_nothing_is_lost(&rig);
}

#[test]
fn a_driven_run_loses_nothing_and_owns_everything() {
    cases(8, |dice| {
        play(dice, Options::default(), |shared, rig| {
            let mut world = shared.lock().unwrap();
            match world.dice.below(9) {
                0 | 1 => return world.write(Writer::Person),
                2 => return world.pull(),
                3 => return world.rollback(rig),
                _ if rig.waits_for().is_some() => world.decide(rig),
                _ => {}
            }
            world.story.0.push("execute".into());
            world.show();
            drop(world);
            let execute = || rig.try_execute(|hands| shared.lock().unwrap().build(hands));
            match catch_unwind(AssertUnwindSafe(execute)) {
                Ok(outcome) => drop(refused_in_order(outcome)),
                Err(panic) if panic.is::<Killed>() => {
                    shared.clear_poison();
                    let die = |tx: &mut crate::run::Tx| {
                        tx.state.histories.iter_mut().for_each(|it| it.holder.process = None);
                        Ok(())
                    };
                    rig.context.run.update(die).unwrap();
                    // Nobody saw the command end, so an edit of the file that it names could be either's.
                    history::pause(&rig.context).unwrap();
                }
                Err(panic) => resume_unwind(panic),
            }
        })
    });
}

#[test]
fn a_hosted_run_loses_nothing_and_owns_everything() {
    cases(8, |dice| {
        play(dice, Options { hosted: true, ..Options::default() }, |shared, rig| {
            let (mut world, context, trunk) =
                (shared.lock().unwrap(), &rig.context, Actor::trunk());
            refused_in_order(hosted::go_on(context));
            if rig.is_completed() {
                return;
            }
            let state = context.run.state().unwrap();
            let open = state.units.under_way().next().map(|unit| unit.card.id.clone());
            match (world.dice.below(10), open) {
                (0, None) => world.write(Writer::Person),
                (0, Some(_)) => world.write(Writer::PersonUnseen),
                (1, _) => world.pull(),
                (2, _) => world.rollback(rig),
                _ if rig.waits_for().is_some() => {
                    world.decide(rig);
                    refused_in_order(crate::flow::lifecycle::resume(context, &trunk));
                }
                (_, None) => {
                    world.story.0.push("start".into());
                    world.show();
                    let next = state.units.iter().find(|unit| unit.start.is_none());
                    refused_in_order(units::start(
                        context,
                        &trunk,
                        &next.map_or(id("U1"), |it| it.card.id.clone()),
                    ));
                }
                (choice, Some(unit)) => {
                    if choice < 7 {
                        let own = if unit == id("U1") { "src/a.py" } else { "lib/c.py" };
                        let (path, content) =
                            world.next(Writer::Builder, (choice > 3).then(|| own.into()));
                        world.repo.write(&path, &content);
                        world.last.insert(path, (Writer::Builder, Some(content)));
                    }
                    world.story.0.push("verify and finish".into());
                    if refused_in_order(verify(context, &trunk, &unit, Mode::Claim)).is_some() {
                        world.show();
                        refused_in_order(finish::finish(context, &unit));
                    }
                }
            }
        })
    });
}
