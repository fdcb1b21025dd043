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

mod compile;
mod entry;
mod formats;
mod frozen;
mod options;
mod overrides;
mod pipeline;
mod reach;
mod registry;
mod render;
// Hidden items serve the `reglet` command and the tests, and may change in any release.
#[doc(hidden)]
pub mod run;
mod source;
mod standard;
mod standard_stencils;
pub mod verify;

pub use compile::{Output, compile, compile_naga, compile_naga_with, compile_with, dispatch_plans};
pub use emit_c::Options as COptions;
pub use formats::write;
pub use ir_core::{self as ir, Bounds, Diagnostic, Module, Pass, Target};
pub use naga;
pub use options::{OptLevel, Options};
pub use passes_stencil::{Strides, gpu};
pub use pipeline::{Observer, Pipeline, Step};
pub use registry::{find_pass, passes};
pub use source::{Language, Source};
