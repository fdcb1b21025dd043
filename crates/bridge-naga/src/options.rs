//! What a caller can choose about the output.

/// Choices for [`write`](crate::write).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteOptions {
    /// Negates the Y of a vertex's position, and maps depth from 0..1 to -1..1, in GLSL.
    pub flip_y: bool,
}
