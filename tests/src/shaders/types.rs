//! Random types with gaps, wide strides and every kind of layout.

use ir_core::{
    ArrayLen, ArrayType, LayoutRules, Major, MatrixType, Member, Scalar, StructType, Type,
    TypeData, Types,
};

use super::Built;
use crate::rng::Rng;

pub struct TypeMaker<'a> {
    pub types: &'a mut Types,
    pub rng: &'a mut Rng,
    pub rules: LayoutRules,
    pub scalars: &'a [Scalar],
    pub structs: usize,
}

impl TypeMaker<'_> {
    /// An array or struct that a buffer can hold.
    pub fn composite(&mut self, depth: u32) -> Built<Type> {
        if self.rng.chance(45) {
            // Past four elements, passes make loops.
            let count = if depth == 0 && self.rng.chance(25) { 5..=7 } else { 1..=3 };
            let (count, element) = (self.rng.range(count), self.part(depth)?);
            return self.array(element, ArrayLen::Fixed(count as u32));
        }
        let members = (0..1 + self.rng.below(3)).map(|_| self.part(depth));
        let members = members.collect::<Built<Vec<Type>>>()?;
        self.structure(&members)
    }

    fn part(&mut self, depth: u32) -> Built<Type> {
        let scalar = *self.rng.pick(self.scalars);
        match self.rng.weighted(&[5, 5, 2, if depth > 0 { 9 } else { 0 }]) {
            0 => Ok(Type::scalar(scalar)),
            1 => Ok(Type::vector(scalar, *self.rng.pick(&[2, 3, 3, 4]))),
            2 => self.matrix(if scalar == Scalar::F16 { scalar } else { Scalar::F32 }),
            _ => self.composite(depth - 1),
        }
    }

    fn matrix(&mut self, scalar: Scalar) -> Built<Type> {
        let [columns, rows] = [(); 2].map(|()| *self.rng.pick(&[2, 2, 3, 3, 4]));
        let mut matrix = MatrixType::natural(scalar, columns, rows);
        if self.rng.chance(25) {
            matrix.major = Major::Row;
        }
        let laid_out = self.rules.matrix(self.types, matrix)?;
        match self.types.as_matrix(laid_out) {
            Some(matrix) if self.rng.chance(12) => self
                .types
                .intern(TypeData::Matrix(MatrixType { stride: matrix.stride + 16, ..matrix })),
            _ => Ok(laid_out),
        }
    }

    pub fn array(&mut self, element: Type, len: ArrayLen) -> Built<Type> {
        let plain = self.rules.array(self.types, element, len)?;
        let gap = self.gap(self.rules.align(self.types, plain), 35);
        let stride = self.types.as_array(plain).map_or(0, |array| array.stride) + gap;
        self.types.intern(TypeData::Array(ArrayType { element, len, stride }))
    }

    fn gap(&mut self, align: u32, percent: usize) -> u32 {
        if self.rng.chance(percent) { align * (1 + self.rng.below(3) as u32) } else { 0 }
    }

    pub fn structure(&mut self, members: &[Type]) -> Built<Type> {
        self.structs += 1;
        let mut data = StructType::new(&format!("S{}", self.structs), Vec::new());
        data.align = if self.rules == LayoutRules::Std140 { 16 } else { 1 };
        for (&ty, name) in members.iter().zip(["a", "b", "c", "d"]) {
            let align = self.rules.align(self.types, ty);
            let offset = data.size.next_multiple_of(align) + self.gap(align, 20);
            data.members.push(Member::new(name, ty).at(offset));
            (data.size, data.align) = (offset + self.types.size(ty), data.align.max(align));
        }
        if self.rules != LayoutRules::Scalar {
            data.size = data.size.next_multiple_of(data.align) + self.gap(data.align, 15);
        }
        self.types.intern(TypeData::Struct(data))
    }

    /// A record whose members start at multiples of `grain` bytes, whatever their alignment.
    pub fn record(&mut self, grain: u32, may_nest: bool) -> Built<Type> {
        let mut data = StructType::new("", Vec::new());
        data.record = true;
        for name in &["x", "y", "z"][..1 + self.rng.below(3)] {
            let scalar = *self.rng.pick(self.scalars);
            let scalar = if scalar.size() < 4 { Scalar::U32 } else { scalar };
            let ty = match self.rng.weighted(&[6, 1, 2, usize::from(may_nest) * 2]) {
                0 => Type::scalar(scalar),
                1 => Type::vector(scalar, 3),
                2 => self.types.array(Type::scalar(scalar), ArrayLen::Fixed(2))?,
                _ => self.record(grain, false)?,
            };
            data.members.push(Member::new(name, ty).at(data.size + self.gap(grain, 40)));
            data.size = data.members.last().map_or(0, |last| last.offset) + self.types.size(ty);
        }
        data.size += self.gap(grain, 40);
        self.types.intern(TypeData::Struct(data))
    }
}

/// Each way down into a type, as the indices taken (0 for any element) and the type reached.
/// The type itself comes first.
pub fn parts_of(types: &Types, ty: Type) -> Vec<(Vec<u32>, Type)> {
    let mut found = vec![(Vec::new(), ty)];
    let mut next = 0;
    while let Some((path, ty)) = found.get(next).cloned() {
        let ways = types.as_struct(ty).map_or(1, |data| data.members.len() as u32);
        for index in 0..ways {
            found.extend(types.part(ty, index).map(|part| ([&path[..], &[index]].concat(), part)));
        }
        next += 1;
    }
    found
}

/// As [`parts_of`], but only those that a pointer can reach and a load can read.
pub fn places_in(types: &Types, root: Type) -> Vec<(Vec<u32>, Type)> {
    let mut found = parts_of(types, root);
    found.retain(|(path, ty)| {
        let outer = path.split_last().map(|(_, outer)| outer);
        let whole = outer.and_then(|outer| outer.iter().try_fold(root, |ty, &i| types.part(ty, i)));
        let matrix = whole.and_then(|whole| types.as_matrix(whole));
        types.is_constructible(*ty) && matrix.is_none_or(|matrix| matrix.major != Major::Row)
    });
    found
}
