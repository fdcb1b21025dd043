//! A compiler middle-end for GPU and stencil kernels.
//!
//! ```
//! use reglet::{Language, Options, Source, Target};
//!
//! let wgsl = "@group(0) @binding(0) var<storage, read_write> at: array<vec3f, 4>;
//!             @compute @workgroup_size(1) fn main() { at = array<vec3f, 4>(); }";
//! let source = Source::new("clear.wgsl", Language::Wgsl, wgsl.as_bytes())?;
//! let output = reglet::compile(&source, Target::Spirv, &Options::default())?;
//! assert_eq!(output.bytes[..4], 0x0723_0203_u32.to_le_bytes());
//! # Ok::<(), reglet::Diagnostic>(())
//! ```
//!
//! [`compile`] goes from a file's contents to a file's contents. [`Source::read`], a [`Pipeline`]
//! and [`write()`] are its three steps, for those who add passes of their own.
//!
//! Each format is a Cargo feature, and all are on by default: `wgsl`, `spirv`, `glsl`, `msl`, `hlsl`,
//! `c`, and `naga` for `naga::Module`. The feature `cli` is the command. `.rir` is always there.

mod bindings;
mod compile;
mod entry;
mod formats;
mod frozen;
#[cfg(feature = "glsl")]
mod glsl_input;
mod guards;
#[cfg(feature = "naga")]
mod naga_modules;
mod options;
mod overrides;
mod preprocessor;
mod reflection;
mod render;
mod source;

pub use compile::{Output, compile, compile_with, dispatch_plans};
#[cfg(feature = "c")]
pub use emit_c::Options as COptions;
pub use formats::write;
pub use guards::Guard;
pub use ir_core::{self as ir, Bounds, Diagnostic, Module, Pass, Target};
pub use ir_reflect::{self as reflect, Reflection};
pub use ir_verify::{self as verify, run};
#[cfg(feature = "naga")]
pub use naga;
#[cfg(all(feature = "naga", feature = "wgsl"))]
pub use naga_modules::compile_wgsl_to_naga;
#[cfg(feature = "naga")]
pub use naga_modules::{NagaOutput, compile_naga, compile_naga_reporting, compile_naga_with};
pub use options::Options;
pub use pipeline::{Observer, OptLevel, Pipeline, Step, Strides, find_pass, gpu, passes};
pub use preprocessor::Preprocessor;
pub use source::{Language, Source};
