//! SPIR-V types, and the IR types of their values.

use ir_core::{
    ArrayLen, ArrayType, LayoutRules, MAX_TYPE_DEPTH, Member, Module, Scalar, StructType, Type,
    TypeData, Types,
};
use spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::declarations::Declarations;
use crate::error::{Result, invalid, too_large, unsupported};
use crate::layout;

pub(crate) enum Kind {
    Void,
    Scalar(Scalar),
    /// With its component type.
    Vector(Id),
    /// With its column type.
    Matrix(Id),
    Array(Id, ArrayLen),
    Struct(Struct),
    Pointer(StorageClass, Id),
    /// A buffer device address, with the type that it points to.
    Address(Id),
    Image(Image),
    Sampler,
    /// With its image type.
    SampledImage(Id),
    Function,
}

pub(crate) struct Struct {
    pub members: Vec<Id>,
    /// Each member's place in the order of offsets, which the IR's members of a buffer follow.
    pub slots: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub channel: Scalar,
    pub dim: Dim,
    pub is_depth: bool,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
    pub is_storage: bool,
    pub format: ImageFormat,
}

pub(crate) struct SpirvType {
    pub kind: Kind,
    /// The type of its values. Their matrices are always natural, so that arithmetic takes them.
    pub value: Result<Type>,
    /// Whether it is or holds a struct whose members are not in the order of their offsets.
    pub is_reordered: bool,
    /// Whether it is an image, a sampler, both in one, or an array of these.
    pub is_handle: bool,
    /// Whether it is an image and a sampler in one, or an array of these.
    pub is_combined: bool,
    /// For a [tile](crate::tiles), the number of all its elements.
    pub flat_length: Option<ir_core::Override>,
    depth: u32,
}

impl SpirvType {
    /// The type of a member, or of any element, column or component.
    pub fn part(&self, index: u32) -> Option<Id> {
        match self.kind {
            Kind::Vector(part) | Kind::Matrix(part) | Kind::Array(part, _) => Some(part),
            Kind::Struct(ref structure) => structure.members.get(index as usize).copied(),
            _ => None,
        }
    }
}

