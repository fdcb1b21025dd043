//! How a module meets the outside: entry points, their inputs and outputs, and bindings.

use crate::{Name, Override};

keywords! {
    /// Who calls an entry point.
    #[non_exhaustive]
    Stage {
        Compute "compute",
        Vertex "vertex",
        Fragment "fragment",
        /// The host, with fields, buffers and scalars as arguments.
        Kernel "kernel",
    }
}

keywords! {
    /// When a fragment's depth is tested.
    #[non_exhaustive]
    DepthTest {
        /// Always before the shader runs.
        Force "force",
        /// Possibly before: the shader only raises the depth.
        GreaterEqual "greater_equal",
        /// Possibly before: the shader only lowers the depth.
        LessEqual "less_equal",
        /// Possibly before: the shader leaves the depth as it is.
        Unchanged "unchanged",
    }
}

/// The size of a workgroup along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    /// This many invocations.
    Fixed(u32),
    /// As many as an override says.
    Override(Override),
}

/// What makes a function callable from outside, under the function's own name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Who calls it.
    pub stage: Stage,
    /// For compute shaders; all ones otherwise.
    pub workgroup_size: [Dimension; 3],
    /// For compute shaders that the host must run with subgroups of this size.
    pub subgroup_size: Option<Dimension>,
    /// For fragment shaders.
    pub early_depth_test: Option<DepthTest>,
    /// Whether each output must have the same bits in every shader that computes it the same way.
    pub invariant: bool,
}

impl EntryPoint {
    /// An entry point with a workgroup of one invocation.
    pub fn new(stage: Stage) -> Self {
        let workgroup_size = [Dimension::Fixed(1); 3];
        Self {
            stage,
            workgroup_size,
            subgroup_size: None,
            early_depth_test: None,
            invariant: false,
        }
    }

    /// A compute entry point.
    pub fn compute(workgroup_size: [u32; 3]) -> Self {
        Self { workgroup_size: workgroup_size.map(Dimension::Fixed), ..Self::new(Stage::Compute) }
    }
}

/// Where the host binds a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    /// The bind group, or descriptor set.
    pub group: u32,
    /// The slot within it.
    pub binding: u32,
}

keywords! {
    /// A value that the pipeline supplies or takes.
    #[non_exhaustive]
    Builtin {
        Position "position",
        InvariantPosition "invariant_position",
        ViewIndex "view_index",
        BaseInstance "base_instance",
        BaseVertex "base_vertex",
        ClipDistances "clip_distances",
        CullDistances "cull_distances",
        InstanceIndex "instance_index",
        PointSize "point_size",
        VertexIndex "vertex_index",
        DrawIndex "draw_index",
        FragDepth "frag_depth",
        PointCoord "point_coord",
        FrontFacing "front_facing",
        PrimitiveIndex "primitive_index",
        Barycentric "barycentric",
        LinearBarycentric "linear_barycentric",
        SampleIndex "sample_index",
        SampleMask "sample_mask",
        GlobalInvocationId "global_invocation_id",
        LocalInvocationId "local_invocation_id",
        LocalInvocationIndex "local_invocation_index",
        WorkgroupId "workgroup_id",
        WorkgroupSize "workgroup_size",
        NumWorkgroups "num_workgroups",
        NumSubgroups "num_subgroups",
        SubgroupId "subgroup_id",
        SubgroupSize "subgroup_size",
        SubgroupInvocationId "subgroup_invocation_id",
        ShadingRate "shading_rate",
    }
}

keywords! {
    /// How a value varies across a primitive.
    #[non_exhaustive]
    Interpolation {
        Perspective "perspective",
        Linear "linear",
        Flat "flat",
        PerVertex "per_vertex",
    }
}

keywords! {
    /// Where an interpolated value is taken.
    #[non_exhaustive]
    Sampling {
        Center "center",
        Centroid "centroid",
        Sample "sample",
        First "first",
        Either "either",
    }
}

/// A numbered input or output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// Its number.
    pub index: u32,
    /// How it varies across a primitive.
    pub interpolation: Option<Interpolation>,
    /// Where it is taken.
    pub sampling: Option<Sampling>,
    /// Which source of dual-source blending it is.
    pub blend_src: Option<u32>,
    /// Whether there is one value per primitive.
    pub per_primitive: bool,
    /// Whether a driver may hold it in 16 bits.
    pub relaxed: bool,
}

impl Location {
    /// A location with nothing more said.
    pub fn new(index: u32) -> Self {
        Self { index, ..Self::default() }
    }
}

/// What an entry point's parameter or result, or a member of one, means to the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Io {
    /// A value that the pipeline knows.
    Builtin(Builtin),
    /// A value that the user numbers.
    Location(Location),
}

keywords! {
    /// What a WGSL diagnostic filter turns a finding into.
    FilterLevel {
        Off "off",
        Info "info",
        Warning "warning",
        Error "error",
    }
}

/// A WGSL `diagnostic(level, rule)`, kept so that the output is accepted wherever the input was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    /// What a finding becomes.
    pub level: FilterLevel,
    /// The rule, such as `derivative_uniformity`.
    pub rule: Name,
}
