//! Runs the preprocessor's work once beforehand, on a budget.
//!
//! naga's preprocessor expands a macro's arguments and a directive's condition in full before it
//! gives out a token, so what it gives out cannot be counted in time. Faults are passed over here:
//! naga reports them.

use std::rc::Rc;

use ir_core::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::MAX_TOKENS;
use super::lines::{take_token, tokens};
use crate::error::Result;
use crate::limits::{MAX_BRACKETS, exceeded};

/// The preprocessor recurses over the tokens of a condition.
const MAX_DIRECTIVE_TOKENS: usize = 16_384;

/// Refuses a source whose macros would take too much time, memory or stack. `text` is the
/// source without its comments.
pub(super) fn rehearse(source: &str, text: &str, predefined: &[(&str, &str)]) -> Result<()> {
    let mut rehearsal = Rehearsal { rest: text, ..Rehearsal::default() };
    for &(name, value) in predefined {
        rehearsal.macros.insert(name, Rc::new(Macro { params: None, body: vec![value] }));
    }
    rehearsal.expand(Input { pending: Vec::new(), reads_source: true }, 0).map(drop).map_err(
        |error| {
            let start = rehearsal.cause.as_ptr().addr().saturating_sub(text.as_ptr().addr());
            let [start, end] =
                [start, start + rehearsal.cause.len()].map(|at| source.floor_char_boundary(at));
            error.at(Span::new(start, end))
        },
    )
}

struct Macro<'s> {
    /// The place of each parameter, unless the macro is used without parentheses.
    params: Option<FxHashMap<&'s str, usize>>,
    body: Vec<&'s str>,
}

/// How far a chain of `#if`, `#elif` and `#else` has come.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Seeking,
    Taken,
    Passed,
}

struct Input<'s> {
    /// The next token is last.
    pending: Vec<&'s str>,
    /// Whether the source follows them.
    reads_source: bool,
}

#[derive(Default)]
struct Rehearsal<'s> {
    line: &'s str,
    rest: &'s str,
    /// The macro or directive in the source that is being worked on.
    cause: &'s str,
    macros: FxHashMap<&'s str, Rc<Macro<'s>>>,
    /// A macro is not expanded within itself.
    expanding: FxHashSet<&'s str>,
    branches: Vec<Branch>,
    spent: usize,
}

impl<'s> Rehearsal<'s> {
    fn spend(&mut self, tokens: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(tokens);
        if self.spent > MAX_TOKENS {
            return Err(exceeded(format!("macros expand to more than {MAX_TOKENS} tokens")));
        }
        Ok(())
    }

    fn is_active(&self) -> bool {
        self.branches.last().is_none_or(|&branch| branch == Branch::Taken)
    }

    /// The next token, after following any directives before it.
    fn next(&mut self, input: &mut Input<'s>) -> Result<Option<&'s str>> {
        if !input.pending.is_empty() || !input.reads_source {
            return Ok(input.pending.pop());
        }
        loop {
            let token = take_token(&mut self.line);
            if token.is_some() || self.rest.is_empty() {
                return Ok(token);
            }
            let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            self.rest = rest;
            match line.trim_start().strip_prefix('#') {
                Some(directive) => self.directive(directive)?,
                None if self.is_active() => self.line = line,
                None => {}
            }
        }
    }

    fn directive(&mut self, mut line: &'s str) -> Result<()> {
        let Some(keyword) = take_token(&mut line) else { return Ok(()) };
        self.cause = keyword;
        let name = tokens(line).next().unwrap_or_default();
        let entered = |holds| if holds { Branch::Taken } else { Branch::Seeking };
        let branch = match keyword {
            "if" | "ifdef" | "ifndef" if !self.is_active() => Some(Branch::Passed),
            "if" => Some(entered(self.holds(line)?)),
            "ifdef" | "ifndef" => {
                Some(entered(self.macros.contains_key(name) == (keyword == "ifdef")))
            }
            "elif" | "else" => match self.branches.pop() {
                Some(Branch::Seeking) => Some(entered(keyword == "else" || self.holds(line)?)),
                _ => Some(Branch::Passed),
            },
            "endif" => self.branches.pop().and(None),
            _ if !self.is_active() => None,
            "define" => self.define(line).and(None),
            "undef" => self.macros.remove(name).and(None),
            "line" => self.expand_directive(tokens(line).collect()).map(|_| None)?,
            _ => None,
        };
        self.branches.extend(branch);
        Ok(())
    }

    fn define(&mut self, mut line: &'s str) -> Option<()> {
        let (name, mut params) = (take_token(&mut line)?, None);
        if let Some((list, body)) = line.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
            (params, line) = (Some(list.split(',').map(str::trim).zip(0..).collect()), body);
        }
        self.macros.insert(name, Rc::new(Macro { params, body: tokens(line).collect() }));
        Some(())
    }

