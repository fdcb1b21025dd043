//! Arrays that are contiguous along K, and whose columns follow each other without a gap.
//!
//! A column is short, and starting a loop for each costs as much as its points do. If no stage can
//! tell its levels or its columns apart, one loop runs on from each column into the next.

use ir_analysis::stencil::{AxisRange, K, Stage};
use ir_core::{Axis, Op, Value};

use super::plan::Tiling;
use super::{Lowering, Version};

impl Lowering<'_> {
    /// Whether a call's arrays allow that, or `None` if the stages do not.
    pub(super) fn are_columns_packed(
        &mut self,
        tiling: &Tiling,
        version: Version,
    ) -> Option<Value> {
        let stages = self.kernel.stages_in(tiling.stages);
        let may_run_on = |id| self.runs_by_column(id) && self.is_blind(&self.kernel.stages[id]);
        (version == Version::UnitK && tiling.stages.iter().all(may_run_on)).then_some(())?;
        let accesses = stages.iter().flat_map(|stage| &stage.accesses);
        let mut fields: Vec<_> = accesses.map(|access| access.reference.field).collect();
        fields.retain(|field| !tiling.locals.contains_key(field));
        fields.sort();
        fields.dedup();
        let mut conditions = Vec::new();
        for field in fields {
            let [_, column, level] = self.views[field].as_ref()?.strides;
            conditions.push(self.code.test(Op::Eq, column?, self.sizes[K]));
            conditions.push(self.code.test(Op::Eq, level?, 1));
        }
        self.code.all(conditions)
    }

    /// Whether a stage does the same on every level and in every column of a row.
    fn is_blind(&self, stage: &Stage) -> bool {
        let function = &self.code.b.module.funcs[self.original];
        let interval = &self.kernel.intervals[stage.interval];
        let looks = |inst| matches!(function.op(inst), Op::Position(Axis::J | Axis::K));
        let mut offsets = stage.accesses.iter().map(|access| access.reference.offset);
        let keeps_to_its_level = offsets.all(|it| matches!(it, [Some(_), Some(_), Some(0)]));
        interval.is_static
            && interval.levels.contains(AxisRange::DOMAIN)
            && keeps_to_its_level
            && !function.insts_within(stage.body).any(looks)
    }
}
