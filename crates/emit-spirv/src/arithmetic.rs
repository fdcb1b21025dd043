//! Arithmetic, comparison, conversion and the standard functions.

use ir_analysis::operands::{are_ordered, convertible_range, is_safe_divisor};
use ir_core::{Guard, Op, Scalar, Type, Value};
use spirv::{Decoration, FPRoundingMode, GlslStd450Op as Ext, Op as Spv};

use crate::constants::{like, shape};
use crate::function::FunctionWriter;
use crate::writer::{Id, Typed, Words, Writer};

/// The one of four choices that suits a scalar: float, signed, unsigned, `bool`.
pub(crate) fn by_kind<T: Copy>(scalar: Scalar, [float, signed, unsigned, boolean]: [T; 4]) -> T {
    match scalar {
        Scalar::Bool => boolean,
        _ if scalar.is_float() => float,
        _ if scalar.is_signed() => signed,
        _ => unsigned,
    }
}

/// The instruction that takes an operation's operands as they are.
fn core_op(op: Op, scalar: Scalar) -> Option<Spv> {
    use Spv::*;
    let choices = match op {
        Op::Add => [FAdd, IAdd, IAdd, Nop],
        Op::Sub => [FSub, ISub, ISub, Nop],
        Op::Mul => [FMul, IMul, IMul, Nop],
        Op::Div => [FDiv, SDiv, UDiv, Nop],
        Op::Rem => [FRem, SRem, UMod, Nop],
        Op::Neg => [FNegate, SNegate, SNegate, Nop],
        Op::Not => [Nop, Not, Not, LogicalNot],
        Op::And => [Nop, BitwiseAnd, BitwiseAnd, LogicalAnd],
        Op::Or => [Nop, BitwiseOr, BitwiseOr, LogicalOr],
        Op::Xor => [Nop, BitwiseXor, BitwiseXor, LogicalNotEqual],
        Op::Eq => [FOrdEqual, IEqual, IEqual, LogicalEqual],
        Op::Ne => [FUnordNotEqual, INotEqual, INotEqual, LogicalNotEqual],
        Op::Lt => [FOrdLessThan, SLessThan, ULessThan, Nop],
        Op::Le => [FOrdLessThanEqual, SLessThanEqual, ULessThanEqual, Nop],
        Op::Gt => [FOrdGreaterThan, SGreaterThan, UGreaterThan, Nop],
        Op::Ge => [FOrdGreaterThanEqual, SGreaterThanEqual, UGreaterThanEqual, Nop],
        Op::IsNan => [IsNan; 4],
        Op::IsInf => [IsInf; 4],
        Op::All => [All; 4],
        Op::Any => [Any; 4],
        Op::Dot => [Dot; 4],
        Op::Outer => [OuterProduct; 4],
        Op::Transpose => [Transpose; 4],
        Op::QuantizeToF16 if scalar == Scalar::F32 => [QuantizeToF16; 4],
        _ => return None,
    };
    Some(by_kind(scalar, choices))
}

