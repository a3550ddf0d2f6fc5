//! Who started whom, and what each was handed. The surest source wins: `state.json`, then a
//! `parent:` key, then what the actors say, then a child's block repeated in its parent's file.

use std::collections::BTreeMap;

use super::Place;
use super::evidence::{Said, Testimony, name, owner};
use crate::envelope::parse::EnvelopeBlock;
use crate::model::{Time, text};
use crate::run::Agent;

pub const TRUNK: &str = "trunk";
const VERBS: [&str; 8] = [
    "spawned",
    "spawning",
    "delegated",
    "delegating",
    "dispatched",
    "dispatching",
    "launched",
    "launching",
];
const DOUBTS: [&str; 11] = [
    "not",
    "never",
    "no",
    "without",
    "would",
    "could",
    "before",
    "of",
    "if",
    "avoid",
    "considered",
];
/// After one of these, a name is no longer the verb's object.
const ASIDES: [&str; 9] =
    ["for", "with", "after", "because", "from", "since", "no", "nothing", "nobody"];

/// What the files show of one agent.
#[derive(Default)]
pub struct Node<'a> {
    pub record: Option<&'a Agent>,
    /// Its own envelope, and the file that holds it.
    pub echo: Option<(&'a EnvelopeBlock, &'a str)>,
    pub parent: Option<String>,
    /// Where the files say that it was started.
    pub spawn: Option<Place>,
    /// Its latest dated line, or that of its spawn.
    pub heard: Option<(Time, Place)>,
}

/// Every agent of a run, by name.
pub type Lineage<'a> = BTreeMap<String, Node<'a>>;

impl Node<'_> {
    fn hear(&mut self, time: Time, place: &Place) {
        if self.heard.as_ref().is_none_or(|(last, _)| *last < time) {
            self.heard = Some((time, place.clone()));
        }
    }
}

pub fn grow(evidence: &Testimony) -> Lineage<'_> {
    let owners = evidence.rows.iter().filter_map(|(row, _)| owner(row));
    let speakers = evidence.said.iter().filter_map(|line| line.actor.clone());
    let names = owners.chain(speakers).chain(evidence.progress.keys().cloned());
    let mut tree: Lineage =
        names.chain([TRUNK.into()]).map(|name| (name, Node::default())).collect();
    for agent in &evidence.state.agents {
        let node = tree.entry(name(agent.name.as_str()).unwrap_or_default()).or_default();
        node.record = Some(agent);
        node.parent = agent.parent.as_ref().and_then(|parent| name(parent.as_str()));
    }
    let repeats = place_echoes(evidence, &mut tree);
    for line in &evidence.said {
        for (parent, child) in spawns(line, &tree) {
            adopt(&mut tree, &parent, &child, &line.place, line.time);
        }
        let speaker = line.actor.as_ref().and_then(|actor| tree.get_mut(actor));
        if let (Some(node), Some(time)) = (speaker, line.time) {
            node.hear(time, &line.place);
        }
    }
    for (parent, child, place) in repeats {
        adopt(&mut tree, parent, child, &place, None);
    }
    tree
}

fn adopt(tree: &mut Lineage, parent: &str, child: &str, place: &Place, time: Option<Time>) {
    let Some(node) = tree.get_mut(child).filter(|_| child != parent && child != TRUNK) else {
        return;
    };
    if node.record.is_none() {
        node.parent.get_or_insert_with(|| parent.into());
    }
    if node.parent.as_deref() == Some(parent) {
        node.spawn.get_or_insert_with(|| place.clone());
        time.into_iter().for_each(|time| node.hear(time, place));
    }
}

/// Gives each agent its own block, and returns the parent, child and place of every repeated one.
/// Of two files that start with the same block, it belongs to the one that has it higher up.
fn place_echoes<'a>(
    evidence: &'a Testimony,
    tree: &mut Lineage<'a>,
) -> Vec<(&'a str, &'a str, Place)> {
    let identity = |block: &EnvelopeBlock| {
        let value = |key| block.field(key).map(|field| text::fold(&field.value));
        value("objective").zip(value("artifact_path"))
    };
    let mut holders = BTreeMap::new();
    for (actor, progress) in evidence.progress.iter().filter(|(actor, _)| *actor != TRUNK) {
        if let Some(block) = progress.blocks.iter().flatten().next()
            && let Some(identity) = identity(block)
        {
            let claim = (*block.lines.start(), actor.as_str());
            let holder = holders.entry(identity).or_insert(claim);
            *holder = claim.min(*holder);
        }
    }
    let mut repeats = Vec::new();
    for (actor, progress) in &evidence.progress {
        for (at, block) in progress.blocks.iter().flatten().enumerate() {
            let line = *block.lines.start();
            let holder = identity(block).and_then(|identity| holders.get(&identity));
            let node = tree.entry(actor.clone()).or_default();
            let is_own = match node.record.and_then(|agent| agent.envelope.as_ref()) {
                Some(given) => block
                    .field("artifact_path")
                    .is_none_or(|path| path.value.contains(given.artifact.as_str())),
                None => holder.is_none_or(|&(top, _)| top == line),
            };
            if at == 0 && actor != TRUNK && is_own {
                node.echo = Some((block, &progress.file));
                if let (None, Some(field)) = (node.record, block.field("parent")) {
                    node.parent = field.value.split_whitespace().next().and_then(name);
                    node.parent.take_if(|parent| parent == actor);
                    node.spawn = Some(Place::new(&progress.file, field.line));
                }
            } else if let Some(&(_, child)) = holder {
                repeats.push((actor.as_str(), child, Place::new(&progress.file, line)));
            }
        }
    }
    repeats
}

/// The parents and children in `spawned a, b and c`, `lead delegated U2 to a` or `spawned by lead`.
fn spawns(line: &Said, tree: &Lineage) -> Vec<(String, String)> {
    let message = without_remarks(&line.message).to_lowercase();
    let mut found = Vec::new();
    for clause in message.split(';').flat_map(|part| part.split(". ")) {
        let words = clause
            .split([' ', '\t', ','])
            .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let Some(verb) = words.iter().position(|word| VERBS.contains(word)) else { continue };
        let (before, after) = (&words[verb.saturating_sub(2)..verb], &words[verb + 1..]);
        let known = |word: &&str| tree.contains_key(*word);
        if before.iter().any(|word| DOUBTS.contains(word) || word.ends_with("n't")) {
            continue;
        }
        let named = before.iter().copied().rfind(|word| !["was", "has"].contains(word));
        let Some(subject) = named.filter(known).or(line.actor.as_deref()) else { continue };
        if let ["by", rest @ ..] = after {
            let parent = rest.iter().copied().take(2).find(known);
            found.extend(parent.map(|parent| (parent.into(), subject.into())));
            continue;
        }
        let mut near = after.iter().take(6).take_while(|word| !ASIDES.contains(word));
        let list = &after[near.position(known).unwrap_or(after.len())..];
        let children = list.iter().copied().filter(|word| *word != "and").take_while(known);
        found.extend(children.map(|child| (subject.into(), child.into())));
    }
    found
}

/// The text without whatever stands in round brackets.
pub fn without_remarks(text: &str) -> String {
    let mut depth = 0_usize;
    let outside = |c: char| {
        let was = depth;
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if was + depth == 0 { c } else { ' ' }
    };
    text.chars().map(outside).collect()
}