impl Declarations<'_> {
    /// Reads an `OpType…` instruction.
    pub fn read_type(&self, module: &mut Module, inst: Instruction<'_>) -> Result<SpirvType> {
        let kind = self.read_kind(module, inst)?;
        let parts = match &kind {
            Kind::Array(element, _) => std::slice::from_ref(element),
            Kind::Struct(structure) => &structure.members,
            _ => &[],
        };
        let mut ty = SpirvType {
            value: self.value_type_of(&mut module.types, &kind, inst),
            is_reordered: matches!(&kind, Kind::Struct(structure) if !structure.slots.is_sorted()),
            is_handle: matches!(kind, Kind::Image(_) | Kind::Sampler | Kind::SampledImage(_)),
            is_combined: matches!(kind, Kind::SampledImage(_)),
            flat_length: crate::tiles::flat_length(self, module, &kind)?,
            depth: 0,
            kind: Kind::Void,
        };
        for &part in parts {
            let part = self.ty(part)?;
            ty.is_reordered |= part.is_reordered;
            ty.is_handle |= part.is_handle;
            ty.is_combined |= part.is_combined;
            ty.depth = ty.depth.max(part.depth + 1);
        }
        if ty.depth > MAX_TYPE_DEPTH {
            return Err(too_large(format_args!("types nest more than {MAX_TYPE_DEPTH} deep")));
        }
        Ok(SpirvType { kind, ..ty })
    }

    fn read_kind(&self, module: &mut Module, inst: Instruction<'_>) -> Result<Kind> {
        let earlier = |index| inst.word(index).and_then(|id| self.ty(id).map(|_| id));
        Ok(match inst.op {
            Op::TypeVoid => Kind::Void,
            Op::TypeBool => Kind::Scalar(Scalar::Bool),
            Op::TypeInt => {
                let [_, bits, signed] = inst.head()?;
                let scalar = Scalar::int(bits / 8, signed != 0).filter(|_| bits % 8 == 0);
                Kind::Scalar(
                    scalar.ok_or_else(|| unsupported(format_args!("{bits}-bit integers")))?,
                )
            }
            Op::TypeFloat => Kind::Scalar(match inst.tail(1) {
                [16] => Scalar::F16,
                [32] => Scalar::F32,
                [64] => Scalar::F64,
                _ => return Err(unsupported("floats other than IEEE 754's of 16, 32 and 64 bits")),
            }),
            Op::TypeVector => Kind::Vector(earlier(1)?),
            Op::TypeMatrix => Kind::Matrix(earlier(1)?),
            Op::TypeArray => Kind::Array(earlier(1)?, self.array_length(module, inst.word(2)?)?),
            Op::TypeRuntimeArray => Kind::Array(earlier(1)?, ArrayLen::Runtime),
            Op::TypeStruct => Kind::Struct(self.read_struct(inst)?),
            Op::TypePointer => match inst.enumerant(1, StorageClass::from_u32)? {
                StorageClass::PhysicalStorageBuffer => Kind::Address(inst.word(2)?),
                class => Kind::Pointer(class, earlier(2)?),
            },
            Op::TypeForwardPointer => Kind::Address(0),
            Op::TypeImage => Kind::Image(self.read_image(inst)?),
            Op::TypeSampler => Kind::Sampler,
            Op::TypeSampledImage => match self.ty(inst.word(1)?)?.kind {
                Kind::Image(_) => Kind::SampledImage(inst.word(1)?),
                _ => return Err(invalid("a sampled image needs an image type")),
            },
            Op::TypeFunction => Kind::Function,
            other => return Err(unsupported(format_args!("Op{other:?}"))),
        })
    }

    fn read_struct(&self, inst: Instruction<'_>) -> Result<Struct> {
        let (id, members) = (inst.word(0)?, inst.tail(1).to_vec());
        let mut by_offset: Vec<usize> = (0..members.len()).collect();
        by_offset.sort_by_key(|&member| {
            self.marks.of_member(id, member).get(Decoration::Offset).unwrap_or(u32::MAX)
        });
        let mut slots = vec![0; members.len()];
        (0..).zip(by_offset).for_each(|(slot, member)| slots[member] = slot);
        Ok(Struct { members, slots })
    }

    fn read_image(&self, inst: Instruction<'_>) -> Result<Image> {
        let [_, channel, _, depth, arrayed, multisampled, sampled] = inst.head()?;
        let Kind::Scalar(channel) = self.ty(channel)?.kind else {
            return Err(invalid("an image's sampled type must be a scalar"));
        };
        let format = inst.enumerant(7, ImageFormat::from_u32)?;
        Ok(Image {
            channel,
            dim: inst.enumerant(2, Dim::from_u32)?,
            is_depth: depth == 1,
            is_arrayed: arrayed != 0,
            is_multisampled: multisampled != 0,
            is_storage: sampled == 2 || sampled == 0 && format != ImageFormat::Unknown,
            format,
        })
    }

    fn value_type_of(&self, types: &mut Types, kind: &Kind, inst: Instruction<'_>) -> Result<Type> {
        let id = inst.word(0)?;
        match *kind {
            Kind::Scalar(scalar) => Ok(Type::scalar(scalar)),
            Kind::Vector(component) => {
                let scalar = self.value_type(component)?.as_scalar();
                let scalar = scalar.ok_or_else(|| invalid("a vector's components are scalars"))?;
                types.intern(TypeData::Vector(scalar, inst.word(2)?))
            }
            Kind::Matrix(column) => {
                let (column, columns) = (self.value_type(column)?.shape(), inst.word(2)?);
                column
                    .and_then(|(scalar, rows)| Type::matrix(scalar, columns, rows))
                    .ok_or_else(|| invalid("a matrix has 2 to 4 columns and rows of floats"))
            }
            Kind::Array(element, len) => {
                let element = self.sized_part(types, element)?;
                let stride = self.marks.of(id).get(Decoration::ArrayStride);
                let stride = stride.filter(|&stride| stride >= types.size(element));
                let stride = stride.unwrap_or(types.natural_stride(element));
                types.intern(TypeData::Array(ArrayType { element, len, stride }))
            }
            Kind::Struct(ref structure) => self.struct_value_type(types, id, structure),
            Kind::Address(_) if self.has_64_bit_integers => Ok(Type::U64),
            Kind::Address(_) => Ok(Type::vector(Scalar::U32, 2)),
            Kind::Pointer(..) => Err(unsupported("pointers as values (variable pointers)")),
            Kind::Image(_) | Kind::Sampler | Kind::SampledImage(_) => {
                Err(unsupported("images and samplers in variables, structs, phis or results"))
            }
            Kind::Void | Kind::Function => Err(invalid(format_args!("type %{id} has no values"))),
        }
    }

    /// The value type of something that another type or a variable is to hold.
    pub fn sized_part(&self, types: &Types, id: Id) -> Result<Type> {
        let ty = self.value_type(id)?;
        if types.trailing_override(ty).is_some() {
            let feature = "an array sized by a specialization constant, except as a variable or the end of a buffer";
            return Err(unsupported(feature).with_help(
                "fix the constants first, with `spirv-opt --freeze-spec-const \
                 --fold-spec-const-op-composite`",
            ));
        }
        Ok(ty)
    }

    /// Follows the decorations where they fit, so that a whole struct is loaded in one step.
    fn struct_value_type(&self, types: &mut Types, id: Id, structure: &Struct) -> Result<Type> {
        let mut data = StructType::new(self.marks.of(id).name(), Vec::new());
        let mut has_offsets = true;
        for (index, &member) in structure.members.iter().enumerate() {
            let marks = self.marks.of_member(id, index);
            let offset = marks.get(Decoration::Offset);
            has_offsets &= offset.is_some();
            let is_last = index + 1 == structure.members.len();
            let ty = if is_last { self.value_type(member) } else { self.sized_part(types, member) };
            let member = Member::new(marks.name(), ty?);
            data.members.push(member.at(offset.unwrap_or(0)));
        }
        if has_offsets && let Ok(ty) = layout::enclose(types, data.clone()) {
            return Ok(ty);
        }
        LayoutRules::Wgsl.structure(types, data)
    }
}
