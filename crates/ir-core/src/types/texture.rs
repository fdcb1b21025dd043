//! Texture types.

use super::{Access, Scalar};

keywords! {
    /// The shape of a texture.
    #[non_exhaustive]
    TextureDim {
        D1 "d1",
        D2 "d2",
        D3 "d3",
        Cube "cube",
        /// A buffer, seen as a row of texels.
        Buffer "buffer",
        /// An attachment of the render pass. A coordinate is an offset from the fragment, and zero.
        Subpass "subpass",
    }
}

impl TextureDim {
    /// How many components a coordinate has.
    pub fn coordinates(self) -> u32 {
        match self {
            Self::D1 | Self::Buffer => 1,
            Self::D2 | Self::Subpass => 2,
            Self::D3 | Self::Cube => 3,
        }
    }

    /// Whether a texture of this shape can have mip levels and layers, and be sampled.
    pub fn has_levels(self) -> bool {
        !matches!(self, Self::Buffer | Self::Subpass)
    }
}

keywords! {
    /// How a storage texture holds a texel.
    #[non_exhaustive]
    TexelFormat {
        R8Unorm "r8unorm",
        R8Snorm "r8snorm",
        R8Uint "r8uint",
        R8Sint "r8sint",
        R16Uint "r16uint",
        R16Sint "r16sint",
        R16Float "r16float",
        Rg8Unorm "rg8unorm",
        Rg8Snorm "rg8snorm",
        Rg8Uint "rg8uint",
        Rg8Sint "rg8sint",
        R32Uint "r32uint",
        R32Sint "r32sint",
        R32Float "r32float",
        Rg16Uint "rg16uint",
        Rg16Sint "rg16sint",
        Rg16Float "rg16float",
        Rgba8Unorm "rgba8unorm",
        Rgba8Snorm "rgba8snorm",
        Rgba8Uint "rgba8uint",
        Rgba8Sint "rgba8sint",
        Bgra8Unorm "bgra8unorm",
        Rgb10a2Uint "rgb10a2uint",
        Rgb10a2Unorm "rgb10a2unorm",
        Rg11b10Ufloat "rg11b10ufloat",
        R64Uint "r64uint",
        Rg32Uint "rg32uint",
        Rg32Sint "rg32sint",
        Rg32Float "rg32float",
        Rgba16Uint "rgba16uint",
        Rgba16Sint "rgba16sint",
        Rgba16Float "rgba16float",
        Rgba32Uint "rgba32uint",
        Rgba32Sint "rgba32sint",
        Rgba32Float "rgba32float",
        R16Unorm "r16unorm",
        R16Snorm "r16snorm",
        Rg16Unorm "rg16unorm",
        Rg16Snorm "rg16snorm",
        Rgba16Unorm "rgba16unorm",
        Rgba16Snorm "rgba16snorm",
        /// Whichever format the host binds that a shader sees as floats.
        AnyFloat "any_float",
        AnySint "any_sint",
        AnyUint "any_uint",
    }
}

impl TexelFormat {
    /// Whether the host chooses the format.
    pub fn is_open(self) -> bool {
        matches!(self, Self::AnyFloat | Self::AnySint | Self::AnyUint)
    }

    /// The type in which a shader sees each channel.
    pub fn channel(self) -> Scalar {
        match self.name() {
            "r64uint" => Scalar::U64,
            name if name.ends_with("uint") => Scalar::U32,
            name if name.ends_with("sint") => Scalar::I32,
            _ => Scalar::F32,
        }
    }
}

/// What a texture holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureClass {
    /// Colour that is sampled or loaded as four of this scalar.
    Sampled(Scalar),
    /// Depth.
    Depth,
    /// Four `f32` channels, of which the first is also compared as a depth.
    Compared,
    /// A video frame.
    External,
    /// Texels that a shader may load, store or both.
    Storage(TexelFormat, Access),
    /// Texels that a shader may load, store and update atomically.
    Atomic(TexelFormat),
}

/// A texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureType {
    /// Its shape.
    pub dim: TextureDim,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has several samples per texel.
    pub multisampled: bool,
    /// What it holds.
    pub class: TextureClass,
}

impl TextureType {
    /// The type in which a shader sees each channel.
    pub fn channel(self) -> Scalar {
        match self.class {
            TextureClass::Sampled(scalar) => scalar,
            TextureClass::Storage(format, _) | TextureClass::Atomic(format) => format.channel(),
            TextureClass::Depth | TextureClass::Compared | TextureClass::External => Scalar::F32,
        }
    }
}
