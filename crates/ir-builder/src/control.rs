//! Building instructions that own regions.

use ir_core::{Case, Diagnostic, ForMode, Inst, Op, Position, Region, Type, Value};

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
        self.region_ending_in(Op::Yield, owner, params, build)
    }

    fn region_ending_in(
        &mut self,
        terminator: Op,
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
                b.raw(terminator, &values, &[]);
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

    /// A `switch` with results of these types, and one region for each list of labels. One list
    /// must hold [`Case::Default`]. `arm` gets a list's index, and builds as for [`Self::region`].
    pub fn switch_on(
        &mut self,
        selector: Value,
        results: &[Type],
        labels: &[&[Case]],
        mut arm: impl FnMut(&mut Self, usize) -> Values,
    ) -> Values {
        let inst = self.raw(Op::Switch, &[selector], results);
        for (index, cases) in labels.iter().enumerate() {
            let region = self.region(inst, &[], |b, _| arm(b, index))?;
            self.function_mut().set_cases(region, cases.to_vec());
        }
        Ok(self.function().results(inst).to_vec())
    }

    /// A `loop` that carries values like `first`, and whose `break`s give `results`.
    ///
    /// `body` gets the carried values and gives those to `continue` with. `continuing` gets those,
    /// from whichever `continue` ran, and gives the next turn's. Either may end its region itself.
    pub fn loop_with(
        &mut self,
        first: &[Value],
        results: &[Type],
        body: impl FnOnce(&mut Self, &[Value]) -> Values,
        continuing: impl FnOnce(&mut Self, &[Value]) -> Values,
    ) -> Values {
        let carried: Vec<Type> = first.iter().map(|&value| self.ty(value)).collect();
        let inst = self.raw(Op::Loop, first, results);
        self.region_ending_in(Op::Continue, inst, &carried, body)?;
        self.region(inst, &carried, continuing)?;
        Ok(self.function().results(inst).to_vec())
    }

    /// A `loop` that runs while `condition` holds of the carried values. `body` gives the next
    /// ones, and the last ones are returned.
    pub fn while_loop(
        &mut self,
        first: &[Value],
        condition: impl FnOnce(&mut Self, &[Value]) -> Result<Value, Diagnostic>,
        body: impl FnOnce(&mut Self, &[Value]) -> Values,
    ) -> Values {
        let results: Vec<Type> = first.iter().map(|&value| self.ty(value)).collect();
        let turn = |b: &mut Self, carried: &[Value]| {
            let goes_on = condition(b, carried)?;
            let leave = |b: &mut Self| b.emit(Op::Break, carried).map(|_| vec![]);
            b.if_else(goes_on, &[], |_| Ok(vec![]), leave)?;
            body(b, carried)
        };
        self.loop_with(first, &results, turn, |_, next| Ok(next.to_vec()))
    }

    /// Leaves the innermost `loop` or `switch` with these results, if the condition holds.
    pub fn break_when(&mut self, condition: Value, results: &[Value]) -> Result<(), Diagnostic> {
        self.if_then(condition, |b| b.emit(Op::Break, results).map(drop))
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
