//! Rows that move data to or from memory, cut into strips of whole cache lines.
//!
//! Each strip is a short vector loop of fixed length, with its share of the prefetching and
//! streaming around it. Stages that need not wait for each other take turns strip by strip, so that
//! memory is kept busy while any of them computes.

use ir_analysis::stencil::{Reference, Stage, StageId, Stages};
use ir_core::{Axes, Axis, Diagnostic, ForMode, Op, OrInternal, Position, Type, Value};

use super::Lowering;
use super::code::IndexRange;
use super::scratch::CACHE_LINE;
use super::traffic::Traffic;
use super::view::{Diverted, Point};

/// A strip has so many bytes of its widest field. Shorter ones spread the traffic more evenly;
/// longer ones spend less on starting the vector loop.
const STRIP_BYTES: i64 = 128;
/// If a call's arguments have more bytes, its outputs would not stay in cache for the next one.
/// It is twice a usual last cache, as arguments a little larger than that still hit it often.
const CACHE_BYTES: u64 = 64 << 20;

/// How the rows of some neighbouring stages are cut up.
pub struct Strips {
    length: i64,
    is_cold: Value,
    is_crowded: bool,
    /// For each stage, its traffic, and a buffer for each of [`Traffic::streams`].
    stages: Vec<(Traffic, Vec<Value>)>,
}

impl Strips {
    /// Whether the call's stores pass the caches by, if any may.
    pub fn streams(&self) -> Option<Value> {
        self.stages.iter().any(|(_, buffers)| !buffers.is_empty()).then_some(self.is_cold)
    }
}

/// What one stage does in one turn.
pub struct Row {
    pub stage: StageId,
    /// Its point, but for the axis that it runs along.
    pub at: [Value; 3],
    pub axis: usize,
    pub span: IndexRange,
    /// What must hold for it to run at all.
    pub conditions: Vec<Value>,
}

impl Row {
    fn point(&self, index: Value, before_loop: Option<Position>) -> Point {
        let mut point = Point::new(self.at, before_loop.map(|before| (self.axis, before)));
        point.at[self.axis] = index;
        point
    }
}

