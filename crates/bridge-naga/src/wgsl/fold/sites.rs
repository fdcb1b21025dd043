//! Finds the constant expressions that naga leaves to run time or works out wrongly.

use std::ops::Range;

use super::functions::is_left_by_naga;
use super::syntax::{Role, Syntax, is_name};
use crate::wgsl::tokens::Token;

/// In the order in which they enclose one another where they start at the same token.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    /// `a && b` or `a || b` in brackets.
    ShortCircuit,
    /// What follows `>>`. naga shifts a negative abstract integer by 64 or more to 0, not to -1.
    ShiftCount,
    /// A call of a built-in function, with the member that is taken of `frexp` or `modf`.
    Call,
}

/// A quick look that spares most sources the search.
pub(super) fn may_lie_in(tokens: &[Token]) -> bool {
    let mut depth = 0;
    tokens.windows(2).any(|pair| match (pair[0].text, pair[1].text) {
        ("&", "&") | ("|", "|") | (">", ">") => true,
        (brace @ ("{" | "}"), _) => {
            depth += if brace == "{" { 1 } else { -1 };
            false
        }
        ("const", _) => depth > 0,
        (name, "(" | "<") => is_left_by_naga(name),
        _ => false,
    })
}

impl Syntax<'_, '_> {
    /// A quick look that spares most tokens the search for each kind of site.
    #[inline]
    pub fn may_start_site(&self, start: usize) -> bool {
        self.roles[start] != Role::RunTime
            && (matches!(self.text(start.wrapping_sub(1)).as_bytes(), [b'(' | b'[' | b',' | b'>'])
                || matches!(self.text(start + 1).as_bytes(), [b'(' | b'<']))
    }

    /// The tokens of the constant expression of this kind that starts at `start`.
    pub fn site(&self, kind: Kind, start: usize) -> Option<Range<usize>> {
        let end = match kind {
            Kind::ShortCircuit => self.short_circuit_end(start),
            Kind::ShiftCount => self.shift_count_end(start),
            Kind::Call => self.call_end(start),
        }?;
        (end <= self.tokens.len() && self.is_constant(start..end)).then_some(start..end)
    }

    fn short_circuit_end(&self, start: usize) -> Option<usize> {
        matches!(self.text(start.checked_sub(1)?), "(" | "[" | ",").then_some(())?;
        let (mut index, mut is_found) = (start, false);
        while self.text(index) != "," && self.partner(index).is_none_or(|other| other > index) {
            if *self.roles.get(index)? == Role::RunTime
                || matches!(self.text(index), ";" | ":" | "{")
            {
                return None;
            }
            is_found |= self.is_short_circuit(index);
            index = self.after(index);
        }
        is_found.then_some(index)
    }

    fn shift_count_end(&self, start: usize) -> Option<usize> {
        let left = start.checked_sub(3).filter(|left| self.is_operator(left + 1, [">", ">"]))?;
        let is_small = self.text(start).trim_end_matches('u').parse().is_ok_and(|n: u32| n < 64);
        if is_small || !self.is_constant(self.partner(left).unwrap_or(left).min(left)..left + 1) {
            return None;
        }
        let first = (start..).find(|&index| !matches!(self.text(index), "-" | "~"))?;
        let mut index = self.after(first);
        loop {
            index = match self.text(index) {
                "(" | "[" | "<" if self.partner(index).is_some() => self.after(index),
                "." if is_name(self.text(index + 1)) => index + 2,
                _ => return Some(index),
            };
        }
    }

    fn call_end(&self, start: usize) -> Option<usize> {
        let name = self.text(start);
        if !matches!(self.text(start + 1), "(" | "<")
            || self.roles[start] != Role::Plain
            || !is_left_by_naga(name)
        {
            return None;
        }
        let open = if name == "bitcast" { self.after(start + 1) } else { start + 1 };
        let end = self.partner(open).filter(|_| self.text(open) == "(")? + 1;
        match name {
            "frexp" | "modf" if self.text(end) == "." => Some(end + 2),
            _ => Some(end),
        }
    }

    /// Whether the `let` at `index` may take its value straight from a `const` of its function,
    /// which naga would no longer count as a constant from there on.
    pub fn is_let_of_local_constant(&self, index: usize) -> bool {
        let is_local = |role: &Role| matches!(role, Role::Constant { is_local: true, .. });
        let rest = (index + 2..self.tokens.len())
            .take_while(|&at| !matches!(self.text(at), ";" | "let"))
            .map(|at| self.roles[at]);
        self.text(index) == "let"
            && rest.clone().all(|role| role != Role::RunTime)
            && rest.into_iter().any(|role| is_local(&role))
    }
}
