//! Variables, access chains, loads and stores.

use ir_builder::Builder;
use ir_core::{Op, Type, Value};
use spirv::Op as Sp;

use super::Translator;
use super::parts::{Memory, Part, Reached, too_many_indices};
use super::values::{AccessChain, Item};
use crate::binary::{Id, Instruction};
use crate::declarations::is_no;
use crate::error::{Result, invalid};

impl Translator<'_, '_> {
    pub(super) fn memory(&mut self, inst: Instruction<'_>) -> Result<bool> {
        let item = match inst.op {
            Sp::Variable => Item::Pointer(self.local(inst)?),
            Sp::AccessChain | Sp::InBoundsAccessChain => self.access_chain(inst)?,
            Sp::CopyObject => self.item(inst.word(2)?)?,
            Sp::Undef => {
                let zero = self.b.module.consts.zero(self.result_type(inst)?);
                Item::Value(self.b.constant(zero))
            }
            Sp::Load if self.decls.ty(inst.word(0)?)?.is_handle => self.item(inst.word(2)?)?,
            Sp::Load => {
                let value = self.load(inst.word(2)?)?;
                return self.set_result(inst, value);
            }
            Sp::Store => {
                let value = self.value(inst.word(1)?)?;
                return self.store(inst.word(0)?, value).map(|()| true);
            }
            Sp::CopyMemory => {
                let value = self.load(inst.word(1)?)?;
                return self.store(inst.word(0)?, value).map(|()| true);
            }
            Sp::ArrayLength => {
                let mut array = self.place(inst.word(2)?)?;
                array.indices.push(self.b.u32(inst.word(3)?));
                let pointer = self.pointer(&array)?;
                let length = self.b.op(Op::ArrayLength, &[pointer])?;
                return self.set_result(inst, length);
            }
            _ => return Ok(false),
        };
        self.define(inst.word(1)?, item)
    }

    fn local(&mut self, inst: Instruction<'_>) -> Result<AccessChain> {
        let (_, pointee) = self.decls.pointer_type(inst.word(0)?)?;
        self.variable(inst.word(1)?, pointee, inst.word(3).ok())
    }

    /// A variable that lasts for the whole function.
    pub(super) fn variable(
        &mut self,
        id: Id,
        ty: Id,
        initializer: Option<Id>,
    ) -> Result<AccessChain> {
        let held = crate::tiles::variable_type(self.decls, &mut self.b.module.types, ty)?;
        if let Some(first) = initializer {
            self.decls.get(first)?;
        }
        let mut first = initializer.map(|first| self.value(first)).transpose()?;
        // Zeroing is free for what stays in registers, but an array may have to lie in memory.
        let types = &self.b.module.types;
        if first.is_none() && types.as_array(held).is_some() && types.is_sized(held) {
            first = Some(self.b.undef(held));
        }
        let pointer = self.in_prologue(|this| this.b.var(held, first))?;
        self.name(pointer, id);
        Ok(AccessChain::whole(pointer, ty))
    }

    fn access_chain(&mut self, inst: Instruction<'_>) -> Result<Item> {
        let (mut base, indices) = (self.item(inst.word(2)?)?, self.values(inst.tail(3))?);
        let places = match &mut base {
            Item::Pointer(place) => std::slice::from_mut(place),
            Item::Combined(places) => &mut places[..],
            _ => return Err(is_no(inst.word(2)?, "pointer")),
        };
        for place in places {
            place.indices.extend_from_slice(&indices);
            if place.indices.len() > ir_core::MAX_TYPE_DEPTH as usize + 2 {
                return Err(too_many_indices());
            }
        }
        Ok(base)
    }

    pub(super) fn load(&mut self, pointer: Id) -> Result<Value> {
        let place = self.place(pointer)?;
        if self.b.module.types.as_pointer(self.b.ty(place.root)).is_none() {
            return self.b.access(place.root, &place.indices);
        }
        Memory(self.decls).load(&mut self.b, &place)
    }

    pub(super) fn store(&mut self, pointer: Id, value: Value) -> Result<()> {
        let place = self.place(pointer)?;
        Memory(self.decls).store(&mut self.b, &place, value)
    }

    /// The type of the values behind a pointer.
    pub(super) fn pointee(&mut self, pointer: Id) -> Result<Type> {
        let Item::Pointer(place) = self.item(pointer)? else {
            return Err(is_no(pointer, "pointer"));
        };
        Memory(self.decls).value_type(&self.b, &place)
    }

    /// A place as one IR pointer or handle.
    pub(super) fn pointer(&mut self, place: &AccessChain) -> Result<Value> {
        self.contiguous(place)?
            .ok_or_else(|| invalid("a part of a matrix or array is out of place"))
    }

    /// As [`Self::pointer`]; `None` for a place that no one pointer can stand for.
    pub(super) fn contiguous(&mut self, place: &AccessChain) -> Result<Option<Value>> {
        if self.b.module.types.as_pointer(self.b.ty(place.root)).is_none() {
            return self.b.access(place.root, &place.indices).map(Some);
        }
        if self.is_inner_tile(place) {
            return Ok(None);
        }
        Ok(match Memory(self.decls).step(&mut self.b, place)? {
            Reached::Part(Part { pointer, column: None, .. }) => Some(pointer),
            _ => None,
        })
    }

    /// Calls `act` with a pointer to a place that is one scalar, and gives its result, a `ty`.
    pub(super) fn at_scalar(
        &mut self,
        place: &AccessChain,
        ty: Type,
        mut act: impl FnMut(&mut Builder<'_>, Value) -> Result<Value>,
    ) -> Result<Value> {
        let visitor = &mut |b: &mut Builder<'_>, part: Part| Ok(vec![act(b, part.pointer)?]);
        Ok(Memory(self.decls).visit(&mut self.b, place, &[ty], visitor)?[0])
    }
}
