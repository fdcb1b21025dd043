//! Memory for temporaries, and zeroing the places that may be read unset.

use ir_analysis::stencil::{Field, FieldId, K, Reference, StageId, Zone};
use ir_core::{Access, ArrayLen, Axis, Diagnostic, ForMode, Op, Space, Type, Value};

use super::code::{Code, IndexRange};
use super::view::{DEEPEST_HALO, View};
use super::{Lowering, Strides};

pub const CACHE_LINE: i64 = 64;
/// A temporary with more unset zones than this has all that lies between them zeroed.
const MOST_ZONES: usize = 4;

/// The part of one axis that a temporary holds.
#[derive(Clone, Copy)]
pub struct StoredAxis {
    pub axis: usize,
    /// The index of the first place.
    pub first: Value,
    pub count: Value,
}

/// How far past the levels `0..nk` these references load without a check.
pub fn level_halo<'a>(references: impl IntoIterator<Item = &'a Reference>) -> [i64; 2] {
    let offsets = references
        .into_iter()
        .filter(|reference| !reference.is_store)
        .map(|reference| reference.shift()[K]);
    hull(offsets.filter(|offset| offset.abs() <= DEEPEST_HALO).map(|offset| [offset; 2]))
}

/// The least low and the greatest high of some pairs and of zero.
pub fn hull(pairs: impl IntoIterator<Item = [i64; 2]>) -> [i64; 2] {
    pairs.into_iter().fold([0, 0], |[low, high], [from, to]| [low.min(from), high.max(to)])
}

/// How many of a field's values fill a cache line.
pub fn line_of(field: &Field) -> i64 {
    CACHE_LINE / i64::from(field.ty.element.size())
}

/// Moves a halo's low end down to a cache line, so that index zero starts one.
pub fn aligned(field: &Field, [low, high]: [i64; 2]) -> [i64; 2] {
    [low - low.rem_euclid(line_of(field)), high]
}

impl Code<'_> {
    /// Memory for some values of a field, named after it.
    pub fn scratch(
        &mut self,
        field: &Field,
        count: Value,
        suffix: &str,
    ) -> Result<Value, Diagnostic> {
        let types = &mut self.b.module.types;
        let array = types.array(Type::scalar(field.ty.element), ArrayLen::Runtime)?;
        let pointer = types.pointer(array, Space::Storage, Access::ReadWrite);
        let base = self.b.typed(Op::Scratch, &[count], pointer)?;
        Ok(self.b.named(base, &format!("{}{suffix}", field.name)))
    }
}

impl Lowering<'_> {
    /// Allocates a temporary. The first of `held` has unit stride, and data dimensions come last.
    /// Its rows are padded, unless `is_packed`.
    pub(super) fn allocate(
        &mut self,
        id: FieldId,
        held: &[StoredAxis],
        is_packed: Option<Value>,
    ) -> Result<View, Diagnostic> {
        let (field, code) = (&self.kernel.fields[id], &mut self.code);
        let (mut stride, mut origin) = (code.b.i64(1), code.b.i64(0));
        let mut strides = [None; 3];
        for (position, held) in held.iter().enumerate() {
            strides[held.axis] = Some(stride);
            let skipped = code.mul(held.first, stride);
            origin = code.sub(origin, skipped);
            let mut count = held.count;
            if position == 0 {
                let padded = pitch(code, count, line_of(field));
                count = code.select_if_any(is_packed, count, padded);
            }
            stride = code.mul(stride, count);
        }
        let mut data = Vec::new();
        for &size in field.ty.data.iter().rev() {
            let size = code.b.i64(size.into());
            data.insert(0, (stride, size));
            stride = code.mul(stride, size);
        }

        let base = code.scratch(field, stride, "")?;
        let bounds = [None, None, Some(code.span(0, self.sizes[K]))];
        Ok(View { base, origin, strides, bounds, data, ring: None, is_temporary: true })
    }

    /// Allocates a temporary that outlives a tile, for all the places that are used.
    pub(super) fn allocate_whole(
        &mut self,
        id: FieldId,
        uses: &[(StageId, Reference)],
    ) -> Result<View, Diagnostic> {
        let field = &self.kernel.fields[id];
        let (mut spans, mut held) = ([None; 3], Vec::new());
        for axis in field.ty.axes.iter().map(|axis| axis as usize) {
            let extent = |&(stage, reference): &(StageId, Reference)| {
                self.kernel.stages[stage].extent[axis].map(|end| end + reference.shift()[axis])
            };
            let halo = match axis {
                K => level_halo(uses.iter().map(|(_, reference)| reference)),
                _ => aligned(field, hull(uses.iter().map(extent))),
            };
            let domain = self.code.span(0, self.sizes[axis]);
            let span = self.code.widened(domain, halo);
            held.push(StoredAxis { axis, first: span.low, count: self.code.length(span) });
            spans[axis] = Some(span);
        }
        let by_column = self.strides == Strides::UnitK;
        if by_column {
            held.reverse();
        }
        let mut view = self.allocate(id, &held, None)?;
        view.bounds[..K].copy_from_slice(&spans[..K]);
        for zone in self.unset_zones(id) {
            self.zero(id, &view, zone, spans, if by_column { [0, 1, K] } else { [K, 1, 0] })?;
        }
        Ok(view)
    }

    /// Zones that hold every place of a temporary that may be read before it is set.
    pub(super) fn unset_zones(&self, field: FieldId) -> Vec<Zone> {
        let unset = &self.unset[field];
        if self.kernel.fields[field].read_outside {
            vec![Zone::ALL]
        } else if unset.zones().len() > MOST_ZONES {
            unset.hull().into_iter().collect()
        } else {
            unset.zones().to_vec()
        }
    }

    /// Zeroes the places of `zone` that lie within `spans`. The last of `axes` is looped innermost.
    pub(super) fn zero(
        &mut self,
        field: FieldId,
        view: &View,
        zone: Zone,
        spans: [Option<IndexRange>; 3],
        axes: [usize; 3],
    ) -> Result<(), Diagnostic> {
        let (mut index, mut opened) = (view.origin, Vec::new());
        for &(stride, size) in &view.data {
            let span = self.code.span(0, size);
            let (open, at) = self.code.open_for(ForMode::default(), span, "element");
            index = self.code.add_product(index, at, stride);
            opened.push(open);
        }
        for (axis, span) in axes.into_iter().filter_map(|axis| Some((axis, spans[axis]?))) {
            let span = self.clip(span, axis, zone.0[axis]);
            let is_unit =
                view.strides[axis].is_some_and(|stride| self.code.known(stride) == Some(1));
            let mode = ForMode::default()
                .simd(axis == axes[2] && is_unit && zone.0[axis].short().is_none());
            let (open, at) = self.code.open_for(mode, span, Axis::ALL[axis].name());
            index = view.step(&mut self.code, index, axis, at);
            opened.push(open);
        }
        let pointer = self.code.b.access(view.base, &[index])?;
        let zero = self.code.b.zero(Type::scalar(self.kernel.fields[field].ty.element));
        self.code.b.store(pointer, zero)?;
        opened.into_iter().rev().for_each(|open| self.code.close(open));
        Ok(())
    }
}

/// An odd number of cache lines, so that rows are aligned and do not share cache sets.
fn pitch(code: &mut Code<'_>, count: Value, line: i64) -> Value {
    let operands = [code.div_up(count, line), code.b.i64(1)];
    let lines = code.result(Op::Or, &operands, Type::I64);
    code.mul(lines, line)
}
