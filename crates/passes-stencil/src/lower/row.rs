//! The innermost loop: one stage along one axis.
//!
//! A row that moves data to or from memory is cut into strips of whole cache lines. Each strip is a
//! short vector loop of fixed length, with its share of the prefetching and streaming around it.

use ir_analysis::stencil::{Stage, Touch};
use ir_core::{Axes, Axis, Diagnostic, ForMode, Op, Type, Value};

use super::code::Span;
use super::traffic::Traffic;
use super::view::{Diverted, Point};
use super::{Lowering, Version};
use crate::cost::vector_obstacle;
use crate::edit::children;

/// A strip has so many bytes of its widest field. Shorter ones spread the traffic more evenly;
/// longer ones spend less on starting the vector loop.
const STRIP_BYTES: i64 = 128;
/// If a call's arguments have more bytes, its outputs would not stay in cache for the next one.
const CACHE_BYTES: u64 = 64 << 20;

/// How one stage's rows are cut up.
pub struct Strips {
    traffic: Traffic,
    length: i64,
    /// One for each of [`Traffic::streams`].
    buffers: Vec<Value>,
    is_cold: Value,
}

impl Strips {
    pub fn streams(&self) -> bool {
        !self.buffers.is_empty()
    }
}

impl Lowering<'_> {
    /// Why a stage's points cannot run in vector lanes, if they cannot.
    pub(super) fn why_scalar(&self, stage: &Stage) -> Option<&'static str> {
        match vector_obstacle(&self.code.b.module.funcs[self.original], stage.body) {
            Some(Op::Call(_)) => Some("it calls a function"),
            Some(Op::Switch) => Some("it holds a switch"),
            Some(_) => Some("it holds a loop"),
            None if stage.stores().any(|store| store.touch.may_alias) => {
                Some("its arguments may overlap")
            }
            None => None,
        }
    }

    /// Runs a stage at the points that differ from `at` only along `axis`.
    pub(super) fn row(
        &mut self,
        stage: usize,
        at: [Value; 3],
        axis: usize,
        span: Span,
        version: Version,
    ) -> Result<(), Diagnostic> {
        let stage = &self.kernel.stages[stage];
        let is_simd = version == Version::UnitI && self.why_scalar(stage).is_none();
        let (open, index) =
            self.code.open_for(ForMode::default().simd(is_simd), span, Axis::ALL[axis].name());
        let mut point = Point::new(at, open.before().map(|before| (axis, before)));
        point.at[axis] = index;
        self.stage_body(stage, &mut point)?;
        self.code.close(open);
        Ok(())
    }

    fn stage_body(&mut self, stage: &Stage, point: &mut Point) -> Result<(), Diagnostic> {
        let body = children(&self.code.b.module.funcs[self.original], stage.inst);
        self.copy(&body, point)
    }

    /// Allocates what a stage needs in each tile for [`Self::row_in_strips`].
    pub(super) fn strips(&mut self, stage: usize, traffic: Traffic) -> Result<Strips, Diagnostic> {
        let stage = &self.kernel.stages[stage];
        let field_of = |access: usize| &self.kernel.fields[stage.accesses[access].touch.field];
        let size_of = |access: usize| i64::from(field_of(access).ty.element.size());
        let sizes = || (0..stage.accesses.len()).map(size_of);
        // The narrowest field must still fill a vector.
        let length =
            (STRIP_BYTES / sizes().max().unwrap_or(1)).max(64 / sizes().min().unwrap_or(1));
        let count = self.code.b.i64(length);
        let buffers = traffic
            .streams
            .iter()
            .map(|&store| self.code.scratch(field_of(store), count, "_strip"));
        let buffers = buffers.collect::<Result<_, _>>()?;

        let arguments = self
            .kernel
            .fields
            .iter()
            .filter(|field| !field.is_private() && field.ty.axes == Axes::IJK);
        let per_point = arguments
            .map(|field| field.elements().max(1).saturating_mul(field.ty.element.size().into()));
        let most_points = CACHE_BYTES / per_point.fold(0, u64::saturating_add).max(1);
        let plane = self.code.mul(self.sizes[0], self.sizes[1]);
        let points = self.code.mul(plane, self.sizes[2]);
        let is_cold = self.code.test(Op::Gt, points, most_points as i64);
        Ok(Strips { traffic, length, buffers, is_cold })
    }

    /// Runs a stage along I: in strips that start where its first store meets a cache line, and
    /// then on what is left at both ends.
    pub(super) fn row_in_strips(
        &mut self,
        index: usize,
        at: [Value; 3],
        span: Span,
        strips: &Strips,
    ) -> Result<(), Diagnostic> {
        let stage = &self.kernel.stages[index];
        let mut start = span.low;
        let streamed = strips.traffic.streams.iter().map(|&store| &stage.accesses[store]);
        let mut stores = streamed.chain(stage.stores()).map(|store| store.touch);
        if let Some(store) =
            stores.find(|store| store.element.is_some() && store.offset[2].is_some())
        {
            let mut first = Point::new([span.low, at[1], at[2]], Some((0, self.code.b.position())));
            let (array, element) = self.place(store, store.shift(), &mut first)?;
            let skipped = self.code.result(Op::ToCacheLine, &[array, element], Type::I64);
            let aligned = self.code.add(span.low, skipped);
            start = self.code.min(aligned, span.high);
        }
        let length = self.code.length(Span { low: start, high: span.high });
        let count = self.code.div(length, strips.length);
        self.whole_strips(stage, [start, at[1], at[2]], count, strips)?;

        // One loop serves both ends, so that the stage is compiled only twice.
        let end = self.code.add_product(start, count, strips.length);
        let both = self.code.span(0, 2);
        let (open, side) = self.code.open_for(ForMode::default(), both, "end");
        let is_first = self.code.test(Op::Eq, side, 0);
        let [low, high] = [[span.low, end], [start, span.high]]
            .map(|[first, last]| self.code.result(Op::Select, &[is_first, first, last], Type::I64));
        let is_left = self.code.test(Op::Lt, low, high);
        let left = self.code.open_if([is_left]);
        let mut point = Point::new([low, at[1], at[2]], Some((0, self.code.b.position())));
        let Traffic { prefetches, streams, ahead } = &strips.traffic;
        self.prefetch(stage, prefetches, (*ahead, strips.length), &mut point)?;
        // The ends are stored in the ordinary way, so their lines must be fetched.
        self.prefetch(stage, streams, (*ahead, strips.length), &mut point)?;
        self.row(index, at, 0, Span { low, high }, Version::UnitI)?;
        self.code.close(left);
        self.code.close(open);
        Ok(())
    }

    fn whole_strips(
        &mut self,
        stage: &Stage,
        first: [Value; 3],
        count: Value,
        strips: &Strips,
    ) -> Result<(), Diagnostic> {
        let all = self.code.span(0, count);
        let (open, strip) = self.code.open_for(ForMode::default(), all, "strip");
        let low = self.code.add_product(first[0], strip, strips.length);
        let mut point =
            Point::new([low, first[1], first[2]], open.before().map(|before| (0, before)));
        let fetched = (strips.traffic.ahead, strips.length);
        self.prefetch(stage, &strips.traffic.prefetches, fetched, &mut point)?;
        if strips.streams() {
            let is_warm = self.code.result(Op::Not, &[strips.is_cold], Type::BOOL);
            let warm = self.code.open_if([is_warm]);
            self.prefetch(stage, &strips.traffic.streams, fetched, &mut point)?;
            self.code.close(warm);
        }
        let (lanes, mut streams) = (self.code.span(0, strips.length), Vec::new());
        for (&store, &buffer) in strips.traffic.streams.iter().zip(&strips.buffers) {
            let touch = stage.accesses[store].touch;
            let (array, index) = self.place(touch, touch.shift(), &mut point)?;
            streams.push([array, index, buffer, lanes.high, strips.is_cold]);
            point.diverted.push(Diverted {
                field: touch.field,
                data: self.data_indices(touch),
                buffer,
            });
        }

        let (inner, lane) = self.code.open_for(ForMode::default().simd(true), lanes, "lane");
        let i = self.code.add(low, lane);
        (point.at[0], point.lane) = (self.code.b.named(i, "i"), Some(lane));
        self.stage_body(stage, &mut point)?;
        self.code.close(inner);
        streams.iter().try_for_each(|stream| self.code.b.emit(Op::Stream, stream).map(drop))?;
        self.code.close(open);
        Ok(())
    }

    fn prefetch(
        &mut self,
        stage: &Stage,
        accesses: &[usize],
        (ahead, count): ([i64; 3], i64),
        point: &mut Point,
    ) -> Result<(), Diagnostic> {
        for touch in accesses.iter().map(|&access| stage.accesses[access].touch) {
            let offset = [0, 1, 2].map(|axis| touch.shift()[axis] + ahead[axis]);
            let (array, index) = self.place(touch, offset, point)?;
            let count = self.code.b.i64(count);
            self.code.b.emit(Op::Prefetch, &[array, index, count])?;
        }
        Ok(())
    }

    /// The array and the index of what an access would touch if it had this offset.
    fn place(
        &mut self,
        touch: Touch,
        offset: [i64; 3],
        point: &mut Point,
    ) -> Result<(Value, Value), Diagnostic> {
        let view = self.view(touch.field)?.clone();
        let key = (touch.field, [None, Some(offset[1]), Some(offset[2])], self.data_indices(touch));
        let row = point.row(&mut self.code, &view, key);
        let along = self.code.add(point.at[0], offset[0]);
        Ok((view.base, self.code.add(row, along)))
    }

    fn data_indices(&self, touch: Touch) -> Vec<Option<i64>> {
        let (mut flat, mut data) = (touch.element.unwrap_or(0), Vec::new());
        for &size in self.kernel.fields[touch.field].ty.data.iter().rev() {
            data.insert(0, Some((flat % u64::from(size)) as i64));
            flat /= u64::from(size);
        }
        data
    }
}
