//! Sets of points whose edges follow the ends of a domain of unknown size.
//!
//! Along an axis of size `n`, a [`AxisRange`] bounds both `x` and `x - n`. Such sets are closed
//! under intersection, shifting and (as unions) difference, so questions like "was every point
//! that is read also written?" are answered exactly, for every domain size at once.

use std::ops::Range;

/// Stands for a missing bound. Real offsets are far smaller, so sums cannot overflow.
const FAR: i64 = 1 << 60;

/// So many indices are an edge or a corner of a domain, and fill no vector.
const SHORT: i64 = 3;

/// A place on an axis: an offset from its start, or from its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    /// The index `offset`.
    Start(i64),
    /// The index `n + offset`.
    End(i64),
}

impl Bound {
    /// The index on an axis of `size` points.
    pub fn at(self, size: i64) -> i64 {
        match self {
            Bound::Start(offset) => offset,
            Bound::End(offset) => size.saturating_add(offset),
        }
    }

    pub(super) fn shifted(self, by: i64) -> Bound {
        match self {
            Bound::Start(offset) => Bound::Start(offset + by),
            Bound::End(offset) => Bound::End(offset + by),
        }
    }
}

/// The indices of one axis that lie within some [`Bound`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AxisRange {
    /// Half-open bounds on `x`, then on `x - n`.
    bounds: [(i64, i64); 2],
}

impl AxisRange {
    /// Every index.
    pub const ALL: AxisRange = AxisRange { bounds: [(-FAR, FAR); 2] };
    /// The indices `0..n`.
    pub const DOMAIN: AxisRange = AxisRange { bounds: [(0, FAR), (-FAR, 0)] };

    /// The indices `low..high`.
    pub fn between(low: Bound, high: Bound) -> AxisRange {
        AxisRange::from(low).intersect(AxisRange::below(high))
    }

    pub(super) fn from(edge: Bound) -> AxisRange {
        match edge {
            Bound::Start(offset) => AxisRange { bounds: [(offset, FAR), (-FAR, FAR)] },
            Bound::End(offset) => AxisRange { bounds: [(-FAR, FAR), (offset, FAR)] },
        }
    }

    pub(super) fn below(edge: Bound) -> AxisRange {
        match edge {
            Bound::Start(offset) => AxisRange { bounds: [(-FAR, offset), (-FAR, FAR)] },
            Bound::End(offset) => AxisRange { bounds: [(-FAR, FAR), (-FAR, offset)] },
        }
    }

    /// The edges whose greatest is the first index.
    pub fn low_bounds(self) -> impl Iterator<Item = Bound> {
        finite_edges(self.bounds[0].0, self.bounds[1].0)
    }

    /// The edges whose least is one past the last index.
    pub fn high_bounds(self) -> impl Iterator<Item = Bound> {
        finite_edges(self.bounds[0].1, self.bounds[1].1)
    }

    /// The indices on an axis of `size` points.
    pub fn at(self, size: i64) -> Range<i64> {
        let low = self.low_bounds().map(|edge| edge.at(size)).max();
        let high = self.high_bounds().map(|edge| edge.at(size)).min();
        low.unwrap_or(i64::MIN)..high.unwrap_or(i64::MAX)
    }

    /// The indices in both.
    pub fn intersect(self, other: AxisRange) -> AxisRange {
        self.zip(other, |a, b| (a.0.max(b.0), a.1.min(b.1)))
    }

