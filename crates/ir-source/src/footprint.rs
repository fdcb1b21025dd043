//! What evaluating an expression reads and changes, which decides what it may move past.

use ir_analysis::effects::CallSummaries;
use ir_core::{Effects, Module, Op, PrimaryMap, Space, TextureClass, TypeData};
use smallvec::SmallVec;

use super::tree::{Expr, Kind, Local, LocalData, Role};

/// Memory that overlaps no other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Variable(Local),
    /// All of a space that is no variable of this function.
    Shared(Space),
}

#[derive(Default)]
pub struct Footprint {
    pub reads: SmallVec<[Memory; 4]>,
    /// The variables that an effect may change.
    pub writes: SmallVec<[Local; 2]>,
    /// It may read any shared memory.
    pub reads_shared: bool,
    /// It may change any shared memory, or end the invocation.
    pub has_effect: bool,
    /// It depends on which invocations run it.
    pub is_convergent: bool,
}

impl Footprint {
    /// Whether it matters which of this and an expression with an effect comes first.
    pub fn conflicts_with(&self, effect: &Footprint) -> bool {
        let is_changed = |memory: &Memory| match memory {
            Memory::Variable(variable) => effect.writes.contains(variable),
            Memory::Shared(_) => true,
        };
        self.has_effect || self.is_convergent || self.reads.iter().any(is_changed)
    }
}

pub struct Surveyor<'a> {
    pub module: &'a Module,
    pub calls: &'a mut CallSummaries,
    pub locals: &'a PrimaryMap<Local, LocalData>,
}

impl Surveyor<'_> {
    pub fn footprint(&mut self, value: &Expr) -> Footprint {
        let mut footprint = Footprint::default();
        self.add_value(value, &mut footprint);
        footprint
    }

    /// The memory that an expression names, if that can change.
    pub fn memory(&self, place: &Expr) -> Option<Memory> {
        let space = match place.kind {
            Kind::Part(_) | Kind::Index | Kind::AddressOf => {
                return self.memory(&place.operands[0]);
            }
            Kind::Local(local) if self.locals[local].role != Role::Value => {
                return Some(Memory::Variable(local));
            }
            Kind::Deref(pointer) => match self.locals[pointer].target {
                Some(variable) => return Some(Memory::Variable(variable)),
                None => self.module.types.as_pointer(self.locals[pointer].ty)?.space,
            },
            Kind::Global(global) => self.module.globals[global].space,
            _ => return None,
        };
        let is_fixed = matches!(space, Space::Uniform | Space::Immediate | Space::Handle);
        (!is_fixed).then_some(Memory::Shared(space))
    }

    /// Adds what it takes to find a place, without reading it.
    pub fn add_place(&mut self, place: &Expr, footprint: &mut Footprint) {
        match place.kind {
            Kind::Part(_) | Kind::Index | Kind::AddressOf => {
                self.add_place(&place.operands[0], footprint);
                place.operands[1..].iter().for_each(|index| self.add_value(index, footprint));
            }
            Kind::Local(_) | Kind::Deref(_) | Kind::Global(_) => {}
            _ => self.add_value(place, footprint),
        }
    }

    pub fn add_value(&mut self, value: &Expr, footprint: &mut Footprint) {
        match value.kind {
            Kind::AddressOf => return self.add_place(value, footprint),
            Kind::Part(_) | Kind::Index | Kind::Local(_) | Kind::Deref(_) | Kind::Global(_) => {
                footprint.reads.extend(self.memory(value));
                return self.add_place(value, footprint);
            }
            Kind::Apply(op) if !op.effects().is_pure() => self.add_operation(op, value, footprint),
            _ => {}
        }
        value.operands.iter().for_each(|operand| self.add_value(operand, footprint));
    }

    fn add_operation(&mut self, op: Op, value: &Expr, footprint: &mut Footprint) {
        let has_effect = match op {
            Op::Call(callee) => !self.calls.of(self.module, callee).is_removable(),
            _ => op == Op::Load || !op.effects().is_removable(),
        };
        let is_call = matches!(op, Op::Call(_));
        footprint.has_effect |= has_effect;
        footprint.reads_shared |= is_call;
        footprint.is_convergent |= is_call || op.effects().intersects(Effects::CONVERGENT);
        for operand in &value.operands {
            let memory = match self.module.types[operand.ty] {
                TypeData::Pointer(_) => self.memory(operand),
                TypeData::Texture(texture) => {
                    let may_change = matches!(
                        texture.class,
                        TextureClass::Storage(..) | TextureClass::Atomic(_)
                    );
                    may_change.then_some(Memory::Shared(Space::Handle))
                }
                _ => None,
            };
            footprint.reads.extend(memory);
            if let Some(Memory::Variable(variable)) = memory.filter(|_| has_effect) {
                footprint.writes.push(variable);
            }
        }
    }
}
