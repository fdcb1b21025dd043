//! The loops of a tiled nest.
//!
//! With unit stride along I, a tile is a block of I and a band of J, and rows roll along J:
//!
//! ```text
//! for.parallel tile { for row { for each sweep { for k { for each stage { for.simd i } } } } }
//! ```
//!
//! If no value passes between levels, each level is a tile of its own and the loop over K is gone.
//! For other strides, I and J change roles and K runs innermost, which suits C-ordered arrays.
//! A sweep then has its lanes along J, in [transposed copies](super::transposed) where it can.

use ir_analysis::stencil::{Bound, FieldId, K, Reference, StageId, Stages};
use ir_core::{Diagnostic, Fences, ForMode, Op, Order, Type, Value};

use super::code::IndexRange;
use super::plan::Tiling;
use super::scratch::{StoredAxis, aligned, hull, level_halo};
use super::strips::{Row, Strips};
use super::traffic::{Bundle, Traffic};
use super::view::{Ring, View};
use super::{Lowering, Version};

/// The widest block of a single level. Memory is fastest on long runs, so blocks are there only to
/// bound the scratch memory, not to fit the nearest caches.
const FLAT_WIDTH: i64 = 4096;
/// The rows of a band of a single level: few enough to share one level among threads.
const FLAT_HEIGHT: i64 = 128;
/// So many tiles can be shared evenly among the threads of a usual node.
const FEWEST_TILES: i64 = 64;
/// The widest block of whole columns.
const COLUMN_WIDTH: i64 = 1024;
/// The widest block when K is innermost, and each column is a stream of its own.
const STRIDED_WIDTH: i64 = 32;
/// Blocks start at multiples of this, which keeps vector accesses aligned.
const BLOCK_ALIGNMENT: i64 = 16;
/// A tile is so many times larger than the rim that it computes twice.
const PER_RIM: i64 = 32;

/// How a temporary that lives in a tile is held.
#[derive(Clone, Copy)]
pub struct Buffer {
    /// The lowest and highest row in use, counted from the row that the tile is at.
    pub rows: [i64; 2],
    pub has_levels: bool,
    /// Whether the levels of a column lie side by side, and not the points of a row.
    is_by_column: bool,
    /// How far past the tile it is used, along I and J.
    pub reach: [[i64; 2]; 2],
}

impl Buffer {
    /// The same rows with all their levels, each of them contiguous.
    pub fn with_levels_apart(self) -> Self {
        Self { has_levels: true, is_by_column: false, ..self }
    }
}

/// The tiles along one axis.
struct Cut {
    all: IndexRange,
    count: Value,
    size: Value,
}

/// What a tile does for one [`Bundle`].
struct Rows {
    /// Each stage, with its points along I and J.
    stages: Vec<(StageId, [IndexRange; 2])>,
    strips: Option<Strips>,
    /// That of the first stage.
    traffic: Traffic,
}

pub struct Tile<'t> {
    tiling: &'t Tiling,
    version: Version,
    /// Its points along I and J.
    pub spans: [IndexRange; 2],
    /// Its level, if it has only one.
    level: Option<Value>,
    /// Whether a loop along K runs through all its columns, if it ever does.
    is_packed: Option<Value>,
}

impl Version {
    /// The horizontal axis that is cut into blocks, and the one along which rows roll.
    fn axes(self) -> (usize, usize) {
        if self == Version::UnitI { (0, 1) } else { (1, 0) }
    }
}

