//! What a module needs of a device, under the names of the capabilities that wgpu asks for.

use std::collections::BTreeMap;

use ir_core::{
    AtomicOp, Builtin, Fences, Function, GlobalData, Interpolation, Io, Module, Op, Sampling,
    Scalar, Space, Span, Stage, TextureClass, TextureDim, Type, TypeData,
};

use super::interface::{inputs, outputs};
use super::{Language, Writer, held};

macro_rules! features {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Feature { $($variant,)* }

        impl Feature {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

features! {
    Immediates "immediates",
    Float64 "float64",
    PrimitiveIndex "primitive_index",
    TextureArrays "texture_and_sampler_binding_array",
    BufferArrays "buffer_binding_array",
    StorageTextureArrays "storage_texture_binding_array",
    StorageBufferArrays "storage_buffer_binding_array",
    ClipDistances "clip_distances",
    CullDistances "cull_distance",
    NormFormats "storage_texture_16bit_norm_formats",
    Multiview "multiview",
    EarlyDepthTest "early_depth_test",
    SampleShading "multisampled_shading",
    RayQuery "ray_query",
    DualSourceBlending "dual_source_blending",
    CubeArrays "cube_array_textures",
    Int64 "shader_int64",
    Subgroup "subgroup",
    SubgroupBarrier "subgroup_barrier",
    Int64AtomicMinMax "shader_int64_atomic_min_max",
    Int64Atomics "shader_int64_atomic_all_ops",
    Float32Atomics "shader_float32_atomic",
    TextureAtomics "texture_atomic",
    TextureInt64Atomics "texture_int64_atomic",
    Float16 "shader_float16",
    ExternalTextures "texture_external",
    Float16InFloat32 "shader_float16_in_float32",
    Barycentrics "shader_barycentrics",
    PerVertex "per_vertex",
    DrawIndex "draw_index",
    Coherent "memory_decoration_coherent",
    Volatile "memory_decoration_volatile",
    Int16 "shader_int16",
    LinearInterpolation "linear_interpolation",
}

/// Each feature with a place that needs it.
pub type Features = BTreeMap<Feature, Span>;

pub fn names(features: &Features) -> Vec<String> {
    features.keys().map(|feature| feature.name().into()).collect()
}

pub fn features<L: Language>(w: &Writer<'_, L>) -> Features {
    let mut survey = Survey {
        module: w.module,
        found: Features::new(),
        seen: Default::default(),
        span: Span::NONE,
    };
    w.used.iter().for_each(|global| survey.global(&w.module.globals[global]));
    w.order.iter().for_each(|&func| survey.function(&w.module.funcs[func]));
    survey.found
}

struct Survey<'m> {
    module: &'m Module,
    found: Features,
    seen: ir_core::EntitySet<Type>,
    span: Span,
}

impl Survey<'_> {
    fn need(&mut self, is_needed: bool, feature: Feature) {
        if is_needed {
            self.found.entry(feature).or_insert(self.span);
        }
    }

    fn scalar(&mut self, scalar: Scalar) {
        self.need(scalar == Scalar::F64, Feature::Float64);
        self.need(scalar == Scalar::F16, Feature::Float16);
        self.need(scalar.is_int() && scalar.size() == 8, Feature::Int64);
        self.need(scalar.is_int() && scalar.size() == 2, Feature::Int16);
    }

    fn ty(&mut self, ty: Type) {
        let types = &self.module.types;
        if !self.seen.insert(ty) {
            return;
        }
        types
            .children(ty)
            .chain([types.content(ty), held(self.module, ty)])
            .for_each(|it| self.ty(it));
        match types[ty] {
            TypeData::Scalar(scalar) | TypeData::Vector(scalar, _) => self.scalar(scalar),
            TypeData::Matrix(matrix) => self.scalar(matrix.scalar),
            TypeData::Atomic(scalar) => {
                self.scalar(scalar);
                self.need(scalar.is_float(), Feature::Float32Atomics);
            }
            TypeData::RayQuery { .. } | TypeData::AccelerationStructure { .. } => {
                self.need(true, Feature::RayQuery)
            }
            TypeData::Texture(texture) => {
                self.scalar(texture.channel());
                self.need(texture.dim == TextureDim::Cube && texture.arrayed, Feature::CubeArrays);
                self.need(texture.class == TextureClass::External, Feature::ExternalTextures);
                if let TextureClass::Storage(format, _) = texture.class {
                    let name = format.name();
                    self.need(name.contains("16") && name.ends_with("norm"), Feature::NormFormats);
                }
            }
            _ => {}
        }
    }

    fn global(&mut self, data: &GlobalData) {
        self.span = data.span;
        self.ty(data.ty);
        self.need(data.space == Space::Immediate, Feature::Immediates);
        self.need(data.coherent, Feature::Coherent);
        self.need(data.volatile, Feature::Volatile);
        let element = held(self.module, data.ty);
        self.need(
            element != data.ty,
            match (data.space, &self.module.types[element]) {
                (Space::Uniform, _) => Feature::BufferArrays,
                (Space::Storage, _) => Feature::StorageBufferArrays,
                (_, TypeData::Texture(it))
                    if matches!(it.class, TextureClass::Storage(..) | TextureClass::Atomic(_)) =>
                {
                    Feature::StorageTextureArrays
                }
                _ => Feature::TextureArrays,
            },
        );
    }

    fn function(&mut self, function: &Function) {
        self.span = function.span;
        function.params().iter().for_each(|&param| self.ty(function.ty(param)));
        function.result.into_iter().for_each(|ty| self.ty(ty));
        if let Some(entry) = &function.entry {
            self.need(entry.early_depth_test.is_some(), Feature::EarlyDepthTest);
            inputs(self.module, function)
                .iter()
                .for_each(|it| self.port(it.io, entry.stage == Stage::Fragment));
            outputs(self.module, function)
                .iter()
                .for_each(|it| self.port(it.io, entry.stage == Stage::Vertex));
        }
        for inst in function.all_insts() {
            self.span = function.inst_span(inst).or(function.span);
            let args = function.args(inst);
            args.iter()
                .chain(function.results(inst))
                .for_each(|&value| self.ty(function.ty(value)));
            let is_wide = |value: Option<&_>| {
                let ty = value.map(|&it| self.module.types.content(function.ty(it)));
                ty.is_some_and(|ty| self.module.types.size(ty) == 8)
            };
            let feature = match function.op(inst) {
                Op::Atomic(AtomicOp::Min | AtomicOp::Max) if is_wide(args.first()) => {
                    Feature::Int64AtomicMinMax
                }
                Op::Atomic(_) | Op::AtomicLoad | Op::AtomicStore | Op::AtomicCompareExchange
                    if is_wide(args.first()) =>
                {
                    Feature::Int64Atomics
                }
                Op::TextureAtomic(_) | Op::TextureAtomicFetch(_) if is_wide(args.last()) => {
                    Feature::TextureInt64Atomics
                }
                Op::TextureAtomic(_) | Op::TextureAtomicFetch(_) => Feature::TextureAtomics,
                Op::Barrier(fences) if fences == Fences::default().subgroup(true) => {
                    Feature::SubgroupBarrier
                }
                Op::QuantizeToF16 | Op::Pack2x16Float | Op::Unpack2x16Float => {
                    Feature::Float16InFloat32
                }
                op if op.name().starts_with("subgroup") => Feature::Subgroup,
                _ => continue,
            };
            self.need(true, feature);
        }
    }

    fn port(&mut self, io: Io, is_interpolated: bool) {
        use Builtin::*;
        let feature = match io {
            Io::Location(at) => {
                self.need(at.blend_src.is_some(), Feature::DualSourceBlending);
                self.need(
                    is_interpolated && at.sampling == Some(Sampling::Sample),
                    Feature::SampleShading,
                );
                match at.interpolation.filter(|_| is_interpolated) {
                    Some(Interpolation::Linear) => Feature::LinearInterpolation,
                    Some(Interpolation::PerVertex) => Feature::PerVertex,
                    _ => return,
                }
            }
            Io::Builtin(PrimitiveIndex) => Feature::PrimitiveIndex,
            Io::Builtin(ClipDistances) => Feature::ClipDistances,
            Io::Builtin(CullDistances) => Feature::CullDistances,
            Io::Builtin(ViewIndex) => Feature::Multiview,
            Io::Builtin(SampleIndex) => Feature::SampleShading,
            Io::Builtin(Barycentric | LinearBarycentric) => Feature::Barycentrics,
            Io::Builtin(DrawIndex) => Feature::DrawIndex,
            Io::Builtin(NumSubgroups | SubgroupId | SubgroupSize | SubgroupInvocationId) => {
                Feature::Subgroup
            }
            Io::Builtin(_) => return,
        };
        self.need(true, feature);
    }
}
