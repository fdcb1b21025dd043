//! Pads the structs in constant buffers, so that HLSL's packing gives the IR's offsets.
//!
//! A vector is aligned only to its lanes, and moves on if it would cross a row of 16 bytes. An array,
//! a matrix or a struct starts a row, and what follows may use the rest of its last one.

use ir_core::{Diagnostic, Scalar, Space, Type, TypeData};
use rustc_hash::FxHashMap;

use super::HlslWriter;
use crate::Result;
use crate::common::held;

const ROW: u32 = 16;

impl HlslWriter<'_> {
    pub(super) fn plan_padding(&mut self) -> Result<()> {
        let (module, mut sizes) = (self.module, FxHashMap::default());
        for data in self.used.clone().iter().map(|global| &module.globals[global]) {
            if matches!(data.space, Space::Uniform | Space::Immediate) {
                self.span = data.span;
                self.packed_size(held(module, data.ty), &mut sizes)?;
            }
        }
        Ok(())
    }

    fn misplaced(&self, ty: Type) -> Diagnostic {
        let shown = self.module.types.display(ty);
        let message = format!("hlsl output cannot say the layout of {shown} in a constant buffer");
        Diagnostic::error("needs-pass", message)
            .with_help("run `lower-layouts` and `materialize-padding`")
            .at(self.span)
    }

    /// The bytes from the start of a type to its last one.
    fn packed_size(&mut self, ty: Type, sizes: &mut FxHashMap<Type, u32>) -> Result<u32> {
        let types = &self.module.types;
        let (part, count, stride) = match &types[ty] {
            TypeData::Matrix(matrix) => (matrix.column(), matrix.columns, matrix.stride),
            TypeData::Array(array) => (array.element, types.size(ty) / array.stride, array.stride),
            TypeData::Struct(_) if let Some(&size) = sizes.get(&ty) => return Ok(size),
            TypeData::Struct(_) => {
                let size = self.pad(ty, sizes)?;
                return Ok(*sizes.entry(ty).or_insert(size));
            }
            _ => return Ok(types.size(ty)),
        };
        let size = self.packed_size(part, sizes)?;
        if size.next_multiple_of(ROW) != stride {
            return Err(self.misplaced(ty));
        }
        Ok(stride * count.saturating_sub(1) + size)
    }

    fn pad(&mut self, ty: Type, sizes: &mut FxHashMap<Type, u32>) -> Result<u32> {
        let types = &self.module.types;
        let members = types.as_struct(ty).map_or(&[][..], |data| &data.members);
        let (mut end, mut padding) = (0u32, Vec::new());
        let mut fill = |end: &mut u32, before: usize| {
            let scalar = if end.is_multiple_of(4) { Scalar::U32 } else { Scalar::U16 };
            padding.push((before, scalar));
            *end += scalar.size();
        };
        for (index, member) in members.iter().enumerate() {
            let size = self.packed_size(member.ty, sizes)?;
            let place =
                |end: u32| match member.ty.shape().map(|it| end.next_multiple_of(it.0.size())) {
                    Some(start) if start % ROW + size <= ROW => start,
                    _ => end.next_multiple_of(ROW),
                };
            while place(end) < member.offset {
                fill(&mut end, index);
            }
            if place(end) != member.offset {
                return Err(self.misplaced(ty));
            }
            end = member.offset + size;
        }
        // Compilers differ on whether the next member may share a struct's last row.
        let is_part =
            |other: &Type| types.children(*other).any(|child| self.as_declared(child) == ty);
        let fills_row = members.last().is_some_and(|last| last.ty.shape().is_some())
            && self.structs.keys().any(is_part);
        let wanted = types.size(ty).next_multiple_of(ROW);
        while if fills_row { end } else { end.next_multiple_of(ROW) } < wanted {
            fill(&mut end, members.len());
        }
        self.language.padding.insert(ty, padding);
        Ok(end)
    }
}
