//! The innermost loop: one stage along one axis.

use ir_analysis::stencil::{Conditions, K, StageId, children};
use ir_core::{Axis, Diagnostic, ForMode, Inst, Op, OrInternal, Position, Type, Value};
use rustc_hash::FxHashSet;

use super::Lowering;
use super::code::{IndexRange, Open};
use super::scratch::line_of;
use super::traffic::Traffic;
use super::view::Point;

impl Lowering<'_> {
    /// Why a stage's points cannot run in vector lanes, if they cannot.
    pub(super) fn why_scalar(&self, stage: StageId) -> Option<&'static str> {
        let why = |op: Op| if op.is_call() { "it calls a function" } else { "it holds a switch" };
        self.obstacles[stage].map(why)
    }

    pub(super) fn conditions(&self, stage: StageId, axis: usize) -> Conditions {
        let module = &*self.code.b.module;
        Conditions::of(
            module,
            &module.funcs[self.original],
            self.kernel,
            &self.kernel.stages[stage],
            axis,
        )
    }

    /// Runs a stage at the points that differ from `at` only along `axis`. They must all be within
    /// [its own columns](Self::clip_to_stage). If it may run in lanes, it is given its traffic.
    pub(super) fn row(
        &mut self,
        stage: StageId,
        at: [Value; 3],
        axis: usize,
        span: IndexRange,
        lanes: Option<&Traffic>,
    ) -> Result<(), Diagnostic> {
        let gate = self.gate(stage, at, axis, span, &[])?;
        let guard = self.code.open_if(gate);
        let lanes =
            lanes.filter(|_| self.why_scalar(stage).is_none() && !self.is_short(stage, axis));
        let (open, index) = if lanes.is_some() {
            self.code.open_for(ForMode::default().simd(true), span, Axis::ALL[axis].name())
        } else {
            self.open_along(stage, axis, span)
        };
        let mut point = Point::new(at, open.before().map(|before| (axis, before)));
        point.at[axis] = index;
        // Within a level the next rows follow in memory, and the back end sees to those.
        if let Some(traffic) = lanes.filter(|own| own.ahead[1] == 0) {
            self.prefetch_in_lanes(stage, traffic, &point)?;
        }
        self.stage_body(stage, axis, &mut point)?;
        self.code.close(open);
        self.code.close(guard);
        Ok(())
    }

    fn prefetch_in_lanes(
        &mut self,
        stage: StageId,
        traffic: &Traffic,
        point: &Point,
    ) -> Result<(), Diagnostic> {
        let stage = &self.kernel.stages[stage];
        for &access in traffic.prefetches.iter().chain(&traffic.streams) {
            let mut wanted = Point::new(point.at, point.inner);
            // Lanes across columns take a whole column's levels to read their memory, line by line.
            if let Some((1, before)) = point.inner {
                let field = &self.kernel.fields[stage.accesses[access].reference.field];
                let inside = self.code.b.position();
                self.code.b.go_to(before);
                wanted.at[K] = self.code.mul(point.at[K], line_of(field));
                self.code.b.go_to(inside);
            }
            self.prefetch(stage, &[access], (traffic.ahead, 1), &mut wanted)?;
        }
        Ok(())
    }

    /// Begins a plain loop over a stage's indices, which is a mere test where it has at most one.
    pub(super) fn open_along(
        &mut self,
        stage: StageId,
        axis: usize,
        span: IndexRange,
    ) -> (Open, Value) {
        let zone = self.kernel.stages[stage].zone.0[axis];
        let range = if axis == K { zone } else { self.active(stage, axis) };
        if range.short().is_some_and(|[low, high]| high.at(0) - low.at(0) <= 1) {
            let has_one = self.code.test(Op::Lt, span.low, span.high);
            return (self.code.open_if([has_one]), span.low);
        }
        self.code.open_for(ForMode::default(), span, Axis::ALL[axis].name())
    }

    /// Writes a stage at one point of a row that its [gates](Self::gate) have let through.
    pub(super) fn stage_body(
        &mut self,
        stage: StageId,
        axis: usize,
        point: &mut Point,
    ) -> Result<(), Diagnostic> {
        let Conditions { settled, gates, .. } = self.conditions(stage, axis);
        self.known_ways = settled.into_iter().chain(gates).collect();
        let body =
            children(&self.code.b.module.funcs[self.original], self.kernel.stages[stage].inst);
        self.copy(&body, point)
    }

    /// Whether a row that meets the conditions `given` has anything to store, if the stage has a
    /// test for that. Each test is made only where the stage itself would make it.
    pub(super) fn gate(
        &mut self,
        stage: StageId,
        at: [Value; 3],
        axis: usize,
        span: IndexRange,
        given: &[Value],
    ) -> Result<Option<Value>, Diagnostic> {
        let gates = self.conditions(stage, axis).gates;
        if gates.is_empty() {
            return Ok(None);
        }
        let has_points = self.code.test(Op::Lt, span.low, span.high);
        let mut passes =
            self.code.all(given.iter().copied().chain([has_points])).or_internal("a test")?;
        for (branch, way) in gates {
            let (test, after) =
                (self.code.b.raw(Op::If, &[passes], &[Type::BOOL]), self.code.b.position());
            for is_reached in [true, false] {
                let region = self.code.b.function_mut().add_region(test);
                self.code.b.go_to(Position::End(region));
                let goes_on = match is_reached {
                    true => self.condition_at(stage, branch, way, at)?,
                    false => self.code.b.bool(false),
                };
                self.code.b.raw(Op::Yield, &[goes_on], &[]);
            }
            self.code.b.go_to(after);
            passes = self.code.b.function().results(test)[0];
        }
        Ok(Some(passes))
    }

    /// Whether an `if` of a stage goes this way at a point.
    fn condition_at(
        &mut self,
        stage: StageId,
        branch: Inst,
        way: bool,
        at: [Value; 3],
    ) -> Result<Value, Diagnostic> {
        let function = &self.code.b.module.funcs[self.original];
        let condition = function.args(branch)[0];
        let mut needed = FxHashSet::from_iter([condition]);
        let mut steps: Vec<Inst> = function.insts_within(self.kernel.stages[stage].body).collect();
        steps.reverse();
        steps.retain(|&inst| {
            let is_needed = function.results(inst).iter().any(|result| needed.contains(result));
            needed.extend(function.args(inst).iter().filter(|_| is_needed));
            is_needed
        });
        steps.reverse();
        self.copy(&steps, &mut Point::new(at, None))?;
        let holds = self.code.b.mapped(self.original, condition, &self.copies);
        Ok(if way { holds } else { self.code.result(Op::Not, &[holds], Type::BOOL) })
    }
}
