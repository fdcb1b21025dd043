//! Building instructions that own regions.

use ir_core::{Diagnostic, ForMode, Inst, Op, Position, Region, Type, Value};

use crate::Builder;

type Values = Result<Vec<Value>, Diagnostic>;

impl Builder<'_> {
    /// Gives an instruction one more region, and fills it: `build` gets the region's parameters.
    /// Unless it ends the region itself, the values that it gives are yielded.
    pub fn region(
        &mut self,
        owner: Inst,
        params: &[Type],
        build: impl FnOnce(&mut Self, &[Value]) -> Values,
    ) -> Result<Region, Diagnostic> {
        let function = self.function_mut();
        let region = function.add_region(owner);
        let params: Vec<Value> = params.iter().map(|&ty| function.add_param(region, ty)).collect();
        self.at(Position::End(region), |b| {
            let values = build(b, &params)?;
            if b.function().terminator(region).is_none() {
                b.go_to(Position::End(region));
                b.raw(Op::Yield, &values, &[]);
            }
            Ok(region)
        })
    }

    /// An `if` with results of these types. Each side is built as by [`Self::region`].
    pub fn if_else(
        &mut self,
        condition: Value,
        results: &[Type],
        if_true: impl FnOnce(&mut Self) -> Values,
        if_false: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let inst = self.raw(Op::If, &[condition], results);
        self.region(inst, &[], |b, _| if_true(b))?;
        self.region(inst, &[], |b, _| if_false(b))?;
        Ok(self.function().results(inst).to_vec())
    }

    /// An `if` with no results and nothing to do otherwise.
    pub fn if_then(
        &mut self,
        condition: Value,
        if_true: impl FnOnce(&mut Self) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        self.if_else(condition, &[], |b| if_true(b).map(|()| vec![]), |_| Ok(vec![])).map(drop)
    }

    /// A `for` from `start` up to but without `end`. `body` gets the index and the carried values,
    /// and gives the next ones; the last ones are returned.
    pub fn for_range(
        &mut self,
        mode: ForMode,
        [start, end]: [Value; 2],
        carried: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Values,
    ) -> Values {
        let args = [&[start, end], carried].concat();
        let params: Vec<Type> = args[1..].iter().map(|&arg| self.ty(arg)).collect();
        let inst = self.raw(Op::For(mode), &args, &params[1..]);
        self.region(inst, &params, |b, params| body(b, params[0], &params[1..]))?;
        Ok(self.function().results(inst).to_vec())
    }
}