/// The `GLSL.std.450` function that takes an operation's operands as they are.
fn standard_function(op: Op, scalar: Scalar) -> Option<Ext> {
    Some(match op {
        Op::Abs => by_kind(scalar, [Ext::FAbs, Ext::SAbs, Ext::SAbs, Ext::SAbs]),
        Op::Sign => by_kind(scalar, [Ext::FSign, Ext::SSign, Ext::SSign, Ext::SSign]),
        Op::Min => by_kind(scalar, [Ext::FMin, Ext::SMin, Ext::UMin, Ext::UMin]),
        Op::Max => by_kind(scalar, [Ext::FMax, Ext::SMax, Ext::UMax, Ext::UMax]),
        Op::Clamp => by_kind(scalar, [Ext::FClamp, Ext::SClamp, Ext::UClamp, Ext::UClamp]),
        Op::Ceil => Ext::Ceil,
        Op::Floor => Ext::Floor,
        Op::Round => Ext::RoundEven,
        Op::Trunc => Ext::Trunc,
        Op::Fract => Ext::Fract,
        Op::Sqrt => Ext::Sqrt,
        Op::InverseSqrt => Ext::InverseSqrt,
        Op::Fma => Ext::Fma,
        Op::Step => Ext::Step,
        Op::Smoothstep => Ext::SmoothStep,
        Op::Ldexp => Ext::Ldexp,
        Op::Cross => Ext::Cross,
        Op::Length => Ext::Length,
        Op::Distance => Ext::Distance,
        Op::Normalize => Ext::Normalize,
        Op::FaceForward => Ext::FaceForward,
        Op::Reflect => Ext::Reflect,
        Op::Refract => Ext::Refract,
        Op::Determinant => Ext::Determinant,
        Op::Inverse => Ext::MatrixInverse,
        Op::Pack4x8Snorm => Ext::PackSnorm4x8,
        Op::Pack4x8Unorm => Ext::PackUnorm4x8,
        Op::Pack2x16Snorm => Ext::PackSnorm2x16,
        Op::Pack2x16Unorm => Ext::PackUnorm2x16,
        Op::Pack2x16Float => Ext::PackHalf2x16,
        Op::Unpack4x8Snorm => Ext::UnpackSnorm4x8,
        Op::Unpack4x8Unorm => Ext::UnpackUnorm4x8,
        Op::Unpack2x16Snorm => Ext::UnpackSnorm2x16,
        Op::Unpack2x16Unorm => Ext::UnpackUnorm2x16,
        Op::Unpack2x16Float => Ext::UnpackHalf2x16,
        _ => return transcendental(op).filter(|_| scalar != Scalar::F64),
    })
}

fn transcendental(op: Op) -> Option<Ext> {
    Some(match op {
        Op::Sin => Ext::Sin,
        Op::Cos => Ext::Cos,
        Op::Tan => Ext::Tan,
        Op::Asin => Ext::Asin,
        Op::Acos => Ext::Acos,
        Op::Atan => Ext::Atan,
        Op::Atan2 => Ext::Atan2,
        Op::Sinh => Ext::Sinh,
        Op::Cosh => Ext::Cosh,
        Op::Tanh => Ext::Tanh,
        Op::Asinh => Ext::Asinh,
        Op::Acosh => Ext::Acosh,
        Op::Atanh => Ext::Atanh,
        Op::Exp => Ext::Exp,
        Op::Exp2 => Ext::Exp2,
        Op::Log => Ext::Log,
        Op::Log2 => Ext::Log2,
        Op::Pow => Ext::Pow,
        Op::Radians => Ext::Radians,
        Op::Degrees => Ext::Degrees,
        _ => return None,
    })
}

