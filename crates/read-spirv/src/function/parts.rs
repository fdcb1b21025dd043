//! Finds the part of a variable that a place names, and moves values to and from it.
//!
//! The type of a variable may differ from the type of its values (see [`crate::layout`]), so a
//! whole is loaded and stored part by part wherever the two are not the same.

use ir_builder::Builder;
use ir_core::{Major, Op, Type, TypeData, Value};

use super::check_size;
use super::values::{AccessChain, Values, as_u32};
use crate::binary::Id;
use crate::declarations::Declarations;
use crate::error::{Result, invalid, unsupported};
use crate::tiles::Tile;
use crate::types::Kind;

pub(super) fn too_many_indices() -> ir_core::Diagnostic {
    invalid("an access chain has an index that its type has no part for")
}

/// What a place comes to.
pub(super) struct Part {
    pub pointer: Value,
    /// Set if the part is a column of the row-major matrix that `pointer` points to: the matrix's
    /// type, and the column's index.
    pub column: Option<(Id, Value)>,
    ty: Id,
}

impl Part {
    /// The place of one of its members, elements, columns or components.
    fn inner(&self, index: Value) -> AccessChain {
        let (root_type, indices) = match self.column {
            Some((matrix, column)) => (matrix, [column, index][..].into()),
            None => (self.ty, [index][..].into()),
        };
        AccessChain { root: self.pointer, root_type, indices }
    }
}

/// Whether a matrix lies in memory row by row, whole or with its last row apart.
fn holds_rows(kind: &Kind, held: &TypeData) -> bool {
    match (kind, held) {
        (_, TypeData::Matrix(matrix)) => matrix.major == Major::Row,
        (Kind::Matrix(_), TypeData::Struct(split)) => split.members.len() == 1,
        _ => false,
    }
}

pub(super) enum Reached {
    Part(Part),
    /// The place is the first of these if the condition holds, else the second.
    Either(Value, Box<[AccessChain; 2]>),
}

pub(super) type Visitor<'v> = dyn FnMut(&mut Builder<'_>, Part) -> Result<Vec<Value>> + 'v;

#[derive(Clone, Copy)]
pub(super) struct Memory<'a>(pub &'a Declarations<'a>);

