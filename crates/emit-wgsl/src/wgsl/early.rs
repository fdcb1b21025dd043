//! Keeps operands out of the reach of WGSL's early evaluation.
//!
//! `sqrt(-1.0)`, `x / 0` and `clamp(x, 5, 2)` have a meaning at run time, but a shader that spells
//! them is refused, and one whose overrides make them so fails when its pipeline is created. Such
//! an operand goes through a function of the module, which is never evaluated early. A `let` would
//! do for browsers, but naga sees through it.

use ir_core::{Op, Scalar, Type};
use smallvec::{SmallVec, smallvec};

use super::{Result, Writer};
use ir_source::text::Text;

/// When a compiler can evaluate an expression.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Constant,
    Override,
    Runtime,
}

/// An expression as written, and what a compiler can see of it.
#[derive(Clone)]
pub(super) struct Operand {
    pub text: Text,
    pub ty: Type,
    pub phase: Phase,
    /// The lanes that may be evaluated early, with their values where we know them.
    pub early_lanes: SmallVec<[Option<f64>; 4]>,
    /// It holds a call or an operation that must not be skipped.
    pub must_run: bool,
}

impl Operand {
    pub fn leaf(code: impl Into<String>, ty: Type, phase: Phase) -> Self {
        Self::over(Text::leaf(code), ty, &[]).unknown_until(phase)
    }

    /// An expression made of `parts`.
    pub fn over(text: Text, ty: Type, parts: &[Operand]) -> Self {
        let phase = parts.iter().map(|part| part.phase).max().unwrap_or(Phase::Constant);
        let must_run = parts.iter().any(|part| part.must_run);
        Self { text, ty, phase, early_lanes: SmallVec::new(), must_run }.unknown_until(phase)
    }

    pub fn unknown_until(self, phase: Phase) -> Self {
        let early_lanes = if phase == Phase::Runtime { smallvec![] } else { smallvec![None] };
        Self { phase, early_lanes, ..self }
    }

    /// Whether every lane that a compiler may find is known to pass a test.
    pub fn surely(&self, test: impl Fn(f64) -> bool) -> bool {
        self.early_lanes.iter().all(|lane| lane.is_some_and(&test))
    }

    /// The value of each lane, if all are known.
    pub fn numbers(&self) -> Option<SmallVec<[f64; 4]>> {
        let lanes = self.ty.shape().filter(|_| self.phase == Phase::Constant)?.1;
        let numbers: SmallVec<_> = self.early_lanes.iter().copied().collect::<Option<_>>()?;
        (numbers.len() == lanes as usize).then_some(numbers)
    }

    pub fn is_early(&self) -> bool {
        self.phase != Phase::Runtime
    }
}

/// Whether two operands pass a test in each lane, or a compiler cannot see both.
pub(super) fn surely_both(pair: &[Operand], test: impl Fn(f64, f64) -> bool) -> bool {
    let known = pair[0].numbers().zip(pair[1].numbers());
    pair.iter().any(|operand| operand.early_lanes.is_empty())
        || known.is_some_and(|(first, second)| first.iter().zip(second).all(|(&a, b)| test(a, b)))
}

impl Writer<'_> {
    /// The same value, as one that is known only at run time. An initializer cannot have one.
    pub(super) fn at_run_time(&mut self, operand: Operand) -> Result<Operand> {
        if self.at_module_scope {
            return Ok(operand);
        }
        self.identity(operand)
    }

    /// Defers to run time the operand, if any, that could make an operation an early error.
    pub(super) fn defer_what_could_fail(
        &mut self,
        op: Op,
        result: Type,
        operands: &mut [Operand],
    ) -> Result<()> {
        let suspect = suspect_operand(op, operands).or_else(|| {
            let is_early = !operands.is_empty() && operands.iter().all(Operand::is_early);
            (is_early && may_fail(op, result, operands)).then_some(0)
        });
        if let Some(index) = suspect {
            operands[index] = self.at_run_time(operands[index].clone())?;
        }
        Ok(())
    }
}

/// An operand that WGSL checks even when the others are unknown, unless it surely passes.
fn suspect_operand(op: Op, operands: &[Operand]) -> Option<usize> {
    let (scalar, _) = operands.first()?.ty.shape()?;
    let bits = f64::from(scalar.bits());
    let (index, passes) = match op {
        Op::Div | Op::Rem if scalar.is_int() => (1, operands[1].surely(|divisor| divisor != 0.0)),
        Op::Smoothstep => (0, surely_both(&operands[..2], |low, high| low < high)),
        Op::ExtractBits => (1, surely_both(&operands[1..], |offset, count| offset + count <= bits)),
        Op::InsertBits => (2, surely_both(&operands[2..], |offset, count| offset + count <= bits)),
        Op::Ldexp => {
            let largest = if scalar == Scalar::F16 { 16.0 } else { 128.0 };
            (1, operands[1].surely(|exponent| exponent <= largest))
        }
        _ => return None,
    };
    (!passes).then_some(index)
}

/// Whether an operation may be an error, or have another result, if it is evaluated early.
fn may_fail(op: Op, result: Type, operands: &[Operand]) -> bool {
    let scalar_of = |ty: Type| ty.shape().map(|(scalar, _)| scalar);
    let is_word =
        |scalar| matches!(scalar, Some(Scalar::I32 | Scalar::U32 | Scalar::F32 | Scalar::Bool));
    let (from, to) = (scalar_of(operands[0].ty), scalar_of(result));
    let is_small = |operand: &Operand| operand.surely(|number| (0.0..32_768.0).contains(&number));
    match op {
        Op::Construct
        | Op::Swizzle(_)
        | Op::All
        | Op::Any
        | Op::Not
        | Op::And
        | Op::Or
        | Op::Xor => false,
        Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => false,
        // naga cannot evaluate these on constants of every type.
        Op::Select | Op::Min | Op::Max => operands.iter().all(|it| it.phase == Phase::Constant),
        Op::Neg => from.is_none_or(Scalar::is_int),
        Op::Convert if is_word(from) && is_word(to) => {
            let is_exact =
                from == Some(Scalar::Bool) || matches!(to, Some(Scalar::F32 | Scalar::Bool));
            !is_exact && !is_small(&operands[0])
        }
        _ => true,
    }
}
