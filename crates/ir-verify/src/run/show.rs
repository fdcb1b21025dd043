//! Showing values and bytes by the names of their members.

use std::fmt::Write;

use ir_core::{Major, Module, Scalar, Space, Type, TypeData, Types};
use ir_interp::{Buffer, FieldAxis, for_each_leaf};

use super::{Call, Input, Memory, Outcome, runtime_array};

type Scalars<'a> = dyn Iterator<Item = Option<u64>> + 'a;

impl Call {
    /// The result and every buffer that could be written, a line for each member. An unspecified
    /// scalar is a `?`. `module` is the one that the call was made for.
    pub fn show(&self, module: &Module, outcome: &Outcome) -> String {
        let (types, mut text) = (&module.types, String::new());
        if outcome.discarded {
            text += "discarded\n";
        } else if let Some(ty) = self.result {
            let mut scalars = outcome.result.iter().copied();
            Printer { types, elements: 0, scalars: &mut scalars }.lines("result", ty, &mut text);
        }
        for (index, (memory, buffer)) in self.memories.iter().zip(&outcome.buffers).enumerate() {
            if !self.is_writable(module, memory) {
                continue;
            }
            if let (Some(field), Some((origin, axes))) =
                (types.as_field(memory.ty), self.field(index))
            {
                let values = field_text(buffer, field.element, origin, axes);
                _ = writeln!(text, "{} = {values}", memory.name);
                continue;
            }
            if memory.is_only_addressed() {
                let range = 0..(buffer.bytes().len() / 4) as i64;
                let words = field_text(buffer, Scalar::U32, 0, &[FieldAxis { range, stride: 1 }]);
                _ = writeln!(text, "{} = {words}", memory.name);
                continue;
            }
            let (offset, stride) = runtime_array(types, memory.ty).unwrap_or((0, 1));
            let elements = buffer.bytes().len().saturating_sub(offset) / stride;
            let mut scalars = memory.scalars(types, buffer).into_iter();
            Printer { types, elements, scalars: &mut scalars }.lines(
                &memory.name,
                memory.ty,
                &mut text,
            );
        }
        text
    }

    fn is_writable(&self, module: &Module, memory: &Memory) -> bool {
        let mut globals = module.globals.values().filter(|global| memory.serves(global));
        match module.types.as_field(memory.ty) {
            Some(field) => field.access.can_write(),
            None if memory.bindings.is_empty() => memory.space != Space::Immediate,
            None => globals.any(|global| global.access.can_write()),
        }
    }

    fn field(&self, index: usize) -> Option<(i64, &[FieldAxis])> {
        self.inputs.iter().find_map(|input| match input {
            Input::Field { memory, origin, axes } if *memory == index => Some((*origin, &axes[..])),
            _ => None,
        })
    }

    /// What holds one byte of a memory, such as ``member `bodies[2].at.y` ``.
    pub(crate) fn name_byte(&self, types: &Types, index: usize, byte: usize) -> String {
        let Memory { name, ty, .. } = &self.memories[index];
        if let (Some(field), Some((_, axes))) = (types.as_field(*ty), self.field(index)) {
            return format!(
                "element `{name}{:?}`",
                field_indices(axes, byte / field.element.size() as usize)
            );
        }
        if self.memories[index].is_only_addressed() {
            return format!("word {}", byte / 4);
        }
        let (mut path, mut ty, mut byte) = (name.clone(), *ty, byte);
        while let Some((step, part, offset)) = part_at(types, ty, byte) {
            (path, ty, byte) = (path + &step, part, byte - offset);
        }
        let is_scalar = matches!(types[ty], TypeData::Scalar(_) | TypeData::Atomic(_));
        format!("{} `{path}`", if is_scalar { "member" } else { "padding in" })
    }
}

impl Memory {
    /// The bits of each scalar in a buffer of this memory, as [`super::Literal::scalars`] lists them.
    pub fn scalars(&self, types: &Types, buffer: &Buffer) -> Vec<Option<u64>> {
        let size = buffer.bytes().len();
        let element = types.as_field(self.ty).map(|field| field.element);
        if let Some(element) = element.or(self.is_only_addressed().then_some(Scalar::U32)) {
            let offsets = (0..size).step_by(element.size() as usize);
            return offsets.map(|offset| buffer.read(offset, element)).collect();
        }
        let mut scalars = Vec::new();
        for_each_leaf(types, self.ty, size, |leaf| {
            scalars.extend((!leaf.filler).then(|| buffer.read(leaf.offset, leaf.scalar)));
        });
        scalars
    }
}

