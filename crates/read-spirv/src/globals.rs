//! Module-level variables, other than inputs and outputs.

use ir_core::{
    Access, ArrayLen, Global, GlobalData, Init, Module, Scalar, Space, TexelFormat, TextureClass,
    TextureDim, TextureType, Type, TypeData, Types,
};
use rustc_hash::FxHashMap;
use spirv::{Decoration, Dim, ImageFormat, StorageClass};

use crate::binary::Id;
use crate::declarations::{Declarations, Variable};
use crate::error::{Result, unsupported};
use crate::layout::Layouter;
use crate::tiles::{Tile, variable_type};
use crate::types::{Image, Kind};
use crate::usage::{Summary, Usage, Use};

/// What a variable has become: a combined image sampler is a texture and a sampler.
#[derive(Clone, Copy)]
pub(crate) struct Resource {
    pub global: Global,
    pub sampler: Option<Global>,
}

pub(crate) type Resources = FxHashMap<Id, Resource>;

/// Adds the variables that are used, and the unused buffers that can be read.
pub(crate) fn declare(
    decls: &Declarations<'_>,
    usage: &Summary,
    module: &mut Module,
) -> Result<Resources> {
    let mut resources = Resources::default();
    for &id in &decls.variables {
        let Ok(variable) = decls.variable(id) else { continue };
        let is_used = usage.variables.contains(&id);
        let is_buffer = matches!(
            variable.class,
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PushConstant
        );
        if variable.is_input_or_output() || !is_used && !is_buffer {
            continue;
        }
        match (Declarer { decls, usage, id, variable }).declare(module) {
            Ok(resource) => resources.extend([(id, resource)]),
            Err(mut error) if is_used => {
                error.message += &format!(" (variable {})", decls.describe(id));
                return Err(error);
            }
            Err(_) => {}
        }
    }
    Ok(resources)
}

/// Marks the buffers that an entry point uses at one binding, which are views of the same bytes.
pub(crate) fn mark_shared_bindings(
    decls: &Declarations<'_>,
    usage: &Usage,
    resources: &Resources,
    module: &mut Module,
) {
    for entry in &decls.entries {
        let mut taken = FxHashMap::default();
        let used = &usage.functions[&entry.function].variables;
        for &Resource { global, .. } in used.iter().filter_map(|id| resources.get(id)) {
            let data = &module.globals[global];
            if matches!(data.space, Space::Uniform | Space::Storage)
                && let Some(other) = taken.insert(data.binding, global)
            {
                [global, other].into_iter().for_each(|view| module.globals[view].aliased = true);
            }
        }
    }
}

impl Declarations<'_> {
    /// An id with its name, for messages.
    pub fn describe(&self, id: Id) -> String {
        match self.marks.of(id).name() {
            "" => format!("%{id}"),
            name => format!("`{name}`"),
        }
    }
}

struct Declarer<'a> {
    decls: &'a Declarations<'a>,
    usage: &'a Summary,
    id: Id,
    variable: Variable,
}