    /// Whether a condition is true. Once it names no macro, naga's preprocessor can safely say.
    fn holds(&mut self, condition: &'s str) -> Result<bool> {
        let mut asks_if_defined = false;
        let answered = tokens(condition).filter_map(|token| match token {
            "defined" => {
                asks_if_defined = true;
                None
            }
            name if name != "(" && std::mem::take(&mut asks_if_defined) => {
                Some(if self.macros.contains_key(name) { "1" } else { "0" })
            }
            other => Some(other),
        });
        let plain = self.expand_directive(answered.collect())?.join(" ");
        let probe = format!("#if {plain}\nyes\n#endif\n");
        Ok(matches!(pp_rs::pp::Preprocessor::new(&probe).next(), Some(Ok(_))))
    }

    fn expand_directive(&mut self, tokens: Vec<&'s str>) -> Result<Vec<&'s str>> {
        let (written, before) = (tokens.len(), self.spent);
        let expanded = self.expand_alone(tokens, 0)?;
        if written + self.spent - before > MAX_DIRECTIVE_TOKENS {
            return Err(exceeded(format!(
                "a directive has more than {MAX_DIRECTIVE_TOKENS} tokens"
            )));
        }
        Ok(expanded)
    }

    fn expand_alone(&mut self, mut pending: Vec<&'s str>, depth: usize) -> Result<Vec<&'s str>> {
        if depth > MAX_BRACKETS {
            return Err(exceeded(format!("macro calls are nested more than {MAX_BRACKETS} deep")));
        }
        pending.reverse();
        self.expand(Input { pending, reads_source: false }, depth)
    }

    /// What an input expands to. That of the source itself is not kept.
    fn expand(&mut self, mut input: Input<'s>, depth: usize) -> Result<Vec<&'s str>> {
        // Each macro whose text is being read, and how many tokens are pending below that text.
        let (mut open, mut output) = (Vec::new(), Vec::new());
        loop {
            self.close(&mut open, &input);
            let Some(token) = self.next(&mut input)? else { return Ok(output) };
            if input.reads_source && open.is_empty() {
                self.cause = token;
            }
            let called =
                self.macros.get(token).filter(|_| !self.expanding.contains(token)).cloned();
            let arguments = match &called {
                Some(called) if called.params.is_some() => self.arguments(&mut input, &mut open)?,
                _ => Some(Vec::new()),
            };
            let Some((called, arguments)) = called.zip(arguments) else {
                output.extend((!input.reads_source).then_some(token));
                continue;
            };
            let expanded = arguments.into_iter().map(|tokens| self.expand_alone(tokens, depth + 1));
            let arguments = expanded.collect::<Result<Vec<_>>>()?;
            self.expanding.insert(token);
            open.push((token, input.pending.len()));
            let filled = called.body.iter().rev().map(|word| {
                let place = called.params.as_ref().and_then(|params| params.get(word));
                let argument = place.and_then(|&place| arguments.get(place));
                argument.map_or(std::slice::from_ref(word), Vec::as_slice)
            });
            self.spend(filled.clone().fold(0, |sum, text| text.len().max(1).saturating_add(sum)))?;
            input.pending.extend(filled.flat_map(|text| text.iter().rev()));
        }
    }

    /// Ends the macros whose text has all been read.
    fn close(&mut self, open: &mut Vec<(&'s str, usize)>, input: &Input<'s>) {
        while let Some((name, _)) = open.pop_if(|&mut (_, below)| below >= input.pending.len()) {
            self.expanding.remove(name);
        }
    }

    /// The arguments as they are written, if a list of them comes next.
    fn arguments(
        &mut self,
        input: &mut Input<'s>,
        open: &mut Vec<(&'s str, usize)>,
    ) -> Result<Option<Vec<Vec<&'s str>>>> {
        let (mut arguments, mut current, mut nesting) = (Vec::new(), Vec::new(), 0);
        loop {
            self.close(open, input);
            let Some(token) = self.next(input)? else { return Ok(None) };
            self.spend(1)?;
            match (token, nesting) {
                ("(", 0) => {}
                (_, 0) => {
                    input.pending.push(token);
                    return Ok(None);
                }
                (",", 1) => arguments.push(std::mem::take(&mut current)),
                (")", 1) => return Ok(Some(arguments.into_iter().chain([current]).collect())),
                _ => current.push(token),
            }
            nesting += i32::from(token == "(") - i32::from(token == ")");
        }
    }
}
