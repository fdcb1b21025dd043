//! Memory: bytes, and what has happened to each.

use std::ops::Range;

use ir_core::Scalar;

/// What a run has done to one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ByteState {
    /// Nothing.
    Untouched,
    /// It was given a definite value.
    Written,
    /// It is this byte of a NaN of this type. Another NaN would be as right.
    Nan(Scalar, u8),
    /// It is padding that a store covered. It keeps its old value here, but might hold anything.
    Padding,
    /// It was given an unspecified value, or never given one.
    Undefined,
}

impl ByteState {
    /// Whether the byte might hold anything at all.
    pub fn is_unspecified(self) -> bool {
        matches!(self, Self::Padding | Self::Undefined)
    }
}

/// Little-endian bytes, each with its [`ByteState`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buffer {
    bytes: Vec<u8>,
    states: Vec<ByteState>,
}

impl Buffer {
    pub(crate) fn new(bytes: Vec<u8>, state: ByteState) -> Self {
        Self { states: vec![state; bytes.len()], bytes }
    }

    /// The contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What has happened to each byte.
    pub fn states(&self) -> &[ByteState] {
        &self.states
    }

    /// The bits of the scalar at an offset, unless it is unspecified or past the end.
    pub fn read(&self, offset: usize, scalar: Scalar) -> Option<u64> {
        let range = offset..offset.checked_add(scalar.size() as usize)?;
        if self.states.get(range.clone())?.iter().any(|state| state.is_unspecified()) {
            return None;
        }
        let bits = self.bytes[range].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Some(if scalar == Scalar::Bool { (bits != 0).into() } else { bits })
    }

    /// Whether reading this scalar tells one stored NaN from another.
    pub(crate) fn exposes_nan(&self, offset: usize, scalar: Scalar) -> bool {
        let states = &self.states[offset..offset + scalar.size() as usize];
        states.iter().zip(0..).any(|(&state, index)| {
            matches!(state, ByteState::Nan(..)) && state != ByteState::Nan(scalar, index)
        })
    }

    pub(crate) fn write(&mut self, offset: usize, scalar: Scalar, bits: Option<u64>) {
        let range = offset..offset + scalar.size() as usize;
        let Some(bits) = bits else { return self.mark(range, ByteState::Undefined) };
        self.bytes[range.clone()].copy_from_slice(&bits.to_le_bytes()[..range.len()]);
        let is_nan = scalar.is_float() && scalar.float_value(bits).is_nan();
        for (state, index) in self.states[range].iter_mut().zip(0..) {
            *state = if is_nan { ByteState::Nan(scalar, index) } else { ByteState::Written };
        }
    }

    pub(crate) fn mark(&mut self, range: Range<usize>, state: ByteState) {
        self.states[range].fill(state);
    }

    pub(crate) fn zero(&mut self, range: Range<usize>) {
        self.bytes[range.clone()].fill(0);
        self.mark(range, ByteState::Written);
    }

    /// Adds zeros at the end, and gives their offset.
    pub(crate) fn grow(&mut self, size: usize) -> usize {
        let start = self.bytes.len();
        self.bytes.resize(start + size, 0);
        self.states.resize(start + size, ByteState::Written);
        start
    }
}
