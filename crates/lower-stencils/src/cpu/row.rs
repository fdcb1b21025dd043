//! The innermost loop: one stage along one axis.

use ir_analysis::stencil::{Stage, StageId, children};
use ir_core::{Axis, Diagnostic, ForMode, Op, Value};

use super::code::IndexRange;
use super::view::Point;
use super::{Lowering, Version};

impl Lowering<'_> {
    /// Why a stage's points cannot run in vector lanes, if they cannot.
    pub(super) fn why_scalar(&self, stage: StageId) -> Option<&'static str> {
        match self.predications[stage].obstacle {
            Some(op) if op.is_call() => Some("it calls a function"),
            Some(Op::Switch) => Some("it holds a switch"),
            Some(_) => Some("it holds a loop that could do harm at points that have left it"),
            None if self.kernel.stages[stage].stores().any(|store| store.reference.may_alias) => {
                Some("its arguments may overlap")
            }
            None => None,
        }
    }

    /// Runs a stage at the points that differ from `at` only along `axis`.
    pub(super) fn row(
        &mut self,
        stage: StageId,
        at: [Value; 3],
        axis: usize,
        span: IndexRange,
        version: Version,
    ) -> Result<(), Diagnostic> {
        let is_simd = version == Version::UnitI && self.why_scalar(stage).is_none();
        if is_simd && !self.predications[stage].divergent.is_empty() {
            return self.row_in_groups(stage, at, span);
        }
        let stage = &self.kernel.stages[stage];
        let (open, index) =
            self.code.open_for(ForMode::default().simd(is_simd), span, Axis::ALL[axis].name());
        let mut point = Point::new(at, open.before().map(|before| (axis, before)));
        point.at[axis] = index;
        self.stage_body(stage, &mut point)?;
        self.code.close(open);
        Ok(())
    }

    pub(super) fn stage_body(
        &mut self,
        stage: &Stage,
        point: &mut Point,
    ) -> Result<(), Diagnostic> {
        let body = children(&self.code.b.module.funcs[self.original], stage.inst);
        self.copy(&body, point)
    }
}
