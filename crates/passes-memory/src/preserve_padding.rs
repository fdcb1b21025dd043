//! Keeps stores to storage buffers off padding bytes.
//!
//! A whole-value store may write anything to its type's padding, which the host or another
//! invocation may be using. So a padded value is stored part by part, through one helper per type.
//!
//! ```text
//! store %body, %value
//! ```
//! becomes
//! ```text
//! call @store_Body(%body, %value)
//!
//! func @store_Body(%to: ptr<storage, $Body>, %value: $Body) {
//!   %0: ptr<storage, f32> = access %to, 0u
//!   %1: f32 = access %value, 0u
//!   store %0, %1
//!   ...
//! ```

use ir_builder::Builder;
use ir_core::{
    Changed, Diagnostic, Func, Inst, Invariant, Major, Module, Op, OrInternal, Pass, PassContext,
    Space, Span, Type, TypeData, Types, Value,
};
use rustc_hash::FxHashMap;

/// Leaves no store to a storage buffer that writes a padding byte.
pub struct PreservePadding;

impl Pass for PreservePadding {
    fn name(&self) -> &'static str {
        "preserve-padding"
    }

    fn summary(&self) -> &'static str {
        "no store to a storage buffer writes a padding byte"
    }

    fn establishes(&self) -> &'static [Invariant] {
        &[Invariant::PaddingUntouched]
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let splits_vec3 = context.capabilities().has_wide_vec3;
        let mut helpers = Helpers { splits_vec3, by_pointer_type: FxHashMap::default() };
        let stores = helpers.find_padded_stores(module);
        for &(func, store) in &stores {
            let function = &module.funcs[func];
            let (pointer, span) = (function.ty(function.args(store)[0]), function.inst_span(store));
            let helper = helpers.helper(module, pointer, span)?;
            module.funcs[func].set_op(store, Op::Call(helper));
        }
        Ok(Changed::from(!stores.is_empty()))
    }
}

struct Helpers {
    /// Metal's three-lane vectors take four lanes of memory, and a store writes all four.
    splits_vec3: bool,
    by_pointer_type: FxHashMap<Type, Func>,
}

impl Helpers {
    /// What a pointer of this type points to, if storing that whole would write padding.
    fn padded_pointee(&self, types: &Types, pointer: Type) -> Option<Type> {
        let ty = types.as_pointer(pointer).filter(|to| to.space == Space::Storage)?.pointee;
        let is_wide = self.splits_vec3 && matches!(types[ty], TypeData::Vector(_, 3));
        (is_wide || types.has_padding(ty)).then_some(ty)
    }

    fn find_padded_stores(&self, module: &Module) -> Vec<(Func, Inst)> {
        let is_padded = |pointer| self.padded_pointee(&module.types, pointer).is_some();
        if !module.types.iter().any(is_padded) {
            return Vec::new();
        }
        let mut stores = Vec::new();
        for (func, function) in module.funcs.iter() {
            let all = function.all_insts().filter(|&inst| function.op(inst) == Op::Store);
            let padded = all.filter(|&inst| is_padded(function.ty(function.args(inst)[0])));
            stores.extend(padded.map(|inst| (func, inst)));
        }
        stores
    }

    fn helper(
        &mut self,
        module: &mut Module,
        pointer: Type,
        span: Span,
    ) -> Result<Func, Diagnostic> {
        if let Some(&known) = self.by_pointer_type.get(&pointer) {
            return Ok(known);
        }
        let ty = self
            .padded_pointee(&module.types, pointer)
            .or_internal("a pointer to a type with padding")?;
        let name = format!("store_{}", short_name(&module.types, ty));
        let mut b = Builder::new_function(module, &name, None);
        (b.span, b.function_mut().span) = (span, span);
        let (to, value) = (b.param("to", pointer), b.param("value", ty));
        self.store_parts(&mut b, to, value)?;
        b.emit(Op::Return, &[])?;
        self.by_pointer_type.insert(pointer, b.func());
        Ok(b.func())
    }

    fn store_parts(
        &mut self,
        b: &mut Builder<'_>,
        to: Value,
        value: Value,
    ) -> Result<(), Diagnostic> {
        let ty = b.ty(value);
        match &b.module.types[ty] {
            TypeData::Struct(data) => {
                let kept = (0..).zip(&data.members).filter(|(_, member)| !member.filler);
                kept.map(|(index, _)| index).collect::<Vec<u32>>().into_iter().try_for_each(
                    |index| {
                        let index = b.u32(index);
                        self.store_part(b, to, value, &[index])
                    },
                )
            }
            // The elements of such a column are not next to each other.
            &TypeData::Matrix(matrix) if matrix.major == Major::Row => {
                b.for_each_part(ty, |b, column| {
                    b.for_each_part(matrix.column(), |b, row| {
                        self.store_part(b, to, value, &[column, row])
                    })
                })
            }
            _ => b.for_each_part(ty, |b, index| self.store_part(b, to, value, &[index])),
        }
    }

    fn store_part(
        &mut self,
        b: &mut Builder<'_>,
        to: Value,
        value: Value,
        path: &[Value],
    ) -> Result<(), Diagnostic> {
        let (to, value) = (b.access(to, path)?, b.access(value, path)?);
        let pointer = b.ty(to);
        let op = match self.padded_pointee(&b.module.types, pointer) {
            Some(part) if is_small_struct_in_large(b, part) => {
                return self.store_parts(b, to, value);
            }
            Some(_) => Op::Call(self.helper(b.module, pointer, b.span)?),
            None => Op::Store,
        };
        b.emit(op, &[to, value]).map(drop)
    }
}

/// Most targets need a clone of a helper for each place that it stores to. So the helper of a large
/// type stores its small structs itself, which spares nearly all of the clones.
fn is_small_struct_in_large(b: &Builder<'_>, part: Type) -> bool {
    const LARGE_BYTES: u32 = 1024;
    let (types, whole) = (&b.module.types, b.ty(b.function().params()[1]));
    let is_large_struct = |ty| types.as_struct(ty).map(|data| data.size > LARGE_BYTES);
    (is_large_struct(whole), is_large_struct(part)) == (Some(true), Some(false))
}

/// A word for a type, to name what is made for it.
pub(crate) fn short_name(types: &Types, ty: Type) -> String {
    match &types[ty] {
        TypeData::Struct(data) => data.name.as_deref().unwrap_or("struct").into(),
        TypeData::Array(array) => format!("{}_array", short_name(types, array.element)),
        TypeData::Matrix(matrix) => format!("mat{}x{}", matrix.columns, matrix.rows),
        TypeData::Vector(_, lanes) => format!("vec{lanes}"),
        TypeData::Scalar(scalar) | TypeData::Atomic(scalar) => scalar.name().into(),
        _ => "value".into(),
    }
}
