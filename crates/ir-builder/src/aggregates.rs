//! Going through a vector, matrix, array or struct part by part.

use ir_core::{Diagnostic, ForMode, Op, Type, Value};

use crate::Builder;

/// A longer array is gone through in a loop, so that code does not grow with the data.
const MAX_UNROLLED: u32 = 4;

impl Builder<'_> {
    /// Calls `visit` with the `u32` index of each part of a type. For a long array it is called
    /// once, inside a loop.
    pub fn for_each_part(
        &mut self,
        ty: Type,
        mut visit: impl FnMut(&mut Self, Value) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let count = self.module.types.part_count(ty).ok_or_else(|| {
            let shown = self.module.types.display(ty);
            Diagnostic::error("operand-types", format!("{shown} has no fixed number of parts"))
                .at(self.span)
        })?;
        if self.is_long_array(ty) {
            let range = [self.u32(0), self.u32(count)];
            let body = |b: &mut Self, index, _: &[Value]| visit(b, index).map(|()| vec![]);
            return self.for_range(ForMode::default(), range, &[], body).map(drop);
        }
        (0..count).try_for_each(|index| {
            let index = self.u32(index);
            visit(self, index)
        })
    }

    /// A value whose parts `make` gives, called as by [`Self::for_each_part`].
    pub fn construct_with(
        &mut self,
        ty: Type,
        mut make: impl FnMut(&mut Self, Value) -> Result<Value, Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        if !self.is_long_array(ty) {
            let mut parts = Vec::new();
            self.for_each_part(ty, |b, index| make(b, index).map(|part| parts.push(part)))?;
            return self.typed(Op::Construct, &parts, ty);
        }
        let whole = self.var(ty, None)?;
        self.for_each_part(ty, |b, index| {
            let part = make(b, index)?;
            let slot = b.access(whole, &[index])?;
            b.store(slot, part)
        })?;
        self.load(whole)
    }

    fn is_long_array(&self, ty: Type) -> bool {
        let types = &self.module.types;
        types.as_array(ty).is_some() && types.part_count(ty) > Some(MAX_UNROLLED)
    }
}
