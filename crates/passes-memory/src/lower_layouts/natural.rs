//! Gives natural layouts to the types of values and of variables that the host cannot see.

use ir_core::{
    Changed, Diagnostic, EntitySet, Inst, LayoutRules, Module, Op, Type, TypeData, Types,
};

use crate::reshape::{Parts, Reshape};

pub fn lay_out_values(module: &mut Module) -> Result<Changed, Diagnostic> {
    if module.types.iter().all(|ty| is_sayable(&module.types, &module.types[ty])) {
        return Ok(Changed::No);
    }
    let free = types_free_to_change(module);
    let plan = Reshape::plan(&mut module.types, |types, old, data| {
        if !free.contains(old) || is_sayable(types, data) {
            return Ok(None);
        }
        let natural = match data.clone() {
            TypeData::Matrix(matrix) => Type::matrix(matrix.scalar, matrix.columns, matrix.rows),
            TypeData::Array(array) => Some(types.array(array.element, array.len)?),
            TypeData::Struct(data) => Some(LayoutRules::Wgsl.structure(types, data)?),
            _ => None,
        };
        Ok(natural.map(|ty| (ty, Parts::Same)))
    })?;
    if plan.is_empty() {
        return Ok(Changed::No);
    }
    plan.apply(module)?;
    remove_idle_conversions(module);
    Ok(Changed::Yes)
}

/// Whether a type keeps the alignment of its parts, whatever is within those.
fn is_sayable(types: &Types, data: &TypeData) -> bool {
    match data {
        TypeData::Matrix(matrix) => matrix.is_natural(),
        TypeData::Array(array) => {
            array.stride.is_multiple_of(types.align(array.element))
                && array.stride >= types.size(array.element)
        }
        TypeData::Struct(data) => {
            let limits = data.members.iter().skip(1).map(|next| next.offset).chain([data.size]);
            data.size.is_multiple_of(data.align)
                && data.members.iter().zip(limits).all(|(member, limit)| {
                    let align = types.align(member.ty);
                    align <= data.align
                        && member.offset.is_multiple_of(align)
                        && types.size(member.ty) <= limit - member.offset
                })
        }
        _ => true,
    }
}

/// The types in use, less those in the host's memory, such as what a kernel's parameters point to.
fn types_free_to_change(module: &Module) -> EntitySet<Type> {
    let types = &module.types;
    let mut free = EntitySet::new();
    free.extend(module.used_types());
    let is_shared = |&ty: &Type| types.as_pointer(ty).is_some_and(|to| to.space.is_host_visible());
    let mut shared: Vec<Type> = free.iter().filter(is_shared).collect();
    while let Some(ty) = shared.pop() {
        free.remove(ty);
        shared.extend(types.children(ty).filter(|&child| free.contains(child)));
    }
    free
}

/// A conversion between two layouts of a matrix now has nothing to do.
fn remove_idle_conversions(module: &mut Module) {
    for function in module.funcs.values_mut() {
        let is_idle = |&inst: &Inst| {
            function.op(inst) == Op::Convert
                && function.ty(function.args(inst)[0]) == function.ty(function.results(inst)[0])
        };
        for inst in function.all_insts().filter(is_idle).collect::<Vec<_>>() {
            function.replace_inst(inst, &[function.args(inst)[0]]);
        }
        function.resolve_aliases();
    }
}
