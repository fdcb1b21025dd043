//! Turns variables into SSA values.
//!
//! A variable that is only stored whole, and read whole or at constant indices, needs no memory:
//! each load is the value last stored. Where paths meet, that value becomes a result of the `if`
//! or `switch`, or is carried by the loop. Source text would turn that back into a variable and
//! some copies, so there such a variable stays.
//!
//! ```text
//! %x: ptr<function, i32> = var 1i32          %x: i32 = if %c {
//! if %c {                                      yield 2i32
//!   store %x, 2i32                     =>    } else {
//! }                                            yield 1i32
//! %y: i32 = load %x                          }
//! return %y                                  return %x
//! ```

mod plan;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use ir_analysis::aliasing::Place;
use ir_core::{
    Changed, Diagnostic, Event, Func, Function, Inst, Module, Op, Pass, PassContext, Region,
    Target, Value, Walk,
};
use plan::{Carried, Plan};

use crate::support::{Values, extract_before, try_rewrite_functions};

/// Leaves no variable whose memory is not needed, unless its values would be copied far more
/// often than it is used.
#[derive(Clone, Copy, Debug, Default)]
pub struct PromoteVariables;

impl Pass for PromoteVariables {
    fn name(&self) -> &'static str {
        "promote-variables"
    }

    fn summary(&self) -> &'static str {
        "a variable that is stored whole and indexed by constants is a value"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        try_rewrite_functions(
            module,
            |op| op == Op::Var,
            |module, func, scratch| promote_all(module, func, context.target, scratch),
        )
    }
}

fn promote_all(
    module: &mut Module,
    func: Func,
    target: Target,
    scratch: &Bump,
) -> Result<bool, Diagnostic> {
    let mut changed = false;
    while let Some(plan) = Plan::of(module, &module.funcs[func], target, scratch) {
        let current = scratch.alloc_slice_fill_iter(plan.variables.iter().map(|v| v.pointer));
        Rewrite { plan: &plan, current, saved: BumpVec::new_in(scratch) }.run(module, func)?;
        module.funcs[func].resolve_aliases();
        changed = true;
        if !plan.has_freed_others(&module.funcs[func]) {
            break;
        }
    }
    Ok(changed)
}

struct Rewrite<'a> {
    plan: &'a Plan<'a>,
    /// What each variable holds here.
    current: &'a mut [Value],
    /// For each open `if` or `switch`, what the variables that it sets held before it.
    saved: BumpVec<'a, Value>,
}

impl Rewrite<'_> {
    fn run(&mut self, module: &mut Module, func: Func) -> Result<(), Diagnostic> {
        let mut walk = Walk::new(module.funcs[func].body());
        while let Some(event) = walk.next(&module.funcs[func]) {
            let function = &mut module.funcs[func];
            match event {
                Event::Enter(region) => self.enter(function, region),
                Event::Inst(inst) => match function.op(inst) {
                    Op::Var | Op::Access | Op::Load | Op::Store => {
                        self.access(module, func, inst)?
                    }
                    Op::If | Op::Switch | Op::Loop | Op::For(_) => self.open(function, inst),
                    Op::Yield | Op::Break | Op::Continue | Op::BreakIf => self.jump(function, inst),
                    _ => {}
                },
                Event::Done(inst) => self.close(function, inst),
                Event::Leave(_) => {}
            }
        }
        Ok(())
    }

    fn access(&mut self, module: &mut Module, func: Func, inst: Inst) -> Result<(), Diagnostic> {
        let function = &mut module.funcs[func];
        let (op, args) = (function.op(inst), function.args(inst));
        let pointer = if op == Op::Var { function.results(inst)[0] } else { args[0] };
        let Some(index) = self.plan.promoted(pointer) else { return Ok(()) };
        let variable = &self.plan.variables[index];
        match (op, args) {
            (Op::Var, &[value]) | (Op::Store, &[_, value]) => {
                self.current[index] = function.resolve(value);
                if function.value_name(self.current[index]).is_none() {
                    self.name(function, index);
                }
            }
            (Op::Var, _) => {
                let zero = module.consts.zero(variable.ty);
                self.current[index] = module.const_value(func, zero);
            }
            (Op::Load, _) => {
                let mut value = self.current[index];
                if pointer != variable.pointer {
                    let place = Place::behind(function, pointer);
                    value = extract_before(module, func, inst, value, place.path())?;
                }
                module.funcs[func].replace_inst(inst, &[value]);
            }
            _ => {}
        }
        module.funcs[func].remove(inst);
        Ok(())
    }

    /// Gives the variable's name to its current value.
    fn name(&self, function: &mut Function, index: usize) {
        let name = function.value_name(self.plan.variables[index].pointer).cloned();
        function.set_value_name(self.current[index], name);
    }

    fn open(&mut self, function: &mut Function, inst: Inst) {
        for carried in self.plan.carried_by(inst) {
            let value = self.current[carried.variable];
            match function.op(inst) {
                Op::If | Op::Switch => self.saved.push(value),
                _ => function.push_arg(inst, value),
            }
        }
    }

    fn enter(&mut self, function: &mut Function, region: Region) {
        let Some(owner) = function.owner(region) else { return };
        let all = self.plan.carried_by(owner);
        if matches!(function.op(owner), Op::If | Op::Switch) {
            for (carried, &value) in all.iter().zip(&self.saved[self.saved.len() - all.len()..]) {
                self.current[carried.variable] = value;
            }
            return;
        }
        for &Carried { variable, .. } in all {
            self.current[variable] = function.add_param(region, self.plan.variables[variable].ty);
            self.name(function, variable);
        }
    }

    fn jump(&mut self, function: &mut Function, jump: Inst) {
        let Some((target, all)) = self.plan.carried_through(jump) else { return };
        let value = |carried: &Carried| self.current[carried.variable];
        let results = all.iter().filter(|carried| carried.is_result).map(value);
        let mut args: Values = function.args(jump).into();
        match (function.op(target), function.op(jump)) {
            (Op::Loop, Op::BreakIf) => {
                let params = function.region_params(function.regions(target)[0]).len();
                args.insert_many(1 + params - all.len(), all.iter().map(value));
                args.extend(results);
            }
            (Op::Loop, Op::Yield | Op::Continue) => args.extend(all.iter().map(value)),
            _ => args.extend(results),
        }
        function.set_args(jump, &args);
    }

    fn close(&mut self, function: &mut Function, inst: Inst) {
        let all = self.plan.carried_by(inst);
        if matches!(function.op(inst), Op::If | Op::Switch) {
            self.saved.truncate(self.saved.len() - all.len());
        }
        for &Carried { variable, .. } in all.iter().filter(|carried| carried.is_result) {
            self.current[variable] = function.add_result(inst, self.plan.variables[variable].ty);
            self.name(function, variable);
        }
    }
}
