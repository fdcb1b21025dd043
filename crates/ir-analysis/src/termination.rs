//! Which loops surely end.
//!
//! A counter that gains the same constant on every turn, wrapping, comes to every value that
//! agrees with its first in the bits below the constant's lowest. So a loop ends if, on every
//! turn, it tests such a counter and leaves for a run of values as long as that lowest bit.

use ir_core::{EntitySet, Function, Inst, Module, Op, Scalar, Value, ValueDef};

use crate::joins::{Join, Joins};

/// How many definitions a proof follows from one value.
const MAX_STEPS: u32 = 6;

/// The `loop` instructions of a function that are proved to run a finite number of turns.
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
    let mut finite = EntitySet::new();
    for inst in loops {
        if (Proof { module, function, joins: &joins, inst }).holds() {
            finite.insert(inst);
        }
    }
    finite
}

struct Proof<'a> {
    module: &'a Module,
    function: &'a Function,
    joins: &'a Joins,
    inst: Inst,
}

impl Proof<'_> {
    fn holds(&self) -> bool {
        let function = self.function;
        let &[body, continuing] = function.regions(self.inst) else { return false };
        let mut continues = self.joins.edges(function, Join::Params(continuing)).peekable();
        if continues.peek().is_none() {
            return true;
        }
        if let Some(end) = function.last(continuing).filter(|&end| function.op(end) == Op::BreakIf)
            && self.comes_to(function.args(end)[0], true, MAX_STEPS)
        {
            return true;
        }
        // A test is made on every turn if no `continue` stands before it.
        let first_continue = continues.last().map(|edge| edge.inst);
        let around = first_continue.into_iter().flat_map(|jump| function.ancestors(jump));
        let last_test = around.take_while(|&outer| outer != self.inst).last();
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
            _ => i128::from(self.is_invariant(bound)),
        };
        step != 0 && run >= 1 << step.trailing_zeros()
    }

    /// What a value gains from one turn to the next, if that is a constant.
    fn step_of(&self, value: Value) -> Option<u64> {
        let body = self.function.regions(self.inst)[0];
        let (counter, _) = self.as_counter_plus(value, MAX_STEPS)?;
        let index = self.function.region_params(body).iter().position(|&p| p == counter)?;
        let back =
            self.joins.edges(self.function, Join::Params(body)).find(|e| e.inst != self.inst)?;
        let (base, step) = self.as_counter_plus(back.value(self.function, index), MAX_STEPS)?;
        (base == counter).then_some(step)
    }

    /// A value as a parameter of the loop's body plus a constant.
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

    fn is_invariant(&self, value: Value) -> bool {
        let function = self.function;
        let home = match function.def(value) {
            ValueDef::Result(inst) => Some(inst),
            ValueDef::Param(region) => function.owner(region),
            _ => None,
        };
        home.is_none_or(|home| {
            home != self.inst && function.ancestors(home).all(|o| o != self.inst)
        })
    }
}

fn limits(scalar: Scalar) -> (i128, i128) {
    let count = 1i128 << scalar.bits();
    if scalar.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}
