//! What a caller may choose.

use ir_core::Bounds;
use pipeline::OptLevel;

/// The choices of one compilation. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How much to optimise.
    pub level: OptLevel,
    /// Accepts only the WGSL that a browser accepts. Otherwise wgpu's extensions are read, and a
    /// uniformity violation or a missing `enable` is a warning.
    pub strict: bool,
    /// The one entry point to keep. Without it all are kept.
    pub entry: Option<String>,
    /// What an index out of bounds does. Without it the module's own policy holds: `restrict` for
    /// WGSL, unless whoever takes the output checks, as a browser does.
    pub bounds: Option<Bounds>,
    /// Values for overrides, each by its name or its id. An integer must be below 2^53 in size.
    pub overrides: Vec<(String, f64)>,
    /// Drops `precise`, and the invariance of outputs other than the position, where the target
    /// cannot say them. Otherwise such a module is refused.
    pub allow_imprecise: bool,
    /// Negates the Y of a vertex's position in SPIR-V and GLSL, as naga does by default.
    pub flip_y: bool,
    /// Keeps the user's names in SPIR-V.
    pub debug_names: bool,
    /// How C is written.
    #[cfg(feature = "c")]
    pub c: emit_c::Options,
}
