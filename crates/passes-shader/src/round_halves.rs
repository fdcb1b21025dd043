//! Rounds to `f16` in integer arithmetic, where the target cannot be told how to round.
//!
//! A GPU's conversion may round toward zero. This gives it a number that an `f16` holds exactly.
//! SPIR-V can state the rounding of a number that is only stored, so it runs after the clean-up,
//! which may find other uses for one.
//!
//! ```before
//! %half: f16 = round_to_f16 %x
//! ```
//! ```after
//! %bits: u32 = bitcast %x
//! ...
//! %half: f16 = convert %exact
//! ```

use ir_analysis::operands::is_only_stored;
use ir_analysis::uses::Users;
use ir_builder::Builder;
use ir_core::{
    Changed, Diagnostic, Module, Op, OrInternal, Pass, PassContext, Scalar, Target, Type, Value,
};

use crate::support::{splat, with_number};

/// Leaves only the `round_to_f16` instructions that the target can say.
#[derive(Clone, Copy, Debug, Default)]
pub struct RoundHalves;

impl Pass for RoundHalves {
    fn name(&self) -> &'static str {
        "round-halves"
    }

    fn summary(&self) -> &'static str {
        "rounding to the nearest f16 is written out, where the target cannot be told to do it"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let mut changed = Changed::No;
        for func in module.funcs.keys() {
            let function = &module.funcs[func];
            if !function.may_contain(|op| op == Op::RoundToF16) {
                continue;
            }
            let users = Users::of(function);
            let can_be_said = |inst| {
                context.capabilities().has_rounding_mode
                    && is_only_stored(module, function, &users, function.results(inst)[0])
            };
            let is_lacking = |&inst: &_| function.op(inst) == Op::RoundToF16 && !can_be_said(inst);
            for inst in function.all_insts().filter(is_lacking).collect::<Vec<_>>() {
                let b = &mut Builder::before(module, func, inst);
                let exact = nearest_half(b, b.function().args(inst)[0], context.target)?;
                b.function_mut().args_mut(inst)[0] = exact;
                b.function_mut().set_op(inst, Op::Convert);
                changed = Changed::Yes;
            }
        }
        Ok(changed)
    }
}

/// The `f32` that equals the nearest `f16`.
fn nearest_half(b: &mut Builder<'_>, x: Value, target: Target) -> Result<Value, Diagnostic> {
    let bits_of = |number: f32| f64::from(number.to_bits());
    let (infinity, dropped) = (bits_of(f32::INFINITY), 13.0);
    let (scalar, lanes) = b.ty(x).shape().or_internal("floats to round")?;
    if scalar != Scalar::F32 {
        let message = format!("{target} output cannot round this {scalar} to the nearest f16");
        let help = "convert it to f32 first";
        return Err(Diagnostic::error("unsupported", message).at(b.span).with_help(help));
    }
    let (floats, words) = (b.ty(x), Type::vector(Scalar::U32, lanes));
    let bits = b.typed(Op::Bitcast, &[x], words)?;
    let size = with_number(b, Op::And, bits, i32::MAX.into())?;

    // Half a unit, less one if the last bit that stays is even, carries into that bit.
    let last = with_number(b, Op::Shr, size, dropped)?;
    let is_odd = with_number(b, Op::And, last, 1.0)?;
    let raised = with_number(b, Op::Add, size, 0xfff.into())?;
    let raised = b.op(Op::Add, &[raised, is_odd])?;
    let normal = with_number(b, Op::And, raised, (!0x1fff_u32).into())?;
    let overflows = with_number(b, Op::Ge, normal, bits_of(65536.0))?;
    let infinite = splat(b, words, infinity)?;
    let normal = b.op(Op::Select, &[overflows, infinite, normal])?;

    // Below 2^-14, the `f16` numbers are the multiples of 2^-24.
    let magnitude = b.typed(Op::Bitcast, &[size], floats)?;
    let units = with_number(b, Op::Mul, magnitude, 2f64.powi(24))?;
    let units = b.op(Op::Round, &[units])?;
    let subnormal = with_number(b, Op::Mul, units, 2f64.powi(-24))?;
    let subnormal = b.typed(Op::Bitcast, &[subnormal], words)?;
    let is_subnormal = with_number(b, Op::Lt, size, bits_of(2f32.powi(-14)))?;
    let rounded = b.op(Op::Select, &[is_subnormal, subnormal, normal])?;

    let is_nan = with_number(b, Op::Gt, size, infinity)?;
    let rounded = b.op(Op::Select, &[is_nan, size, rounded])?;
    let sign = b.op(Op::Xor, &[bits, size])?;
    let signed = b.op(Op::Or, &[rounded, sign])?;
    b.typed(Op::Bitcast, &[signed], floats)
}
