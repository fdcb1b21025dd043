//! Moves each fence into the barriers, for a target that cannot order memory without waiting.
//!
//! A fence matters only once another invocation learns that it was passed. It can learn that at a
//! barrier, or from a *signal*: an atomic, or coherent or volatile memory. Where there are only
//! barriers, it is enough that each orders the fence's memory too. A fence that a signal may rely on
//! is refused: a barrier in its place would hang under a branch, and order only the workgroup.
//!
//! ```before
//! memory_barrier.storage
//! barrier.workgroup
//! ```
//! ```after
//! barrier.storage.workgroup
//! ```

use ir_analysis::aliasing::space_of;
use ir_analysis::calls::reachable;
use ir_analysis::resources::globals_used;
use ir_core::guarantee::no_inst;
use ir_core::{
    Changed, Diagnostic, Effects, Fences, Func, Function, Inst, Module, Op, Pass, PassContext,
    SecondaryMap, Space, Target,
};

use crate::support::{find, joined};

/// Leaves no `memory_barrier`.
#[derive(Clone, Copy, Debug, Default)]
pub struct MergeFences;

impl Pass for MergeFences {
    fn name(&self) -> &'static str {
        "merge-fences"
    }

    fn summary(&self) -> &'static str {
        "memory is ordered only by barriers that also wait"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        no_inst(module, "still has a fence", |function, inst| is_fence(function.op(inst)))
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let fences = find(module, is_fence);
        if fences.is_empty() {
            return Ok(Changed::No);
        }
        let signals = signals_by_function(module);
        let mut for_all_barriers = Fences::default();
        for (func, inst) in fences {
            let function = &mut module.funcs[func];
            let Op::MemoryBarrier(fence) = function.op(inst) else { continue };
            let barrier = barrier_beside(function, inst);
            let orders_device = !fence.within_workgroup && (fence.storage || fence.texture);
            let is_relied_on = match signals[func] {
                Signals::None => false,
                Signals::InWorkgroup => barrier.is_none(),
                Signals::AcrossDevice => barrier.is_none() || orders_device,
            };
            if is_relied_on {
                return Err(refusal(context.target, orders_device).at(function.inst_span(inst)));
            }
            match barrier {
                Some(barrier) => strengthen(function, barrier, fence),
                None => for_all_barriers = joined(for_all_barriers, fence),
            }
            function.remove(inst);
        }
        for (func, barrier) in find(module, is_workgroup_barrier) {
            strengthen(&mut module.funcs[func], barrier, for_all_barriers);
        }
        Ok(Changed::Yes)
    }
}

fn is_fence(op: Op) -> bool {
    matches!(op, Op::MemoryBarrier(_))
}

fn is_workgroup_barrier(op: Op) -> bool {
    matches!(op, Op::Barrier(fences) if fences != Fences::default().subgroup(true))
}

fn strengthen(function: &mut Function, barrier: Inst, more: Fences) {
    if let Op::Barrier(fences) = function.op(barrier) {
        function.set_op(barrier, Op::Barrier(joined(fences, more)));
    }
}

/// The workgroup barrier before or after a fence, with no access to memory between them.
fn barrier_beside(function: &Function, fence: Inst) -> Option<Inst> {
    const MAX_DISTANCE: usize = 16;
    let stands_between =
        |&inst: &Inst| function.op(inst).effects() != Effects::NONE && !is_fence(function.op(inst));
    [Function::next, Function::prev].into_iter().find_map(|step| {
        let nearby = std::iter::successors(step(function, fence), |&inst| step(function, inst));
        let neighbour = nearby.take(MAX_DISTANCE).find(stands_between);
        neighbour.filter(|&inst| is_workgroup_barrier(function.op(inst)))
    })
}

/// How far invocations can tell each other of their progress, other than by barriers.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Signals {
    #[default]
    None,
    InWorkgroup,
    AcrossDevice,
}

/// For each function, the signals of the entry points that reach it.
fn signals_by_function(module: &Module) -> SecondaryMap<Func, Signals> {
    let mut own = SecondaryMap::<Func, Signals>::new();
    for (func, function) in module.funcs.iter() {
        let of_insts = function.all_insts().map(|inst| signal_of(module, function, inst));
        own[func] = of_insts.max().unwrap_or_default();
    }
    let mut signals = own.clone();
    for entry in module.entry_points() {
        let reached = reachable(module, [entry]);
        let is_signal = |global| module.globals[global].coherent || module.globals[global].volatile;
        let of_entry = match globals_used(module, entry).iter().any(is_signal) {
            true => Signals::AcrossDevice,
            false => reached.iter().map(|func| own[func]).max().unwrap_or_default(),
        };
        reached.iter().for_each(|func| signals[func] = signals[func].max(of_entry));
    }
    signals
}

fn signal_of(module: &Module, function: &Function, inst: Inst) -> Signals {
    match function.op(inst) {
        Op::TextureAtomic(_) | Op::TextureAtomicFetch(_) => Signals::AcrossDevice,
        Op::AtomicLoad | Op::AtomicStore | Op::Atomic(_) | Op::AtomicCompareExchange => {
            match space_of(module, function, function.args(inst)[0]) {
                Some(Space::Workgroup) => Signals::InWorkgroup,
                _ => Signals::AcrossDevice,
            }
        }
        _ => Signals::None,
    }
}

fn refusal(target: Target, orders_device: bool) -> Diagnostic {
    let what = if orders_device { "between workgroups" } else { "without a barrier" };
    let message = format!(
        "{target} output cannot order memory {what}, and an atomic or a coherent resource may rely on this fence"
    );
    Diagnostic::error("unsupported", message).with_help(
        "write SPIR-V, HLSL or GLSL; or, if only one workgroup shares the data, use `groupMemoryBarrier(); barrier();`",
    )
}
