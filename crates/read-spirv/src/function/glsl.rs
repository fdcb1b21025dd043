//! The extended instruction sets `GLSL.std.450` and `NonSemantic.DebugPrintf`.

use ir_core::{Op, Type, Value};
use spirv::GlslStd450Op as Gl;

use super::Translator;
use super::arithmetic::Sign::{self, Either, Signed, Unsigned};
use super::values::Values;
use crate::binary::Instruction;
use crate::declarations::{DEBUG_PRINTF, Declared, is_no};
use crate::error::{Result, unsupported};

/// The place of an `OpExtInst`'s first argument.
const FIRST: usize = 4;

/// The instructions that are one IR operation.
fn direct(op: Gl) -> Option<(Op, Sign)> {
    Some(match op {
        Gl::FAbs | Gl::SAbs => (Op::Abs, Signed),
        Gl::FSign | Gl::SSign => (Op::Sign, Signed),
        Gl::FMin | Gl::SMin => (Op::Min, Signed),
        Gl::FMax | Gl::SMax => (Op::Max, Signed),
        Gl::FClamp | Gl::SClamp => (Op::Clamp, Signed),
        Gl::UMin => (Op::Min, Unsigned),
        Gl::UMax => (Op::Max, Unsigned),
        Gl::UClamp => (Op::Clamp, Unsigned),
        Gl::FindILsb => (Op::FirstTrailingBit, Either),
        Gl::FindSMsb => (Op::FirstLeadingBit, Signed),
        Gl::FindUMsb => (Op::FirstLeadingBit, Unsigned),
        Gl::Ldexp => (Op::Ldexp, Signed),
        Gl::UnpackSnorm2x16 => (Op::Unpack2x16Snorm, Unsigned),
        Gl::UnpackUnorm2x16 => (Op::Unpack2x16Unorm, Unsigned),
        Gl::UnpackHalf2x16 => (Op::Unpack2x16Float, Unsigned),
        Gl::UnpackSnorm4x8 => (Op::Unpack4x8Snorm, Unsigned),
        Gl::UnpackUnorm4x8 => (Op::Unpack4x8Unorm, Unsigned),
        _ => (on_floats(op)?, Either),
    })
}

fn on_floats(op: Gl) -> Option<Op> {
    Some(match op {
        Gl::Round | Gl::RoundEven => Op::Round,
        Gl::Trunc => Op::Trunc,
        Gl::Floor => Op::Floor,
        Gl::Ceil => Op::Ceil,
        Gl::Fract => Op::Fract,
        Gl::Radians => Op::Radians,
        Gl::Degrees => Op::Degrees,
        Gl::Sin => Op::Sin,
        Gl::Cos => Op::Cos,
        Gl::Tan => Op::Tan,
        Gl::Asin => Op::Asin,
        Gl::Acos => Op::Acos,
        Gl::Atan => Op::Atan,
        Gl::Sinh => Op::Sinh,
        Gl::Cosh => Op::Cosh,
        Gl::Tanh => Op::Tanh,
        Gl::Asinh => Op::Asinh,
        Gl::Acosh => Op::Acosh,
        Gl::Atanh => Op::Atanh,
        Gl::Atan2 => Op::Atan2,
        Gl::Pow => Op::Pow,
        Gl::Exp => Op::Exp,
        Gl::Log => Op::Log,
        Gl::Exp2 => Op::Exp2,
        Gl::Log2 => Op::Log2,
        Gl::Sqrt => Op::Sqrt,
        Gl::InverseSqrt => Op::InverseSqrt,
        Gl::Determinant => Op::Determinant,
        Gl::MatrixInverse => Op::Inverse,
        Gl::FMix => Op::Mix,
        Gl::Step => Op::Step,
        Gl::SmoothStep => Op::Smoothstep,
        Gl::Fma => Op::Fma,
        Gl::PackSnorm4x8 => Op::Pack4x8Snorm,
        Gl::PackUnorm4x8 => Op::Pack4x8Unorm,
        Gl::PackSnorm2x16 => Op::Pack2x16Snorm,
        Gl::PackUnorm2x16 => Op::Pack2x16Unorm,
        Gl::PackHalf2x16 => Op::Pack2x16Float,
        Gl::Length => Op::Length,
        Gl::Distance => Op::Distance,
        Gl::Cross => Op::Cross,
        _ => return None,
    })
}

