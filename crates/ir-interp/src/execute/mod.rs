//! Runs instructions. An [`Invocation`] keeps no stack of regions, as the IR's parent links say
//! where each jump leads; so it can stop at any instruction, and nesting costs nothing.

mod builtins;
mod control;
mod device;
mod dispatch;
mod external;
mod memory;
mod stencil;
mod subgroup;
mod texture;
mod values;

use ir_core::{Func, Function, Inst, Op, Type, Types, Value};

pub(crate) use self::dispatch::{call, dispatch};
pub use self::external::ExternalCall;
pub(crate) use self::memory::write_lanes;
pub(crate) use self::stencil::FieldData;
pub use self::stencil::{Field, FieldAxis};
pub(crate) use self::subgroup::involves_subgroup;
use crate::plan::{FunctionPlan, Plan, Program};
use crate::state::{Lane, State};
use crate::{Buffer, Fault, FaultKind};

/// What an invocation waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wait {
    Nothing,
    Subgroup,
    Workgroup,
    Finished,
}

/// One thread of a shader or kernel.
struct Invocation {
    /// Its place in the order in which the machine has started them.
    number: u64,
    /// How many calls it has made of external functions that write.
    event_count: usize,
    registers: Vec<Lane>,
    own_memory: Buffer,
    /// The calls in progress, outermost first.
    callers: Vec<(Func, Inst)>,
    /// The next instruction.
    at: (Func, Inst),
    wait: Wait,
    /// Values on their way from operands to results or parameters; in the end, the result.
    in_transit: Vec<Lane>,
    sweep: stencil::Sweep,
}

/// An invocation while it runs.
struct Thread<'a> {
    program: &'a Program<'a>,
    types: &'a Types,
    plan: &'a Plan,
    function: &'a Function,
    function_plan: &'a FunctionPlan,
    state: &'a mut State,
    own: &'a mut Invocation,
}

impl<'a> Thread<'a> {
    fn new(
        program: &'a Program<'a>,
        plan: &'a Plan,
        state: &'a mut State,
        own: &'a mut Invocation,
    ) -> Self {
        let (function, function_plan) =
            (&program.module.funcs[own.at.0], &plan.functions[&own.at.0]);
        Self { program, types: &program.module.types, plan, function, function_plan, state, own }
    }

    /// Runs until the invocation must wait, or ends.
    fn run(&mut self) -> Result<(), Fault> {
        while self.own.wait == Wait::Nothing {
            let (function, inst) = (self.function, self.own.at.1);
            let op = function.op(inst);
            self.own.wait = self.wait_before(inst, op);
            if self.own.wait == Wait::Nothing {
                self.step().map_err(|fault| fault.at(function.inst_span(inst)))?;
            }
        }
        Ok(())
    }

    fn wait_before(&self, inst: Inst, op: Op) -> Wait {
        match op {
            _ if self.plan.has_subgroup_operations && self.gathers_subgroup(inst, op) => {
                Wait::Subgroup
            }
            Op::Barrier(_) | Op::WorkgroupUniformLoad => Wait::Workgroup,
            _ => Wait::Nothing,
        }
    }

    /// Runs the next instruction, whatever it would have waited for.
    #[inline]
    fn step(&mut self) -> Result<(), Fault> {
        let inst = self.own.at.1;
        let (op, args) = (self.function.op(inst), self.function.args(inst));
        self.state.burn(1)?;
        match op {
            Op::Call(callee) => return self.call(inst, callee, args),
            Op::If | Op::Switch => return self.branch(inst, args[0]),
            Op::Loop => return self.enter(self.function.regions(inst)[0], args),
            Op::For(mode) => return self.begin_for(inst, mode, args),
            Op::Computation(_) | Op::Interval(..) | Op::Stage => return self.begin_sweep(inst, op),
            _ if op.is_terminator() => return self.terminate(inst, op, args),
            Op::CallExternal(callee, _) => self.call_external(inst, callee)?,
            Op::Discard => self.discard(),
            Op::DebugPrintf(_) => {}
            Op::DeviceLoad(alignment) | Op::DeviceStore(alignment) => {
                self.access_device(inst, alignment, args)?;
            }
            Op::Keep | Op::Prefetch | Op::Barrier(_) | Op::MemoryBarrier(_) => {}
            Op::ToCacheLine => self.count_to_cache_line(inst, args[0], args[1])?,
            Op::Stream => self.stream(args)?,
            Op::CopyTransposed => self.copy_transposed(args)?,
            Op::Var => self.var(inst, args)?,
            Op::Access => self.access(inst, args)?,
            Op::Load | Op::AtomicLoad | Op::WorkgroupUniformLoad => {
                self.load(inst, self.lane(args[0]))?;
            }
            Op::Store | Op::AtomicStore => self.store(self.lane(args[0]), args[1])?,
            Op::LoadAt | Op::StoreAt => self.access_bytes(inst, args)?,
            Op::Atomic(_) | Op::AtomicCompareExchange => self.update_atomic(inst, op, args)?,
            Op::ArrayLength => self.array_length(inst, args[0])?,
            Op::Scratch => self.scratch(inst, args[0])?,
            Op::Temporary => self.temporary(inst),
            Op::FieldLoad(absolute) | Op::FieldStore(absolute) => {
                self.access_field(inst, absolute, args)?;
            }
            Op::TextureSample(_)
            | Op::TextureLoad
            | Op::TextureStore
            | Op::TextureAtomic(_)
            | Op::TextureAtomicFetch(_)
            | Op::TextureSize
            | Op::TextureLevels
            | Op::TextureLayers
            | Op::TextureSamples => self.use_texture(inst, op, args)?,
            Op::Position(axis) => self.give(inst, self.own.sweep.position(axis)),
            Op::DomainSize(axis) => {
                self.give(inst, Lane::of(self.state.domain[axis as usize] as u64))
            }
            _ => self.compute(inst, op, args)?,
        }
        self.go_past(inst)
    }

