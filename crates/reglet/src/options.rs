//! What a caller may choose.

use ir_core::Bounds;
use ir_reflect::{Bindable, Place};
use pipeline::OptLevel;

use crate::Guard;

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
    /// Guards to turn on (`true`) or off, in order, and before [`Self::bounds`]. The others follow
    /// the input's language.
    pub guards: Vec<(Guard, bool)>,
    /// The major and minor version of SPIR-V output, in place of the input's or the writer's choice.
    pub spirv_version: Option<(u8, u8)>,
    /// The version of MSL, from 2.3 to 4.0. Without it, the lowest from 2.4 that will do.
    pub msl_version: Option<(u8, u8)>,
    /// HLSL's shader model, from 5.1 to 6.8. Without it, the lowest that will do.
    pub shader_model: Option<(u8, u8)>,
    /// Writes GLSL ES of this version, from `(3, 0)` to `(3, 2)`, in place of desktop GLSL.
    pub glsl_es_version: Option<(u8, u8)>,
    /// Values for overrides, each by its name or its id. An integer must be below 2^53 in size.
    pub overrides: Vec<(String, f64)>,
    /// Drops `precise`, and the invariance of outputs other than the position, where the target
    /// cannot say them. Otherwise such a module is refused.
    pub allow_imprecise: bool,
    /// Negates the Y of a vertex's position in SPIR-V and GLSL, as naga does by default.
    pub flip_y: bool,
    /// Keeps the user's names in SPIR-V.
    pub debug_names: bool,
    /// Where resources go in the output. Of two entries for one thing the later holds, and one for
    /// something that the shader or the target lacks does nothing.
    pub bindings: Vec<(Bindable, Place)>,
    /// Also gives the output's [`Reflection`](crate::Reflection).
    pub reflect: bool,
    /// How C is written.
    #[cfg(feature = "c")]
    pub c: emit_c::Options,
}
