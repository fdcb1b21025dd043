//! Guards constant vectors that are built from smaller vectors against naga's evaluator.
//!
//! It counts a zero vector inside a vector as one component, so that `vec4f(vec2f(), 1, 2).y` is 1,
//! and its `select` and matrix arithmetic count any inner vector so. Where either could happen, `vec4f(a, b)` is respelled
//! `vec4f(select(a, a, true), select(b, b, true)).xyzw`: `select` spells out a zero, and the swizzle
//! leaves four scalars. All of it folds away.

use std::ops::Range;

use ir_core::{Diagnostic, Span};
use naga::keywords::wgsl::BUILTIN_IDENTIFIER_SET;
use rustc_hash::FxHashMap;

use super::tokens::{Token, closing_parenthesis};
use crate::limits::exceeded;

/// Each level doubles the text inside it.
const MAX_NESTED: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Declared<'s> {
    Constant,
    Struct,
    /// Of the type that starts with this word.
    Alias(&'s str),
    Function,
}

pub(super) struct Flattener<'t, 's> {
    source: &'s str,
    tokens: &'t [Token<'s>],
    declared: FxHashMap<&'s str, Declared<'s>>,
    /// The fault may lie outside a constructor's own text: in a named constant, or in a `select` or matrix of it.
    guards_all: bool,
}

impl<'t, 's> Flattener<'t, 's> {
    /// None for a source with no zero value and no `select` or matrix of constants, as most are.
    pub fn if_needed(source: &'s str, tokens: &'t [Token<'s>]) -> Option<Self> {
        let mut this = Self { source, tokens, declared: FxHashMap::default(), guards_all: false };
        let (mut miscounting, mut empty_calls, mut in_constant) = (Vec::new(), Vec::new(), false);
        for (index, window) in tokens.windows(3).enumerate() {
            let name = window[1].text;
            match window[0].text {
                "const" => {
                    in_constant = true;
                    this.declared.entry(name).or_insert(Declared::Constant);
                }
                ";" => in_constant = false,
                "fn" => _ = this.declared.insert(name, Declared::Function),
                "struct" => _ = this.declared.insert(name, Declared::Struct),
                "alias" => {
                    _ = this.declared.insert(name, Declared::Alias(tokens.get(index + 3)?.text))
                }
                "select" if name == "(" => miscounting.push(index + 1),
                callee if is_matrix(callee) && name == "<" => {
                    miscounting.extend(after_template(tokens, index))
                }
                callee if is_matrix(callee) && name == "(" && window[2].text != ")" => {
                    miscounting.push(index + 1)
                }
                callee if name == "(" && window[2].text == ")" => {
                    empty_calls.push((callee, in_constant))
                }
                _ => {}
            }
        }
        let has_matrix_alias =
            this.declared.values().any(|kind| matches!(kind, Declared::Alias(of) if is_matrix(of)));
        let miscounts = has_matrix_alias
            || miscounting.into_iter().any(|open| this.constant_call_end(open).is_some());
        this.guards_all = miscounts || empty_calls.iter().any(|&(_, in_constant)| in_constant);
        let is_type = |callee: &str| {
            !callee.ends_with("Barrier") && this.declared.get(callee) != Some(&Declared::Function)
        };
        (this.guards_all || empty_calls.iter().any(|&(callee, _)| is_type(callee))).then_some(this)
    }

    /// If a constructor that needs guarding starts at token `start`, its last token and its new text.
    pub fn flattened(&self, start: usize) -> Result<Option<(usize, String)>, Diagnostic> {
        self.flattened_within(start, 0)
    }

    fn flattened_within(
        &self,
        start: usize,
        depth: u32,
    ) -> Result<Option<(usize, String)>, Diagnostic> {
        let Some((size, open, close)) = self.constant_vector(start) else { return Ok(None) };
        let arguments = self.arguments(open + 1..close);
        let holds_zero = self.tokens[open..close]
            .windows(2)
            .any(|pair| pair[0].text == "(" && pair[1].text == ")");
        if !(2..size).contains(&arguments.len()) || !(holds_zero || self.guards_all) {
            return Ok(None);
        }
        let place = Span::new(self.tokens[start].start, self.tokens[close].range().end);
        if self.declared.contains_key("select") {
            let what = "a constant vector built from vectors, in a shader that declares `select`";
            return Err(crate::error::unsupported(what).at(place));
        }
        if depth == MAX_NESTED {
            return Err(exceeded(format!(
                "constant vectors are built from vectors more than {MAX_NESTED} deep"
            ))
            .at(place));
        }
        let mut text = self.source[self.tokens[start].start..=self.tokens[open].start].to_owned();
        for argument in arguments {
            let argument = self.text(argument, depth + 1)?;
            text += &format!("select(({argument}), ({argument}), true),");
        }
        Ok(Some((close, format!("{text}).{}", &"xyzw"[..size]))))
    }

    /// The text of some tokens, with the constructors in it guarded.
    fn text(&self, tokens: Range<usize>, depth: u32) -> Result<String, Diagnostic> {
        let (mut text, mut copied, mut index) =
            (String::new(), self.tokens[tokens.start].start, tokens.start);
        while index < tokens.end {
            if let Some((last, guarded)) = self.flattened_within(index, depth)? {
                text.extend([&self.source[copied..self.tokens[index].start], &guarded]);
                (copied, index) = (self.tokens[last].range().end, last);
            }
            index += 1;
        }
        Ok(text + &self.source[copied..self.tokens[tokens.end - 1].range().end])
    }

    /// The size and the parentheses of a vector constructor whose arguments look constant.
    fn constant_vector(&self, start: usize) -> Option<(usize, usize, usize)> {
        let open = match self.tokens.get(start + 1)?.text {
            "(" => start + 1,
            "<" => after_template(self.tokens, start)?,
            _ => return None,
        };
        let mut name = self.tokens[start].text;
        // Bounded, as aliases may form a cycle, which naga reports.
        for _ in 0..=self.declared.len() {
            match self.declared.get(name) {
                Some(&Declared::Alias(target)) => name = target,
                Some(_) => return None,
                None => return Some((vector_size(name)?, open, self.constant_call_end(open)?)),
            }
        }
        None
    }

    /// The `)` for the `(` at `open`, if only constants, types and pure functions are named between them.
    ///
    /// A variable that hides a constant passes too. It is then read twice, which does no harm.
    fn constant_call_end(&self, open: usize) -> Option<usize> {
        let close = closing_parenthesis(self.tokens, open)?;
        let is_constant = |pair: &[Token]| match (pair[1].text, self.declared.get(pair[1].text)) {
            _ if pair[0].text == "." => true,
            (_, Some(declared)) => *declared != Declared::Function,
            (word, None) if word.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
                let generator = word.trim_end_matches(['f', 'h', 'i', 'u']);
                let is_predeclared = BUILTIN_IDENTIFIER_SET.contains(word)
                    || BUILTIN_IDENTIFIER_SET.contains(generator);
                matches!(word, "true" | "false") || (is_predeclared && !word.starts_with("atomic"))
            }
            (symbol, None) => !matches!(symbol, ":" | ";" | "{" | "}"),
        };
        self.tokens[open..close].windows(2).all(is_constant).then_some(close)
    }

