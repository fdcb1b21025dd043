//! Operations on scalars as C expressions, defined for all operands.
//!
//! Every expression made here can be an operand as it stands. What C leaves undefined, or has no
//! operator for, goes through a helper that is written out when it is first used.

use ir_analysis::operands::convertible_range;
use ir_core::{Op, Scalar};
use rustc_hash::FxHashSet;

use crate::constants::float;
use crate::types::scalar_name;
use crate::{Dialect, Options};

/// The maths functions that libmvec has had since glibc 2.22. The rest came with 2.35.
const EARLY_VECTOR_MATH: [&str; 5] = ["cos", "exp", "log", "pow", "sin"];

/// An expression without the parentheses around it, for where they add nothing.
pub(crate) fn bare(expression: &str) -> &str {
    let inner = expression.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let step = |depth: u32, c| {
        if c == ')' { depth.checked_sub(1) } else { Some(depth + u32::from(c == '(')) }
    };
    inner.filter(|inner| inner.chars().try_fold(0, step).is_some()).unwrap_or(expression)
}

pub(crate) fn call(function: &str, args: &[impl AsRef<str>]) -> String {
    let args: Vec<&str> = args.iter().map(|arg| bare(arg.as_ref())).collect();
    format!("{function}({})", args.join(", "))
}

pub(crate) fn cast(to: Scalar, operand: &str) -> String {
    format!("(({}){operand})", scalar_name(to))
}

/// Writes scalar expressions, and collects the helpers that they need.
#[derive(Default)]
pub(crate) struct Scalars {
    pub dialect: Dialect,
    pub vector_math: bool,
    contract: bool,
    defined: FxHashSet<String>,
    pub helpers: String,
    /// One section per function that comes from libmvec.
    pub vector_functions: String,
    pub uses_inline_math: bool,
}

/// The text of `exp`, `log` and `pow` for one type, with the suffix of their names and the type
/// that holds its bits.
pub(crate) fn inline_math(real: &str, suffix: &str, word: &str) -> String {
    let text = include_str!("runtime/inline_math.c.in");
    text.replace("$REAL", real).replace("$FORM", suffix).replace("$WORD", word)
}

impl Scalars {
    pub fn new(options: Options, dialect: Dialect) -> Self {
        let vector_math = options.vector_math && dialect == Dialect::C;
        Self { dialect, vector_math, contract: options.contract, ..Self::default() }
    }

    /// A lanewise operation on one lane, or `None` if it is no such operation.
    /// `scalar` is the type of the operands that it computes with.
    pub fn apply(&mut self, op: Op, scalar: Scalar, args: &[impl AsRef<str>]) -> Option<String> {
        let args: Vec<&str> = args.iter().map(AsRef::as_ref).collect();
        self.on_any(op, scalar, &args).or_else(|| match scalar {
            Scalar::Bool => on_bool(op, &args),
            _ if scalar.is_float() => self.on_float(op, scalar, &args),
            _ => self.on_integer(op, scalar, &args),
        })
    }

    fn on_any(&mut self, op: Op, scalar: Scalar, args: &[&str]) -> Option<String> {
        Some(match (op, args) {
            (Op::Eq, [a, b]) => format!("({a} == {b})"),
            (Op::Ne, [a, b]) => format!("({a} != {b})"),
            (Op::Lt, [a, b]) => format!("({a} < {b})"),
            (Op::Le, [a, b]) => format!("({a} <= {b})"),
            (Op::Gt, [a, b]) => format!("({a} > {b})"),
            (Op::Ge, [a, b]) => format!("({a} >= {b})"),
            // GCC vectorises no choice between truth values.
            (Op::Select, [c, a, b]) if scalar == Scalar::Bool => {
                format!("(({c} & {a}) | (!{c} & {b}))")
            }
            (Op::Select, [c, a, b]) => format!("({c} ? {a} : {b})"),
            (Op::Min, _) => self.helper("min", scalar, "$T a, $T b", "return b < a ? b : a;", args),
            (Op::Max, _) => self.helper("max", scalar, "$T a, $T b", "return a < b ? b : a;", args),
            (Op::Clamp, [a, low, high]) => {
                let raised = self.apply(Op::Max, scalar, &[a, low])?;
                self.apply(Op::Min, scalar, &[&raised, *high])?
            }
            (Op::Sign, _) => self.helper(
                "sign",
                scalar,
                "$T a",
                "return a > 0 ? ($T)1 : a < 0 ? ($T)-1 : ($T)0;",
                args,
            ),
            _ => return None,
        })
    }

