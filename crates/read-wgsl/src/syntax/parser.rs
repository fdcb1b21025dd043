//! The parser's state: its place among the tokens, its depth, and the local scopes.

use std::ops::Range;

use bumpalo::Bump;
use ir_core::Span;

use super::ast::{Expr, Literal, Local, Statement, Unit, Word};
use super::lexer::{Lexed, lex};
use super::statement::Jumps;
use super::symbols::{Symbol, Symbols};
use super::token::{Kind, Token};
use crate::fault::{Fault, Result, invalid};
use crate::limits::{self, MAX_BRACKETS, MAX_NESTING, MAX_SOURCE_BYTES, exceeded};

/// Stops at the first fault: what follows a syntax error cannot be trusted.
pub fn parse<'a>(source: &'a str, arena: &'a Bump, strict: bool) -> Result<Unit<'a>> {
    if source.len() > MAX_SOURCE_BYTES {
        let message = format!("the source is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
        return Err(exceeded(Span::NONE, message));
    }
    let Lexed { tokens, numbers, symbols } = lex(source, strict)?;
    let parser = Parser {
        source,
        arena,
        token: tokens[0],
        tokens,
        at: 0,
        previous_end: 0,
        numbers,
        uses: vec![Use::default(); symbols.count()],
        symbols,
        brackets: 0,
        braces: 0,
        nesting: 0,
        operators: 0,
        scopes: Scopes::default(),
        jumps: Jumps::default(),
        declaration: 0,
        mentions: Vec::new(),
        open_exprs: Vec::new(),
        open_statements: Vec::new(),
    };
    parser.unit()
}

/// What a word means where the parser is.
#[derive(Clone, Copy, Default)]
pub struct Use {
    local: Option<Local>,
    /// The last declaration that mentioned it, counted from 1.
    mentioned_by: u32,
}

#[derive(Default)]
pub struct Scopes {
    /// Where each local of this function is declared.
    pub locals: Vec<Span>,
    /// The first local of the innermost scope.
    first: Local,
    /// Each name in scope, with the local that it hides.
    hidden: Vec<(Symbol, Option<Local>)>,
    /// In a continuing block, the locals that a `continue` jumps over, and that `continue`.
    pub bypassed: Vec<(Range<Local>, Span)>,
}

pub struct Parser<'a> {
    source: &'a str,
    pub arena: &'a Bump,
    tokens: Vec<Token>,
    pub at: usize,
    /// The next token.
    pub token: Token,
    previous_end: u32,
    pub numbers: Vec<Literal>,
    pub symbols: Symbols<'a>,
    uses: Vec<Use>,
    brackets: u32,
    pub braces: u32,
    nesting: u32,
    /// On the longest path through the expression so far.
    pub operators: u32,
    pub scopes: Scopes,
    pub jumps: Jumps,
    /// The declaration being read, counted from 1.
    pub declaration: u32,
    pub mentions: Vec<Word>,
    /// The items of the lists being read, innermost last.
    pub open_exprs: Vec<Expr<'a>>,
    pub open_statements: Vec<Statement<'a>>,
}

impl<'a> Parser<'a> {
    #[inline]
    pub fn advance(&mut self) -> Token {
        let taken = self.token;
        self.previous_end = taken.end;
        if let Some(&next) = self.tokens.get(self.at + 1) {
            (self.token, self.at) = (next, self.at + 1);
        }
        taken
    }

    /// The kind of the token after the next one.
    pub fn peek(&self) -> Kind {
        self.tokens.get(self.at + 1).map_or(Kind::End, |token| token.kind)
    }

    #[inline]
    pub fn eat(&mut self, kind: Kind) -> bool {
        let is_next = self.token.kind == kind;
        if is_next {
            self.advance();
        }
        is_next
    }

