//! What an operation does beside giving results.

/// A set of effects. Those of an operation leave out what its regions or its callee do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Effects(u8);

impl Effects {
    /// The results depend on the operands alone.
    pub const NONE: Self = Self(0);
    /// The results depend on memory.
    pub const READS: Self = Self(1);
    /// It changes memory, or something else that can be observed.
    pub const WRITES: Self = Self(2);
    /// It depends on which invocations run it together, so it never moves across control flow.
    pub const CONVERGENT: Self = Self(4);
    /// It depends on the point that a stage is at, so it never leaves its stage.
    pub const POSITIONAL: Self = Self(8);
    /// Each run gives memory of its own.
    pub const ALLOCATES: Self = Self(16);
    /// It orders memory between invocations: what was known of shared memory no longer holds.
    pub const SYNCHRONIZES: Self = Self(32);
    /// It decides what runs next: it owns regions, ends one, or calls.
    pub const CONTROL: Self = Self(64);

    /// Whether any of `other` is in this set.
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Both sets together.
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether the set is empty. Such an instruction may still fail, as an `access` out of bounds
    /// does: `ir_analysis::speculation` says what may run where it would not have.
    pub const fn is_pure(self) -> bool {
        self.0 == 0
    }

    /// Whether an instruction with these effects may go when its results are unused.
    pub const fn is_removable(self) -> bool {
        !self.intersects(Self::WRITES.union(Self::SYNCHRONIZES).union(Self::CONTROL))
    }
}

impl std::ops::BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl std::ops::BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Self) {
        *self = self.union(other);
    }
}
