//! What an input tells a driver about one instruction, beside what it does.

keywords! {
    /// Advice for a driver. It changes no result in the IR, so a pass or a writer may drop it.
    #[non_exhaustive]
    Hint {
        /// Of a loop.
        Unroll "unroll",
        /// Of a loop.
        DontUnroll "dont_unroll",
        /// Of an `if` or `switch`: run all arms, and select.
        Flatten "flatten",
        /// Of an `if` or `switch`: keep the branch.
        DontFlatten "dont_flatten",
        /// A driver may work out the result in 16 bits. So it cannot stand in for one without.
        Relaxed "relaxed",
    }
}

/// A set of [`Hint`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hints(u8);

impl Hints {
    /// Whether a hint is in the set.
    #[inline]
    pub fn contains(self, hint: Hint) -> bool {
        self.0 >> hint as u8 & 1 != 0
    }

    /// Whether there is no hint.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The set with one more hint.
    #[must_use]
    pub fn with(self, hint: Hint) -> Self {
        Self(self.0 | 1 << hint as u8)
    }

    /// The hints, in the order of their declaration.
    pub fn iter(self) -> impl Iterator<Item = Hint> + Clone {
        Hint::ALL.iter().copied().filter(move |&hint| self.contains(hint))
    }
}

impl FromIterator<Hint> for Hints {
    fn from_iter<I: IntoIterator<Item = Hint>>(hints: I) -> Self {
        hints.into_iter().fold(Self::default(), Self::with)
    }
}
