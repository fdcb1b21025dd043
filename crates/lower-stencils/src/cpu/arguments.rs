//! The lowered kernel's parameters, and the views of its fields that they give.

use ir_analysis::stencil::{FieldKind, LoweredParam};
use ir_core::{ArrayLen, Axis, Diagnostic, Name, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::code::IndexRange;
use super::view::View;

impl Lowering<'_> {
    pub(super) fn declare_parameters(&mut self, params: &[LoweredParam]) -> Result<(), Diagnostic> {
        let mut values = FxHashMap::default();
        for &param in params {
            values.insert(param, self.declare(param)?);
        }
        self.sizes =
            [Axis::I, Axis::J, Axis::K].map(|axis| values[&LoweredParam::DomainSize(axis)]);
        for (id, field) in &self.kernel.fields {
            let FieldKind::Argument(param) = field.kind else { continue };
            let along = |make: fn(usize, Axis) -> LoweredParam, axis| {
                values.get(&make(param, Axis::ALL[axis])).copied()
            };
            let span = |axis| {
                Some(IndexRange {
                    low: along(LoweredParam::Low, axis)?,
                    high: along(LoweredParam::High, axis)?,
                })
            };
            let data = field.ty.data.iter().enumerate().map(|(dimension, &size)| {
                let passed = values.get(&LoweredParam::DataSize(param, dimension)).copied();
                let size = passed.unwrap_or_else(|| self.code.b.i64(size.into()));
                (values[&LoweredParam::DataStride(param, dimension)], size)
            });
            self.views[id] = Some(View {
                base: values[&LoweredParam::Base(param)],
                origin: values[&LoweredParam::Origin(param)],
                strides: [0, 1, 2].map(|axis| along(LoweredParam::Stride, axis)),
                bounds: [0, 1, 2].map(span),
                data: data.collect(),
                ring: None,
                is_temporary: false,
            });
        }
        Ok(())
    }

    fn declare(&mut self, param: LoweredParam) -> Result<Value, Diagnostic> {
        let (index, suffix) = match param {
            LoweredParam::DomainSize(axis) => {
                return Ok(self.code.b.param(&format!("n{axis}"), Type::I64));
            }
            LoweredParam::Same(index) | LoweredParam::Base(index) => {
                return self.declare_like(index);
            }
            LoweredParam::Origin(index) => (index, "origin".into()),
            LoweredParam::Stride(index, axis) => (index, format!("stride_{axis}")),
            LoweredParam::Low(index, axis) => (index, format!("low_{axis}")),
            LoweredParam::High(index, axis) => (index, format!("high_{axis}")),
            LoweredParam::DataStride(index, dimension) => (index, format!("stride_{dimension}")),
            LoweredParam::DataSize(index, dimension) => (index, format!("size_{dimension}")),
        };
        let name =
            self.original_name(index).map_or(String::new(), |field| format!("{field}_{suffix}"));
        Ok(self.code.b.param(&name, Type::I64))
    }

    /// A parameter with the name and promises of an original one. A field becomes a pointer.
    fn declare_like(&mut self, index: usize) -> Result<Value, Diagnostic> {
        let name = self.original_name(index);
        let b = &mut self.code.b;
        let original = &b.module.funcs[self.original];
        let old = original.params()[index];
        let (mut ty, promises) = (original.ty(old), original.param(old));
        let field = b.module.types.as_field(ty).map(|field| (field.element, field.access));
        if let Some((element, access)) = field {
            let array = b.module.types.array(Type::scalar(element), ArrayLen::Runtime)?;
            ty = b.module.types.pointer(array, Space::Storage, access);
        }
        let new = b.param(name.as_deref().unwrap_or(""), ty);
        *b.function_mut().param_mut(new) = promises;
        if field.is_none() {
            self.copies.insert(old, new);
        }
        Ok(new)
    }

    fn original_name(&self, index: usize) -> Option<Name> {
        let original = &self.code.b.module.funcs[self.original];
        original.value_name(original.params()[index]).cloned()
    }
}
