//! Writes Reglet's IR as HLSL, and as GLSL for OpenGL, OpenGL ES or Vulkan.
//!
//! ```
//! let module = ir_text::parse(
//!     "global @total: u32 storage binding(0, 0)
//!      func @count() compute(64, 1, 1) {
//!        %0: u32 = load @total
//!        %1: u32 = add %0, 2u
//!        store @total, %1
//!        return
//!      }",
//! )?;
//! let options = emit_shader::Options::default();
//! assert!(emit_shader::glsl(&module, &options)?.text.contains("total += 2u;"));
//! assert!(emit_shader::hlsl(&module, &options)?.text.contains("total.Store(0u, total.Load(0u) + 2u);"));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Nothing here changes a layout. The passes of `passes-memory` and `passes-shader` must leave only
//! what the target can say; the `pipeline` crate runs them.

mod common;
mod glsl;
mod hlsl;
mod prepare;

use std::collections::BTreeMap;

use ir_core::{Diagnostic, Global, Module};
use ir_reflect::{Interface, Place};

pub use self::glsl::unspecializable;

/// Room for recursion that follows the nesting of regions. Only the pages that are touched count.
const STACK_BYTES: usize = 32 << 20;

type Result<T> = std::result::Result<T, Diagnostic>;
/// A major and a minor number.
type Version = (u8, u8);

/// What a caller can choose about the output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// In GLSL, negates the Y of a vertex's position. For OpenGL it also maps depth from 0..1 to -1..1.
    pub flip_y: bool,
    /// Leaves out the clamp that HLSL otherwise has on each index into a variable of fixed size.
    pub trusts_indices: bool,
    /// The major and minor number of the shader model, or of the version of GLSL ES. What that lacks
    /// is refused. Without it the lowest shader model that will do is taken, and desktop GLSL.
    pub version: Option<(u8, u8)>,
    /// For OpenGL, the slots of these resources. The others are numbered around them.
    pub slots: BTreeMap<Global, u32>,
    /// Where immediate data goes in HLSL.
    pub immediates: Option<Place>,
    /// Where HLSL's buffer of built-in values goes.
    pub builtin_values: Option<Place>,
}

/// A module as text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The shader.
    pub text: String,
    /// Its names and slots, and what it needs.
    pub interface: Interface,
}

/// Writes a module that is valid for [`ir_core::Target::Hlsl`]. Overrides take their defaults.
pub fn hlsl(module: &Module, options: &Options) -> Result<Output> {
    with_large_stack(|| hlsl::write(module, options))
}

/// Writes a module with one entry point that is valid for [`ir_core::Target::Glsl`]. Overrides take
/// their defaults.
pub fn glsl(module: &Module, options: &Options) -> Result<Output> {
    let dialect = options.version.map_or(glsl::Dialect::Desktop, glsl::Dialect::Embedded);
    with_large_stack(|| glsl::write(module, dialect, options))
}

/// Writes a module with one entry point that is valid for [`ir_core::Target::VulkanGlsl`].
pub fn vulkan_glsl(module: &Module, options: &Options) -> Result<Output> {
    with_large_stack(|| glsl::write(module, glsl::Dialect::Vulkan, options))
}

fn with_large_stack<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES, 2 * STACK_BYTES, run)
}
