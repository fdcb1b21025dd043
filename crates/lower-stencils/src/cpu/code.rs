//! Writing index arithmetic and loops, with the obvious identities folded.

use ir_builder::Builder;
use ir_core::{ForMode, Inst, Op, Position, Type, Value};

/// The indices from `low` up to but without `high`.
#[derive(Clone, Copy)]
pub struct IndexRange {
    pub low: Value,
    pub high: Value,
}

/// A builder for `i64` code, which cannot be ill-typed.
pub struct Code<'m> {
    pub b: Builder<'m>,
}

/// An operand: a value, or a number.
pub trait Index: Copy {
    fn value(self, code: &mut Code<'_>) -> Value;
}

impl Index for Value {
    fn value(self, _: &mut Code<'_>) -> Value {
        self
    }
}

impl Index for i64 {
    fn value(self, code: &mut Code<'_>) -> Value {
        code.b.i64(self)
    }
}

impl Code<'_> {
    pub fn known(&self, value: Value) -> Option<i64> {
        self.b.function().as_int(&self.b.module.consts, value)
    }

    pub fn result(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let inst = self.b.raw(op, args, &[ty]);
        self.b.function().results(inst)[0]
    }

    fn binary(&mut self, op: Op, a: impl Index, b: impl Index) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        let number = match (op, self.known(a), self.known(b)) {
            (Op::Add | Op::Sub, _, Some(0)) | (Op::Mul | Op::Div, _, Some(1)) => return a,
            (Op::Add, Some(0), _) | (Op::Mul, Some(1), _) => return b,
            (Op::Min | Op::Max, ..) if a == b => return a,
            (Op::Mul, Some(0), _) | (Op::Mul, _, Some(0)) | (Op::Rem, _, Some(1)) => 0,
            (Op::Add, Some(a), Some(b)) => a.wrapping_add(b),
            (Op::Sub, Some(a), Some(b)) => a.wrapping_sub(b),
            (Op::Mul, Some(a), Some(b)) => a.wrapping_mul(b),
            (Op::Min, Some(a), Some(b)) => a.min(b),
            (Op::Max, Some(a), Some(b)) => a.max(b),
            (Op::Add, None, Some(b @ ..0)) if b != i64::MIN => return self.sub(a, -b),
            _ => return self.result(op, &[a, b], Type::I64),
        };
        self.b.i64(number)
    }

    pub fn add(&mut self, a: impl Index, b: impl Index) -> Value {
        self.binary(Op::Add, a, b)
    }

    pub fn sub(&mut self, a: impl Index, b: impl Index) -> Value {
        self.binary(Op::Sub, a, b)
    }

    pub fn mul(&mut self, a: impl Index, b: impl Index) -> Value {
        self.binary(Op::Mul, a, b)
    }

    pub fn div(&mut self, a: impl Index, b: impl Index) -> Value {
        self.binary(Op::Div, a, b)
    }

    pub fn rem(&mut self, a: impl Index, b: impl Index) -> Value {
        self.binary(Op::Rem, a, b)
    }

    pub fn min(&mut self, a: impl Index, b: impl Index) -> Value {
        self.binary(Op::Min, a, b)
    }

    pub fn max(&mut self, a: impl Index, b: impl Index) -> Value {
        self.binary(Op::Max, a, b)
    }

    /// `a / b` rounded up, for `a >= 0` and `b > 0`.
    pub fn div_up(&mut self, a: impl Index, b: impl Index) -> Value {
        let spare = self.sub(b, 1);
        let sum = self.add(a, spare);
        self.div(sum, b)
    }

    /// `sum + a * b`.
    pub fn add_product(&mut self, sum: impl Index, a: impl Index, b: impl Index) -> Value {
        let product = self.mul(a, b);
        self.add(sum, product)
    }

    pub fn test(&mut self, op: Op, a: impl Index, b: impl Index) -> Value {
        let operands = [a.value(self), b.value(self)];
        self.result(op, &operands, Type::BOOL)
    }

    /// `yes` if there is a condition and it holds, and else `no`.
    pub fn select_if_any(&mut self, condition: Option<Value>, yes: Value, no: Value) -> Value {
        condition.map_or(no, |condition| self.result(Op::Select, &[condition, yes, no], Type::I64))
    }

    /// Whether all hold, or `None` if there is nothing to test.
    pub fn all(&mut self, conditions: impl IntoIterator<Item = Value>) -> Option<Value> {
        conditions.into_iter().reduce(|a, b| self.result(Op::And, &[a, b], Type::BOOL))
    }

    pub fn span(&mut self, low: impl Index, high: impl Index) -> IndexRange {
        IndexRange { low: low.value(self), high: high.value(self) }
    }

    /// The span with its two ends moved.
    pub fn widened(&mut self, span: IndexRange, [low, high]: [i64; 2]) -> IndexRange {
        IndexRange { low: self.add(span.low, low), high: self.add(span.high, high) }
    }

    /// How many indices it has.
    pub fn length(&mut self, span: IndexRange) -> Value {
        let difference = self.sub(span.high, span.low);
        self.max(difference, 0)
    }

    pub fn holds(&mut self, span: IndexRange, index: Value) -> [Value; 2] {
        [self.test(Op::Le, span.low, index), self.test(Op::Lt, index, span.high)]
    }

    /// Begins a loop, and moves the cursor into it until [`Self::close`]. Gives its index too.
    pub fn open_for(&mut self, mode: ForMode, span: IndexRange, name: &str) -> (Open, Value) {
        let owner = self.b.raw(Op::For(mode), &[span.low, span.high], &[]);
        let open = self.open_region(owner, Op::Yield);
        let function = self.b.function_mut();
        let index = function.add_param(function.regions(owner)[0], Type::I64);
        (open, self.b.named(index, name))
    }

    /// Begins a loop whose turns are independent, and go to threads only if `is_worth_it`.
    /// Gives what to close, innermost first.
    pub fn open_shared(
        &mut self,
        span: IndexRange,
        is_worth_it: Value,
        name: &str,
    ) -> ([Open; 2], Value) {
        let (mode, one, count) =
            (ForMode::default().parallel(true), self.b.i64(1), self.length(span));
        let [shares, each] = [[count, one], [one, count]]
            .map(|[yes, no]| self.result(Op::Select, &[is_worth_it, yes, no], Type::I64));
        let all = self.span(0, shares);
        let (outer, share) = self.open_for(mode, all, "share");
        let low = self.add(span.low, share);
        let own = IndexRange { low, high: self.add(low, each) };
        let (inner, index) = self.open_for(mode, own, name);
        ([inner, outer], index)
    }

    /// Begins code that runs only if all the conditions hold.
    pub fn open_if(&mut self, conditions: impl IntoIterator<Item = Value>) -> Open {
        let Some(condition) = self.all(conditions) else { return Open(None) };
        let owner = self.b.raw(Op::If, &[condition], &[]);
        let open = self.open_region(owner, Op::Yield);
        self.empty_region(owner, Op::Yield);
        open
    }

    pub fn close(&mut self, Open(outside): Open) {
        if let Some((_, position)) = outside {
            self.b.go_to(position);
        }
    }

    fn open_region(&mut self, owner: Inst, jump: Op) -> Open {
        let (outside, end) = (self.b.position(), self.empty_region(owner, jump));
        self.b.go_to(Position::Before(end));
        Open(Some((owner, outside)))
    }

    /// Adds a region that holds only a jump, and gives that.
    fn empty_region(&mut self, owner: Inst, jump: Op) -> Inst {
        let region = self.b.function_mut().add_region(owner);
        self.b.at(Position::End(region), |b| b.raw(jump, &[], &[]))
    }
}

/// A loop or branch that the cursor is in, and where the cursor was before.
#[must_use]
pub struct Open(Option<(Inst, Position)>);

impl Open {
    /// The place just before it, for what need not be worked out on every turn.
    pub fn before(&self) -> Option<Position> {
        self.0.map(|(owner, _)| Position::Before(owner))
    }
}
