//! Integer division that is defined for every divisor, and the functions that the writer adds.

use ir_core::{Module, Op, Scalar, Type};
use rustc_hash::FxHashMap;
use spirv::Op as Spv;

use crate::constants::{like, shape};
use crate::writer::{Id, Typed, Writer};

/// From this many signed divisions of one kind on, a function is smaller than a guard at each.
const SHARED_FROM: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Helper {
    Divide(Op, Type),
    /// `OpKill` ends its block, which a continuing region cannot have.
    Discard,
}

#[derive(Default)]
pub(crate) struct Helpers {
    wanted: Vec<(Helper, Id)>,
    /// How many divisions there are of each kind. Counted at the first signed one.
    divisions: Option<FxHashMap<(Op, Type), u32>>,
}

fn count_divisions(module: &Module) -> FxHashMap<(Op, Type), u32> {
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
    pub fn helper(&mut self, helper: Helper) -> Id {
        if let Some(&(_, id)) = self.helpers.wanted.iter().find(|(known, _)| *known == helper) {
            return id;
        }
        let id = self.fresh();
        self.helpers.wanted.push((helper, id));
        id
    }

    pub fn write_helpers(&mut self) {
        for (helper, id) in std::mem::take(&mut self.helpers.wanted) {
            let entry = self.fresh();
            match helper {
                Helper::Divide(op, ty) => {
                    let (result, a, b) = (self.ty(ty), self.fresh(), self.fresh());
                    let value = self.divide_in_place(op, Typed { id: a, ty }, b, false);
                    self.code(Spv::ReturnValue, &[value]);
                    self.end_function(id, result, &[(result, a), (result, b)], entry);
                }
                Helper::Discard => {
                    let void = self.void();
                    self.code(Spv::Kill, &[]);
                    self.end_function(id, void, &[], entry);
                }
            }
        }
    }

    /// `div` or `rem`. A safe divisor is neither 0 nor -1.
    pub fn divide(&mut self, op: Op, a: Typed, b: Id, is_safe: bool) -> Id {
        let is_long = shape(a.ty).0.is_signed() && (op == Op::Rem || !is_safe);
        if is_long && !self.specializing {
            let counts = self.helpers.divisions.get_or_insert_with(|| count_divisions(self.module));
            if counts.get(&(op, a.ty)).is_some_and(|&count| count >= SHARED_FROM) {
                let helper = self.helper(Helper::Divide(op, a.ty));
                return self.op(Spv::FunctionCall, a.ty, &[helper, a.id, b]);
            }
        }
        self.divide_in_place(op, a, b, is_safe)
    }

    fn divide_in_place(&mut self, op: Op, a: Typed, b: Id, is_safe: bool) -> Id {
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
