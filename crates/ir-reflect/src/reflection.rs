//! The reflection of a whole output: its entry points and overrides, and what it needs.

use ir_core::{Builtin, Interpolation, Sampling, Scalar, Stage, Target};
use serde_derive::Serialize;

use crate::{HostInput, Resource, Struct, words};

/// All that a host needs to make pipelines of an output, and to run them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reflection {
    /// What was written.
    #[serde(serialize_with = "words::word")]
    pub target: Target,
    /// What the output as a whole needs.
    pub requirements: Requirements,
    /// In the input's order.
    pub entry_points: Vec<EntryPoint>,
    /// Those that have a name or an id, in the input's order.
    pub overrides: Vec<Override>,
    /// The structs in the entry points' buffers, each after those that it holds.
    pub structs: Vec<Struct>,
}

/// What a device and its compiler must support.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Requirements {
    /// The version of SPIR-V, MSL or GLSL, or HLSL's shader model, such as `1.3` or `3.00 es`.
    pub version: Option<String>,
    /// SPIR-V's capabilities, WGSL's `enable`s, or else naga's capabilities in lower case.
    pub features: Vec<String>,
    /// SPIR-V's and GLSL's extensions, or what WGSL `requires`.
    pub extensions: Vec<String>,
    /// The WGSL is in wgpu's dialect, which browsers refuse.
    pub wgpu_only: bool,
}

/// One entry point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct EntryPoint {
    /// Its name in the output.
    pub name: String,
    /// Its name in the input.
    pub source_name: String,
    /// Who calls it.
    #[serde(serialize_with = "words::word")]
    pub stage: Stage,
    /// For a compute shader.
    pub workgroup_size: Option<[Size; 3]>,
    /// The size of the subgroups that the host must run it with, if it asks for one.
    pub subgroup_size: Option<Size>,
    /// What it takes from the pipeline.
    pub inputs: Vec<Varying>,
    /// What it gives the pipeline.
    pub outputs: Vec<Varying>,
    /// The resources that it uses, in the input's order.
    pub resources: Vec<Resource>,
    /// What the host supplies beside those.
    pub host_inputs: Vec<HostInput>,
}

/// A count that the host may be able to change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Size {
    /// The count with every override at its default, if that is known.
    pub value: Option<u32>,
    /// The places in [`Reflection::overrides`] of the settable ones that it follows.
    pub overrides: Vec<usize>,
}

/// An input or output of an entry point.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Varying {
    /// Its name in the input.
    pub name: Option<String>,
    /// Its type, spelled as in `.rir` text.
    #[serde(rename = "type")]
    pub ty: String,
    /// For a value that the pipeline knows.
    #[serde(serialize_with = "words::optional")]
    pub builtin: Option<Builtin>,
    /// For any other.
    pub location: Option<u32>,
    /// Which source of dual-source blending it is.
    pub blend_src: Option<u32>,
    /// How it varies across a primitive, if the input says.
    #[serde(serialize_with = "words::optional")]
    pub interpolation: Option<Interpolation>,
    /// Where it is taken, if the input says.
    #[serde(serialize_with = "words::optional")]
    pub sampling: Option<Sampling>,
}

/// An override, or specialization constant.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Override {
    /// Its name in the output, or in the input where the output has none.
    pub name: Option<String>,
    /// The number by which the host sets it: in SPIR-V its `SpecId`.
    pub id: Option<u32>,
    /// Its type.
    #[serde(rename = "type", serialize_with = "words::word")]
    pub ty: Scalar,
    /// Its value unless the host sets it or one that it is computed from.
    pub default: Option<Number>,
    /// Whether the host can still set it.
    pub settable: bool,
}

/// The value of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Number {
    /// A truth value.
    Bool(bool),
    /// A signed integer.
    Signed(i64),
    /// An unsigned integer.
    Unsigned(u64),
    /// A float. JSON has `null` for one that is not finite.
    Float(f64),
}
