//! Has the invocations of a workgroup zero its memory together, before they do anything else.
//!
//! Arrays are flattened, and the elements dealt out in turn, so no invocation stores more than its
//! share. The variables are `uninitialized` afterwards, and a writer adds nothing for them.
//!
//! ```before
//! global @tile: array<array<f32, 8>, 8> workgroup
//! func @main() compute(64, 1, 1) {
//! ```
//! ```after
//! global @tile: array<array<f32, 8>, 8> workgroup uninitialized
//! func @main(%local_index: u32 builtin(local_invocation_index)) compute(64, 1, 1) {
//!   %0: u32 = div %local_index, 8u
//!   %1: u32 = rem %local_index, 8u
//!   %2: ptr<workgroup, f32> = access @tile, %0, %1
//!   store %2, 0.0f
//!   barrier.workgroup
//! ```

use std::collections::BTreeMap;

use ir_analysis::resources::globals_used;
use ir_builder::Builder;
use ir_core::{
    ArrayLen, Builtin, Changed, Diagnostic, Dimension, Fences, ForMode, Global, GlobalData, Io,
    Module, Op, Override, Pass, PassContext, Position, Space, Stage, Type, TypeData, Value,
};

/// A struct up to this size is stored whole.
const MAX_WHOLE_BYTES: u32 = 64;

/// Past this many stores in an entry point, a larger one is too: nested structs can multiply them.
const MAX_STORES: usize = 4096;

/// Leaves no workgroup variable that starts as zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct ZeroWorkgroupMemory;

impl Pass for ZeroWorkgroupMemory {
    fn name(&self) -> &'static str {
        "zero-workgroup-memory"
    }

    fn summary(&self) -> &'static str {
        "workgroup memory that must start as zero is zeroed by all of the invocations together"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let is_zeroed = |data: &GlobalData| data.space == Space::Workgroup && !data.uninitialized;
        if !module.globals.values().any(is_zeroed) || module.entry_points().next().is_none() {
            return Ok(Changed::No);
        }
        for func in module.entry_points().collect::<Vec<_>>() {
            let entry = module.funcs[func].entry.clone();
            let Some(entry) = entry.filter(|entry| entry.stage == Stage::Compute) else { continue };
            let mut plan = Plan::default();
            for global in globals_used(module, func).iter() {
                if is_zeroed(&module.globals[global]) {
                    let whole = Part { global, path: Vec::new(), ty: module.globals[global].ty };
                    plan.add(module, whole, Count { factor: None, times: 1 })?;
                }
            }
            if plan.stores > 0 {
                let start = Position::Start(module.funcs[func].body());
                let b = &mut Builder::new(module, func, start);
                b.span = b.function().span;
                plan.write(b, entry.workgroup_size)?;
            }
        }
        let shared = module.globals.values_mut().filter(|data| data.space == Space::Workgroup);
        shared.for_each(|data| data.uninitialized = true);
        Ok(Changed::Yes)
    }
}

/// How many of something there are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Count {
    factor: Option<Override>,
    times: u32,
}

#[derive(Clone, Copy)]
enum Step {
    Member(u32),
    /// Into each element of an array. The length of an outermost array is not needed.
    Element(u32),
}

/// What one store zeroes, in every element of the arrays on the way to it.
#[derive(Clone)]
struct Part {
    global: Global,
    path: Vec<Step>,
    ty: Type,
}

#[derive(Default)]
struct Plan {
    /// Parts that are there equally often share a loop.
    parts: BTreeMap<Count, Vec<Part>>,
    stores: usize,
}

impl Plan {
    fn add(&mut self, module: &Module, part: Part, count: Count) -> Result<(), Diagnostic> {
        let (types, ty) = (&module.types, part.ty);
        let inner = |step, ty| Part { path: [&part.path[..], &[step]].concat(), ty, ..part };
        let is_full = self.stores >= MAX_STORES;
        let is_whole = types.is_constructible(ty) && (is_full || types.size(ty) <= MAX_WHOLE_BYTES);
        match &types[ty] {
            TypeData::Array(array) => {
                let (factor, len) = match array.len {
                    ArrayLen::Fixed(len) => (count.factor, len),
                    ArrayLen::Override(which) => (Some(which), 1),
                    _ => return Ok(()),
                };
                let count = Count { factor, times: count.times.saturating_mul(len) };
                self.add(module, inner(Step::Element(len), array.element), count)
            }
            TypeData::Struct(_) if is_full && !is_whole => {
                let message = format!("workgroup memory has over {MAX_STORES} separate parts");
                Err(Diagnostic::error("too-large", message).at(module.globals[part.global].span))
            }
            TypeData::Struct(data) if !is_whole => {
                let mut members = (0..).zip(&data.members);
                members.try_for_each(|(at, it)| {
                    self.add(module, inner(Step::Member(at), it.ty), count)
                })
            }
            _ => {
                self.stores += 1;
                self.parts.entry(count).or_default().push(part);
                Ok(())
            }
        }
    }

