//! Where a condition on the position holds: horizontal regions are written that way.

use ir_core::{Consts, Function, Op, Value};

use super::uniform::Assumed;
use super::{AxisRange, Bound, Points, Zone};

/// Larger constants are treated as unknown, which keeps all arithmetic on zones in range.
const LARGEST: i64 = 1 << 40;
/// How many instructions of one condition are looked at.
const BUDGET: u32 = 128;

/// The points at which a condition may be true, and those at which it may be false.
pub(super) struct Guard {
    pub when_true: Points,
    pub when_false: Points,
}

impl Guard {
    pub fn of(
        function: &Function,
        consts: &Consts,
        condition: Value,
        assumed: Option<Assumed<'_>>,
    ) -> Guard {
        Reader { function, consts, assumed, budget: BUDGET }.guard(condition)
    }

    pub fn unknown() -> Guard {
        Guard { when_true: Zone::ALL.into(), when_false: Zone::ALL.into() }
    }

    fn not(self) -> Guard {
        Guard { when_true: self.when_false, when_false: self.when_true }
    }

    fn and(self, other: Guard) -> Guard {
        Guard {
            when_true: self.when_true.intersect(&other.when_true).or_hull(),
            when_false: self.when_false.union(&other.when_false).or_hull(),
        }
    }

    fn below(axis: usize, edge: Bound) -> Guard {
        Guard {
            when_true: Zone::ALL.with(axis, AxisRange::below(edge)).into(),
            when_false: Zone::ALL.with(axis, AxisRange::from(edge)).into(),
        }
    }
}

/// The level that `bound` names when counted from `anchor`, if it is known.
pub(super) fn level(
    function: &Function,
    consts: &Consts,
    anchor: Bound,
    bound: Value,
) -> Option<Bound> {
    let sum = Reader { function, consts, assumed: None, budget: BUDGET }.sum(bound)?;
    match (anchor, sum.positions, sum.sizes) {
        (_, [0, 0, 0], [0, 0, 0]) => Some(anchor.shifted(sum.constant)),
        (Bound::Start(_), [0, 0, 0], [0, 0, 1]) => Some(Bound::End(sum.constant)),
        _ => None,
    }
}

/// Multiples of the position and of the domain's size, and a constant.
#[derive(Clone, Copy, Default)]
struct Sum {
    positions: [i64; 3],
    sizes: [i64; 3],
    constant: i64,
}

impl Sum {
    fn plus(self, sign: i64, other: Sum) -> Sum {
        let add = |a: [i64; 3], b: [i64; 3]| [0, 1, 2].map(|axis| a[axis] + sign * b[axis]);
        Sum {
            positions: add(self.positions, other.positions),
            sizes: add(self.sizes, other.sizes),
            constant: self.constant + sign * other.constant,
        }
    }

    /// Where the sum is negative.
    fn is_negative(self) -> Option<Guard> {
        let axis = self.positions.iter().position(|&factor| factor != 0)?;
        let alone = |factors: [i64; 3]| (0..3).all(|other| other == axis || factors[other] == 0);
        if !alone(self.positions) || !alone(self.sizes) {
            return None;
        }
        let c = self.constant;
        match (self.positions[axis], self.sizes[axis]) {
            (1, 0) => Some(Guard::below(axis, Bound::Start(-c))),
            (1, -1) => Some(Guard::below(axis, Bound::End(-c))),
            (-1, 0) => Some(Guard::below(axis, Bound::Start(c + 1)).not()),
            (-1, 1) => Some(Guard::below(axis, Bound::End(c + 1)).not()),
            _ => None,
        }
    }
}

struct Reader<'a> {
    function: &'a Function,
    consts: &'a Consts,
    assumed: Option<Assumed<'a>>,
    budget: u32,
}

impl<'a> Reader<'a> {
    fn definition(&mut self, value: Value) -> Option<(Op, &'a [Value])> {
        self.budget = self.budget.checked_sub(1)?;
        let inst = self.function.def_inst(value)?;
        Some((self.function.op(inst), self.function.args(inst)))
    }

    fn guard(&mut self, value: Value) -> Guard {
        if let Some(holds) = self.assumed.and_then(|known| known.value_of(self.function, value)) {
            let always = Guard { when_true: Zone::ALL.into(), when_false: Points::default() };
            return if holds { always } else { always.not() };
        }
        let known = self.definition(value).and_then(|definition| match definition {
            (Op::Not, &[a]) => Some(self.guard(a).not()),
            (Op::And, &[a, b]) => Some(self.guard(a).and(self.guard(b))),
            (Op::Or, &[a, b]) => Some(self.guard(a).not().and(self.guard(b).not()).not()),
            (op, &[a, b]) => self.comparison(op, a, b),
            _ => None,
        });
        known.unwrap_or_else(Guard::unknown)
    }

    fn comparison(&mut self, op: Op, a: Value, b: Value) -> Option<Guard> {
        let (a, b) = (self.sum(a)?, self.sum(b)?);
        let (less, greater) = (a.plus(-1, b).is_negative()?, b.plus(-1, a).is_negative()?);
        match op {
            Op::Lt => Some(less),
            Op::Gt => Some(greater),
            Op::Le => Some(greater.not()),
            Op::Ge => Some(less.not()),
            Op::Eq => Some(less.not().and(greater.not())),
            Op::Ne => Some(less.not().and(greater.not()).not()),
            _ => None,
        }
    }

    fn sum(&mut self, value: Value) -> Option<Sum> {
        let mut sum = Sum::default();
        if let Some(constant) = self.function.as_int(self.consts, value) {
            return (-LARGEST..=LARGEST).contains(&constant).then_some(Sum { constant, ..sum });
        }
        match self.definition(value)? {
            (Op::Position(axis), _) => sum.positions[axis as usize] = 1,
            (Op::DomainSize(axis), _) => sum.sizes[axis as usize] = 1,
            (Op::Add, &[a, b]) => sum = self.sum(a)?.plus(1, self.sum(b)?),
            (Op::Sub, &[a, b]) => sum = self.sum(a)?.plus(-1, self.sum(b)?),
            _ => return None,
        }
        Some(sum)
    }
}
