//! Scalar types.

keywords! {
    /// A number or a truth value. `bool` takes one byte.
    #[non_exhaustive]
    Scalar {
        Bool "bool",
        I8 "i8",
        I16 "i16",
        I32 "i32",
        I64 "i64",
        U8 "u8",
        U16 "u16",
        U32 "u32",
        U64 "u64",
        F16 "f16",
        F32 "f32",
        F64 "f64",
    }
}

impl Scalar {
    /// The size in bytes.
    pub const fn size(self) -> u32 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The size in bits.
    pub const fn bits(self) -> u32 {
        self.size() * 8
    }

    /// The bits that a value of this type may have set.
    pub const fn mask(self) -> u64 {
        if matches!(self, Self::Bool) { 1 } else { u64::MAX >> (64 - self.bits()) }
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is an unsigned integer type.
    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether this is an integer type.
    pub const fn is_int(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// The integer type of this many bytes.
    pub fn int(size: u32, signed: bool) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|s| s.is_int() && s.size() == size && s.is_signed() == signed)
    }

    /// The number that the bits of an integer of this type stand for.
    pub const fn int_value(self, bits: u64) -> i128 {
        let spare = 64 - self.bits();
        if self.is_signed() { ((bits << spare) as i64 >> spare) as i128 } else { bits as i128 }
    }

    /// The number that the bits of a float of this type stand for.
    pub fn float_value(self, bits: u64) -> f64 {
        match self {
            Self::F16 => half::f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f64::from(f32::from_bits(bits as u32)),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float of this type that is nearest to `value`, ties to even.
    pub fn float_bits(self, value: f64) -> u64 {
        match self {
            Self::F16 => u64::from(half::f16::from_f32(round_to_odd(value)).to_bits()),
            Self::F32 => u64::from((value as f32).to_bits()),
            _ => value.to_bits(),
        }
    }
}

/// Narrows so that a second, coarser rounding gives what a single one would.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if !near.is_finite() || f64::from(near) == value {
        return near;
    }
    let truncated = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    f32::from_bits(truncated | 1)
}

#[cfg(test)]
mod tests {
    use super::Scalar;

    #[test]
    fn f16_rounds_once() {
        let tie = 1.0 + 2f64.powi(-11);
        assert_eq!(Scalar::F16.float_bits(tie), 0x3c00);
        assert_eq!(Scalar::F16.float_bits(tie + 2f64.powi(-40)), 0x3c01);
    }

    #[test]
    fn integers_extend_by_their_sign() {
        assert_eq!(Scalar::I8.int_value(0xff), -1);
        assert_eq!(Scalar::U8.int_value(0xff), 255);
        assert_eq!(Scalar::U64.int_value(u64::MAX), i128::from(u64::MAX));
    }
}
