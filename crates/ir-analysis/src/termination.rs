//! Which loops surely end.
//!
//! A counter that gains the same constant on every turn, wrapping, comes to every value that
//! agrees with its first in the bits below the constant's lowest. So a loop ends if, on every
//! turn, it tests such a counter and leaves for a run of values as long as that lowest bit.
//!
//! The counter is a value that the loop carries, or a variable that it stores to once a turn.
//! A `for` always ends, and needs no proof.

use std::cell::OnceCell;

use ir_core::{
    EntitySet, Event, Function, Inst, Module, Op, Scalar, SecondaryMap, Value, ValueDef,
};

use crate::joins::{Join, Joins};
use crate::regions::is_defined_inside;

/// How many definitions a proof follows from one value.
const MAX_STEPS: u32 = 6;

/// The `loop` instructions of a function that are proved to run a finite number of turns. A turn
/// may still hold a loop, or a call, that never ends.
pub fn finite_loops(module: &Module, function: &Function) -> EntitySet<Inst> {
    let (mut joins, mut loops) = (Joins::new(), Vec::new());
    if function.may_contain(|op| op == Op::Loop) {
        for inst in function.all_insts() {
            match function.op(inst) {
                Op::Loop => loops.push(inst),
                op if op.is_terminator() => _ = joins.record(function, inst),
                _ => {}
            }
        }
    }
    let (mut finite, writers) = (EntitySet::new(), OnceCell::new());
    for inst in loops {
        if (Proof { module, function, joins: &joins, writers: &writers, inst }).holds() {
            finite.insert(inst);
        }
    }
    finite
}

/// The instructions that may write each variable, found by position so that loops which share a
/// counter do not each look at all its stores.
#[derive(Default)]
struct Writers {
    /// The first and last position of each instruction that owns regions.
    spans: SecondaryMap<Inst, (u32, u32)>,
    /// By variable, then by position.
    writes: Vec<(Value, u32, Inst)>,
}

impl Writers {
    fn of(function: &Function) -> Self {
        let mut writers = Self::default();
        for (event, position) in function.walk(function.body()).zip(0..) {
            match event {
                Event::Inst(inst) if function.op(inst).has_regions() => {
                    writers.spans[inst].0 = position;
                }
                Event::Inst(inst) if function.op(inst) != Op::Load => {
                    let args = function.args(inst).iter().map(|&arg| function.resolve(arg));
                    let variables = args.filter(|&arg| is_variable(function, arg));
                    writers.writes.extend(variables.map(|variable| (variable, position, inst)));
                }
                Event::Done(inst) => writers.spans[inst].1 = position,
                _ => {}
            }
        }
        writers.writes.sort_unstable();
        writers
    }

    /// The one instruction inside `owner` that does more with a variable than load it.
    fn only_one(&self, variable: Value, owner: Inst) -> Option<Inst> {
        let (start, end) = self.spans[owner];
        let count_before = |at| self.writes.partition_point(|w| (w.0, w.1) < (variable, at));
        match self.writes[count_before(start)..count_before(end)] {
            [(_, _, writer)] => Some(writer),
            _ => None,
        }
    }

    /// Whether `inst`, which owns regions, starts after the one write of a variable inside `owner`.
    fn starts_after_write(&self, inst: Inst, variable: Value, owner: Inst) -> bool {
        let count_before = |at| self.writes.partition_point(|w| (w.0, w.1) < (variable, at));
        count_before(self.spans[owner].0) < count_before(self.spans[inst].0)
    }
}

fn is_variable(function: &Function, value: Value) -> bool {
    function.def_inst(value).is_some_and(|inst| function.op(inst) == Op::Var)
}

struct Proof<'a> {
    module: &'a Module,
    function: &'a Function,
    joins: &'a Joins,
    writers: &'a OnceCell<Writers>,
    inst: Inst,
}

