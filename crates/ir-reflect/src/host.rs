//! What a writer decides: names, slots, and what it adds to the shader's own resources.

use std::collections::BTreeMap;
use std::fmt;

use ir_core::{Builtin, Global, Override};
use serde_derive::Serialize;

use crate::{Requirements, words};

/// What a writer has made of a module's interface.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    /// What the output needs.
    pub requirements: Requirements,
    /// One for each entry point, in the module's order.
    pub entry_points: Vec<EntryInterface>,
    /// The name and the id in the output of each override that the host can set.
    pub overrides: BTreeMap<Override, (Option<String>, Option<u32>)>,
}

/// What a writer has made of one entry point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EntryInterface {
    /// Its name in the output.
    pub name: String,
    /// Where each resource is bound, as [`Resource::slots`](crate::Resource::slots).
    pub slots: BTreeMap<Global, Vec<Slot>>,
    /// As [`Resource::output_name`](crate::Resource::output_name).
    pub names: BTreeMap<Global, String>,
    /// What the host supplies beside the shader's own resources.
    pub host_inputs: Vec<HostInput>,
}

/// A sequence of slots that a target numbers apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Table {
    /// `binding`: the bindings of a group, in SPIR-V and WGSL.
    Binding,
    /// `buffer`: MSL's buffers.
    Buffer,
    /// `texture`: MSL's textures, or GLSL's texture units.
    Texture,
    /// `sampler`: MSL's samplers, or the sampler objects of GLSL's texture units.
    Sampler,
    /// `uniform_buffer`: GLSL's.
    UniformBuffer,
    /// `storage_buffer`: GLSL's.
    StorageBuffer,
    /// `image`: GLSL's image units.
    Image,
    /// `b`: HLSL's constant buffers.
    B,
    /// `t`: HLSL's shader resource views.
    T,
    /// `u`: HLSL's unordered access views.
    U,
    /// `s`: HLSL's samplers.
    S,
    /// `sampler_index`: the elements of a group's [`HostInput::SamplerIndices`].
    SamplerIndex,
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Binding => "binding",
            Self::Buffer => "buffer",
            Self::Texture => "texture",
            Self::Sampler => "sampler",
            Self::UniformBuffer => "uniform_buffer",
            Self::StorageBuffer => "storage_buffer",
            Self::Image => "image",
            Self::B => "b",
            Self::T => "t",
            Self::U => "u",
            Self::S => "s",
            Self::SamplerIndex => "sampler_index",
        })
    }
}

/// Where the host binds something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Slot {
    /// Which of the target's sequences it is in.
    #[serde(serialize_with = "words::word")]
    pub table: Table,
    /// The bind group, descriptor set or register space, where the target has those.
    pub group: Option<u32>,
    /// Its number there.
    pub index: u32,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.table, crate::Place { group: self.group, index: self.index })
    }
}

/// Something that the output needs from the host, and that the input did not declare.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum HostInput {
    /// In MSL, a buffer with the size in bytes, as a `u32`, of each runtime-sized buffer.
    BufferSizes {
        /// Where it is bound.
        slot: Slot,
        /// Its own size in bytes.
        size: u32,
        /// The sizes that this entry point reads.
        buffers: Vec<BufferSize>,
    },
    /// In MSL, memory for a workgroup variable, given by `setThreadgroupMemoryLength`.
    ThreadgroupMemory {
        /// The index of that call.
        index: u32,
        /// Bytes, rounded up to the multiple of 16 that Metal asks for.
        size: u32,
    },
    /// In HLSL, a constant buffer with the built-in values that Direct3D lacks.
    BuiltinValues {
        /// Where it is bound.
        slot: Slot,
        /// Its size in bytes.
        size: u32,
        /// What it holds.
        values: Vec<BuiltinValue>,
    },
    /// In HLSL with a binding array of samplers, the array through which samplers are reached.
    SamplerHeap {
        /// Its first register.
        slot: Slot,
        /// Whether it holds the comparison samplers.
        comparison: bool,
    },
    /// With those heaps, a structured buffer of `u32`: the place in its heap of each of a group's
    /// samplers, or of the first of an array.
    SamplerIndices {
        /// Where it is bound.
        slot: Slot,
        /// The group of the samplers' slots.
        group: u32,
    },
    /// In GLSL, a `uint` uniform that stands for a built-in value.
    BuiltinUniform {
        /// The name to look its location up by.
        name: String,
        /// What it is set to.
        #[serde(serialize_with = "words::word")]
        builtin: Builtin,
    },
    /// In GLSL, a uniform that stands for a scalar, vector or matrix of the immediate data.
    ImmediateUniform {
        /// The name to look its location up by.
        name: String,
        /// The first of its bytes in the immediate data.
        offset: u32,
        /// How many bytes it has there.
        size: u32,
    },
}

impl HostInput {
    /// The slot that it takes, if it takes one.
    pub fn slot(&self) -> Option<Slot> {
        match *self {
            Self::BufferSizes { slot, .. }
            | Self::BuiltinValues { slot, .. }
            | Self::SamplerHeap { slot, .. }
            | Self::SamplerIndices { slot, .. } => Some(slot),
            _ => None,
        }
    }
}

/// One entry of [`HostInput::BufferSizes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct BufferSize {
    /// The group, in the input, of the buffer whose size it is.
    pub group: u32,
    /// That buffer's binding.
    pub binding: u32,
    /// Where the size goes, in bytes.
    pub offset: u32,
    /// How many sizes follow one another there: more than one for a binding array.
    pub count: u32,
}

/// One member of [`HostInput::BuiltinValues`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct BuiltinValue {
    /// What it is set to: one `u32`, or three for the number of workgroups.
    #[serde(serialize_with = "words::word")]
    pub builtin: Builtin,
    /// Where it goes, in bytes.
    pub offset: u32,
}
