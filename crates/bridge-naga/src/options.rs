//! What a caller can choose about the output.

/// Choices for [`write`](crate::write).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteOptions {
    /// Negates the Y of a vertex's position, in SPIR-V and GLSL. In GLSL it also maps depth from
    /// 0..1 to -1..1.
    pub flip_y: bool,
    /// Puts the names of types, variables and functions into SPIR-V.
    pub debug_names: bool,
}