impl Proof<'_> {
    fn holds(&self) -> bool {
        let function = self.function;
        let &[body, continuing] = function.regions(self.inst) else { return false };
        if self.joins.edges(function, Join::Params(continuing)).next().is_none() {
            return true;
        }
        if let Some(end) = function.last(continuing).filter(|&end| function.op(end) == Op::BreakIf)
            && self.comes_to(function.args(end)[0], true, MAX_STEPS)
        {
            return true;
        }
        // A test is made on every turn if no `continue` stands before it.
        let last_test = self.first_to_continue();
        for inst in function.insts(body) {
            if function.op(inst) == Op::If && self.surely_leaves_at(inst, Some(inst) == last_test) {
                return true;
            }
            if Some(inst) == last_test {
                break;
            }
        }
        false
    }

    /// The first branch directly in the body that holds a `continue` of this loop.
    fn first_to_continue(&self) -> Option<Inst> {
        let continuing = Join::Params(self.function.regions(self.inst)[1]);
        let first = self.joins.edges(self.function, continuing).last()?;
        self.function.ancestors(first.inst).take_while(|&outer| outer != self.inst).last()
    }

    fn surely_leaves_at(&self, test: Inst, may_continue: bool) -> bool {
        let function = self.function;
        function.regions(test).iter().zip([true, false]).any(|(&arm, taken_if)| {
            let leaves = |end| matches!(function.op(end), Op::Break | Op::Return);
            function.last(arm).is_some_and(leaves)
                && !(may_continue && function.insts(arm).any(|i| function.op(i).has_regions()))
                && self.comes_to(function.args(test)[0], taken_if, MAX_STEPS)
        })
    }

    /// Whether a condition has the `wanted` value on some turn.
    fn comes_to(&self, condition: Value, wanted: bool, steps: u32) -> bool {
        let function = self.function;
        let Some(inst) = function.def_inst(condition).filter(|_| steps > 0) else { return false };
        match (function.op(inst), function.args(inst), wanted) {
            (Op::Not, &[inner], _) => self.comes_to(inner, !wanted, steps - 1),
            (Op::And, both, false) | (Op::Or, both, true) => {
                both.iter().any(|&part| self.comes_to(part, wanted, steps - 1))
            }
            (op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Eq | Op::Ne), &[a, b], _) => {
                // The outcomes "less", "equal" and "greater" for which the loop is left.
                let outcomes = [
                    matches!(op, Op::Lt | Op::Le | Op::Ne) == wanted,
                    matches!(op, Op::Le | Op::Ge | Op::Eq) == wanted,
                    matches!(op, Op::Gt | Op::Ge | Op::Ne) == wanted,
                ];
                let [less, equal, greater] = outcomes;
                self.reaches(a, b, outcomes) || self.reaches(b, a, [greater, equal, less])
            }
            _ => false,
        }
    }

    fn reaches(&self, counter: Value, bound: Value, outcomes: [bool; 3]) -> bool {
        let scalar = self.function.ty(counter).as_scalar().filter(|scalar| scalar.is_int());
        let (Some(scalar), Some(step)) = (scalar, self.step_of(counter)) else { return false };
        let step = step & scalar.mask();
        let ((min, max), (low, high)) = (limits(scalar), self.range_of(bound, scalar));
        let run = match outcomes {
            [_, equal, true] => max - high + i128::from(equal),
            [true, equal, _] => low - min + i128::from(equal),
            _ => i128::from(!is_defined_inside(self.function, bound, self.inst)),
        };
        step != 0 && run >= 1 << step.trailing_zeros()
    }

    /// What a value gains from one turn to the next, if that is a constant.
    fn step_of(&self, value: Value) -> Option<u64> {
        let body = self.function.regions(self.inst)[0];
        let (counter, _) = self.as_counter_plus(value, MAX_STEPS)?;
        if let Some(variable) = self.variable_behind(counter) {
            return self.step_of_variable(variable);
        }
        let index = self.function.region_params(body).iter().position(|&p| p == counter)?;
        let back =
            self.joins.edges(self.function, Join::Params(body)).find(|e| e.inst != self.inst)?;
        let (base, step) = self.as_counter_plus(back.value(self.function, index), MAX_STEPS)?;
        (base == counter).then_some(step)
    }

    /// What a variable gains on each turn, if all that changes it is one store that no turn skips.
    fn step_of_variable(&self, variable: Value) -> Option<u64> {
        let function = self.function;
        let writers = self.writers.get_or_init(|| Writers::of(function));
        let store = writers.only_one(variable, self.inst)?;
        let region = function.parent(store).filter(|&r| function.owner(r) == Some(self.inst))?;
        let follows_store = |branch| writers.starts_after_write(branch, variable, self.inst);
        let is_on_every_turn = function.region_index(region) == 1
            || self.first_to_continue().is_none_or(follows_store);
        if function.op(store) != Op::Store || !is_on_every_turn {
            return None;
        }
        let (old, step) = self.as_counter_plus(function.args(store)[1], MAX_STEPS)?;
        (self.variable_behind(old) == Some(variable)).then_some(step)
    }

    /// The variable from before the loop that a value is loaded from inside it.
    fn variable_behind(&self, value: Value) -> Option<Value> {
        let function = self.function;
        let load = function.def_inst(value).filter(|&load| function.op(load) == Op::Load)?;
        let variable = function.resolve(function.args(load)[0]);
        let is_inside = |value| is_defined_inside(function, value, self.inst);
        (is_variable(function, variable) && is_inside(value) && !is_inside(variable))
            .then_some(variable)
    }

    /// A value as a constant plus a parameter of the loop's body, or plus what a `load` gives.
    fn as_counter_plus(&self, value: Value, steps: u32) -> Option<(Value, u64)> {
        let (function, steps) = (self.function, steps.checked_sub(1)?);
        let regions = function.regions(self.inst);
        match function.def(value) {
            ValueDef::Param(region) if region == regions[0] => Some((value, 0)),
            ValueDef::Param(region) if region == regions[1] => {
                let index = function.region_params(region).iter().position(|&p| p == value)?;
                let edges = self.joins.edges(function, Join::Params(region));
                let mut forms =
                    edges.map(|e| self.as_counter_plus(e.value(function, index), steps));
                let first = forms.next()?;
                first.filter(|_| forms.all(|form| form == first))
            }
            ValueDef::Result(inst) => {
                let (base, gain) = match (function.op(inst), function.args(inst)) {
                    (Op::Load, _) => return Some((value, 0)),
                    (Op::Sub, &[a, b]) => (a, self.bits(b)?.wrapping_neg()),
                    (Op::Add, &[a, b]) => {
                        self.bits(b).map(|gain| (a, gain)).or_else(|| Some((b, self.bits(a)?)))?
                    }
                    _ => return None,
                };
                let (counter, offset) = self.as_counter_plus(base, steps)?;
                Some((counter, offset.wrapping_add(gain)))
            }
            _ => None,
        }
    }

    fn bits(&self, value: Value) -> Option<u64> {
        Some(self.module.consts.as_scalar(self.function.as_const(value)?)?.1)
    }

    /// The lowest and highest number that a value can be.
    fn range_of(&self, value: Value, scalar: Scalar) -> (i128, i128) {
        let number = |value| self.bits(value).map(|bits| scalar.int_value(bits));
        let (min, max) = limits(scalar);
        let Some(inst) = self.function.def_inst(value) else {
            return number(value).map_or((min, max), |exact| (exact, exact));
        };
        let args = self.function.args(inst);
        let constant = || args.iter().find_map(|&arg| number(arg));
        let high = match self.function.op(inst) {
            Op::Min => constant(),
            Op::And if scalar.is_unsigned() => constant(),
            Op::Shr => self.bits(args[1]).map(|count| max >> (count % u64::from(scalar.bits()))),
            _ => None,
        };
        (min, high.unwrap_or(max))
    }
}

fn limits(scalar: Scalar) -> (i128, i128) {
    let count = 1i128 << scalar.bits();
    if scalar.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}