impl FunctionWriter<'_, '_> {
    /// An operation with no effects and one result, of type `ty`.
    pub fn arithmetic(&mut self, op: Op, args: &[Value], ty: Type) -> Id {
        let operands: smallvec::SmallVec<[Typed; 4]> =
            args.iter().map(|&arg| self.typed(arg)).collect();
        let Some(first) = operands.first() else { return self.w.refuse(format_args!("`{op}`")) };
        let (module, scalar, lanes) = (self.w.module, shape(first.ty).0, shape(ty).1);
        let w = &mut *self.w;
        match (op, &operands[..]) {
            (Op::Add | Op::Sub, &[a, b]) if ty.shape().is_none() => {
                w.by_columns(ty, |w, index, column| {
                    let pair = [a, b].map(|matrix| Typed {
                        id: w.op(Spv::CompositeExtract, column, &[matrix.id, index]),
                        ty: column,
                    });
                    w.direct(op, column, &pair)
                })
            }
            (Op::Mul, &[a, b]) if a.ty != b.ty => w.scale(if a.ty == ty { [a, b] } else { [b, a] }),
            (Op::MatMul, &[a, b]) => w.matrix_product(a, b, ty),
            (Op::Div | Op::Rem, &[a, b]) if scalar.is_int() => {
                let is_safe =
                    !module.guards(Guard::Division) || is_safe_divisor(module, self.f, args[1]);
                w.divide(op, a, b.id, is_safe)
            }
            (Op::All | Op::Any, &[a]) if a.ty == ty => a.id,
            (Op::Abs, &[a]) if scalar.is_unsigned() => a.id,
            (Op::Select, &[condition, a, b]) => {
                let condition = w.widen(condition, lanes);
                w.op(Spv::Select, ty, &[condition, a.id, b.id])
            }
            (Op::Mix, &[a, b, t]) => {
                let t = w.widen(t, lanes);
                w.extended(Ext::FMix, ty, &[a.id, b.id, t])
            }
            (Op::Saturate, &[a]) => {
                let [low, high] = [0.0, 1.0].map(|end| w.number(ty, end));
                w.extended(Ext::FClamp, ty, &[a.id, low, high])
            }
            // SPIR-V leaves a clamp undefined unless its ends are in order.
            (Op::Clamp, &[a, low, high])
                if w.specializing
                    || module.guards(Guard::Builtins)
                        && !are_ordered(module, self.f, args[1], args[2]) =>
            {
                let raised = Typed { id: w.direct(Op::Max, ty, &[a, low]), ty };
                w.direct(Op::Min, ty, &[raised, high])
            }
            (Op::Dot, &[a, b]) if scalar.is_int() => {
                let products = Typed { id: w.op(Spv::IMul, a.ty, &[a.id, b.id]), ty: a.ty };
                w.reduce(Spv::IAdd, products)
            }
            (Op::Swizzle(picked), &[a]) => {
                let lanes = picked.lanes().iter().map(|&lane| u32::from(lane));
                w.op(
                    Spv::VectorShuffle,
                    ty,
                    &[a.id, a.id].into_iter().chain(lanes).collect::<Words>(),
                )
            }
            (Op::Convert, &[a]) => w.convert(a, ty),
            (Op::RoundToF16, &[a]) => {
                let half = w.op(Spv::FConvert, ty, &[a.id]);
                w.decorate(half, Decoration::FPRoundingMode, &[FPRoundingMode::RTE as u32]);
                half
            }
            (Op::Bitcast, &[a]) => w.bitcast(a, ty),
            _ => {
                self.bit_operation(op, args, ty).unwrap_or_else(|| self.w.direct(op, ty, &operands))
            }
        }
    }

    pub fn split_float(&mut self, op: Op, arg: Value, results: &[Value]) {
        let (arg, parts) = (self.id(arg), [0, 1].map(|index| self.w.ty(self.f.ty(results[index]))));
        let pair = self.w.declare(Spv::TypeStruct, None, &parts);
        let function = if op == Op::Modf { Ext::ModfStruct } else { Ext::FrexpStruct };
        let pair = self.w.extended_of(function, pair, &[arg]);
        let ids = [0, 1]
            .map(|index| self.w.op_of(Spv::CompositeExtract, parts[index], &[pair, index as u32]));
        self.bind(results, &ids);
    }
}

