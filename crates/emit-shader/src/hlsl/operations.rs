//! The arithmetic that HLSL spells in its own way, or lacks.

use ir_core::{Op, Scalar, Type};
use ir_source::text::{Text, operator};
use ir_source::tree::{Expr, Kind};

use super::HlslWriter;
use crate::Result;
use crate::common::{LANES, Operand, call, may_be_skipped};

fn function(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Saturate | Op::Round | Op::Atan2 => op.name(),
        Op::Fract => "frac",
        Op::InverseSqrt => "rsqrt",
        Op::Fma => "mad",
        Op::IsNan => "isnan",
        Op::IsInf => "isinf",
        _ => return None,
    })
}

/// The template of an operation, for one lane.
fn formula(op: Op, scalar: Scalar) -> Option<&'static str> {
    Some(match op {
        // A compiler may take it that no float is NaN or infinite.
        Op::IsNan if scalar == Scalar::F32 => "return (asuint(a) & 0x7fffffffu) > 0x7f800000u;",
        Op::IsInf if scalar == Scalar::F32 => "return (asuint(a) & 0x7fffffffu) == 0x7f800000u;",
        Op::Abs if scalar.is_signed() => "return a < $T(0) ? $T($U(0) - $U(a)) : a;",
        // The square of a large number would overflow, and adds nothing.
        Op::Asinh => {
            "float size = abs(float(a));
            float area = size > 1e9f ? log(size) + 0.6931472f : log(size + sqrt(size * size + 1.0f));
            return $T(a < $T(0) ? -area : area);"
        }
        Op::Acosh => "float x = a;\nreturn $T(x > 1e9f ? log(x) + 0.6931472f : log(x + sqrt(x * x - 1.0f)));",
        Op::Atanh => "float x = a;\nreturn $T(0.5f * log((1.0f + x) / (1.0f - x)));",
        Op::QuantizeToF16 => "return $T(f16tof32(f32tof16(float(a))));",
        _ => return None,
    })
}

/// The same for a `double`, which most built-in functions would narrow. `whole` is `trunc(a)`.
fn double_formula(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Trunc => "return whole;",
        Op::Floor => "return whole > a ? whole - 1.0L : whole;",
        Op::Ceil => "return whole < a ? whole + 1.0L : whole;",
        Op::Fract => "return a - (whole > a ? whole - 1.0L : whole);",
        Op::Round => {
            "double rest = abs(a - whole), halved = whole * 0.5L;
            bool goes_up = rest > 0.5L || (rest == 0.5L && rg_trunc_double(halved) != halved);
            return goes_up ? whole + (a < 0.0L ? -1.0L : 1.0L) : whole;"
        }
        Op::Sign => "return a > 0.0L ? 1.0L : (a < 0.0L ? -1.0L : 0.0L);",
        Op::Step => "return b < a ? 0.0L : 1.0L;",
        Op::Mix => "return a * (1.0L - c) + b * c;",
        Op::IsNan => {
            "uint low, high;\nasuint(a, low, high);\nreturn ((high & 0x7fffffffu) | min(low, 1u)) > 0x7ff00000u;"
        }
        Op::IsInf => {
            "uint low, high;\nasuint(a, low, high);\nreturn low == 0u && (high & 0x7fffffffu) == 0x7ff00000u;"
        }
        _ => return None,
    })
}

/// Whether it keeps all the bits of a `double` as the common code writes it.
fn takes_doubles(op: Op) -> bool {
    use Op::*;
    operator(op).is_some()
        || matches!(
            op,
            Neg | Select | Convert | Bitcast | Abs | Min | Max | Clamp | Saturate | Modf | Frexp
        )
        || matches!(op, Construct | Swizzle(_) | Transpose | Outer)
}

