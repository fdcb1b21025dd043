//! Computations, intervals, stages and fields.

use std::ops::Range;

use ir_core::{Anchor, Axes, Axis, FieldType, Inst, Op, Order, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Thread, invalid_module};
use crate::state::Lane;
use crate::{BufferId, Fault, FaultKind};

/// An array in a buffer, as a kernel's field. Offsets and strides count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// The buffer that holds it.
    pub buffer: BufferId,
    /// The element whose indices are all zero.
    pub origin: i64,
    /// The axes that its type has, in the order I, J, K, then its data dimensions.
    pub axes: Vec<FieldAxis>,
}

/// One axis or data dimension of a [`Field`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldAxis {
    /// The indices that the array has, halo included. A data dimension starts at zero.
    pub range: Range<i64>,
    /// Elements from one index to the next, of either sign.
    pub stride: i64,
}

impl Field {
    /// A field with this origin and these axes.
    pub fn new(buffer: BufferId, origin: i64, axes: Vec<FieldAxis>) -> Self {
        Self { buffer, origin, axes }
    }

    pub(crate) fn fits(&self, ty: &FieldType) -> bool {
        let data = self.axes.get(ty.axes.count()..).filter(|data| data.len() == ty.data.len());
        data.is_some_and(|data| {
            data.iter()
                .zip(&ty.data)
                .all(|(axis, &size)| size == 0 || axis.range == (0..size.into()))
        })
    }
}

type Indices = SmallVec<[i64; 4]>;

pub(crate) enum FieldData {
    Argument(Field),
    /// Only the points that were set.
    Temporary(FxHashMap<Indices, Lane>),
}

/// Where a computation has got to.
#[derive(Default)]
pub(super) struct Sweep {
    order: Option<Order>,
    point: [i64; 3],
    /// The current stage's points along I and J, and the current interval's levels.
    extent: [Range<i64>; 3],
}

impl Sweep {
    pub fn position(&self, axis: Axis) -> Lane {
        Lane::of(self.point[axis as usize] as u64)
    }

    /// The axes that a stage goes along by itself.
    fn stage_axes(&self) -> Range<usize> {
        if self.order == Some(Order::Parallel) { 0..3 } else { 0..2 }
    }

    fn next_point(&mut self) -> bool {
        self.stage_axes().any(|axis| {
            let more = self.point[axis] + 1 < self.extent[axis].end;
            self.point[axis] = if more { self.point[axis] + 1 } else { self.extent[axis].start };
            more
        })
    }

    fn next_level(&mut self) -> bool {
        self.point[2] += if self.order == Some(Order::Backward) { -1 } else { 1 };
        self.order != Some(Order::Parallel) && self.extent[2].contains(&self.point[2])
    }
}

