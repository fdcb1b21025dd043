//! Which buffers are declared, and which struct is the block of each.

use ir_analysis::resources::globals_named;
use ir_core::{EntitySet, Global, GlobalData, Module, Space, Type};
use rustc_hash::FxHashSet;

use crate::descriptors::element;
use crate::types::with_parts;

/// The structs that are blocks themselves. Any other contents are the one member of a block.
///
/// A struct that ends in a runtime-sized array must be one. Another can be if it is nothing else:
/// blocks do not nest, and a block of a storage buffer may be marked otherwise than a uniform one.
pub(crate) fn block_structs(module: &Module) -> EntitySet<Type> {
    let types = &module.types;
    let held = |data: &GlobalData| element(module, data.ty);
    let buffers = || module.globals.values().filter(|data| data.space.is_host_visible());
    let structs = || buffers().filter(|data| types.as_struct(held(data)).is_some());
    let mut other_uses = Vec::new();
    if structs().any(|data| types.is_sized(held(data))) {
        let mut in_storage = EntitySet::new();
        in_storage.extend(structs().filter(|data| data.space == Space::Storage).map(held));
        let is_shared = |data: &&GlobalData| {
            !data.space.is_host_visible()
                || data.space != Space::Storage && in_storage.contains(held(data))
        };
        other_uses.extend(module.globals.values().filter(is_shared).map(held));
        other_uses.extend(buffers().flat_map(|data| types.children(held(data))));
        for function in module.funcs.values() {
            let own = function.values().map(|value| function.ty(value));
            other_uses.extend(own.filter(|ty| ty.shape().is_none()).filter_map(|ty| {
                let Some(to) = types.as_pointer(ty) else { return Some(ty) };
                (!to.space.is_host_visible()).then_some(to.pointee)
            }));
        }
    }
    let (used_otherwise, mut blocks) = (with_parts(module, other_uses), EntitySet::new());
    let can_be_block = |&ty: &Type| !types.is_sized(ty) || !used_otherwise.contains(ty);
    blocks.extend(structs().map(held).filter(can_be_block));
    blocks
}

/// The unused buffers at a binding that a used one declares as well, so that no host misses them.
pub(crate) fn spare_views(module: &Module) -> EntitySet<Global> {
    let (mut used, mut spare) = (EntitySet::new(), EntitySet::new());
    let mut bindings = FxHashSet::default();
    let place = |data: &GlobalData| data.binding.map(|at| (at.group, at.binding, data.space));
    if module.globals.values().filter_map(place).all(|place| bindings.insert(place)) {
        return spare;
    }
    used.extend(module.funcs.values().flat_map(globals_named));
    bindings = used.iter().filter_map(|global| place(&module.globals[global])).collect();
    let is_spare = |&global: &Global| {
        let data = &module.globals[global];
        data.space.is_host_visible()
            && !used.contains(global)
            && place(data).is_some_and(|place| bindings.contains(&place))
    };
    spare.extend(module.globals.keys().filter(is_spare));
    spare
}
