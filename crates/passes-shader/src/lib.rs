//! Reglet passes that make up for what a shading target lacks.
//!
//! ```
//! use ir_core::{Pass, PassContext, Target};
//!
//! let mut module = ir_text::parse(
//!     "global @tile: array<f32, 64> workgroup
//!      func @main() compute(64, 1, 1) {
//!        keep @tile
//!        return
//!      }",
//! )?;
//! passes_shader::ZeroWorkgroupMemory.run(&mut module, &mut PassContext::new(Target::Spirv))?;
//! assert!(module.to_string().contains("barrier.workgroup"));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Each pass takes a valid module.

mod clamp_bias;
mod compare_depth_textures;
mod copy_arrays_in_loops;
mod defer_discards;
mod drop_unheard;
mod drop_unit_point_size;
mod exit_discarded_loops;
mod isolate_operands;
mod localize_uniform_privates;
mod mark_coherent;
mod merge_fences;
mod polyfill;
mod round_halves;
mod separate_sampler_bindings;
mod support;
mod zero_workgroup_memory;

pub use clamp_bias::ClampBias;
pub use compare_depth_textures::CompareDepthTextures;
pub use copy_arrays_in_loops::CopyArraysInLoops;
pub use defer_discards::DeferDiscards;
pub use drop_unheard::DropUnheard;
pub use drop_unit_point_size::DropUnitPointSize;
pub use exit_discarded_loops::ExitDiscardedLoops;
pub use isolate_operands::IsolateOperands;
pub use localize_uniform_privates::LocalizeUniformPrivates;
pub use mark_coherent::MarkCoherent;
pub use merge_fences::MergeFences;
pub use polyfill::PolyfillBuiltins;
pub use round_halves::RoundHalves;
pub use separate_sampler_bindings::SeparateSamplerBindings;
pub use zero_workgroup_memory::ZeroWorkgroupMemory;
