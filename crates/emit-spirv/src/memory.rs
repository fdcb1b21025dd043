//! Variables, pointers and aggregates.

use ir_analysis::operands::is_overwritten_first;
use ir_core::{Alignment, ConstData, Inst, Scalar, Space, Type, TypeData, Value, ValueDef};
use spirv::{Capability, MemoryAccess, Op, StorageClass};

use crate::constants::shape;
use crate::descriptors::element;
use crate::function::FunctionWriter;
use crate::globals::NARROW_STORAGE;
use crate::writer::{Id, Section, Words};

impl FunctionWriter<'_, '_> {
    /// What a pointer leads to. If it is no pointer, the module fails.
    pub fn pointee(&mut self, pointer: Value) -> (Type, Space) {
        let ty = self.f.ty(pointer);
        let Some(to) = self.w.module.types.as_pointer(ty) else {
            self.w.internal_error("a pointer");
            return (ty, Space::Function);
        };
        (to.pointee, to.space)
    }

    pub fn variable(&mut self, ty: Type, first: Option<Id>) -> Id {
        let pointee = self.w.ty(ty);
        let (pointer, id) = (self.w.pointer(StorageClass::Function, pointee), self.w.fresh());
        let declared = [pointer, id, StorageClass::Function as u32];
        self.w.put(Section::Variables, Op::Variable, &[&declared, first.as_slice()]);
        id
    }

    /// A variable's initializer acts once per call, so in a loop it takes a store.
    pub fn var(&mut self, inst: Inst, var: Value) -> Id {
        let (ty, _) = self.pointee(var);
        if let TypeData::RayQuery { .. } = self.w.module.types[ty] {
            return self.query_var(var, ty);
        }
        let first = match self.f.args(inst).first() {
            _ if !self.w.module.types.is_sized(ty) || is_overwritten_first(self.f, inst) => None,
            Some(&first)
                if self
                    .f
                    .as_const(first)
                    .is_some_and(|it| self.w.module.consts[it] == ConstData::Undef) =>
            {
                None
            }
            Some(&first) => Some(self.id(first)),
            None => Some(self.w.zero(ty)),
        };
        let runs_once = self.constructs.iter().all(|construct| construct.next.is_none());
        let initializer = first.filter(|&first| runs_once && self.w.is_constant(first));
        let id = self.variable(ty, initializer);
        self.w.name(&[id], self.f.value_name(var));
        if let (Some(first), None) = (first, initializer) {
            self.w.code(Op::Store, &[id, first]);
        }
        id
    }

    pub fn load(&mut self, pointer: Value, ty: Type) -> Id {
        let (space, pointer) = (self.pointee(pointer).1, self.id(pointer));
        let stored = self.w.ty_in(ty, space);
        let value = self.w.op_of(Op::Load, stored, &[pointer]);
        self.w.cross(value, ty, space, false)
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        let ((ty, space), id) = (self.pointee(pointer), self.id(value));
        let id = self.w.cross(id, ty, space, true);
        let pointer = self.id(pointer);
        self.w.code(Op::Store, &[pointer, id]);
    }

    /// A `device_load`, which gives its result, or a `device_store`.
    pub fn device_access(&mut self, inst: Inst, alignment: Alignment) -> Id {
        let (args, result) = (self.f.args(inst), self.f.first_result(inst));
        let (address, ty) =
            (self.typed(args[0]), self.f.ty(result.unwrap_or(args[args.len() - 1])));
        self.w.require(Capability::PhysicalStorageBufferAddresses);
        self.w.require_storage(shape(ty).0, NARROW_STORAGE);
        let pointee = self.w.ty(ty);
        let pointer = self.w.pointer(StorageClass::PhysicalStorageBuffer, pointee);
        let cast = if address.ty == Type::U64 { Op::ConvertUToPtr } else { Op::Bitcast };
        let (pointer, aligned) =
            (self.w.op_of(cast, pointer, &[address.id]), MemoryAccess::ALIGNED.bits());
        if result.is_some() {
            return self.w.op_of(Op::Load, pointee, &[pointer, aligned, alignment.bytes()]);
        }
        let value = self.id(args[1]);
        self.w.code(Op::Store, &[pointer, value, aligned, alignment.bytes()]);
        0
    }

    /// An index that is a constant. One out of bounds is undefined behaviour, but must still be valid.
    fn fixed_index(&self, index: Value, ty: Type) -> Option<u32> {
        self.f.as_const(index)?;
        let count = self.w.module.types.part_count(ty).unwrap_or(i32::MAX as u32);
        let number =
            self.f.as_int(&self.w.module.consts, index).and_then(|n| u32::try_from(n).ok());
        Some(number.filter(|&number| number < count).unwrap_or(0))
    }

    /// An integer as `i32` or `u32`, by its own sign.
    pub fn word(&mut self, value: Value) -> Id {
        let value = self.typed(value);
        let (scalar, lanes) = shape(value.ty);
        self.w.convert(
            value,
            Type::vector(if scalar.is_signed() { Scalar::I32 } else { Scalar::U32 }, lanes),
        )
    }

    fn push_indices(&mut self, mut ty: Type, indices: &[Value], path: &mut Words) {
        for &index in indices {
            let fixed = self.fixed_index(index, ty);
            path.push(match fixed {
                Some(number) => self.w.u32(number),
                None => self.word(index),
            });
            ty = self.w.part(ty, fixed.unwrap_or(0));
        }
    }