    fn discard(&mut self) {
        self.state.discarded = true;
        if self.program.module.demotes {
            return self.state.begin_helping();
        }
        self.own.in_transit.clear();
        self.own.wait = Wait::Finished;
    }

    #[inline]
    fn go_to(&mut self, inst: Option<Inst>) -> Result<(), Fault> {
        self.own.at.1 = inst.ok_or_else(invalid_module)?;
        Ok(())
    }

    #[inline]
    fn go_past(&mut self, inst: Inst) -> Result<(), Fault> {
        self.go_to(self.function.next(inst))
    }

    #[inline]
    fn lanes(&self, value: Value) -> &[Lane] {
        &self.own.registers[self.function_plan.registers[value].clone()]
    }

    #[inline]
    fn lanes_mut(&mut self, value: Value) -> &mut [Lane] {
        &mut self.own.registers[self.function_plan.registers[value].clone()]
    }

    /// The register of a scalar, pointer or field.
    #[inline]
    fn lane(&self, value: Value) -> Lane {
        self.own.registers[self.function_plan.registers[value].start]
    }

    /// An integer or truth value on which something depends.
    #[inline]
    fn int(&self, value: Value) -> Result<i128, Fault> {
        let bits = self.state.need(self.lane(value))?.bits;
        Ok(self.function.ty(value).as_scalar().ok_or_else(invalid_module)?.int_value(bits))
    }

    #[inline]
    fn result(&self, inst: Inst) -> Value {
        self.function.results(inst)[0]
    }

    /// Sets every lane of an instruction's first result.
    #[inline]
    fn give(&mut self, inst: Inst, lane: Lane) {
        self.lanes_mut(self.result(inst)).fill(lane);
    }

    fn pointee(&self, pointer: Value) -> Result<Type, Fault> {
        Ok(self.types.as_pointer(self.function.ty(pointer)).ok_or_else(invalid_module)?.pointee)
    }

    /// A lane whose use raises a fault at the current instruction.
    fn defer(&mut self, fault: impl FnOnce() -> Fault) -> Lane {
        let span = self.function.inst_span(self.own.at.1);
        self.state.defer_at(self.own.at, || fault().at(span))
    }

    fn undefined(&mut self, cause: &str) -> Lane {
        self.defer(|| Fault::new(FaultKind::UndefinedRead, cause))
    }

    /// Picks up values, all before any is put down, so that they may swap places.
    fn pick_up(&mut self, values: &[Value]) -> Result<(), Fault> {
        self.own.in_transit.clear();
        for &value in values {
            let registers = self.function_plan.registers[value].clone();
            self.own.in_transit.extend_from_slice(&self.own.registers[registers]);
        }
        self.state.burn(self.own.in_transit.len() / LANES_PER_STEP)
    }

    fn put_down(&mut self, values: &[Value]) {
        let mut rest = &self.own.in_transit[..];
        for &value in values {
            let registers = self.function_plan.registers[value].clone();
            let (lanes, later) = rest.split_at(registers.len());
            self.own.registers[registers].copy_from_slice(lanes);
            rest = later;
        }
    }
}

/// How many registers can be copied for one step of fuel.
const LANES_PER_STEP: usize = 32;

/// How many bytes can be cleared for one step of fuel.
const BYTES_PER_STEP: usize = 256;

pub(crate) fn invalid_module() -> Fault {
    Fault::bad_call("the module is not valid")
}
