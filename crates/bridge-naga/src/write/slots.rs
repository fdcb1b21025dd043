//! What kind of slot a resource takes.

use ir_core::Binding;
use naga::{ArraySize, GlobalVariable, ImageClass, ResourceBinding, TypeInner};

/// What is bound, with arrays of bindings looked through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Buffer,
    Texture,
    ExternalTexture,
    Sampler,
}

/// The kind of a resource, and how many there are at its binding, if that is known.
pub(super) fn describe(module: &naga::Module, global: &GlobalVariable) -> (Kind, Option<u32>) {
    let (ty, count) = match module.types[global.ty].inner {
        TypeInner::BindingArray { base, size: ArraySize::Constant(count) } => {
            (base, Some(count.get()))
        }
        TypeInner::BindingArray { base, .. } => (base, None),
        _ => (global.ty, Some(1)),
    };
    let kind = match module.types[ty].inner {
        TypeInner::Image { class: ImageClass::External, .. } => Kind::ExternalTexture,
        TypeInner::Image { .. } => Kind::Texture,
        TypeInner::Sampler { .. } => Kind::Sampler,
        _ => Kind::Buffer,
    };
    (kind, count)
}

pub(super) fn binding(at: ResourceBinding) -> Binding {
    Binding { group: at.group, binding: at.binding }
}
