//! The generators that the fuzzer draws on. One entry here makes a generator part of every campaign.

use ir_core::Module;
use ir_core::Target::{self, C, Glsl, Hlsl, Msl, Spirv, Wgsl};

use super::Backend;
use super::backends::{GCC, GLSLANG, VULKAN};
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
}

/// Every family.
pub static FAMILIES: &[Family] = &[
    Family {
        name: "shaders",
        share: 14,
        generate: shaders::generate,
        targets: &[Spirv, Spirv, Wgsl, Wgsl, Wgsl, Wgsl, Wgsl, Wgsl, Msl, Hlsl, Glsl],
        backends: &[],
    },
    Family {
        name: "exact-shaders",
        share: 6,
        generate: shaders::generate_exact,
        targets: &[Spirv, Spirv, Spirv, Spirv, Glsl],
        backends: &[VULKAN, GLSLANG],
    },
    Family {
        name: "stencils",
        share: 2,
        generate: |seed| parsed(&stencil(seed, Profile::Cpu)),
        targets: &[C],
        backends: &[GCC],
    },
    Family {
        name: "gpu-stencils",
        share: 1,
        generate: |seed| parsed(&stencil(seed, Profile::Gpu)),
        targets: &[Spirv, Wgsl],
        backends: &[],
    },
    Family {
        name: "records",
        share: 1,
        generate: |seed| parsed(&record_kernel(seed, Profile::Cpu)),
        targets: &[C],
        backends: &[GCC],
    },
];

fn parsed(text: &str) -> Module {
    ir_text::parse(text).unwrap_or_else(|error| panic!("a generator wrote bad text: {error}"))
}