impl Memory<'_> {
    /// Follows a place's indices as far as one pointer can.
    pub fn step(self, b: &mut Builder<'_>, place: &AccessChain) -> Result<Reached> {
        let root = b.module.types.as_pointer(b.ty(place.root));
        let root = root.ok_or_else(|| invalid("an input or a handle cannot be written"))?;
        if !root.space.is_host_visible()
            && !place.indices.is_empty()
            && let Some(tile) = Tile::of(self.0, place.root_type)
        {
            return self.enter_tile(b, place, &tile);
        }
        let (mut ty, mut held, mut path) = (place.root_type, root.pointee, Values::new());
        let mut column = None;
        for (depth, &index) in place.indices.iter().enumerate() {
            let (spirv_type, known) = (self.0.ty(ty)?, as_u32(b, index));
            let mut slot = 0;
            match (&spirv_type.kind, &b.module.types[held]) {
                (Kind::Struct(structure), _) => {
                    let member = known.ok_or_else(|| invalid("a member's index is no constant"))?;
                    let sorted =
                        structure.slots.get(member as usize).ok_or_else(too_many_indices)?;
                    slot = if root.space.is_host_visible() { *sorted } else { member };
                    path.push(b.u32(slot));
                }
                (kind, data) if holds_rows(kind, data) && depth + 1 == place.indices.len() => {
                    column = Some((ty, index));
                }
                (kind, data @ TypeData::Struct(_)) => {
                    let mut indices = Values::from_slice(&place.indices[depth..]);
                    if holds_rows(kind, data) {
                        indices.swap(0, 1);
                        held = b.module.types.part(held, 0).ok_or_else(too_many_indices)?;
                        path.push(b.u32(0));
                    }
                    let split =
                        AccessChain { root: b.access(place.root, &path)?, root_type: ty, indices };
                    return self.enter_split(b, &split, held);
                }
                _ => path.push(index),
            }
            ty = spirv_type.part(known.unwrap_or(0)).ok_or_else(too_many_indices)?;
            held = b.module.types.part(held, slot).ok_or_else(too_many_indices)?;
        }
        Ok(Reached::Part(Part { pointer: b.access(place.root, &path)?, column, ty }))
    }

    fn enter_tile(self, b: &mut Builder<'_>, place: &AccessChain, tile: &Tile) -> Result<Reached> {
        let (outer, rest) =
            place.indices.split_at_checked(tile.lengths.len()).ok_or_else(|| {
                unsupported("this use of an array sized by a specialization constant")
            })?;
        let index = tile.flat_index(b, outer)?;
        let root = b.access(place.root, &[index])?;
        self.step(b, &AccessChain { root, root_type: tile.element, indices: rest.into() })
    }

    /// Goes on into an array or matrix whose last element lies apart from the others.
    fn enter_split(self, b: &mut Builder<'_>, place: &AccessChain, held: Type) -> Result<Reached> {
        let element = self.0.ty(place.root_type)?.part(0).ok_or_else(too_many_indices)?;
        let (index, rest) = (place.indices[0], &place.indices[1..]);
        let last = |b: &mut Builder<'_>, member| -> Result<AccessChain> {
            Ok(AccessChain {
                root: b.part(place.root, member)?,
                root_type: element,
                indices: rest.into(),
            })
        };
        let types = &b.module.types;
        let leading_count = match types.part_count(held) {
            Some(2) => types.part(held, 0).and_then(|leading| types.part_count(leading)),
            _ => None,
        };
        let Some(leading_count) = leading_count else {
            let only = last(b, 0)?;
            return self.step(b, &only);
        };
        let leading = |b: &mut Builder<'_>| -> Result<AccessChain> {
            Ok(AccessChain { root: b.part(place.root, 0)?, ..place.clone() })
        };
        if let Some(known) = as_u32(b, index) {
            let chosen = if known < leading_count { leading(b)? } else { last(b, 1)? };
            return self.step(b, &chosen);
        }
        let (index, bound) = (b.convert(index, Type::U32)?, b.u32(leading_count));
        let is_last = b.op(Op::Eq, &[index, bound])?;
        Ok(Reached::Either(is_last, Box::new([last(b, 1)?, leading(b)?])))
    }

    pub fn visit(
        self,
        b: &mut Builder<'_>,
        place: &AccessChain,
        results: &[Type],
        visitor: &mut Visitor<'_>,
    ) -> Result<Vec<Value>> {
        check_size(b.function().inst_capacity())?;
        let (condition, places) = match self.step(b, place)? {
            Reached::Part(part) => return visitor(b, part),
            Reached::Either(condition, places) => (condition, places),
        };
        let choice = b.raw(Op::If, &[condition], results);
        for place in &*places {
            b.region(choice, &[], |b, _| self.visit(b, place, results, visitor))?;
        }
        Ok(b.function().results(choice).to_vec())
    }

    pub fn value_type(self, b: &Builder<'_>, place: &AccessChain) -> Result<Type> {
        let ty = place.indices.iter().try_fold(place.root_type, |ty, &index| {
            self.0.ty(ty)?.part(as_u32(b, index).unwrap_or(0)).ok_or_else(too_many_indices)
        })?;
        self.0.sized_part(&b.module.types, ty)
    }

    /// How a whole part moves between memory and a value.
    fn transfer(self, b: &Builder<'_>, part: &Part, value: Type) -> Result<Transfer> {
        let types = &b.module.types;
        let pointer = types.as_pointer(b.ty(part.pointer)).ok_or_else(too_many_indices)?;
        let is_reordered = pointer.space.is_host_visible() && self.0.ty(part.ty)?.is_reordered;
        Ok(match types[pointer.pointee] {
            _ if part.column.is_some() || is_reordered => Transfer::ByParts,
            TypeData::Atomic(_) => Transfer::Atomic,
            TypeData::Matrix(_) => Transfer::Whole(pointer.pointee),
            _ if pointer.pointee == value => Transfer::Whole(value),
            _ => Transfer::ByParts,
        })
    }

    pub fn load(self, b: &mut Builder<'_>, place: &AccessChain) -> Result<Value> {
        let ty = self.value_type(b, place)?;
        let loaded = self.visit(b, place, &[ty], &mut |b, part| {
            let value = match self.transfer(b, &part, ty)? {
                Transfer::Whole(_) => b.load(part.pointer).and_then(|whole| b.convert(whole, ty)),
                Transfer::Atomic => b.op(Op::AtomicLoad, &[part.pointer]),
                Transfer::ByParts => {
                    b.construct_with(ty, |b, index| self.load(b, &part.inner(index)))
                }
            };
            Ok(vec![value?])
        })?;
        Ok(loaded[0])
    }

    pub fn store(self, b: &mut Builder<'_>, place: &AccessChain, value: Value) -> Result<()> {
        let ty = self.value_type(b, place)?;
        if b.ty(value) != ty {
            return Err(invalid("a stored value does not have the type that its pointer names"));
        }
        let stored = self.visit(b, place, &[], &mut |b, part| {
            match self.transfer(b, &part, ty)? {
                Transfer::Whole(held) => {
                    b.convert(value, held).and_then(|whole| b.store(part.pointer, whole))
                }
                Transfer::Atomic => b.emit(Op::AtomicStore, &[part.pointer, value]).map(drop),
                Transfer::ByParts => b.for_each_part(ty, |b, index| {
                    let piece = b.access(value, &[index])?;
                    self.store(b, &part.inner(index), piece)
                }),
            }
            .map(|()| Vec::new())
        });
        stored.map(drop)
    }
}

enum Transfer {
    /// In one step, as this type.
    Whole(Type),
    Atomic,
    ByParts,
}