impl Lowering<'_> {
    pub(super) fn tiled(&mut self, tiling: &Tiling, version: Version) -> Result<(), Diagnostic> {
        let (across, along) = version.axes();
        let is_flat = tiling.is_flat && version == Version::UnitI;
        let rim = |axis: usize| {
            let [low, high] = hull(tiling.placements.iter().map(|place| place.reach[axis]));
            PER_RIM * (high - low)
        };
        let (width, height) = match version {
            Version::UnitI if is_flat => {
                (FLAT_WIDTH.max(rim(across)), FLAT_HEIGHT.max(4 * rim(along)))
            }
            Version::UnitI => (COLUMN_WIDTH.max(rim(across)), 4.max(rim(along))),
            // A row of whole columns is large, and wider ones would leave the nearer caches.
            _ => (STRIDED_WIDTH.max(rim(across) / 4), 4.max(rim(along))),
        };
        let is_worth_it = self.repays_threads(tiling.stages, &[0, 1, K]);
        let is_packed = self.are_columns_packed(tiling, version);
        let [width, mut height] = [width, height].map(|most| self.code.b.i64(most));
        if is_flat {
            // With few levels, only lower bands give each thread a share.
            let rows = self.code.mul(self.sizes[along], self.sizes[K]);
            let each = self.code.div(rows, FEWEST_TILES);
            let enough = self.code.max(each, 8.max(rim(along)));
            let lower = self.code.min(enough, height);
            height = self.code.result(Op::Select, &[is_worth_it, lower, height], Type::I64);
        }
        let blocks = self.cut(tiling, across, width, BLOCK_ALIGNMENT);
        let bands = self.cut(tiling, along, height, 1);
        let levels = if is_flat { self.sizes[K] } else { self.code.b.i64(1) };
        let per_level = self.code.mul(blocks.count, bands.count);
        let count = self.code.mul(per_level, levels);

        // Levels follow each other, so that a level's neighbours are still in cache.
        let all = self.code.span(0, count);
        let (opened, index) = self.code.open_shared(all, is_worth_it, "tile");
        let level =
            is_flat.then(|| self.code.rem(index, levels)).map(|k| self.code.b.named(k, "k"));
        let index = self.code.div(index, levels);
        let (block, band) =
            (self.code.rem(index, blocks.count), self.code.div(index, blocks.count));
        let mut spans = [self.piece(&blocks, block), self.piece(&bands, band)];
        spans.swap(0, across);
        self.tile(&Tile { tiling, version, spans, level, is_packed }, blocks.size)?;
        opened.into_iter().for_each(|open| self.code.close(open));
        Ok(())
    }

    /// Cuts what the pinned stages cover into equal pieces of at most about `most` points.
    fn cut(&mut self, tiling: &Tiling, axis: usize, most: Value, multiple: i64) -> Cut {
        let pinned =
            tiling.stages.iter().zip(&tiling.placements).filter(|(_, place)| place.is_pinned);
        let extent = hull(pinned.map(|(stage, _)| self.kernel.stages[stage].extent[axis]));
        let code = &mut self.code;
        let domain = code.span(0, self.sizes[axis]);
        let all = code.widened(domain, extent);
        let length = code.sub(all.high, all.low);
        let some = code.max(length, 1);
        let fewest = code.div_up(some, most);
        let even = code.div_up(some, fewest);
        let multiples = code.div_up(even, multiple);
        let size = code.mul(multiples, multiple);
        Cut { all, count: code.div_up(length, size), size }
    }

    fn piece(&mut self, cut: &Cut, index: Value) -> IndexRange {
        let low = self.code.add_product(cut.all.low, index, cut.size);
        let full = self.code.add(low, cut.size);
        IndexRange { low, high: self.code.min(full, cut.all.high) }
    }

    fn tile(&mut self, tile: &Tile<'_>, width: Value) -> Result<(), Diagnostic> {
        let (_, along) = tile.version.axes();
        let transposed = self.to_transpose(tile.tiling, tile.version);
        for own in &transposed {
            self.originals.insert(own.field, self.view(own.field)?.clone());
        }
        let buffer = |(&field, uses): (&FieldId, &Vec<_>)| {
            (field, self.buffer(tile.tiling, tile.version, field, uses))
        };
        let buffers: Vec<(FieldId, Buffer)> = tile.tiling.locals.iter().map(buffer).collect();
        // A buffer's rows are zeroed or fetched as they enter, so the first turn comes before all of them.
        let of_stages = tile
            .tiling
            .placements
            .iter()
            .map(|place| place.reach[along].map(|end| end - place.lead[along]));
        let zeroed = buffers.iter().filter(|(field, _)| !self.unset[*field].is_empty());
        let filled = zeroed.map(|(_, buffer)| buffer).chain(transposed.iter().map(|it| &it.buffer));
        let of_buffers = filled.map(|buffer| [buffer.reach[along][0] - buffer.rows[1], 0]);
        let turns = self.code.widened(tile.spans[along], hull(of_stages.chain(of_buffers)));

        for &(field, buffer) in &buffers {
            let levels = buffer.has_levels.then(|| self.buffer_levels(tile, field));
            self.views[field] =
                Some(self.allocate_rows(tile, field, buffer, levels, [turns.low, width])?);
        }
        transposed.iter().try_for_each(|own| self.allocate_copy(tile, own, [turns.low, width]))?;
        let mut sweeps = Vec::new();
        for bundles in self.bundles(tile.tiling, tile.version) {
            let rows = bundles.into_iter().map(|bundle| self.rows(tile, bundle));
            sweeps.push(rows.collect::<Result<Vec<_>, _>>()?);
        }
        let (open, turn) = self.code.open_for(ForMode::default(), turns, "row");
        for &(field, buffer) in &buffers {
            self.zero_entering_row(tile, field, buffer, turn)?;
        }
        transposed.iter().try_for_each(|own| self.copy_in(tile, own, turn))?;
        sweeps.iter().try_for_each(|sweep| self.sweep(tile, sweep, turn))?;
        transposed.iter().try_for_each(|own| self.copy_out(tile, own, turn))?;
        self.code.close(open);
        self.originals.drain().for_each(|(field, view)| self.views[field] = Some(view));
        if let Some(streams) =
            sweeps.iter().flatten().find_map(|rows| rows.strips.as_ref()?.streams())
        {
            let open = self.code.open_if([streams]);
            self.code.b.emit(Op::MemoryBarrier(Fences::default().storage(true)), &[])?;
            self.code.close(open);
        }
        Ok(())
    }

    pub(super) fn buffer(
        &self,
        tiling: &Tiling,
        version: Version,
        field: FieldId,
        uses: &[(StageId, Reference)],
    ) -> Buffer {
        let (_, along) = version.axes();
        let placed =
            || uses.iter().map(|&(stage, reference)| (tiling.placement(stage), reference.shift()));
        let rows = || placed().map(|(place, shift)| place.lead[along] + shift[along]);
        let rows = [rows().min().unwrap_or(0), rows().max().unwrap_or(0)];
        let reach = [0, 1].map(|axis| {
            hull(placed().map(|(place, shift)| place.reach[axis].map(|end| end + shift[axis])))
        });
        let in_sweep = |sweep: &Stages| {
            uses.iter()
                .all(|(stage, reference)| sweep.contains(*stage) && reference.offset[K] == Some(0))
        };
        let dies_with_its_level = rows[0] == rows[1]
            && self.unset[field].is_empty()
            && tiling.sweeps.iter().any(in_sweep);
        let is_by_column =
            version != Version::UnitI && uses.iter().any(|&(stage, _)| self.runs_by_column(stage));
        let is_flat = tiling.is_flat && version == Version::UnitI;
        let needs_levels = is_by_column || !(is_flat || dies_with_its_level);
        let has_levels = needs_levels && self.kernel.fields[field].has_levels();
        Buffer { rows, has_levels, is_by_column, reach }
    }

    fn buffer_levels(&mut self, tile: &Tile<'_>, field: FieldId) -> IndexRange {
        let domain = self.code.span(0, self.sizes[K]);
        self.code.widened(
            domain,
            level_halo(tile.tiling.locals[&field].iter().map(|(_, reference)| reference)),
        )
    }

    pub(super) fn allocate_rows(
        &mut self,
        tile: &Tile<'_>,
        field: FieldId,
        buffer: Buffer,
        levels: Option<IndexRange>,
        [first_turn, width]: [Value; 2],
    ) -> Result<View, Diagnostic> {
        let (across, along) = tile.version.axes();
        let [low, high] = match buffer.is_by_column {
            true => buffer.reach[across],
            false => aligned(&self.kernel.fields[field], buffer.reach[across]),
        };
        let first = self.code.add(tile.spans[across].low, low);
        let mut held =
            vec![StoredAxis { axis: across, first, count: self.code.add(width, high - low) }];
        if let Some(levels) = levels {
            let levels = StoredAxis { axis: K, first: levels.low, count: self.code.length(levels) };
            held.insert(usize::from(!buffer.is_by_column), levels);
        }
        let size = buffer.rows[1] - buffer.rows[0] + 1;
        if size > 1 {
            held.push(StoredAxis {
                axis: along,
                first: self.code.b.i64(0),
                count: self.code.b.i64(size),
            });
        }
        let mut view = self.allocate(field, &held, tile.is_packed)?;
        view.ring = (size > 1).then(|| Ring {
            axis: along,
            size,
            first: self.code.add(first_turn, buffer.rows[0]),
        });
        Ok(view)
    }

    fn zero_entering_row(
        &mut self,
        tile: &Tile<'_>,
        field: FieldId,
        buffer: Buffer,
        turn: Value,
    ) -> Result<(), Diagnostic> {
        let (across, along) = tile.version.axes();
        for zone in self.unset_zones(field) {
            let mut spans = [None; 3];
            let this_turn = IndexRange { low: turn, high: turn };
            spans[along] = Some(self.code.widened(this_turn, [buffer.rows[1], buffer.rows[1] + 1]));
            spans[across] = Some(self.code.widened(tile.spans[across], buffer.reach[across]));
            spans[K] = match tile.level {
                Some(level) => {
                    Some(self.code.widened(IndexRange { low: level, high: level }, [0, 1]))
                }
                None => buffer.has_levels.then(|| self.buffer_levels(tile, field)),
            };
            let order = if buffer.is_by_column { [along, across, K] } else { [along, K, across] };
            let view = self.view(field)?.clone();
            self.zero(field, &view, zone, spans, order)?;
        }
        Ok(())
    }

    fn rows(
        &mut self,
        tile: &Tile<'_>,
        Bundle { stages, traffic, run_in_strips }: Bundle,
    ) -> Result<Rows, Diagnostic> {
        let first = traffic[0].clone();
        let strips = run_in_strips.then(|| self.strips(stages, traffic)).transpose()?;
        Ok(Rows {
            stages: stages.iter().map(|stage| (stage, self.stage_spans(tile, stage))).collect(),
            strips,
            traffic: first,
        })
    }

    /// The points along I and J at which this tile runs a stage.
    fn stage_spans(&mut self, tile: &Tile<'_>, stage: StageId) -> [IndexRange; 2] {
        [0, 1].map(|axis| {
            let wanted =
                self.code.widened(tile.spans[axis], tile.tiling.placement(stage).reach[axis]);
            self.clip_to_stage(wanted, axis, stage)
        })
    }

    /// One turn of some stages that share a loop over the levels.
    fn sweep(&mut self, tile: &Tile<'_>, bundles: &[Rows], turn: Value) -> Result<(), Diagnostic> {
        let (across, along) = tile.version.axes();
        let interval = self.kernel.stages[bundles[0].stages[0].0].interval;
        let (order, levels) = (self.kernel.intervals[interval].order, self.levels[&interval]);
        let is_innermost =
            tile.version != Version::UnitI && self.runs_by_column(bundles[0].stages[0].0);
        let (open, step) = match tile.level {
            // The stages take turns column by column, each as far ahead as it is among the rows.
            _ if is_innermost => {
                let places = bundles.iter().map(|rows| tile.tiling.placement(rows.stages[0].0));
                let ends =
                    places.map(|place| place.reach[across].map(|end| end - place.lead[across]));
                let mut columns = self.code.widened(tile.spans[across], hull(ends));
                let second = self.code.add(columns.low, 1);
                columns.high = self.code.select_if_any(tile.is_packed, second, columns.high);
                self.code.open_for(ForMode::default(), columns, "column")
            }
            Some(level) => (self.open_if_on(interval, level), level),
            None => self.code.open_for(
                ForMode::default().reverse(order == Order::Backward),
                levels,
                "k",
            ),
        };
        let on_edge: Vec<bool> =
            bundles.iter().map(|rows| self.is_short(rows.stages[0].0, along)).collect();
        let mut rest = bundles;
        for alike in on_edge.chunk_by(|a, b| a == b) {
            let own = rest.split_off(..alike.len()).unwrap_or_default();
            let near_edge = (alike[0] && own.len() > 1).then(|| self.is_near_edge(tile, own, turn));
            let guard = self.code.open_if(near_edge);
            own.iter().try_for_each(|rows| self.bundle(tile, rows, [turn, step], is_innermost))?;
            self.code.close(guard);
        }
        self.code.close(open);
        Ok(())
    }

    /// One test for some stages that each run only in the first or the last few turns.
    fn is_near_edge(&mut self, tile: &Tile<'_>, bundles: &[Rows], turn: Value) -> Value {
        let (_, along) = tile.version.axes();
        let (mut first_turns, mut last_turns) = (0, 0);
        for stage in bundles.iter().map(|rows| rows.stages[0].0) {
            let lead = tile.tiling.placement(stage).lead[along];
            match self.active(stage, along).short() {
                Some([_, Bound::Start(high)]) => first_turns = first_turns.max(high - lead),
                Some([Bound::End(low), _]) => last_turns = last_turns.max(lead - low),
                _ => return self.code.b.bool(true),
            }
        }
        let last = self.code.sub(self.sizes[along], last_turns);
        let ends = [self.code.test(Op::Lt, turn, first_turns), self.code.test(Op::Ge, turn, last)];
        self.code.result(Op::Or, &ends, Type::BOOL)
    }

    /// One turn of some stages that share a row: on one level, or else along one whole column.
    fn bundle(
        &mut self,
        tile: &Tile<'_>,
        Rows { stages, strips, traffic }: &Rows,
        [turn, step]: [Value; 2],
        is_column: bool,
    ) -> Result<(), Diagnostic> {
        let (across, along) = tile.version.axes();
        let mut rows = Vec::new();
        for &(stage, spans) in stages {
            let (lead, mut at) = (tile.tiling.placement(stage).lead, [step; 3]);
            at[along] = self.code.add(turn, lead[along]);
            let mut conditions = Vec::from(self.code.holds(spans[along], at[along]));
            let (mut axis, mut span) = (across, spans[across]);
            if is_column {
                let column = self.code.add(step, lead[across]);
                at[across] = self.code.select_if_any(tile.is_packed, span.low, column);
                conditions.extend(self.code.holds(span, at[across]));
                let columns = self.code.length(span);
                (axis, span) = (K, self.levels[&self.kernel.stages[stage].interval]);
                let points = self.code.mul(columns, span.high);
                span.high = self.code.select_if_any(tile.is_packed, points, span.high);
            }
            if strips.is_some() {
                let gate = self.gate(stage, at, axis, span, &conditions)?;
                conditions = gate.map_or(conditions, |gate| vec![gate]);
            }
            rows.push(Row { stage, at, axis, span, conditions });
        }
        // A stage that runs alone is tested once, and not for each strip.
        let guard = self.code.open_if(match &mut rows[..] {
            [alone] => std::mem::take(&mut alone.conditions),
            _ => Vec::new(),
        });
        if let Some(strips) = strips {
            self.in_strips(&rows, strips)?;
        } else {
            let Row { stage, at, axis, span, .. } = rows[0];
            self.row(stage, at, axis, span, (tile.version != Version::Strided).then_some(traffic))?;
        }
        self.code.close(guard);
        Ok(())
    }
}
