//! Integer division that is defined for every divisor.

use ir_core::{Guard, Module, Op, Scalar, Type};
use rustc_hash::FxHashMap;
use spirv::Op as Spv;

use crate::constants::{like, shape};
use crate::helpers::Helper;
use crate::writer::{Id, Typed, Writer};

/// From this many signed divisions of one kind on, a function is smaller than a guard at each.
const SHARED_FROM: u32 = 3;

/// How many divisions there are of each kind.
pub(crate) type Divisions = FxHashMap<(Op, Type), u32>;

fn count_divisions(module: &Module) -> Divisions {
    let mut counts = FxHashMap::default();
    for function in module.funcs.values() {
        for inst in
            function.all_insts().filter(|&inst| matches!(function.op(inst), Op::Div | Op::Rem))
        {
            let (op, divisor) = (function.op(inst), function.args(inst)[1]);
            if op == Op::Rem || !ir_analysis::operands::is_safe_divisor(module, function, divisor) {
                *counts.entry((op, function.ty(divisor))).or_default() += 1;
            }
        }
    }
    counts
}

impl Writer<'_> {
    /// `div` or `rem`. A safe divisor is neither 0 nor -1.
    pub fn divide(&mut self, op: Op, a: Typed, b: Id, is_safe: bool) -> Id {
        let is_long = shape(a.ty).0.is_signed() && (op == Op::Rem || !is_safe);
        if is_long && !self.specializing && self.module.guards(Guard::Division) {
            let counts = self.divisions.get_or_insert_with(|| count_divisions(self.module));
            if counts.get(&(op, a.ty)).is_some_and(|&count| count >= SHARED_FROM) {
                let helper = self.helper(Helper::Divide(op, a.ty));
                return self.op(Spv::FunctionCall, a.ty, &[helper, a.id, b]);
            }
        }
        self.divide_in_place(op, a, b, is_safe)
    }

    pub fn divide_in_place(&mut self, op: Op, a: Typed, b: Id, is_safe: bool) -> Id {
        let ty = a.ty;
        let b = Typed { id: if is_safe { b } else { self.safe_divisor(a, b) }, ty };
        if op == Op::Div || shape(ty).0.is_unsigned() {
            return self.direct(op, ty, &[a, b]);
        }
        // Vulkan leaves `OpSRem` undefined for negative operands.
        let quotient = self.op(Spv::SDiv, ty, &[a.id, b.id]);
        let covered = self.op(Spv::IMul, ty, &[quotient, b.id]);
        self.op(Spv::ISub, ty, &[a.id, covered])
    }

    /// One in place of a divisor that is zero, or whose quotient would overflow.
    fn safe_divisor(&mut self, a: Typed, b: Id) -> Id {
        let (ty, (scalar, _), one) = (a.ty, shape(a.ty), self.bits(a.ty, 1));
        if scalar.is_unsigned() {
            return self.direct(Op::Max, ty, &[Typed { id: b, ty }, Typed { id: one, ty }]);
        }
        let truth = like(ty, Scalar::Bool);
        let tests = [(b, 0), (a.id, 1 << (scalar.bits() - 1)), (b, u64::MAX)];
        let [is_zero, is_lowest, is_minus_one] = tests.map(|(value, bits)| {
            let other = self.bits(ty, bits);
            self.op(Spv::IEqual, truth, &[value, other])
        });
        let overflows = self.op(Spv::LogicalAnd, truth, &[is_lowest, is_minus_one]);
        let is_bad = self.op(Spv::LogicalOr, truth, &[is_zero, overflows]);
        self.op(Spv::Select, ty, &[is_bad, one, b])
    }
}
