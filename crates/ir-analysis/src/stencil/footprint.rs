//! The part of each argument that a kernel may touch without checking.

use std::ops::Range;

use ir_core::{Func, Module};

use super::{FieldKind, Kernel, Zone};

/// What a caller's arrays must cover. Passes never need more than the kernel they were given.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    params: Vec<Use>,
}

#[derive(Clone, Debug, Default)]
struct Use {
    written: bool,
    /// Offsets, each with points at which it is used.
    accesses: Vec<([Option<i64>; 3], Zone)>,
}

impl Footprint {
    /// The footprint of a valid kernel.
    pub fn of(module: &Module, func: Func) -> Footprint {
        let kernel = Kernel::of(module, func);
        let mut params = vec![Use::default(); module.funcs[func].params().len()];
        for (field, uses) in kernel.fields.iter().zip(kernel.uses()) {
            let FieldKind::Argument(index) = field.kind else { continue };
            let param = &mut params[index];
            param.written = field.written;
            for (_, access) in uses {
                for &zone in access.points.zones() {
                    if !param.accesses.contains(&(access.touch.offset, zone)) {
                        param.accesses.push((access.touch.offset, zone));
                    }
                }
            }
        }
        Footprint { params }
    }

    /// Whether the kernel may store to the field that is its parameter at this index.
    pub fn is_written(&self, param: usize) -> bool {
        self.params.get(param).is_some_and(|param| param.written)
    }

    /// The indices along I, J and K, counted from the origin, that stages may use on this domain;
    /// `None` if no stage touches the parameter. A range is empty if the field lacks that axis, or
    /// if all indices along it are absolute, and so checked when they are used.
    pub fn touched(&self, param: usize, domain: [i64; 3]) -> Option<[Range<i64>; 3]> {
        let mut hull: Option<[Range<i64>; 3]> = None;
        for (offset, zone) in &self.params.get(param)?.accesses {
            let points = [0, 1, 2].map(|axis| zone.0[axis].at(domain[axis]));
            if points.iter().any(Range::is_empty) {
                continue;
            }
            let hull = hull.get_or_insert([0..0, 0..0, 0..0]);
            for ((range, points), offset) in hull.iter_mut().zip(points).zip(offset) {
                let Some(offset) = *offset else { continue };
                let (start, end) =
                    (points.start.saturating_add(offset), points.end.saturating_add(offset));
                *range = if range.is_empty() {
                    start..end
                } else {
                    range.start.min(start)..range.end.max(end)
                };
            }
        }
        hull
    }
}