impl Declarer<'_> {
    fn declare(&self, module: &mut Module) -> Result<Resource> {
        let data = match self.variable.class {
            StorageClass::UniformConstant => return self.handles(module),
            StorageClass::Uniform | StorageClass::StorageBuffer => {
                self.buffer(&mut module.types)?
            }
            StorageClass::PushConstant => {
                let block = self.variable.pointee;
                let mut data = self.memory(&mut module.types, Space::Immediate, block, false)?;
                // Vulkan asks this of every shader.
                data.uniformly_indexed = true;
                data
            }
            StorageClass::Workgroup if self.type_has(self.variable.pointee, Decoration::Block) => {
                return Err(unsupported("workgroup blocks (WorkgroupMemoryExplicitLayoutKHR)"));
            }
            StorageClass::Workgroup => self.workgroup(module)?,
            StorageClass::Private => {
                let ty = variable_type(self.decls, &mut module.types, self.variable.pointee)?;
                let mut data = self.global(Space::Private, ty);
                let first = self.variable.initializer;
                // With no first value, a private variable of the IR starts as zero.
                let given = first.filter(|id| !self.decls.null_arrays.contains(id));
                data.init = given.map(|id| self.decls.initializer(module, id)).transpose()?;
                if first.is_none()
                    && module.types.as_array(ty).is_some()
                    && module.types.is_sized(ty)
                {
                    data.init = Some(Init::Const(module.consts.undef(ty)));
                }
                data
            }
            class => return Err(unsupported(format_args!("storage class {class:?}"))),
        };
        Ok(Resource { global: module.globals.push(data), sampler: None })
    }

    fn has(&self, decoration: Decoration) -> bool {
        self.decls.marks.of(self.id).has(decoration)
    }

    fn type_has(&self, ty: Id, decoration: Decoration) -> bool {
        self.decls.marks.of(ty).has(decoration)
    }

    fn global(&self, space: Space, ty: Type) -> GlobalData {
        let marks = self.decls.marks.of(self.id);
        let mut data = GlobalData::new(marks.name(), space, ty);
        data.relaxed = marks.has(Decoration::RelaxedPrecision);
        let number = |decoration| marks.get(decoration).unwrap_or(0);
        match space {
            Space::Uniform | Space::Storage | Space::Handle => {
                data.bound(number(Decoration::DescriptorSet), number(Decoration::Binding))
            }
            _ => data,
        }
    }

    fn memory(
        &self,
        types: &mut Types,
        space: Space,
        ty: Id,
        is_writable: bool,
    ) -> Result<GlobalData> {
        // Where nothing writes, an atomic load is a plain one.
        let atomics = self.usage.paths(self.id, Use::Atomic).filter(|_| is_writable);
        let atomics: Vec<&[u32]> = atomics.collect();
        let ty =
            Layouter::new(self.decls, types, space.is_host_visible()).variable(ty, &atomics)?;
        Ok(self.global(space, ty))
    }

    fn workgroup(&self, module: &mut Module) -> Result<GlobalData> {
        let tile = Tile::of(self.decls, self.variable.pointee);
        let held = tile.as_ref().map_or(self.variable.pointee, |tile| tile.element);
        let mut data = self.memory(&mut module.types, Space::Workgroup, held, true)?;
        if let Some(tile) = tile {
            data.ty = tile.array(&mut module.types, data.ty)?;
        }
        // The only first value that Vulkan allows is a null one.
        data.uninitialized = self.variable.initializer.is_none();
        Ok(data)
    }

    /// The type of one descriptor, and how many there are if it is an array of them.
    fn descriptor(&self) -> Result<(Id, Option<ArrayLen>)> {
        let Kind::Array(element, len) = self.decls.ty(self.variable.pointee)?.kind else {
            return Ok((self.variable.pointee, None));
        };
        match self.decls.ty(element)?.kind {
            Kind::Array(..) => Err(unsupported("arrays of arrays of descriptors")),
            _ => Ok((element, Some(len))),
        }
    }

    fn holds_blocks(&self, ty: Id) -> bool {
        match self.decls.ty(ty).map(|ty| &ty.kind) {
            Ok(&Kind::Array(element, _)) => self.holds_blocks(element),
            _ => self.type_has(ty, Decoration::Block) || self.type_has(ty, Decoration::BufferBlock),
        }
    }

    fn buffer(&self, types: &mut Types) -> Result<GlobalData> {
        let whole = self.variable.pointee;
        let (block, len) =
            if self.holds_blocks(whole) { self.descriptor()? } else { (whole, None) };
        let is_storage = self.variable.class == StorageClass::StorageBuffer
            || self.type_has(block, Decoration::BufferBlock);
        let members = match &self.decls.ty(block)?.kind {
            Kind::Struct(structure) => structure.members.len(),
            _ => 1,
        };
        let marked = |decoration| {
            let has = |&member: &usize| self.decls.marks.of_member(block, member).has(decoration);
            if self.has(decoration) { members } else { (0..members).filter(has).count() }
        };
        let is_writable = is_storage && marked(Decoration::NonWritable) < members;
        let space = if is_storage { Space::Storage } else { Space::Uniform };
        let mut data = self.memory(types, space, block, is_writable)?;
        data.ty = repeated(types, data.ty, len)?;
        let is_readable =
            marked(Decoration::NonReadable) < members || self.usage.has(self.id, Use::Read);
        data.access = match (is_writable, is_readable) {
            (false, _) => Access::Read,
            (true, false) => Access::Write,
            (true, true) => Access::ReadWrite,
        };
        data.restrict = marked(Decoration::Restrict) == members;
        data.uniformly_indexed = self.is_uniformly_indexed(len);
        // Vulkan's memory model says these on each access instead.
        let is = |decoration, how| {
            is_storage && (marked(decoration) > 0 || self.usage.has(self.id, how))
        };
        data.coherent = is(Decoration::Coherent, Use::Coherent);
        data.volatile = is(Decoration::Volatile, Use::Volatile);
        data.aliased = self.has(Decoration::Aliased);
        Ok(data)
    }

    fn is_uniformly_indexed(&self, len: Option<ArrayLen>) -> bool {
        len.is_some() && !self.usage.has(self.id, Use::NonUniform)
    }

    fn handles(&self, module: &mut Module) -> Result<Resource> {
        let (descriptor, len) = self.descriptor()?;
        let mut add = |data: TypeData, suffix: &str| -> Result<Global> {
            let ty = module.types.intern(data)?;
            let mut data = self.global(Space::Handle, repeated(&mut module.types, ty, len)?);
            data.name = data.name.map(|name| format!("{name}{suffix}").into());
            data.uniformly_indexed = self.is_uniformly_indexed(len);
            Ok(module.globals.push(data))
        };
        let (image, is_combined) = match self.decls.ty(descriptor)?.kind {
            Kind::Sampler => {
                return Ok(Resource { global: add(self.sampler()?, "")?, sampler: None });
            }
            Kind::SampledImage(image) => (image, true),
            _ => (descriptor, false),
        };
        let Kind::Image(image) = self.decls.ty(image)?.kind else {
            return Err(unsupported("uniforms outside a block"));
        };
        let global = add(TypeData::Texture(self.texture(image)?), "")?;
        let sampler = is_combined.then(|| add(self.sampler()?, "_sampler")).transpose()?;
        let data = &mut module.globals[global];
        let attachment = self.decls.marks.of(self.id).get(Decoration::InputAttachmentIndex);
        data.attachment = (image.dim == Dim::DimSubpassData)
            .then(|| attachment.ok_or_else(|| unsupported("a subpass input without an index")))
            .transpose()?;
        [data.coherent, data.volatile, data.aliased, data.restrict] =
            [Decoration::Coherent, Decoration::Volatile, Decoration::Aliased, Decoration::Restrict]
                .map(|decoration| image.is_storage && self.has(decoration));
        Ok(Resource { global, sampler })
    }

    fn sampler(&self) -> Result<TypeData> {
        let comparison = self.usage.has(self.id, Use::Compare);
        if comparison && self.usage.has(self.id, Use::Sample) {
            return Err(unsupported("a sampler that is used both with and without comparison"));
        }
        Ok(TypeData::Sampler { comparison })
    }

    fn texture(&self, image: Image) -> Result<TextureType> {
        let used = |how| self.usage.has(self.id, how);
        let class = if matches!(image.dim, Dim::DimSubpassData)
            || image.dim == Dim::DimBuffer && !image.is_storage
        {
            TextureClass::Sampled(image.channel)
        } else if !image.is_storage {
            match (used(Use::Compare), used(Use::SampleAsColour), used(Use::ReadChannels)) {
                (true, false, false) => TextureClass::Depth,
                (true, ..) => TextureClass::Compared,
                (false, false, false) if image.is_depth => TextureClass::Depth,
                (false, false, true) if image.is_depth => TextureClass::Compared,
                (false, ..) => TextureClass::Sampled(image.channel),
            }
        } else if used(Use::Atomic) {
            TextureClass::Atomic(texel_format(image)?)
        } else {
            let access =
                match (self.has(Decoration::NonWritable), self.has(Decoration::NonReadable)) {
                    (true, _) => Access::Read,
                    (false, true) => Access::Write,
                    (false, false) => Access::ReadWrite,
                };
            TextureClass::Storage(texel_format(image)?, access)
        };
        let dim = match image.dim {
            Dim::Dim1D => TextureDim::D1,
            Dim::Dim2D => TextureDim::D2,
            Dim::Dim3D => TextureDim::D3,
            Dim::DimCube => TextureDim::Cube,
            Dim::DimBuffer => TextureDim::Buffer,
            Dim::DimSubpassData => TextureDim::Subpass,
            other => return Err(unsupported(format_args!("images of kind {other:?}"))),
        };
        Ok(TextureType {
            dim,
            arrayed: image.is_arrayed,
            multisampled: image.is_multisampled,
            class,
        })
    }
}

