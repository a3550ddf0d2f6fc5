//! An envelope reads back whatever its values hold, and no text upsets the reader.

use super::{CLOSE, Effort, Envelope, OPEN, parse};
use crate::fuzz::{self, NOISE, Shown};
use crate::model::text;

fn written(words: &str) -> String {
    let envelope = Envelope {
        name: None,
        units: Vec::new(),
        reviews: false,
        worktree: None,
        objective: words.into(),
        inputs: Some(words.into()),
        artifact: "briefs/a.md".parse().unwrap(),
        output_format: "Markdown".into(),
        files: Vec::new(),
        tool_guidance: words.into(),
        max_children: 2,
        depth: 1,
        effort: Effort::Deep,
    };
    envelope.render("run", &[])
}

#[test]
fn what_is_written_reads_back() {
    let check = |words: &str| {
        let source = Shown(written(words));
        let blocks = parse::blocks(&source.0);
        let [block] = &blocks[..] else { panic!("{} blocks", blocks.len()) };
        assert!(block.closed && block.lines == (1..=source.0.lines().count()));
        let value = |key| block.field(key).map_or(String::new(), |it| text::fold(&it.value));
        for key in ["objective", "inputs", "tool_guidance"] {
            assert_eq!(value(key), text::fold(&text::printable(words.trim())));
        }
        assert_eq!(
            ["max_children", "depth_remaining", "effort_class"].map(value),
            ["2", "1", "deep"]
        );
    };
    ["a\n```sh\nls\n```", "a\n> quoted\n>"].into_iter().for_each(check);
    let lookalikes = [OPEN, CLOSE, "\nbudget:\n", "max_children: 9", "\neffort_class: x"];
    let pieces = [NOISE, &lookalikes, &["\n"; 10]].concat();
    fuzz::cases(500, |dice| check(&dice.text(&pieces, 8)));
}

#[test]
fn the_blocks_of_any_text_lie_inside_it_and_apart() {
    let twice = written("a\nb").repeat(2);
    fuzz::cases(300, |dice| {
        let source = Shown(dice.mutate(&twice));
        let mut end = 0;
        for block in parse::blocks(&source.0) {
            assert!(*block.lines.start() > end);
            end = *block.lines.end();
        }
        assert!(end <= source.0.lines().count());
    });
}
