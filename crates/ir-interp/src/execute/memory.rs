//! Indexing, loads, stores and atomics.

use ir_core::{ArrayLen, AtomicOp, Bounds, Inst, Op, Scalar, Type, TypeData, Types, Value};

use super::{BYTES_PER_STEP, LANES_PER_STEP, Thread, invalid_module};
use crate::layout::{for_each_leaf, matrix_steps};
use crate::state::Lane;
use crate::{Buffer, ByteState, Fault, FaultKind, arithmetic};

/// Where an index leads.
pub(super) enum Index {
    At(u64),
    /// Reads give zero, and writes do nothing.
    Nowhere,
    OutOfBounds(Fault),
}

/// Stores a value of a type at an offset that leaves room for it.
pub(crate) fn write_lanes(types: &Types, ty: Type, lanes: &[Lane], to: &mut Buffer, start: usize) {
    if types.has_padding(ty) {
        to.mark(start..start + types.size(ty) as usize, ByteState::Padding);
    }
    let mut lanes = lanes.iter();
    for_each_leaf(types, ty, 0, |leaf| match lanes.next() {
        Some(lane) if !leaf.filler => to.write(start + leaf.offset, leaf.scalar, lane.known()),
        _ => {}
    });
}

/// How an atomic update makes the new value of the old one and its operand, unless it exchanges.
pub(super) fn combining(update: AtomicOp) -> Option<Op> {
    Some(match update {
        AtomicOp::Add => Op::Add,
        AtomicOp::Sub => Op::Sub,
        AtomicOp::And => Op::And,
        AtomicOp::Or => Op::Or,
        AtomicOp::Xor => Op::Xor,
        AtomicOp::Min => Op::Min,
        AtomicOp::Max => Op::Max,
        _ => return None,
    })
}

