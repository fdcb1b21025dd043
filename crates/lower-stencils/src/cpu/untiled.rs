//! Stages that run one after another, each on all its points of a level or of an interval.

use ir_analysis::stencil::{K, StageId, Stages};
use ir_core::{Axis, Diagnostic, ForMode, Order};

use super::code::IndexRange;
use super::plan::Tiling;
use super::traffic::Traffic;
use super::{Lowering, Version};

impl Lowering<'_> {
    /// Whether a nest touches only edges and corners, so that tiles would mostly find nothing to do.
    pub(super) fn keeps_to_edges(&self, tiling: &Tiling) -> bool {
        let is_edge = |stage| self.is_short(stage, 0) || self.is_short(stage, 1);
        tiling.locals.is_empty() && tiling.stages.iter().all(is_edge)
    }

    /// Runs stages in just the order that defines their meaning.
    pub(super) fn untiled(&mut self, stages: Stages, version: Version) -> Result<(), Diagnostic> {
        let (kernel, all) = (self.kernel, Vec::from_iter(stages));
        for own in all.chunk_by(|&a, &b| kernel.stages[a].interval == kernel.stages[b].interval) {
            let interval = kernel.stages[own[0]].interval;
            let (order, levels) = (kernel.intervals[interval].order, self.levels[&interval]);
            if order == Order::Parallel {
                own.iter().try_for_each(|&stage| self.alone(stage, levels, &[0, 1, K], version))?;
                continue;
            }
            let mode = ForMode::default().reverse(order == Order::Backward);
            let (open, low) = self.code.open_for(mode, levels, "k");
            let level = IndexRange { low, high: low };
            own.iter().try_for_each(|&stage| self.alone(stage, level, &[0, 1], version))?;
            self.code.close(open);
        }
        Ok(())
    }

    /// Runs a stage along `axes`. If K is not among them, it is on the first of the levels.
    fn alone(
        &mut self,
        stage: StageId,
        levels: IndexRange,
        axes: &[usize],
        version: Version,
    ) -> Result<(), Diagnostic> {
        let [along_i, along_j] = [0, 1].map(|axis| {
            let domain = self.code.span(0, self.sizes[axis]);
            let extent = self.code.widened(domain, self.kernel.stages[stage].extent[axis]);
            self.clip_to_stage(extent, axis, stage)
        });
        let (spans, mut order) = ([along_i, along_j, levels], axes.to_vec());
        if version != Version::UnitI {
            order.reverse();
        }
        order.sort_by_key(|&axis| self.is_short(stage, axis));
        let is_edge = self.is_short(stage, 0) || self.is_short(stage, 1);
        let shared = order.iter().rfind(|&&axis| !is_edge && !self.is_short(stage, axis)).copied();

        let (mut at, mut opened) = ([levels.low; 3], Vec::new());
        for &axis in order[1..].iter().rev() {
            if shared == Some(axis) {
                let is_worth_it = self.repays_threads(Stages::single(stage), axes);
                let ([inner, outer], index) =
                    self.code.open_shared(spans[axis], is_worth_it, Axis::ALL[axis].name());
                opened.extend([outer, inner]);
                at[axis] = index;
            } else {
                let (open, index) = self.open_along(stage, axis, spans[axis]);
                opened.push(open);
                at[axis] = index;
            }
        }
        let traffic = Traffic::default();
        let lanes = (version.unit_axis() == Some(order[0])).then_some(&traffic);
        self.row(stage, at, order[0], spans[order[0]], lanes)?;
        opened.into_iter().rev().for_each(|open| self.code.close(open));
        Ok(())
    }
}