    /// A range that holds both.
    pub fn hull(self, other: AxisRange) -> AxisRange {
        self.zip(other, |a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// Every index moved by `by`.
    pub fn shifted(self, by: i64) -> AxisRange {
        let shift = |bound: i64| if bound.abs() == FAR { bound } else { bound + by };
        AxisRange { bounds: self.bounds.map(|(low, high)| (shift(low), shift(high))) }
    }

    /// Whether it is empty for every size.
    pub fn is_empty(self) -> bool {
        let [(low, high), (low_from_end, high_from_end)] = self.bounds;
        // The size is `x - (x - n)`, and is not negative.
        low >= high || low_from_end >= high_from_end || high - 1 < low_from_end
    }

    /// Whether it holds every index of `other`, for every size.
    pub fn contains(self, other: AxisRange) -> bool {
        self.complement().all(|outside| outside.intersect(other).is_empty())
    }

    /// Whether it has an index on all axes that are long enough.
    pub fn lasts(self) -> bool {
        !self.is_empty() && (self.bounds[0].1 == FAR || self.bounds[1].0 == -FAR)
    }

    pub(super) fn is_bounded(self) -> bool {
        self.bounds.iter().any(|&(low, high)| low != -FAR && high != FAR)
    }

    /// If it is short on every axis, its two ends. They are counted from the same end of the axis.
    pub fn short(self) -> Option<[Bound; 2]> {
        let is_short = |(low, high): (i64, i64)| high - low <= SHORT;
        match self.bounds {
            [(low, high), _] if is_short((low, high)) => Some([low, high].map(Bound::Start)),
            [_, (low, high)] if is_short((low, high)) => Some([low, high].map(Bound::End)),
            _ => None,
        }
    }

    /// Stretches that together hold all other indices. They may overlap.
    fn complement(self) -> impl Iterator<Item = AxisRange> {
        self.low_bounds().map(AxisRange::below).chain(self.high_bounds().map(AxisRange::from))
    }

    fn zip(
        self,
        other: AxisRange,
        join: impl Fn((i64, i64), (i64, i64)) -> (i64, i64),
    ) -> AxisRange {
        AxisRange { bounds: [0, 1].map(|side| join(self.bounds[side], other.bounds[side])) }
    }
}

fn finite_edges(from_start: i64, from_end: i64) -> impl Iterator<Item = Bound> {
    let start = (from_start.abs() != FAR).then_some(Bound::Start(from_start));
    let end = (from_end.abs() != FAR).then_some(Bound::End(from_end));
    start.into_iter().chain(end)
}

/// A box of points: one [`AxisRange`] for each of I, J and K.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Zone(pub [AxisRange; 3]);

impl Zone {
    /// Every point.
    pub const ALL: Zone = Zone([AxisRange::ALL; 3]);

    /// The same zone with another range along `axis`.
    pub fn with(mut self, axis: usize, range: AxisRange) -> Zone {
        self.0[axis] = range;
        self
    }

    /// The points in both.
    pub fn intersect(self, other: Zone) -> Zone {
        Zone([0, 1, 2].map(|axis| self.0[axis].intersect(other.0[axis])))
    }

    /// A zone that holds both.
    pub fn hull(self, other: Zone) -> Zone {
        Zone([0, 1, 2].map(|axis| self.0[axis].hull(other.0[axis])))
    }

    /// Every point moved by `by`.
    pub fn shifted(self, by: [i64; 3]) -> Zone {
        Zone([0, 1, 2].map(|axis| self.0[axis].shifted(by[axis])))
    }

    /// Whether it is empty on every domain.
    pub fn is_empty(self) -> bool {
        self.0.iter().any(|range| range.is_empty())
    }

    /// Whether it holds every point of `other`, on every domain.
    pub fn contains(self, other: Zone) -> bool {
        other.is_empty() || (0..3).all(|axis| self.0[axis].contains(other.0[axis]))
    }

    /// Whether it has a point on all domains that are large enough.
    pub fn lasts(self) -> bool {
        self.0.iter().all(|range| range.lasts())
    }

    /// Adds to `pieces` disjoint zones that make up `self` without `hole`.
    fn cut(mut self, hole: Zone, pieces: &mut Vec<Zone>) {
        for axis in 0..3 {
            let range = hole.0[axis];
            let low =
                range.low_bounds().map(|edge| (AxisRange::below(edge), AxisRange::from(edge)));
            let high =
                range.high_bounds().map(|edge| (AxisRange::from(edge), AxisRange::below(edge)));
            for (outside, inside) in low.chain(high) {
                let piece = self.with(axis, self.0[axis].intersect(outside));
                if !piece.is_empty() {
                    pieces.push(piece);
                }
                self.0[axis] = self.0[axis].intersect(inside);
            }
        }
    }
}

/// A union of [`Zone`]s.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Points {
    zones: Vec<Zone>,
}

impl Points {
    /// Beyond this many zones, a set is no longer kept exactly.
    const MOST_ZONES: usize = 32;