    fn on_integer(&mut self, op: Op, scalar: Scalar, args: &[&str]) -> Option<String> {
        let signed = scalar.is_signed();
        let (params, body) = match (op, args) {
            (Op::Add, _) => return Some(self.wrapping(op, "+", scalar, args)),
            (Op::Sub, _) => return Some(self.wrapping(op, "-", scalar, args)),
            (Op::Mul, _) => return Some(self.wrapping(op, "*", scalar, args)),
            (Op::Neg, [a]) => return Some(self.wrapping(Op::Sub, "-", scalar, &["0", a])),
            (Op::Not, [a]) => return Some(cast(scalar, &format!("~{}", cast(scalar, a)))),
            (Op::And | Op::Or | Op::Xor, _) => return on_bool(op, args),
            (Op::Div, _) if signed => {
                ("$T a, $T b", "return a / (b == 0 || (a == $MIN && b == -1) ? 1 : b);")
            }
            (Op::Div, _) => ("$T a, $T b", "return a / (b == 0 ? 1 : b);"),
            (Op::Rem, _) if signed => ("$T a, $T b", "return a % (b == 0 || b == -1 ? 1 : b);"),
            (Op::Rem, _) => ("$T a, $T b", "return a % (b == 0 ? 1 : b);"),
            (Op::Shl, _) => ("$T a, uint32_t count", "return ($T)(($W)a << count % $BITS);"),
            (Op::Shr, _) => ("$T a, uint32_t count", "return a >> count % $BITS;"),
            (Op::Abs, _) if signed => ("$T a", "return a < 0 ? ($T)(0 - ($W)a) : a;"),
            (Op::Abs, [a]) => return Some((*a).into()),
            _ => bit_helper(op, signed)?,
        };
        Some(self.helper(op.name(), scalar, params, body, args))
    }

    /// A macro and not a function, since there are many uses and inlining each takes time.
    fn wrapping(&mut self, op: Op, operator: &str, scalar: Scalar, args: &[&str]) -> String {
        let name = format!("rg_{op}_{scalar}");
        let template = format!("#define {name}(a, b) (($T)(($W)(a) {operator} ($W)(b)))\n");
        self.define(&name, || fill(&template, scalar));
        call(&name, args)
    }

    fn on_float(&mut self, op: Op, scalar: Scalar, args: &[&str]) -> Option<String> {
        // C may keep `_Float16` arithmetic in `float` until it is cast.
        let round = |text: String| if scalar == Scalar::F16 { cast(scalar, &text) } else { text };
        let number = |value| float(scalar, value);
        let is_cuda = self.dialect == Dialect::Cuda;
        let prefix = if is_cuda { "" } else { "__builtin_" };
        let builtin = |name: &str| round(call(&fill(&format!("{prefix}{name}$F"), scalar), args));
        Some(match (op, args) {
            (Op::Add, [a, b]) => round(format!("({a} + {b})")),
            (Op::Sub, [a, b]) => round(format!("({a} - {b})")),
            // These are never fused, whatever the compiler's flags.
            (Op::Mul, _) if is_cuda && !self.contract => {
                round(call(if scalar == Scalar::F64 { "__dmul_rn" } else { "__fmul_rn" }, args))
            }
            (Op::Mul, [a, b]) => round(format!("({a} * {b})")),
            (Op::Div, [a, b]) => round(format!("({a} / {b})")),
            (Op::Neg, [a]) if is_cuda => round(format!("(-{a})")),
            (Op::Neg, [a]) => format!("(-{a})"),
            (Op::IsNan, [a]) => format!("({a} != {a})"),
            (Op::IsInf, _) => format!("({} == {})", builtin("fabs"), number(f64::INFINITY)),
            (Op::Abs, _) => builtin("fabs"),
            (Op::Rem, _) => builtin("fmod"),
            (Op::Round, _) => builtin("rint"),
            (Op::RoundAway, _) => builtin("round"),
            (Op::Gamma, _) => builtin("tgamma"),
            (Op::Fma, _) if scalar == Scalar::F16 => round(call("__builtin_fma", args)),
            (Op::Ceil | Op::Floor | Op::Trunc | Op::Sqrt | Op::Fma, _) => builtin(op.name()),
            (Op::Ldexp, _) => {
                let body =
                    "return __builtin_ldexp$F(a, (int)(n < -9999 ? -9999 : n > 9999 ? 9999 : n));";
                self.helper("ldexp", scalar, "$T a, double n", body, args)
            }
            (Op::QuantizeToF16, [a]) => cast(scalar, &cast(Scalar::F16, a)),
            _ if self.vector_math && has_inline_form(op, scalar, args) => {
                self.uses_inline_math = true;
                call(&format!("rg_inline_{op}"), args)
            }
            _ if is_transcendental(op) && self.vector_math => {
                round(self.vector_call(op, scalar, args))
            }
            _ if is_transcendental(op) => builtin(op.name()),
            _ => return self.by_formula(op, scalar, args),
        })
    }

