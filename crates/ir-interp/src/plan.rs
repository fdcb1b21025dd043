//! Gives every value a register and every variable an address, before a run.
//!
//! No function calls itself, so each needs only one set of registers in an invocation.

use std::ops::Range;

use ir_core::{
    Binding, Const, ConstData, Event, Func, Global, Init, Inst, Module, Op, Override, SecondaryMap,
    Space, Type, Value, ValueDef,
};
use rustc_hash::FxHashMap;

use crate::execute::{self, invalid_module, write_lanes};
use crate::layout::LaneCounts;
use crate::state::{Lane, State};
use crate::{Buffer, BufferId, ByteState, Fault, textures};

/// The module, and what the caller has bound and set.
pub(crate) struct Program<'m> {
    pub module: &'m Module,
    pub lane_counts: LaneCounts,
    pub bindings: SecondaryMap<Global, Option<BufferId>>,
    /// The samplers that count as bound elsewhere than the module says.
    pub moved_samplers: SecondaryMap<Global, Option<Binding>>,
    pub overrides: SecondaryMap<Override, Option<u64>>,
}

impl Program<'_> {
    pub fn override_bits(&self, which: Override) -> Result<u64, Fault> {
        self.overrides[which].ok_or_else(|| {
            let data = &self.module.overrides[which];
            let name = data.name.as_deref().unwrap_or("unnamed");
            Fault::bad_call(format!("override `{name}` has no value")).at(data.span)
        })
    }

    /// The value of an override that is a length or a size.
    pub fn override_count(&self, which: Override) -> Result<u32, Fault> {
        let data = &self.module.overrides[which];
        let bits = self.override_bits(which)?;
        let value = data.ty.as_scalar().ok_or_else(invalid_module)?.int_value(bits);
        u32::try_from(value).ok().filter(|&count| count > 0).ok_or_else(|| {
            Fault::bad_call(format!("an override gives {value} as a size")).at(data.span)
        })
    }

    /// The bytes of a variable. Specialization may leave none in an array that it leaves unused.
    pub fn variable_size(&self, ty: Type) -> Result<usize, Fault> {
        let types = &self.module.types;
        let count = match types.override_length(ty) {
            Some(which) if self.override_bits(which)? == 0 => 0,
            Some(which) => self.override_count(which)?,
            None => 1,
        };
        Ok(types.size(ty) as usize * count as usize)
    }

    /// The scalars of a first value.
    pub fn initial_value(&self, init: Init, state: &mut State) -> Result<Vec<Lane>, Fault> {
        match init {
            Init::Computed(func) => execute::call(self, state, func, &[]),
            Init::Const(constant) => {
                let count = self.lane_counts.of(self.module.consts.ty(constant));
                state.reserve(count * size_of::<Lane>())?;
                let mut lanes = Vec::with_capacity(count);
                self.push_constant(constant, &mut lanes);
                Ok(lanes)
            }
        }
    }

    fn push_constant(&self, constant: Const, lanes: &mut Vec<Lane>) {
        let count = self.lane_counts.of(self.module.consts.ty(constant));
        match &self.module.consts[constant] {
            ConstData::Scalar(bits) => lanes.push(Lane::of(*bits)),
            ConstData::Composite(parts) => {
                parts.iter().for_each(|&part| self.push_constant(part, lanes));
            }
            ConstData::Zero => lanes.resize(lanes.len() + count, Lane::ZERO),
            _ => lanes.resize(lanes.len() + count, Lane::UNSPECIFIED),
        }
    }
}

#[derive(Default)]
pub(crate) struct FunctionPlan {
    pub registers: SecondaryMap<Value, Range<usize>>,
    /// Each instruction's place in program order.
    pub order: SecondaryMap<Inst, u32>,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub functions: FxHashMap<Func, FunctionPlan>,
    /// The registers that an invocation starts with: constants, overrides and addresses are set.
    pub registers: Vec<Lane>,
    /// The function and private variables that an invocation starts with.
    pub own_memory: Buffer,
    pub workgroup_buffers: Vec<(u32, ByteState)>,
    pub has_subgroup_operations: bool,
    globals: FxHashMap<Global, Lane>,
}

