//! The values of operands.
//!
//! A shader runs once for each turn. Over the turns, the first lanes of the first two operands meet
//! in every pair of edge values. Where both are mild, so is every other lane, so that sums of many
//! are exact.

use ir_core::Scalar;

use crate::rng::Rng;

/// How many edge values a type has.
pub const EDGES: usize = 16;
/// How many of them, from the first on, are small and ordinary.
const MILD: usize = 8;
pub const TURNS: usize = EDGES * EDGES;

fn edge(scalar: Scalar, index: usize) -> u64 {
    if scalar == Scalar::Bool {
        return u64::from(index.count_ones() % 2);
    }
    if scalar.is_float() {
        let (large, larger, tiny) = match scalar {
            Scalar::F16 => (40_000.0, -65_504.0, 1e-3),
            _ => (3e9, -1e19, 1e-7),
        };
        let mild = [0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 0.75, 2.0];
        let wild = [-0.0, -0.3, 300.7, large, larger, tiny, f64::INFINITY, f64::NAN];
        return scalar.float_bits([mild, wild].as_flattened()[index]);
    }
    let (width, top) = (u64::from(scalar.bits()), 1 << (scalar.bits() - 1));
    let mild = [0, 1, !0, 2, 7, !6, 100, 300];
    let pattern = 0x1234_5678_80ff_7f01;
    let wild = [width - 1, width, width + 1, top - 1, top, top + 1, pattern, !pattern];
    [mild, wild].as_flattened()[index] & scalar.mask()
}

/// The bits of one scalar of an operand.
pub fn operand(scalar: Scalar, position: usize, lane: usize, turn: usize) -> u64 {
    let pair = [turn % EDGES, turn / EDGES];
    let choices = if pair.iter().all(|&index| index < MILD) { MILD } else { EDGES };
    let index = match (position, lane) {
        (0 | 1, 0) => pair[position],
        // A ballot has only one word that counts.
        (0, _) if pair[1] == 0 => 0,
        _ => Rng::new((turn << 16 | position << 8 | lane) as u64).below(choices),
    };
    edge(scalar, index)
}
