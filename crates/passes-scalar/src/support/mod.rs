//! What the passes of this crate share: the loop over functions, side tables and small edits.

mod table;

use std::convert::Infallible;

use bumpalo::Bump;
use ir_core::{
    Changed, Diagnostic, Func, Function, Inst, Module, Op, OrInternal, Position, Type, Value,
};
use smallvec::SmallVec;
pub(crate) use table::Table;

/// Operands copied out of a function, so that it can be edited.
pub(crate) type Values = SmallVec<[Value; 8]>;

/// Rewrites each function that may hold a `wanted` operation, with fresh scratch memory.
/// `rewrite` says whether it changed anything.
pub(crate) fn rewrite_functions(
    module: &mut Module,
    wanted: impl Fn(Op) -> bool,
    mut rewrite: impl FnMut(&mut Module, Func, &Bump) -> bool,
) -> Changed {
    let infallible = |module: &mut Module, func, scratch: &Bump| Ok(rewrite(module, func, scratch));
    let Ok::<_, Infallible>(changed) = try_rewrite_functions(module, wanted, infallible);
    changed
}

/// As [`rewrite_functions`], stopping at the first error.
pub(crate) fn try_rewrite_functions<E>(
    module: &mut Module,
    wanted: impl Fn(Op) -> bool,
    mut rewrite: impl FnMut(&mut Module, Func, &Bump) -> Result<bool, E>,
) -> Result<Changed, E> {
    let (mut scratch, mut changed) = (Bump::new(), false);
    for func in module.funcs.keys() {
        if module.funcs[func].may_contain(&wanted) {
            scratch.reset();
            changed |= rewrite(module, func, &scratch)?;
            module.funcs[func].resolve_aliases();
        }
    }
    Ok(changed.into())
}

/// Real code settles in two or three rounds. One that needs a round for each of its variables would
/// take quadratic time.
pub(crate) const MAX_ROUNDS: usize = 32;

/// Repeats a step until it changes nothing, and says whether it ever did.
pub(crate) fn until_stable(mut step: impl FnMut() -> bool) -> bool {
    (0..MAX_ROUNDS).take_while(|_| step()).count() > 0
}

/// Adds an instruction with one result before another, which lends its span.
pub(crate) fn insert_before(
    function: &mut Function,
    anchor: Inst,
    op: Op,
    args: &[Value],
    ty: Type,
) -> Value {
    let inst = function.create_inst(op, args, &[], function.inst_span(anchor));
    function.insert(inst, Position::Before(anchor));
    function.add_result(inst, ty)
}

/// The constant index that a value is.
pub(crate) fn as_index(module: &Module, function: &Function, index: Value) -> Option<u32> {
    u32::try_from(function.as_int(&module.consts, index)?).ok()
}

/// The type of the part that an index picks. Only a struct looks at it, and has a constant.
pub(crate) fn part_type(
    module: &Module,
    function: &Function,
    whole: Type,
    index: Value,
) -> Option<Type> {
    module.types.part(whole, as_index(module, function, index).unwrap_or(0))
}

/// Picks a part of a value before `anchor`, one level at a time so that levels can be shared.
pub(crate) fn extract_before(
    module: &mut Module,
    func: Func,
    anchor: Inst,
    whole: Value,
    path: &[Value],
) -> Result<Value, Diagnostic> {
    path.iter().try_fold(whole, |whole, &index| {
        let function = &module.funcs[func];
        let ty = part_type(module, function, function.ty(whole), index).or_internal("a part")?;
        Ok(insert_before(&mut module.funcs[func], anchor, Op::Access, &[whole, index], ty))
    })
}
