//! What each of Reglet's own targets can do.

use super::{Capabilities, Device, Feature, Gaps};
use crate::Scalar::*;

impl Capabilities {
    /// [`Target::Rir`](super::Target::Rir). A layout pass that is run for it by name prepares for a plain language.
    pub const RIR: Self = Self {
        name: "rir",
        device: Device::Any,
        is_shader_text: false,
        missing_scalars: &[],
        extension_scalars: &[],
        features: Feature::ALL,
        has_subgroup_size: true,
        gaps: Gaps::Fillers,
        has_array_strides: true,
        has_wide_vec3: false,
        packs_64_bit_vec3: true,
        pads_uniform_matrices: true,
        closes_uniform_half_words: false,
        immediates_are_uniform: false,
        has_immediate_arrays: true,
        addresses_storage_by_byte: false,
        unpads_interface_structs: false,
        has_two_row_members: true,
        has_buffer_pointer_params: true,
        has_external_functions: true,
        copies_pointer_arguments: false,
        refuses_stray_indices: false,
        indexes_values: true,
        copies_long_arrays: true,
        keeps_operands_whole: true,
        discard_demotes: false,
        has_combined_samplers: true,
        has_aliased_bindings: true,
        has_overrides: true,
        has_precise: true,
        has_coherent_textures: true,
        has_invariant_outputs: true,
        has_point_size: true,
        checks_uniformity: false,
        checks_bounds: false,
        zeroes_workgroup_memory: false,
        has_memory_barriers: true,
        barriers_need_coherent: false,
        clamps_bias: false,
        compares_color_textures: true,
        has_level_zero: true,
        has_rounding_mode: false,
        has_mul_high: true,
        has_inverse: true,
        has_reversed_smoothstep: false,
        has_exact_packing: true,
        has_c_math: false,
        has_plain_pointers: false,
        has_launch_parameters: false,
        stencil_index: I32,
    };

    /// [`Target::C`](super::Target::C).
    pub const C: Self = Self {
        name: "c",
        device: Device::Cpu,
        features: &[],
        gaps: Gaps::Offsets,
        has_aliased_bindings: false,
        has_overrides: false,
        has_c_math: true,
        has_plain_pointers: true,
        ..Self::RIR
    };

    /// [`Target::Cuda`](super::Target::Cuda).
    pub const CUDA: Self = Self {
        name: "cuda",
        device: Device::Gpu,
        has_external_functions: false,
        has_launch_parameters: true,
        ..Self::C
    };

    /// [`Target::Cuda64`](super::Target::Cuda64).
    pub const CUDA64: Self = Self { name: "cuda64", stencil_index: I64, ..Self::CUDA };

    /// [`Target::Spirv`](super::Target::Spirv).
    pub const SPIRV: Self = Self {
        name: "spv",
        device: Device::Gpu,
        gaps: Gaps::Offsets,
        has_buffer_pointer_params: false,
        has_external_functions: false,
        indexes_values: false,
        barriers_need_coherent: true,
        has_rounding_mode: true,
        ..Self::RIR
    };

    /// What the shading languages have in common.
    const SHADER_TEXT: Self = Self {
        is_shader_text: true,
        missing_scalars: &[I8, U8],
        features: &[],
        has_subgroup_size: false,
        gaps: Gaps::Fillers,
        has_array_strides: false,
        indexes_values: true,
        has_aliased_bindings: false,
        has_overrides: false,
        has_precise: false,
        has_coherent_textures: false,
        has_invariant_outputs: false,
        barriers_need_coherent: false,
        has_mul_high: false,
        has_immediate_arrays: false,
        compares_color_textures: false,
        has_rounding_mode: false,
        ..Self::SPIRV
    };

