//! Sweeps on arrays that are contiguous along K.
//!
//! Their lanes lie a column apart, so each load would be put together from single elements. Instead
//! a tile copies each row of an argument to a buffer that is contiguous along J, works there, and
//! copies back what it has stored.

use std::collections::BTreeMap;

use ir_analysis::stencil::{Access, FieldId, FieldKind, K, StageId, Zone};
use ir_core::{Axes, Diagnostic, Op, OrInternal, Order, Value};

use super::code::IndexRange;
use super::plan::Tiling;
use super::tile::{Buffer, Tile};
use super::view::View;
use super::{Lowering, Version};

/// Each zone that is stored to is copied back on its own.
const MOST_ZONES: usize = 8;

/// An argument that a tile keeps a transposed copy of.
pub struct Transposed {
    pub field: FieldId,
    pub buffer: Buffer,
    /// A zone that holds all the places in use.
    used: Zone,
    /// Whether what the array holds may be read, or copied back.
    is_fetched: bool,
    stored: Vec<Zone>,
}

impl Lowering<'_> {
    /// The arguments to transpose. If there are any, all stages have their lanes along J.
    pub(super) fn to_transpose(&self, tiling: &Tiling, version: Version) -> Vec<Transposed> {
        let is_sweep = |stage| {
            let interval = self.kernel.interval_of(stage);
            interval.order != Order::Parallel && !interval.is_bounded() && self.fills_vectors(stage)
        };
        if version != Version::UnitK || !tiling.stages.iter().any(is_sweep) {
            return Vec::new();
        }
        let mut all = BTreeMap::<FieldId, Vec<(StageId, &Access)>>::new();
        for stage in tiling.stages {
            for access in &self.kernel.stages[stage].accesses {
                let field = access.reference.field;
                if self.kernel.fields[field].ty.axes == Axes::IJK
                    && !tiling.locals.contains_key(&field)
                {
                    all.entry(field).or_default().push((stage, access));
                }
            }
        }
        let mut found = Vec::new();
        for (field, uses) in all {
            match self.transposed(tiling, field, &uses) {
                Some(transposed) => found.push(transposed),
                // A stage that has whole vectors of it along K would lose them.
                None if uses.iter().any(|&(stage, _)| self.runs_by_column(stage)) => {
                    return Vec::new();
                }
                None => {}
            }
        }
        found
    }

    fn transposed(
        &self,
        tiling: &Tiling,
        id: FieldId,
        uses: &[(StageId, &Access)],
    ) -> Option<Transposed> {
        let field = &self.kernel.fields[id];
        let references: Vec<_> = uses.iter().map(|&(stage, it)| (stage, it.reference)).collect();
        let buffer = self.buffer(tiling, Version::UnitK, id, &references);
        let stores = || uses.iter().filter(|(_, access)| access.reference.is_store);
        let mut stored: Vec<Zone> =
            stores().flat_map(|(_, access)| access.points.zones()).copied().collect();
        stored.dedup();
        let is_plain_store = |&(stage, access): &(StageId, &Access)| {
            access.reference.offset == [Some(0); 3] && self.kernel.interval_of(stage).is_static
        };
        let keeps_to_tile = buffer.rows[0] == buffer.rows[1] && buffer.reach == [[0; 2]; 2];
        let fits = matches!(field.kind, FieldKind::Argument(_))
            && !field.may_alias
            && field.ty.data.is_empty()
            && field.ty.element.size() >= 4
            && references.iter().all(|(_, it)| it.offset[..K].iter().all(Option::is_some))
            && stores().all(is_plain_store)
            && (stored.is_empty() || keeps_to_tile && stored.len() <= MOST_ZONES);
        fits.then_some(())?;
        let is_certain = |&(stage, access): &(StageId, &Access)| {
            self.kernel.stages[stage].always_stores(&access.reference)
        };
        Some(Transposed {
            field: id,
            buffer: buffer.with_levels_apart(),
            used: references.iter().filter_map(|(_, it)| it.places).reduce(Zone::hull)?,
            is_fetched: !(stores().all(is_certain) && self.kernel.sees_only_own_stores(uses)),
            stored,
        })
    }

    /// From now on the tile's stages use a buffer for the argument, with the same checks.
    pub(super) fn allocate_copy(
        &mut self,
        tile: &Tile<'_>,
        own: &Transposed,
        [first_turn, width]: [Value; 2],
    ) -> Result<(), Diagnostic> {
        let array = self.originals[&own.field].clone();
        let levels = self.held(&array, K, own.used)?;
        let copy =
            self.allocate_rows(tile, own.field, own.buffer, Some(levels), [first_turn, width])?;
        self.views[own.field] = Some(View { bounds: array.bounds, is_temporary: false, ..copy });
        Ok(())
    }

    /// Fetches the row that enters the buffer in this turn.
    pub(super) fn copy_in(
        &mut self,
        tile: &Tile<'_>,
        own: &Transposed,
        turn: Value,
    ) -> Result<(), Diagnostic> {
        match own.is_fetched {
            true => self.copy_row(tile, own, turn, own.used, false),
            false => Ok(()),
        }
    }

    pub(super) fn copy_out(
        &mut self,
        tile: &Tile<'_>,
        own: &Transposed,
        turn: Value,
    ) -> Result<(), Diagnostic> {
        own.stored.iter().try_for_each(|&zone| self.copy_row(tile, own, turn, zone, true))
    }

    /// The indices along an axis that lie in a zone, and that an array has.
    fn held(&mut self, array: &View, axis: usize, zone: Zone) -> Result<IndexRange, Diagnostic> {
        let bounds = array.bounds[axis].or_internal("an argument has bounds")?;
        Ok(self.clip(bounds, axis, zone.0[axis]))
    }

    fn copy_row(
        &mut self,
        tile: &Tile<'_>,
        own: &Transposed,
        turn: Value,
        zone: Zone,
        goes_back: bool,
    ) -> Result<(), Diagnostic> {
        let (array, copy) = (self.originals[&own.field].clone(), self.view(own.field)?.clone());
        let mut spans = Vec::new();
        for axis in 0..3 {
            let mut span = self.held(&array, axis, zone)?;
            if axis != K {
                let needed = self.code.widened(tile.spans[axis], own.buffer.reach[axis]);
                span.low = self.code.max(span.low, needed.low);
                span.high = self.code.min(span.high, needed.high);
            }
            spans.push(span);
        }
        let code = &mut self.code;
        let row = code.add(turn, own.buffer.rows[1]);
        let is_held = code.holds(spans[0], row);
        let guard = code.open_if(is_held);
        let corner = [row, spans[1].low, spans[K].low];
        let mut side = |view: &View, long_axis: usize| {
            let step = |index, axis| view.step(code, index, axis, corner[axis]);
            let index = (0..3).fold(view.origin, step);
            Some([view.base, index, view.strides[long_axis]?])
        };
        let (array, copy) =
            side(&array, 1).zip(side(&copy, K)).or_internal("a row has two axes")?;
        let [columns, levels] = [spans[1], spans[K]].map(|span| code.length(span));
        let args = match goes_back {
            true => [&array[..], &copy, &[levels, columns]].concat(),
            false => [&copy[..], &array, &[columns, levels]].concat(),
        };
        code.b.emit(Op::CopyTransposed, &args)?;
        code.close(guard);
        Ok(())
    }
}
