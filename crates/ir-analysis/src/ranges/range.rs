//! A range of integers.

use ir_core::Type;

/// The integers from `low` to `high`, both included, by their own type's sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// The least.
    pub low: i128,
    /// The greatest.
    pub high: i128,
}

impl Range {
    /// One number.
    pub fn exactly(number: i128) -> Self {
        Self { low: number, high: number }
    }

    /// From zero to a number.
    pub fn up_to(high: i128) -> Self {
        Self { low: 0, high }
    }

    /// Every value of an integer scalar, or of a vector's lane.
    pub fn of_type(ty: Type) -> Option<Self> {
        let (scalar, _) = ty.shape().filter(|(scalar, _)| scalar.is_int())?;
        let low = if scalar.is_signed() { -(1 << (scalar.bits() - 1)) } else { 0 };
        Some(Self { low, high: low + i128::from(scalar.mask()) })
    }

    /// The least range that holds both.
    #[must_use]
    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Whether it holds all of another.
    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }
}
