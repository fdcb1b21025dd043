//! The part of each argument that a kernel may touch without checking.

use std::ops::Range;

use ir_core::{Func, Module};
use rustc_hash::FxHashSet;

use super::{FieldKind, Kernel, Zone};

/// What a caller's arrays must cover. Passes never need more than the kernel they were given, and
/// never store outside its [boxes](Self::boxes).
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    params: Vec<Use>,
}

/// The part of an argument that some loads or stores of stages may reach.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessBox {
    /// The indices along I, J and K, counted from the origin; `None` where the index is absolute
    /// or the field lacks the axis.
    pub ranges: [Option<Range<i64>>; 3],
    /// The data indices as one number in row-major order, if they are constants within bounds.
    pub element: Option<u64>,
    /// Whether they are stores.
    pub is_store: bool,
    /// Whether they have no offset, and their stages cover the domain and no more.
    pub is_pointwise: bool,
}

#[derive(Clone, Debug, Default)]
struct Use {
    written: bool,
    patterns: Vec<Pattern>,
}

/// An [`AccessBox`] for a domain of any size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Pattern {
    points: Zone,
    offset: [Option<i64>; 3],
    element: Option<u64>,
    is_store: bool,
    is_pointwise: bool,
}

impl Footprint {
    /// The footprint of a valid kernel.
    pub fn of(module: &Module, func: Func) -> Footprint {
        let kernel = Kernel::scan(module, func, None);
        let mut params = vec![Use::default(); module.funcs[func].params().len()];
        for (field, uses) in kernel.fields.values().zip(kernel.uses().values()) {
            let FieldKind::Argument(index) = field.kind else { continue };
            let param = &mut params[index];
            param.written = field.written;
            let mut seen = FxHashSet::default();
            for &(stage, access) in uses {
                let reference = access.reference;
                let is_pointwise = kernel.stages[stage].extent == [[0; 2]; 2]
                    && field.ty.axes.iter().all(|axis| reference.offset[axis as usize] == Some(0));
                let patterns = access.points.zones().iter().map(|&points| Pattern {
                    points,
                    offset: reference.offset,
                    element: reference.element,
                    is_store: reference.is_store,
                    is_pointwise,
                });
                param.patterns.extend(patterns.filter(|&pattern| seen.insert(pattern)));
            }
        }
        Footprint { params }
    }

    /// Whether the kernel may store to the field that is its parameter at this index.
    pub fn is_written(&self, param: usize) -> bool {
        self.params.get(param).is_some_and(|param| param.written)
    }

    /// What the stages may load and store of a parameter on this domain. Two arguments may share
    /// an array, though they are `noalias`, if no stored box of one meets a box of the other.
    pub fn boxes(&self, param: usize, domain: [i64; 3]) -> impl Iterator<Item = AccessBox> {
        let patterns = self.params.get(param).into_iter().flat_map(|param| &param.patterns);
        patterns.filter_map(move |pattern| pattern.on(domain))
    }

    /// The indices along I, J and K, counted from the origin, that stages may use on this domain;
    /// `None` if no stage touches the parameter. A range is empty if the field lacks that axis, or
    /// if all indices along it are absolute, and so checked when they are used.
    pub fn touched(&self, param: usize, domain: [i64; 3]) -> Option<[Range<i64>; 3]> {
        let mut hull: Option<[Range<i64>; 3]> = None;
        for AccessBox { ranges, .. } in self.boxes(param, domain) {
            let hull = hull.get_or_insert([0..0, 0..0, 0..0]);
            for (so_far, range) in hull.iter_mut().zip(ranges) {
                let Some(range) = range else { continue };
                *so_far = if so_far.is_empty() {
                    range
                } else {
                    so_far.start.min(range.start)..so_far.end.max(range.end)
                };
            }
        }
        hull
    }
}

impl Pattern {
    fn on(&self, domain: [i64; 3]) -> Option<AccessBox> {
        let points = [0, 1, 2].map(|axis| self.points.0[axis].at(domain[axis]));
        let ranges = [0, 1, 2].map(|axis| {
            let (Range { start, end }, offset) = (&points[axis], self.offset[axis]?);
            Some(start.saturating_add(offset)..end.saturating_add(offset))
        });
        let Pattern { element, is_store, is_pointwise, .. } = *self;
        let runs = !points.iter().any(Range::is_empty);
        runs.then_some(AccessBox { ranges, element, is_store, is_pointwise })
    }
}
