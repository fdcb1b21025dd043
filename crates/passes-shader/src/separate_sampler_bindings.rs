//! Gives a sampler that shares its binding with a texture one of its own.
//!
//! Vulkan lets the two halves of a combined image sampler be two variables at one binding. WebGPU
//! has no such descriptor, so the host must bind the sampler separately: a warning says where.

use ir_analysis::resources::resources_used;
use ir_core::{
    Binding, Changed, Diagnostic, EntitySet, Global, Module, Pass, PassContext, Space, TypeData,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Leaves no entry point that uses a texture and a sampler at one binding.
pub struct SeparateSamplerBindings;

impl Pass for SeparateSamplerBindings {
    fn name(&self) -> &'static str {
        "separate-sampler-bindings"
    }

    fn summary(&self) -> &'static str {
        "the sampler of a combined image sampler has a binding of its own, after its group's last"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        // Entry points that never use both may give one binding different meanings.
        if sharing_samplers(module, module.globals.keys().collect()).is_empty() {
            return Ok(Changed::No);
        }
        let of_entry = |entry| sharing_samplers(module, resources_used(module, entry));
        let mut moved = EntitySet::new();
        moved.extend(module.entry_points().flat_map(of_entry));
        let mut last = FxHashMap::<u32, u32>::default();
        for Binding { group, binding } in module.globals.values().filter_map(|data| data.binding) {
            last.insert(group, last.get(&group).map_or(binding, |&other| other.max(binding)));
        }
        for sampler in moved.iter() {
            let data = &mut module.globals[sampler];
            let Some(Binding { group, binding }) = &mut data.binding else { continue };
            let (old, last) = (*binding, last.entry(*group).or_default());
            *last = last.checked_add(1).ok_or_else(|| {
                Diagnostic::error(
                    "binding",
                    format!("group {group} has no binding left for a sampler"),
                )
            })?;
            *binding = *last;
            let message = format!(
                "the sampler of the combined image sampler at group {group}, binding {old} is now at binding {binding}"
            );
            context.notes.push(Diagnostic::warning("sampler-moved", message).at(data.span));
        }
        Ok(Changed::from(!moved.is_empty()))
    }
}

/// The samplers among `globals` at the binding of another handle among them.
fn sharing_samplers(module: &Module, mut globals: Vec<Global>) -> Vec<Global> {
    let is_sampler = |global: Global| {
        let ty = module.globals[global].ty;
        matches!(module.types[module.types.part(ty, 0).unwrap_or(ty)], TypeData::Sampler { .. })
    };
    globals.retain(|&global| module.globals[global].space == Space::Handle);
    let others = globals.iter().filter(|&&global| !is_sampler(global));
    let taken: FxHashSet<_> = others.map(|&global| module.globals[global].binding).collect();
    globals.retain(|&global| is_sampler(global) && taken.contains(&module.globals[global].binding));
    globals
}
