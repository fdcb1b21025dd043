//! Whole values of [tiles](crate::tiles). Each is a variable of its own, filled by a loop.

use ir_core::{ArrayLen, ForMode, Hint, Op, Type, Value};
use spirv::Op as Sp;

use super::Translator;
use super::parts::{Memory, too_many_indices};
use super::values::{AccessChain, Item};
use crate::binary::{Id, Instruction};
use crate::error::{Result, unsupported};
use crate::tiles::{self, Tile};

#[derive(Clone)]
pub(super) struct Snapshot {
    /// Nothing writes there while the value is in use.
    pub place: AccessChain,
    /// What was loaded, and the number of the next instruction, for which it is surely unchanged.
    source: Option<(AccessChain, usize)>,
}

impl Snapshot {
    pub fn at(place: AccessChain) -> Item {
        Item::Tile(Box::new(Self { place, source: None }))
    }
}

impl Translator<'_, '_> {
    pub(super) fn whole_tile(&mut self, inst: Instruction<'_>) -> Result<bool> {
        if self.b.module.overrides.is_empty() {
            return Ok(false);
        }
        let is_tile =
            |ty| self.decls.ty(ty).is_ok_and(|ty| ty.flat_length.is_some() && !ty.is_handle);
        let snapshot = |id| match self.items.get(&id) {
            Some(Item::Tile(snapshot)) => Some(snapshot.clone()),
            _ => None,
        };
        match (inst.op, inst.operands) {
            (Sp::Load, &[ty, id, pointer, ..]) if is_tile(ty) => {
                let (source, place) = (self.place(pointer)?, self.variable(id, ty, None)?);
                self.copy_tile(&source, &place)?;
                let source = Some((source, inst.number + 1));
                self.define(id, Item::Tile(Box::new(Snapshot { place, source })))
            }
            (Sp::Store, &[pointer, value, ..]) if let Some(snapshot) = snapshot(value) => {
                // Copying from the source mostly leaves the snapshot unread, and then it goes.
                let unchanged = snapshot.source.filter(|&(_, next)| next == inst.number);
                let from =
                    self.place_in_sight(unchanged.map_or(snapshot.place, |(source, _)| source))?;
                let to = self.place(pointer)?;
                self.copy_tile(&from, &to).map(|()| true)
            }
            (Sp::CompositeExtract, &[ty, id, whole, ref path @ ..])
                if let Some(snapshot) = snapshot(whole) =>
            {
                let (is_tile, mut place) = (is_tile(ty), self.place_in_sight(snapshot.place)?);
                place.indices.extend(path.iter().map(|&index| self.b.u32(index)));
                if is_tile {
                    return self.define(id, Snapshot::at(place));
                }
                let value = Memory(self.decls).load(&mut self.b, &place)?;
                self.set_result(inst, value)
            }
            _ => Ok(false),
        }
    }

    /// Whether a place is some rows of a tile, to which no IR pointer leads.
    pub(super) fn is_inner_tile(&self, place: &AccessChain) -> bool {
        Tile::of(self.decls, place.root_type)
            .is_some_and(|tile| (1..tile.lengths.len()).contains(&place.indices.len()))
    }

    /// The tile that a place is, and where its first element lies in the place's variable.
    fn run_of(&mut self, place: &AccessChain) -> Result<(Tile, Value)> {
        let whole = Tile::of(self.decls, place.root_type);
        let whole = whole.ok_or_else(|| {
            unsupported("copying a buffer's array that a specialization constant sizes")
        })?;
        let inner = |ty: Id, _| self.decls.ty(ty)?.part(0).ok_or_else(too_many_indices);
        let part = Tile::of(self.decls, place.indices.iter().try_fold(place.root_type, inner)?);
        Ok((part.ok_or_else(too_many_indices)?, whole.flat_index(&mut self.b, &place.indices)?))
    }

    fn copy_tile(&mut self, from: &AccessChain, to: &AccessChain) -> Result<()> {
        let ((tile, from_start), (_, to_start)) = (self.run_of(from)?, self.run_of(to)?);
        let (b, memory) = (&mut self.b, Memory(self.decls));
        let range = [b.u32(0), tiles::length(b, ArrayLen::Override(tile.flat_length))?];
        let each = b.raw(Op::For(ForMode::default()), &range, &[]);
        // A driver keeps an array in registers only if every index becomes a constant.
        b.function_mut().set_hints(each, [Hint::Unroll].into_iter().collect());
        let copied = b.region(each, &[Type::U32], |b, index| {
            let mut element = |root, start| -> Result<AccessChain> {
                let index = b.op(Op::Add, &[index[0], start])?;
                Ok(AccessChain::whole(b.access(root, &[index])?, tile.element))
            };
            let (from, to) = (element(from.root, from_start)?, element(to.root, to_start)?);
            let value = memory.load(b, &from)?;
            memory.store(b, &to, value).map(|()| Vec::new())
        });
        copied.map(drop)
    }
}
