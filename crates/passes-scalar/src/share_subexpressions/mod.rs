//! Computes each value once.
//!
//! An instruction goes if an equal one stands earlier in its region or in one around it. A load
//! also needs that nothing between the two may write its memory. Convergent operations, atomics
//! and texture reads are never shared, and no field access is shared between stages.
//!
//! For a GPU's binary forms, a cheap computation that repeats one in a branch that has ended is
//! shared too: the first moves out in front of its branch. Both have the same operands, so those
//! are defined further out still. It stays if a loop begins in between, through which its value
//! would hold a register.
//!
//! ```text
//! %a: f32 = load %p                          %a: f32 = load %p
//! %b: f32 = load %p                    =>    %c: f32 = mul %a, %a
//! %c: f32 = mul %a, %b
//! ```

mod seen;

use bumpalo::Bump;
use ir_analysis::aliasing::{is_volatile, space_of};
use ir_analysis::effects::CallSummaries;
use ir_analysis::regions::OpenRegions;
use ir_analysis::speculation::may_speculate;
use ir_analysis::writes::Writes;
use ir_core::{
    Changed, Diagnostic, Event, ExternalEffects, Func, Function, Inst, Module, Op, Pass,
    PassContext, Position, Region, Space, Target, Walk,
};
use rustc_hash::FxHashSet;
use seen::Seen;

use crate::support::{Values, rewrite_functions};

/// Leaves no instruction that repeats a visible one.
#[derive(Clone, Copy, Debug, Default)]
pub struct ShareSubexpressions;

impl Pass for ShareSubexpressions {
    fn name(&self) -> &'static str {
        "share-subexpressions"
    }

    fn summary(&self) -> &'static str {
        "no computation or load repeats one whose value is still at hand"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let mut calls = CallSummaries::new();
        Ok(rewrite_functions(module, is_shareable, |module, func, scratch| {
            share(module, func, context.target, &mut calls, scratch)
        }))
    }
}

fn is_load(op: Op) -> bool {
    matches!(op, Op::Load | Op::LoadAt | Op::FieldLoad(_))
}

fn is_shareable(op: Op) -> bool {
    op.effects().is_pure()
        || is_load(op)
        || matches!(op, Op::Position(_) | Op::CallExternal(_, ExternalEffects::Pure))
}

fn share(
    module: &mut Module,
    func: Func,
    target: Target,
    calls: &mut CallSummaries,
    scratch: &Bump,
) -> bool {
    let is_source_text = target.is_shader_text();
    let hoists = target.is_gpu() && !is_source_text;
    let mut seen = Seen::new(&module.funcs[func], scratch);
    let (mut open, mut writes, mut changed) = (OpenRegions::default(), None, false);
    let mut since_last_loop = FxHashSet::default();
    let mut walk = Walk::new(module.funcs[func].body());
    while let Some(event) = walk.next(&module.funcs[func]) {
        let function = &mut module.funcs[func];
        let inst = match event {
            Event::Inst(inst) if is_shareable(function.op(inst)) => inst,
            Event::Inst(inst) if hoists => {
                match function.op(inst) {
                    Op::If | Op::Switch => _ = since_last_loop.insert(inst),
                    Op::Loop | Op::For(_) => since_last_loop = FxHashSet::default(),
                    _ => {}
                }
                continue;
            }
            // What a computation holds beside its intervals serves their bounds alone.
            Event::Enter(region)
                if !is_in(function, region, |op| matches!(op, Op::Computation(_))) =>
            {
                open.enter(region);
                continue;
            }
            Event::Leave(region) => {
                open.leave(region);
                continue;
            }
            _ => continue,
        };
        function.resolve_args(inst);
        let function = &module.funcs[func];
        if is_source_text && is_only_a_name(module, function, inst) {
            continue;
        }
        let slot = seen.slot(function, inst);
        if let Some(earlier) = slot.get().filter(|&it| hoists && !open.sees(function, it))
            && is_cheap(function.op(inst))
            && may_speculate(module, function, inst)
            && let Some(branch) = outermost_ended(function, &open, earlier)
            && since_last_loop.contains(&branch)
        {
            module.funcs[func].insert(earlier, Position::Before(branch));
        }
        let function = &module.funcs[func];
        let is_visible = |&earlier: &Inst| open.sees(function, earlier);
        let earlier = slot.get().filter(is_visible).filter(|&earlier| {
            !is_load(function.op(inst))
                || reads_the_same(module, function, [earlier, inst], &mut writes, calls)
        });
        match earlier {
            Some(earlier) => {
                let values: Values = function.results(earlier).into();
                module.funcs[func].replace_inst(inst, &values);
                changed = true;
            }
            None => slot.set(inst),
        }
    }
    changed
}

/// Whether it costs little to run an operation in vain.
fn is_cheap(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Sub | Mul | And | Or | Xor | Shl | Shr | Min | Max | Bitcast)
        || matches!(op, Access | Construct | Swizzle(_) | ArrayLength)
}

/// The outermost branch or loop around an instruction whose region the walk has left.
fn outermost_ended(function: &Function, open: &OpenRegions, inst: Inst) -> Option<Inst> {
    let is_plain =
        |&owner: &Inst| matches!(function.op(owner), Op::If | Op::Switch | Op::Loop | Op::For(_));
    function.ancestors(inst).take_while(is_plain).find(|&owner| open.sees(function, owner))
}

/// Whether an instruction reads as the name of a variable, which a shared value would only hide.
fn is_only_a_name(module: &Module, function: &Function, inst: Inst) -> bool {
    function.op(inst) == Op::Load
        && space_of(module, function, function.args(inst)[0]) == Some(Space::Function)
}

fn is_in(function: &Function, region: Region, wanted: impl Fn(Op) -> bool) -> bool {
    function.owner(region).is_some_and(|owner| wanted(function.op(owner)))
}

fn reads_the_same(
    module: &Module,
    function: &Function,
    [earlier, later]: [Inst; 2],
    writes: &mut Option<Writes>,
    calls: &mut CallSummaries,
) -> bool {
    let source = function.args(later)[0];
    if matches!(space_of(module, function, source), Some(Space::Uniform | Space::Immediate)) {
        return true;
    }
    let stage = |inst| function.ancestors(inst).find(|&owner| function.op(owner) == Op::Stage);
    !is_volatile(module, function, source)
        && (!matches!(function.op(later), Op::FieldLoad(_)) || stage(earlier) == stage(later))
        && !writes
            .get_or_insert_with(|| Writes::of(module, function, calls))
            .may_change(module, function, earlier, later)
}
