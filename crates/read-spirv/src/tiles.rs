//! Workgroup arrays of arrays, where a specialization constant gives an inner length.
//!
//! The IR lets an override size only a whole variable. Nobody sees the layout of workgroup memory,
//! so such a *tile* is one flat array, whose length is the product of the others.

use ir_builder::Builder;
use ir_core::{ArrayLen, Init, Module, Op, OverrideData, Type, Value};

use crate::binary::Id;
use crate::declarations::Declarations;
use crate::error::Result;
use crate::types::Kind;

pub(crate) struct Tile {
    /// From the outermost one up to the last that is specialized.
    pub lengths: Vec<ArrayLen>,
    pub element: Id,
}

impl Tile {
    /// The tile that a type is, if it is one.
    pub fn of(decls: &Declarations<'_>, mut ty: Id) -> Option<Self> {
        let (mut lengths, mut found) = (Vec::new(), None);
        while let Kind::Array(element, len) = decls.ty(ty).ok()?.kind {
            lengths.push(len);
            match len {
                ArrayLen::Runtime => return None,
                ArrayLen::Override(_) if lengths.len() > 1 => {
                    found = Some((lengths.len(), element))
                }
                _ => {}
            }
            ty = element;
        }
        let (count, element) = found?;
        lengths.truncate(count);
        Some(Self { lengths, element })
    }

    /// Adds an override for the number of its elements.
    pub fn flat_length(&self, module: &mut Module) -> Result<ArrayLen> {
        let mut b = Builder::new_function(module, "", Some(Type::U32));
        let first = length(&mut b, self.lengths[0])?;
        let product = self.lengths[1..].iter().try_fold(first, |product, &len| {
            let factor = length(&mut b, len)?;
            b.op(Op::Mul, &[product, factor])
        })?;
        b.emit(Op::Return, &[product])?;
        let mut data = OverrideData::new("", Type::U32);
        data.init = Some(Init::Computed(b.func()));
        Ok(ArrayLen::Override(module.overrides.push(data)))
    }

    /// The place of an element, from one index for each length.
    pub fn flat_index(&self, b: &mut Builder<'_>, indices: &[Value]) -> Result<Value> {
        let first = b.convert(indices[0], Type::U32)?;
        self.lengths.iter().zip(indices).skip(1).try_fold(first, |outer, (&len, &index)| {
            let (len, index) = (length(b, len)?, b.convert(index, Type::U32)?);
            let start = b.op(Op::Mul, &[outer, len])?;
            b.op(Op::Add, &[start, index])
        })
    }
}

fn length(b: &mut Builder<'_>, len: ArrayLen) -> Result<Value> {
    let value = match len {
        ArrayLen::Override(which) => b.module.override_value(b.func(), which),
        ArrayLen::Fixed(count) => b.u32(count),
        ArrayLen::Runtime => b.u32(0),
    };
    b.convert(value, Type::U32)
}
