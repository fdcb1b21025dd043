//! Does a stencil's 64-bit index arithmetic in 32 bits, where that gives the same result.
//!
//! Each `i64` gets a narrowed form that holds its low 32 bits, and a range. Sums and products of
//! those are always right; comparing or dividing them is right only if the range fits in an `i32`.
//! Once the users of an `i64` have gone over to that form, it is removed.

use ir_builder::Builder;
use ir_core::{Case, Diagnostic, Inst, Op, Position, Scalar, Type, Value};
use rustc_hash::FxHashMap;

/// The least and the most that a value can be.
type Range = (i128, i128);

const ANY: Range = (i64::MIN as i128, i64::MAX as i128);

#[derive(Clone, Copy)]
pub(super) struct Narrowed {
    pub low_bits: Value,
    pub range: Range,
}

impl Narrowed {
    fn is_exact(self) -> bool {
        i128::from(i32::MIN) <= self.range.0 && self.range.1 <= i128::from(i32::MAX)
    }

    /// Whether the low bits can look like a valid index only by being that index.
    pub fn can_index(self) -> bool {
        self.range.0.abs().max(self.range.1.abs()) < 3 << 30
    }
}

fn hull(ranges: impl Iterator<Item = Range>) -> Range {
    ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or(ANY)
}

#[derive(Default)]
pub(super) struct Narrower {
    forms: FxHashMap<Value, Narrowed>,
}

impl Narrower {
    pub fn narrowed(&self, b: &mut Builder<'_>, value: Value) -> Option<Narrowed> {
        let value = Some(b.function().resolve(value)).filter(|&value| b.ty(value) == Type::I64)?;
        match b.function().as_int(&b.module.consts, value) {
            Some(number) => Some(Narrowed {
                low_bits: b.number(Scalar::I32, number),
                range: (number.into(), number.into()),
            }),
            None => self.forms.get(&value).copied(),
        }
    }

    fn exact(&self, b: &mut Builder<'_>, values: &[Value]) -> Option<Vec<Narrowed>> {
        values.iter().map(|&value| self.narrowed(b, value).filter(|form| form.is_exact())).collect()
    }

    /// The `i64` for an `i32` that lies in a range.
    pub fn widen(
        &mut self,
        b: &mut Builder<'_>,
        low_bits: Value,
        range: Range,
    ) -> Result<Value, Diagnostic> {
        let wide = b.convert(low_bits, Type::I64)?;
        self.forms.insert(wide, Narrowed { low_bits, range });
        Ok(wide)
    }

