//! The types and functions that each shading language lacks.

use ir_analysis::calls;
use ir_core::{Diagnostic, Func, Module, Op, Scalar, Target, Type, TypeData, Types};
use rustc_hash::FxHashSet;

use super::unsupported;

fn has_function(op: Op, operand: Option<Scalar>, target: Target) -> bool {
    use Op::*;
    match op {
        Scratch => false,
        _ if target.capabilities().has_c_math => true,
        Erf | Erfc | Gamma => false,
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh
        | Atanh | Exp | Exp2 | Log | Log2 | Log10 | Pow | Cbrt | Radians | Degrees => {
            operand != Some(Scalar::F64)
        }
        _ => true,
    }
}

/// Refuses a type that is or holds a scalar which the target lacks.
pub(super) fn check_type(
    types: &Types,
    root: Type,
    target: Target,
    user: &str,
) -> Result<(), Diagnostic> {
    let (mut waiting, mut seen) = (vec![root], FxHashSet::default());
    while let Some(ty) = waiting.pop() {
        waiting.extend(types.children(ty).filter(|&child| seen.insert(child)));
        let scalar = match types[ty] {
            TypeData::Scalar(scalar) | TypeData::Vector(scalar, _) => scalar,
            TypeData::Matrix(matrix) => matrix.scalar,
            _ => continue,
        };
        if !target.capabilities().has_standard_scalar(scalar) {
            let narrow = if scalar.is_float() { "f32" } else { "i32" };
            let error = unsupported(format!("{target} output has no {scalar}, which {user} needs"));
            return Err(error.with_help(format!("use {narrow}, or another target")));
        }
    }
    Ok(())
}

/// Checks an entry point and all that it calls.
pub(super) fn check(module: &Module, entry: Func, target: Target) -> Result<(), Diagnostic> {
    if !target.is_gpu() {
        return Ok(());
    }
    let mut checked = FxHashSet::default();
    // The entry point is the newest function, and its faults come first.
    let reached: Vec<Func> = calls::reachable(module, [entry]).iter().collect();
    for function in reached.into_iter().rev().map(|func| &module.funcs[func]) {
        for inst in function.all_insts() {
            let (op, span) = (function.op(inst), function.inst_span(inst));
            let types = function
                .results(inst)
                .iter()
                .chain(function.args(inst))
                .map(|&value| function.ty(value));
            for ty in types.clone().filter(|&ty| checked.insert(ty)) {
                check_type(&module.types, ty, target, &format!("this `{op}`"))
                    .map_err(|error| error.at(span))?;
            }
            let scalar = types.clone().next().and_then(Type::shape).map(|shape| shape.0);
            if !has_function(op, scalar, target) {
                let of = scalar.map(|scalar| format!(" of {scalar}")).unwrap_or_default();
                return Err(unsupported(format!("{target} output has no `{op}`{of}")).at(span));
            }
        }
    }
    Ok(())
}
