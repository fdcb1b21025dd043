//! Running a little code regardless, to save the branch around it.

use ir_analysis::aliasing::space_of;
use ir_analysis::speculation::{is_always_readable, may_speculate};
use ir_core::{Function, Hint, Inst, Op, Region, Value};

use super::Sweep;
use super::hoist::move_before;
use crate::fold::fold_inst;
use crate::support::{Values, insert_before};

/// How many instructions may run in vain for one branch saved. A GPU's branch costs about as much.
const MAX_SPECULATED: usize = 10;

/// How many results an `if` may have: a vector's `select` can take two instructions.
const MAX_SELECTS: usize = 4;

impl Sweep<'_> {
    pub(super) fn turn_into_selects(&mut self, inst: Inst) -> bool {
        let function = self.function();
        let (&[first, second], results) = (function.regions(inst), function.results(inst)) else {
            return false;
        };
        let (Some(if_true), Some(if_false)) = (yielded(function, first), yielded(function, second))
        else {
            return false;
        };
        let work = function.insts(first).chain(function.insts(second));
        if results.len() > MAX_SELECTS
            || function.hints(inst).contains(Hint::DontFlatten)
            || results.iter().any(|&result| function.ty(result).shape().is_none())
            || !self.is_worth_speculating(work.filter(|&inner| function.op(inner) != Op::Yield))
        {
            return false;
        }
        let condition = function.args(inst)[0];
        move_before(self.function_mut(), inst, first);
        move_before(self.function_mut(), inst, second);
        let select = |(a, b)| self.folded_before(inst, Op::Select, &[condition, a, b]);
        let selects: Values = if_true.into_iter().zip(if_false).map(select).collect();
        self.function_mut().replace_inst(inst, &selects);
        true
    }

    /// `if a { if b { .. } }` as `if a and b { .. }`.
    pub(super) fn merge_nested(&mut self, outer: Inst) -> bool {
        let function = self.function();
        let arm = function.regions(outer)[0];
        let inner = function.last(arm).and_then(|end| function.prev(end));
        let Some(inner) = inner.filter(|&inner| function.op(inner) == Op::If) else { return false };
        let otherwise = |inst| {
            let arm = function.regions(inst)[1];
            yielded(function, arm).filter(|_| function.first(arm) == function.last(arm))
        };
        if otherwise(outer).is_none_or(|values| Some(values) != otherwise(inner))
            || !function.hints(outer).is_empty()
            || yielded(function, arm).as_deref() != Some(function.results(inner))
            || !self.is_worth_speculating(function.insts(arm).take_while(|&before| before != inner))
        {
            return false;
        }
        let conditions = [outer, inner].map(|inst| function.args(inst)[0]);
        let results: Values = function.results(inner).into();
        move_before(self.function_mut(), outer, arm);
        let both = self.folded_before(inner, Op::And, &conditions);
        self.function_mut().args_mut(inner)[0] = both;
        self.function_mut().replace_inst(outer, &results);
        true
    }

    /// Adds an instruction whose result has the type of its last operand, as simple as it gets.
    fn folded_before(&mut self, anchor: Inst, op: Op, args: &[Value]) -> Value {
        let function = self.function_mut();
        let ty = function.ty(args[args.len() - 1]);
        let value = insert_before(function, anchor, op, args, ty);
        if let Some(inst) = function.def_inst(value) {
            fold_inst(self.module, self.func, inst);
        }
        self.function().resolve(value)
    }

    fn is_worth_speculating(&self, insts: impl Iterator<Item = Inst>) -> bool {
        insts.enumerate().all(|(count, inst)| {
            count < MAX_SPECULATED
                && self.is_cheap(inst)
                && may_speculate(self.module, self.function(), inst)
        })
    }

    fn is_cheap(&self, inst: Inst) -> bool {
        let (module, function) = (&*self.module, self.function());
        let args = function.args(inst);
        match function.op(inst) {
            Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Not | Op::And | Op::Or | Op::Xor => true,
            Op::Shl | Op::Shr | Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => true,
            Op::Select | Op::All | Op::Any | Op::Convert | Op::Bitcast | Op::Swizzle(_) => true,
            Op::Abs | Op::Min | Op::Max | Op::Clamp | Op::Saturate | Op::Floor | Op::Ceil => true,
            Op::Fma | Op::Dot | Op::Position(_) | Op::DomainSize(_) => true,
            Op::Construct => args.len() <= 4,
            Op::Load => function.ty(function.results(inst)[0]).shape().is_some(),
            // A pointer is worth making early only if a load through it can follow.
            Op::Access if space_of(module, function, args[0]).is_some() => {
                is_always_readable(module, function, function.results(inst)[0])
            }
            Op::Access => args.len() == 2,
            _ => false,
        }
    }
}

/// What a region yields, unless it jumps away.
fn yielded(function: &Function, region: Region) -> Option<Values> {
    let end = function.last(region).filter(|&end| function.op(end) == Op::Yield)?;
    Some(function.args(end).iter().map(|&value| function.resolve(value)).collect())
}