    /// Splits tokens at the commas that no brackets or template list enclose.
    fn arguments(&self, tokens: Range<usize>) -> Vec<Range<usize>> {
        let (mut arguments, mut start, mut closers) = (Vec::new(), tokens.start, Vec::new());
        for index in tokens.clone() {
            match self.tokens[index].text {
                "(" => closers.push(")"),
                "[" => closers.push("]"),
                "<" if !self.declared.contains_key(self.tokens[index - 1].text)
                    && takes_template(self.tokens[index - 1].text) =>
                {
                    closers.push(">")
                }
                "," if closers.is_empty() => {
                    arguments.push(std::mem::replace(&mut start, index + 1)..index)
                }
                text => _ = closers.pop_if(|closer| *closer == text),
            }
        }
        arguments.push(start..tokens.end);
        arguments.pop_if(|last| last.start == last.end);
        // An empty argument is a syntax error, for naga to report.
        if arguments.iter().any(Range::is_empty) { Vec::new() } else { arguments }
    }
}

/// The token after the `<T>` or `<T,>` that follows the name at `start`.
fn after_template(tokens: &[Token], start: usize) -> Option<usize> {
    let close = start + 3 + usize::from(tokens.get(start + 3)?.text == ",");
    (tokens.get(close)?.text == ">").then_some(close + 1)
}

fn vector_size(name: &str) -> Option<usize> {
    match name.strip_suffix(['f', 'h', 'i', 'u']).unwrap_or(name) {
        "vec3" => Some(3),
        "vec4" => Some(4),
        _ => None,
    }
}

fn is_matrix(name: &str) -> bool {
    matches!(
        name.as_bytes(),
        [b'm', b'a', b't', b'2'..=b'4', b'x', b'2'..=b'4']
            | [b'm', b'a', b't', _, b'x', _, b'f' | b'h']
    )
}

fn takes_template(name: &str) -> bool {
    matches!(name, "array" | "bitcast" | "vec2" | "vec3" | "vec4") || is_matrix(name)
}
