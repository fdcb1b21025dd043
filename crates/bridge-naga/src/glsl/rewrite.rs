//! Changes to the tokens of a source, and the text that results.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::tokens::Tokens;

pub(super) enum Piece {
    Text(String),
    /// These tokens, with the changes among them.
    Tokens(Range<usize>),
}

impl From<&str> for Piece {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

#[derive(Default)]
pub(super) struct Rewrite {
    /// Text to put ahead of a token, and behind one.
    pub before: FxHashMap<usize, String>,
    pub after: FxHashMap<usize, String>,
    /// By its first token, the end of a run of tokens and what stands for the run.
    replaced: FxHashMap<usize, (usize, Vec<Piece>)>,
    pub appended: Vec<Piece>,
}

/// A source as it was rewritten.
#[derive(Default)]
pub(super) struct Rewritten {
    pub text: String,
    written: Vec<Written>,
}

/// A token of the source, or what stands for it.
struct Written {
    /// Where it starts in the text.
    start: usize,
    index: usize,
    /// Its place in the user's text.
    place: Range<usize>,
}

impl Rewrite {
    pub fn replace(&mut self, run: Range<usize>, pieces: impl Into<Vec<Piece>>) {
        self.replaced.insert(run.start, (run.end, pieces.into()));
    }

    pub fn apply(&self, tokens: &Tokens) -> Rewritten {
        let mut out = Rewritten::default();
        self.write_run(tokens, 0..tokens.len(), &mut out);
        self.write_pieces(tokens, &self.appended, &mut out);
        out
    }

    fn write_pieces(&self, tokens: &Tokens, pieces: &[Piece], out: &mut Rewritten) {
        for piece in pieces {
            match piece {
                Piece::Text(text) => out.text.push_str(text),
                Piece::Tokens(run) => self.write_run(tokens, run.clone(), out),
            }
        }
    }

    fn write_run(&self, tokens: &Tokens, mut run: Range<usize>, out: &mut Rewritten) {
        while let Some(index) = run.next() {
            out.text.extend(self.before.get(&index).map(String::as_str));
            out.written.push(Written { start: out.text.len(), index, place: tokens.place(index) });
            match self.replaced.get(&index) {
                Some((end, pieces)) => {
                    self.write_pieces(tokens, pieces, out);
                    run.start = *end;
                }
                None => out.text.push_str(tokens.text(index)),
            }
            out.text.extend([self.after.get(&index).map_or("", String::as_str), " "]);
        }
    }
}

impl Rewritten {
    /// The user's text from the first token of a range to its last, if they are in that order.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let [first, last] = [range.start, range.end.saturating_sub(1)]
            .map(|at| self.last_begun(at).map_or(0..0, |token| token.place.clone()));
        first.start..first.end.max(last.end)
    }

    /// The token that a byte of the text belongs to, or was put behind.
    pub fn token_at(&self, byte: usize) -> Option<usize> {
        self.last_begun(byte).map(|token| token.index)
    }

    fn last_begun(&self, byte: usize) -> Option<&Written> {
        self.written[..self.written.partition_point(|token| token.start <= byte)].last()
    }
}
