//! The generators that the fuzzer draws on. One entry here makes a generator part of every campaign.

use ir_core::Module;
use ir_core::Target::{self, C, Glsl, Hlsl, Msl, Spirv, Wgsl};

use super::Backend;
use super::backends::{GCC, VULKAN};
use super::specialized::VULKAN_IN_FULL;
use crate::shaders;
use crate::stencils::{Profile, record_kernel, stencil};

/// A generator, and where its modules go.
pub struct Family {
    /// Its name on the command line.
    pub name: &'static str,
    /// Its weight among the families.
    pub share: usize,
    /// The valid module of a seed.
    pub generate: fn(u64) -> Module,
    /// Each module is compiled for one of these. One that is listed twice is twice as likely.
    pub targets: &'static [Target],
    /// What runs a sample of the compiled modules.
    pub backends: &'static [Backend],
    /// How many in a hundred also take one of the [routes](crate::routes).
    pub percent_on_routes: usize,
    /// Whether every GPU gives the same results, so that a route can run it and not only check it.
    pub is_exact: bool,
}

/// Every family.
pub static FAMILIES: &[Family] = &[
    Family {
        name: "shaders",
        share: 14,
        generate: shaders::generate,
        targets: &[Spirv, Spirv, Wgsl, Wgsl, Wgsl, Wgsl, Wgsl, Wgsl, Msl, Hlsl, Glsl],
        backends: &[],
        percent_on_routes: 2,
        is_exact: false,
    },
    Family {
        name: "exact-shaders",
        share: 6,
        generate: shaders::generate_exact,
        targets: &[Spirv, Spirv, Spirv, Spirv, Glsl],
        backends: &[VULKAN],
        percent_on_routes: 15,
        is_exact: true,
    },
    Family {
        name: "vulkan-shaders",
        share: 3,
        generate: shaders::generate_for_vulkan,
        targets: &[Spirv, Spirv, Spirv, Wgsl, Wgsl, Msl, Hlsl, Glsl],
        backends: &[],
        percent_on_routes: 2,
        is_exact: false,
    },
    Family {
        name: "exact-vulkan-shaders",
        share: 2,
        generate: shaders::generate_exact_for_vulkan,
        targets: &[Spirv],
        backends: &[VULKAN_IN_FULL],
        percent_on_routes: 15,
        is_exact: true,
    },
    Family {
        name: "stencils",
        share: 2,
        generate: |seed| parsed(&stencil(seed, Profile::Cpu)),
        targets: &[C],
        backends: &[GCC],
        percent_on_routes: 0,
        is_exact: false,
    },
    Family {
        name: "gpu-stencils",
        share: 1,
        generate: |seed| parsed(&stencil(seed, Profile::Gpu)),
        targets: &[Spirv, Wgsl],
        backends: &[],
        percent_on_routes: 0,
        is_exact: false,
    },
    Family {
        name: "records",
        share: 1,
        generate: |seed| parsed(&record_kernel(seed, Profile::Cpu)),
        targets: &[C],
        backends: &[GCC],
        percent_on_routes: 0,
        is_exact: false,
    },
];

fn parsed(text: &str) -> Module {
    ir_text::parse(text).unwrap_or_else(|error| panic!("a generator wrote bad text: {error}"))
}
