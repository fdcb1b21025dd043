//! Limits on the size and nesting of shader text, checked before naga recurses over it.

use ir_core::{Diagnostic, Span};
use pp_rs::token::{Punct, TokenValue};

const MAX_SOURCE_BYTES: usize = 32 << 20;
const MAX_DECLARATIONS: u32 = 250_000;
/// Parentheses, square brackets and braces together.
const MAX_BRACKETS: usize = 190;
/// Brackets plus `if`s and loops, where each `else if` lies inside the `if` before it.
const MAX_NESTING: u32 = 1_000;
/// Operator symbols on one path through an expression.
const MAX_OPERATORS: u32 = 16_384;
/// GLSL's macros can expand to far more than the source.
const MAX_EXPANDED_TOKENS: usize = 8 << 20;

/// What a token means for the depth of the syntax tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    OpenBrace,
    CloseBrace,
    Open,
    Close,
    /// `]`, which also counts as an operator.
    CloseIndex,
    Comma,
    Semicolon,
    Operator,
    /// `if`, `for` or `switch`.
    Control,
    Do,
    While,
    Else,
    Other,
}

impl Mark {
    pub fn of_word(word: &[u8]) -> Self {
        match word {
            b"if" | b"for" | b"switch" => Self::Control,
            b"do" => Self::Do,
            b"while" => Self::While,
            b"else" => Self::Else,
            _ => Self::Other,
        }
    }
}

/// The text between a pair of brackets.
#[derive(Default)]
struct Level {
    holds_statements: bool,
    /// The control keywords of the statement being read.
    chain: u32,
    unclosed_dos: u32,
    operators_before: u32,
    most_operators: u32,
}

/// Bounds the depth of the syntax tree from above, token by token.
pub(crate) struct Gauge {
    level: Level,
    outer: Vec<Level>,
    nesting: u32,
    operators: u32,
    declarations: u32,
    /// A statement has just ended, unless `else` or the `while` of a `do` carries it on.
    ended: bool,
}

impl Gauge {
    pub fn new(source: &str) -> Result<Self, Diagnostic> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(exceeded(format!(
                "the source is larger than {} MiB",
                MAX_SOURCE_BYTES >> 20
            )));
        }
        let level = Level { holds_statements: true, ..Level::default() };
        Ok(Self {
            level,
            outer: Vec::new(),
            nesting: 0,
            operators: 0,
            declarations: 0,
            ended: false,
        })
    }

    #[inline]
    pub fn step(&mut self, mark: Mark) -> Result<(), Diagnostic> {
        let continues_do = mark == Mark::While && self.ended && self.level.unclosed_dos > 0;
        if std::mem::take(&mut self.ended) && mark != Mark::Else && !continues_do {
            self.nesting -= std::mem::take(&mut self.level.chain);
        }
        match mark {
            Mark::Other | Mark::Else => return Ok(()),
            Mark::Operator => self.operators += 1,
            Mark::Open | Mark::OpenBrace => self.open(mark == Mark::OpenBrace),
            Mark::Close | Mark::CloseIndex => {
                self.close();
                self.operators += u32::from(mark == Mark::CloseIndex);
            }
            Mark::CloseBrace => {
                self.close();
                self.end_statement();
            }
            Mark::Semicolon if self.level.holds_statements => self.end_statement(),
            Mark::Comma | Mark::Semicolon => {
                self.level.most_operators = self.level.most_operators.max(self.operators);
                self.operators = self.level.operators_before;
            }
            Mark::While if continues_do => self.level.unclosed_dos -= 1,
            Mark::Control | Mark::While | Mark::Do => {
                self.level.unclosed_dos += u32::from(mark == Mark::Do);
                self.level.chain += 1;
                self.nesting += 1;
                self.operators = self.level.operators_before;
            }
        }
        let is_within = self.operators <= MAX_OPERATORS
            && self.nesting <= MAX_NESTING
            && self.outer.len() <= MAX_BRACKETS
            && self.declarations <= MAX_DECLARATIONS;
        if is_within { Ok(()) } else { Err(self.complaint()) }
    }

    fn open(&mut self, holds_statements: bool) {
        if holds_statements {
            self.operators = 0;
        }
        let inner =
            Level { holds_statements, operators_before: self.operators, ..Level::default() };
        self.outer.push(std::mem::replace(&mut self.level, inner));
        self.nesting += 1;
    }

    fn close(&mut self) {
        // The parser reports a bracket that closes nothing.
        let Some(outer) = self.outer.pop() else { return };
        let inner = std::mem::replace(&mut self.level, outer);
        self.nesting -= inner.chain + 1;
        self.operators = self.operators.max(inner.most_operators);
    }

    fn end_statement(&mut self) {
        self.ended = true;
        self.operators = 0;
        self.declarations += u32::from(self.outer.is_empty());
    }

    #[cold]
    fn complaint(&self) -> Diagnostic {
        if self.operators > MAX_OPERATORS {
            exceeded(format!("an expression has more than {MAX_OPERATORS} operators"))
                .with_help("split it into several statements")
        } else if self.outer.len() > MAX_BRACKETS {
            exceeded(format!("brackets and braces are nested more than {MAX_BRACKETS} deep"))
        } else if self.nesting > MAX_NESTING {
            exceeded(format!("statements are nested more than {MAX_NESTING} deep"))
                .with_help("each `else if` counts as one level; a `switch` has no such limit")
        } else {
            exceeded(format!("the source has more than {MAX_DECLARATIONS} declarations"))
        }
    }
}