    #[inline]
    pub fn expect(&mut self, kind: Kind, wanted: &str) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    pub fn token_text(&self) -> &'a str {
        &self.source[self.token.start as usize..self.token.end as usize]
    }

    #[cold]
    pub fn expected(&self, wanted: &str) -> Fault {
        let found: String = self.token_text().chars().take(40).collect();
        let message = match self.token.kind {
            Kind::End => format!("expected {wanted}, but the source ends"),
            Kind::Reserved => format!("expected {wanted}, but `{found}` is a reserved word"),
            _ => format!("expected {wanted}, found `{found}`"),
        };
        let fault = invalid(self.token.span(), message);
        match self.token.kind {
            Kind::OpenTemplate | Kind::CloseTemplate => {
                fault.help("`a < b > c` is a template list; put a comparison in parentheses")
            }
            _ => fault,
        }
    }

    /// From `start` to the end of the last token taken.
    #[inline]
    pub fn since(&self, start: u32) -> Span {
        Span::new(start as usize, self.previous_end as usize)
    }

    #[inline]
    pub fn word(&mut self, wanted: &str) -> Result<Word> {
        if self.token.kind != Kind::Identifier {
            return Err(self.expected(wanted));
        }
        let token = self.advance();
        Ok(Word { symbol: Symbol(token.index), span: token.span() })
    }

    /// Reads what lies between a pair of brackets.
    #[inline]
    pub fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.brackets += 1;
        if self.brackets > MAX_BRACKETS {
            let message = format!("brackets and braces are nested more than {MAX_BRACKETS} deep");
            return Err(exceeded(self.token.span(), message));
        }
        let read = self.nested(inside);
        self.brackets -= 1;
        read
    }

    #[inline]
    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            let message = format!("statements are nested more than {MAX_NESTING} deep");
            return Err(exceeded(self.token.span(), message)
                .help("each `else if` counts as one level; a `switch` has no such limit"));
        }
        let read = limits::descend(self.nesting, || inside(self));
        self.nesting -= 1;
        read
    }

    pub fn next_local(&self) -> Local {
        self.scopes.locals.len() as Local
    }

    pub fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (first, hidden) = (self.scopes.first, self.scopes.hidden.len());
        self.scopes.first = self.next_local();
        let read = inside(self);
        for (symbol, outer) in self.scopes.hidden.drain(hidden..) {
            self.uses[symbol.index()].local = outer;
        }
        self.scopes.first = first;
        read
    }

    pub fn declare_local(&mut self, name: Word) -> Result<Local> {
        let local = self.next_local();
        let outer = self.uses[name.symbol.index()].local.replace(local);
        if let Some(twin) = outer.filter(|&outer| outer >= self.scopes.first) {
            return Err(self.redeclared(name, self.scopes.locals[twin as usize]));
        }
        self.scopes.locals.push(name.span);
        self.scopes.hidden.push((name.symbol, outer));
        self.symbols.declare_local(name.symbol);
        Ok(local)
    }

    pub fn redeclared(&self, name: Word, first: Span) -> Fault {
        let text = self.symbols.text(name.symbol);
        invalid(name.span, format!("`{text}` is declared twice in one scope"))
            .note(first, format!("`{text}` is first declared here"))
    }

    /// The local that a name means. Any other name becomes a mention.
    #[inline]
    pub fn resolve(&mut self, name: Word) -> Result<Option<Local>> {
        let known = &mut self.uses[name.symbol.index()];
        let Some(local) = known.local else {
            if std::mem::replace(&mut known.mentioned_by, self.declaration) != self.declaration {
                self.mentions.push(name);
            }
            return Ok(None);
        };
        if let Some(&(_, jump)) = self.scopes.bypassed.iter().find(|it| it.0.contains(&local)) {
            let text = self.symbols.text(name.symbol);
            let message = format!("this `continue` jumps over the declaration of `{text}`");
            return Err(invalid(jump, message)
                .note(name.span, format!("the continuing block uses `{text}` here")));
        }
        Ok(Some(local))
    }
}
