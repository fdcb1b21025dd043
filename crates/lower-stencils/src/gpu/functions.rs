//! The functions of stencil languages that a shader spells with others.

use ir_builder::Builder;
use ir_core::{Diagnostic, Func, Inst, Module, Op, OrInternal, Value};

pub(super) fn expand(module: &mut Module, func: Func) -> Result<(), Diagnostic> {
    let function = &module.funcs[func];
    let is_missing =
        |&inst: &Inst| matches!(function.op(inst), Op::Log10 | Op::Cbrt | Op::RoundAway);
    for inst in function.all_insts().filter(is_missing).collect::<Vec<_>>() {
        let b = &mut Builder::before(module, func, inst);
        let value = spell(b, b.function().op(inst), b.function().args(inst)[0])?;
        b.function_mut().replace_inst(inst, &[value]);
    }
    module.funcs[func].resolve_aliases();
    Ok(())
}

fn spell(b: &mut Builder<'_>, op: Op, x: Value) -> Result<Value, Diagnostic> {
    let (scalar, lanes) = b.ty(x).shape().or_internal("the operand is a number or a vector")?;
    let number = |b: &mut Builder<'_>, value| {
        let lane = b.module.consts.scalar(scalar, scalar.float_bits(value));
        let all = b.module.consts.splat(lane, lanes);
        b.constant(all)
    };
    match op {
        Op::Log10 => {
            let args = [b.op(Op::Log2, &[x])?, number(b, std::f64::consts::LOG10_2)];
            b.op(Op::Mul, &args)
        }
        Op::Cbrt => {
            // A GPU's `pow` takes no negative base.
            let args = [b.op(Op::Abs, &[x])?, number(b, 1.0 / 3.0)];
            let args = [b.op(Op::Sign, &[x])?, b.op(Op::Pow, &args)?];
            b.op(Op::Mul, &args)
        }
        _ => {
            let (whole, sign) = (b.op(Op::Trunc, &[x])?, b.op(Op::Sign, &[x])?);
            let fraction = b.op(Op::Sub, &[x, whole])?;
            let args = [b.op(Op::Abs, &[fraction])?, number(b, 0.5)];
            let args = [b.op(Op::Ge, &args)?, b.op(Op::Add, &[whole, sign])?, whole];
            b.op(Op::Select, &args)
        }
    }
}
