//! Moves long arrays into and out of buffers element by element.
//!
//! Some writers and compilers spell out a whole load or store, so that their code grows with the
//! array. A value that is only stored again goes straight from one place to the other.
//!
//! ```before
//! %all: array<f32, 4096> = load @from
//! store @to, %all
//! ```
//! ```after
//! for 0u, 4096u (%i: u32) {
//!   %0: ptr<storage, f32, read> = access @from, %i
//!   %1: ptr<storage, f32> = access @to, %i
//!   %2: f32 = load %0
//!   store %1, %2
//! }
//! ```

use ir_analysis::aliasing::{root_of, space_of};
use ir_analysis::uses::Users;
use ir_builder::Builder;
use ir_core::{
    Changed, ConstData, Diagnostic, Function, Inst, Module, Op, Pass, PassContext, Space, Type,
    Types, Value, ValueDef,
};

use crate::support::find;

/// A type with an array is moved whole up to this many bytes.
const MAX_WHOLE_BYTES: u32 = 256;
/// How far from a load its store is looked for.
const LOOKAHEAD: usize = 32;

/// Leaves no load from a buffer, and no store to one, of more than 256 bytes that holds an array.
#[derive(Clone, Copy, Debug, Default)]
pub struct CopyArraysInLoops;

impl Pass for CopyArraysInLoops {
    fn name(&self) -> &'static str {
        "copy-arrays-in-loops"
    }

    fn summary(&self) -> &'static str {
        "a long array is loaded from a buffer, or stored to one, in a loop"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        if !module.types.iter().any(|ty| is_long(&module.types, ty)) {
            return Ok(Changed::No);
        }
        let mut moves = find(module, |op| matches!(op, Op::Load | Op::Store));
        moves.retain(|&(func, inst)| {
            let (function, types) = (&module.funcs[func], &module.types);
            let pointer = function.args(inst)[0];
            is_long(types, types.content(function.ty(pointer)))
                && space_of(module, function, pointer).is_some_and(Space::is_host_visible)
        });
        for of_function in moves.chunk_by(|a, b| a.0 == b.0) {
            let (func, users) = (of_function[0].0, Users::of(&module.funcs[of_function[0].0]));
            for &(_, inst) in of_function {
                let function = &module.funcs[func];
                match as_copy(module, function, &users, inst) {
                    _ if function.parent(inst).is_none() => {}
                    Some([load, store]) => {
                        copy_directly(&mut Builder::before(module, func, store), load, store)?
                    }
                    None => move_by_parts(&mut Builder::before(module, func, inst), inst)?,
                }
            }
            module.funcs[func].resolve_aliases();
        }
        Ok(Changed::from(!moves.is_empty()))
    }
}

fn is_long(types: &Types, ty: Type) -> bool {
    types.is_constructible(ty)
        && types.size(ty) > MAX_WHOLE_BYTES
        && (types.as_array(ty).is_some() || types.children(ty).any(|part| is_long(types, part)))
}

/// The load and the store that this is one of, if together they only copy, and may do so by parts.
fn as_copy(module: &Module, function: &Function, users: &Users, inst: Inst) -> Option<[Inst; 2]> {
    function.parent(inst)?;
    let value = function.first_result(inst).unwrap_or_else(|| function.args(inst)[1]);
    let load = function.def_inst(value).filter(|&it| function.op(it) == Op::Load)?;
    let &[store] = users.of_value(value) else { return None };
    let later = std::iter::successors(function.next(load), |&it| function.next(it));
    let only_reads = |op: Op| op == Op::Load || op.effects().is_pure() && !op.is_call();
    let next_effect = later.take(LOOKAHEAD).find(|&it| !only_reads(function.op(it)))?;
    // Two places of one type are the same or apart, unless they are in views of one buffer.
    let is_view = |access: Inst| {
        let root = function.def(root_of(function, function.args(access)[0]));
        matches!(root, ValueDef::Global(global) if module.globals[global].aliased)
    };
    let is_copy = next_effect == store && function.op(store) == Op::Store;
    (is_copy && !is_view(load) && !is_view(store)).then_some([load, store])
}

fn copy_directly(b: &mut Builder<'_>, load: Inst, store: Inst) -> Result<(), Diagnostic> {
    let (from, to) = (b.function().args(load)[0], b.function().args(store)[0]);
    copy(b, Source::Memory(from), to)?;
    b.function_mut().remove(store);
    b.function_mut().remove(load);
    Ok(())
}

fn move_by_parts(b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
    b.function_mut().resolve_args(inst);
    let pointer = b.function().args(inst)[0];
    if let Some(&value) = b.function().args(inst).get(1) {
        let constant = b.function().as_const(value).map(|it| &b.module.consts[it]);
        let is_zero = matches!(constant, Some(ConstData::Zero | ConstData::Undef));
        copy(b, if is_zero { Source::Zero } else { Source::Value(value) }, pointer)?;
        b.function_mut().remove(inst);
        return Ok(());
    }
    let whole = b.var(b.module.types.content(b.ty(pointer)), None)?;
    copy(b, Source::Memory(pointer), whole)?;
    let value = b.load(whole)?;
    b.function_mut().replace_inst(inst, &[value]);
    Ok(())
}

#[derive(Clone, Copy)]
enum Source {
    Memory(Value),
    Value(Value),
    Zero,
}

fn copy(b: &mut Builder<'_>, from: Source, to: Value) -> Result<(), Diagnostic> {
    let ty = b.module.types.content(b.ty(to));
    if !is_long(&b.module.types, ty) {
        let value = match from {
            Source::Memory(pointer) => b.load(pointer)?,
            Source::Value(value) => value,
            Source::Zero => b.zero(ty),
        };
        return b.store(to, value);
    }
    b.for_each_part(ty, |b, index| {
        let number = b.function().as_int(&b.module.consts, index);
        let members = b.module.types.as_struct(ty).map(|data| &data.members);
        if members.zip(number).is_some_and(|(members, at)| members[at as usize].filler) {
            return Ok(());
        }
        let part = match from {
            Source::Memory(pointer) => Source::Memory(b.access(pointer, &[index])?),
            Source::Value(value) => Source::Value(b.access(value, &[index])?),
            Source::Zero => Source::Zero,
        };
        let slot = b.access(to, &[index])?;
        copy(b, part, slot)
    })
}
