//! Resources, and the layouts of buffers.

use ir_core::{Access, Binding, Scalar, TexelFormat, TextureDim};
use serde_derive::Serialize;

use crate::{Size, Slot, words};

/// A buffer, texture, sampler or scene that an entry point uses, or its immediate data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Resource {
    /// Its name in the input.
    pub name: Option<String>,
    /// In GLSL, the name of its block or uniform, by which OpenGL can find it.
    pub output_name: Option<String>,
    /// Where the input has it. Immediate data has no binding.
    #[serde(flatten, serialize_with = "words::binding")]
    pub binding: Option<Binding>,
    /// Where the output has it: nearly always one slot.
    ///
    /// Immediate data has none where it is no buffer. In GLSL a sampler has one for each texture
    /// that it samples. In MSL and HLSL an external texture has three planes, then its parameters.
    pub slots: Vec<Slot>,
    /// For a binding array, how many there are.
    pub count: Option<Size>,
    /// What the output declares that it may do to it.
    #[serde(serialize_with = "words::word")]
    pub access: Access,
    /// What it is.
    #[serde(flatten)]
    pub kind: ResourceKind,
}

/// What a [`Resource`] is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ResourceKind {
    /// A uniform buffer.
    UniformBuffer {
        /// The fewest bytes that may be bound.
        min_size: u32,
        /// Its bytes, as the input declares them.
        layout: Layout,
    },
    /// A storage buffer.
    StorageBuffer {
        /// The fewest bytes that may be bound, with one element of a runtime-sized array.
        min_size: u32,
        /// Its bytes, as the input declares them.
        layout: Layout,
    },
    /// Immediate data, or push constants.
    Immediates {
        /// The fewest bytes that may be given.
        min_size: u32,
        /// Its bytes, as the input declares them.
        layout: Layout,
    },
    /// A texture that is sampled or loaded.
    Texture {
        /// Its shape.
        #[serde(serialize_with = "words::word")]
        dimension: TextureDim,
        /// Whether it has layers.
        arrayed: bool,
        /// Whether it has several samples per texel.
        multisampled: bool,
        /// The type in which the shader sees each channel.
        #[serde(serialize_with = "words::word")]
        channel: Scalar,
        /// Whether it must have a depth format.
        depth: bool,
        /// For a subpass input, which of the render pass's input attachments it is.
        attachment: Option<u32>,
    },
    /// A storage texture.
    StorageTexture {
        /// Its shape.
        #[serde(serialize_with = "words::word")]
        dimension: TextureDim,
        /// Whether it has layers.
        arrayed: bool,
        /// How it holds a texel.
        #[serde(serialize_with = "words::word")]
        format: TexelFormat,
        /// Whether its texels may be updated atomically.
        atomic: bool,
    },
    /// A video frame.
    ExternalTexture,
    /// A sampler. One that has a texture's slot in SPIR-V is half of a combined image sampler.
    Sampler {
        /// Whether it compares depths.
        comparison: bool,
    },
    /// A scene that rays are traced through.
    AccelerationStructure,
}

/// Where the bytes of a type lie.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Layout {
    /// Bytes, with one element of an array whose length is not fixed.
    pub size: u32,
    /// What it is made of.
    #[serde(flatten)]
    pub shape: Shape,
}

/// What a [`Layout`] is made of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shape {
    /// A number, atomic or not.
    Scalar {
        /// Its type.
        #[serde(serialize_with = "words::word")]
        scalar: Scalar,
    },
    /// Contiguous scalars.
    Vector {
        /// Their type.
        #[serde(serialize_with = "words::word")]
        scalar: Scalar,
        /// How many.
        lanes: u32,
    },
    /// A matrix.
    Matrix {
        /// The type of each element.
        #[serde(serialize_with = "words::word")]
        scalar: Scalar,
        /// How many columns it has.
        columns: u32,
        /// How many rows it has.
        rows: u32,
        /// Bytes from one column to the next, or from one row to the next if it is row-major.
        stride: u32,
        /// Whether its rows are contiguous.
        row_major: bool,
    },
    /// An array.
    Array {
        /// How many elements it has; none if as many as fit in the buffer.
        length: Option<Size>,
        /// Bytes from one to the next.
        stride: u32,
        /// Each of them.
        element: Box<Layout>,
    },
    /// A struct.
    Struct {
        /// Its place in [`Reflection::structs`](crate::Reflection::structs).
        index: usize,
    },
}

/// A struct in a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Struct {
    /// Its name in the input. Two may have the same.
    pub name: Option<String>,
    /// In order of offset.
    pub members: Vec<Member>,
}

/// A member of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Member {
    /// Its name in the input.
    pub name: Option<String>,
    /// Bytes from the start of the struct.
    pub offset: u32,
    /// What it is.
    pub layout: Layout,
}