/// The step of a path, the type and the offset of the part that holds a byte.
fn part_at(types: &Types, ty: Type, byte: usize) -> Option<(String, Type, usize)> {
    let (step, part, offset) = match &types[ty] {
        TypeData::Vector(scalar, _) => {
            let (size, lane) = (scalar.size() as usize, byte / scalar.size() as usize);
            (format!(".{}", "xyzw".get(lane..=lane)?), Type::scalar(*scalar), lane * size)
        }
        TypeData::Matrix(matrix) => {
            let (stride, size) = (matrix.stride as usize, matrix.scalar.size() as usize);
            let (vector, lane) = (byte / stride, byte % stride / size);
            let (column, row) =
                if matrix.major == Major::Row { (lane, vector) } else { (vector, lane) };
            let is_inside = lane < matrix.stored_vectors().1 as usize;
            (
                format!("[{column}][{row}]"),
                is_inside.then_some(Type::scalar(matrix.scalar))?,
                vector * stride + lane * size,
            )
        }
        TypeData::Array(array) => {
            let (stride, index) = (array.stride as usize, byte / array.stride as usize);
            (format!("[{index}]"), array.element, index * stride)
        }
        TypeData::Struct(structure) => {
            let index = structure.members.iter().rposition(|m| m.offset as usize <= byte)?;
            let member = Some(&structure.members[index]).filter(|member| !member.filler)?;
            (member_step(member, index), member.ty, member.offset as usize)
        }
        _ => return None,
    };
    (byte - offset < types.size(part) as usize || !types.is_sized(part))
        .then_some((step, part, offset))
}

fn member_step(member: &ir_core::Member, index: usize) -> String {
    member.name.as_ref().map_or(format!(".{index}"), |name| format!(".{name}"))
}

/// The indices of an element, counted from the start of its array.
fn field_indices(axes: &[FieldAxis], element: usize) -> Vec<i64> {
    let index = |FieldAxis { range, stride }: &FieldAxis| {
        let steps = element as i64 / stride.abs().max(1) % (range.end - range.start).max(1);
        if *stride < 0 { range.end - 1 - steps } else { range.start + steps }
    };
    axes.iter().map(index).collect()
}

fn field_text(buffer: &Buffer, scalar: Scalar, element: i64, axes: &[FieldAxis]) -> String {
    let Some((axis, inner)) = axes.split_first() else {
        return scalar_text(scalar, buffer.read(element as usize * scalar.size() as usize, scalar));
    };
    list(axis.range.clone().map(|at| field_text(buffer, scalar, element + at * axis.stride, inner)))
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

fn scalar_text(scalar: Scalar, bits: Option<u64>) -> String {
    match (scalar, bits) {
        (_, None) => "?".into(),
        (Scalar::Bool, Some(bits)) => (bits != 0).to_string(),
        (Scalar::F64, Some(bits)) => format!("{:?}", scalar.float_value(bits)),
        (_, Some(bits)) if scalar.is_float() => format!("{:?}", scalar.float_value(bits) as f32),
        (_, Some(bits)) => scalar.int_value(bits).to_string(),
    }
}

struct Printer<'a> {
    types: &'a Types,
    /// The length of the runtime-sized array.
    elements: usize,
    scalars: &'a mut Scalars<'a>,
}

impl Printer<'_> {
    fn length(&self, ty: Type) -> usize {
        self.types.part_count(ty).map_or(self.elements, |count| count as usize)
    }

    fn holds_struct(&self, ty: Type) -> bool {
        let element = self.types.as_array(ty).map(|array| array.element);
        element.map_or(self.types.as_struct(ty).is_some(), |element| self.holds_struct(element))
    }

    fn lines(&mut self, path: &str, ty: Type, text: &mut String) {
        match &self.types[ty] {
            TypeData::Struct(structure) => {
                for (index, member) in structure.members.iter().enumerate().filter(|m| !m.1.filler)
                {
                    self.lines(&(path.to_owned() + &member_step(member, index)), member.ty, text);
                }
            }
            TypeData::Array(array) if self.holds_struct(ty) => {
                for index in 0..self.length(ty) {
                    self.lines(&format!("{path}[{index}]"), array.element, text);
                }
            }
            _ => _ = writeln!(text, "{path} = {}", self.value(ty)),
        }
    }

    fn value(&mut self, ty: Type) -> String {
        match (&self.types[ty], self.types.part(ty, 0)) {
            (&TypeData::Scalar(scalar) | &TypeData::Atomic(scalar), _) => {
                scalar_text(scalar, self.scalars.next().flatten())
            }
            (_, Some(part)) => list((0..self.length(ty)).map(|_| self.value(part))),
            _ => "?".into(),
        }
    }
}
