//! What a module is prepared for, and what that target can do.

mod presets;

use std::fmt;

use crate::Scalar;

/// What a module is being prepared for: one of Reglet's own writers, or a back end of yours.
///
/// A pass never tests which target it has. It asks for the [`Capabilities`].
///
/// ```
/// use ir_core::{Capabilities, Target};
///
/// static MINE: Capabilities = {
///     let mut can = Capabilities::SPIRV;
///     can.name = "mine";
///     can.indexes_values = true;
///     can
/// };
/// assert!(Target::Custom(&MINE).capabilities().indexes_values);
/// assert_eq!(Target::Custom(&MINE).to_string(), "mine");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Target {
    /// `rir`: the IR itself, which can say everything.
    #[default]
    Rir,
    /// `spv`
    Spirv,
    /// `wgsl`
    Wgsl,
    /// `msl`
    Msl,
    /// `hlsl`
    Hlsl,
    /// `glsl`
    Glsl,
    /// `vulkan-glsl`: GLSL with descriptor sets, push constants and separate samplers.
    VulkanGlsl,
    /// `naga`: a `naga::Module` that must stay right whichever of naga's writers gets it.
    Naga,
    /// `c`
    C,
    /// `cuda`: CUDA C++, with indices of 32 bits.
    Cuda,
    /// `cuda64`: the same with indices of 64 bits, for arrays that are too large for 32.
    Cuda64,
    /// A back end of your own. Describe it in a `static`, or leak a description made at run time.
    Custom(&'static Capabilities),
}

impl Target {
    /// Every preset, in order.
    pub const ALL: &[Self] = &[
        Self::Rir,
        Self::Spirv,
        Self::Wgsl,
        Self::Msl,
        Self::Hlsl,
        Self::Glsl,
        Self::VulkanGlsl,
        Self::Naga,
        Self::C,
        Self::Cuda,
        Self::Cuda64,
    ];

    /// What this target can do.
    pub const fn capabilities(self) -> &'static Capabilities {
        match self {
            Self::Rir => &Capabilities::RIR,
            Self::Spirv => &Capabilities::SPIRV,
            Self::Wgsl => &Capabilities::WGSL,
            Self::Msl => &Capabilities::MSL,
            Self::Hlsl => &Capabilities::HLSL,
            Self::Glsl => &Capabilities::GLSL,
            Self::VulkanGlsl => &Capabilities::VULKAN_GLSL,
            Self::Naga => &Capabilities::NAGA,
            Self::C => &Capabilities::C,
            Self::Cuda => &Capabilities::CUDA,
            Self::Cuda64 => &Capabilities::CUDA64,
            Self::Custom(capabilities) => capabilities,
        }
    }

    /// The name on the command line and in messages.
    pub const fn name(self) -> &'static str {
        self.capabilities().name
    }

    /// The preset with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|target| target.name() == name)
    }

    /// Whether its [`Capabilities::device`] is a GPU.
    pub fn is_gpu(self) -> bool {
        self.capabilities().device == Device::Gpu
    }

    /// Whether it has [`Capabilities::is_shader_text`].
    pub fn is_shader_text(self) -> bool {
        self.capabilities().is_shader_text
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What runs the output, which decides the kind of its entry points and how stencils are lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Device {
    /// It is not decided yet. Every valid module is accepted, and nothing is lowered.
    Any,
    /// Entry points are kernels, and stencils become loops.
    Cpu,
    /// Entry points are shader stages, and stencils become dispatches.
    Gpu,
}

/// How a target leaves a gap between the members of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Gaps {
    /// It states every offset and stride, as SPIR-V does.
    Offsets,
    /// Its writer pads in front of any member, as in MSL.
    WriterPads,
    /// It can give a member a larger size, as WGSL can, so only a leading gap needs a filler.
    MemberSizes,
    /// Its own rules place every member, as in GLSL, so any other gap needs a filler.
    Fillers,
}

keywords! {
    /// Something that Vulkan has, and most targets lack.
    #[non_exhaustive]
    Feature {
        /// An override as the length of an array outside workgroup memory.
        OverrideSizedArrays "arrays outside workgroup memory whose length is an override",
        SharedOverrideIds "two overrides with one id",
        DeviceAddresses "buffer device addresses",
        TexelBuffers "texel buffers",
        SubpassInputs "subpass inputs",
        OpenTexelFormats "storage textures without a format",
        TextureAtomicResults "the results of texture atomics",
        ClusteredSubgroups "clustered subgroup operations",
        SubgroupVotes "`subgroup_elect` and `subgroup_all_equal`",
        DebugPrintf "`debug_printf`",
        ShadingRate "the shading rate as an input",
    }
}

