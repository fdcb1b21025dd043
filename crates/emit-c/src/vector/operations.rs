//! Operations on vectors as C expressions. Each lane gets the bits that `scalar` would give.

use ir_core::{Op, Scalar};
use rustc_hash::FxHashSet;

use crate::scalar::{
    Scalars, bare, call, fill, first_glibc, has_inline_form, inline_math, is_transcendental,
};
use crate::types::scalar_name;

/// The vector types and functions that a file needs.
#[derive(Default)]
pub(crate) struct Helpers {
    defined: FxHashSet<String>,
    pub text: String,
}

/// Writes the expressions of one loop.
pub struct Operations<'a> {
    pub helpers: &'a mut Helpers,
    pub scalars: &'a mut Scalars,
    /// The letter that `vectors.h` has for the number of lanes.
    pub width: char,
}

impl Operations<'_> {
    fn define(&mut self, name: &str, text: impl FnOnce(&mut Self) -> Option<String>) -> Option<()> {
        if self.helpers.defined.insert(name.into()) {
            let text = text(self)?;
            self.helpers.text += &text;
        }
        Some(())
    }

    /// How the names of a vector's type and functions end.
    pub fn suffix(&mut self, scalar: Scalar) -> String {
        let (width, suffix) = (self.width, format!("{scalar}{}", self.width));
        let access = match scalar.size() {
            1 => "1".into(),
            2 => "ANY".into(),
            size => format!("{size}{width}"),
        };
        self.define(&suffix, |_| {
            let template = match scalar {
                Scalar::Bool => "\n".into(),
                _ => format!("RG_VECTOR_TYPE({suffix}, $T, int$BITS_t, {width}, {access})\n"),
            };
            Some(fill(&template, scalar))
        });
        suffix
    }

    pub fn ty(&mut self, scalar: Scalar) -> String {
        format!("rg_{}", self.suffix(scalar))
    }

    /// Calls one of the functions that `vectors.h` has for each type.
    pub fn call(&mut self, name: &str, scalar: Scalar, args: &[impl AsRef<str>]) -> String {
        let suffix = self.suffix(scalar);
        if matches!(name, "gather" | "scatter") {
            let text = format!("RG_GATHER({suffix}, {})\n", scalar_name(scalar));
            self.define(&format!("gather_{suffix}"), |_| Some(text));
        }
        if name == "transpose" {
            self.define("transpose", |_| Some(include_str!("../runtime/transpose.h").into()));
            let text = format!("RG_TRANSPOSE({suffix}, {})\n", self.width);
            self.define(&format!("transpose_{suffix}"), |_| Some(text));
        }
        call(&format!("rg_{name}_{suffix}"), args)
    }

    /// The same bits as a vector of another type.
    pub fn reinterpret(&mut self, to: Scalar, operand: &str) -> String {
        format!("(({}){operand})", self.ty(to))
    }

    /// A lanewise operation on vectors of the types `from`, whose result has the type `to`.
    pub fn apply(&mut self, op: Op, from: &[Scalar], to: Scalar, args: &[&str]) -> Option<String> {
        let scalar = if op == Op::Select { to } else { from[0] };
        let operator = match op {
            Op::Eq => "==",
            Op::Ne | Op::IsNan => "!=",
            Op::Lt => "<",
            Op::Le => "<=",
            Op::Gt => ">",
            Op::Ge => ">=",
            Op::Add => "+",
            Op::Sub => "-",
            Op::Mul => "*",
            Op::Div => "/",
            Op::And => "&",
            Op::Or => "|",
            _ => "^",
        };
        Some(match (op, args) {
            (Op::Select, _) => self.call("select", scalar, args),
            (Op::And | Op::Or | Op::Xor, [a, b]) => format!("({a} {operator} {b})"),
            (Op::Not, [a]) => format!("(~{a})"),
            (Op::Bitcast, [a]) => self.reinterpret(to, a),
            (Op::Convert, [a]) => self.convert(scalar, to, a)?,
            _ if scalar == Scalar::Bool => self.lane_by_lane(op, from, to, args)?,
            (Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge, [a, b]) => {
                self.truth(scalar, &format!("({a} {operator} {b})"))
            }
            (Op::IsNan, [a]) => self.truth(scalar, &format!("({a} {operator} {a})")),
            (Op::Add | Op::Sub | Op::Mul | Op::Div, [a, b]) if scalar.is_float() => {
                format!("({a} {operator} {b})")
            }
            (Op::Neg, [a]) if scalar.is_float() => format!("(-{a})"),
            (Op::Abs, [a]) if scalar.is_float() => {
                let (ty, bits) = (self.ty(scalar), scalar.bits());
                format!("(({ty})(({ty}_bits){a} & INT{bits}_MAX))")
            }
            (Op::Add | Op::Sub | Op::Mul, [a, b]) => {
                let [a, b] = [a, b].map(|arg| self.reinterpret(unsigned(scalar), arg));
                self.reinterpret(scalar, &format!("({a} {operator} {b})"))
            }
            (Op::Min | Op::Max, _) => call(&self.extremum(op, scalar)?, args),
            (Op::Clamp, [a, low, high]) => {
                let raised = call(&self.extremum(Op::Max, scalar)?, &[a, low]);
                call(&self.extremum(Op::Min, scalar)?, &[&raised, *high])
            }
            _ if self.scalars.vector_math && is_transcendental(op) => {
                self.library_function(op, scalar, args)?
            }
            _ => self.lane_by_lane(op, from, to, args)?,
        })
    }

    /// A call of the file's own `exp`, `log` or `pow`, if it has one for the case. An exponent is
    /// given as a number.
    pub fn inline_function(&mut self, op: Op, scalar: Scalar, args: &[&str]) -> Option<String> {
        (self.scalars.vector_math && has_inline_form(op, scalar, args)).then_some(())?;
        self.scalars.uses_inline_math = true;
        self.define("inline_math", |this| {
            this.extremum(Op::Min, scalar).and(this.extremum(Op::Max, scalar))?;
            let functions = inline_math("rg_f64w", "_f64w", "rg_index");
            Some(include_str!("../runtime/inline_math_vectors.h").to_owned() + &functions)
        })?;
        Some(call(&format!("rg_inline_{op}_f64w"), args))
    }

    /// What a comparison of these numbers gives, in lanes of the loop's own width.
    fn truth(&mut self, scalar: Scalar, comparison: &str) -> String {
        let (ty, size) = (self.ty(Scalar::Bool), if self.width == 'w' { 8 } else { 4 });
        match scalar.size() == size {
            true => format!("(({ty}){comparison})"),
            false => format!("__builtin_convertvector({}, {ty})", bare(comparison)),
        }
    }

    pub fn convert(&mut self, from: Scalar, to: Scalar, operand: &str) -> Option<String> {
        Some(match (from, to) {
            _ if from == to => operand.into(),
            (_, Scalar::Bool) => self.truth(from, &format!("({operand} != 0)")),
            (Scalar::Bool, _) => {
                let [one, zero] = ["1", "0"].map(|number| self.call("splat", to, &[number]));
                self.call("select", to, &[operand, &one, &zero])
            }
            _ if from.is_float() && to.is_int() => {
                self.lane_by_lane(Op::Convert, &[from], to, &[operand])?
            }
            _ => format!("__builtin_convertvector({}, {})", bare(operand), self.ty(to)),
        })
    }

    /// The name of the function for `min` or `max`.
    fn extremum(&mut self, op: Op, scalar: Scalar) -> Option<String> {
        let (name, ty) = (format!("rg_{op}_{}", self.suffix(scalar)), self.ty(scalar));
        self.define(&name, |this| {
            let takes_b = this.truth(scalar, if op == Op::Min { "(b < a)" } else { "(a < b)" });
            let portable =
                format!("return {};", this.call("select", scalar, &[&takes_b, "b", "a"]));
            let native = match scalar {
                Scalar::F64 => Some((32, format!("v{op}pd"))),
                Scalar::F32 => Some((32, format!("v{op}ps"))),
                Scalar::I32 => Some((32, format!("vp{op}sd"))),
                Scalar::I64 => Some((64, format!("vp{op}sq"))),
                _ => None,
            };
            let body = with_instruction(native, 2, &ty, &portable);
            Some(format!("RG_INLINE {ty} {name}({ty} a, {ty} b)\n{{\n{body}}}\n"))
        })?;
        Some(name)
    }

    /// A function of libmvec, where the machine has it.
    fn library_function(&mut self, op: Op, scalar: Scalar, args: &[&str]) -> Option<String> {
        let (name, ty) = (format!("rg_{op}_{}", self.suffix(scalar)), self.ty(scalar));
        self.define(&name, |this| {
            let (function, arity) = (fill(&format!("{op}$F"), scalar), "v".repeat(args.len()));
            let one = this.scalars.vector_call(op, scalar, &["x[l]", "y[l]"][..args.len()]);
            let params = [format!("{ty} x"), format!("{ty} y")][..args.len()].join(", ");
            Some(format!(
                "RG_INLINE {ty} {name}({params})\n{{\n#if RG_LIBMVEC >= {}\n    \
                 RG_CALL_WIDEST({function}, {arity}, {ty})\n#else\n    \
                 for (int l = 0; l < RG_LANES_{}; l++) x[l] = {one};\n    return x;\n#endif\n}}\n",
                first_glibc(op),
                this.width
            ))
        })?;
        Some(call(&name, args))
    }

    /// Any other operation, as a short loop that the compiler may vectorise in turn.
    fn lane_by_lane(
        &mut self,
        op: Op,
        from: &[Scalar],
        to: Scalar,
        args: &[&str],
    ) -> Option<String> {
        let suffixes: Vec<String> = from.iter().chain([&to]).map(|&ty| self.suffix(ty)).collect();
        let (name, ty) = (format!("rg_{}_{}", op.name(), suffixes.join("_")), self.ty(to));
        self.define(&name, |this| {
            let (mut params, mut lanes) = (Vec::new(), Vec::new());
            for (&scalar, letter) in from.iter().zip('a'..) {
                params.push(format!("{} {letter}", this.ty(scalar)));
                lanes.push(match scalar {
                    Scalar::Bool => format!("({letter}[l] != 0)"),
                    _ => format!("{letter}[l]"),
                });
            }
            let one = match op {
                Op::Convert => this.scalars.convert(from[0], to, &lanes[0]),
                _ => this.scalars.apply(op, from[0], &lanes)?,
            };
            let sign = if to == Scalar::Bool { "-" } else { "" };
            let portable = format!(
                "{ty} r = {{0}};\n    RG_LANE_BY_LANE({}) r[l] = {sign}{one};\n    return r;",
                this.width
            );
            let kind = if to == Scalar::F64 { "pd" } else { "ps" };
            let native = (op == Op::Sqrt).then(|| (32, format!("vsqrt{kind}")));
            let body = with_instruction(native, 1, &ty, &portable);
            Some(format!("RG_INLINE {ty} {name}({})\n{{\n{body}}}\n", params.join(", ")))
        })?;
        Some(call(&name, args))
    }
}

/// A function's body: an x86 instruction where vectors have at least so many bytes, or else C.
fn with_instruction(native: Option<(u32, String)>, arity: u32, ty: &str, portable: &str) -> String {
    match native {
        Some((bytes, name)) => format!(
            "#if RG_VECTOR_BYTES >= {bytes}\n    RG_INSTRUCTION_{arity}({ty}, \"{name}\")\n\
             #else\n    {portable}\n#endif\n"
        ),
        None => format!("    {portable}\n"),
    }
}

fn unsigned(scalar: Scalar) -> Scalar {
    match scalar.size() {
        1 => Scalar::U8,
        2 => Scalar::U16,
        4 => Scalar::U32,
        _ => Scalar::U64,
    }
}
