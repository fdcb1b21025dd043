//! Memory: bytes, and what has happened to each.

use std::collections::BTreeMap;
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

/// The bytes that have been stored to made-up memory, by their device address; `None` where one is
/// unspecified.
pub type DeviceBytes = BTreeMap<u64, Option<u8>>;

pub(crate) fn join_bytes(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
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

    /// The first byte of each `step`, such as the bools that a shader holds as words.
    pub fn every_nth_byte(&self, step: usize) -> Self {
        let bytes = self.bytes.iter().step_by(step.max(1)).copied().collect();
        Self { bytes, states: self.states.iter().step_by(step.max(1)).copied().collect() }
    }

    /// The bits of the scalar at an offset, unless it is unspecified or past the end.
    pub fn read(&self, offset: usize, scalar: Scalar) -> Option<u64> {
        let range = offset..offset.checked_add(scalar.size() as usize)?;
        if self.states.get(range.clone())?.iter().any(|state| state.is_unspecified()) {
            return None;
        }
        let bits = join_bytes(&self.bytes[range]);
        Some(if scalar == Scalar::Bool { (bits != 0).into() } else { bits })
    }

    /// The first byte at which another run's bytes are not a right answer where these are.
    /// An unspecified byte may be anything, and a NaN any NaN.
    pub fn first_difference(&self, other: &[u8]) -> Option<usize> {
        (0..self.bytes.len()).find(|&at| !self.allows(at, other))
    }

    /// Whether another run's bytes are a right answer at one offset.
    pub fn allows(&self, at: usize, other: &[u8]) -> bool {
        match self.states.get(at) {
            Some(&ByteState::Nan(scalar, place)) => {
                let start = at - usize::from(place);
                let bits = other.get(start..start + scalar.size() as usize).map(join_bytes);
                let mut states = self.states[start..].iter().zip(0..scalar.size() as u8);
                let is_partly_covered =
                    states.any(|(&state, i)| state != ByteState::Nan(scalar, i));
                is_partly_covered || bits.is_some_and(|bits| scalar.float_value(bits).is_nan())
            }
            Some(state) => state.is_unspecified() || other.get(at) == self.bytes.get(at),
            None => false,
        }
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