impl Plan {
    /// A plan for `root` and all that it calls.
    pub fn new(program: &Program<'_>, state: &mut State, root: Func) -> Result<Self, Fault> {
        let (mut plan, mut waiting) = (Self::default(), vec![root]);
        while let Some(func) = waiting.pop() {
            if !plan.functions.contains_key(&func) {
                let planned = plan.function(program, state, func, &mut waiting)?;
                plan.functions.insert(func, planned);
            }
        }
        Ok(plan)
    }

    fn function(
        &mut self,
        program: &Program<'_>,
        state: &mut State,
        func: Func,
        callees: &mut Vec<Func>,
    ) -> Result<FunctionPlan, Fault> {
        let function = &program.module.funcs[func];
        let mut planned = FunctionPlan::default();
        planned.registers.resize(function.values().len());
        for (event, order) in function.walk(function.body()).zip(0..) {
            let values = match event {
                Event::Enter(region) => [function.region_params(region), &[]],
                Event::Inst(inst) => {
                    planned.order[inst] = order;
                    match function.op(inst) {
                        Op::Call(callee) => callees.push(callee),
                        op => self.has_subgroup_operations |= execute::involves_subgroup(op),
                    }
                    [function.args(inst), function.results(inst)]
                }
                _ => continue,
            };
            for &value in values.into_iter().flatten() {
                let resolved = function.resolve(value);
                if planned.registers[resolved].is_empty() {
                    planned.registers[resolved] = self.register(program, state, func, resolved)?;
                }
                planned.registers[value] = planned.registers[resolved].clone();
            }
        }
        Ok(planned)
    }

    fn register(
        &mut self,
        program: &Program<'_>,
        state: &mut State,
        func: Func,
        value: Value,
    ) -> Result<Range<usize>, Fault> {
        let (function, types) = (&program.module.funcs[func], &program.module.types);
        let (start, count) = (self.registers.len(), program.lane_counts.of(function.ty(value)));
        state.reserve(count * size_of::<Lane>())?;
        let filling = match function.def(value) {
            ValueDef::Const(constant) => {
                program.push_constant(constant, &mut self.registers);
                Lane::ZERO
            }
            ValueDef::Global(global) => self.global(program, state, global)?,
            ValueDef::Override(which) => {
                program.override_bits(which).map_or_else(|fault| state.defer(fault), Lane::of)
            }
            ValueDef::Result(inst) if function.op(inst) == Op::Var => {
                let size = program.variable_size(types.content(function.ty(value)))?;
                state.reserve(size)?;
                Lane::pointer(Lane::OWN_MEMORY, self.own_memory.grow(size) as u64)
            }
            _ => Lane::UNSPECIFIED,
        };
        self.registers.resize(start + count, filling);
        Ok(start..start + count)
    }

    fn global(
        &mut self,
        program: &Program<'_>,
        state: &mut State,
        global: Global,
    ) -> Result<Lane, Fault> {
        if let Some(&known) = self.globals.get(&global) {
            return Ok(known);
        }
        let (data, types) = (&program.module.globals[global], &program.module.types);
        let size = program.variable_size(data.ty)?;
        let pointer = match (data.space, program.bindings[global]) {
            (Space::Private, _) => {
                state.reserve(size)?;
                let offset = self.own_memory.grow(size);
                if let Some(init) = data.init {
                    let lanes = program.initial_value(init, state)?;
                    write_lanes(types, data.ty, &lanes, &mut self.own_memory, offset);
                }
                Lane::pointer(Lane::OWN_MEMORY, offset as u64)
            }
            (Space::Workgroup, _) => {
                state.reserve(size)?;
                let first =
                    if data.uninitialized { ByteState::Undefined } else { ByteState::Written };
                let buffer = state.add_buffer(vec![0; size], first);
                self.workgroup_buffers.push((buffer, first));
                Lane::pointer(buffer, 0)
            }
            (_, Some(buffer)) => Lane::pointer(buffer.0, 0),
            (Space::Handle, None) => {
                let binding = program.moved_samplers[global].or(data.binding);
                textures::handle(binding.ok_or_else(invalid_module)?)
            }
            (_, None) => {
                let name = data.name.as_deref().unwrap_or("unnamed");
                state
                    .defer(Fault::bad_call(format!("no buffer is bound to `{name}`")).at(data.span))
            }
        };
        self.globals.insert(global, pointer);
        Ok(pointer)
    }
}
