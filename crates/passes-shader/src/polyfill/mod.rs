//! Writes out the built-in functions that a target lacks, or has with another meaning at an edge.
//!
//! Each formula is the interpreter's, operation for operation, so the bits stay.
//!
//! ```before
//! %ramp: f32 = smoothstep %low, %high, %x
//! ```
//! ```after
//! %0: f32 = sub %x, %low
//! %1: f32 = sub %high, %low
//! %2: f32 = div %0, %1
//! %t: f32 = saturate %2
//! ...
//! ```

mod inverse;
mod packing;
mod products;
mod votes;

use ir_analysis::operands::constant_lanes;
use ir_builder::Builder;
use ir_core::{
    Capabilities, Changed, Diagnostic, Feature, Function, Guard, Inst, Level, Module, Op, Pass,
    PassContext, Sample, Scalar, Value,
};

use crate::support::{find, splat, with_number};

/// Leaves only the built-in functions that the target computes as the IR does.
#[derive(Clone, Copy, Debug, Default)]
pub struct PolyfillBuiltins;

impl Pass for PolyfillBuiltins {
    fn name(&self) -> &'static str {
        "polyfill-builtins"
    }

    fn summary(&self) -> &'static str {
        "a built-in function that the target lacks, or gets wrong at an edge, is written out"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let can = context.capabilities();
        let mut lacking = find(module, |op| may_be_lacking(op, can));
        lacking.retain(|&(func, inst)| !is_harmless(module, &module.funcs[func], inst));

        if lacking.is_empty() {
            return Ok(Changed::No);
        }
        let mut inverses = inverse::Helpers::default();
        for &(func, inst) in &lacking {
            module.funcs[func].resolve_args(inst);
            let b = &mut Builder::before(module, func, inst);
            let (op, args) = (b.function().op(inst), b.function().args(inst).to_vec());
            let value = match op {
                // naga's GLSL takes the absolute value of an unsigned number as signed.
                Op::Abs => args[0],
                Op::Smoothstep => smoothstep(b, args[0], args[1], args[2])?,
                Op::Inverse => inverses.invert(b, args[0])?,
                Op::MulHigh => products::mul_high(b, [args[0], args[1]])?,
                Op::SubgroupElect => votes::elect(b)?,
                Op::SubgroupAllEqual => votes::all_equal(b, args[0])?,
                Op::TextureSample(kind) => sample_at_level_zero(b, kind, args)?,
                _ => packing::write_out(b, op, &args)?,
            };
            b.function_mut().replace_inst(inst, &[value]);
        }
        lacking.iter().for_each(|&(func, _)| module.funcs[func].resolve_aliases());
        Ok(Changed::Yes)
    }
}

fn may_be_lacking(op: Op, can: &Capabilities) -> bool {
    match op {
        Op::Abs => true,
        Op::Smoothstep => !can.has_reversed_smoothstep,
        Op::Inverse => !can.has_inverse,
        Op::MulHigh => !can.has_mul_high,
        Op::SubgroupElect | Op::SubgroupAllEqual => !can.has(Feature::SubgroupVotes),
        _ if packing::is_packing(op) => !can.has_exact_packing,
        // The other kinds have no form that takes a level.
        Op::TextureSample(kind) if kind.level == Level::Zero => {
            !(can.has_level_zero || kind.compare || kind.gather.is_some() || kind.clamp_to_edge)
        }
        _ => false,
    }
}

/// Whether these operands keep an instruction away from the edge at which targets differ.
fn is_harmless(module: &Module, function: &Function, inst: Inst) -> bool {
    let args = function.args(inst);
    match function.op(inst) {
        Op::Abs => !function.ty(args[0]).shape().is_some_and(|(scalar, _)| scalar.is_unsigned()),
        Op::Smoothstep if !module.guards(Guard::Builtins) => true,
        Op::Smoothstep => {
            let [low, high] = [0, 1].map(|edge| constant_lanes(module, function, args[edge]));
            low.zip(high).is_some_and(|((scalar, low), (_, high))| {
                low.zip(high).all(|(low, high)| scalar.float_value(low) < scalar.float_value(high))
            })
        }
        _ => false,
    }
}

fn smoothstep(b: &mut Builder<'_>, low: Value, high: Value, x: Value) -> Result<Value, Diagnostic> {
    let (gone, width) = (b.op(Op::Sub, &[x, low])?, b.op(Op::Sub, &[high, low])?);
    let ratio = b.op(Op::Div, &[gone, width])?;
    let t = b.op(Op::Saturate, &[ratio])?;
    let (square, twice) = (b.op(Op::Mul, &[t, t])?, with_number(b, Op::Mul, t, 2.0)?);
    let three = splat(b, b.ty(t), 3.0)?;
    let slope = b.op(Op::Sub, &[three, twice])?;
    b.op(Op::Mul, &[square, slope])
}

fn sample_at_level_zero(
    b: &mut Builder<'_>,
    mut kind: Sample,
    mut args: Vec<Value>,
) -> Result<Value, Diagnostic> {
    args.insert(args.len() - usize::from(kind.offset), b.float(Scalar::F32, 0.0));
    kind.level = Level::Exact;
    b.op(Op::TextureSample(kind), &args)
}
