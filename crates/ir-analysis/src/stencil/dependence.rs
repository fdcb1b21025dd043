//! Which accesses must keep their order, and how far apart the points are that make them.

use std::collections::BTreeMap;

use super::{K, Stretch, Zone};

/// The places that one access reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Touch {
    /// The index of the field.
    pub field: usize,
    /// Whether it writes.
    pub is_store: bool,
    /// Whether another argument may overlap the field.
    pub may_alias: bool,
    /// The offset from the point; `None` where the index is absolute or the field lacks the axis.
    pub offset: [Option<i64>; 3],
    /// The data indices as one number, if they are constants within bounds.
    pub element: Option<u64>,
    /// A zone that holds all the places, or `None` if the access never runs.
    pub places: Option<Zone>,
}

impl Touch {
    /// The offset, with zero where there is none.
    pub fn shift(&self) -> [i64; 3] {
        self.offset.map(|offset| offset.unwrap_or(0))
    }

    /// The same access, forgetting at which points it runs.
    pub fn anywhere(self) -> Touch {
        Touch { places: Some(Zone::ALL), ..self }
    }

    /// The places that it may reach from these points.
    pub fn places_from(&self, points: Zone) -> Zone {
        Zone([0, 1, 2].map(|axis| match self.offset[axis] {
            Some(offset) => points.0[axis].shifted(offset),
            None => Stretch::ALL,
        }))
    }

    /// If the order of the two may matter, the step from a point that makes this access to one
    /// that makes `other` at the same place.
    pub fn distance_to(&self, other: &Touch) -> Option<Distance> {
        if !self.is_store && !other.is_store {
            return None;
        }
        if self.field != other.field {
            return (self.may_alias && other.may_alias).then_some(Distance([None; 3]));
        }
        let other_element = self.element.zip(other.element).is_some_and(|(a, b)| a != b);
        if other_element || self.places?.intersect(other.places?).is_empty() {
            return None;
        }
        Some(Distance([0, 1, 2].map(|axis| Some(self.offset[axis]? - other.offset[axis]?))))
    }

    /// Touches that can depend on each other have the same key.
    pub fn memory(&self) -> Option<usize> {
        (!self.may_alias).then_some(self.field)
    }
}

/// A step between two points along I, J and K; `None` where it may be anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance(pub [Option<i64>; 3]);

impl Distance {
    /// Whether both points are in one column.
    pub fn is_within_column(self) -> bool {
        self.0[..K] == [Some(0); 2]
    }

    /// Whether both points are on one level.
    pub fn is_within_level(self) -> bool {
        self.0[K] == Some(0)
    }
}

/// Many touches, with those that differ only in their places merged.
#[derive(Clone, Debug, Default)]
pub struct Touches {
    by_memory: BTreeMap<Option<usize>, Vec<Touch>>,
}

impl Touches {
    /// Each distinct touch.
    pub fn iter(&self) -> impl Iterator<Item = &Touch> {
        self.by_memory.values().flatten()
    }

    /// The [distances](Touch::distance_to) from these touches to those of `later`.
    pub fn distances_to<'a>(&'a self, later: &'a Touches) -> impl Iterator<Item = Distance> + 'a {
        later.iter().flat_map(|second| {
            let firsts = self.by_memory.get(&second.memory()).into_iter().flatten();
            firsts.filter_map(|first| first.distance_to(second))
        })
    }
}

impl Extend<Touch> for Touches {
    fn extend<I: IntoIterator<Item = Touch>>(&mut self, touches: I) {
        for touch in touches {
            let alike = self.by_memory.entry(touch.memory()).or_default();
            match alike.iter_mut().find(|known| Touch { places: touch.places, ..**known } == touch)
            {
                Some(known) => {
                    known.places = known.places.into_iter().chain(touch.places).reduce(Zone::hull);
                }
                None => alike.push(touch),
            }
        }
    }
}

impl FromIterator<Touch> for Touches {
    fn from_iter<I: IntoIterator<Item = Touch>>(touches: I) -> Self {
        let mut all = Self::default();
        all.extend(touches);
        all
    }
}
