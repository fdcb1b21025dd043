//! Replaces the constant expressions that naga cannot work out by their values.
//!
//! naga refuses them in a `const`. In a function it leaves them to run time, and so gives 32 bits to
//! the abstract numbers around them: `f32(1 << bitcast<u32>(31i))` comes out negative. Each is put
//! in a small shader, a probe, with the declarations that it needs. naga parses that, which checks
//! its types and works out its operands. What is invalid stays as it is, for naga to report.

mod functions;
mod probe;
mod sites;
mod syntax;
mod value;

use std::ops::Range;

use ir_core::Span;
use naga::MathFunction;
use rustc_hash::{FxHashMap, FxHashSet};

use self::probe::Probe;
use self::sites::Kind;
use self::syntax::{Role, Syntax};
use self::value::Value;
use super::edits::Edits;
use super::tokens::Token;
use crate::error::{Result, unsupported};
use crate::limits::exceeded;

const MAX_NESTED: u32 = 190;
const MAX_PROBED_BYTES: usize = 32 << 20;

/// What to change in the source that has these tokens.
pub(super) fn constants(tokens: &[Token]) -> Result<Edits> {
    if !sites::may_lie_in(tokens) {
        return Ok(Edits::default());
    }
    let syntax = Syntax::new(tokens);
    let mut folder =
        Folder { syntax: &syntax, values: FxHashMap::default(), depth: 0, probed_bytes: 0 };
    let (mut edits, mut index) = (Edits::default(), 0);
    while let Some(token) = tokens.get(index) {
        if syntax.may_start_site(index)
            && let Some((end, value)) = folder.folded(index, None)?
        {
            edits.replace(token.start..tokens[end - 1].range().end, value);
            index = end;
            continue;
        }
        if syntax.is_let_of_local_constant(index) {
            edits.replace(token.range(), "var");
        }
        index += 1;
    }
    Ok(edits)
}

struct Folder<'a, 's> {
    syntax: &'a Syntax<'a, 's>,
    /// By first token. None also while a value is being worked out, as constants may form a cycle.
    values: FxHashMap<(usize, Kind), Option<String>>,
    depth: u32,
    probed_bytes: usize,
}

/// The declarations that a probe needs, by their first tokens.
#[derive(Default)]
struct Needs {
    seen: FxHashSet<u32>,
    unwritten: Vec<u32>,
}

impl Folder<'_, '_> {
    /// The end and the value of the widest expression at `start` that lies within one of kind `outer`.
    fn folded(&mut self, start: usize, outer: Option<Kind>) -> Result<Option<(usize, String)>> {
        for kind in [Kind::ShortCircuit, Kind::ShiftCount, Kind::Call] {
            if Some(kind) > outer
                && let Some(site) = self.syntax.site(kind, start)
            {
                if !self.values.contains_key(&(start, kind)) {
                    self.values.insert((start, kind), None);
                    self.depth += 1;
                    let text = self.spelled(kind, site.clone())?;
                    self.depth -= 1;
                    self.values.insert((start, kind), text);
                }
                if let Some(text) = &self.values[&(start, kind)] {
                    return Ok(Some((site.end, text.clone())));
                }
            }
        }
        Ok(None)
    }

    fn place(&self, site: &Range<usize>) -> Span {
        let tokens = self.syntax.tokens;
        Span::new(tokens[site.start].start, tokens[site.end - 1].range().end)
    }

    /// The value of an expression as WGSL.
    fn spelled(&mut self, kind: Kind, site: Range<usize>) -> Result<Option<String>> {
        let place = self.place(&site);
        if self.depth > MAX_NESTED {
            let message =
                format!("constant calls depend on one another more than {MAX_NESTED} deep");
            return Err(exceeded(message).at(place));
        }
        let Some(value) = self.evaluate(kind, site)? else { return Ok(None) };
        let Some(lanes) = value.literals() else { return Ok(None) };
        let names = value.constructors();
        match names.iter().find(|name| !self.syntax.declares(name)) {
            Some(name) => Ok(Some(format!("{name}({lanes})"))),
            None => {
                let what = format!("this constant, in a shader that declares `{}`,", names[0]);
                Err(unsupported(what).at(place))
            }
        }
    }

