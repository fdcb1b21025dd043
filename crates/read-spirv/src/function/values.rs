//! What each id stands for, and how its value is reached from the present region.

use ir_builder::Builder;
use ir_core::{Op, Position, Scalar, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Translator;
use crate::binary::{Id, Instruction};
use crate::declarations::{Declared, Derived, is_no};
use crate::error::{Result, invalid, unsupported};

pub(super) type Values = SmallVec<[Value; 4]>;

#[derive(Clone)]
pub(super) enum Item {
    Value(Value),
    /// A pointer, an image or a sampler.
    Pointer(AccessChain),
    /// An image and a sampler, or a pointer to them.
    Combined(Box<[AccessChain; 2]>),
    /// A pointer to a texel: the image, and the coordinate.
    Texel(AccessChain, Value),
    /// The value of a [tile](crate::tiles), which the IR has only in memory.
    Tile(Box<super::arrays::Snapshot>),
}

/// A pointer or handle that is kept as its recipe. It can then be made again wherever it is used,
/// and name a part that no IR pointer can.
#[derive(Clone)]
pub(super) struct AccessChain {
    /// A pointer, a handle, or the value of an input. It is visible throughout the function.
    pub root: Value,
    /// The SPIR-V type of what the root holds.
    pub root_type: Id,
    pub indices: Values,
}

impl AccessChain {
    pub fn whole(root: Value, root_type: Id) -> Self {
        Self { root, root_type, indices: Values::new() }
    }
}

impl Translator<'_, '_> {
    pub(super) fn define(&mut self, id: Id, item: Item) -> Result<bool> {
        if let Item::Value(value) = item {
            self.name(value, id);
        }
        if self.decls.find(id).is_some_and(|found| !matches!(found, Declared::Derived(_)))
            || self.items.insert(id, item).is_some()
        {
            return Err(invalid(format_args!("%{id} is defined twice")));
        }
        Ok(true)
    }

    pub(super) fn name(&mut self, value: Value, id: Id) {
        let name = self.decls.marks.of(id).name();
        if !name.is_empty() && self.b.function().value_name(value).is_none() {
            self.b.named(value, name);
        }
    }

    /// Makes `value` the result of `inst`, with the signedness that the result type asks for.
    pub(super) fn set_result(&mut self, inst: Instruction<'_>, value: Value) -> Result<bool> {
        let value = self.fit(value, self.result_type(inst)?)?;
        self.define(inst.word(1)?, Item::Value(value))
    }

    pub(super) fn item(&mut self, id: Id) -> Result<Item> {
        if let Some(item) = self.items.get(&id) {
            return Ok(item.clone());
        }
        match self.decls.get(id)? {
            Declared::Const(constant) => Ok(Item::Value(self.b.constant(*constant))),
            Declared::Override(which, _) => {
                let func = self.b.func();
                Ok(Item::Value(self.b.module.override_value(func, *which)))
            }
            Declared::Derived(derived) => self.derive(id, derived),
            Declared::Variable(variable) => {
                let resource = self.resources.get(&id).ok_or_else(|| is_no(id, "constant"))?;
                let mut place =
                    |global| AccessChain::whole(self.b.global(global), variable.pointee);
                Ok(match resource.sampler {
                    Some(sampler) => {
                        Item::Combined(Box::new([resource.global, sampler].map(place)))
                    }
                    None => Item::Pointer(place(resource.global)),
                })
            }
            _ => Err(is_no(id, "value")),
        }
    }

    /// Works out a derived constant in the prologue, after the others that it needs.
    fn derive(&mut self, id: Id, derived: &Derived) -> Result<Item> {
        use spirv::Op::{CompositeExtract, CompositeInsert, VectorShuffle};
        let (mut needed, mut seen, mut next) = (vec![derived], FxHashSet::default(), 0);
        while let Some(&user) = needed.get(next) {
            let ids = match user.op {
                CompositeExtract => 1,
                CompositeInsert | VectorShuffle => 2,
                _ => user.operands.len(),
            };
            for operand in user.operands.iter().skip(2).take(ids) {
                match self.decls.find(*operand) {
                    Some(Declared::Derived(used)) if used.byte >= user.byte => {
                        return Err(invalid(format_args!(
                            "%{operand} is used before it is defined"
                        )));
                    }
                    Some(Declared::Derived(used))
                        if !self.items.contains_key(operand) && seen.insert(operand) =>
                    {
                        needed.push(used);
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        needed.sort_by_key(|derived| derived.byte);
        self.in_prologue(|this| {
            needed.iter().try_for_each(|&&Derived { op, ref operands, byte }| {
                match this.pure(Instruction::new(op, operands, byte))? {
                    true => Ok(()),
                    false => Err(unsupported(format_args!("Op{op:?} in OpSpecConstantOp"))),
                }
            })
        })?;
        self.items.get(&id).cloned().ok_or_else(|| is_no(id, "value"))
    }

    pub(super) fn in_prologue<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let (resume, span) = (self.b.position(), self.b.span);
        self.b.go_to(self.prologue);
        self.b.span = span;
        let built = build(self);
        let was_inside = resume == self.prologue;
        self.prologue = self.b.position();
        if !was_inside {
            self.b.go_to(resume);
        }
        self.b.span = span;
        built
    }

    pub(super) fn value(&mut self, id: Id) -> Result<Value> {
        match self.item(id)? {
            Item::Value(value) => self.in_sight(value),
            Item::Tile(_) => {
                Err(unsupported("this use of an array sized by a specialization constant"))
            }
            _ => Err(unsupported("pointers, images and samplers as values (variable pointers)")),
        }
    }

    pub(super) fn values(&mut self, ids: &[Id]) -> Result<Values> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// The values of `N` operands, from the one at `first` on.
    pub(super) fn operands<const N: usize>(
        &mut self,
        inst: Instruction<'_>,
        first: usize,
    ) -> Result<[Value; N]> {
        inst.word(first + N - 1)?;
        let values = self.values(&inst.tail(first)[..N])?;
        Ok(std::array::from_fn(|index| values[index]))
    }

    /// The value itself or, if its region has ended, a copy that a variable has carried here.
    ///
    /// A definition dominates its uses, so the variable always holds the latest value.
    pub(super) fn in_sight(&mut self, value: Value) -> Result<Value> {
        let function = self.b.function();
        let is_hidden = |&inst: &_| function.parent(inst).is_some_and(|region| self.closed[region]);
        let Some(definition) = function.def_inst(value).filter(is_hidden) else { return Ok(value) };
        let variable = match self.spills.get(&value) {
            Some(&variable) => variable,
            None => {
                let variable = self.in_prologue(|this| this.b.var(this.b.ty(value), None))?;
                self.b.at(Position::After(definition), |b| b.store(variable, value))?;
                self.spills.insert(value, variable);
                variable
            }
        };
        self.b.load(variable)
    }

    /// The place with indices that can be used here.
    pub(super) fn place_in_sight(&mut self, mut place: AccessChain) -> Result<AccessChain> {
        for index in &mut place.indices {
            *index = self.in_sight(*index)?;
        }
        Ok(place)
    }

    pub(super) fn place(&mut self, id: Id) -> Result<AccessChain> {
        if self.addresses.contains_key(&id) {
            return Err(unsupported(
                "this use of a buffer device address, which is no load or store",
            ));
        }
        let Item::Pointer(place) = self.item(id)? else { return Err(is_no(id, "pointer")) };
        self.place_in_sight(place)
    }

    /// The operation on these operands, as they are.
    pub(super) fn apply(&mut self, op: Op, ids: &[Id]) -> Result<Value> {
        let args = self.values(ids)?;
        self.b.op(op, &args)
    }

    /// The number that an id stands for, which must be known now.
    pub(super) fn literal(&mut self, id: Id) -> Result<u32> {
        let value = self.value(id)?;
        as_u32(&self.b, value).ok_or_else(|| is_no(id, "constant that is known now"))
    }

    pub(super) fn shape(&self, value: Value) -> Result<(Scalar, u32)> {
        shape_of(self.b.ty(value))
    }

    /// A value of type `ty`, from one that may differ in signedness alone.
    pub(super) fn fit(&mut self, value: Value, ty: Type) -> Result<Value> {
        let found = self.b.ty(value);
        if found == ty {
            return Ok(value);
        }
        if let Some((scalar, _)) = ty.shape()
            && with_sign(found, scalar.is_signed()) == ty
        {
            return self.signed(value, scalar.is_signed());
        }
        let [found, ty] = [found, ty].map(|ty| self.b.module.types.display(ty));
        Err(invalid(format_args!("a value of type {found} stands where {ty} is needed")))
    }

    /// The same bits as signed or unsigned integers. Other values stay as they are.
    pub(super) fn signed(&mut self, value: Value, is_signed: bool) -> Result<Value> {
        let ty = with_sign(self.b.ty(value), is_signed);
        let (Some((scalar, lanes)), true) = (ty.shape(), ty != self.b.ty(value)) else {
            return Ok(value);
        };
        // A constant stays one, as a texel offset must.
        let Some(constant) = self.b.function().as_const(value) else {
            return self.b.typed(Op::Bitcast, &[value], ty);
        };
        let ir_core::Module { types, consts, .. } = &mut *self.b.module;
        let parts: Vec<_> = (0..lanes)
            .map(|lane| {
                let part = consts.part(types, constant, lane).unwrap_or(constant);
                consts.scalar(scalar, consts.as_scalar(part).map_or(0, |(_, bits)| bits))
            })
            .collect();
        let constant = if lanes == 1 { parts[0] } else { consts.composite(types, ty, &parts)? };
        Ok(self.b.constant(constant))
    }

    /// A whole number in each lane of the type of `like`.
    pub(super) fn splat(&mut self, like: Value, number: i64) -> Result<Value> {
        let (scalar, lanes) = self.shape(like)?;
        let lane = self.b.module.consts.number(scalar, number);
        let constant = self.b.module.consts.splat(lane, lanes);
        Ok(self.b.constant(constant))
    }
}

pub(super) fn shape_of(ty: Type) -> Result<(Scalar, u32)> {
    ty.shape().ok_or_else(|| invalid("a scalar or a vector is needed"))
}

/// The integer type of the same shape with this signedness. Other types stay as they are.
pub(super) fn with_sign(ty: Type, is_signed: bool) -> Type {
    let changed = ty.shape().filter(|(scalar, _)| scalar.is_int()).and_then(|(scalar, lanes)| {
        Some(Type::vector(Scalar::int(scalar.size(), is_signed)?, lanes))
    });
    changed.unwrap_or(ty)
}

pub(super) fn as_u32(b: &Builder<'_>, value: Value) -> Option<u32> {
    u32::try_from(b.function().as_int(&b.module.consts, value)?).ok()
}