    /// Looks at an instruction, with the cursor before it.
    pub fn visit(&mut self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        let (op, args) = (b.function().op(inst), b.function().args(inst).to_vec());
        let result = b.function().first_result(inst);
        match (op, result) {
            (Op::For(_), _) => return self.narrow_for(b, inst, &args),
            (Op::Access | Op::Switch | Op::Shl | Op::Shr | Op::Ldexp, _) => {
                for (index, arg) in args.iter().enumerate().skip(usize::from(op != Op::Switch)) {
                    let labels = b
                        .function()
                        .regions(inst)
                        .iter()
                        .flat_map(|&region| b.function().cases(region));
                    let fits = labels
                        .into_iter()
                        .all(|case| !matches!(case, Case::Value(v) if i32::try_from(*v).is_err()));
                    if let Some([form]) = self.exact(b, &[*arg]).as_deref().filter(|_| fits) {
                        b.function_mut().args_mut(inst)[index] = form.low_bits;
                    }
                }
            }
            (Op::Convert, Some(result)) => return self.convert(b, inst, args[0], result),
            (Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge, _) => {
                if let Some([left, right]) = self.exact(b, &args).as_deref() {
                    b.function_mut().set_args(inst, &[left.low_bits, right.low_bits]);
                } else if let Some((index, limit)) = unsigned_test(b, &args) {
                    let args = [b.convert(index, Type::U32)?, b.u32(limit)];
                    b.function_mut().set_args(inst, &args);
                }
            }
            (_, Some(result)) if b.ty(result) == Type::I64 && op.is_lanewise() => {
                let (condition, numbers) = args.split_at(usize::from(op == Op::Select));
                let forms: Option<Vec<Narrowed>> =
                    numbers.iter().map(|&arg| self.narrowed(b, arg)).collect();
                if let Some((range, forms)) =
                    forms.and_then(|forms| Some((range_of(op, &forms)?, forms)))
                {
                    let args: Vec<Value> = condition
                        .iter()
                        .copied()
                        .chain(forms.iter().map(|form| form.low_bits))
                        .collect();
                    let range = if ANY.0 <= range.0 && range.1 <= ANY.1 { range } else { ANY };
                    let low_bits = b.op(op, &args)?;
                    let name = b.function().value_name(result).cloned();
                    b.function_mut().set_value_name(low_bits, name);
                    self.forms.insert(result, Narrowed { low_bits, range });
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn convert(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        from: Value,
        to: Value,
    ) -> Result<(), Diagnostic> {
        let (Some(source), Some(made)) = (b.ty(from).as_scalar(), b.ty(to).as_scalar()) else {
            return Ok(());
        };
        if let Some(form) = self
            .narrowed(b, from)
            .filter(|form| form.is_exact() || made.is_int() && made.size() <= 4)
        {
            let narrow = if made == Scalar::I64 {
                from
            } else {
                b.convert(form.low_bits, Type::scalar(made))?
            };
            b.function_mut().replace_inst(inst, &[narrow]);
        } else if made == Scalar::I64 && !source.is_float() && source.size() <= 4 {
            let most = i128::from(source.mask() >> u32::from(source.is_signed()));
            let range = (if source.is_signed() { -most - 1 } else { 0 }, most);
            self.forms.insert(to, Narrowed { low_bits: b.convert(from, Type::I32)?, range });
        }
        Ok(())
    }

    fn narrow_for(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        args: &[Value],
    ) -> Result<(), Diagnostic> {
        let Some(&[start, end]) = self.exact(b, &args[..2]).as_deref() else { return Ok(()) };
        let function = b.function_mut();
        function.args_mut(inst)[..2].copy_from_slice(&[start.low_bits, end.low_bits]);
        let body = function.regions(inst)[0];
        b.go_to(Position::Start(body));
        for (index, old) in b.function().region_params(body).to_vec().into_iter().enumerate() {
            let ty = if index == 0 { Type::I32 } else { b.ty(old) };
            let new = b.function_mut().add_param(body, ty);
            let new =
                if index == 0 { self.widen(b, new, (start.range.0, end.range.1))? } else { new };
            b.function_mut().replace_value(old, new);
            b.function_mut().remove_param(body, 0);
        }
        Ok(())
    }

    /// Narrows the results of an `if` whose regions have been visited.
    pub fn finish_if(&mut self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        let function = b.function();
        let ends = function.regions(inst).iter().filter_map(|&region| function.terminator(region));
        let yields: Vec<Inst> = ends.filter(|&end| function.op(end) == Op::Yield).collect();
        for (index, old) in function.results(inst).to_vec().into_iter().enumerate().rev() {
            let given: Vec<Value> =
                yields.iter().map(|&end| b.function().args(end)[index]).collect();
            let Some(forms) = self.exact(b, &given).filter(|forms| !forms.is_empty()) else {
                continue;
            };
            for (&end, form) in yields.iter().zip(&forms) {
                b.function_mut().remove_arg(end, index);
                b.function_mut().push_arg(end, form.low_bits);
            }
            b.go_to(Position::After(inst));
            let narrow = b.function_mut().add_result(inst, Type::I32);
            let wide = self.widen(b, narrow, hull(forms.iter().map(|form| form.range)))?;
            b.function_mut().replace_value(old, wide);
            b.function_mut().remove_result(inst, index);
        }
        Ok(())
    }
}

/// The index and the limit, if an `i32` is compared as a `u64` with a small constant. A negative
/// index is above such a limit in 32 bits too.
fn unsigned_test(b: &Builder<'_>, args: &[Value]) -> Option<(Value, u32)> {
    let function = b.function();
    let limit = i32::try_from(function.as_int(&b.module.consts, args[1])?).ok()?;
    let cast = function.def_inst(args[0]).filter(|&inst| function.op(inst) == Op::Convert)?;
    let index = function.args(cast)[0];
    (b.ty(index) == Type::I32 && b.ty(args[0]) == Type::U64).then(|| (index, limit.unsigned_abs()))
}

/// The range of a result, if the same operation on the narrowed operands gives its narrowed form.
fn range_of(op: Op, args: &[Narrowed]) -> Option<Range> {
    let ranges: Vec<Range> = args.iter().map(|form| form.range).collect();
    let exact = args.iter().all(|form| form.is_exact());
    let size = |range: Range| range.0.abs().max(range.1.abs());
    Some(match (op, &ranges[..]) {
        (Op::Add, [a, b]) => (a.0 + b.0, a.1 + b.1),
        (Op::Sub, [a, b]) => (a.0 - b.1, a.1 - b.0),
        (Op::Neg, [a]) => (-a.1, -a.0),
        (Op::Mul, [a, b]) => {
            hull([a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1].map(|x| (x, x)).into_iter())
        }
        (Op::Select, _) => hull(ranges.iter().copied()),
        (Op::And, [_, mask]) if mask.0 >= 0 => (0, mask.1),
        (Op::And | Op::Or | Op::Xor | Op::Not, _) if exact => (i32::MIN.into(), i32::MAX.into()),
        (Op::Min, [a, b]) if exact => (a.0.min(b.0), a.1.min(b.1)),
        (Op::Max, [a, b]) if exact => (a.0.max(b.0), a.1.max(b.1)),
        (Op::Clamp, [_, low, high]) if exact => (low.0.min(high.0), high.1),
        (Op::Abs, [a]) if exact => (0, size(*a)),
        // `MIN / -1` is `MIN` in 32 bits, and so still has the low bits of 2^31.
        (Op::Div, [a, _]) if exact => (-size(*a), size(*a)),
        (Op::Rem, [_, b]) if exact => (-size(*b), size(*b)),
        _ => return None,
    })
}
