//! Types. Only those that buffers hold get offsets and strides.
//!
//! Vulkan forbids such decorations in workgroup memory, so a type that is in both has a bare variant
//! there, and whole values are converted on their way in and out. From version 1.5 it forbids them in
//! all variables. From 1.4 one instruction converts, so there values are bare, and only buffers not.

use ir_core::{ArrayLen, EntitySet, Major, Module, Scalar, SecondaryMap, Space, Type, TypeData};
use spirv::{Capability, Decoration, Op, StorageClass};

use crate::writer::{Id, Section, Words, Writer};

/// Values above this many bytes are not taken apart. No workgroup has as much memory.
const MAX_CONVERTED_SIZE: u32 = 1 << 18;

pub(crate) struct TypeIds {
    /// The id of each type, and of its bare variant.
    ids: SecondaryMap<Type, [Id; 2]>,
    in_buffers: EntitySet<Type>,
    /// The arrays and structs that are decorated, or hold one that is.
    has_bare_variant: EntitySet<Type>,
    /// Whether a buffer holds 8-bit integers.
    has_bytes: bool,
    /// The structs that are the block of a buffer, and those of them that are marked so far.
    pub block_structs: EntitySet<Type>,
    pub blocks: EntitySet<Type>,
}

impl TypeIds {
    pub fn new(module: &Module) -> Self {
        let (types, in_buffers) = (&module.types, parts_of_globals(module, Space::is_host_visible));
        let mut has_bare_variant = EntitySet::new();
        for ty in
            types.iter().filter(|&ty| matches!(types[ty], TypeData::Array(_) | TypeData::Struct(_)))
        {
            if in_buffers.contains(ty)
                || types.children(ty).any(|child| has_bare_variant.contains(child))
            {
                has_bare_variant.insert(ty);
            }
        }
        let has_bytes =
            in_buffers.iter().filter_map(Type::shape).any(|(scalar, _)| scalar.size() == 1);
        Self {
            ids: SecondaryMap::new(),
            in_buffers,
            has_bare_variant,
            has_bytes,
            block_structs: crate::blocks::block_structs(module),
            blocks: EntitySet::new(),
        }
    }
}

/// Every type that the globals of some spaces are or hold.
pub(crate) fn parts_of_globals(
    module: &Module,
    is_wanted: impl Fn(Space) -> bool,
) -> EntitySet<Type> {
    let globals = module.globals.values().filter(|global| is_wanted(global.space));
    with_parts(module, globals.map(|global| global.ty).collect())
}

/// These types, and all that they hold.
pub(crate) fn with_parts(module: &Module, mut waiting: Vec<Type>) -> EntitySet<Type> {
    let mut found = EntitySet::new();
    while let Some(ty) = waiting.pop() {
        if found.insert(ty) {
            waiting.extend(module.types.children(ty));
        }
    }
    found
}

