//! The notes that say how a kernel was laid out in loops, and why.

use ir_analysis::stencil::{FieldId, StageId};
use ir_core::{Diagnostic, Op};

use super::plan::Nest;
use super::{Lowering, Version};

impl Lowering<'_> {
    /// Describes the version for unit strides.
    pub(super) fn report(&self, nests: &[Vec<Nest>], notes: &mut Vec<Diagnostic>) {
        let (kernel, function) = (self.kernel, &self.code.b.module.funcs[self.original]);
        let mut note = |code, stage: StageId, message: String| {
            notes.push(
                Diagnostic::note(code, message).at(function.inst_span(kernel.stages[stage].inst)),
            );
        };
        for Nest { stages, tiling } in nests.iter().flatten() {
            let stores = kernel.stages_in(*stages).iter().flat_map(|stage| stage.stores());
            let fields: Vec<FieldId> = stores.map(|store| store.reference.field).collect();
            let how = match tiling {
                Some(tiling) if self.keeps_to_edges(tiling) => "on edges and corners alone",
                Some(tiling) if tiling.is_flat => "row by row, each level on its own",
                Some(_) => "row by row, on whole columns",
                None if fields.iter().any(|&field| kernel.fields[field].may_alias) => {
                    "stage by stage, as arguments may overlap"
                }
                None => "plane by plane, as a level needs other columns of earlier ones",
            };
            let names = kernel.list_names(fields);
            note("nest", stages.start, format!("one loop nest computes {names} {how}"));

            for (tiling, (&field, uses)) in tiling
                .iter()
                .flat_map(|tiling| tiling.locals.iter().map(move |local| (tiling, local)))
            {
                let buffer = self.buffer(tiling, Version::UnitI, field, uses);
                let count = buffer.rows[1] - buffer.rows[0] + 1;
                let unit = if buffer.has_levels { "vertical slice" } else { "row" };
                let (name, plural) =
                    (&kernel.fields[field].name, if count == 1 { "" } else { "s" });
                note(
                    "buffered",
                    uses[0].0,
                    format!(
                        "`{name}` is a buffer of {count} {unit}{plural}{}",
                        self.zeroing(field)
                    ),
                );
            }
            for index in *stages {
                let stage = &kernel.stages[index];
                let names = kernel.list_names(stage.stores().map(|store| store.reference.field));
                let is_loop = |inst| function.op(inst) == Op::Loop;
                if let Some(why) = self.why_scalar(index) {
                    let message = format!("the loop for {names} is not vectorised: {why}");
                    note("not-vectorised", index, message);
                } else if !self.is_short(index, 0) && function.insts_within(stage.body).any(is_loop)
                {
                    let how = "repeats its `while` loops until all points of a vector are done";
                    note("masked", index, format!("the loop for {names} {how}"));
                }
            }
        }
        for (field, uses) in self.whole_temporaries(nests) {
            let why = if kernel.fields[field].read_outside {
                "it is read outside the stages"
            } else {
                "no one tile can compute it"
            };
            if let Some(&(stage, _)) = uses.first() {
                note(
                    "whole-field",
                    stage,
                    format!(
                        "`{}` stays a whole field, as {why}{}",
                        kernel.fields[field].name,
                        self.zeroing(field)
                    ),
                );
            }
        }
    }

    fn zeroing(&self, field: FieldId) -> &'static str {
        if self.unset[field].is_empty() { "" } else { ", zeroed where it may be read unset" }
    }
}
