//! Globals, overrides and their first values.

use ir_core::{
    Access, ArrayLen, Func, GlobalData, Init, Module, Op, Override, OverrideData, Site, Space,
    TextureDim, Type, TypeData, ValueDef,
};
use rustc_hash::FxHashSet;

use crate::{Checked, Report, ensure};

pub fn check(module: &Module, report: &mut Report) {
    let (mut ids, mut plain) = (FxHashSet::default(), FxHashSet::default());
    for (which, data) in module.overrides.iter() {
        let checked = check_override(module, data, &mut ids)
            .and_then(|()| check_init(module, data.init, data.ty, Some(which), &mut plain));
        report.check(Site::Override(which), checked);
    }
    for (global, data) in module.globals.iter() {
        let checked = check_global(module, data)
            .and_then(|()| check_init(module, data.init, data.ty, None, &mut plain));
        report.check(Site::Global(global), checked);
    }
}

fn check_override(module: &Module, data: &OverrideData, ids: &mut FxHashSet<u32>) -> Checked {
    ensure!(
        data.ty.as_scalar().is_some(),
        "override-type",
        "an override is a scalar, not a {}",
        module.types.display(data.ty)
    );
    ensure!(
        data.id.is_none_or(|id| ids.insert(id) || data.shares_id),
        "override-id",
        "two overrides have the same id"
    );
    Ok(())
}

/// Requires that an override which gives a size exists and is an integer.
pub fn check_size_override(module: &Module, which: Override) -> Checked {
    let scalar = module.overrides.get(which).and_then(|data| data.ty.as_scalar());
    ensure!(
        scalar.is_some_and(|scalar| scalar.is_int()),
        "override-type",
        "an override that gives a size must be an integer"
    );
    Ok(())
}

fn check_global(module: &Module, data: &GlobalData) -> Checked {
    let (types, space) = (&module.types, data.space);
    let (ty, len) = match types[data.ty] {
        TypeData::BindingArray(element, len) if data.binding.is_some() => (element, Some(len)),
        TypeData::Array(array) => (data.ty, Some(array.len)),
        _ => (data.ty, None),
    };
    let overridden = if let Some(ArrayLen::Override(which)) = len { Some(which) } else { None };
    overridden.map_or(Ok(()), |which| check_size_override(module, which))?;
    let trailing = types.trailing_override(ty);
    trailing.map_or(Ok(()), |which| check_size_override(module, which))?;
    let is_plain = types.is_constructible(ty) || trailing.is_some() && !types.has_atomic(ty);
    let is_block = types.as_struct(ty).is_some();
    let fits = match space {
        Space::Private => types.is_constructible(ty) || is_plain && !is_block,
        Space::Uniform if is_block => is_plain && !types.has_bool(ty),
        Space::Workgroup => types.is_sized(ty) || overridden.is_some(),
        Space::Uniform | Space::Immediate => types.is_constructible(ty) && !types.has_bool(ty),
        Space::Storage => {
            types.has_layout(ty) && !types.has_bool(ty) && (overridden.is_none() || ty != data.ty)
        }
        Space::Handle => matches!(
            types[ty],
            TypeData::Texture(_)
                | TypeData::Sampler { .. }
                | TypeData::AccelerationStructure { .. }
        ),
        _ => false,
    };
    ensure!(
        fits,
        "global-type",
        "a global in {space} space cannot be a {}",
        types.display(data.ty)
    );
    let access_fits = space == Space::Storage
        || data.access == space.default_access()
        || (space, data.access) == (Space::Private, Access::Read);
    ensure!(
        access_fits,
        "global-access",
        "a global in {space} space cannot have {} access",
        data.access
    );
    ensure!(
        !(data.coherent || data.volatile) || matches!(space, Space::Storage | Space::Handle),
        "global-access",
        "a global in {space} space cannot be coherent or volatile"
    );
    ensure!(
        !data.uninitialized || space == Space::Workgroup,
        "global-access",
        "a global in {space} space cannot be uninitialized"
    );
    let is_subpass = matches!(types[ty], TypeData::Texture(it) if it.dim == TextureDim::Subpass);
    ensure!(
        data.attachment.is_some() == is_subpass,
        "global-binding",
        "a subpass texture needs an attachment, and nothing else takes one"
    );
    let is_bound = matches!(space, Space::Uniform | Space::Storage | Space::Handle);
    let verb = if is_bound { "needs a" } else { "takes no" };
    ensure!(
        data.binding.is_some() == is_bound,
        "global-binding",
        "a global in {space} space {verb} binding"
    );
    ensure!(
        data.init.is_none() || space == Space::Private,
        "initializer",
        "a global in {space} space takes no first value"
    );
    Ok(())
}

/// `of_override` limits the value to earlier overrides, which rules out cycles. A function in
/// `plain` has been checked for an earlier override or global, which was no less strict.
fn check_init(
    module: &Module,
    init: Option<Init>,
    ty: Type,
    of_override: Option<Override>,
    plain: &mut FxHashSet<Func>,
) -> Checked {
    let given = match init {
        None => return Ok(()),
        Some(Init::Const(constant)) => Some(module.consts.ty(constant)),
        Some(Init::Computed(func)) if module.funcs.is_valid(func) && !plain.insert(func) => {
            module.funcs[func].result
        }
        Some(Init::Computed(func)) => {
            ensure!(
                module.funcs.is_valid(func),
                "dangling",
                "the function that gives the first value is not in the module"
            );
            let function = &module.funcs[func];
            let is_known = |def| match def {
                ValueDef::Global(_) => false,
                ValueDef::Override(used) => of_override.is_none_or(|own| used < own),
                _ => true,
            };
            let is_plain = function.all_insts().all(|inst| {
                (function.op(inst).effects().is_pure() || function.op(inst) == Op::Return)
                    && function.args(inst).iter().all(|&arg| is_known(function.def(arg)))
            });
            ensure!(
                is_plain && function.params().is_empty() && function.entry.is_none(),
                "initializer",
                "`{}` gives a first value, so it may only compute with constants and earlier overrides",
                function.label()
            );
            function.result
        }
    };
    ensure!(
        given == Some(ty),
        "initializer",
        "the first value is not a {}",
        module.types.display(ty)
    );
    Ok(())
}