impl Translator<'_, '_> {
    pub(super) fn extended(&mut self, inst: Instruction<'_>) -> Result<bool> {
        if inst.op != spirv::Op::ExtInst {
            return Ok(false);
        }
        let set = self.decls.instruction_set(inst.word(2)?)?;
        if set == DEBUG_PRINTF {
            return self.debug_printf(inst);
        }
        if set != "GLSL.std.450" {
            return Err(unsupported(format_args!("the instruction set {set:?}")));
        }
        let value = self.glsl(inst, inst.enumerant(3, Gl::from_u32)?)?;
        self.set_result(inst, value)
    }

    fn debug_printf(&mut self, inst: Instruction<'_>) -> Result<bool> {
        let Declared::Text(text) = self.decls.get(inst.word(FIRST)?)? else {
            return Err(is_no(inst.word(FIRST)?, "string"));
        };
        let (format, args) =
            (self.b.module.formats.push(text.as_str().into()), self.values(inst.tail(FIRST + 1))?);
        self.b.emit(Op::DebugPrintf(format), &args).map(|_| true)
    }

    fn glsl(&mut self, inst: Instruction<'_>, op: Gl) -> Result<Value> {
        if let Some((op, sign)) = direct(op) {
            let args = self.with_signs(inst.tail(FIRST), sign)?;
            return self.b.op(op, &args);
        }
        match op {
            Gl::Normalize => self.on_vectors(inst, Op::Normalize),
            Gl::FaceForward => self.on_vectors(inst, Op::FaceForward),
            Gl::Reflect => self.on_vectors(inst, Op::Reflect),
            Gl::Refract => self.on_vectors(inst, Op::Refract),
            Gl::NMin | Gl::NMax => {
                let [a, b] = self.operands(inst, FIRST)?;
                self.ignoring_nan(if op == Gl::NMin { Op::Min } else { Op::Max }, a, b)
            }
            Gl::NClamp => {
                let [value, low, high] = self.operands(inst, FIRST)?;
                let raised = self.ignoring_nan(Op::Max, value, low)?;
                self.ignoring_nan(Op::Min, raised, high)
            }
            Gl::Modf => self.split_and_store(inst, Op::Modf),
            Gl::Frexp => self.split_and_store(inst, Op::Frexp),
            Gl::ModfStruct => {
                self.split(inst, Op::Modf).and_then(|two| self.two_results(inst, two))
            }
            Gl::FrexpStruct => {
                self.split(inst, Op::Frexp).and_then(|two| self.two_results(inst, two))
            }
            Gl::PackDouble2x32 | Gl::UnpackDouble2x32 => self.bitcast(inst, FIRST),
            other => Err(unsupported(format_args!("GLSL.std.450 {other:?}"))),
        }
    }

    /// A geometric operation. SPIR-V also has it for scalars, which are vectors along one axis.
    fn on_vectors(&mut self, inst: Instruction<'_>, op: Op) -> Result<Value> {
        let [first] = self.operands(inst, FIRST)?;
        let (scalar, lanes) = self.shape(first)?;
        let mut args = Values::new();
        for (index, value) in self.values(inst.tail(FIRST))?.into_iter().enumerate() {
            args.push(if op == Op::Refract && index == 2 {
                self.b.convert(value, Type::scalar(scalar))?
            } else if lanes == 1 {
                let zero = self.b.number(scalar, 0);
                self.b.typed(Op::Construct, &[value, zero], Type::vector(scalar, 2))?
            } else {
                value
            });
        }
        let result = self.b.op(op, &args)?;
        self.leading_lanes(result, lanes)
    }

    /// The minimum or maximum that gives the other operand where one is NaN.
    fn ignoring_nan(&mut self, op: Op, a: Value, b: Value) -> Result<Value> {
        let mut result = self.b.op(op, &[a, b])?;
        for (tested, other) in [(a, b), (b, a)] {
            let is_nan = self.b.op(Op::IsNan, &[tested])?;
            result = self.b.op(Op::Select, &[is_nan, other, result])?;
        }
        Ok(result)
    }

    fn split(&mut self, inst: Instruction<'_>, op: Op) -> Result<[Value; 2]> {
        let [value] = self.operands(inst, FIRST)?;
        let split = self.b.emit(op, &[value])?;
        Ok([0, 1].map(|index| self.b.function().results(split)[index]))
    }

    fn split_and_store(&mut self, inst: Instruction<'_>, op: Op) -> Result<Value> {
        let [fraction, rest] = self.split(inst, op)?;
        let pointer = inst.word(FIRST + 1)?;
        let held = self.pointee(pointer)?;
        let rest = self.fit(rest, held)?;
        self.store(pointer, rest)?;
        Ok(fraction)
    }
}
