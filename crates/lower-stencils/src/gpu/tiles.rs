//! Builds the dispatch for a [`Tiling`].

use ir_core::{Axis, Diagnostic, Fences, Op, Type, Value};

use super::Count;
use super::entry::Entry;
use super::launch::most_levels;
use super::resources::small;
use super::tiling::{Rim, TILE, Tiling};

impl Entry<'_, '_> {
    /// Runs the stages on each tile. Gives the invocations it takes.
    pub fn tiles(&mut self, tiling: &Tiling) -> Result<[Count; 3], Diagnostic> {
        let (kernel, id) = (self.kernel, self.invocation()?);
        let (stages, interval) =
            (kernel.stages_in(tiling.stages), kernel.interval_of(tiling.stages.start));
        let outputs = stages.iter().filter(|stage| {
            stage.stores().any(|store| !tiling.fields.contains_key(&store.reference.field))
        });
        let levels = most_levels(self.b.module, &self.b.module.funcs[self.source], interval);
        let (mut invocations, mut starts) = ([levels; 3], [0; 2]);
        let (mut own, mut corner, mut local) = (id, [id[0]; 2], [id[0]; 2]);
        for axis in [0, 1] {
            let extents = outputs.clone().map(|stage| stage.extent[axis]);
            starts[axis] = extents.clone().map(|[low, _]| low).min().unwrap_or(0);
            let end = extents.map(|[_, high]| high).max().unwrap_or(0);
            invocations[axis] = Count::along(Axis::ALL[axis], small(end)? - small(starts[axis])?);
            let mask = self.number(TILE[axis] - 1);
            local[axis] = self.b.op(Op::And, &[id[axis], mask])?;
            own[axis] = self.plus(id[axis], small(starts[axis])?)?;
            corner[axis] = self.b.op(Op::Sub, &[own[axis], local[axis]])?;
        }
        for (&field, &rim) in &tiling.fields {
            let [west, south] = self.first_point(corner, rim)?;
            let (zero, width) = (self.number(0), self.number(rim.sizes()[0]));
            let first = self.place_in_rows([west, south], width)?;
            self.tile_origins.insert(field, (self.b.op(Op::Sub, &[zero, first])?, width));
        }
        let width = self.number(TILE[0]);
        let (number, bounds) = (self.place_in_rows(local, width)?, self.levels(interval)?);
        // A workgroup has one level, so all its invocations come to the barriers or none.
        own[2] = self.enter_level(interval, bounds, id[2])?;
        for (stage, &(rim, waits)) in stages.iter().zip(&tiling.steps) {
            if waits {
                self.b.emit(Op::Barrier(Fences::default().workgroup(true)), &[])?;
            }
            let (after, mut point) = (self.b.position(), own);
            if rim != Rim::default() {
                [point[0], point[1]] = self.enter_rim(corner, rim, number)?;
            }
            self.stage(stage, point, [0, 1].map(|axis| starts[axis] + rim.0[axis][0]))?;
            self.b.go_to(after);
        }
        Ok(invocations)
    }

    fn first_point(&mut self, corner: [Value; 2], rim: Rim) -> Result<[Value; 2], Diagnostic> {
        let [[west, _], [south, _]] = rim.0;
        Ok([self.plus(corner[0], small(west)?)?, self.plus(corner[1], small(south)?)?])
    }

    fn place_in_rows(&mut self, [i, j]: [Value; 2], width: Value) -> Result<Value, Diagnostic> {
        let rows = self.b.op(Op::Mul, &[j, width])?;
        self.b.op(Op::Add, &[rows, i])
    }

    /// Moves the cursor into a loop over the points of a box that fall to the invocation of this
    /// number, and gives the point. Neighbouring invocations get neighbours in a row.
    fn enter_rim(
        &mut self,
        corner: [Value; 2],
        rim: Rim,
        number: Value,
    ) -> Result<[Value; 2], Diagnostic> {
        let (first, index) = (self.first_point(corner, rim)?, self.index_type());
        let (points, invocations) = (rim.area() as u32, Rim::default().area() as u32);
        let [zero, rounds, step, end, width] =
            [0, points.div_ceil(invocations), invocations, points, rim.sizes()[0] as u32]
                .map(|number| self.b.u32(number));
        let (number, round) =
            (self.b.convert(number, Type::U32)?, self.enter_for([zero, rounds], false)?);
        let place = self.place_in_rows([number, round], step)?;
        self.enter_if(&[(Op::Lt, place, end)])?;
        let mut along = |op, first| {
            let past = self.b.op(op, &[place, width]).and_then(|it| self.b.convert(it, index))?;
            self.b.op(Op::Add, &[first, past])
        };
        Ok([along(Op::Rem, first[0])?, along(Op::Div, first[1])?])
    }
}
