//! Marks as coherent the buffers and textures that a barrier orders.
//!
//! In SPIR-V's and GLSL's memory model, another invocation need not see a store to any other, even
//! behind a barrier. Every access to a coherent resource stays, so this runs after the clean-up.
//!
//! ```before
//! global @cells: array<u32> storage binding(0, 0)
//! barrier.storage
//! ```
//! ```after
//! global @cells: array<u32> storage binding(0, 0) coherent
//! barrier.storage
//! ```

use ir_analysis::resources::globals_used;
use ir_core::{
    Access, Changed, Diagnostic, Fences, Func, GlobalData, Module, Op, Pass, PassContext,
    SecondaryMap, Space, TextureClass, TypeData,
};

use crate::support::{find, joined};

/// Leaves coherent each resource that an entry point reads and writes, and orders with a barrier.
#[derive(Clone, Copy, Debug, Default)]
pub struct MarkCoherent;

impl Pass for MarkCoherent {
    fn name(&self) -> &'static str {
        "mark-coherent"
    }

    fn summary(&self) -> &'static str {
        "a buffer or texture that a barrier orders is marked coherent"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let orders = |op| matches!(op, Op::Barrier(fences) if fences.storage || fences.texture);
        let barriers = find(module, orders);
        if barriers.is_empty() {
            return Ok(Changed::No);
        }
        let mut ordered = SecondaryMap::<Func, Fences>::new();
        for (func, inst) in barriers {
            if let Op::Barrier(fences) = module.funcs[func].op(inst) {
                ordered[func] = joined(ordered[func], fences);
            }
        }
        for func in module.call_order()? {
            let of_callees = module.funcs[func].callees().map(|callee| ordered[callee]);
            ordered[func] = of_callees.fold(ordered[func], joined);
        }

        let mut changed = Changed::No;
        for entry in module.entry_points().collect::<Vec<_>>() {
            for global in globals_used(module, entry).iter() {
                if is_ordered(module, &module.globals[global], ordered[entry]) {
                    changed |= Changed::from(!module.globals[global].coherent);
                    module.globals[global].coherent = true;
                }
            }
        }
        Ok(changed)
    }
}

fn is_ordered(module: &Module, global: &GlobalData, fences: Fences) -> bool {
    let held = match module.types[global.ty] {
        TypeData::BindingArray(element, _) => element,
        _ => global.ty,
    };
    match module.types[held] {
        TypeData::Texture(texture) => {
            let is_shared = matches!(
                texture.class,
                TextureClass::Storage(_, Access::ReadWrite) | TextureClass::Atomic(_)
            );
            fences.texture && is_shared
        }
        _ => fences.storage && global.space == Space::Storage && global.access.can_write(),
    }
}