    /// The operands of an access chain from the nearest pointer that has been made.
    fn path(&mut self, mut pointer: Value) -> Words {
        let (f, module) = (self.f, self.w.module);
        let mut steps = smallvec::SmallVec::<[&[Value]; 4]>::new();
        while self.ids[pointer] == 0
            && let Some(step) =
                f.def_inst(pointer).filter(|&inst| f.op(inst) == ir_core::Op::Access)
        {
            steps.push(f.args(step));
            pointer = f.args(step)[0];
        }
        let mut path = Words::new();
        let mut first = steps.pop().map_or(&[][..], |step| &step[1..]);
        let mut ty = self.pointee(pointer).0;
        if let ValueDef::Global(global) = f.def(pointer) {
            path.push(self.w.globals[global]);
            if let TypeData::BindingArray(held, _) = module.types[ty] {
                path.extend(
                    first.split_off_first().map(|&index| self.binding_index(pointer, index)),
                );
                ty = held;
            }
            path.extend(self.w.is_wrapped(&module.globals[global]).then(|| self.w.u32(0)));
        } else {
            path.push(self.id(pointer));
        }
        self.push_indices(ty, first, &mut path);
        for step in steps.into_iter().rev() {
            let (whole, _) = self.pointee(step[0]);
            self.push_indices(whole, &step[1..], &mut path);
        }
        path
    }

    /// Makes a pointer that has not been made yet.
    pub fn chain(&mut self, pointer: Value) -> Id {
        let path = self.path(pointer);
        if let [root] = path[..] {
            return root;
        }
        let id = self.w.op(Op::AccessChain, self.f.ty(pointer), &path);
        self.mark_if_divergent(id, &[pointer]);
        id
    }

    /// A runtime-sized array is always the last member of its block.
    pub fn array_length(&mut self, pointer: Value) -> Id {
        let (f, module) = (self.f, self.w.module);
        let (mut root, mut first_index) = (pointer, None);
        while let Some(step) = f.def_inst(root).filter(|&inst| f.op(inst) == ir_core::Op::Access) {
            (root, first_index) = (f.args(step)[0], Some(f.args(step)[1]));
        }
        let ValueDef::Global(global) = f.def(root) else {
            return self.w.refuse("the length of an array behind a parameter");
        };
        let (data, mut block) = (&module.globals[global], self.w.globals[global]);
        let held = element(module, data.ty);
        if let Some(index) = first_index.filter(|_| held != data.ty) {
            if self.w.is_wrapped(data) {
                return self.w.refuse("the length of a bare array in a binding array");
            }
            let (index, pointee) =
                (self.binding_index(root, index), self.w.ty_in(held, data.space));
            let class = self.w.storage_class(data.space);
            let ty = self.w.pointer(class, pointee);
            block = self.w.op_of(Op::AccessChain, ty, &[block, index]);
            self.mark_if_divergent(block, &[pointer]);
        }
        let members = module.types.part_count(held).unwrap_or(1);
        self.w.op(Op::ArrayLength, Type::U32, &[block, members - 1])
    }

    pub fn access(&mut self, args: &[Value], result: Value) -> Id {
        let types = &self.w.module.types;
        let mut ty = self.f.ty(args[0]);
        if types.as_pointer(ty).is_some() {
            return if self.whole.contains(result) { self.chain(result) } else { 0 };
        }
        if let TypeData::BindingArray(..) = types[ty] {
            return self.pick_handle(args[0], args[1], result);
        }
        let (mut id, mut rest) = (self.ids[args[0]], &args[1..]);
        if let Some(member) = self.fixed_index(rest[0], ty).filter(|_| id == 0)
            && let Some(input) = self.load_input_member(args[0], member)
        {
            (id, ty, rest) = (input.id, input.ty, &rest[1..]);
        } else {
            id = self.id(args[0]);
        }
        let mut fixed = Words::from_slice(&[id]);
        while let Some(number) = rest.first().and_then(|&index| self.fixed_index(index, ty)) {
            fixed.push(number);
            (ty, rest) = (self.w.part(ty, number), &rest[1..]);
        }
        if fixed.len() > 1 {
            id = self.w.op(Op::CompositeExtract, ty, &fixed);
        }
        match rest {
            [] => id,
            &[lane] if ty.shape().is_some() => {
                let lane = self.word(lane);
                self.w.op(Op::VectorExtractDynamic, self.f.ty(result), &[id, lane])
            }
            _ => self.index_copy(id, ty, rest, self.f.ty(result)),
        }
    }

    /// Indexes an array or matrix value at run time. `var-for-dynamic-index` does it with fewer copies.
    fn index_copy(&mut self, value: Id, ty: Type, indices: &[Value], part: Type) -> Id {
        let mut path = Words::from_slice(&[self.variable(ty, None)]);
        self.w.code(Op::Store, &[path[0], value]);
        self.push_indices(ty, indices, &mut path);
        let pointee = self.w.ty(part);
        let pointer = self.w.pointer(StorageClass::Function, pointee);
        let pointer = self.w.op_of(Op::AccessChain, pointer, &path);
        self.w.op(Op::Load, part, &[pointer])
    }

    pub fn construct(&mut self, args: &[Value], result: Value) -> Id {
        let ty = self.f.ty(result);
        match (args, ty.shape()) {
            _ if !self.whole.contains(result) => 0,
            (&[only], Some((_, lanes))) => {
                let only = self.typed(only);
                self.w.widen(only, lanes)
            }
            (_, Some((_, lanes))) if args.len() != lanes as usize => {
                let parts = self.ids_of(args);
                self.w.op(Op::CompositeConstruct, ty, &parts)
            }
            _ => {
                let parts = self.ids_of(args);
                self.w.composite(ty, &parts)
            }
        }
    }
}
