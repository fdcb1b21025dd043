//! The ways in which a statement can end.

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Behaviours(u8);

impl std::ops::BitOr for Behaviours {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Behaviours {
    pub const NONE: Self = Self(0);
    pub const NEXT: Self = Self(1);
    pub const BREAK: Self = Self(2);
    pub const CONTINUE: Self = Self(4);
    pub const RETURN: Self = Self(8);

    /// Whether any of the other ways is one of these.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Of one statement followed by another.
    pub fn then(self, next: Self) -> Self {
        if self.has(Self::NEXT) { self.without(Self::NEXT) | next } else { self }
    }

    /// Of a `switch` whose clauses end in these ways.
    pub fn of_switch(self) -> Self {
        if self.has(Self::BREAK) { self.without(Self::BREAK) | Self::NEXT } else { self }
    }

    pub fn of_loop(body: Self, continuing: Self) -> Self {
        let both = if body == Self::RETURN { body } else { body | continuing };
        both.without(Self::NEXT | Self::CONTINUE).of_switch()
    }
}