    /// [`Target::Wgsl`](super::Target::Wgsl).
    pub const WGSL: Self = Self {
        name: "wgsl",
        has_subgroup_size: true,
        copies_pointer_arguments: true,
        has_point_size: false,
        checks_uniformity: true,
        extension_scalars: &[I16, U16, I64, U64, F64],
        gaps: Gaps::MemberSizes,
        pads_uniform_matrices: false,
        discard_demotes: true,
        has_combined_samplers: false,
        has_overrides: true,
        checks_bounds: true,
        zeroes_workgroup_memory: true,
        has_memory_barriers: false,
        clamps_bias: true,
        has_inverse: false,
        has_reversed_smoothstep: true,
        ..Self::SHADER_TEXT
    };

    /// [`Target::Msl`](super::Target::Msl).
    pub const MSL: Self = Self {
        name: "msl",
        missing_scalars: &[I8, U8, F64],
        gaps: Gaps::WriterPads,
        has_wide_vec3: true,
        packs_64_bit_vec3: false,
        pads_uniform_matrices: false,
        discard_demotes: true,
        // naga's writer would put a sampler into the slot of the texture at its binding.
        has_combined_samplers: false,
        has_memory_barriers: false,
        has_level_zero: false,
        has_inverse: false,
        keeps_operands_whole: false,
        has_exact_packing: false,
        ..Self::SHADER_TEXT
    };

    /// [`Target::Hlsl`](super::Target::Hlsl).
    pub const HLSL: Self = Self {
        name: "hlsl",
        has_array_strides: true,
        closes_uniform_half_words: true,
        immediates_are_uniform: true,
        addresses_storage_by_byte: true,
        unpads_interface_structs: true,
        copies_pointer_arguments: true,
        refuses_stray_indices: true,
        discard_demotes: true,
        features: &[Feature::SubgroupVotes, Feature::TextureAtomicResults],
        copies_long_arrays: false,
        has_precise: true,
        has_coherent_textures: true,
        has_invariant_outputs: true,
        has_inverse: false,
        ..Self::SHADER_TEXT
    };

    /// [`Target::Glsl`](super::Target::Glsl).
    pub const GLSL: Self = Self {
        name: "glsl",
        missing_scalars: &[I8, U8, I16, U16, I64, U64, F16],
        copies_pointer_arguments: true,
        barriers_need_coherent: true,
        features: &[
            Feature::SubgroupVotes,
            Feature::ClusteredSubgroups,
            Feature::TextureAtomicResults,
        ],
        copies_long_arrays: false,
        has_precise: true,
        has_coherent_textures: true,
        has_invariant_outputs: true,
        ..Self::SHADER_TEXT
    };

    /// [`Target::VulkanGlsl`](super::Target::VulkanGlsl).
    pub const VULKAN_GLSL: Self = Self {
        name: "vulkan-glsl",
        missing_scalars: &[I8, U8],
        extension_scalars: &[I16, U16, I64, U64, F16],
        features: &[
            Feature::SharedOverrideIds,
            Feature::OverrideSizedArrays,
            Feature::TexelBuffers,
            Feature::SubpassInputs,
            Feature::OpenTexelFormats,
            Feature::TextureAtomicResults,
            Feature::ClusteredSubgroups,
            Feature::SubgroupVotes,
            Feature::DebugPrintf,
            Feature::ShadingRate,
        ],
        has_aliased_bindings: true,
        has_overrides: true,
        compares_color_textures: true,
        ..Self::GLSL
    };

    /// [`Target::Naga`](super::Target::Naga), which has the limits of all of naga's writers at once.
    pub const NAGA: Self = Self {
        name: "naga",
        is_shader_text: false,
        has_wide_vec3: true,
        packs_64_bit_vec3: false,
        closes_uniform_half_words: true,
        immediates_are_uniform: true,
        unpads_interface_structs: true,
        copies_pointer_arguments: true,
        has_combined_samplers: false,
        has_overrides: true,
        has_two_row_members: false,
        copies_long_arrays: false,
        keeps_operands_whole: false,
        checks_bounds: true,
        zeroes_workgroup_memory: true,
        has_memory_barriers: false,
        has_level_zero: false,
        has_inverse: false,
        has_exact_packing: false,
        ..Self::SHADER_TEXT
    };
}
