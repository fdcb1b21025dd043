//! Splits WGSL into words and single symbols: enough to find attributes and directives.

use std::ops::Range;

/// A word, a number, a string or one symbol.
#[derive(Clone, Copy)]
pub(super) struct Token<'s> {
    pub text: &'s str,
    pub start: usize,
}

impl Token<'_> {
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// The tokens of a source, without its comments.
pub(super) struct Tokens<'s> {
    source: &'s str,
    at: usize,
}

impl<'s> Tokens<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { source, at: 0 }
    }

    fn byte(&self, ahead: usize) -> Option<u8> {
        self.source.as_bytes().get(self.at + ahead).copied()
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.at +=
            self.source.as_bytes()[self.at..].iter().take_while(|&&byte| wanted(byte)).count();
    }

    /// The length of the next character, if it lies outside ASCII and `wanted` holds for it.
    fn wide_character(&self, wanted: impl Fn(char) -> bool) -> Option<usize> {
        self.byte(0).filter(|byte| !byte.is_ascii())?;
        self.source[self.at..].chars().next().filter(|&c| wanted(c)).map(char::len_utf8)
    }

    fn skip_line_comment(&mut self) {
        loop {
            self.skip_while(|byte| byte.is_ascii() && !matches!(byte, b'\n'..=b'\r'));
            let Some(length) = self.wide_character(|c| !is_wide_line_break(c)) else { return };
            self.at += length;
        }
    }

    fn skip_block_comment(&mut self) {
        let mut depth = 0_usize;
        while let Some(byte) = self.byte(0) {
            match (byte, self.byte(1)) {
                (b'/', Some(b'*')) => (depth, self.at) = (depth + 1, self.at + 2),
                (b'*', Some(b'/')) => (depth, self.at) = (depth - 1, self.at + 2),
                _ => self.at += 1,
            }
            if depth == 0 {
                return;
            }
        }
    }

    fn skip_word(&mut self) {
        loop {
            self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let Some(length) = self.wide_character(|c| !is_wide_blank(c)) else { return };
            self.at += length;
        }
    }
}

impl<'s> Iterator for Tokens<'s> {
    type Item = Token<'s>;

    #[inline]
    fn next(&mut self) -> Option<Token<'s>> {
        loop {
            self.skip_while(|byte| byte <= b' ');
            let start = self.at;
            match self.byte(0)? {
                b'/' if self.byte(1) == Some(b'/') => self.skip_line_comment(),
                b'/' if self.byte(1) == Some(b'*') => self.skip_block_comment(),
                0x80.. if let Some(length) = self.wide_character(is_wide_blank) => {
                    self.at += length
                }
                first => {
                    match first {
                        b'0'..=b'9' => {
                            self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'.')
                        }
                        b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => self.skip_word(),
                        b'"' => {
                            self.at +=
                                self.source[start + 1..].find('"').map_or(1, |length| length + 2)
                        }
                        _ => self.at += 1,
                    }
                    return Some(Token { text: &self.source[start..self.at], start });
                }
            }
        }
    }
}

/// The index of the token that closes the `(` at `open`.
pub(super) fn closing_parenthesis(tokens: &[Token], open: usize) -> Option<usize> {
    tokens.get(open).filter(|token| token.text == "(")?;
    let mut depth = 0;
    let length = tokens[open..].iter().position(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0
    })?;
    Some(open + length)
}

fn is_wide_line_break(c: char) -> bool {
    matches!(c, '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_wide_blank(c: char) -> bool {
    is_wide_line_break(c) || matches!(c, '\u{200e}' | '\u{200f}')
}
