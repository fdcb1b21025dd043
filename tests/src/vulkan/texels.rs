//! The shape of an image, and how it is sampled.

/// A texel format, by Vulkan's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Four `f32`s.
    #[default]
    Rgba32Float = 109,
    /// One `f32`.
    R32Float = 100,
    /// An `f32` depth.
    Depth32 = 126,
}

/// How an image's bytes are read: level by level, in each layer by layer, then row by row.
///
/// Its sampler takes the nearest texel of the nearest level, and repeats at the edges. That of a
/// depth format gives 1 where the reference is less than the texel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Texels {
    /// What a texel holds.
    pub format: Format,
    /// The width and height of level 0.
    pub size: [u32; 2],
    /// The number of layers, if it is an array.
    pub layers: Option<u32>,
    /// The number of levels.
    pub levels: u32,
}

impl Texels {
    /// A two-dimensional image of one level.
    pub fn plain(format: Format, size: [u32; 2]) -> Self {
        Self { format, size, layers: None, levels: 1 }
    }

    /// The `Texels` of `job.h`.
    pub(super) fn words(self) -> [u32; 5] {
        [self.format as u32, self.size[0], self.size[1], self.layers.unwrap_or(0), self.levels]
    }
}
