//! Splits text into tokens, and finds the template lists among them.

use ir_core::Span;

use super::ast::{BinaryOp, Literal};
use super::number;
use super::symbols::Symbols;
use super::token::{Kind, Token};
use crate::fault::{Fault, Result, invalid, unsupported};

pub struct Lexed<'a> {
    /// They end with [`Kind::End`].
    pub tokens: Vec<Token>,
    pub numbers: Vec<Literal>,
    pub symbols: Symbols<'a>,
}

const IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128u8 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// The `<` that may still turn out to open a template list.
#[derive(Default)]
struct Templates {
    /// Each one's token, and the depth of brackets at it.
    pending: Vec<(usize, u32)>,
    depth: u32,
}

impl Templates {
    fn forget_innermost(&mut self) {
        while self.pending.pop_if(|pending| pending.1 >= self.depth).is_some() {}
    }

    /// Takes a symbol into account, before it joins the tokens.
    #[inline]
    fn see(&mut self, kind: Kind, tokens: &[Token]) {
        match kind {
            Kind::Operator(BinaryOp::Less)
                if tokens
                    .last()
                    .is_some_and(|it| matches!(it.kind, Kind::Identifier | Kind::Var)) =>
            {
                self.pending.push((tokens.len(), self.depth));
            }
            Kind::OpenParen | Kind::OpenBracket => self.depth += 1,
            Kind::CloseParen | Kind::CloseBracket => {
                self.forget_innermost();
                self.depth = self.depth.saturating_sub(1);
            }
            Kind::Operator(BinaryOp::LogicalAnd | BinaryOp::LogicalOr) => self.forget_innermost(),
            Kind::Equal | Kind::Compound(_) | Kind::Semicolon | Kind::OpenBrace | Kind::Colon => {
                self.pending.clear();
                self.depth = 0;
            }
            _ => {}
        }
    }
}

pub fn lex(source: &str, strict: bool) -> Result<Lexed<'_>> {
    let bytes = source.as_bytes();
    let mut tokens: Vec<Token> = Vec::with_capacity(bytes.len() / 3 + 1);
    let mut symbols = Symbols::with_capacity((bytes.len() / 48).clamp(28, 3_584));
    let mut numbers = Vec::new();
    let mut templates = Templates::default();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        let next = bytes.get(at + 1).copied().unwrap_or(0);
        let (kind, index) = match byte {
            b' ' | b'\t'..=b'\r' => {
                at += 1;
                while bytes[at..].starts_with(b"    ") {
                    at += 4;
                }
                continue;
            }
            b'/' if next == b'/' => {
                at = end_of_line(bytes, at)?;
                continue;
            }
            b'/' if next == b'*' => {
                at = end_of_comment(bytes, at)?;
                continue;
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => {
                if byte >= 0x80
                    && let Some(length) = unicode_blank(source, at)?
                {
                    at += length;
                    continue;
                }
                at = end_of_word(source, at);
                let is_reserved = byte == b'_' && next == b'_';
                ensure!(!is_reserved, Span::new(start, at), "a name cannot start with `__`");
                let (symbol, kind) = symbols.intern(&source[start..at]);
                (kind, symbol.0)
            }
            b'0'..=b'9' | b'.' if byte != b'.' || next.is_ascii_digit() => {
                let (literal, end) = number::scan(source, at, strict)?;
                at = end;
                numbers.push(literal);
                (Kind::Number, numbers.len() as u32 - 1)
            }
            b'>' if templates.pending.last().is_some_and(|it| it.1 == templates.depth) => {
                if let Some((open, _)) = templates.pending.pop() {
                    tokens[open].kind = Kind::OpenTemplate;
                }
                at += 1;
                (Kind::CloseTemplate, 0)
            }
            _ => {
                let third = bytes.get(at + 2).copied().unwrap_or(0);
                let (kind, length) = symbol(byte, next, third).ok_or_else(|| stray(source, at))?;
                templates.see(kind, &tokens);
                at += length;
                (kind, 0)
            }
        };
        tokens.push(Token { kind, start: start as u32, end: at as u32, index });
    }
    // The end takes the place of the last token, so that an error at it shows some text.
    let (start, end) = tokens.last().map_or((0, 0), |last| (last.start, last.end));
    tokens.push(Token { kind: Kind::End, start, end, index: 0 });
    Ok(Lexed { tokens, numbers, symbols })
}

