//! Shares the points of stages, or the turns of a loop, among the invocations of a dispatch.

use ir_analysis::stencil::{Interval, Stage, Stages};
use ir_core::{Anchor, Axis, Diagnostic, Inst, Op, Order, Scalar, Type, Value};

use super::Count;
use super::entry::Entry;
use super::launch::{Work, most_levels};
use super::resources::small;

/// How many invocations share a parallel loop, whose length the host does not know. That fills
/// half of the largest devices, and those without a turn end at once.
const LOOP_INVOCATIONS: i32 = 1 << 17;

impl Entry<'_, '_> {
    /// Runs parts in order, each of them stages of one interval. Gives the invocations it takes.
    pub fn parts(&mut self, parts: &[Stages], work: &Work) -> Result<[Count; 3], Diagnostic> {
        let kernel = self.kernel;
        let stages = || parts.iter().flat_map(|&part| kernel.stages_in(part));
        let interval_of = |part: Stages| kernel.interval_of(part.start);
        let (mut point, mut levels) = (self.invocation()?, Vec::new());
        for &part in parts {
            levels.push(self.levels(interval_of(part))?);
        }
        let (mut invocations, mut starts) = ([Count::ONE; 3], [0; 2]);
        for axis in [0, 1] {
            starts[axis] = stages().map(|stage| stage.extent[axis][0]).min().unwrap_or(0);
            let end = stages().map(|stage| stage.extent[axis][1]).max().unwrap_or(0);
            invocations[axis] = Count::along(Axis::ALL[axis], small(end)? - small(starts[axis])?);
            let moved = self.plus(point[axis], small(starts[axis])?)?;
            point[axis] = self.b.named(moved, Axis::ALL[axis].name());
        }
        let (top, z) = (self.b.position(), point[2]);
        for (&part, [low, high]) in parts.iter().zip(levels) {
            let interval = interval_of(part);
            point[2] = match work {
                Work::Sweep(_) => self.enter_for([low, high], interval.order == Order::Backward)?,
                Work::Level(_) => {
                    let done = self.levels_done()?;
                    self.enter_level(interval, [low, high], done)?
                }
                // A point must have the same invocation in all parts.
                _ if parts.len() > 1 => {
                    invocations[2] = Count::along(Axis::K, 0);
                    self.enter_if(&[(Op::Ge, z, low), (Op::Lt, z, high)]).map(|_| z)?
                }
                _ => {
                    let module = &*self.b.module;
                    invocations[2] = most_levels(module, &module.funcs[self.source], interval);
                    self.enter_level(interval, [low, high], z)?
                }
            };
            self.b.named(point[2], "k");
            kernel.stages_in(part).iter().try_for_each(|stage| self.stage(stage, point, starts))?;
            self.b.go_to(top);
        }
        Ok(invocations)
    }

    fn levels_done(&mut self) -> Result<Value, Diagnostic> {
        match self.resources.turn {
            Some(member) => self.load_member(member),
            None => self.state(0).and_then(|slot| self.b.load(slot)),
        }
    }

    /// Gives the level that follows `done` others, with the cursor where that is in the interval.
    pub fn enter_level(
        &mut self,
        interval: &Interval,
        [low, high]: [Value; 2],
        done: Value,
    ) -> Result<Value, Diagnostic> {
        let backward = interval.order == Order::Backward;
        let (op, first) = if backward { (Op::Sub, self.plus(high, -1)?) } else { (Op::Add, low) };
        let level = self.b.op(op, &[first, done])?;
        self.enter_if(&[if backward { (Op::Ge, level, low) } else { (Op::Lt, level, high) }])?;
        Ok(level)
    }

    /// An interval's first level and the one past its last, cut to the domain.
    pub fn levels(&mut self, interval: &Interval) -> Result<[Value; 2], Diagnostic> {
        let function = &self.b.module.funcs[self.source];
        let (op, args) = (function.op(interval.inst), function.args(interval.inst).to_vec());
        let Op::Interval(low, high) = op else {
            return Err(Diagnostic::internal("an interval is an `interval`"));
        };
        let anchors = [low, high];
        self.b.span = function.inst_span(interval.inst);
        let (index_type, b) = (self.index_type(), &mut self.b);
        let (zero, size) = (b.i64(0), b.op(Op::DomainSize(Axis::K), &[])?);
        let mut level = |index: usize| {
            let bound = b.mapped(self.source, args[index], &self.map);
            let level = if anchors[index] == Anchor::Start {
                b.op(Op::Max, &[bound, zero]).and_then(|level| b.op(Op::Min, &[level, size]))?
            } else {
                let back = b.op(Op::Min, &[bound, zero])?;
                b.op(Op::Add, &[size, back]).and_then(|level| b.op(Op::Max, &[level, zero]))?
            };
            b.convert(level, index_type)
        };
        Ok([level(0)?, level(1)?])
    }

    pub fn stage(
        &mut self,
        stage: &Stage,
        point: [Value; 3],
        starts: [i64; 2],
    ) -> Result<(), Diagnostic> {
        let (after, mut inside) = (self.b.position(), Vec::new());
        for (axis, [low, high]) in stage.extent.into_iter().enumerate() {
            inside.extend((low > starts[axis]).then(|| (Op::Ge, point[axis], self.number(low))));
            inside.push((
                Op::Lt,
                point[axis],
                self.count(Count::along(Axis::ALL[axis], small(high)?))?,
            ));
        }
        let guard = self.enter_if(&inside)?;
        self.points.insert(guard, point);
        self.b.copy_body(self.source, stage.body, &mut self.map)?;
        self.b.go_to(after);
        Ok(())
    }

    /// Runs a `for.parallel`. An invocation takes the turn of its own number, and then each that is
    /// a whole grid further.
    pub fn turns(&mut self, inst: Inst) -> Result<[Count; 3], Diagnostic> {
        let function = &self.b.module.funcs[self.source];
        let (body, bounds) = (function.regions(inst)[0], function.args(inst).to_vec());
        let counter = function.region_params(body)[0];
        let (ty, id) = (function.ty(counter), self.invocation()?[0]);
        let [start, end] = [0, 1].map(|at| self.b.mapped(self.source, bounds[at], &self.map));
        let b = &mut self.b;
        let [id, first, past] = [id, start, end].map(|value| b.convert(value, Type::U64));
        let (id, first) = (id?, first?);
        let total = b.op(Op::Sub, &[past?, first])?;
        self.enter_if(&[(Op::Lt, start, end), (Op::Lt, id, total)])?;
        let b = &mut self.b;
        let [zero, one, grid] = [0, 1, LOOP_INVOCATIONS.into()].map(|n| b.number(Scalar::U64, n));
        let further = b.op(Op::Sub, &[total, id]).and_then(|left| b.op(Op::Sub, &[left, one]))?;
        let rounds = b.op(Op::Div, &[further, grid]).and_then(|n| b.op(Op::Add, &[n, one]))?;
        let own = b.op(Op::Add, &[first, id])?;
        let round = self.enter_for([zero, rounds], false)?;
        let b = &mut self.b;
        let turn = b.op(Op::Mul, &[round, grid]).and_then(|step| b.op(Op::Add, &[own, step]))?;
        self.map.insert(counter, b.convert(turn, ty)?);
        b.copy_body(self.source, body, &mut self.map)?;
        Ok([Count { axis: None, plus: LOOP_INVOCATIONS }, Count::ONE, Count::ONE])
    }
}