    /// The float operations that are defined by others.
    fn by_formula(&mut self, op: Op, scalar: Scalar, args: &[&str]) -> Option<String> {
        let number = |value| float(scalar, value);
        let (zero, one) = (number(0.0), number(1.0));
        let mut of = |op, args: &[&str]| self.apply(op, scalar, args);
        match (op, args) {
            (Op::Saturate, [a]) => of(Op::Clamp, &[a, &zero, &one]),
            (Op::Fract, [a]) => of(Op::Floor, args).and_then(|whole| of(Op::Sub, &[a, &whole])),
            (Op::InverseSqrt, _) => of(Op::Sqrt, args).and_then(|root| of(Op::Div, &[&one, &root])),
            (Op::Radians, [a]) => of(Op::Mul, &[a, &number(std::f64::consts::PI / 180.0)]),
            (Op::Degrees, [a]) => of(Op::Mul, &[a, &number(180.0 / std::f64::consts::PI)]),
            (Op::Step, [edge, a]) => Some(format!("({edge} <= {a} ? {one} : {zero})")),
            (Op::Mix, [a, b, t]) => {
                let rest = of(Op::Sub, &[&one, t])?;
                let parts = [of(Op::Mul, &[a, &rest])?, of(Op::Mul, &[b, t])?];
                of(Op::Add, &[&parts[0], &parts[1]])
            }
            (Op::Smoothstep, [low, high, a]) => {
                let spans = [of(Op::Sub, &[a, low])?, of(Op::Sub, &[high, low])?];
                let ratio = of(Op::Div, &[&spans[0], &spans[1]])?;
                let t = of(Op::Saturate, &[&ratio])?;
                let (square, twice) = (of(Op::Mul, &[&t, &t])?, of(Op::Mul, &[&number(2.0), &t])?);
                let slope = of(Op::Sub, &[&number(3.0), &twice])?;
                of(Op::Mul, &[&square, &slope])
            }
            _ => None,
        }
    }

    pub fn vector_call(&mut self, op: Op, scalar: Scalar, args: &[&str]) -> String {
        let function = fill(&format!("{op}$F"), scalar);
        if self.defined.insert(function.clone()) {
            let since = first_glibc(op);
            let shape = if scalar == Scalar::F64 { "double, 2, 4, 8" } else { "float, 4, 8, 16" };
            let arity = "v".repeat(args.len());
            self.vector_functions += &format!(
                "#if RG_LIBMVEC >= {since}\nRG_VECTOR_MATH({function}, {arity}, {shape})\n\
                 #else\n#define rg_{function} __builtin_{function}\n#endif\n"
            );
        }
        call(&format!("rg_{function}"), args)
    }

    /// `operand` as another scalar type.
    pub fn convert(&mut self, from: Scalar, to: Scalar, operand: &str) -> String {
        match (from, to) {
            _ if from == to => operand.into(),
            (_, Scalar::Bool) => format!("({operand} != 0)"),
            (Scalar::Bool, _) if to.is_float() => {
                format!("({operand} ? {} : {})", float(to, 1.0), float(to, 0.0))
            }
            _ if from.is_float() && to.is_int() => {
                let [low, high] = convertible_range(from, to);
                let held = if from == Scalar::F16 { Scalar::F32 } else { from };
                let (low, high, source) = (float(held, low), float(held, high), scalar_name(held));
                // All between -1 and 1 goes to zero with NaN: GCC 12 makes a conversion there and
                // back a `trunc`, which would give a negative zero.
                let body = format!(
                    "a = ((a <= -1) | (a >= 1)) ? a : 0; a = a < {low} ? {low} : a; a = a > {high} ? {high} : a; return ($T)a;"
                );
                self.helper(&format!("{from}_to"), to, &format!("{source} a"), &body, &[operand])
            }
            _ => cast(to, operand),
        }
    }

    /// Calls a function that gives a `scalar`. In its text, [`fill`] replaces placeholders.
    pub fn helper(
        &mut self,
        name: &str,
        scalar: Scalar,
        params: &str,
        body: &str,
        args: &[&str],
    ) -> String {
        let name = format!("rg_{name}_{scalar}");
        self.define(&name, || {
            fill(&format!("RG_INLINE $T {name}({params}) {{ {body} }}\n"), scalar)
        });
        call(&name, args)
    }

    /// Writes out the helper of this name, unless that is done.
    pub fn define(&mut self, name: &str, text: impl FnOnce() -> String) {
        if !self.defined.contains(name) {
            self.defined.insert(name.into());
            self.helpers += &text();
        }
    }
}

