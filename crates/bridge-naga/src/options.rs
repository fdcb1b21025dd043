//! What a caller can choose about the output.

use std::collections::BTreeMap;

use ir_core::Global;
use ir_reflect::Place;

/// Choices for [`write`](crate::write).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteOptions {
    /// Negates the Y of a vertex's position, and maps depth from 0..1 to -1..1, in GLSL.
    pub flip_y: bool,
    /// Leaves out the clamp that HLSL otherwise has on each index into a variable of fixed size.
    pub trusts_indices: bool,
    /// The major and minor number of the MSL version, the shader model, or the version of GLSL ES.
    /// What that lacks is refused. Without it the lowest that will do is taken, and desktop GLSL.
    pub version: Option<(u8, u8)>,
    /// In MSL and GLSL, the slots of these resources. The others are numbered around them. In HLSL
    /// a resource's binding is its register.
    pub slots: BTreeMap<Global, u32>,
    /// Where immediate data goes in MSL and HLSL.
    pub immediates: Option<Place>,
    /// Where MSL's buffer of sizes, or HLSL's of built-in values, goes.
    pub host_buffer: Option<Place>,
}
