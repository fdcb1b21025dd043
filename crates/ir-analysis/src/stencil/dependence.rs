//! Which accesses must keep their order, and how far apart the points are that make them.

use std::collections::BTreeMap;

use super::{AxisRange, FieldId, K, Zone};

/// The places that one access reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The field.
    pub field: FieldId,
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

impl Reference {
    /// The offset, with zero where there is none.
    pub fn shift(&self) -> [i64; 3] {
        self.offset.map(|offset| offset.unwrap_or(0))
    }

    /// The same access, forgetting at which points it runs.
    pub fn anywhere(self) -> Reference {
        Reference { places: Some(Zone::ALL), ..self }
    }

    /// The places that it may reach from these points.
    pub fn places_from(&self, points: Zone) -> Zone {
        Zone([0, 1, 2].map(|axis| match self.offset[axis] {
            Some(offset) => points.0[axis].shifted(offset),
            None => AxisRange::ALL,
        }))
    }

    /// If the order of the two may matter, the step from a point that makes this access to one
    /// that makes `other` at the same place.
    pub fn distance_to(&self, other: &Reference) -> Option<Distance> {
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

    /// References that can depend on each other have the same key.
    pub fn memory(&self) -> Option<FieldId> {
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

/// Many references, with those that differ only in their places merged.
#[derive(Clone, Debug, Default)]
pub struct References {
    by_memory: BTreeMap<Option<FieldId>, Vec<Reference>>,
}

impl References {
    /// Each distinct reference.
    pub fn iter(&self) -> impl Iterator<Item = &Reference> {
        self.by_memory.values().flatten()
    }

    /// The [distances](Reference::distance_to) from these references to those of `later`.
    pub fn distances_to<'a>(
        &'a self,
        later: &'a References,
    ) -> impl Iterator<Item = Distance> + 'a {
        later.iter().flat_map(|second| {
            let firsts = self.by_memory.get(&second.memory()).into_iter().flatten();
            firsts.filter_map(|first| first.distance_to(second))
        })
    }
}

impl Extend<Reference> for References {
    fn extend<I: IntoIterator<Item = Reference>>(&mut self, references: I) {
        for reference in references {
            let alike = self.by_memory.entry(reference.memory()).or_default();
            match alike
                .iter_mut()
                .find(|known| Reference { places: reference.places, ..**known } == reference)
            {
                Some(known) => {
                    known.places =
                        known.places.into_iter().chain(reference.places).reduce(Zone::hull);
                }
                None => alike.push(reference),
            }
        }
    }
}

impl FromIterator<Reference> for References {
    fn from_iter<I: IntoIterator<Item = Reference>>(references: I) -> Self {
        let mut all = Self::default();
        all.extend(references);
        all
    }
}
