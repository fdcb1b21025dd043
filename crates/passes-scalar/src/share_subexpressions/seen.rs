//! Finding the latest instruction that is like a given one.
//!
//! Most values have few uses, so an instruction is filed under its newest operand, and hashed only
//! if that has many. Lookups then stay close to the code being read, however large the function is.

use std::hash::{Hash, Hasher};

use bumpalo::Bump;
use ir_core::{EntityRef, Function, Inst, Op, Value};
use rustc_hash::{FxHashMap, FxHasher};

use crate::support::Table;

/// The latest instruction of one kind, if any, in half the bytes of an `Option`.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot(u32);

impl Slot {
    pub fn get(self) -> Option<Inst> {
        (self.0 as usize).checked_sub(1).map(Inst::new)
    }

    pub fn set(&mut self, inst: Inst) {
        self.0 = inst.index() as u32 + 1;
    }
}

pub(super) struct Seen<'a> {
    by_operand: Table<'a, Value, [Slot; 3]>,
    by_hash: FxHashMap<u64, Slot>,
}

impl<'a> Seen<'a> {
    pub fn new(function: &Function, scratch: &'a Bump) -> Self {
        Self { by_operand: Table::per_value(scratch, function), by_hash: FxHashMap::default() }
    }

    /// The slot for instructions like this one.
    pub fn slot(&mut self, function: &Function, inst: Inst) -> &mut Slot {
        let suits = |slot: &Slot| slot.get().is_none_or(|other| are_alike(function, inst, other));
        if let Some(&newest) = function.args(inst).iter().max()
            && let Some(slot) = self.by_operand[newest].iter_mut().find(|slot| suits(slot))
        {
            return slot;
        }
        let mut key = hash(function, inst);
        while !self.by_hash.get(&key).is_none_or(suits) {
            key = key.wrapping_add(1);
        }
        self.by_hash.entry(key).or_default()
    }
}

fn hash(function: &Function, inst: Inst) -> u64 {
    let mut hasher = FxHasher::default();
    (function.op(inst), function.hints(inst)).hash(&mut hasher);
    function.first_result(inst).map(|result| function.ty(result)).hash(&mut hasher);
    match *function.args(inst) {
        // The same in either order, in case the operation commutes.
        [a, b] => hasher.write_u64((a.min(b).index() as u64) << 32 | a.max(b).index() as u64),
        ref args => args.iter().for_each(|arg| arg.hash(&mut hasher)),
    }
    hasher.finish()
}

fn are_alike(function: &Function, a: Inst, b: Inst) -> bool {
    let (op, ty) = (function.op(a), |inst| function.first_result(inst).map(|v| function.ty(v)));
    op == function.op(b)
        && ty(a) == ty(b)
        && function.hints(a) == function.hints(b)
        && match (function.args(a), function.args(b)) {
            (left, right) if left == right => true,
            (&[x, y], &[z, w]) if x == w && y == z => match op {
                Op::Eq | Op::Ne | Op::And | Op::Or | Op::Xor => true,
                // With floats, the order picks among NaNs and zeros.
                Op::Add | Op::Mul | Op::Min | Op::Max => {
                    function.ty(x).shape().is_some_and(|(scalar, _)| scalar.is_int())
                }
                _ => false,
            },
            _ => false,
        }
}
