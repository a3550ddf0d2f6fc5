//! Keeps the head and the tail of an output of any size, in bounded memory and disk.

use std::collections::VecDeque;
use std::io::{self, Write};

const LIMIT: usize = 8_000_000;
const HEAD: usize = LIMIT / 2;
/// Leaves room for the marker.
const TAIL: usize = LIMIT - HEAD - 100;

/// The head is written as it comes, so that a person can follow it; the tail by `finish`.
pub struct Capture<W> {
    sink: W,
    written: usize,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl<W: Write> Capture<W> {
    pub fn new(sink: W) -> Self {
        Self { sink, written: 0, tail: VecDeque::new(), dropped: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD - self.written));
        self.sink.write_all(head)?;
        self.written += head.len();
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.dropped > 0 {
            writeln!(self.sink, "\n[… {} bytes omitted …]", self.dropped)?;
        }
        self.sink.write_all(self.tail.make_contiguous())
    }
}