    fn evaluate(&mut self, kind: Kind, site: Range<usize>) -> Result<Option<Value>> {
        let probe = self.probe(site.clone(), Some(kind))?;
        Ok(match (kind, self.syntax.text(site.start)) {
            (Kind::ShortCircuit, _) => probe.constant(""),
            (Kind::ShiftCount, _) => probe
                .constant("* 1u")
                .filter(|count| count.lanes.iter().any(|&lane| lane > 63.0))
                .map(|count| Value::new(count.scalar, count.lanes.iter().map(|n| n.min(63.0)))),
            (Kind::Call, "bitcast") => probe.call().or_else(|| probe.with_signed_operand()?.call()),
            (Kind::Call, "ldexp") => match self.abstract_operands(&site)? {
                Some(operands) => functions::apply(MathFunction::Ldexp, &operands),
                None => probe.call(),
            },
            (Kind::Call, name @ ("distance" | "faceForward" | "reflect" | "refract")) => {
                let operands = self.abstract_operands(&site)?;
                operands.and_then(|operands| functions::geometric(name, &operands))
            }
            (Kind::Call, "frexp" | "modf") => self.split(site, &probe)?,
            (Kind::Call, _) => probe.call(),
        })
    }

    /// A member of `frexp` or `modf`. Their struct has no constructor, so as a whole it is left to
    /// run time, where that changes nothing.
    fn split(&mut self, site: Range<usize>, probe: &Probe) -> Result<Option<Value>> {
        let (name, last) = (self.syntax.text(site.start), self.syntax.text(site.end - 1));
        let operands = self.abstract_operands(&site)?.or_else(|| Some(probe.math()?.1));
        let Some([operand]) = operands.as_deref() else { return Ok(None) };
        if last != ")" {
            return Ok(functions::split(name, operand, last));
        }
        let is_stored = self.syntax.text(site.start.wrapping_sub(1)) == "="
            && self.syntax.text(site.end) == ";";
        if is_stored && functions::splits_alike_in_f32(name, operand) {
            return Ok(None);
        }
        let error = unsupported(format!("the whole result of `{name}` on this constant"));
        Err(error.at(self.place(&site)).with_help(format!("take a member: `{name}(x).fract`")))
    }

    /// The operands of a call, if the first is abstract. naga would round it to `f32`.
    fn abstract_operands(&mut self, call: &Range<usize>) -> Result<Option<Vec<Value>>> {
        let mut operands = Vec::new();
        for argument in self.syntax.arguments(call.start + 1) {
            let is_exponent = self.syntax.text(call.start) == "ldexp" && !operands.is_empty();
            let conversion = if is_exponent { "* 1i" } else { "* 1.0" };
            operands.push(self.probe(argument, None)?.unconverted(conversion));
        }
        let operands: Option<Vec<_>> = operands.into_iter().collect();
        Ok(operands.filter(|all| all.first().is_some_and(Value::is_abstract)))
    }

    fn probe(&mut self, site: Range<usize>, kind: Option<Kind>) -> Result<Probe> {
        let mut needs = Needs::default();
        let expression = self.text(site.clone(), kind, &mut needs)?;
        let mut declarations = String::new();
        while let Some(keyword) = needs.unwritten.pop() {
            let tokens = self.syntax.declaration(keyword as usize);
            declarations += &self.text(tokens, None, &mut needs)?;
        }
        self.probed_bytes += declarations.len() + expression.len();
        if self.probed_bytes > MAX_PROBED_BYTES {
            let most = MAX_PROBED_BYTES >> 20;
            let message = format!("constant calls depend on more than {most} MiB of text in all");
            return Err(exceeded(message).at(self.place(&site)));
        }
        Ok(Probe { declarations, expression })
    }

    /// Tokens as a probe has them: folded, and with a name for each declaration that no other has.
    fn text(
        &mut self,
        tokens: Range<usize>,
        outer: Option<Kind>,
        needs: &mut Needs,
    ) -> Result<String> {
        let all = self.syntax.tokens;
        let (mut text, mut index) = (String::new(), tokens.start);
        while index < tokens.end {
            if index > tokens.start && all[index - 1].range().end < all[index].start {
                text.push(' ');
            }
            if let Some((end, value)) =
                self.folded(index, outer.filter(|_| index == tokens.start))?
            {
                text += &value;
                index = end;
                continue;
            }
            if let Role::Constant { keyword, .. } = self.syntax.roles[index] {
                needs.unwritten.extend(needs.seen.insert(keyword).then_some(keyword));
                text += &format!("declared{keyword}");
            } else {
                text += all[index].text;
            }
            index += 1;
        }
        Ok(text)
    }
}
