//! Writes a `for.simd` loop on vectors, so that its speed does not hang on a compiler's vectoriser.
//!
//! The body is written once. A mask of live lanes covers the last, partial vector, and the lanes
//! that take a branch or go on in a loop. `shapes` says which values need a vector, `values` writes
//! those and their loads and stores, `control` and `masks` who is live, and `operations` the expressions.

mod control;
mod masks;
mod operations;
mod shapes;
mod transpose;
mod values;

use ir_analysis::stencil::cost;
use ir_core::{Diagnostic, Inst, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::operations::Helpers;
use self::operations::Operations;
use self::shapes::Shapes;
use crate::function::Writer;
use crate::scalar::bare;

/// The bytes of the widest vector of any target. The lanes of the others divide its own.
const WIDEST_VECTOR: i64 = 64;
/// With no more slow arithmetic than this, a search mostly waits for its masks, and gains by a third
/// vector. Three of narrow numbers would have more lanes than a mask has bits.
const LIGHTEST: u64 = 20;

/// The lanes that some code runs for.
#[derive(Clone)]
enum Live {
    All,
    /// Those whose bit this variable has.
    Bits(String),
}

struct Lanes<'w, 'u, 'm> {
    writer: &'w mut Writer<'u, 'm>,
    shapes: Shapes,
    width: char,
    /// How many vectors run side by side, since each turn of an inner loop waits for the last.
    parts: usize,
    /// The expression for each part of a varying value.
    vectors: FxHashMap<Value, Vec<String>>,
    /// For a condition that is written where it is used, the expression for its bits.
    masks: FxHashMap<Value, String>,
    /// How much a linear value grows from lane to lane. The writer has its first lane.
    steps: FxHashMap<Value, String>,
    /// For each loop, the variable with the lanes that go on to its continuing region.
    going_on: FxHashMap<Inst, String>,
    /// The arrays that are prefetched: as a whole by the loop itself, or one row by the writer.
    prefetched: FxHashSet<(Value, Option<Value>)>,
}

impl Writer<'_, '_> {
    /// Writes the whole of an instruction and says so, if it is a loop that vectors can run.
    pub fn vector_loop(&mut self, inst: Inst) -> Result<bool, Diagnostic> {
        let function = self.function;
        let Op::For(mode) = function.op(inst) else { return Ok(false) };
        if !mode.simd || self.is_cuda() || self.in_simd_loop() {
            return Ok(false);
        }
        let body = function.regions(inst)[0];
        let Some(shapes) = Shapes::of(self.unit.module, function, body) else { return Ok(false) };
        let all_of =
            |op| function.insts_within(body).filter(move |&inner| function.op(inner) == op);
        let (waits, prefetches) = (all_of(Op::Loop).next().is_some(), all_of(Op::Prefetch));
        let is_light = shapes.is_wide && cost::of_slow_arithmetic(function, body) <= LIGHTEST;
        let mut lanes = Lanes {
            width: if shapes.is_wide { 'w' } else { 'n' },
            parts: if waits { 2 + usize::from(is_light) } else { 1 },
            shapes,
            vectors: FxHashMap::default(),
            masks: FxHashMap::default(),
            steps: FxHashMap::default(),
            going_on: FxHashMap::default(),
            prefetched: prefetches.map(|inner| (function.args(inner)[0], None)).collect(),
            writer: self,
        };
        let shares = lanes.writer.starts_threads(mode);
        lanes.write(inst, body, shares).map_err(|error| error.at(function.inst_span(inst)))?;
        Ok(true)
    }
}

impl Lanes<'_, '_, '_> {
    fn write(&mut self, inst: Inst, body: Region, shares: bool) -> Result<(), Diagnostic> {
        let (function, consts) = (self.writer.function, &self.writer.unit.module.consts);
        let (args, index) = (function.args(inst), function.region_params(body)[0]);
        let (start, end) = (self.writer.operand(args[0])?, self.writer.operand(args[1])?);
        let most_lanes = WIDEST_VECTOR / if self.width == 'w' { 8 } else { 4 } * self.parts as i64;
        let is_whole = [args[0], args[1]]
            .iter()
            .all(|&bound| function.as_int(consts, bound).is_some_and(|at| at % most_lanes == 0));
        self.operations().suffix(ir_core::Scalar::Bool);
        let lanes = self.lanes_before(self.parts);
        let [count, done] = ["count", "done"].map(|name| self.writer.namer.unique(name.into()));
        self.writer.line(format!("uint64_t {count} = rg_turns({}, {});", bare(&start), bare(&end)));
        if shares {
            let condition = format!("if (parallel: {count} > {lanes})");
            let copies = self.writer.private_copies(body);
            self.writer
                .line(format!("#pragma omp parallel for schedule(static) {condition}{copies}"));
        }
        self.writer
            .indent(format!("for (uint64_t {done} = 0; {done} < {count}; {done} += {lanes}) {{"));
        self.writer.declare(index, Some(&format!("(int64_t)({start} + {done})")))?;
        self.steps.insert(index, "1".into());
        let live = match is_whole {
            true => Live::All,
            false => Live::Bits(self.mask(&format!("rg_first({count} - {done}, {lanes})"))),
        };
        self.region(body, live, None)?;
        self.writer.outdent("}");
        Ok(())
    }

    fn operations(&mut self) -> Operations<'_> {
        let unit = &mut *self.writer.unit;
        Operations { helpers: &mut unit.vectors, scalars: &mut unit.scalars, width: self.width }
    }

    /// The number of lanes in so many parts.
    fn lanes_before(&self, part: usize) -> String {
        match part {
            1 => format!("RG_LANES_{}", self.width),
            _ => format!("{part} * RG_LANES_{}", self.width),
        }
    }

    /// Declares a variable for some lanes.
    fn mask(&mut self, bits: &str) -> String {
        let name = self.writer.namer.unique("live".into());
        self.writer.line(format!("unsigned {name} = {bits};"));
        name
    }

    /// The live lanes of all parts.
    fn bits(&self, live: &Live) -> String {
        match live {
            Live::All => format!("(~0u >> (32 - {}))", self.lanes_before(self.parts)),
            Live::Bits(name) => name.clone(),
        }
    }

    /// The live lanes of one part.
    fn bits_of(&self, live: &Live, part: usize) -> String {
        match live {
            Live::All => format!("RG_ALL_{}", self.width),
            Live::Bits(name) if self.parts == 1 => name.clone(),
            Live::Bits(name) => {
                format!("({name} >> {} & RG_ALL_{})", self.lanes_before(part), self.width)
            }
        }
    }
}
