//! Constants, and specialization constants as overrides.

use ir_core::{
    ArrayLen, Dimension, Init, Module, OrInternal, Override, OverrideData, Scalar, Type,
};
use spirv::{BuiltIn, Decoration, Op};

use crate::binary::{Id, Instruction};
use crate::declarations::{Declarations, Declared, Derived, is_no};
use crate::error::{Result, invalid, unsupported};
use crate::freezing::is_specializable;
use crate::function;

impl<'a> Declarations<'a> {
    pub fn read_constant(
        &mut self,
        module: &mut Module,
        inst: Instruction<'_>,
    ) -> Result<Declared<'a>> {
        let [ty, id] = inst.head()?;
        if inst.op == Op::ConstantNull && self.ty(ty)?.flat_length.is_some() {
            self.null_arrays.insert(id);
            return Err(unsupported("a null array whose length is a specialization constant"));
        }
        let ty = self.value_type(ty)?;
        let marks = self.marks.of(id);
        if marks.get(Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
            self.workgroup_size = Some(id);
        }
        let derived =
            |op, operands| Ok(Declared::Derived(Derived { op, operands, byte: inst.byte }));
        let constant = match inst.op {
            // Zero is one of the values that an undefined one may have.
            Op::ConstantNull | Op::Undef if module.types.is_constructible(ty) => {
                module.consts.zero(ty)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let known = inst.tail(2).iter().map(|&part| match self.get(part)? {
                    Declared::Const(part) => Ok(Some(*part)),
                    _ => Ok(None),
                });
                match known.collect::<Result<Option<Vec<_>>>>()? {
                    Some(parts) => module.consts.composite(&module.types, ty, &parts)?,
                    None => return derived(Op::CompositeConstruct, inst.operands.to_vec()),
                }
            }
            Op::SpecConstantOp => {
                let (op, operands) = (inst.enumerant(2, Op::from_u32)?, inst.tail(3));
                if let Some(lane) = self.lane_of_derived(op, operands) {
                    return self.copy_of(lane, inst);
                }
                let is_needed = self.frozen.needed.contains(&id);
                match is_needed.then(|| self.evaluate(module, op, ty, operands)).flatten() {
                    Some(known) => known,
                    None => return derived(op, [&inst.operands[..2], operands].concat()),
                }
            }
            op @ (Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT) => {
                return Err(unsupported(format_args!("Op{op:?}")));
            }
            _ => {
                let (scalar, bits) = literal(inst, ty)?;
                module.consts.scalar(scalar, bits)
            }
        };
        let Some(number) = marks.get(Decoration::SpecId).filter(|_| is_specializable(inst.op))
        else {
            return Ok(Declared::Const(constant));
        };
        let (scalar, default) = literal(inst, ty)?;
        if let Some(chosen) = self.frozen.values.get(&number) {
            let bits = chosen.unwrap_or(default) & scalar.mask();
            return Ok(Declared::Const(module.consts.scalar(scalar, bits)));
        }
        let mut data = OverrideData::new(marks.name(), ty);
        (data.id, data.init) = (Some(number), Some(Init::Const(constant)));
        Ok(Declared::Override(self.share_override(module, number, data), scalar))
    }

    /// glslang declares a workgroup's size twice under one id. If both agree, they are one override.
    fn share_override(&mut self, module: &mut Module, id: u32, mut data: OverrideData) -> Override {
        let first = self.overrides.get(&id).copied();
        if let Some(first) = first.filter(|&first| module.overrides[first].init == data.init) {
            return first;
        }
        data.shares_id = first.is_some();
        let which = module.overrides.push(data);
        self.overrides.entry(id).or_insert(which);
        which
    }

    /// The constant that this takes out of a vector of them, as `gl_WorkGroupSize.x` does.
    fn lane_of_derived(&self, op: Op, operands: &[u32]) -> Option<Id> {
        let (Op::CompositeExtract, &[whole, index]) = (op, operands) else { return None };
        match self.find(whole)? {
            Declared::Derived(Derived { op: Op::CompositeConstruct, operands, .. }) => {
                operands.get(2 + index as usize).copied()
            }
            _ => None,
        }
    }

    /// The constant `id` again, as the result of `inst`.
    fn copy_of(&self, id: Id, inst: Instruction<'_>) -> Result<Declared<'a>> {
        Ok(match *self.get(id)? {
            Declared::Const(constant) => Declared::Const(constant),
            Declared::Override(which, scalar) => Declared::Override(which, scalar),
            Declared::Derived(Derived { op, ref operands, .. }) => {
                let operands = [&inst.operands[..2], &operands[2..]].concat();
                Declared::Derived(Derived { op, operands, byte: inst.byte })
            }
            _ => return Err(is_no(id, "constant")),
        })
    }

    /// A constant as the first value of a variable or an override.
    pub fn initializer(&self, module: &mut Module, id: Id) -> Result<Init> {
        match self.get(id)? {
            Declared::Const(constant) => Ok(Init::Const(*constant)),
            _ => Ok(Init::Computed(function::compute(self, module, id)?)),
        }
    }

    /// An integer constant as a count.
    pub fn dimension(&self, module: &mut Module, id: Id) -> Result<Dimension> {
        match self.get(id)? {
            Declared::Const(constant) => fixed(module.consts.as_int(*constant)),
            Declared::Override(which, _) => Ok(Dimension::Override(*which)),
            Declared::Derived(derived) => {
                let mut data = OverrideData::new("", self.value_type(derived.operands[0])?);
                data.init = Some(self.initializer(module, id)?);
                Ok(Dimension::Override(module.overrides.push(data)))
            }
            _ => Err(is_no(id, "constant")),
        }
    }

    /// A constant vector as a workgroup size.
    pub fn dimensions(&self, module: &mut Module, id: Id) -> Result<[Dimension; 3]> {
        let mut size = [Dimension::Fixed(1); 3];
        for (axis, size) in size.iter_mut().enumerate() {
            *size = match self.get(id)? {
                Declared::Const(whole) => {
                    let part = module.consts.part(&module.types, *whole, axis as u32);
                    fixed(part.and_then(|part| module.consts.as_int(part)))?
                }
                Declared::Derived(Derived { op: Op::CompositeConstruct, operands, .. })
                    if operands.len() == 5 =>
                {
                    self.dimension(module, operands[2 + axis])?
                }
                _ => return Err(is_no(id, "vector of three constants")),
            };
        }
        Ok(size)
    }

    pub fn array_length(&self, module: &mut Module, id: Id) -> Result<ArrayLen> {
        // Specialization may leave no elements in an array that it also leaves unused.
        if let Declared::Const(constant) = self.get(id)?
            && module.consts.is_zero(*constant)
            && !self.frozen.values.is_empty()
        {
            return Ok(ArrayLen::Fixed(1));
        }
        Ok(match self.dimension(module, id)? {
            Dimension::Fixed(count) => ArrayLen::Fixed(count),
            Dimension::Override(which) => ArrayLen::Override(which),
        })
    }
}

fn fixed(count: Option<i64>) -> Result<Dimension> {
    let count = count.and_then(|count| u32::try_from(count).ok()).filter(|&count| count > 0);
    count.map(Dimension::Fixed).ok_or_else(|| invalid("a length must be from 1 to 4294967295"))
}

fn literal(inst: Instruction<'_>, ty: Type) -> Result<(Scalar, u64)> {
    let bits = match (inst.op, ty.as_scalar(), inst.tail(2)) {
        (Op::ConstantTrue | Op::SpecConstantTrue, Some(Scalar::Bool), _) => 1,
        (Op::ConstantFalse | Op::SpecConstantFalse, Some(Scalar::Bool), _) => 0,
        (Op::Constant | Op::SpecConstant, Some(scalar), words)
            if words.len() == scalar.size().div_ceil(4) as usize =>
        {
            join_words(words)
        }
        _ => return Err(invalid("a constant does not fit its type")),
    };
    Ok((ty.as_scalar().or_internal("a scalar")?, bits))
}

/// A literal of one or two words, the low one first.
pub(crate) fn join_words(words: &[u32]) -> u64 {
    words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
}