    fn write(&self, b: &mut Builder<'_>, size: [Dimension; 3]) -> Result<(), Diagnostic> {
        let (me, invocations) = (local_index(b)?, invocation_count(b, size)?);
        for (count, parts) in &self.parts {
            let mut total = b.u32(count.times);
            if let Some(which) = count.factor {
                total = times_override(b, total, which)?;
            }
            let zero =
                |b: &mut Builder<'_>, index| parts.iter().try_for_each(|it| it.zero(b, index));
            deal_out(b, me, [total, invocations], zero)?;
        }
        b.emit(Op::Barrier(Fences::default().workgroup(true)), &[]).map(drop)
    }
}

/// Has each index below `total` visited by one of the invocations.
fn deal_out(
    b: &mut Builder<'_>,
    me: Value,
    [total, invocations]: [Value; 2],
    visit: impl Fn(&mut Builder<'_>, Value) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let known = number(b, total).zip(number(b, invocations));
    let visit_if_below = |b: &mut Builder<'_>, index| match known {
        Some((total, invocations)) if total.is_multiple_of(invocations) => visit(b, index),
        _ => {
            let is_below = b.op(Op::Lt, &[index, total])?;
            b.if_then(is_below, |b| visit(b, index))
        }
    };
    let turns = match known {
        Some((total, invocations)) if total <= invocations => return visit_if_below(b, me),
        Some((total, invocations)) => b.u32(total.div_ceil(invocations)),
        None => {
            let (whole_turns, one) = (b.op(Op::Div, &[total, invocations])?, b.u32(1));
            b.op(Op::Add, &[whole_turns, one])?
        }
    };
    let range = [b.u32(0), turns];
    let turn = |b: &mut Builder<'_>, turn, _: &[Value]| {
        let first = b.op(Op::Mul, &[turn, invocations])?;
        let index = b.op(Op::Add, &[first, me])?;
        visit_if_below(b, index).map(|()| Vec::new())
    };
    b.for_range(ForMode::default(), range, &[], turn).map(drop)
}

impl Part {
    /// Zeroes the one of its copies that has this index.
    fn zero(&self, b: &mut Builder<'_>, mut index: Value) -> Result<(), Diagnostic> {
        let outermost = self.path.iter().position(|step| matches!(step, Step::Element(_)));
        let mut indices = Vec::new();
        for (at, &step) in self.path.iter().enumerate().rev() {
            indices.push(match step {
                Step::Member(member) => b.u32(member),
                Step::Element(_) if Some(at) == outermost => index,
                Step::Element(len) => {
                    let operands = [index, b.u32(len)];
                    index = b.op(Op::Div, &operands)?;
                    b.op(Op::Rem, &operands)?
                }
            });
        }
        indices.reverse();
        let variable = b.global(self.global);
        let pointer = b.access(variable, &indices)?;
        let (store, zero) = match b.module.types[self.ty] {
            TypeData::Atomic(scalar) => (Op::AtomicStore, b.number(scalar, 0)),
            _ => (Op::Store, b.zero(self.ty)),
        };
        b.emit(store, &[pointer, zero]).map(drop)
    }
}

fn number(b: &Builder<'_>, value: Value) -> Option<u32> {
    b.function().as_int(&b.module.consts, value).and_then(|number| number.try_into().ok())
}

fn times_override(b: &mut Builder<'_>, count: Value, which: Override) -> Result<Value, Diagnostic> {
    let factor = b.module.override_value(b.func(), which);
    let factor = b.convert(factor, Type::U32)?;
    if number(b, count) == Some(1) { Ok(factor) } else { b.op(Op::Mul, &[factor, count]) }
}

fn invocation_count(b: &mut Builder<'_>, size: [Dimension; 3]) -> Result<Value, Diagnostic> {
    let fixed = |axis| if let Dimension::Fixed(count) = axis { count } else { 1 };
    let count = b.u32(size.into_iter().map(fixed).fold(1, u32::saturating_mul));
    size.into_iter().try_fold(count, |count, axis| match axis {
        Dimension::Override(which) => times_override(b, count, which),
        Dimension::Fixed(_) => Ok(count),
    })
}

/// The entry point's own input, or else a new one.
fn local_index(b: &mut Builder<'_>) -> Result<Value, Diagnostic> {
    let wanted = Some(Io::Builtin(Builtin::LocalInvocationIndex));
    for param in b.function().params().to_vec() {
        let members = b.module.types.as_struct(b.ty(param)).map_or(&[][..], |data| &data.members);
        let index = match members.iter().position(|member| member.io == wanted) {
            Some(member) => b.part(param, member as u32)?,
            None if b.function().param(param).io == wanted => param,
            None => continue,
        };
        return b.convert(index, Type::U32);
    }
    let param = b.param("local_index", Type::U32);
    b.function_mut().param_mut(param).io = wanted;
    Ok(param)
}
