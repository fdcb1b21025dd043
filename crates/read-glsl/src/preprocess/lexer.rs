//! Splits a file into the preprocessor's tokens.

use bumpalo::Bump;
use ir_core::Span;

use crate::messages::invalid;
use crate::{File, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// The name of a macro that was met within that macro, and so is never expanded.
    Painted,
    Number,
    Text,
    Symbol,
    /// What GLSL has no use for outside directives.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub kind: Kind,
    pub span: Span,
    pub follows_space: bool,
}

pub(super) struct Lexer<'a> {
    /// The file's text with its continued lines joined.
    text: &'a str,
    /// For each joint, its offset in `text` and the bytes taken out up to there.
    joints: Vec<(usize, usize)>,
    pub start: usize,
    at: usize,
    line_breaks: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(file: &File, arena: &'a Bump) -> Self {
        let mut text = bumpalo::collections::String::with_capacity_in(file.text.len(), arena);
        let (mut joints, mut from) = (Vec::new(), 0);
        for (at, _) in file.text.match_indices('\\') {
            let after = &file.text[at + 1..];
            if let Some(rest) = after.strip_prefix('\n').or(after.strip_prefix("\r\n")) {
                text.push_str(&file.text[from..at]);
                from = file.text.len() - rest.len();
                joints.push((text.len(), from - text.len()));
            }
        }
        text.push_str(&file.text[from..]);
        Self { text: text.into_bump_str(), joints, start: file.start, at: 0, line_breaks: 0 }
    }

    /// The line of the last token, from 1.
    pub fn line(&self) -> usize {
        1 + self.line_breaks + self.joints.partition_point(|&(joint, _)| joint < self.at)
    }

    fn span(&self, from: usize, to: usize) -> Span {
        let original = |at: usize| {
            let before = &self.joints[..self.joints.partition_point(|&(joint, _)| joint <= at)];
            self.start + at + before.last().map_or(0, |&(_, removed)| removed)
        };
        Span::new(original(from), original(to - 1) + 1)
    }

    /// Goes to the next line once this one has no more tokens, and says whether there is one.
    pub fn next_line(&mut self) -> bool {
        let has_more = self.at < self.text.len();
        self.at += usize::from(has_more);
        self.line_breaks += 1;
        has_more
    }

    /// The next token of this line.
    pub fn token(&mut self) -> Result<Option<Token<'a>>> {
        let follows_space = self.skip_space()?;
        let rest = &self.text[self.at..];
        if matches!(rest.as_bytes(), [] | [b'\n', ..]) {
            return Ok(None);
        }
        let (kind, length) = first_token(rest);
        let span = self.span(self.at, self.at + length);
        self.at += length;
        Ok(Some(Token { text: &rest[..length], kind, span, follows_space }))
    }

    pub fn rest_of_line(&mut self) -> Result<Vec<Token<'a>>> {
        std::iter::from_fn(|| self.token().transpose()).collect()
    }

    /// A file's name with its quotes or angle brackets, in which nothing is an escape or a comment.
    pub fn header_name(&mut self) -> Result<Option<Token<'a>>> {
        self.skip_space()?;
        let rest = &self.text[self.at..];
        let close = match rest.as_bytes() {
            [b'"', ..] => '"',
            [b'<', ..] => '>',
            _ => return Ok(None),
        };
        let end = rest[1..].find([close, '\n']).filter(|&end| rest[1 + end..].starts_with(close));
        Ok(end.map(|end| {
            let span = self.span(self.at, self.at + end + 2);
            self.at += end + 2;
            Token { text: &rest[..end + 2], kind: Kind::Text, span, follows_space: true }
        }))
    }

    fn skip_space(&mut self) -> Result<bool> {
        let before = self.at;
        loop {
            self.at += match self.text.as_bytes()[self.at..] {
                [b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => 1,
                [b'/', b'/', ..] => {
                    self.text[self.at..].find('\n').unwrap_or(self.text.len() - self.at)
                }
                [b'/', b'*', ..] => {
                    let Some((comment, _)) = self.text[self.at + 2..].split_once("*/") else {
                        let span = self.span(self.at, self.at + 2);
                        return Err(invalid("this comment has no end").at(span));
                    };
                    self.line_breaks += comment.matches('\n').count();
                    comment.len() + 4
                }
                _ => return Ok(self.at > before),
            };
        }
    }
}

/// The kind and the length of the token that a text starts with.
pub(super) fn first_token(text: &str) -> (Kind, usize) {
    let bytes = text.as_bytes();
    match *bytes {
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Kind::Word, end_of_word(bytes, 0)),
        [b'0', b'x' | b'X', ..] => (Kind::Number, end_of_word(bytes, 0)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, end_of_decimal(bytes)),
        [b'"', ..] => end_of_string(bytes).map_or((Kind::Other, 1), |end| (Kind::Text, end)),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => (Kind::Symbol, 3),
        [first, b'=', ..] if b"+-*/%&|^<>=!".contains(&first) => (Kind::Symbol, 2),
        [first, second, ..] if first == second && b"+-&|^<>:".contains(&first) => (Kind::Symbol, 2),
        [first, ..] if b"()[]{},;.+-*/%&|^<>=!~?:".contains(&first) => (Kind::Symbol, 1),
        [b'#', b'#', ..] => (Kind::Other, 2),
        _ => (Kind::Other, text.ceil_char_boundary(1)),
    }
}

fn end_of_word(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() && matches!(bytes[at], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_') {
        at += 1;
    }
    at
}

/// A number has at most one point, so that `1.0.xx` is a swizzle.
fn end_of_decimal(bytes: &[u8]) -> usize {
    let digits =
        |from: usize| from + bytes[from..].iter().take_while(|b| b.is_ascii_digit()).count();
    let mut at = digits(0);
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1);
    }
    if let [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = bytes[at..] {
        at += 2;
    }
    end_of_word(bytes, at)
}

fn end_of_string(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    // A longer one is past the limit, and looking further would take quadratic time.
    while at <= crate::limits::MAX_TOKEN_BYTES {
        at += match bytes.get(at..)? {
            [b'"', ..] => return Some(at + 1),
            [] | [b'\n' | 0, ..] | [b'\\', b'\n' | 0, ..] => return None,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
    None
}