fn repeated(types: &mut Types, ty: Type, len: Option<ArrayLen>) -> Result<Type> {
    len.map_or(Ok(ty), |len| types.intern(TypeData::BindingArray(ty, len)))
}

fn texel_format(Image { format, channel, .. }: Image) -> Result<TexelFormat> {
    match (format, channel) {
        (ImageFormat::Unknown, Scalar::F32) => return Ok(TexelFormat::AnyFloat),
        (ImageFormat::Unknown, Scalar::I32) => return Ok(TexelFormat::AnySint),
        (ImageFormat::Unknown, Scalar::U32) => return Ok(TexelFormat::AnyUint),
        _ => {}
    }
    // Apart from this one, the IR's name is SPIR-V's with the kind of number spelled out.
    if format == ImageFormat::R11fG11fB10f {
        return Ok(TexelFormat::Rg11b10Ufloat);
    }
    let name = format!("{format:?}").to_lowercase();
    let (channels, kind) = name.split_at(name.trim_end_matches(char::is_alphabetic).len());
    let kind = match kind {
        "" => "unorm",
        "f" => "float",
        "i" => "sint",
        "ui" => "uint",
        other => other,
    };
    TexelFormat::from_name(&format!("{channels}{kind}"))
        .ok_or_else(|| unsupported(format_args!("storage images of format {format:?}")))
}