impl Thread<'_> {
    fn memory(&self, pointer: Lane) -> &Buffer {
        self.state.buffers.get(pointer.memory as usize).unwrap_or(&self.own.own_memory)
    }

    /// Whether a pointer leads to `size` bytes of memory, rather than nowhere.
    pub(super) fn reaches(&self, pointer: Lane, size: usize) -> Result<bool, Fault> {
        if self.state.need(pointer)?.memory == Lane::NO_MEMORY {
            return Ok(false);
        }
        let (end, length) = (pointer.bits + size as u64, self.memory(pointer).bytes().len());
        if end > length as u64 {
            let message = format!("an access ends at byte {end} of a buffer of {length} bytes");
            return Err(Fault::new(FaultKind::OutOfBounds, message));
        }
        Ok(true)
    }

    pub(super) fn index(&self, index: i128, count: u64) -> Index {
        match self.state.options.bounds.unwrap_or(self.program.module.bounds) {
            _ if (0..i128::from(count)).contains(&index) => Index::At(index as u64),
            Bounds::Restrict if count > 0 => Index::At(count - 1),
            Bounds::Zero => Index::Nowhere,
            _ => {
                let message = format!("index {index} is out of bounds: the length is {count}");
                Index::OutOfBounds(Fault::new(FaultKind::OutOfBounds, message))
            }
        }
    }

    /// How many parts the thing behind a pointer has.
    pub(super) fn count(&self, ty: Type, pointer: Lane) -> Result<u64, Fault> {
        Ok(match self.types.as_array(ty).map(|array| (array.len, array.stride)) {
            Some((ArrayLen::Override(which), _)) => self.program.override_count(which)?.into(),
            Some((ArrayLen::Runtime, stride)) => {
                let size = self.memory(pointer).bytes().len() as u64;
                size.saturating_sub(pointer.bits) / u64::from(stride)
            }
            _ => self.types.part_count(ty).unwrap_or(0).into(),
        })
    }

    pub(super) fn access(&mut self, inst: Inst, args: &[Value]) -> Result<(), Fault> {
        let base = self.function.ty(args[0]);
        let pointee = self.types.as_pointer(base).map(|pointer| pointer.pointee);
        if let TypeData::BindingArray(_, len) = self.types[self.types.content(base)] {
            if pointee.is_none() {
                return self.pick_handle(inst, len, args);
            }
            let message = "binding arrays of buffers are not interpreted";
            return Err(Fault::new(FaultKind::Unsupported, message));
        }
        match pointee {
            Some(pointee) => {
                let pointer = self.follow(self.lane(args[0]), pointee, &args[1..])?;
                self.give(inst, pointer);
                Ok(())
            }
            None => self.extract(inst, args),
        }
    }

    /// A pointer out of bounds is a fault only once it is used.
    fn follow(&mut self, mut pointer: Lane, mut ty: Type, path: &[Value]) -> Result<Lane, Fault> {
        let mut lane_step = None;
        for &index in path {
            if !pointer.defined || pointer.memory == Lane::NO_MEMORY {
                break;
            }
            if !self.lane(index).defined {
                return Ok(self.lane(index));
            }
            let at = match self.index(self.int(index)?, self.count(ty, pointer)?) {
                Index::At(at) => at,
                Index::Nowhere => return Ok(Lane::pointer(Lane::NO_MEMORY, 0)),
                Index::OutOfBounds(fault) => return Ok(self.defer(|| fault)),
            };
            pointer.bits += match &self.types[ty] {
                TypeData::Struct(structure) => structure.members[at as usize].offset.into(),
                TypeData::Array(array) => at * u64::from(array.stride),
                TypeData::Matrix(matrix) => {
                    let (across, down) = matrix_steps(matrix);
                    lane_step = Some(down);
                    at * u64::from(across)
                }
                TypeData::Vector(scalar, _) => at * u64::from(lane_step.unwrap_or(scalar.size())),
                _ => return Err(invalid_module()),
            };
            ty = self.types.part(ty, at as u32).ok_or_else(invalid_module)?;
        }
        Ok(pointer)
    }

    fn extract(&mut self, inst: Inst, args: &[Value]) -> Result<(), Fault> {
        let (counts, registers) = (&self.program.lane_counts, &self.function_plan.registers);
        let (mut ty, mut start) = (self.function.ty(args[0]), registers[args[0]].start);
        for &index in &args[1..] {
            let at = match self.index(self.int(index)?, self.count(ty, Lane::ZERO)?) {
                Index::At(at) => at as usize,
                Index::Nowhere => {
                    self.give(inst, Lane::ZERO);
                    return Ok(());
                }
                Index::OutOfBounds(fault) => return Err(fault),
            };
            let part = self.types.part(ty, at as u32).ok_or_else(invalid_module)?;
            start += match self.types.as_struct(ty) {
                Some(structure) => structure.members[..at].iter().map(|m| counts.of(m.ty)).sum(),
                None => at * counts.of(part),
            };
            ty = part;
        }
        let result = registers[self.result(inst)].clone();
        self.own.registers.copy_within(start..start + result.len(), result.start);
        self.state.burn(result.len() / LANES_PER_STEP)
    }

    pub(super) fn var(&mut self, inst: Inst, args: &[Value]) -> Result<(), Fault> {
        let pointer = self.lane(self.result(inst));
        if let Some(&first) = args.first() {
            return self.store(pointer, first);
        }
        let ty = self.pointee(self.result(inst))?;
        let (start, size) = (pointer.bits as usize, self.program.variable_size(ty)?);
        self.own.own_memory.zero(start..start + size);
        if self.types.override_length(ty).is_some() {
            self.own.own_memory.mark(start..start + size, ByteState::Undefined);
        }
        self.state.burn(size / BYTES_PER_STEP)
    }

    /// The scalar at an address that is known to be in its buffer.
    pub(super) fn read(&mut self, pointer: Lane, scalar: Scalar) -> Lane {
        let (buffer, offset) = (self.memory(pointer), pointer.bits as usize);
        let bits = buffer.read(offset, scalar);
        self.state.read_nan_bits |= buffer.exposes_nan(offset, scalar);
        bits.map_or_else(|| self.undefined("this reads bytes that are unspecified"), Lane::of)
    }

    pub(super) fn load(&mut self, inst: Inst, pointer: Lane) -> Result<(), Fault> {
        let (result, types) = (self.result(inst), self.types);
        let ty = self.function.ty(result);
        if !self.reaches(pointer, types.size(ty) as usize)? {
            self.give(inst, Lane::ZERO);
            return Ok(());
        }
        let mut registers = self.function_plan.registers[result].clone();
        self.state.burn(registers.len() / 4)?;
        for_each_leaf(types, ty, 0, |leaf| {
            let at = Lane { bits: pointer.bits + leaf.offset as u64, ..pointer };
            let lane = self.read(at, leaf.scalar);
            registers.next().into_iter().for_each(|register| self.own.registers[register] = lane);
        });
        Ok(())
    }

    pub(super) fn store(&mut self, pointer: Lane, value: Value) -> Result<(), Fault> {
        self.pick_up(&[value])?;
        self.store_in_transit(pointer, self.function.ty(value))
    }

    pub(super) fn store_in_transit(&mut self, pointer: Lane, ty: Type) -> Result<(), Fault> {
        let size = self.types.size(ty) as usize;
        if !self.reaches(pointer, size)? {
            return Ok(());
        }
        self.state.burn(self.own.in_transit.len() / 4 + size / BYTES_PER_STEP)?;
        if self.is_seen_outside(pointer) {
            self.own.in_transit.iter().for_each(|&lane| self.state.publish(lane));
        }
        let buffer = self.state.buffers.get_mut(pointer.memory as usize);
        let buffer = buffer.unwrap_or(&mut self.own.own_memory);
        write_lanes(self.types, ty, &self.own.in_transit, buffer, pointer.bits as usize);
        Ok(())
    }

    fn is_seen_outside(&self, pointer: Lane) -> bool {
        (pointer.memory as usize) < self.state.lasting_buffers
    }

    /// `load_at` or `store_at`.
    pub(super) fn access_bytes(&mut self, inst: Inst, args: &[Value]) -> Result<(), Fault> {
        let mut pointer = self.state.need(self.lane(args[0]))?;
        let value = args.get(2).copied().unwrap_or_else(|| self.result(inst));
        if pointer.memory != Lane::NO_MEMORY {
            let size = u64::from(self.types.size(self.function.ty(value)));
            let starts = (self.count(self.pointee(args[0])?, pointer)? + 1).saturating_sub(size);
            match self.index(self.int(args[1])?, starts) {
                Index::At(offset) => pointer.bits += offset,
                Index::Nowhere => pointer.memory = Lane::NO_MEMORY,
                Index::OutOfBounds(fault) => return Err(fault),
            }
        }
        if args.len() == 2 { self.load(inst, pointer) } else { self.store(pointer, value) }
    }

    pub(super) fn update_atomic(
        &mut self,
        inst: Inst,
        op: Op,
        args: &[Value],
    ) -> Result<(), Fault> {
        let (pointer, ty) = (self.lane(args[0]), self.function.ty(args[1]));
        self.load(inst, pointer)?;
        let (old, operand) = (self.lane(self.result(inst)), self.lane(args[1]));
        if let (Op::Atomic(update @ (AtomicOp::And | AtomicOp::Or)), Some(bits)) =
            (op, operand.known())
        {
            return self.update_bytes(
                pointer,
                update,
                &bits.to_le_bytes()[..self.types.size(ty) as usize],
            );
        }
        let combine = match op {
            Op::Atomic(update) => match combining(update) {
                Some(combine) => combine,
                None => return self.store(pointer, args[1]),
            },
            _ => {
                let equal = self.state.need(old)?.bits == self.state.need(operand)?.bits;
                let replaced = equal && pointer.memory != Lane::NO_MEMORY;
                self.lanes_mut(self.function.results(inst)[1]).fill(Lane::of(replaced.into()));
                return if replaced { self.store(pointer, args[2]) } else { Ok(()) };
            }
        };
        let scalar = ty.as_scalar().ok_or_else(invalid_module)?;
        self.own.in_transit.clear();
        self.own.in_transit.extend(arithmetic::combine(combine, scalar, old, operand));
        self.store_in_transit(pointer, ty)
    }

    /// An atomic `and` or `or`, byte by byte. One that its operand cannot change is left alone, even
    /// for other invocations, which is how less than a word is stored.
    fn update_bytes(
        &mut self,
        pointer: Lane,
        update: AtomicOp,
        operand: &[u8],
    ) -> Result<(), Fault> {
        let (combine, neutral) =
            if update == AtomicOp::And { (Op::And, u8::MAX) } else { (Op::Or, 0) };
        if !self.reaches(pointer, operand.len())? {
            return Ok(());
        }
        for (offset, &byte) in (0..).zip(operand).filter(|&(_, &byte)| byte != neutral) {
            let (at, given) =
                (Lane { bits: pointer.bits + offset, ..pointer }, Lane::of(byte.into()));
            let old = if byte == !neutral { given } else { self.read(at, Scalar::U8) };
            self.own.in_transit.clear();
            self.own.in_transit.extend(arithmetic::combine(combine, Scalar::U8, old, given));
            self.store_in_transit(at, Type::U8)?;
        }
        Ok(())
    }

    pub(super) fn array_length(&mut self, inst: Inst, array: Value) -> Result<(), Fault> {
        let count = self.count(self.pointee(array)?, self.state.need(self.lane(array))?)?;
        self.give(inst, Lane::of(count & Scalar::U32.mask()));
        Ok(())
    }

    /// Every array counts as starting a line of 64 bytes.
    pub(super) fn count_to_cache_line(
        &mut self,
        inst: Inst,
        array: Value,
        index: Value,
    ) -> Result<(), Fault> {
        let array = self.types.as_array(self.pointee(array)?).ok_or_else(invalid_module)?;
        let stride = i128::from(array.stride);
        let count = (-self.int(index)? * stride).rem_euclid(64) / stride;
        self.give(inst, Lane::of(count as u64));
        Ok(())
    }

    pub(super) fn stream(&mut self, args: &[Value]) -> Result<(), Fault> {
        let &[array, index, source, count, _] = args else { return Err(invalid_module()) };
        for step in 0..self.int(count)? {
            self.copy_element((array, self.int(index)? + step), (source, step))?;
        }
        Ok(())
    }

    pub(super) fn copy_transposed(&mut self, args: &[Value]) -> Result<(), Fault> {
        let &[array, to, to_pitch, source, from, from_pitch, rows, columns] = args else {
            return Err(invalid_module());
        };
        let (to, to_pitch) = (self.int(to)?, self.int(to_pitch)?);
        let (from, from_pitch) = (self.int(from)?, self.int(from_pitch)?);
        let columns = self.int(columns)?;
        for row in 0..if columns > 0 { self.int(rows)? } else { 0 } {
            for column in 0..columns {
                let target = (array, to + column * to_pitch + row);
                self.copy_element(target, (source, from + row * from_pitch + column))?;
            }
        }
        Ok(())
    }

    /// Each side is an array of the same scalars, and an index.
    fn copy_element(&mut self, to: (Value, i128), from: (Value, i128)) -> Result<(), Fault> {
        let ty = self.pointee(to.0)?;
        let element = self.types.part(ty, 0).ok_or_else(invalid_module)?;
        let scalar = element.as_scalar().ok_or_else(invalid_module)?;
        let place = |thread: &Self, (array, index): (Value, i128)| {
            let pointer = thread.state.need(thread.lane(array))?;
            match thread.index(index, thread.count(ty, pointer)?) {
                Index::At(at) => {
                    Ok(Lane { bits: pointer.bits + at * u64::from(scalar.size()), ..pointer })
                }
                Index::Nowhere => Ok(Lane::pointer(Lane::NO_MEMORY, 0)),
                Index::OutOfBounds(fault) => Err(fault),
            }
        };
        let (from, to) = (place(self, from)?, place(self, to)?);
        let exists = self.reaches(from, scalar.size() as usize)?;
        let lane = if exists { self.read(from, scalar) } else { Lane::ZERO };
        self.own.in_transit.clear();
        self.own.in_transit.push(lane);
        self.store_in_transit(to, element)?;
        self.state.burn(1)
    }

    pub(super) fn scratch(&mut self, inst: Inst, count: Value) -> Result<(), Fault> {
        let array = self.types.as_array(self.pointee(self.result(inst))?);
        let size = self.int(count)?.max(0) * i128::from(array.ok_or_else(invalid_module)?.stride);
        let size = usize::try_from(size).unwrap_or(usize::MAX);
        let memory = match self.state.scratch.get(&self.own.at) {
            Some(&memory) => memory,
            None => self.state.add_buffer(Vec::new(), ByteState::Undefined),
        };
        self.state.scratch.insert(self.own.at, memory);
        self.state.allocated -= self.state.buffers[memory as usize].bytes().len();
        self.state.reserve(size)?;
        self.state.burn(size / BYTES_PER_STEP)?;
        self.state.buffers[memory as usize] = Buffer::new(vec![0; size], ByteState::Undefined);
        self.give(inst, Lane::pointer(memory, 0));
        Ok(())
    }
}
