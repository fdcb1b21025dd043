//! Statements that go through memory or index an aggregate.

use ir_core::{
    Access, AtomicOp, Bounds, Fences, Gather, Global, Op, PointerType, Reduction, Scalar, Scan,
    Space, Type, TypeData, Value,
};

use super::types::{parts_of, places_in};
use super::{Built, Generator};

impl Generator<'_> {
    fn pointer(&self, place: Value) -> PointerType {
        self.b.module.types.as_pointer(self.b.ty(place)).expect("a place is a pointer")
    }

    /// Whether each invocation has an element of this global to itself.
    fn is_divided(&self, global: Global) -> bool {
        let data = &self.b.module.globals[global];
        self.world.invocations > 1 && data.space != Space::Private && data.access.can_write()
    }

    /// The type of what [`Self::root`] gives.
    fn root_type(&self, global: Global) -> PointerType {
        let data = &self.b.module.globals[global];
        let element = self.b.module.types.part(data.ty, 0).filter(|_| self.is_divided(global));
        PointerType { pointee: element.unwrap_or(data.ty), space: data.space, access: data.access }
    }

    /// The part of a global that this invocation may use freely.
    pub(super) fn root(&mut self, global: Global) -> Built<Value> {
        let whole = self.b.global(global);
        let Some(id) = self.world.own_id.filter(|_| self.is_divided(global)) else {
            return Ok(whole);
        };
        let id = self.b.global(id);
        let id = self.b.load(id)?;
        self.b.access(whole, &[id])
    }

    /// The type of a pointer that every caller can supply.
    pub(super) fn pointer_type(&mut self) -> Type {
        let global = *self.rng.pick(&self.world.roots);
        let mut to = self.root_type(global);
        to.pointee = self.rng.pick(&places_in(&self.b.module.types, to.pointee)).1;
        if self.rng.chance(30) {
            (to.space, to.access) = (Space::Function, Access::ReadWrite);
        }
        self.b.module.types.pointer(to.pointee, to.space, to.access)
    }

    /// A pointer of this type. It often overlaps one that is already in use.
    pub(super) fn place_of(&mut self, wanted: PointerType) -> Built<Value> {
        let near = self.places.iter().map(|&place| (Ok(place), self.pointer(place)));
        let far = self.world.roots.iter().map(|&global| (Err(global), self.root_type(global)));
        let mut ways = Vec::new();
        for (start, to) in near.chain(far) {
            if (to.space, to.access) == (wanted.space, wanted.access) {
                let inside = places_in(&self.b.module.types, to.pointee).into_iter();
                ways.extend(inside.filter(|way| way.1 == wanted.pointee).map(|way| (start, way.0)));
            }
        }
        if ways.is_empty() {
            return self.variable(wanted.pointee);
        }
        let (start, path) = self.rng.pick(&ways);
        let start = start.or_else(|global| self.root(global))?;
        self.follow(start, path)
    }

    /// A part of a value or behind a pointer. The path picks members; other indices are random.
    pub(super) fn follow(&mut self, mut base: Value, path: &[u32]) -> Built<Value> {
        let pointee = self.b.module.types.as_pointer(self.b.ty(base)).map(|to| to.pointee);
        let (mut ty, mut indices) = (pointee.unwrap_or(self.b.ty(base)), Vec::new());
        for &step in path {
            let types = &self.b.module.types;
            let (is_struct, count) = (types.as_struct(ty).is_some(), types.part_count(ty));
            let may_split = !matches!(types[ty], TypeData::Vector(..));
            ty = types.part(ty, step).expect("the path fits the type");
            if count.is_none() || may_split && self.rng.chance(20) {
                base = self.b.access(base, &std::mem::take(&mut indices))?;
            }
            indices.push(match count {
                _ if is_struct => self.b.u32(step),
                Some(count) => self.index(count)?,
                None => {
                    let length = self.b.op(Op::ArrayLength, &[base])?;
                    self.run_time_index(length)?
                }
            });
        }
        self.b.access(base, &indices)
    }

    fn index(&mut self, count: u32) -> Built<Value> {
        if self.rng.chance(55) {
            let scalar = if self.rng.chance(75) { Scalar::U32 } else { Scalar::I32 };
            return Ok(self.b.number(scalar, self.rng.below(count as usize) as i64));
        }
        let count = self.b.u32(count);
        self.run_time_index(count)
    }

    pub(super) fn run_time_index(&mut self, count: Value) -> Built<Value> {
        let mut index = self.run_time_value(Type::U32)?;
        if self.b.module.bounds == Bounds::Unchecked || self.rng.chance(30) {
            index = self.b.op(Op::Rem, &[index, count])?;
        }
        if self.rng.chance(20) { self.b.convert(index, Type::I32) } else { Ok(index) }
    }

    /// A pointer to some loadable part of what a pointer leads to; wholes as often as scalars.
    pub(super) fn descend(&mut self, from: Value) -> Built<Value> {
        let ways = places_in(&self.b.module.types, self.pointer(from).pointee);
        let choice = self.rng.below(ways.len()).min(self.rng.below(ways.len() * 2));
        self.follow(from, &ways[choice].0)
    }

    fn any_place(&mut self, writable: bool) -> Built<Value> {
        let fits = |to: PointerType| !writable || to.access.can_write();
        let near: Vec<_> = self.places.iter().copied().filter(|&p| fits(self.pointer(p))).collect();
        let start = if !near.is_empty() && self.rng.chance(60) {
            *self.rng.pick(&near)
        } else {
            let mut far = self.world.roots.clone();
            far.retain(|&global| fits(self.root_type(global)));
            let global = *self.rng.pick(&far);
            self.root(global)?
        };
        let place = self.descend(start)?;
        if place != start && self.rng.chance(50) {
            self.places.push(place);
        }
        Ok(place)
    }

    /// A value of this type from memory, if some variable holds one.
    pub(super) fn load_of(&mut self, ty: Type) -> Built<Option<Value>> {
        let near = self.places.iter().map(|&place| self.pointer(place));
        let all = near.chain(self.world.roots.iter().map(|&global| self.root_type(global)));
        let holds = |to: &PointerType| {
            places_in(&self.b.module.types, to.pointee).iter().any(|way| way.1 == ty)
        };
        let holders: Vec<PointerType> = all.filter(holds).collect();
        if holders.is_empty() {
            return Ok(None);
        }
        let wanted = PointerType { pointee: ty, ..*self.rng.pick(&holders) };
        let place = self.place_of(wanted)?;
        self.b.load(place).map(Some)
    }

    pub(super) fn variable(&mut self, ty: Type) -> Built<Value> {
        let first = if self.rng.chance(60) { Some(self.value(ty)?) } else { None };
        let variable = self.b.var(ty, first)?;
        self.places.push(variable);
        Ok(variable)
    }

    pub(super) fn declare(&mut self) -> Built {
        let ty = self.world.any_type(self.rng);
        self.variable(ty)?;
        self.store()
    }

    /// Fills a variable part by part, with constant indices alone, and reads it.
    pub(super) fn by_parts(&mut self) -> Built {
        let ty = *self.rng.pick(&self.world.composites);
        let whole = match self.b.function().entry.is_some() && self.rng.chance(50) {
            true => self.b.global(self.world.state),
            false => {
                let variable = self.variable(ty)?;
                self.places.pop();
                variable
            }
        };
        let ways = places_in(&self.b.module.types, self.pointer(whole).pointee);
        for step in 0..3 {
            let (mut ty, mut indices) = (self.pointer(whole).pointee, Vec::new());
            for &member in &self.rng.pick(&ways).0 {
                let types = &self.b.module.types;
                let any = self.rng.below(types.part_count(ty).unwrap_or(1) as usize) as u32;
                let index = if types.as_struct(ty).is_some() { member } else { any };
                ty = types.part(ty, index).expect("the path fits the type");
                indices.push(self.b.u32(index));
            }
            let place = self.b.access(whole, &indices)?;
            if step < 2 { self.store_to(place) } else { self.load_from(place) }?;
        }
        self.load_from(whole)
    }

    pub(super) fn load(&mut self) -> Built {
        let place = self.any_place(false)?;
        self.load_from(place)
    }

    fn load_from(&mut self, place: Value) -> Built {
        let value = self.b.load(place)?;
        self.values.push(value);
        Ok(())
    }

    pub(super) fn store(&mut self) -> Built {
        let place = self.any_place(true)?;
        self.store_to(place)
    }

    fn store_to(&mut self, place: Value) -> Built {
        let value = self.value(self.pointer(place).pointee)?;
        self.b.store(place, value)
    }

    /// Two accesses to one place, with something between that may or may not touch it.
    pub(super) fn overwrite(&mut self) -> Built {
        let place = self.any_place(true)?;
        self.places.push(place);
        if self.rng.chance(75) { self.store_to(place) } else { self.load_from(place) }?;
        let between = self.rng.below(2);
        self.statements(between)?;
        if self.rng.chance(50) { self.store_to(place) } else { self.load_from(place) }
    }

    /// Indexes a loaded value after the place that it came from has changed.
    pub(super) fn index_snapshot(&mut self) -> Built {
        let place = self.any_place(true)?;
        let snapshot = self.b.load(place)?;
        if self.rng.chance(70) {
            let part = self.descend(place)?;
            self.store_to(part)?;
        }
        self.observe(snapshot)
    }

    pub(super) fn index_value(&mut self) -> Built {
        let ty = *self.rng.pick(&self.world.composites);
        let whole = self.value(ty)?;
        let ways = parts_of(&self.b.module.types, ty);
        let way = 1 + self.rng.below(ways.len() - 1);
        let part = self.follow(whole, &ways[way].0)?;
        self.values
            .extend([whole, part].into_iter().filter(|&v| self.b.function().as_const(v).is_none()));
        Ok(())
    }

    pub(super) fn any_scalar_of(&mut self, whole: Value) -> Built<Value> {
        let mut ways = parts_of(&self.b.module.types, self.b.ty(whole));
        ways.retain(|way| way.1.as_scalar().is_some());
        let way = self.rng.pick(&ways);
        self.follow(whole, &way.0)
    }

    pub(super) fn synchronize(&mut self) -> Built {
        let is_alone = self.world.invocations == 1;
        match self.rng.below(3) {
            0 if is_alone => {
                self.b.emit(Op::Barrier(Fences::default().workgroup(true)), &[]).map(drop)
            }
            0 | 1 if !is_alone && !self.world.exact => self.subgroup(),
            _ => self.atomic(is_alone),
        }
    }

    /// Among several invocations, only a sum that nobody reads is the same in every order.
    fn atomic(&mut self, is_alone: bool) -> Built {
        let counters = self.b.global(self.world.counters);
        let counter = self.follow(counters, &[0])?;
        let TypeData::Atomic(scalar) = self.b.module.types[self.pointer(counter).pointee] else {
            unreachable!("the counters are atomics");
        };
        let operand = self.value(Type::scalar(scalar))?;
        let update =
            Op::Atomic(if is_alone { *self.rng.pick(AtomicOp::ALL) } else { AtomicOp::Add });
        let inst = match self.rng.below(4) {
            0 if is_alone => self.b.emit(Op::AtomicLoad, &[counter]),
            1 if is_alone => self.b.emit(Op::AtomicStore, &[counter, operand]),
            _ => self.b.emit(update, &[counter, operand]),
        }?;
        self.values.extend(self.b.function().first_result(inst).filter(|_| is_alone));
        Ok(())
    }

    fn subgroup(&mut self) -> Built {
        let op = *self.rng.pick(&[
            Op::Subgroup(Scan::Reduce, Reduction::Add),
            Op::Subgroup(Scan::Exclusive, Reduction::Add),
            Op::Subgroup(Scan::Reduce, Reduction::Max),
            Op::SubgroupGather(Gather::First),
        ]);
        let operand = self.value(Type::U32)?;
        let result = self.b.op(op, &[operand])?;
        self.values.push(result);
        Ok(())
    }
}
