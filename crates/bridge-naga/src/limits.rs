//! Limits on the size and nesting of shader text, checked before naga recurses over it.

use ir_core::Diagnostic;

const MAX_SOURCE_BYTES: usize = 32 << 20;
const MAX_DECLARATIONS: u32 = 250_000;
/// Parentheses, square brackets and braces together.
pub(crate) const MAX_BRACKETS: usize = 190;
/// Brackets plus `if`s and loops, where each `else if` lies inside the `if` before it.
const MAX_NESTING: u32 = 1_000;
/// Operator symbols on one path through an expression.
const MAX_OPERATORS: u32 = 16_384;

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
    /// Any symbol that has no mark of its own counts as an operator.
    pub fn of_symbol(symbol: &[u8]) -> Self {
        match symbol {
            b"{" => Self::OpenBrace,
            b"}" => Self::CloseBrace,
            b"(" | b"[" => Self::Open,
            b")" => Self::Close,
            b"]" => Self::CloseIndex,
            b"," => Self::Comma,
            b";" => Self::Semicolon,
            _ => Self::Operator,
        }
    }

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
