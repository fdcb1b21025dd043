//! Loops that surely end because they count in a variable, which text targets keep as it is.
//!
//! A counter that gains an odd constant on every turn, wrapping, comes to every value. So the loop
//! ends if it tests the counter on every turn, and there is one value for which it leaves.

use ir_analysis::aliasing::root_of;
use ir_core::{Function, Inst, Module, Op, Value};

/// Whether the `loop` instruction `inst` is of that kind.
pub(super) fn counts_to_an_end(module: &Module, function: &Function, inst: Inst) -> bool {
    let this = Loop { module, function, inst };
    this.first_exit().is_some_and(|(op, [left, right], leaves_if)| {
        [(left, right), (right, left)].into_iter().any(|(counter, bound)| {
            // Staying only on one side of the bound, it leaves at the type's end whatever that is.
            let is_strict = matches!(op, Op::Lt | Op::Gt) != leaves_if;
            (is_strict || this.is_inner_constant(bound))
                && this.variable_behind(counter).is_some_and(|counter| this.steps(counter))
        })
    })
}

struct Loop<'a> {
    module: &'a Module,
    function: &'a Function,
    inst: Inst,
}

impl Loop<'_> {
    /// The ordering that the body's first branch tests, its operands, and the outcome that breaks.
    fn first_exit(&self) -> Option<(Op, [Value; 2], bool)> {
        let function = self.function;
        let branches = |&inst: &Inst| function.op(inst).has_regions();
        let test = function.insts(function.regions(self.inst)[0]).find(branches);
        let test = test.filter(|&test| function.op(test) == Op::If)?;
        let breaks = |&arm| function.first(arm).is_some_and(|inst| function.op(inst) == Op::Break);
        let mut leaves_if = function.regions(test).iter().position(breaks)? == 0;
        let mut condition = function.def_inst(function.args(test)[0])?;
        while function.op(condition) == Op::Not {
            (condition, leaves_if) = (function.def_inst(function.args(condition)[0])?, !leaves_if);
        }
        let op = function.op(condition);
        let operands = function.args(condition).try_into().ok()?;
        matches!(op, Op::Lt | Op::Le | Op::Gt | Op::Ge).then_some((op, operands, leaves_if))
    }

    /// The variable from before the loop that a value is loaded from on every turn.
    fn variable_behind(&self, value: Value) -> Option<Value> {
        let function = self.function;
        let is_within = |inst| function.ancestors(inst).any(|outer| outer == self.inst);
        let load = function.def_inst(value).filter(|&load| function.op(load) == Op::Load)?;
        let variable = function.args(load)[0];
        let made = function.def_inst(variable).filter(|&made| function.op(made) == Op::Var)?;
        (is_within(load) && !is_within(made)).then_some(variable)
    }

    /// Whether all that changes a variable is an odd step in the continuing region.
    fn steps(&self, variable: Value) -> bool {
        let (function, regions) = (self.function, self.function.regions(self.inst));
        let may_write = |&inst: &Inst| {
            function.op(inst) != Op::Load
                && function.args(inst).iter().any(|&arg| root_of(function, arg) == variable)
        };
        let within = regions.iter().flat_map(|&region| function.insts_within(region));
        let [store] = within.filter(may_write).collect::<Vec<_>>()[..] else { return false };
        let is_step = |sum| match (function.op(sum), function.args(sum)) {
            (Op::Add | Op::Sub, &[old, gain]) => {
                self.variable_behind(old) == Some(variable)
                    && self.integer(gain).is_some_and(|gain| gain % 2 != 0)
            }
            _ => false,
        };
        function.op(store) == Op::Store
            && function.parent(store) == Some(regions[1])
            && function.def_inst(function.args(store)[1]).is_some_and(is_step)
    }

    /// Whether a value is a constant with integers of its type on both sides.
    fn is_inner_constant(&self, value: Value) -> bool {
        let scalar = self.function.ty(value).as_scalar();
        scalar.zip(self.integer(value)).is_some_and(|(scalar, number)| {
            let fits = |number: i128| scalar.int_value(number as u64 & scalar.mask()) == number;
            fits(number - 1) && fits(number + 1)
        })
    }

    fn integer(&self, value: Value) -> Option<i128> {
        let (scalar, bits) = self.module.consts.as_scalar(self.function.as_const(value)?)?;
        scalar.is_int().then(|| scalar.int_value(bits))
    }
}
