//! Made-up textures, which let two modules be compared without a model of any GPU's filtering.
//!
//! A texel or a sample is a hash of all that selects it, so a change to any operand shows. What is
//! stored is kept as it is given, whatever the texture's format, and loads see it.

use std::collections::BTreeMap;

use ir_core::{Binding, Scalar};

use crate::state::Lane;

/// One texel of a storage texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct TexelAddress {
    /// Where the texture is bound.
    pub binding: Binding,
    /// Its place in a binding array, or 0.
    pub element: u32,
    /// X, Y and Z, with 0 for those that the texture lacks.
    pub coordinates: [i64; 3],
    /// The layer, or 0.
    pub layer: i64,
}

/// What a run has left in a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Texel {
    /// The type of each channel.
    pub scalar: Scalar,
    /// The bits of each channel; `None` where one is unspecified.
    pub channels: [Option<u64>; 4],
}

/// The texels that have been stored or updated.
pub type Texels = BTreeMap<TexelAddress, Texel>;

/// The register of a texture or sampler: its binding, and its place in a binding array.
pub(crate) fn handle(at: Binding) -> Lane {
    Lane::pointer(0, u64::from(at.group) << 32 | u64::from(at.binding))
}

pub(crate) fn binding_of(handle: Lane) -> Binding {
    Binding { group: (handle.bits >> 32) as u32, binding: handle.bits as u32 }
}

/// The contents of one texture, narrowed step by step to one texel or sample.
#[derive(Clone, Copy)]
pub(crate) struct Pattern(pub u64);

impl Pattern {
    pub const SAMPLES: u64 = 4;

    pub fn new(seed: u64, texture: Lane) -> Self {
        Self(seed).with_handle(texture)
    }

    pub fn with(self, word: u64) -> Self {
        // SplitMix64's finalizer: every bit of the input reaches every bit of the output.
        let mut bits =
            self.0.wrapping_add(0x9e37_79b9_7f4a_7c15) ^ word.wrapping_mul(0xff51_afd7_ed55_8ccd);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(bits ^ (bits >> 31))
    }

    pub fn with_handle(self, handle: Lane) -> Self {
        self.with(handle.bits).with(handle.memory.into())
    }

    /// Equal numbers of different types select the same, as do all NaNs.
    pub fn with_number(self, number: f64) -> Self {
        self.with(if number.is_nan() { u64::MAX } else { number.to_bits() })
    }

    /// From 4 to 11 at level 0.
    pub fn size(self, axis: usize, level: u64) -> u64 {
        ((4 + self.with(axis as u64).0 % 8) >> level.min(8)).max(1)
    }

    pub fn levels(self) -> u64 {
        1 + self.with(3).0 % 3
    }

    pub fn layers(self) -> u64 {
        1 + self.with(4).0 % 4
    }

    /// Floats lie from 0 to 1, and integers are small, as a shader may expect of them.
    pub fn channel(self, index: usize, scalar: Scalar) -> u64 {
        let random = self.with(index as u64).0;
        match scalar.is_float() {
            true => scalar.float_bits((random % (1 << 20)) as f64 / f64::from(1 << 20)),
            false => random % 32,
        }
    }
}
