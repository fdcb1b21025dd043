//! Cuts text into tokens.

use std::borrow::Cow;

use ir_core::{Diagnostic, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, a member's name, or an operation with its suffixes.
    Word,
    Number,
    Quoted,
    /// A name after `%`, `@` or `$`.
    Symbol(char),
    Mark(char),
    Arrow,
    Newline,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn span(self) -> Span {
        Span::new(self.start, self.start + self.text.len())
    }

    /// The user's name that a word, quoted text or symbol holds; empty for a bare number.
    pub fn name(self) -> Result<Cow<'a, str>, Diagnostic> {
        let text = if let Kind::Symbol(_) = self.kind { &self.text[1..] } else { self.text };
        if let Some((inside, _)) = text.strip_prefix('"').and_then(|rest| rest.rsplit_once('"')) {
            let bad = || syntax("this name has an unknown escape", self.span());
            return unescape(inside).map(Cow::Owned).ok_or_else(bad);
        }
        let word = text.split('.').next().unwrap_or_default();
        Ok(if word.starts_with(|c: char| c.is_ascii_digit()) { "" } else { word }.into())
    }
}

pub fn syntax(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::error("syntax", message).at(span)
}

fn unescape(mut text: &str) -> Option<String> {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once('\\') {
        plain += before;
        if let Some(code) = after.strip_prefix("u{") {
            let (digits, rest) = code.split_once('}')?;
            plain.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
            text = rest;
        } else {
            text = after.strip_prefix(['"', '\\'])?;
            plain += &after[..1];
        }
    }
    Some(plain + text)
}

fn is_word_char(c: char) -> bool {
    c == '_' || c == '.' || c.is_alphanumeric()
}

fn word_len(text: &str) -> usize {
    text.find(|c| !is_word_char(c)).unwrap_or(text.len())
}

fn number_len(text: &str) -> usize {
    let len = 1 + word_len(&text[1..]);
    let has_signed_exponent = text[..len].ends_with('e') && text[len..].starts_with(['-', '+']);
    if has_signed_exponent { len + 1 + word_len(&text[len + 1..]) } else { len }
}

/// The length of quoted text, quotes included, if it ends on its line.
fn quoted_len(text: &str) -> Option<usize> {
    let mut escaped = false;
    for (at, byte) in text.bytes().enumerate().skip(1) {
        match byte {
            b'"' if !escaped => return Some(at + 1),
            b'\n' => break,
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    None
}

fn next_token(rest: &str, first: char) -> Result<(Kind, usize), String> {
    let quoted = |text| quoted_len(text).ok_or("this quoted name does not end");
    Ok(match first {
        '\n' => (Kind::Newline, 1),
        '-' if rest.starts_with("->") => (Kind::Arrow, 2),
        '-' | '0'..='9' => (Kind::Number, number_len(rest)),
        '"' => (Kind::Quoted, quoted(rest)?),
        '%' | '@' | '$' => {
            let len = 1 + if rest[1..].starts_with('"') { quoted(&rest[1..])? } else { 0 };
            match len + word_len(&rest[len..]) {
                1 => return Err(format!("`{first}` needs a name after it")),
                len => (Kind::Symbol(first), len),
            }
        }
        '(' | ')' | '<' | '>' | '{' | '}' | ',' | ':' | '=' | '?' => (Kind::Mark(first), 1),
        _ if is_word_char(first) => (Kind::Word, word_len(rest)),
        _ => return Err(format!("unexpected character {first:?}")),
    })
}

/// The tokens of a text, ending in [`Kind::End`]. Line ends inside parentheses are dropped.
pub fn tokenize(text: &str) -> Result<Vec<Token<'_>>, Diagnostic> {
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let (mut start, mut open_parentheses) = (0, 0usize);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        if rest.starts_with("//") {
            start += rest.find('\n').unwrap_or(rest.len());
        } else if first == '\u{feff}'
            || first.is_whitespace() && (first != '\n' || open_parentheses > 0)
        {
            start += first.len_utf8();
        } else {
            let place = Span::new(start, start + first.len_utf8());
            let (kind, len) = next_token(rest, first).map_err(|cause| syntax(cause, place))?;
            match kind {
                Kind::Mark('(') => open_parentheses += 1,
                Kind::Mark(')') => open_parentheses = open_parentheses.saturating_sub(1),
                _ => {}
            }
            tokens.push(Token { kind, text: &rest[..len], start });
            start += len;
        }
    }
    tokens.push(Token { kind: Kind::End, text: "", start });
    Ok(tokens)
}