    /// Its zones, none of them empty.
    pub fn zones(&self) -> &[Zone] {
        &self.zones
    }

    /// Whether it is empty on every domain.
    pub fn is_empty(&self) -> bool {
        self.zones.is_empty()
    }

    /// One zone that holds all the points.
    pub fn hull(&self) -> Option<Zone> {
        self.zones.iter().copied().reduce(Zone::hull)
    }

    /// The same points, or more if that takes too many zones.
    pub(super) fn or_hull(self) -> Points {
        if self.zones.len() <= Self::MOST_ZONES { self } else { self.hull().into_iter().collect() }
    }

    /// The same points, or fewer if that takes too many zones.
    pub(super) fn or_fewer(mut self) -> Points {
        self.zones.truncate(Self::MOST_ZONES);
        self
    }

    pub(super) fn meets(&self, other: &Points) -> bool {
        self.zones.iter().any(|a| other.zones.iter().any(|b| !a.intersect(*b).is_empty()))
    }

    pub(super) fn map(&self, change: impl Fn(Zone) -> Zone) -> Points {
        self.zones.iter().map(|zone| change(*zone)).collect()
    }

    pub(super) fn union(&self, other: &Points) -> Points {
        self.zones.iter().chain(&other.zones).copied().collect()
    }

    pub(super) fn intersect(&self, other: &Points) -> Points {
        self.zones.iter().flat_map(|a| other.zones.iter().map(|b| a.intersect(*b))).collect()
    }

    /// Removes the points of `holes`, or says that it left some in to stay small.
    pub(super) fn remove(&mut self, holes: &Points) -> bool {
        let mut exact = true;
        for &hole in &holes.zones {
            let mut pieces = Vec::new();
            for &zone in &self.zones {
                if zone.intersect(hole).is_empty() {
                    pieces.push(zone);
                } else {
                    zone.cut(hole, &mut pieces);
                }
            }
            if pieces.len() <= Self::MOST_ZONES.max(self.zones.len()) {
                self.zones = pieces;
            } else {
                exact = false;
            }
        }
        exact
    }
}

impl From<Zone> for Points {
    fn from(zone: Zone) -> Points {
        [zone].into_iter().collect()
    }
}

impl FromIterator<Zone> for Points {
    fn from_iter<I: IntoIterator<Item = Zone>>(zones: I) -> Points {
        let mut kept: Vec<Zone> = Vec::new();
        for zone in zones {
            if !zone.is_empty() && !kept.iter().any(|earlier| earlier.contains(zone)) {
                kept.retain(|earlier| !zone.contains(*earlier));
                // Nearly every set has one zone, and a kernel's summary holds several per access.
                kept.reserve_exact(1);
                kept.push(zone);
            }
        }
        Points { zones: kept }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges() -> Vec<AxisRange> {
        let edges: Vec<Bound> = (-1..=2).flat_map(|x| [Bound::Start(x), Bound::End(-x)]).collect();
        let pairs = edges.iter().flat_map(|&low| edges.iter().map(move |&high| (low, high)));
        pairs.map(|(low, high)| AxisRange::between(low, high)).collect()
    }

    fn along_i(range: AxisRange) -> Points {
        Zone::ALL.with(0, range).into()
    }

    #[test]
    fn difference_agrees_with_counting_on_every_small_axis() {
        for a in ranges() {
            for b in ranges() {
                let mut rest = along_i(a);
                assert!(rest.remove(&along_i(b)));
                let mut any = false;
                for (size, x) in (0..8).flat_map(|size| (-3..11).map(move |x| (size, x))) {
                    let expected = a.at(size).contains(&x) && !b.at(size).contains(&x);
                    let found = rest.zones().iter().any(|zone| zone.0[0].at(size).contains(&x));
                    assert_eq!(found, expected, "{a:?} without {b:?}, at {x} of {size}");
                    any |= expected;
                }
                assert_eq!(rest.is_empty(), !any);
                assert_eq!(b.contains(a), !any);
            }
        }
    }

    #[test]
    fn a_stretch_lasts_if_a_long_axis_has_it() {
        for range in ranges() {
            assert_eq!(range.lasts(), !range.at(100).is_empty(), "{range:?}");
        }
    }
}
