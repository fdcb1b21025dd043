//! Calls, branches and loops.

use ir_core::{Case, ForMode, Func, Inst, Op, Region, Value};

use super::{Thread, Wait, invalid_module};
use crate::state::Lane;
use crate::{Fault, FaultKind};

impl Thread<'_> {
    pub(super) fn enter(&mut self, region: Region, args: &[Value]) -> Result<(), Fault> {
        self.pick_up(args)?;
        self.put_down(self.function.region_params(region));
        self.go_to(self.function.first(region))
    }

    pub(super) fn leave(&mut self, owner: Inst, results: &[Value]) -> Result<(), Fault> {
        self.pick_up(results)?;
        self.put_down(self.function.results(owner));
        self.go_past(owner)
    }

    fn switch_to(&mut self, func: Func) {
        self.own.at.0 = func;
        self.function = &self.program.module.funcs[func];
        self.function_plan = &self.plan.functions[&func];
    }

    pub(super) fn call(&mut self, inst: Inst, callee: Func, args: &[Value]) -> Result<(), Fault> {
        self.pick_up(args)?;
        self.own.callers.push((self.own.at.0, inst));
        self.switch_to(callee);
        self.put_down(self.function.params());
        self.go_to(self.function.first(self.function.body()))
    }

    fn return_from_call(&mut self, result: &[Value]) -> Result<(), Fault> {
        self.pick_up(result)?;
        let Some((caller, call)) = self.own.callers.pop() else {
            self.own.wait = Wait::Finished;
            return Ok(());
        };
        self.switch_to(caller);
        self.put_down(self.function.results(call));
        self.go_past(call)
    }

    pub(super) fn branch(&mut self, inst: Inst, selector: Value) -> Result<(), Fault> {
        let (function, chosen) = (self.function, self.int(selector)?);
        let regions = function.regions(inst);
        let labelled =
            |case| regions.iter().find(|&&region| function.cases(region).contains(&case));
        let region = match function.op(inst) {
            Op::If => regions.get(usize::from(chosen == 0)),
            _ => labelled(Case::Value(chosen as i64)).or_else(|| labelled(Case::Default)),
        };
        self.go_to(region.and_then(|&region| function.first(region)))
    }

    pub(super) fn terminate(&mut self, inst: Inst, op: Op, args: &[Value]) -> Result<(), Fault> {
        match op {
            Op::Return => return self.return_from_call(args),
            Op::Unreachable => {
                return Err(Fault::new(FaultKind::BadControlFlow, "`unreachable` is reached"));
            }
            _ => {}
        }
        let owner = self.function.jump_target(inst).ok_or_else(invalid_module)?;
        let regions = self.function.regions(owner);
        match (op, self.function.op(owner)) {
            (Op::Continue, _) => self.enter(regions[1], args),
            (Op::BreakIf, _) => {
                let carried = self.function.region_params(regions[0]).len();
                let (next, results) = args[1..].split_at(carried);
                match self.int(args[0])? {
                    0 => self.enter(regions[0], next),
                    _ => self.leave(owner, results),
                }
            }
            (Op::Yield, Op::Loop) => self.enter(regions[0], args),
            (Op::Yield, Op::For(mode)) => {
                let index = self.int(self.function.region_params(regions[0])[0])?;
                self.turn(
                    owner,
                    index + if self.runs_backwards(owner, mode) { -1 } else { 1 },
                    args,
                )
            }
            (Op::Yield, Op::Interval(..) | Op::Stage) => self.continue_sweep(owner),
            _ => self.leave(owner, args),
        }
    }

    fn runs_backwards(&self, inst: Inst, mode: ForMode) -> bool {
        let independent = (mode.parallel || mode.simd) && self.function.results(inst).is_empty();
        mode.reverse != (independent && self.state.options.reverse_independent_loops)
    }

    pub(super) fn begin_for(
        &mut self,
        inst: Inst,
        mode: ForMode,
        args: &[Value],
    ) -> Result<(), Fault> {
        let backwards = self.runs_backwards(inst, mode);
        let first = if backwards { self.int(args[1])? - 1 } else { self.int(args[0])? };
        self.turn(inst, first, &args[2..])
    }

    /// Runs the body of a `for` at this index, or ends the loop if the index is out of its range.
    fn turn(&mut self, inst: Inst, index: i128, carried: &[Value]) -> Result<(), Fault> {
        let (bounds, body) = (self.function.args(inst), self.function.regions(inst)[0]);
        if !(self.int(bounds[0])?..self.int(bounds[1])?).contains(&index) {
            return self.leave(inst, carried);
        }
        let params = self.function.region_params(body);
        self.pick_up(carried)?;
        self.put_down(&params[1..]);
        let mask = self.function.ty(params[0]).as_scalar().ok_or_else(invalid_module)?.mask();
        self.lanes_mut(params[0]).fill(Lane::of(index as u64 & mask));
        self.go_to(self.function.first(body))
    }
}
