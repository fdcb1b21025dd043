//! The IR types of variables: with every decoration of a buffer, and with atomics where needed.
//!
//! Such a type has the shape of its SPIR-V type, with three exceptions, which
//! `function::parts` undoes: members are in the order of their offsets; a vector with an atomic
//! component is an array; and an array or matrix whose last stride gap holds the next member (as
//! scalar block layout allows) is a struct of all its elements but the last, and the last. For a
//! row-major matrix these are its rows, and that struct is the one member of another.

use ir_core::{
    ArrayLen, ArrayType, LayoutRules, Major, MatrixType, Member, StructType, Type, TypeData, Types,
};
use rustc_hash::FxHashMap;
use spirv::Decoration;

use crate::annotations::Marks;
use crate::binary::Id;
use crate::declarations::Declarations;
use crate::error::{Result, invalid};
use crate::types::{Kind, Struct};

/// How the enclosing member says that its matrices lie.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct MatrixLayout {
    pub stride: Option<u32>,
    pub major: Major,
}

impl MatrixLayout {
    pub const UNSAID: Self = Self { stride: None, major: Major::Column };

    pub fn of(marks: &Marks) -> Self {
        let major = if marks.has(Decoration::RowMajor) { Major::Row } else { Major::Column };
        Self { stride: marks.get(Decoration::MatrixStride), major }
    }
}

pub(crate) struct Layouter<'a> {
    decls: &'a Declarations<'a>,
    types: &'a mut Types,
    /// Whether the host sees the bytes. If not, the decorations mean nothing.
    is_buffer: bool,
    done: FxHashMap<(Id, MatrixLayout), Type>,
}

impl<'a> Layouter<'a> {
    pub fn new(decls: &'a Declarations<'a>, types: &'a mut Types, is_buffer: bool) -> Self {
        Self { decls, types, is_buffer, done: FxHashMap::default() }
    }

    /// `atomics` holds, for each scalar that is used atomically, the members on the way to it.
    pub fn variable(&mut self, id: Id, atomics: &[&[u32]]) -> Result<Type> {
        self.lay_out(id, MatrixLayout::UNSAID, atomics)
    }

    fn lay_out(&mut self, id: Id, matrices: MatrixLayout, atomics: &[&[u32]]) -> Result<Type> {
        let value = self.decls.value_type(id)?;
        if atomics.is_empty() {
            let known = self.done.get(&(id, matrices)).copied();
            if let Some(ty) = known.or((!self.is_buffer).then_some(value)) {
                return Ok(ty);
            }
        }
        let ty = match (&self.decls.ty(id)?.kind, self.types[value].clone()) {
            (&Kind::Scalar(scalar), _) if !atomics.is_empty() => {
                self.types.intern(TypeData::Atomic(scalar))?
            }
            (_, TypeData::Vector(scalar, lanes)) if !atomics.is_empty() => {
                let element = self.types.intern(TypeData::Atomic(scalar))?;
                self.types.array(element, ArrayLen::Fixed(lanes))?
            }
            (_, TypeData::Matrix(natural)) => {
                let matrix = MatrixType { major: matrices.major, ..natural };
                match matrices.stride {
                    Some(stride) => {
                        self.types.intern(TypeData::Matrix(MatrixType { stride, ..matrix }))?
                    }
                    None => LayoutRules::Wgsl.matrix(self.types, matrix)?,
                }
            }
            (&Kind::Array(element, len), _) => {
                let element = self.lay_out(element, matrices, atomics)?;
                let stride = self.decls.marks.of(id).get(Decoration::ArrayStride);
                let stride = stride.filter(|_| self.is_buffer);
                let stride = stride.unwrap_or(self.types.natural_stride(element));
                let element = shrink(self.types, element, stride)?;
                self.types.intern(TypeData::Array(ArrayType { element, len, stride }))?
            }
            (Kind::Struct(structure), _) => self.structure(id, structure, atomics)?,
            _ => value,
        };
        if atomics.is_empty() {
            self.done.insert((id, matrices), ty);
        }
        Ok(ty)
    }

