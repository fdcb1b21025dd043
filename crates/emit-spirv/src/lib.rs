//! Writes Reglet's IR as SPIR-V for Vulkan: of the module's `spirv_version`, or else 1.3.
//!
//! ```
//! let module = ir_text::parse(
//!     "global @count: u32 storage binding(0, 0)
//!      func @main() compute(1, 1, 1) {
//!        store @count, 7u
//!        return
//!      }",
//! )?;
//! let words = emit_spirv::emit(&module, &emit_spirv::Options::default())?;
//! assert_eq!(words[..2], [0x0723_0203, 0x0001_0300]);
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Region results become phis, and overrides specialization constants. The output has the guards
//! that naga's has (bounded loops, defined division and conversion, zeroed workgroup memory, ray
//! queries kept in turn), and leaves one out only where it is proved needless, or is among the
//! module's `unguarded`.

mod arithmetic;
mod bits;
mod blocks;
mod constants;
mod control;
mod descriptors;
mod division;
mod entry;
mod function;
mod globals;
mod helpers;
mod interface;
mod intrinsic;
mod limits;
mod loops;
mod memory;
mod narrow;
mod overrides;
mod ray;
mod texture;
mod types;
mod workgroups;
mod writer;

use ir_core::{Diagnostic, Module};

pub use self::overrides::unspecializable;

/// Choices about the output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Negates the Y of a vertex's position.
    pub flip_y: bool,
    /// Keeps the names of types, variables and functions.
    pub debug_names: bool,
}

/// Gives the words of a SPIR-V module with all of the entry points.
///
/// The module must be valid for `Target::Spirv`. What [`unspecializable`] finds, and what Vulkan
/// lacks, is refused by name. It recurses as deep as regions nest.
pub fn emit(module: &Module, options: &Options) -> Result<Vec<u32>, Diagnostic> {
    if module.entry_points().next().is_none() {
        let message = "SPIR-V for Vulkan needs an entry point, and this module has none";
        return Err(Diagnostic::error("no-entry-point", message));
    }
    if let Some((major, minor)) = module.spirv_version.filter(|it| !((1, 0)..=(1, 6)).contains(it))
    {
        return Err(Diagnostic::error(
            "unsupported",
            format!("there is no SPIR-V {major}.{minor}"),
        ));
    }
    let mut writer = writer::Writer::new(module, options);
    writer.declare_overrides()?;
    writer.declare_globals();
    let is_written = writer.written_functions();
    for func in module.call_order()? {
        if is_written(func) {
            function::FunctionWriter::new(&mut writer, func).write();
        }
    }
    writer.write_helpers();
    writer.finish()
}
