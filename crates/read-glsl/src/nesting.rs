//! Bounds the depth of glslang's trees from above, token by token, before it recurses over them.

use crate::Result;
use crate::aggregates::Aggregates;
use crate::limits::{MAX_DECLARATIONS, MAX_DEPTH, MAX_NESTING, MAX_OPERATORS, exceeded};

/// What lies between a pair of brackets.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Contents {
    #[default]
    Statements,
    /// Arguments or initializers, whose commas are no operators.
    List,
    Expression,
}

#[derive(Default)]
struct Level {
    contents: Contents,
    /// The control keywords of the statement being read.
    chain: u32,
    unclosed_dos: u32,
    operators_before: u32,
    most_operators: u32,
}

#[derive(Default)]
pub(crate) struct Gauge<'a> {
    level: Level,
    outer: Vec<Level>,
    nesting: u32,
    operators: u32,
    declarations: u32,
    /// A statement has just ended, unless `else` or the `while` of a `do` carries it on.
    ended: bool,
    previous: &'a str,
    aggregates: Aggregates<'a>,
}

impl<'a> Gauge<'a> {
    pub fn step(&mut self, token: &'a str) -> Result<()> {
        let previous = std::mem::replace(&mut self.previous, token);
        self.aggregates.step(previous, token)?;
        let continues_do = self.ended && token == "while" && self.level.unclosed_dos > 0;
        if std::mem::take(&mut self.ended) && token != "else" && !continues_do {
            self.nesting -= std::mem::take(&mut self.level.chain);
        }
        let contents = self.level.contents;
        match token.as_bytes() {
            b"(" if is_callee(previous) => self.open(Contents::List),
            b"{" if previous == "=" || contents == Contents::List => self.open(Contents::List),
            b"{" => self.open(Contents::Statements),
            b"(" | b"[" => self.open(Contents::Expression),
            b"}" if contents == Contents::Statements => {
                self.close();
                self.end_statement();
            }
            b")" | b"]" | b"}" => {
                self.close();
                self.operators += u32::from(token == "]");
            }
            b";" if contents == Contents::Statements => self.end_statement(),
            b"," if contents != Contents::List => self.operators += 1,
            b"," | b";" => {
                self.level.most_operators = self.level.most_operators.max(self.operators);
                self.operators = self.level.operators_before;
            }
            b"while" if continues_do => self.level.unclosed_dos -= 1,
            b"if" | b"for" | b"switch" | b"while" | b"do" => {
                self.level.unclosed_dos += u32::from(token == "do");
                self.level.chain += 1;
                self.nesting += 1;
                self.operators = self.level.operators_before;
            }
            [.., last] if last.is_ascii_alphanumeric() || *last == b'_' => return Ok(()),
            [first, ..] if first.is_ascii_digit() => return Ok(()),
            _ => self.operators += 1,
        }
        self.check()
    }

    fn open(&mut self, contents: Contents) {
        if contents == Contents::Statements {
            self.operators = 0;
        }
        let inner = Level { contents, operators_before: self.operators, ..Level::default() };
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

    fn check(&self) -> Result<()> {
        Err(if self.operators > MAX_OPERATORS {
            exceeded(format!("an expression has more than {MAX_OPERATORS} operators"))
                .with_help("split it into several statements")
        } else if self.outer.len() > MAX_DEPTH {
            exceeded(format!("brackets and braces are nested more than {MAX_DEPTH} deep"))
        } else if self.nesting > MAX_NESTING {
            exceeded(format!("statements are nested more than {MAX_NESTING} deep"))
                .with_help("each `else if` counts as one level; a `switch` has no such limit")
        } else if self.declarations > MAX_DECLARATIONS {
            exceeded(format!("the source has more than {MAX_DECLARATIONS} declarations"))
        } else {
            return Ok(());
        })
    }
}

/// Whether a parenthesis after this token opens a list of arguments or parameters.
fn is_callee(token: &str) -> bool {
    let is_keyword =
        matches!(token, "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "return");
    !is_keyword && token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == ']')
}