    fn structure(&mut self, id: Id, structure: &Struct, atomics: &[&[u32]]) -> Result<Type> {
        let mut data = StructType::new(self.decls.marks.of(id).name(), Vec::new());
        let mut offsets = 0;
        for (index, &member) in structure.members.iter().enumerate() {
            let marks = self.decls.marks.of_member(id, index);
            let within: Vec<&[u32]> =
                atomics.iter().filter_map(|path| path.strip_prefix(&[index as u32])).collect();
            let matrices =
                if self.is_buffer { MatrixLayout::of(marks) } else { MatrixLayout::UNSAID };
            let ty = self.lay_out(member, matrices, &within)?;
            let offset = marks.get(Decoration::Offset);
            offsets += usize::from(offset.is_some());
            data.members.push(Member::new(marks.name(), ty).at(offset.unwrap_or(0)));
        }
        if !self.is_buffer || offsets == 0 {
            return LayoutRules::Wgsl.structure(self.types, data);
        }
        if offsets < data.members.len() {
            return Err(invalid(format_args!("a member of struct %{id} has no Offset")));
        }
        data.members.sort_by_key(|member| member.offset);
        for next in 1..data.members.len() {
            let room = data.members[next].offset - data.members[next - 1].offset;
            data.members[next - 1].ty = shrink(self.types, data.members[next - 1].ty, room)?;
        }
        enclose(self.types, data)
    }
}

/// Gives a struct whose members are placed the alignment that they keep, and a size to match.
pub(crate) fn enclose(types: &mut Types, mut data: StructType) -> Result<Type> {
    let kept_alignment =
        |member: &Member| types.align(member.ty).min(1 << member.offset.trailing_zeros().min(31));
    data.align = data.members.iter().map(kept_alignment).max().unwrap_or(1);
    let end = end_of(types, &data);
    data.size = end.checked_next_multiple_of(data.align).unwrap_or(end);
    types.intern(TypeData::Struct(data))
}

fn end_of(types: &Types, data: &StructType) -> u32 {
    data.members.last().map_or(0, |last| last.offset.saturating_add(types.size(last.ty)))
}

/// The same bytes of data in a type without the trailing padding that exceeds `room`.
fn shrink(types: &mut Types, ty: Type, room: u32) -> Result<Type> {
    if types.size(ty) <= room {
        return Ok(ty);
    }
    let (element, count, stride) = match types[ty].clone() {
        TypeData::Struct(data) => return shrink_last_member(types, data, room),
        TypeData::Array(ArrayType { element, len: ArrayLen::Fixed(count), stride }) => {
            (element, count, stride)
        }
        TypeData::Matrix(matrix) if matrix.major == Major::Column => {
            (matrix.column(), matrix.columns, matrix.stride)
        }
        TypeData::Matrix(MatrixType { scalar, columns, rows, stride, .. }) => {
            let (element, len) = (Type::vector(scalar, columns), ArrayLen::Fixed(rows));
            let rows = types.intern(TypeData::Array(ArrayType { element, len, stride }))?;
            let holder = StructType::new("", vec![Member::new("rows", rows)]);
            return shrink_last_member(types, holder, room);
        }
        _ => return Err(invalid("the members or elements of a buffer overlap")),
    };
    let mut members = vec![Member::new("last", element).at((count - 1) * stride)];
    if count > 1 {
        let len = ArrayLen::Fixed(count - 1);
        let leading = types.intern(TypeData::Array(ArrayType { element, len, stride }))?;
        members.insert(0, Member::new("leading", leading));
    }
    shrink_last_member(types, StructType::new("", members), room)
}

fn shrink_last_member(types: &mut Types, mut data: StructType, room: u32) -> Result<Type> {
    if let Some(last) = data.members.last_mut() {
        last.ty = shrink(types, last.ty, room.saturating_sub(last.offset))?;
    }
    data.size = end_of(types, &data);
    types.intern(TypeData::Struct(data))
}
