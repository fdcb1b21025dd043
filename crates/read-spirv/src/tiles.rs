//! Arrays, and arrays of arrays, where a specialization constant gives a length.
//!
//! The IR lets an override size only a whole variable. Nobody sees the layout of a variable, so
//! such a *tile* is one flat array, whose length is the product of the others.

use ir_builder::Builder;
use ir_core::{ArrayLen, Init, Module, Op, Override, OverrideData, Type, Types, Value};

use crate::binary::Id;
use crate::declarations::Declarations;
use crate::error::Result;
use crate::types::Kind;

pub(crate) struct Tile {
    /// From the outermost one up to the last that is specialized.
    pub lengths: Vec<ArrayLen>,
    pub element: Id,
    pub flat_length: Override,
}

/// The override for the number of elements of a type that is being declared, if it is a tile.
pub(crate) fn flat_length(
    decls: &Declarations<'_>,
    module: &mut Module,
    kind: &Kind,
) -> Result<Option<Override>> {
    let &Kind::Array(element, len) = kind else { return Ok(None) };
    let inner = match (len, decls.ty(element)?.flat_length) {
        (ArrayLen::Override(own), None) => return Ok(Some(own)),
        (ArrayLen::Runtime, _) | (_, None) => return Ok(None),
        (_, Some(inner)) => inner,
    };
    let mut b = Builder::new_function(module, "", Some(Type::U32));
    let factors = [length(&mut b, len)?, length(&mut b, ArrayLen::Override(inner))?];
    let product = b.op(Op::Mul, &factors)?;
    b.emit(Op::Return, &[product])?;
    let mut data = OverrideData::new("", Type::U32);
    data.init = Some(Init::Computed(b.func()));
    Ok(Some(module.overrides.push(data)))
}

impl Tile {
    /// The tile that a type is, if it is one.
    pub fn of(decls: &Declarations<'_>, mut element: Id) -> Option<Self> {
        let (flat_length, mut lengths) = (decls.ty(element).ok()?.flat_length?, Vec::new());
        while let Ok(ty) = decls.ty(element)
            && let (&Kind::Array(inner, len), Some(_)) = (&ty.kind, ty.flat_length)
        {
            lengths.push(len);
            element = inner;
        }
        Some(Self { lengths, element, flat_length })
    }

    /// The flat array of elements that have this type in the IR.
    pub fn array(&self, types: &mut Types, element: Type) -> Result<Type> {
        types.array(element, ArrayLen::Override(self.flat_length))
    }

    /// The place of the first element that these indices lead to, the outermost first.
    pub fn flat_index(&self, b: &mut Builder<'_>, indices: &[Value]) -> Result<Value> {
        let Some(&first) = indices.first() else { return Ok(b.u32(0)) };
        if self.lengths.len() == 1 {
            return Ok(first);
        }
        let mut place = b.convert(first, Type::U32)?;
        for (depth, &len) in self.lengths.iter().enumerate().skip(1) {
            let len = length(b, len)?;
            place = b.op(Op::Mul, &[place, len])?;
            if let Some(&index) = indices.get(depth) {
                let index = b.convert(index, Type::U32)?;
                place = b.op(Op::Add, &[place, index])?;
            }
        }
        Ok(place)
    }
}

/// The type of a function or private variable that holds a `ty`.
pub(crate) fn variable_type(decls: &Declarations<'_>, types: &mut Types, ty: Id) -> Result<Type> {
    let Some(tile) = Tile::of(decls, ty) else { return decls.sized_part(types, ty) };
    let element = decls.sized_part(types, tile.element)?;
    tile.array(types, element)
}

pub(crate) fn length(b: &mut Builder<'_>, len: ArrayLen) -> Result<Value> {
    let value = match len {
        ArrayLen::Override(which) => b.module.override_value(b.func(), which),
        ArrayLen::Fixed(count) => b.u32(count),
        ArrayLen::Runtime => b.u32(0),
    };
    b.convert(value, Type::U32)
}
