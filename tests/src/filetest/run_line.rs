//! `// run:` lines, which say what the interpreter must give.
//!
//! ```text
//! @total([3, 5, 7, 11], 3) == 15
//! @main() groups(2) with @in = [1, 2], @out = [0; 2] gives @out == [2, 4]
//! @smooth([1, 2, 3] origin(1), [0, 0]) domain(2, 1, 1) gives %out == [3, 5]
//! @divide(7) with @scale = 0 faults out-of-bounds
//! ```
//!
//! Values are [`Literal`]s. In an expected one, `_` matches anything and `nan` any NaN.

use ir_core::{Diagnostic, Module, Scalar, Space, Type, Types};
use ir_interp::for_each_leaf;
use reglet::run::{ByteState, Call, Literal, Options, Outcome};

/// A line, read against the module that it was written for.
pub struct RunLine<'m> {
    original: &'m Module,
    call: Call,
    result: Option<Literal>,
    buffers: Vec<(String, Literal)>,
    fault: Option<String>,
}

struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}` at `{}`", self.0)) }
    }

    fn name(&mut self) -> String {
        let text = self.0.trim_start().trim_start_matches(['@', '%']);
        let (name, rest) = text.split_at(text.find([' ', '(', '=']).unwrap_or(text.len()));
        self.0 = rest;
        name.into()
    }

    fn literal(&mut self) -> Result<Literal, String> {
        Literal::take(&mut self.0).map_err(|error| error.message)
    }

    /// The values up to a closing parenthesis.
    fn arguments(&mut self) -> Result<Vec<Literal>, String> {
        let mut values = Vec::new();
        while !self.eat(")") {
            values.push(self.literal()?);
            self.eat(",");
        }
        Ok(values)
    }

    /// The pairs after a keyword, if it is there.
    fn named(&mut self, keyword: &str, sign: &str) -> Result<Vec<(String, Literal)>, String> {
        let mut pairs = Vec::new();
        while self.eat(if pairs.is_empty() { keyword } else { "," }) {
            let name = self.name();
            self.expect(sign)?;
            pairs.push((name, self.literal()?));
        }
        Ok(pairs)
    }

    fn size(&mut self) -> Result<[u32; 3], String> {
        let mut size = [1; 3];
        if self.eat("groups(") || self.eat("domain(") {
            for (axis, given) in size.iter_mut().zip(self.arguments()?) {
                let Literal::Scalar(number) = given else {
                    return Err("a size is a number".into());
                };
                *axis = number.parse().map_err(|_| format!("`{number}` is no size"))?;
            }
        }
        Ok(size)
    }

    fn result(&mut self) -> Result<Option<Literal>, String> {
        self.eat("==").then(|| self.literal()).transpose()
    }
}

impl<'m> RunLine<'m> {
    /// Reads a line.
    pub fn parse(original: &'m Module, line: &str) -> Result<Self, String> {
        let mut cursor = Cursor(line);
        let name = cursor.name();
        cursor.expect("(")?;
        let arguments = cursor.arguments()?.into_iter().enumerate();
        let mut values: Vec<_> =
            arguments.map(|(index, value)| (index.to_string(), value)).collect();
        let (size, early_result) = (cursor.size()?, cursor.result()?);
        values.extend(cursor.named("with", "=")?);
        let (result, buffers) = (early_result.or(cursor.result()?), cursor.named("gives", "==")?);
        let fault = cursor.eat("faults").then(|| cursor.name());
        if !cursor.0.trim().is_empty() {
            return Err(format!("cannot read `{}`", cursor.0.trim()));
        }
        if result.is_none() && buffers.is_empty() && fault.is_none() {
            return Err("the line expects nothing".into());
        }
        let values: Vec<_> = values.iter().map(|(name, value)| (&**name, value)).collect();
        let call = Call::new(original, &name, size, &values).map_err(|error| error.to_string())?;
        Ok(Self { original, call, result, buffers, fault })
    }

    /// Runs the line on its own module, or on what passes have made of it. `keeps_padding` says
    /// that one of them has promised to write no padding.
    pub fn check(&self, module: &Module, keeps_padding: bool) -> Result<(), String> {
        let outcome = match (self.call.run(module, Options::default()), &self.fault) {
            (Ok(outcome), None) => outcome,
            (Err(fault), Some(code)) if fault.diagnostic().code == code => return Ok(()),
            (Ok(_), Some(_)) => return Err("the run came to its end".into()),
            (Err(fault), _) => return Err(fault.to_string()),
        };
        for (memory, buffer) in self.call.memories.iter().zip(&outcome.buffers) {
            let is_watched = keeps_padding && memory.space == Space::Storage;
            if is_watched && buffer.states().contains(&ByteState::Padding) {
                return Err(format!("it writes padding in `{}`", memory.name));
            }
        }
        match self.matches(&outcome) {
            Ok(true) => Ok(()),
            Ok(false) => Err(format!("it gives:\n{}", self.call.show(self.original, &outcome))),
            Err(error) => Err(error.message),
        }
    }

    fn matches(&self, outcome: &Outcome) -> Result<bool, Diagnostic> {
        let types = &self.original.types;
        let missing = |what: &str| Diagnostic::error("run", format!("the call has no {what}"));
        let mut all_match = true;
        if let Some(expected) = &self.result {
            let ty = self.call.result.ok_or_else(|| missing("result"))?;
            all_match &= same(types, ty, 0, &expected.scalars(types, ty)?, &outcome.result);
        }
        for (name, expected) in &self.buffers {
            let mut buffers = self.call.memories.iter().zip(&outcome.buffers);
            let (memory, buffer) =
                buffers.find(|(memory, _)| memory.name == *name).ok_or_else(|| missing(name))?;
            all_match &= match expected {
                Literal::Bytes(bytes) => {
                    bytes == buffer.bytes() && !buffer.states().contains(&ByteState::Undefined)
                }
                _ => {
                    let (wanted, size) = (expected.scalars(types, memory.ty)?, memory.bytes.len());
                    same(types, memory.ty, size, &wanted, &memory.scalars(types, buffer))
                }
            };
        }
        Ok(all_match)
    }
}

fn same(types: &Types, ty: Type, size: usize, wanted: &[Option<u64>], got: &[Option<u64>]) -> bool {
    let mut scalars: Vec<Scalar> = Vec::from_iter(types.as_field(ty).map(|field| field.element));
    for_each_leaf(types, ty, size, |leaf| scalars.extend((!leaf.filler).then_some(leaf.scalar)));
    let mut pairs = wanted.iter().zip(got).zip(scalars.iter().cycle());
    wanted.len() == got.len()
        && pairs.all(|((&wanted, &got), scalar)| {
            let is_nan = |bits| scalar.is_float() && scalar.float_value(bits).is_nan();
            wanted.is_none()
                || wanted == got
                || wanted.is_some_and(is_nan) && got.is_some_and(is_nan)
        })
}
