//! What this writer leaves to naga's.

use ir_core::{Diagnostic, EntitySet, Module, Space, Type, TypeData};

/// Whether the module is free of ray queries, and of matrices in uniform buffers whose
/// stride Vulkan does not allow there. `bridge-naga` can write those.
pub fn supports(module: &Module) -> bool {
    check(module).is_ok()
}

pub(crate) fn check(module: &Module) -> Result<(), Diagnostic> {
    let types = &module.types;
    let refuse = |ty: Type, place: &str| {
        let message = format!("`emit-spirv` cannot write {}{place}", types.display(ty));
        Err(Diagnostic::error("unsupported", message))
    };
    for ty in types.iter() {
        if let TypeData::RayQuery { .. } | TypeData::AccelerationStructure { .. } = types[ty] {
            return refuse(ty, "");
        }
    }
    let uniform = parts_of_globals(module, |space| space == Space::Uniform);
    let is_tight = |&ty: &Type| types.as_matrix(ty).is_some_and(|matrix| matrix.stride % 16 != 0);
    uniform.iter().find(is_tight).map_or(Ok(()), |ty| refuse(ty, " in a uniform buffer"))
}

/// Every type that the globals of some spaces are or hold.
pub(crate) fn parts_of_globals(
    module: &Module,
    is_wanted: impl Fn(Space) -> bool,
) -> EntitySet<Type> {
    let globals = module.globals.values().filter(|global| is_wanted(global.space));
    let (mut waiting, mut found) =
        (globals.map(|global| global.ty).collect::<Vec<_>>(), EntitySet::new());
    while let Some(ty) = waiting.pop() {
        if found.insert(ty) {
            waiting.extend(module.types.children(ty));
        }
    }
    found
}
