//! Lets a sweep read its own results from a temporary, and not from the caller's array.
//!
//! An output that nothing reads can be streamed to memory without being fetched first. A column
//! solver reads back the level that it has just written, so it also keeps a copy, which stays in
//! cache. This is sound where no load can see what the array held before the call.
//!
//! ```before
//! %above: f64 = field_load %out, 0, 0, 1
//! field_store %out, 0, 0, 0, %x
//! ```
//! ```after
//! %above: f64 = field_load %out.1, 0, 0, 1
//! field_store %out.1, 0, 0, 0, %x
//! field_store %out, 0, 0, 0, %x
//! ```

use ir_analysis::stencil::{Access, AxisRange, FieldId, FieldKind, Kernel, Stage, StageId, Stages};
use ir_builder::{Builder, ValueMap};
use ir_core::{
    Axes, Changed, Diagnostic, FieldType, Function, Module, Op, Order, Pass, PassContext, Position,
    SecondaryMap, TypeData,
};

use crate::edit::each_kernel;

/// A field with more stores than this is no plain output, and is not looked at further.
const MOST_STORES: usize = 16;

/// Leaves no sweep that reads an argument only to get back what it has written there.
pub struct BufferOutputs;

impl Pass for BufferOutputs {
    fn name(&self) -> &'static str {
        "buffer-outputs"
    }

    fn summary(&self) -> &'static str {
        "a sweep reads its own results from a temporary, so that the output is only written"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        each_kernel(module, |module, func, kernel| {
            let mut changed = false;
            for (field, uses) in &kernel.uses() {
                if is_read_back(&module.funcs[func], kernel, field, uses) {
                    let start = Position::Start(module.funcs[func].body());
                    buffer(&mut Builder::new(module, func, start), kernel, field, uses)?;
                    changed = true;
                }
            }
            Ok(changed)
        })
    }
}

fn is_read_back(
    function: &Function,
    kernel: &Kernel,
    field: FieldId,
    uses: &[(StageId, &Access)],
) -> bool {
    let field = &kernel.fields[field];
    let is_plain = matches!(field.kind, FieldKind::Argument(_))
        && !field.may_alias
        && field.ty.axes == Axes::IJK
        && field.ty.data.is_empty();
    let (Some(&(first, _)), Some(&(last, _))) = (uses.first(), uses.last()) else { return false };
    let fits =
        |&(stage, Access { inst, reference, .. }): &(StageId, &Access)| match reference.offset {
            [Some(0), Some(0), Some(0)] if reference.is_store => {
                function.parent(*inst) == Some(kernel.stages[stage].body)
            }
            [Some(0), Some(0), Some(_)] => {
                !reference.is_store && kernel.interval_of(stage).order != Order::Parallel
            }
            _ => false,
        };
    is_plain
        && field.written
        // Code between two epochs may store to the field too.
        && kernel.interval_of(first).epoch == kernel.interval_of(last).epoch
        && uses.iter().all(fits)
        && uses.iter().any(|(_, access)| !access.reference.is_store)
        && stores_each_level_once(kernel, uses)
        && keeps_to_columns(kernel.stages_in(Stages::inclusive(first, last)))
        && kernel.sees_only_own_stores(uses)
}

/// A place that is stored twice would be streamed out twice.
fn stores_each_level_once(kernel: &Kernel, uses: &[(StageId, &Access)]) -> bool {
    let stores = uses.iter().filter(|(_, access)| access.reference.is_store);
    let levels: Vec<_> = stores.map(|&(stage, _)| kernel.interval_of(stage).levels).collect();
    let is_apart = |(index, own): (usize, &AxisRange)| {
        levels[..index].iter().all(|earlier| !earlier.intersect(*own).lasts())
    };
    levels.len() <= MOST_STORES && levels.iter().enumerate().all(is_apart)
}

/// Whether these stages hand nothing sideways, so that a tile can hold the copy.
fn keeps_to_columns(stages: &[Stage]) -> bool {
    let references =
        || stages.iter().flat_map(|stage| &stage.accesses).map(|access| access.reference);
    let mut is_stored = SecondaryMap::<FieldId, bool>::new();
    references().for_each(|reference| is_stored[reference.field] |= reference.is_store);
    references()
        .all(|reference| !is_stored[reference.field] || reference.offset[..2] == [Some(0); 2])
}

fn buffer(
    b: &mut Builder<'_>,
    kernel: &Kernel,
    field: FieldId,
    uses: &[(StageId, &Access)],
) -> Result<(), Diagnostic> {
    let field = &kernel.fields[field];
    let ty = FieldType { access: ir_core::Access::ReadWrite, ..field.ty.clone() };
    let ty = b.module.types.intern(TypeData::Field(ty))?;
    let copy = b.typed(Op::Temporary, &[], ty)?;
    b.named(copy, &field.name);
    for (_, access) in uses {
        let mut inst = access.inst;
        if access.reference.is_store {
            b.go_to(Position::Before(inst));
            inst = b.copy_inst(b.func(), inst, &mut ValueMap::new());
        }
        b.function_mut().args_mut(inst)[0] = copy;
    }
    Ok(())
}