fn on_bool(op: Op, args: &[&str]) -> Option<String> {
    Some(match (op, args) {
        (Op::Not, [a]) => format!("(!{a})"),
        (Op::And, [a, b]) => format!("({a} & {b})"),
        (Op::Or, [a, b]) => format!("({a} | {b})"),
        (Op::Xor, [a, b]) => format!("({a} ^ {b})"),
        _ => return None,
    })
}

/// The parameters and body of the helper for an operation on an integer's bits.
fn bit_helper(op: Op, signed: bool) -> Option<(&'static str, &'static str)> {
    let body = match op {
        Op::CountOnes => "return ($T)__builtin_popcountll(($U)a);",
        Op::CountLeadingZeros => "return ($T)(a ? __builtin_clzll(($U)a) - (64 - $BITS) : $BITS);",
        Op::CountTrailingZeros => "return ($T)(a ? __builtin_ctzll(($U)a) : $BITS);",
        Op::FirstTrailingBit => "return ($T)(a ? __builtin_ctzll(($U)a) : -1);",
        Op::FirstLeadingBit if signed => {
            "a = a < 0 ? ~a : a; return ($T)(a ? 63 - __builtin_clzll(($U)a) : -1);"
        }
        Op::FirstLeadingBit => "return ($T)(a ? 63 - __builtin_clzll(a) : -1);",
        Op::ReverseBits => {
            "$W b = 0; for (int i = 0; i < $BITS; i++) b = b << 1 | (($W)a >> i & 1); return ($T)b;"
        }
        // From half words, since NVRTC has no integer of 128 bits by default.
        Op::MulHigh => {
            let body = "uint64_t x = (uint64_t)a, y = (uint64_t)b, low = 0xffffffff; \
                        if ($BITS < 64) return ($T)(x * y >> $BITS % 64); \
                        uint64_t s = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32); \
                        uint64_t t = (x & low) * (y >> 32) + (s & low), sign = ($T)-1 < 1; \
                        return ($T)((x >> 32) * (y >> 32) + (s >> 32) + (t >> 32) - sign * ((x >> 63) * y + (y >> 63) * x));";
            return Some(("$T a, $T b", body));
        }
        Op::ExtractBits => {
            let body = "if (at >= $BITS || n == 0) return 0; n = n < $BITS - at ? n : $BITS - at; \
                        return ($T)(($W)a << ($BITS - at - n)) >> ($BITS - n);";
            return Some(("$T a, uint32_t at, uint32_t n", body));
        }
        Op::InsertBits => {
            let body = "if (at >= $BITS || n == 0) return a; $W mask = (n < $BITS ? (($W)1 << n) - 1 : ~($W)0) << at; \
                        return ($T)((($W)a & ~mask) | (($W)b << at & mask));";
            return Some(("$T a, $T b, uint32_t at, uint32_t n", body));
        }
        _ => return None,
    };
    Some(("$T a", body))
}

/// The first version of glibc 2 whose libmvec has the operation.
pub(crate) fn first_glibc(op: Op) -> u32 {
    if EARLY_VECTOR_MATH.contains(&op.name()) { 22 } else { 35 }
}

/// Whether `inline_math.c.in` has it. The error of its `pow` grows with the exponent.
pub(crate) fn has_inline_form(op: Op, scalar: Scalar, args: &[&str]) -> bool {
    let is_small =
        |exponent: &str| bare(exponent).parse().is_ok_and(|y: f64| y != 0.0 && y.abs() <= 16.0);
    scalar == Scalar::F64
        && matches!((op, args), (Op::Exp | Op::Log, _) | (Op::Pow, [_, _]))
        && args.get(1).is_none_or(|exponent| is_small(exponent))
}

/// Whether both libm and libmvec have the operation under its own name.
pub(crate) fn is_transcendental(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh
    ) || matches!(op, Exp | Exp2 | Log | Log2 | Log10 | Pow | Cbrt | Erf | Erfc)
}

/// Replaces `$T` by the scalar's type, `$U` by its unsigned form, `$W` by an unsigned type that
/// C does not promote to `int`, `$BITS` and `$MIN` by those numbers, and `$F` by libm's suffix.
pub(crate) fn fill(template: &str, scalar: Scalar) -> String {
    let bits = scalar.bits();
    template
        .replace("$T", scalar_name(scalar))
        .replace("$U", &format!("uint{bits}_t"))
        .replace("$W", &format!("uint{}_t", bits.max(32)))
        .replace("$BITS", &bits.to_string())
        .replace("$MIN", &format!("INT{bits}_MIN"))
        .replace("$F", if scalar == Scalar::F64 { "" } else { "f" })
}
