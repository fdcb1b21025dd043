//! The parser's state, and the small steps that every part of the grammar uses.

use std::str::FromStr;

use ir_core::{Const, Diagnostic, External, Func, Global, Module, Override, Span, Type};
use rustc_hash::FxHashMap;

use crate::lexer::{Kind, Token, syntax};

pub type Parsed<T> = Result<T, Diagnostic>;

/// What a name after `@` or `$` stands for.
#[derive(Clone, Copy)]
pub enum Item {
    Const(Const),
    External(External),
    Func(Func),
    Global(Global),
    Override(Override),
    Struct(Type),
}

impl Item {
    pub fn is_function(self) -> bool {
        matches!(self, Self::Func(_) | Self::External(_))
    }
}

pub struct Parser<'a> {
    pub tokens: Vec<Token<'a>>,
    pub module: Module,
    items: FxHashMap<&'a str, Item>,
    /// Every override of the file, since a struct that one sizes is printed before it.
    pub overrides: FxHashMap<&'a str, Override>,
    at: usize,
    last_byte: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &str, tokens: Vec<Token<'a>>) -> Self {
        let last_byte = text.trim_end().len();
        Self {
            tokens,
            module: Module::new(),
            items: FxHashMap::default(),
            overrides: FxHashMap::default(),
            at: 0,
            last_byte,
        }
    }

    pub fn peek_at(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> Token<'a> {
        self.peek_at(0)
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    /// From the start of `first` to the end of the latest token.
    pub fn span_from(&self, first: Token<'_>) -> Span {
        let last = self.tokens[self.at.saturating_sub(1)];
        Span::new(first.start, last.start + last.text.len())
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let token = self.peek();
        let (found, span) = match token.kind {
            Kind::End => ("the end of the file".into(), Span::new(self.last_byte, self.last_byte)),
            Kind::Newline => ("the end of the line".into(), token.span()),
            _ => (format!("`{}`", token.text), token.span()),
        };
        syntax(format!("expected {what}, found {found}"), span)
    }

    /// Takes the next token if it is this keyword or mark.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn take(&mut self, kind: Kind, what: &str) -> Parsed<Token<'a>> {
        if self.peek().kind == kind { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub fn skip_newlines(&mut self) {
        while self.eat("\n") {}
    }

    /// Requires that nothing but a closing brace follows on this line.
    pub fn end_line(&mut self) -> Parsed<()> {
        match self.peek().kind {
            Kind::Newline | Kind::End | Kind::Mark('}') => Ok(()),
            _ => Err(self.expected("the end of the line")),
        }
    }

    /// Takes the next token if `known` makes something of it.
    pub fn eat_keyword<T>(&mut self, known: impl Fn(&str) -> Option<T>) -> Option<T> {
        known(self.peek().text).inspect(|_| _ = self.advance())
    }

    pub fn keyword<T>(&mut self, what: &str, known: impl Fn(&str) -> Option<T>) -> Parsed<T> {
        self.eat_keyword(known).ok_or_else(|| self.expected(what))
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        let what = format!("a number that fits {}", std::any::type_name::<T>());
        self.keyword(&what, |text| text.parse().ok())
    }

    /// `name(...)`, if it comes next.
    pub fn attribute<T>(
        &mut self,
        name: &str,
        inside: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        if !self.eat(name) {
            return Ok(None);
        }
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")").map(|()| Some(value))
    }

    /// One or more items with commas between.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items in parentheses.
    pub fn parenthesized<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let items = if self.peek().text == ")" { Vec::new() } else { self.list(item)? };
        self.expect(")").map(|()| items)
    }

    pub fn define(&mut self, symbol: Token<'a>, item: Item) -> Parsed<()> {
        self.items.insert(symbol.text, item).map_or(Ok(()), |_| Err(defined_twice(symbol)))
    }

    /// Takes a symbol, and gives what `pick` makes of the item that it names.
    pub fn item<T>(&mut self, what: &str, pick: impl Fn(Item) -> Option<T>) -> Parsed<T> {
        let token = self.peek();
        let item = self.items.get(token.text).copied();
        if item.is_none() && matches!(token.kind, Kind::Symbol('@' | '$')) {
            return Err(undefined(token));
        }
        self.keyword(what, |_| pick(item?))
    }

    pub fn func(&mut self) -> Parsed<Func> {
        self.item("a function", |item| if let Item::Func(func) = item { Some(func) } else { None })
    }

    /// A number, or an override that stands for one.
    pub fn count<T>(&mut self, fixed: fn(u32) -> T, overridden: fn(Override) -> T) -> Parsed<T> {
        if self.peek().kind == Kind::Number {
            return self.number().map(fixed);
        }
        if let Some(which) = self.overrides.get(self.peek().text).copied() {
            self.advance();
            return Ok(overridden(which));
        }
        self.item("a number or an override", |item| match item {
            Item::Override(which) => Some(overridden(which)),
            _ => None,
        })
    }
}

pub fn undefined(symbol: Token<'_>) -> Diagnostic {
    let message = format!("`{}` is not defined before this use", symbol.text);
    Diagnostic::error("undefined-name", message).at(symbol.span())
}

pub fn defined_twice(symbol: Token<'_>) -> Diagnostic {
    Diagnostic::error("defined-twice", format!("`{}` is defined twice", symbol.text))
        .at(symbol.span())
}