pub(crate) fn exceeded(message: String) -> Diagnostic {
    Diagnostic::error("limit-exceeded", message)
}

/// Checks GLSL as naga's parser will see it, after preprocessing. Call it on the large stack.
pub(crate) fn check_glsl(source: &str) -> Result<(), Diagnostic> {
    let mut gauge = Gauge::new(source)?;
    check_preprocessor_input(source)?;
    // The parser reports the preprocessor's errors.
    for (count, token) in pp_rs::pp::Preprocessor::new(source).map_while(Result::ok).enumerate() {
        let span = Span::new(token.location.start as usize, token.location.end as usize);
        if count == MAX_EXPANDED_TOKENS {
            return Err(exceeded(format!(
                "macros expand to more than {MAX_EXPANDED_TOKENS} tokens"
            ))
            .at(span));
        }
        gauge.step(glsl_mark(&token.value)).map_err(|error| error.at(span))?;
    }
    Ok(())
}

/// The preprocessor recurses too, over the arguments of macros and the operators of an `#if`.
///
/// Comments count here, so the bounds are loose: the exact ones follow on the tokens.
fn check_preprocessor_input(source: &str) -> Result<(), Diagnostic> {
    let (mut open, mut operators) = (0_u32, 0_u32);
    let (mut in_directive, mut before) = (false, b'\n');
    for (at, byte) in source.bytes().enumerate().filter(|&(_, byte)| byte != b'\r') {
        match byte {
            b'(' => open += 1,
            b')' => open = open.saturating_sub(1),
            b'#' => in_directive = true,
            b'\n' if before != b'\\' => (in_directive, operators) = (false, 0),
            b'!' | b'~' | b'+' | b'-' if in_directive => operators += 1,
            _ => {}
        }
        before = byte;
        let message = if open > MAX_OPERATORS {
            format!("brackets and braces are nested more than {MAX_BRACKETS} deep")
        } else if operators > MAX_OPERATORS {
            format!("a directive has more than {MAX_OPERATORS} operators")
        } else {
            continue;
        };
        return Err(exceeded(message).at(Span::new(at, at + 1)));
    }
    Ok(())
}

fn glsl_mark(token: &TokenValue) -> Mark {
    match token {
        TokenValue::Ident(word) => Mark::of_word(word.as_bytes()),
        TokenValue::Punct(Punct::LeftBrace) => Mark::OpenBrace,
        TokenValue::Punct(Punct::RightBrace) => Mark::CloseBrace,
        TokenValue::Punct(Punct::LeftParen | Punct::LeftBracket) => Mark::Open,
        TokenValue::Punct(Punct::RightParen) => Mark::Close,
        TokenValue::Punct(Punct::RightBracket) => Mark::CloseIndex,
        TokenValue::Punct(Punct::Comma) => Mark::Comma,
        TokenValue::Punct(Punct::Semicolon) => Mark::Semicolon,
        TokenValue::Punct(_) => Mark::Operator,
        _ => Mark::Other,
    }
}
