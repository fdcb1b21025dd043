//! Specialization constants that cannot stay overrides, and that become plain constants.
//!
//! In every target an override may size a workgroup variable or an array of descriptors. In some it
//! may also size other variables and the end of a buffer, and share its id with another.

use std::collections::BTreeMap;

use ir_core::{Capabilities, Feature, Module, OverrideData};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::declarations::{Declarations, Declared};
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
        can: &Capabilities,
        mut choose: impl FnMut(&OverrideData) -> Result<Option<u64>>,
    ) -> Result<Self> {
        let constants = || instructions.iter().filter(|inst| is_specializable(inst.op));
        if constants().next().is_none() {
            return Ok(Self::default());
        }
        let needed = needing_a_size(instructions, can.has(Feature::OverrideSizedArrays));
        let may_share_ids = can.has(Feature::SharedOverrideIds);
        if may_share_ids
            && !constants().any(|inst| inst.word(1).is_ok_and(|id| needed.contains(&id)))
        {
            return Ok(Self::default());
        }
        let mut module = Module::new();
        let decls = Declarations::read(&mut module, instructions, Self::default())?;
        let mut frozen = Self { needed, ..Self::default() };
        let mut by_number = BTreeMap::<u32, Vec<(Id, Instruction<'_>)>>::new();
        for &inst in constants() {
            let id = inst.word(1)?;
            if let Some(number) = decls.marks.of(id).get(Decoration::SpecId) {
                by_number.entry(number).or_default().push((id, inst));
            }
        }
        for (number, duplicates) in by_number {
            let is_second = |id| matches!(decls.find(id), Some(&Declared::Override(which, _)) if module.overrides[which].shares_id);
            let must_freeze = |id| frozen.needed.contains(&id) || !may_share_ids && is_second(id);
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
fn needing_a_size(instructions: &[Instruction<'_>], sizes_late: bool) -> FxHashSet<Id> {
    use StorageClass::{Function, Input, Output, Private, PushConstant};
    let is_block =
        |word| [Decoration::Block, Decoration::BufferBlock].map(|it| it as u32).contains(&word);
    let blocks: FxHashSet<Id> = instructions
        .iter()
        .filter_map(|inst| match (inst.op, inst.operands) {
            (Op::Decorate, &[id, decoration]) if is_block(decoration) => Some(id),
            _ => None,
        })
        .collect();
    let [mut needed, mut loaded, mut trailing] = <[FxHashSet<Id>; 3]>::default();
    for &inst in instructions.iter().rev() {
        let is_in = |set: &FxHashSet<Id>, at| inst.word(at).is_ok_and(|id| set.contains(&id));
        let (is_needed, last) = (|at| is_in(&needed, at), inst.operands.len().saturating_sub(1));
        let (first, count) = match inst.op {
            Op::Load | Op::FunctionParameter if sizes_late => {
                loaded.extend(inst.operands.first());
                continue;
            }
            Op::Load | Op::FunctionParameter | Op::Function | Op::Phi | Op::Select => (0, 1),
            Op::CompositeConstruct | Op::CompositeInsert | Op::CopyLogical => (0, 1),
            Op::TypeStruct
                if sizes_late
                    && is_in(&blocks, 0)
                    && !(is_needed(0) || is_in(&loaded, 0) || is_in(&loaded, last)) =>
            {
                trailing.extend(inst.operands.last());
                (1, last.saturating_sub(1))
            }
            Op::TypeStruct | Op::TypeRuntimeArray => (1, usize::MAX),
            Op::TypePointer => match inst.enumerant(1, StorageClass::from_u32) {
                Ok(Function | Private) if !sizes_late => (2, 1),
                Ok(Input | Output | PushConstant | StorageClass::PhysicalStorageBuffer) => (2, 1),
                _ => continue,
            },
            Op::TypeArray if is_needed(0) => (1, 2),
            Op::TypeArray if is_in(&trailing, 0) => (1, 1),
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