impl Lowering<'_> {
    /// Allocates what some stages need in each tile for [`Self::in_strips`].
    pub(super) fn strips(
        &mut self,
        stages: Stages,
        traffic: Vec<Traffic>,
    ) -> Result<Strips, Diagnostic> {
        let (fields, own) = (&self.kernel.fields, self.kernel.stages_in(stages));
        let accesses = || own.iter().flat_map(|stage| &stage.accesses);
        let sizes =
            || accesses().map(|each| i64::from(fields[each.reference.field].ty.element.size()));
        let is_crowded = Traffic::is_crowded(&traffic);
        // A lone stage starts its loop cheaply, and single lines leave least to a row's slow ends.
        let bytes = if is_crowded || own.len() == 1 { CACHE_LINE } else { STRIP_BYTES };
        // The narrowest field must still fill a vector.
        let length =
            (bytes / sizes().max().unwrap_or(1)).max(CACHE_LINE / sizes().min().unwrap_or(1));
        let (count, mut stages) = (self.code.b.i64(length), Vec::new());
        for (stage, traffic) in own.iter().zip(traffic) {
            let streamed =
                traffic.streams.iter().map(|&store| &fields[stage.accesses[store].reference.field]);
            let buffers = streamed.map(|field| self.code.scratch(field, count, "_strip"));
            let buffers = buffers.collect::<Result<_, _>>()?;
            stages.push((traffic, buffers));
        }

        let arguments =
            fields.values().filter(|field| !field.is_private() && field.ty.axes == Axes::IJK);
        let per_point = arguments
            .map(|field| field.elements().max(1).saturating_mul(field.ty.element.size().into()));
        let most_points = CACHE_BYTES / per_point.fold(0, u64::saturating_add).max(1);
        let plane = self.code.mul(self.sizes[0], self.sizes[1]);
        let points = self.code.mul(plane, self.sizes[2]);
        let is_cold = self.code.test(Op::Gt, points, most_points as i64);
        Ok(Strips { length, is_cold, is_crowded, stages })
    }

    /// Runs stages along their rows: together, in strips, where all their spans meet, and then each on what
    /// is left at its two ends.
    pub(super) fn in_strips(&mut self, rows: &[Row], strips: &Strips) -> Result<(), Diagnostic> {
        let common = rows.iter().map(|row| row.span).reduce(|a, b| IndexRange {
            low: self.code.max(a.low, b.low),
            high: self.code.min(a.high, b.high),
        });
        let Some(common) = common else { return Ok(()) };
        let mut start = self.first_cache_line(rows, strips, common.low)?;
        // Of so many rows few would begin a line together, which pays only if they are streamed.
        if strips.is_crowded {
            start = self.code.result(Op::Select, &[strips.is_cold, start, common.low], Type::I64);
        }
        let length = self.code.length(IndexRange { low: start, high: common.high });
        let count = self.code.div(length, strips.length);

        let all = self.code.span(0, count);
        let (open, strip) = self.code.open_for(ForMode::default(), all, "strip");
        let low = self.code.add_product(start, strip, strips.length);
        for (row, own) in rows.iter().zip(&strips.stages) {
            let guard = self.code.open_if(row.conditions.iter().copied());
            self.strip(row, row.point(low, open.before()), own, strips)?;
            self.code.close(guard);
        }
        self.code.close(open);

        let done =
            IndexRange { low: start, high: self.code.add_product(start, count, strips.length) };
        for (row, (traffic, _)) in rows.iter().zip(&strips.stages) {
            let guard = self.code.open_if(row.conditions.iter().copied());
            self.ends(row, done, traffic, strips)?;
            self.code.close(guard);
        }
        Ok(())
    }

    /// The first index from `low` on at which a store, a streamed one if there is any, starts a line.
    fn first_cache_line(
        &mut self,
        rows: &[Row],
        strips: &Strips,
        low: Value,
    ) -> Result<Value, Diagnostic> {
        let stages = &self.kernel.stages;
        let streamed = rows.iter().zip(&strips.stages).flat_map(|(row, (traffic, _))| {
            traffic
                .streams
                .iter()
                .map(move |&store| (row, stages[row.stage].accesses[store].reference))
        });
        let stored = rows
            .iter()
            .rev()
            .flat_map(|row| stages[row.stage].stores().map(move |store| (row, store.reference)));
        let is_fixed =
            |(_, store): &(_, Reference)| store.element.is_some() && store.offset[2].is_some();
        let Some((row, store)) = streamed.chain(stored).find(is_fixed) else { return Ok(low) };
        let mut first = row.point(low, Some(self.code.b.position()));
        let (array, element) = self.place(store, store.shift(), &mut first)?;
        let skipped = self.code.result(Op::ToCacheLine, &[array, element], Type::I64);
        Ok(self.code.add(low, skipped))
    }

    fn strip(
        &mut self,
        &Row { stage: id, axis, .. }: &Row,
        mut point: Point,
        (traffic, buffers): &(Traffic, Vec<Value>),
        strips: &Strips,
    ) -> Result<(), Diagnostic> {
        let (stage, fetched) = (&self.kernel.stages[id], (traffic.ahead, strips.length));
        let cold = self.code.open_if(strips.is_crowded.then_some(strips.is_cold));
        self.prefetch(stage, &traffic.prefetches, fetched, &mut point)?;
        self.code.close(cold);
        if !buffers.is_empty() && !strips.is_crowded {
            let is_warm = self.code.result(Op::Not, &[strips.is_cold], Type::BOOL);
            let warm = self.code.open_if([is_warm]);
            self.prefetch(stage, &traffic.streams, fetched, &mut point)?;
            self.code.close(warm);
        }
        let (lanes, mut streams) = (self.code.span(0, strips.length), Vec::new());
        for (&store, &buffer) in traffic.streams.iter().zip(buffers) {
            let reference = stage.accesses[store].reference;
            let (array, index) = self.place(reference, reference.shift(), &mut point)?;
            streams.push([array, index, buffer, lanes.high]);
            point.diverted.push(Diverted {
                field: reference.field,
                data: self.data_indices(reference)?,
                buffer,
            });
        }

        let (inner, lane) = self.code.open_for(ForMode::default().simd(true), lanes, "lane");
        let index = self.code.add(point.at[axis], lane);
        (point.at[axis], point.lane) =
            (self.code.b.named(index, Axis::ALL[axis].name()), Some(lane));
        self.stage_body(id, axis, &mut point)?;
        self.code.close(inner);
        if streams.is_empty() {
            return Ok(());
        }
        // One test serves all the streams.
        let (branch, after) =
            (self.code.b.raw(Op::If, &[strips.is_cold], &[]), self.code.b.position());
        for is_cold in [true, false] {
            let (region, is_cold) =
                (self.code.b.function_mut().add_region(branch), self.code.b.bool(is_cold));
            self.code.b.go_to(Position::End(region));
            for &[array, index, buffer, count] in &streams {
                self.code.b.emit(Op::Stream, &[array, index, buffer, count, is_cold])?;
            }
            self.code.b.raw(Op::Yield, &[], &[]);
        }
        self.code.b.go_to(after);
        Ok(())
    }

    /// Runs a stage on both sides of what the strips have done.
    fn ends(
        &mut self,
        row: &Row,
        done: IndexRange,
        traffic: &Traffic,
        strips: &Strips,
    ) -> Result<(), Diagnostic> {
        let before = [row.span.low, self.code.min(done.low, row.span.high)];
        let after = [done.high, row.span.high];
        // One loop serves both ends, so that the stage is compiled only twice.
        let both = self.code.span(0, 2);
        let (open, side) = self.code.open_for(ForMode::default(), both, "end");
        let is_first = self.code.test(Op::Eq, side, 0);
        let [low, high] = [0, 1].map(|end| {
            self.code.result(Op::Select, &[is_first, before[end], after[end]], Type::I64)
        });
        let is_left = self.code.test(Op::Lt, low, high);
        let left = self.code.open_if([is_left]);
        // A vector that reached into a streamed line would fetch it, even with those lanes masked.
        // So the first end begins at a line too, and leaves out the points before its own.
        let mut first = low;
        let is_streamed = !traffic.streams.is_empty();
        if is_streamed {
            let head = self.code.length(IndexRange { low, high: done.low });
            let count = self.code.div_up(head, strips.length);
            let aligned = self.code.add_product(done.low, count, -strips.length);
            first = self.code.result(Op::Select, &[is_first, aligned, low], Type::I64);
        }
        let all = IndexRange { low: first, high };
        let (inner, index) =
            self.code.open_for(ForMode::default().simd(true), all, Axis::ALL[row.axis].name());
        let mut point = row.point(index, inner.before());
        // The ends are stored in the ordinary way, so their lines must be fetched.
        let accesses = [&traffic.prefetches[..], &traffic.streams].concat();
        self.prefetch(&self.kernel.stages[row.stage], &accesses, (traffic.ahead, 1), &mut point)?;
        let is_own = is_streamed.then(|| self.code.test(Op::Ge, index, low));
        let own = self.code.open_if(is_own);
        self.stage_body(row.stage, row.axis, &mut point)?;
        [own, inner, left].into_iter().for_each(|open| self.code.close(open));
        self.code.close(open);
        Ok(())
    }

    pub(super) fn prefetch(
        &mut self,
        stage: &Stage,
        accesses: &[usize],
        (ahead, count): ([i64; 3], i64),
        point: &mut Point,
    ) -> Result<(), Diagnostic> {
        for reference in accesses.iter().map(|&access| stage.accesses[access].reference) {
            // A level that is found at run time may lie ahead of the point already.
            let steps = if reference.offset[2].is_some() { 1 } else { 5 };
            let offset = [0, 1, 2].map(|axis| reference.shift()[axis] + steps * ahead[axis]);
            let (array, index) = self.place(reference, offset, point)?;
            let count = self.code.b.i64(count);
            self.code.b.emit(Op::Prefetch, &[array, index, count])?;
        }
        Ok(())
    }

    /// The array and the index of what an access would touch if it had this offset.
    fn place(
        &mut self,
        reference: Reference,
        offset: [i64; 3],
        point: &mut Point,
    ) -> Result<(Value, Value), Diagnostic> {
        let original = self.originals.get(&reference.field);
        let view = original.map_or_else(|| self.view(reference.field), Ok)?.clone();
        let (axis, _) = point.inner.or_internal("a place is in a row")?;
        let fixed = [0, 1, 2].map(|each| (each != axis).then_some(offset[each]));
        let key = (reference.field, fixed, self.data_indices(reference)?);
        let row = point.row(&mut self.code, &view, key);
        let along = self.code.add(point.at[axis], offset[axis]);
        Ok((view.base, view.step(&mut self.code, row, axis, along)))
    }

    fn data_indices(&self, reference: Reference) -> Result<Vec<Option<i64>>, Diagnostic> {
        let mut flat =
            reference.element.or_internal("a prefetched or streamed element is known")?;
        let mut data = Vec::new();
        for &size in self.kernel.fields[reference.field].ty.data.iter().rev() {
            data.insert(0, Some((flat % u64::from(size)) as i64));
            flat /= u64::from(size);
        }
        Ok(data)
    }
}