impl Writer<'_> {
    /// An operation that is one instruction.
    pub fn direct(&mut self, op: Op, ty: Type, operands: &[Typed]) -> Id {
        let (scalar, _) = shape(operands[0].ty);
        let ids: Words = operands.iter().map(|operand| operand.id).collect();
        if let Some(core) = core_op(op, scalar) {
            return self.op(core, ty, &ids);
        }
        match standard_function(op, scalar) {
            // A constant expression has no standard functions, and is given only `min` and `max`.
            Some(_) if self.specializing => {
                let keeps_first =
                    self.direct(if op == Op::Min { Op::Le } else { Op::Ge }, Type::BOOL, operands);
                self.op(Spv::Select, ty, &[keeps_first, ids[0], ids[1]])
            }
            Some(function) => self.extended(function, ty, &ids),
            None => self.refuse(format_args!("`{op}` of {scalar}")),
        }
    }

    /// Combines a vector's lanes, from the first on.
    pub fn reduce(&mut self, op: Spv, vector: Typed) -> Id {
        let (scalar, lanes) = shape(vector.ty);
        let ty = Type::scalar(scalar);
        let first = self.op(Spv::CompositeExtract, ty, &[vector.id, 0]);
        (1..lanes).fold(first, |so_far, lane| {
            let lane = self.op(Spv::CompositeExtract, ty, &[vector.id, lane]);
            self.op(op, ty, &[so_far, lane])
        })
    }

    fn scale(&mut self, [vector, factor]: [Typed; 2]) -> Id {
        let (scalar, lanes) = shape(vector.ty);
        if scalar.is_float() {
            return self.op(Spv::VectorTimesScalar, vector.ty, &[vector.id, factor.id]);
        }
        let factor = self.widen(factor, lanes);
        self.op(Spv::IMul, vector.ty, &[vector.id, factor])
    }

    fn matrix_product(&mut self, a: Typed, b: Typed, ty: Type) -> Id {
        let (op, operands) = match (a.ty.shape(), b.ty.shape()) {
            (None, None) => (Spv::MatrixTimesMatrix, [a.id, b.id]),
            (None, Some((_, 1))) => (Spv::MatrixTimesScalar, [a.id, b.id]),
            (Some((_, 1)), _) => (Spv::MatrixTimesScalar, [b.id, a.id]),
            (None, Some(_)) => (Spv::MatrixTimesVector, [a.id, b.id]),
            (Some(_), _) => (Spv::VectorTimesMatrix, [a.id, b.id]),
        };
        self.op(op, ty, &operands)
    }

    /// A matrix from what `make` gives for each index and the type of a column.
    fn by_columns(&mut self, ty: Type, mut make: impl FnMut(&mut Self, u32, Type) -> Id) -> Id {
        let Some(matrix) = self.module.types.as_matrix(ty) else { return 0 };
        let columns: Words =
            (0..matrix.columns).map(|index| make(self, index, matrix.column())).collect();
        self.op(Spv::CompositeConstruct, ty, &columns)
    }

    fn bitcast(&mut self, value: Typed, to: Type) -> Id {
        if value.ty == to {
            return value.id;
        }
        if self.narrow.is_only_stored(shape(to).0) {
            return self.change_sign(value, to);
        }
        if !self.specializing {
            return self.op(Spv::Bitcast, to, &[value.id]);
        }
        let zero = self.zero(to);
        self.op(Spv::IAdd, to, &[value.id, zero])
    }

    pub fn convert(&mut self, value: Typed, to: Type) -> Id {
        if self.ty(value.ty) == self.ty(to) {
            return value.id;
        }
        if let Some(from) = self.module.types.as_matrix(value.ty) {
            return self.by_columns(to, |w, index, column| {
                let id = w.op(Spv::CompositeExtract, from.column(), &[value.id, index]);
                w.convert(Typed { id, ty: from.column() }, column)
            });
        }
        let ((old, _), (new, _)) = (shape(value.ty), shape(to));
        match (old, new) {
            (_, Scalar::Bool) => {
                let zero = Typed { id: self.zero(value.ty), ty: value.ty };
                self.direct(Op::Ne, to, &[value, zero])
            }
            (Scalar::Bool, _) => {
                let [one, zero] = [1.0, 0.0].map(|number| self.number(to, number));
                self.op(Spv::Select, to, &[value.id, one, zero])
            }
            _ if new.is_float() => self.op(
                by_kind(old, [Spv::FConvert, Spv::ConvertSToF, Spv::ConvertUToF, Spv::Nop]),
                to,
                &[value.id],
            ),
            _ if old.is_float() => {
                let clamped = if self.module.guards(Guard::Conversions) {
                    let [low, high] =
                        convertible_range(old, new).map(|end| self.number(value.ty, end));
                    self.extended(Ext::FClamp, value.ty, &[value.id, low, high])
                } else {
                    value.id
                };
                self.op(
                    if new.is_signed() { Spv::ConvertFToS } else { Spv::ConvertFToU },
                    to,
                    &[clamped],
                )
            }
            _ if old.size() == new.size() => self.bitcast(value, to),
            _ if old.is_signed() || new.is_signed() && new.size() < old.size() => {
                self.op(Spv::SConvert, to, &[value.id])
            }
            // The result of `OpUConvert` must be unsigned.
            _ => {
                let ty = like(to, Scalar::int(new.size(), false).unwrap_or(new));
                let id = self.op(Spv::UConvert, ty, &[value.id]);
                self.bitcast(Typed { id, ty }, to)
            }
        }
    }
}