impl HlslWriter<'_> {
    pub(super) fn operation(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Option<Text>> {
        let (types, from) = (&self.module.types, args.first().map_or(ty, |first| first.ty));
        let scalar = from.shape().map(|it| it.0).or(types.as_matrix(from).map(|it| it.scalar));
        let Some(scalar) = scalar else { return Ok(None) };
        if let Some(value) = self.indefinite(op, args)? {
            return Ok(Some(value));
        }
        if scalar == Scalar::F64 && !takes_doubles(op) {
            return self.of_doubles(op, ty, args).map(Some);
        }
        Ok(Some(match op {
            _ if let Some(template) = formula(op, scalar) => {
                let operands = self.operands(args)?;
                self.lanewise(op.name(), ty, &operands, template)?
            }
            _ if let Some(name) = function(op) => call(name, &self.texts(args)?),
            // For Vulkan, DXC makes `!=` false of a NaN.
            Op::Ne | Op::Convert
                if scalar.is_float() && ty.shape().is_some_and(|it| it.0 == Scalar::Bool) =>
            {
                let left = self.expression(&args[0])?;
                let right = match args.get(1) {
                    Some(right) => self.expression(right)?,
                    None => self.zero(from)?,
                };
                Text::unary('!', &Text::binary(&left, "==", &right))
            }
            Op::Sign => call(&self.type_name(ty)?, &[call("sign", &self.texts(args)?)]),
            Op::Mix => {
                let mut texts = self.texts(args)?;
                if args[2].ty != ty {
                    texts[2] = self.splat(ty, texts[2].clone())?;
                }
                call("lerp", &texts)
            }
            // The matrices are transposed, so the factors change places.
            Op::MatMul if args.iter().all(|it| it.ty.as_scalar().is_none()) => {
                let texts = self.texts(args)?;
                Text::call("mul", texts.iter().rev())
            }
            Op::Outer => {
                let (operands, count) = (self.operands(args)?, self.shape(args[1].ty)?.1 as usize);
                self.helper_with("outer", ty, &operands, |w, _| {
                    let columns =
                        LANES[..count].iter().map(|lane| Text::leaf(format!("a * b.{lane}")));
                    Ok(format!("return {};", w.construct(ty, columns.collect())?.code))
                })?
            }
            Op::Pack2x16Float => {
                let operands = self.operands(args)?;
                self.helper(
                    op.name(),
                    ty,
                    &operands,
                    "return f32tof16(a.x) | (f32tof16(a.y) << 16);",
                )?
            }
            Op::Unpack2x16Float => {
                let operands = self.operands(args)?;
                self.helper(
                    op.name(),
                    ty,
                    &operands,
                    "return float2(f16tof32(a & 65535u), f16tof32(a >> 16));",
                )?
            }
            _ => return Ok(None),
        }))
    }

    /// The value of a function of a constant, where an infinity would reach a call that DXC's
    /// validator then refuses.
    pub(super) fn indefinite(&mut self, op: Op, args: &[Expr]) -> Result<Option<Text>> {
        let function: fn(f64) -> f64 = match op {
            Op::Log => f64::ln,
            Op::Log2 => f64::log2,
            Op::Asin => f64::asin,
            Op::Acos => f64::acos,
            Op::Asinh => f64::asinh,
            Op::Acosh => f64::acosh,
            Op::Atanh => f64::atanh,
            Op::Dpdx(_) | Op::Dpdy(_) | Op::Fwidth(_) => {
                |x| if x.is_finite() { 0.0 } else { f64::NAN }
            }
            _ => return Ok(None),
        };
        let Some(lanes) = self.constant_lanes(&args[0]) else { return Ok(None) };
        let scalar = self.shape(args[0].ty)?.0;
        let numbers = lanes.into_iter().map(|bits| scalar.float_value(bits));
        if numbers.clone().all(|x| x.is_finite() && function(x).is_finite()) {
            return Ok(None);
        }
        self.of_lanes(args[0].ty, numbers.map(|x| scalar.float_bits(function(x))).collect())
            .map(Some)
    }

    /// Direct3D keeps an index within a buffer, but a stray one elsewhere may lose the device.
    pub(super) fn clamped_element(&mut self, expr: &Expr) -> Result<Option<Text>> {
        let ([whole, index], Kind::Index) = (&expr.operands[..], expr.kind) else {
            return Ok(None);
        };
        if self.as_declared(whole.ty) != whole.ty {
            if !may_be_skipped(index) {
                let index = self.operand(index)?;
                self.temporary(index)?;
            }
            return self.expression(whole).map(Some);
        }
        let types = &self.module.types;
        let count = match types.override_length(whole.ty) {
            Some(length) => Some(self.size_from(length)?),
            None => types.part_count(whole.ty),
        };
        let may_stray =
            |&count: &u32| !self.language.trusts_indices && !self.is_below(index, count.into());
        let Some(count) = count.filter(may_stray) else { return Ok(None) };
        let (whole, index) = (self.expression(whole)?, self.converted(index, Scalar::U32)?.text);
        Ok(Some(whole.followed_by(&format!("[min({}, {}u)]", index.code, count - 1))))
    }

    fn of_doubles(&mut self, op: Op, ty: Type, args: &[Expr]) -> Result<Text> {
        let operands = self.operands(args)?;
        match op {
            Op::Fma => Ok(Text::call("fma", operands.iter().map(|it| &it.text))),
            Op::Dot => self.dot_by_lanes(ty, &operands),
            Op::Cross => {
                self.helper("cross", ty, &operands, "return a.yzx * b.zxy - a.zxy * b.yzx;")
            }
            _ => {
                let mut template = double_formula(op)
                    .ok_or_else(|| self.unsayable(format_args!("`{op}` of `f64`")))?
                    .to_owned();
                if template.contains("whole") {
                    let whole = self.truncated(Operand::new(Text::leaf("a"), Type::F64))?;
                    template = format!("double whole = {};\n{template}", whole.code);
                }
                self.lanewise(op.name(), ty, &operands, &template)
            }
        }
    }
}