/// What a target can do. To describe a back end, copy the nearest preset and set what differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Capabilities {
    /// The name in messages.
    pub name: &'static str,
    /// What runs the output.
    pub device: Device,
    /// It is a shading language that people read, so the author's functions and variables stay.
    pub is_shader_text: bool,

    /// The scalars that it lacks.
    pub missing_scalars: &'static [Scalar],
    /// The scalars that it has only through an extension, which no pass may bring in.
    pub extension_scalars: &'static [Scalar],

    /// Which of Vulkan's own features it has.
    pub features: &'static [Feature],
    /// An entry point can ask for subgroups of one size.
    pub has_subgroup_size: bool,
    /// How it leaves a gap in a struct.
    pub gaps: Gaps,
    /// An array in a buffer may have any stride.
    pub has_array_strides: bool,
    /// A three-lane vector takes four lanes of memory, and a store writes all four.
    pub has_wide_vec3: bool,
    /// Another member can follow straight after the three lanes of a 64-bit vector.
    pub packs_64_bit_vec3: bool,
    /// Each column of a matrix in a uniform buffer takes a row of 16 bytes.
    pub pads_uniform_matrices: bool,
    /// In a uniform buffer, a gap of two bytes closes unless a member fills it.
    pub closes_uniform_half_words: bool,
    /// Immediate data is laid out as a uniform buffer is.
    pub immediates_are_uniform: bool,
    /// Immediate data may hold an array, if it is `uniformly_indexed`.
    pub has_immediate_arrays: bool,
    /// A storage buffer is reached by byte offsets, whatever the declarations of its structs say.
    pub addresses_storage_by_byte: bool,
    /// A struct loses its padding if a member has a builtin or a location.
    pub unpads_interface_structs: bool,
    /// A matrix of two rows can be a member of a struct.
    pub has_two_row_members: bool,

    /// A function may take a pointer to a buffer or to workgroup memory.
    pub has_buffer_pointer_params: bool,
    /// It can call a function that the module does not define.
    pub has_external_functions: bool,
    /// A callee must not also reach a pointer argument by name: the argument is copied in and out,
    /// or the language forbids it.
    pub copies_pointer_arguments: bool,
    /// Its compiler refuses an index that it finds out of bounds, even in code that the size of the
    /// workgroup keeps from running.
    pub refuses_stray_indices: bool,
    /// An array or matrix value, and not only a variable, can be indexed at run time.
    pub indexes_values: bool,
    /// The code for a load or a store of a whole array in a buffer does not grow with its length.
    pub copies_long_arrays: bool,
    /// Each operation stays one operand of its own type, whatever stands around it.
    pub keeps_operands_whole: bool,
    /// Its own `discard` leaves the invocation running as a helper.
    pub discard_demotes: bool,

    /// A sampler may share the binding of its texture.
    pub has_combined_samplers: bool,
    /// Two resources may be views of one binding.
    pub has_aliased_bindings: bool,
    /// The host can still set an override after the output is written.
    pub has_overrides: bool,
    /// It can forbid the fusing and reordering of floating-point operations.
    pub has_precise: bool,
    /// It can say that a texture is coherent or volatile.
    pub has_coherent_textures: bool,
    /// It can say that an output other than the position is invariant.
    pub has_invariant_outputs: bool,
    /// A vertex shader can give a point size. Otherwise every point has size 1.
    pub has_point_size: bool,
    /// It refuses a barrier that WGSL's rules cannot prove all invocations to reach.
    pub checks_uniformity: bool,

    /// Whoever takes the output keeps each index in bounds, as WebGPU does.
    pub checks_bounds: bool,
    /// Its workgroup memory starts as zero.
    pub zeroes_workgroup_memory: bool,
    /// It can order memory without waiting for other invocations.
    pub has_memory_barriers: bool,
    /// A barrier orders only the buffers and textures that are marked coherent.
    pub barriers_need_coherent: bool,

    /// It holds the bias of a sample to WGSL's range by itself.
    pub clamps_bias: bool,
    /// A texture of four channels can also be compared as a depth.
    pub compares_color_textures: bool,
    /// A sample at level 0 needs no operand for the level.
    pub has_level_zero: bool,
    /// It can say how a number is rounded as it is stored as an `f16`.
    pub has_rounding_mode: bool,
    /// It can give the high half of a product.
    pub has_mul_high: bool,
    /// It can invert a matrix.
    pub has_inverse: bool,
    /// Its `smoothstep` is defined where the low edge is above the high one.
    pub has_reversed_smoothstep: bool,
    /// It packs, unpacks and multiplies bytes, and unpacks the lowest signed norm, as the IR does.
    pub has_exact_packing: bool,

    /// It has the functions of C's maths library, for `f64` too.
    pub has_c_math: bool,
    /// A buffer is a pointer to bytes. A dispatch takes any number of them, and they may overlap.
    pub has_plain_pointers: bool,
    /// The host can give each dispatch parameters of its own at no cost.
    pub has_launch_parameters: bool,
    /// The type of a stencil's indices on a GPU: `I32` or `I64`.
    pub stencil_index: Scalar,
}

impl Capabilities {
    /// Whether it has a feature.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Whether a pass may make values of this scalar.
    pub fn has_standard_scalar(&self, scalar: Scalar) -> bool {
        !self.missing_scalars.contains(&scalar) && !self.extension_scalars.contains(&scalar)
    }
}
