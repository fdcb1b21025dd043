//! Specialization constants that the IR cannot keep as overrides, and that become plain constants.
//!
//! An override may size only a workgroup variable or an array of descriptors, and has one type and
//! one default.

use std::collections::BTreeMap;

use ir_core::{Module, OverrideData};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::declarations::Declarations;
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Frozen {
    /// By `SpecId`: the bits that the caller chose, or none for the default.
    pub values: FxHashMap<u32, Option<u64>>,
    /// The types that need a size, and the constants that their lengths are worked out from.
    pub needed: FxHashSet<Id>,
}

impl Frozen {
    pub fn of(
        instructions: &[Instruction<'_>],
        mut choose: impl FnMut(&OverrideData) -> Result<Option<u64>>,
    ) -> Result<Self> {
        let decls = Declarations::read(&mut Module::new(), instructions, Self::default())?;
        let mut frozen = Self { needed: needing_a_size(instructions), ..Self::default() };
        let mut by_number = BTreeMap::<u32, Vec<(Id, Instruction<'_>)>>::new();
        for &inst in instructions.iter().filter(|inst| is_specializable(inst.op)) {
            let id = inst.word(1)?;
            if let Some(number) = decls.marks.of(id).get(Decoration::SpecId) {
                by_number.entry(number).or_default().push((id, inst));
            }
        }
        for (number, duplicates) in by_number {
            // A duplicate with another type or default could not be read.
            let must_freeze = |id| frozen.needed.contains(&id) || decls.find(id).is_none();
            if !duplicates.iter().any(|&(id, _)| must_freeze(id)) {
                continue;
            }
            let name = |id| decls.marks.of(id).name();
            let (id, inst) = *duplicates
                .iter()
                .find(|duplicate| !name(duplicate.0).is_empty())
                .unwrap_or(&duplicates[0]);
            let mut data = OverrideData::new(name(id), decls.value_type(inst.word(0)?)?);
            data.id = Some(number);
            frozen.values.insert(number, choose(&data)?);
        }
        Ok(frozen)
    }
}

pub(crate) fn is_specializable(op: Op) -> bool {
    matches!(op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
}

/// Uses follow declarations, so one walk from the end finds all.
fn needing_a_size(instructions: &[Instruction<'_>]) -> FxHashSet<Id> {
    use StorageClass::{Function, Input, Output, Private};
    let mut needed = FxHashSet::default();
    for &inst in instructions.iter().rev() {
        let is_needed = |at| inst.word(at).is_ok_and(|id| needed.contains(&id));
        let (first, count) = match inst.op {
            Op::Load | Op::Function | Op::FunctionParameter => (0, 1),
            Op::TypeStruct | Op::TypeRuntimeArray => (1, usize::MAX),
            Op::TypePointer => match inst.enumerant(1, StorageClass::from_u32) {
                Ok(Function | Private | Input | Output) => (2, 1),
                _ => continue,
            },
            Op::TypeArray if is_needed(0) => (1, 2),
            Op::SpecConstantComposite if is_needed(1) => (2, usize::MAX),
            Op::SpecConstantOp if is_needed(1) => match inst.enumerant(2, Op::from_u32) {
                Ok(Op::CompositeExtract) => (3, 1),
                _ => (3, usize::MAX),
            },
            _ => continue,
        };
        needed.extend(inst.tail(first).iter().take(count));
    }
    needed
}
