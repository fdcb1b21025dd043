//! Interned constants.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{Diagnostic, Name, Scalar, Type, Types};

/// A constant. Two handles from one [`Consts`] are equal exactly when type and bits are.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Const(u32);
entity_impl!(Const, "const");

/// What a [`Const`] stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstData {
    /// The bits of a scalar, zero-extended.
    Scalar(u64),
    /// One constant per lane, column, element or member, not all of them zero.
    Composite(Box<[Const]>),
    /// A vector, matrix, array or struct whose bits are all zero.
    Zero,
    /// Any value at all. It may be passed on, but nothing observable may depend on it.
    Undef,
}

/// The constants of a module. A constant's parts always have lower handles than it has.
#[derive(Clone, Debug, Default)]
pub struct Consts {
    entries: PrimaryMap<Const, (Type, ConstData)>,
    interned: FxHashMap<(Type, ConstData), Const>,
    names: FxHashMap<Const, Name>,
}

impl Index<Const> for Consts {
    type Output = ConstData;

    #[inline]
    fn index(&self, constant: Const) -> &ConstData {
        &self.entries[constant].1
    }
}

impl Consts {
    fn intern(&mut self, ty: Type, data: ConstData) -> Const {
        *self.interned.entry((ty, data)).or_insert_with_key(|key| self.entries.push(key.clone()))
    }

    /// A scalar from its bits. Bits beyond its width are dropped.
    pub fn scalar(&mut self, scalar: Scalar, bits: u64) -> Const {
        self.intern(Type::scalar(scalar), ConstData::Scalar(bits & scalar.mask()))
    }

    /// A whole number as any scalar type. Integers wrap, and floats round.
    pub fn number(&mut self, scalar: Scalar, value: i64) -> Const {
        let bits = if scalar.is_float() { scalar.float_bits(value as f64) } else { value as u64 };
        self.scalar(scalar, bits)
    }

    /// The value of a type whose bits are all zero.
    pub fn zero(&mut self, ty: Type) -> Const {
        self.intern(
            ty,
            if ty.as_scalar().is_some() { ConstData::Scalar(0) } else { ConstData::Zero },
        )
    }

    /// An unspecified value of a type.
    pub fn undef(&mut self, ty: Type) -> Const {
        self.intern(ty, ConstData::Undef)
    }

    /// A vector, matrix, array or struct from one constant per part.
    pub fn composite(
        &mut self,
        types: &Types,
        ty: Type,
        parts: &[Const],
    ) -> Result<Const, Diagnostic> {
        let fits = types.is_constructible(ty)
            && types.part_count(ty) == u32::try_from(parts.len()).ok()
            && (0..).zip(parts).all(|(index, &part)| types.part(ty, index) == Some(self.ty(part)));
        if !fits {
            let message =
                format!("these {} parts do not make a {}", parts.len(), types.display(ty));
            return Err(Diagnostic::error("bad-constant", message));
        }
        if parts.iter().all(|&part| self.is_zero(part)) {
            return Ok(self.zero(ty));
        }
        Ok(self.intern(ty, ConstData::Composite(parts.into())))
    }

    /// A vector with this scalar in each of one to four lanes.
    ///
    /// # Panics
    /// If there are more than four lanes.
    pub fn splat(&mut self, lane: Const, lanes: u32) -> Const {
        match self.ty(lane).as_scalar() {
            Some(scalar) if lanes > 1 && self.is_zero(lane) => {
                self.zero(Type::vector(scalar, lanes))
            }
            Some(scalar) if lanes > 1 => {
                let parts = vec![lane; lanes as usize].into();
                self.intern(Type::vector(scalar, lanes), ConstData::Composite(parts))
            }
            _ => lane,
        }
    }

    /// One lane, column, element or member, if the index is in bounds.
    pub fn part(&mut self, types: &Types, whole: Const, index: u32) -> Option<Const> {
        let ty = self.ty(whole);
        let part = types.part(ty, index).filter(|_| Some(index) < types.part_count(ty))?;
        match &self[whole] {
            ConstData::Composite(parts) => parts.get(index as usize).copied(),
            ConstData::Zero => Some(self.zero(part)),
            ConstData::Undef => Some(self.undef(part)),
            ConstData::Scalar(_) => None,
        }
    }

    /// Names a composite, such as a table, unless it has a name already. Equal constants are one,
    /// so scalars and zeros, which are equal by chance too often, take no name.
    pub fn set_name(&mut self, constant: Const, name: Name) {
        if matches!(self[constant], ConstData::Composite(_)) && !name.is_empty() {
            self.names.entry(constant).or_insert(name);
        }
    }

    /// The name that a constant has in the source.
    pub fn name(&self, constant: Const) -> Option<&Name> {
        self.names.get(&constant)
    }

    /// The type of a constant.
    #[inline]
    pub fn ty(&self, constant: Const) -> Type {
        self.entries[constant].0
    }

    /// Whether every bit is zero. Negative zero is not.
    pub fn is_zero(&self, constant: Const) -> bool {
        matches!(self[constant], ConstData::Zero | ConstData::Scalar(0))
    }

    /// The type and bits, if this is a defined scalar.
    #[inline]
    pub fn as_scalar(&self, constant: Const) -> Option<(Scalar, u64)> {
        match self.entries[constant] {
            (ty, ConstData::Scalar(bits)) => Some((ty.as_scalar()?, bits)),
            _ => None,
        }
    }

    /// The number, if this is an integer that fits an `i64`.
    #[inline]
    pub fn as_int(&self, constant: Const) -> Option<i64> {
        let (scalar, bits) = self.as_scalar(constant).filter(|(scalar, _)| scalar.is_int())?;
        i64::try_from(scalar.int_value(bits)).ok()
    }
}
