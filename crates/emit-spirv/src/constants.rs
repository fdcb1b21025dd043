//! Constants.

use ir_core::{Const, ConstData, Scalar, Type};
use spirv::Op;

use crate::writer::{Id, Typed, Words, Writer};

/// The scalar and lanes of a scalar or vector. A matrix, which only ever takes the float form of
/// an instruction, counts as one `f32`.
pub(crate) fn shape(ty: Type) -> (Scalar, u32) {
    ty.shape().unwrap_or((Scalar::F32, 1))
}

/// A type with the lanes of `ty` and another scalar.
pub(crate) fn like(ty: Type, scalar: Scalar) -> Type {
    Type::vector(scalar, shape(ty).1)
}

/// A number as SPIR-V spells it: a narrow signed one fills its word with its sign.
pub(crate) fn literal(scalar: Scalar, bits: u64) -> Words {
    let bits =
        if scalar.is_signed() { scalar.int_value(bits) as u64 } else { bits & scalar.mask() };
    Words::from_slice(&[bits as u32, (bits >> 32) as u32][..scalar.size().div_ceil(4) as usize])
}

impl Writer<'_> {
    pub fn constant(&mut self, constant: Const) -> Id {
        if self.consts[constant] == 0 {
            let consts = &self.module.consts;
            let ty = consts.ty(constant);
            self.consts[constant] = match &consts[constant] {
                &ConstData::Scalar(bits) => self.bits(ty, bits),
                ConstData::Composite(parts) => {
                    let parts: Words = parts.iter().map(|&part| self.constant(part)).collect();
                    self.composite(ty, &parts)
                }
                _ => self.zero(ty),
            };
        }
        self.consts[constant]
    }

    pub fn zero(&mut self, ty: Type) -> Id {
        if ty.as_scalar().is_some() {
            return self.bits(ty, 0);
        }
        let ty = self.ty(ty);
        self.declare(Op::ConstantNull, Some(ty), &[])
    }

    /// A scalar or vector with these bits in each lane.
    pub fn bits(&mut self, ty: Type, bits: u64) -> Id {
        let (scalar, lanes) = shape(ty);
        let lane_type = Some(self.ty(Type::scalar(scalar)));
        let id = match scalar {
            Scalar::Bool if bits == 0 => self.declare(Op::ConstantFalse, lane_type, &[]),
            Scalar::Bool => self.declare(Op::ConstantTrue, lane_type, &[]),
            _ => self.declare(Op::Constant, lane_type, &literal(scalar, bits)),
        };
        self.widen(Typed { id, ty: Type::scalar(scalar) }, lanes)
    }

    /// A scalar or vector with this number in each lane.
    pub fn number(&mut self, ty: Type, value: f64) -> Id {
        let (scalar, _) = shape(ty);
        self.bits(
            ty,
            if scalar.is_float() { scalar.float_bits(value) } else { value as i64 as u64 },
        )
    }

    pub fn u32(&mut self, value: u32) -> Id {
        self.bits(Type::U32, value.into())
    }

    /// A value from exactly its parts: a constant if they all are.
    pub fn composite(&mut self, ty: Type, parts: &[Id]) -> Id {
        if !parts.iter().all(|&part| self.is_constant(part)) {
            return self.op(Op::CompositeConstruct, ty, parts);
        }
        let ty = self.ty(ty);
        self.declare(Op::ConstantComposite, Some(ty), parts)
    }

    /// A scalar in each of so many lanes. A vector stays as it is.
    pub fn widen(&mut self, value: Typed, lanes: u32) -> Id {
        match value.ty.as_scalar() {
            Some(scalar) if lanes > 1 => {
                self.composite(Type::vector(scalar, lanes), &[value.id; 4][..lanes as usize])
            }
            _ => value.id,
        }
    }
}
