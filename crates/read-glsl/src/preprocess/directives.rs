//! The lines that start with `#`.

use std::rc::Rc;

use ir_core::Span;

use super::lexer::{Kind, Token};
use super::macros::Macro;
use super::{Preprocessor, condition};
use crate::limits::{
    MAX_CONDITION_TOKENS, MAX_DEPTH, MAX_INCLUDES, MAX_TESTED_EXTENSIONS, exceeded,
};
use crate::messages::invalid;
use crate::{Include, Result, glslang};

/// A chain of `#if`, `#elif` and `#else` that has not reached its `#endif`.
pub(super) struct Conditional {
    state: Branch,
    has_else: bool,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Seeking,
    Taken,
    Passed,
}

const BUILT_IN: [&str; 3] = ["__LINE__", "__FILE__", "__VERSION__"];

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn is_active(&self) -> bool {
        self.conditionals.last().is_none_or(|open| open.state == Branch::Taken)
    }

    /// Follows the directive after a `#`, and reads its whole line.
    pub(super) fn directive(&mut self, keyword: Token<'a>) -> Result<()> {
        if keyword.text == "include" && self.is_active() {
            return self.include();
        }
        let rest = self.file.lexer.rest_of_line()?;
        match keyword.text {
            "if" | "ifdef" | "ifndef" => {
                let state =
                    if self.is_active() { self.enter(keyword, &rest)? } else { Branch::Passed };
                self.conditionals.push(Conditional { state, has_else: false, span: keyword.span });
            }
            "elif" | "else" | "endif" => self.next_branch(keyword, &rest)?,
            _ if !self.is_active() => {}
            "define" => self.define(&rest)?,
            "undef" => _ = self.macros.remove(only_name(&rest)?),
            "line" => self.renumber(&rest)?,
            "error" => return Err(invalid(format!("#error {}", spelled(&rest)))),
            "version" => self.output.set_version(keyword, &rest)?,
            "pragma" if spelled(&rest) == "once" => {
                _ = self.read_once.insert(self.file.lexer.start)
            }
            "pragma" | "extension" => self.output.add_directive(keyword, &rest)?,
            other => return Err(invalid(format!("`#{other}` is no directive of GLSL"))),
        }
        Ok(())
    }

    fn next_branch(&mut self, keyword: Token<'a>, rest: &[Token<'a>]) -> Result<()> {
        let Some(mut open) = self.conditionals.pop() else {
            return Err(invalid(format!("this `#{}` has no `#if`", keyword.text)));
        };
        if keyword.text != "elif" {
            expect_end(rest)?;
        }
        if keyword.text == "endif" {
            return Ok(());
        } else if std::mem::replace(&mut open.has_else, keyword.text == "else") {
            return Err(invalid(format!("this `#{}` follows an `#else`", keyword.text)));
        }
        open.state = match open.state {
            Branch::Seeking => self.enter(keyword, rest)?,
            _ => Branch::Passed,
        };
        self.conditionals.push(open);
        Ok(())
    }

    fn enter(&mut self, keyword: Token<'a>, rest: &[Token<'a>]) -> Result<Branch> {
        let holds = match keyword.text {
            "else" => true,
            "ifdef" => self.is_defined(only_name(rest)?)?,
            "ifndef" => !self.is_defined(only_name(rest)?)?,
            _ => {
                let mut tokens = &self.expand_condition(rest)?[..];
                let value = condition::evaluate(&mut tokens)?;
                expect_end(tokens).map(|()| value != 0)?
            }
        };
        Ok(if holds { Branch::Taken } else { Branch::Seeking })
    }

    /// Answers each `defined`, and expands the macros, glslang's among them.
    fn expand_condition(&mut self, mut rest: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        let truth = |holds, token: Token<'a>| Token {
            text: if holds { "1" } else { "0" },
            kind: Kind::Number,
            ..token
        };
        let mut answered = Vec::new();
        while let Some(&token) = rest.split_off_first() {
            if token.text != "defined" {
                answered.push(token);
                continue;
            }
            let name;
            (name, rest) = match rest {
                [open, name, close, rest @ ..] if (open.text, close.text) == ("(", ")") => {
                    (std::slice::from_ref(name), rest)
                }
                _ => rest.split_at(rest.len().min(1)),
            };
            answered.push(truth(self.is_defined(only_name(name)?)?, token));
        }
        let mut tokens = self.expand(&answered, 1)?;
        if tokens.len() > MAX_CONDITION_TOKENS {
            let message = format!("a directive has more than {MAX_CONDITION_TOKENS} tokens");
            return Err(exceeded(message));
        }
        for token in &mut tokens {
            if self.is_predefined(token.text)? {
                *token = truth(true, *token);
            }
        }
        Ok(tokens)
    }

    fn is_defined(&mut self, name: &'a str) -> Result<bool> {
        Ok(self.macros.contains_key(name)
            || BUILT_IN.contains(&name)
            || name == "VULKAN"
            || self.is_predefined(name)?)
    }

    /// Whether it names an extension, a profile or a stage that glslang defines. Each is 1.
    fn is_predefined(&mut self, name: &'a str) -> Result<bool> {
        if !name.starts_with("GL_") {
            return Ok(false);
        } else if let Some(&known) = self.predefined.get(name) {
            return Ok(known);
        } else if self.predefined.len() == MAX_TESTED_EXTENSIONS {
            let message = format!("more than {MAX_TESTED_EXTENSIONS} `GL_` macros are tested");
            return Err(exceeded(message));
        }
        let answer = glslang::predefines(name, self.output.version_line(), self.output.stage())?;
        self.predefined.insert(name, answer);
        Ok(answer)
    }

    /// The value of a name that is no macro of the user's.
    pub(super) fn built_in(&self, token: Token<'a>) -> Token<'a> {
        let value = match token.text {
            "__LINE__" => self.file.lexer.line() as i64 + self.file.line_shift,
            "__FILE__" => self.file.number.into(),
            "__VERSION__" => self.output.version().into(),
            "VULKAN" => 100,
            _ => return token,
        };
        Token { text: self.arena.alloc_str(&value.to_string()), kind: Kind::Number, ..token }
    }

    fn define(&mut self, rest: &[Token<'a>]) -> Result<()> {
        let (first, rest) = rest.split_at(rest.len().min(1));
        let (name, new) = (only_name(first)?, Rc::new(Macro::parse(rest)?));
        if name == "defined" || BUILT_IN.contains(&name) {
            return Err(invalid(format!("`{name}` cannot be defined")).at(first[0].span));
        }
        match self.macros.insert(name, Rc::clone(&new)) {
            Some(old) if !old.is_same(&new) => {
                Err(invalid(format!("the macro `{name}` is already defined, as something else"))
                    .at(first[0].span)
                    .with_help("put `#ifndef` around a default, or `#undef` the macro first"))
            }
            _ => Ok(()),
        }
    }

    /// `#line` changes `__LINE__` and `__FILE__`. Messages show where the text really is.
    fn renumber(&mut self, rest: &[Token<'a>]) -> Result<()> {
        let mut tokens = &self.expand_condition(rest)?[..];
        // Before GLSL 3.30, the number is that of the directive's own line.
        let next =
            i64::from(condition::evaluate(&mut tokens)?) + i64::from(self.output.version() < 300);
        self.file.line_shift = next - 1 - self.file.lexer.line() as i64;
        match tokens.first().map(|token| token.kind) {
            Some(Kind::Text) => tokens = &tokens[1..],
            Some(_) => self.file.number = condition::evaluate(&mut tokens)?,
            None => {}
        }
        expect_end(tokens)
    }

    fn include(&mut self) -> Result<()> {
        let header = self.file.lexer.header_name()?;
        let header = header.ok_or_else(|| invalid("`#include` takes \"a file\" or <a file>"))?;
        expect_end(&self.file.lexer.rest_of_line()?)?;
        self.open_header(header.text).map_err(|error| error.at(header.span))
    }

    fn open_header(&mut self, header: &str) -> Result<()> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            return Err(exceeded(format!("there are more than {MAX_INCLUDES} includes")));
        }
        let open = self.includers.iter().chain([&self.file]);
        let includers: &[usize] = &open.map(|file| file.lexer.start).collect::<Vec<_>>();
        let (name, is_quoted) = (&header[1..header.len() - 1], header.starts_with('"'));
        let file = (self.find)(Include { name, is_quoted, includers })?;
        if self.read_once.contains(&file.start) {
            return Ok(());
        } else if includers.len() > MAX_DEPTH {
            let error = exceeded(format!("includes are nested more than {MAX_DEPTH} deep"));
            return Err(match includers.contains(&file.start) {
                true => {
                    error.with_help(format!("`{name}` includes itself: give it `#pragma once`"))
                }
                false => error,
            });
        }
        let outer = self.open(&file)?;
        self.includers.push(outer);
        Ok(())
    }
}

fn only_name<'a>(tokens: &[Token<'a>]) -> Result<&'a str> {
    match tokens {
        [name, rest @ ..] if name.kind == Kind::Word => expect_end(rest).map(|()| name.text),
        _ => {
            let span = tokens.first().map(|token| token.span).unwrap_or_default();
            Err(invalid("expected the name of a macro").at(span))
        }
    }
}

fn expect_end(tokens: &[Token<'_>]) -> Result<()> {
    let Some(extra) = tokens.first() else { return Ok(()) };
    Err(invalid(format!("expected the end of the directive, found `{}`", extra.text))
        .at(extra.span))
}

pub(super) fn spelled(tokens: &[Token<'_>]) -> String {
    let parts = tokens.iter().flat_map(|it| [if it.follows_space { " " } else { "" }, it.text]);
    parts.collect::<String>().trim_start().into()
}
