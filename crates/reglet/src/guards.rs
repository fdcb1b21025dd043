//! Turning guards on and off, whatever the input's language promises.

use ir_core::{self as ir, Bounds, Module, Space};

/// Code that Reglet adds so that a shader behaves at an edge as WGSL says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Guard {
    /// `bounds`: an index out of bounds becomes the last one.
    Bounds,
    /// `workgroup-zeroing`: workgroup memory starts as zero.
    WorkgroupZeroing,
    /// `depth-clamp`: a fragment's depth is held to 0..1.
    DepthClamp,
    /// `bias-clamp`: the bias of a sample is held to -16..15.99.
    BiasClamp,
    /// One that a writer adds around an operation, under that one's name.
    Operation(ir::Guard),
}

impl Guard {
    /// Every guard.
    pub fn all() -> impl Iterator<Item = Self> {
        let own = [Self::Bounds, Self::WorkgroupZeroing, Self::DepthClamp, Self::BiasClamp];
        own.into_iter().chain(ir::Guard::ALL.iter().copied().map(Self::Operation))
    }

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bounds => "bounds",
            Self::WorkgroupZeroing => "workgroup-zeroing",
            Self::DepthClamp => "depth-clamp",
            Self::BiasClamp => "bias-clamp",
            Self::Operation(guard) => guard.name(),
        }
    }

    /// Makes a module promise this guard's effect, or not. Do so before its pipeline runs.
    pub fn set(self, module: &mut Module, is_on: bool) {
        match self {
            Self::Bounds if !is_on => module.bounds = Bounds::Unchecked,
            Self::Bounds if module.bounds == Bounds::Unchecked => module.bounds = Bounds::Restrict,
            Self::Bounds => {}
            Self::WorkgroupZeroing => {
                let shared = module.globals.values_mut().filter(|it| it.space == Space::Workgroup);
                shared.for_each(|global| global.uninitialized = !is_on);
            }
            Self::DepthClamp => module.unclamped_depth = !is_on,
            Self::BiasClamp => module.clamps_bias = is_on,
            Self::Operation(guard) if is_on => _ = module.unguarded.remove(&guard),
            Self::Operation(guard) => _ = module.unguarded.insert(guard),
        }
    }
}