#[inline]
fn symbol(first: u8, second: u8, third: u8) -> Option<(Kind, usize)> {
    use BinaryOp as B;
    let operator = |op, length, after| match after {
        b'=' => (Kind::Compound(op), length + 1),
        _ => (Kind::Operator(op), length),
    };
    Some(match (first, second) {
        (b'(', _) => (Kind::OpenParen, 1),
        (b')', _) => (Kind::CloseParen, 1),
        (b'[', _) => (Kind::OpenBracket, 1),
        (b']', _) => (Kind::CloseBracket, 1),
        (b'{', _) => (Kind::OpenBrace, 1),
        (b'}', _) => (Kind::CloseBrace, 1),
        (b'@', _) => (Kind::At, 1),
        (b'~', _) => (Kind::Tilde, 1),
        (b':', _) => (Kind::Colon, 1),
        (b',', _) => (Kind::Comma, 1),
        (b'.', _) => (Kind::Period, 1),
        (b';', _) => (Kind::Semicolon, 1),
        (b'=', b'=') => (Kind::Operator(B::Equal), 2),
        (b'=', _) => (Kind::Equal, 1),
        (b'!', b'=') => (Kind::Operator(B::NotEqual), 2),
        (b'!', _) => (Kind::Bang, 1),
        (b'<', b'<') => operator(B::ShiftLeft, 2, third),
        (b'<', b'=') => (Kind::Operator(B::LessEqual), 2),
        (b'<', _) => (Kind::Operator(B::Less), 1),
        (b'>', b'>') => operator(B::ShiftRight, 2, third),
        (b'>', b'=') => (Kind::Operator(B::GreaterEqual), 2),
        (b'>', _) => (Kind::Operator(B::Greater), 1),
        (b'&', b'&') => (Kind::Operator(B::LogicalAnd), 2),
        (b'|', b'|') => (Kind::Operator(B::LogicalOr), 2),
        (b'+', b'+') => (Kind::PlusPlus, 2),
        (b'-', b'-') => (Kind::MinusMinus, 2),
        (b'-', b'>') => (Kind::Arrow, 2),
        (b'+', _) => operator(B::Add, 1, second),
        (b'-', _) => operator(B::Subtract, 1, second),
        (b'*', _) => operator(B::Multiply, 1, second),
        (b'/', _) => operator(B::Divide, 1, second),
        (b'%', _) => operator(B::Remainder, 1, second),
        (b'&', _) => operator(B::And, 1, second),
        (b'|', _) => operator(B::Or, 1, second),
        (b'^', _) => operator(B::Xor, 1, second),
        _ => return None,
    })
}

#[inline]
fn end_of_word(source: &str, mut at: usize) -> usize {
    let bytes = source.as_bytes();
    while bytes.get(at).is_some_and(|&byte| IS_WORD_BYTE[usize::from(byte)]) {
        at += 1;
    }
    if bytes.get(at).is_some_and(|byte| !byte.is_ascii()) {
        let rest = &source[at..];
        at += rest.find(|it| !unicode_ident::is_xid_continue(it)).unwrap_or(rest.len());
    }
    at
}

/// The length of the character at `at` if it is blank, or `None` if it starts a name.
fn unicode_blank(source: &str, at: usize) -> Result<Option<usize>> {
    match source[at..].chars().next() {
        Some(blank @ ('\u{85}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}')) => {
            Ok(Some(blank.len_utf8()))
        }
        Some(first) if unicode_ident::is_xid_start(first) => Ok(None),
        _ => Err(stray(source, at)),
    }
}

#[cold]
fn stray(source: &str, at: usize) -> Fault {
    let found = source[at..].chars().next().unwrap_or_default();
    let span = Span::new(at, at + found.len_utf8());
    match found {
        '"' if source[..at].trim_end().ends_with("debugPrintf(") => {
            unsupported(span, "`debugPrintf`")
        }
        '\u{feff}' => invalid(span, "WGSL text has no byte order mark"),
        '#' => invalid(span, "unexpected character `#`").help("WGSL has no preprocessor"),
        '?' => invalid(span, "unexpected character `?`").help("use `select` or an `if`"),
        _ => invalid(span, format!("unexpected character `{}`", found.escape_debug())),
    }
}

fn null_character(at: usize) -> Fault {
    invalid(Span::new(at, at + 1), "WGSL text cannot hold a null character")
}

fn end_of_line(bytes: &[u8], mut at: usize) -> Result<usize> {
    loop {
        let is_plain = |byte: &u8| (b' '..0x80).contains(byte);
        // With no early exit, a block is tested in a few vector instructions.
        let blocks = bytes[at..].as_chunks::<16>().0.iter();
        at += 16
            * blocks
                .take_while(|it| it.iter().fold(true, |all, byte| all & is_plain(byte)))
                .count();
        at += bytes[at..].iter().take_while(|byte| is_plain(byte)).count();
        match bytes[at..] {
            [] | [b'\n'..=b'\r', ..] | [0xc2, 0x85, ..] | [0xe2, 0x80, 0xa8 | 0xa9, ..] => {
                return Ok(at);
            }
            [0, ..] => return Err(null_character(at)),
            _ => at += 1,
        }
    }
}

fn end_of_comment(bytes: &[u8], start: usize) -> Result<usize> {
    let (mut at, mut depth) = (start + 2, 1);
    while depth > 0 {
        match bytes[at..] {
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            [0, ..] => return Err(null_character(at)),
            [] => bail!(Span::new(start, start + 2), "this comment is never closed"),
            _ => at += 1,
        }
    }
    Ok(at)
}
