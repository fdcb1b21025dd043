//! Turning temporary fields into variables of the stages that use them.

mod local;
mod write_before_read;

use ir_analysis::stencil::{Access, Field, FieldKind, Kernel, StageId};
use ir_builder::Builder;
use ir_core::{
    ArrayLen, Changed, Diagnostic, Inst, Module, Op, PassContext, Position, Type, Value,
};
pub use local::DemoteLocalTemporaries;
pub use write_before_read::DemoteWriteBeforeRead;

/// A temporary with more values than this at each point would crowd the stack.
const MOST_ELEMENTS: u64 = 1024;

/// The accesses to one field, each with its stage.
type Uses<'a> = [(StageId, &'a Access)];

/// Demotes each temporary that is used only at the point itself, and that `is_local` accepts.
fn demote_where(
    module: &mut Module,
    context: &mut PassContext,
    is_local: impl Fn(&Field, &Uses<'_>) -> bool,
) -> Result<Changed, Diagnostic> {
    let mut changed = Changed::No;
    for func in Kernel::all(module) {
        let kernel = Kernel::of(module, func)?;
        let mut names = Vec::new();
        for (field, uses) in kernel.fields.values().zip(kernel.uses().values()) {
            let FieldKind::Temporary(declaration) = field.kind else { continue };
            let is_small = field.elements() <= MOST_ELEMENTS;
            if !(field.is_private()
                && is_small
                && stays_at_point(field, uses)
                && is_local(field, uses))
            {
                continue;
            }
            for of_stage in uses.chunk_by(|a, b| a.0 == b.0) {
                let start = Position::Start(kernel.stages[of_stage[0].0].body);
                demote(&mut Builder::new(module, func, start), field, of_stage)?;
            }
            module.funcs[func].remove(declaration);
            names.push(format!("`{}`", field.name));
        }
        module.funcs[func].resolve_aliases();
        if !names.is_empty() {
            changed = Changed::Yes;
            names.dedup();
            let message = format!("kept in scalars: {}", names.join(", "));
            context.notes.push(Diagnostic::note("demoted", message).at(module.funcs[func].span));
        }
    }
    Ok(changed)
}

fn stays_at_point(field: &Field, uses: &Uses<'_>) -> bool {
    let is_here = |access: &Access| {
        field.ty.axes.iter().all(|axis| access.reference.offset[axis as usize] == Some(0))
    };
    uses.iter().all(|(_, access)| is_here(access))
}

/// Gives one stage its own variable for the field. It starts as zero, as an unset field reads.
fn demote(b: &mut Builder<'_>, field: &Field, uses: &Uses<'_>) -> Result<(), Diagnostic> {
    let mut ty = Type::scalar(field.ty.element);
    for &size in field.ty.data.iter().rev() {
        ty = b.module.types.array(ty, ArrayLen::Fixed(size))?;
    }
    b.span = b.function().inst_span(uses[0].1.inst);
    let variable = b.var(ty, None)?;
    let name = b.function().value_name(field.value).cloned();
    b.function_mut().set_value_name(variable, name);
    uses.iter().try_for_each(|(_, access)| {
        redirect(b, field, access.inst, access.reference.element.is_some(), variable)
    })
}

fn redirect(
    b: &mut Builder<'_>,
    field: &Field,
    inst: Inst,
    is_in_bounds: bool,
    variable: Value,
) -> Result<(), Diagnostic> {
    b.go_to(Position::Before(inst));
    let operands = b.function().args(inst)[1 + field.ty.axes.count()..].to_vec();
    let (indices, stored) = operands.split_at(field.ty.data.len());
    let access = |b: &mut Builder<'_>| {
        let pointer = b.access(variable, indices)?;
        match stored {
            &[value] => b.store(pointer, value).map(|()| vec![]),
            _ => Ok(vec![b.load(pointer)?]),
        }
    };
    let results = if is_in_bounds {
        access(b)?
    } else {
        // Out of bounds, a field gives zero and ignores stores; a variable promises nothing.
        let fits = all_in_bounds(b, indices, &field.ty.data)?;
        let types = if stored.is_empty() { vec![Type::scalar(field.ty.element)] } else { vec![] };
        b.if_else(fits, &types, access, |b| Ok(types.iter().map(|&ty| b.zero(ty)).collect()))?
    };
    b.function_mut().replace_inst(inst, &results);
    Ok(())
}

fn all_in_bounds(
    b: &mut Builder<'_>,
    indices: &[Value],
    sizes: &[u32],
) -> Result<Value, Diagnostic> {
    let mut all = None;
    for (&index, &size) in indices.iter().zip(sizes) {
        // A negative index is a huge unsigned one.
        let operands = [b.convert(index, Type::U64)?, b.bits(ir_core::Scalar::U64, size.into())];
        let fits = b.op(Op::Lt, &operands)?;
        all = Some(all.map_or(Ok(fits), |all| b.op(Op::And, &[all, fits]))?);
    }
    Ok(all.unwrap_or_else(|| b.bool(true)))
}
