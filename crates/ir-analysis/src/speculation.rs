//! What may be speculated: run where the program would not have run it.
//!
//! Hoisting out of a loop that may not run, and turning a branch into a `select`, both do that.
//! Having no effects is not enough: an `access` has none, but the branch around it may be all that
//! keeps its index in bounds.

use ir_core::{Function, Guard, Inst, Module, Op, Scalar, Space, TypeData, Value, ValueDef};

use crate::aliasing::{Place, space_of};
use crate::operands::is_safe_divisor;

/// Whether an instruction can neither fail nor be observed, whatever its operands hold.
///
/// That says nothing of its cost. A `load` may give another value in another place, unless
/// [`Writes`](crate::writes::Writes) rules that out, and a `position` cannot leave its stage.
pub fn may_speculate(module: &Module, function: &Function, inst: Inst) -> bool {
    let args = function.args(inst);
    match function.op(inst) {
        Op::Access => stays_in_bounds(module, function, args),
        Op::Load => is_always_readable(module, function, args[0]),
        Op::Position(_) => true,
        // The IR gives a zero divisor a meaning, but a target need not be made to.
        Op::Div | Op::Rem => {
            let is_int = function.ty(args[1]).shape().is_some_and(|(scalar, _)| scalar.is_int());
            !is_int || is_safe_divisor(module, function, args[1])
        }
        Op::Convert if !module.guards(Guard::Conversions) => {
            let is = |value, kind: fn(_) -> bool| {
                function.ty(value).shape().is_some_and(|it| kind(it.0))
            };
            !(is(args[0], Scalar::is_float) && is(function.results(inst)[0], Scalar::is_int))
        }
        // These ask about a resource, or a level, that may not be there.
        Op::ArrayLength => !Place::behind(function, args[0]).is_in_binding_array(module, function),
        Op::TextureSize | Op::TextureLevels | Op::TextureLayers | Op::TextureSamples => false,
        op => op.effects().is_pure(),
    }
}

/// Whether a pointer is surely in bounds, in memory that no other invocation writes.
pub fn is_always_readable(module: &Module, function: &Function, pointer: Value) -> bool {
    let place = Place::behind(function, pointer);
    !matches!(space_of(module, function, pointer), Some(Space::Storage | Space::Workgroup))
        && !matches!(function.def(place.root()), ValueDef::Param(_))
        && place.is_surely_in_bounds(module, function)
}

/// A constant index may be out of bounds too, under the very condition that keeps it from running.
fn stays_in_bounds(module: &Module, function: &Function, args: &[Value]) -> bool {
    let (types, whole) = (&module.types, module.types.content(function.ty(args[0])));
    let part = |ty, &index: &Value| {
        let index = u32::try_from(function.as_int(&module.consts, index)?).ok()?;
        types.part(ty, index).filter(|_| Some(index) < types.part_count(ty))
    };
    // The host may leave elements of a binding array unbound.
    !matches!(types[whole], TypeData::BindingArray(..))
        && args[1..].iter().try_fold(whole, part).is_some()
}