impl Writer<'_> {
    /// Before version 1.3 a storage buffer is a uniform one with another decoration, unless it
    /// holds bytes, which that form cannot.
    pub fn has_buffer_blocks(&self) -> bool {
        self.minor_version < 3 && !self.types.has_bytes
    }

    pub fn storage_class(&mut self, space: Space) -> StorageClass {
        match space {
            Space::Function => StorageClass::Function,
            Space::Private => StorageClass::Private,
            Space::Workgroup => StorageClass::Workgroup,
            Space::Uniform => StorageClass::Uniform,
            Space::Storage if self.has_buffer_blocks() => StorageClass::Uniform,
            Space::Storage => {
                self.use_extension("SPV_KHR_storage_buffer_storage_class");
                StorageClass::StorageBuffer
            }
            Space::Immediate => StorageClass::PushConstant,
            _ => StorageClass::UniformConstant,
        }
    }

    /// The type of a value.
    pub fn ty(&mut self, ty: Type) -> Id {
        self.variant(ty, self.minor_version >= 4)
    }

    /// The type of what lies in a space.
    pub fn ty_in(&mut self, ty: Type, space: Space) -> Id {
        self.variant(
            ty,
            space == Space::Workgroup || self.minor_version >= 4 && !space.is_host_visible(),
        )
    }

    pub fn void(&mut self) -> Id {
        self.declare(Op::TypeVoid, None, &[])
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.declare(Op::TypePointer, None, &[class as u32, pointee])
    }

    fn variant(&mut self, ty: Type, bare: bool) -> Id {
        let bare = bare && self.types.has_bare_variant.contains(ty);
        if self.types.ids[ty][usize::from(bare)] == 0 {
            self.types.ids[ty][usize::from(bare)] = self.declare_type(ty, bare);
        }
        self.types.ids[ty][usize::from(bare)]
    }

    fn declare_type(&mut self, ty: Type, bare: bool) -> Id {
        let types = &self.module.types;
        let (op, operands) = match types[ty] {
            TypeData::Scalar(scalar) | TypeData::Atomic(scalar) => return self.scalar_type(scalar),
            TypeData::Vector(scalar, lanes) => {
                (Op::TypeVector, [self.ty(Type::scalar(scalar)), lanes])
            }
            TypeData::Matrix(matrix) => {
                (Op::TypeMatrix, [self.ty(matrix.column()), matrix.columns])
            }
            TypeData::Pointer(to) => (
                Op::TypePointer,
                [self.storage_class(to.space) as u32, self.ty_in(to.pointee, to.space)],
            ),
            TypeData::Array(_) => return self.array_type(ty, bare),
            TypeData::Struct(_) => return self.struct_type(ty, bare),
            TypeData::Texture(texture) => return self.image_type(texture),
            TypeData::Sampler { .. } => return self.declare(Op::TypeSampler, None, &[]),
            TypeData::RayQuery { .. } => return self.ray_type(Op::TypeRayQueryKHR),
            TypeData::AccelerationStructure { .. } => {
                return self.ray_type(Op::TypeAccelerationStructureKHR);
            }
            _ => return self.refuse(types.display(ty)),
        };
        self.declare(op, None, &operands)
    }

    fn scalar_type(&mut self, scalar: Scalar) -> Id {
        match (scalar.is_float(), scalar.bits()) {
            _ if scalar == Scalar::Bool => return self.declare(Op::TypeBool, None, &[]),
            _ if self.narrow.is_only_stored(scalar) => {}
            (true, 16) => self.require(Capability::Float16),
            (true, 64) => self.require(Capability::Float64),
            (false, 8) => self.require(Capability::Int8),
            (false, 16) => self.require(Capability::Int16),
            (false, 64) => self.require(Capability::Int64),
            _ => {}
        }
        match scalar.is_float() {
            true => self.declare(Op::TypeFloat, None, &[scalar.bits()]),
            false => self.declare(Op::TypeInt, None, &[scalar.bits(), scalar.is_signed().into()]),
        }
    }

    pub fn array_length(&mut self, len: ArrayLen) -> Option<Id> {
        match len {
            ArrayLen::Fixed(count) => Some(self.u32(count)),
            ArrayLen::Override(which) => Some(self.size_from(which)),
            ArrayLen::Runtime => None,
        }
    }

    fn array_type(&mut self, ty: Type, bare: bool) -> Id {
        let Some(array) = self.module.types.as_array(ty) else { return 0 };
        let element = self.variant(array.element, bare);
        let length = self.array_length(array.len);
        let (id, op) = (self.fresh(), length.map_or(Op::TypeRuntimeArray, |_| Op::TypeArray));
        self.put(Section::Declarations, op, &[&[id, element], length.as_slice()]);
        if !bare && self.types.in_buffers.contains(ty) {
            self.decorate(id, Decoration::ArrayStride, &[array.stride]);
        }
        id
    }

    fn struct_type(&mut self, ty: Type, bare: bool) -> Id {
        let Some(structure) = self.module.types.as_struct(ty) else { return 0 };
        let members: Words =
            structure.members.iter().map(|member| self.variant(member.ty, bare)).collect();
        let id = self.fresh();
        self.put(Section::Declarations, Op::TypeStruct, &[&[id], &members]);
        self.name(&[id], structure.name.as_ref());
        for (index, member) in (0..).zip(&structure.members) {
            self.name(&[id, index], member.name.as_ref());
            if !bare && self.types.in_buffers.contains(ty) {
                self.place_member(id, index, member.ty, member.offset);
            }
        }

        id
    }

    /// Gives a member its offset, and the matrices in it their layout.
    pub fn place_member(&mut self, structure: Id, index: u32, mut ty: Type, offset: u32) {
        let types = &self.module.types;
        let mut decorate = |decoration: Decoration, operands: &[u32]| {
            let member = [structure, index, decoration as u32];
            self.put(Section::Decorations, Op::MemberDecorate, &[&member, operands]);
        };
        decorate(Decoration::Offset, &[offset]);
        while let Some(array) = types.as_array(ty) {
            ty = array.element;
        }
        if let Some(matrix) = types.as_matrix(ty) {
            decorate(
                if matrix.major == Major::Row {
                    Decoration::RowMajor
                } else {
                    Decoration::ColMajor
                },
                &[],
            );
            decorate(Decoration::MatrixStride, &[matrix.stride]);
        }
    }

    /// A value that was loaded from a space, or is to be stored there, in the variant that it needs.
    pub fn cross(&mut self, value: Id, ty: Type, space: Space, is_stored: bool) -> Id {
        let (outside, inside) = (self.ty(ty), self.ty_in(ty, space));
        if outside == inside {
            value
        } else if self.minor_version >= 4 {
            self.op_of(Op::CopyLogical, if is_stored { inside } else { outside }, &[value])
        } else {
            self.convert_variant(value, ty, is_stored)
        }
    }

    /// A value as its bare variant, or back.
    fn convert_variant(&mut self, value: Id, ty: Type, to_bare: bool) -> Id {
        let types = &self.module.types;
        if !self.types.has_bare_variant.contains(ty) {
            return value;
        }
        if types.size(ty) > MAX_CONVERTED_SIZE {
            return self
                .refuse(format_args!("a copy of a whole {} in a workgroup", types.display(ty)));
        }
        let mut parts = Vec::new();
        for index in 0..types.part_count(ty).unwrap_or(0) {
            let part = self.part(ty, index);
            let from = self.variant(part, !to_bare);
            let taken = self.op_of(Op::CompositeExtract, from, &[value, index]);
            parts.push(self.convert_variant(taken, part, to_bare));
        }
        let to = self.variant(ty, to_bare);
        self.op_of(Op::CompositeConstruct, to, &parts)
    }
}