impl Thread<'_> {
    pub(super) fn begin_sweep(&mut self, inst: Inst, op: Op) -> Result<(), Fault> {
        let bounds = self.function.args(inst).iter().map(|&bound| Ok(self.int(bound)? as i64));
        let bounds = bounds.collect::<Result<Indices, Fault>>()?;
        let ([ni, nj, nk], sweep) = (self.state.domain, &mut self.own.sweep);
        let has_points = match (op, &bounds[..]) {
            (Op::Computation(order), _) => {
                sweep.order = Some(order);
                true
            }
            (Op::Interval(from, to), &[low, high]) => {
                let level = |anchor, offset: i64| {
                    offset.saturating_add(if anchor == Anchor::End { nk } else { 0 }).clamp(0, nk)
                };
                let (low, high) = (level(from, low), level(to, high));
                sweep.extent[2] = low..high;
                sweep.point[2] = if sweep.order == Some(Order::Backward) { high - 1 } else { low };
                low < high
            }
            (_, &[i_low, i_high, j_low, j_high]) => {
                sweep.extent[0] = i_low..ni.saturating_add(i_high);
                sweep.extent[1] = j_low..nj.saturating_add(j_high);
                sweep.stage_axes().for_each(|axis| sweep.point[axis] = sweep.extent[axis].start);
                !sweep.extent.iter().any(Range::is_empty)
            }
            _ => return Err(invalid_module()),
        };
        self.repeat_if(has_points, inst)
    }

    /// Goes to the next point of a stage, or the next level of an interval.
    pub(super) fn continue_sweep(&mut self, inst: Inst) -> Result<(), Fault> {
        let more = match self.function.op(inst) {
            Op::Stage => self.own.sweep.next_point(),
            _ => self.own.sweep.next_level(),
        };
        self.repeat_if(more, inst)
    }

    fn repeat_if(&mut self, more: bool, inst: Inst) -> Result<(), Fault> {
        if more { self.enter(self.function.regions(inst)[0], &[]) } else { self.go_past(inst) }
    }

    pub(super) fn temporary(&mut self, inst: Inst) {
        self.give(inst, Lane::pointer(self.state.fields.len() as u32, 0));
        self.state.fields.push(FieldData::Temporary(FxHashMap::default()));
    }

    /// `field_load` or `field_store`.
    pub(super) fn access_field(
        &mut self,
        inst: Inst,
        absolute: Axes,
        args: &[Value],
    ) -> Result<(), Fault> {
        let ty = self.types.as_field(self.function.ty(args[0])).ok_or_else(invalid_module)?;
        let (given, stored) = args[1..].split_at(ty.axes.count() + ty.data.len());
        let indices = given.iter().map(|&index| Ok(self.int(index)? as i64));
        let mut indices = indices.collect::<Result<Indices, Fault>>()?;
        for (index, axis) in indices.iter_mut().zip(ty.axes.iter()) {
            if !absolute.contains(axis) {
                *index = index.saturating_add(self.own.sweep.point[axis as usize]);
            }
        }
        let (number, levels) = (self.lane(args[0]).memory as usize, 0..self.state.domain[2]);
        let stored = stored.first().map(|&value| (value, self.lane(value)));
        match (&mut self.state.fields[number], stored) {
            (FieldData::Argument(field), _) => {
                let pointer = locate(field, ty, absolute, &indices)?;
                return match stored {
                    Some((value, _)) => self.store(pointer, value),
                    None => self.load(inst, pointer),
                };
            }
            (FieldData::Temporary(points), None) => {
                let lane = points.get(&indices).copied().unwrap_or(Lane::ZERO);
                self.give(inst, lane);
            }
            (FieldData::Temporary(points), Some((_, lane))) => {
                let (spatial, data) = indices.split_at(ty.axes.count());
                let level = spatial.last().filter(|_| ty.axes.contains(Axis::K));
                let exists = level.is_none_or(|level| levels.contains(level))
                    && data.iter().zip(&ty.data).all(|(at, &size)| (0..size.into()).contains(at));
                if exists && points.insert(indices, lane).is_none() {
                    self.state.reserve(size_of::<(Indices, Lane)>())?;
                }
            }
        }
        Ok(())
    }
}

/// A pointer to an element, or to nowhere if an absolute or data index is outside the array.
fn locate(field: &Field, ty: &FieldType, absolute: Axes, indices: &[i64]) -> Result<Lane, Fault> {
    let mut spatial = ty.axes.iter();
    let (mut element, mut stray) = (i128::from(field.origin), None);
    for (&index, axis) in indices.iter().zip(&field.axes) {
        match spatial.next().filter(|&along| !absolute.contains(along)) {
            _ if axis.range.contains(&index) => {}
            Some(along) => stray = Some((along, index, &axis.range)),
            None => return Ok(Lane::pointer(Lane::NO_MEMORY, 0)),
        }
        element = element.saturating_add(i128::from(index) * i128::from(axis.stride));
    }
    if let Some((along, index, range)) = stray {
        let message = format!("index {index} along {along} is outside the field's {range:?}");
        return Err(Fault::new(FaultKind::OutOfBounds, message));
    }
    let element = u32::try_from(element)
        .map_err(|_| Fault::bad_call("a field's origin and strides lead outside its buffer"))?;
    Ok(Lane::pointer(field.buffer.0, u64::from(element) * u64::from(ty.element.size())))
}
