//! What a campaign covered.

use std::collections::BTreeMap;
use std::fmt;

use ir_core::Pass;

use super::check::Session;

/// Counts over all the modules of a campaign.
#[derive(Default)]
pub struct Statistics {
    /// How many modules were generated.
    pub modules: u64,
    /// How many of them failed some check.
    pub failed: u64,
    /// How many the interpreter could not run, so that only validity and guarantees were checked.
    pub not_run: u64,
    instructions: usize,
    passes: Vec<&'static str>,
    families: BTreeMap<&'static str, FamilyCounts>,
    compared: BTreeMap<&'static str, u64>,
    /// For each step that refused modules: how many, and the first reason.
    refusals: BTreeMap<&'static str, (u64, String)>,
}

#[derive(Default)]
struct FamilyCounts {
    modules: u64,
    changed: BTreeMap<&'static str, u64>,
}

impl FamilyCounts {
    fn percent(&self, pass: &str) -> f64 {
        100.0 * self.changed.get(pass).copied().unwrap_or(0) as f64 / self.modules as f64
    }
}

impl Statistics {
    pub(super) fn record(
        &mut self,
        family: &'static str,
        passes: &[&dyn Pass],
        session: &Session<'_>,
        failed: bool,
    ) {
        self.modules += 1;
        self.failed += u64::from(failed);
        self.not_run += u64::from(session.baseline.runs().next().is_none());
        self.instructions += session.module.inst_count();
        self.passes = passes.iter().map(|pass| pass.name()).collect();
        let counts = self.families.entry(family).or_default();
        counts.modules += 1;
        for &pass in self.passes.iter().filter(|pass| session.changed_by.contains(pass)) {
            *counts.changed.entry(pass).or_default() += 1;
        }
        for &step in &session.compared_by {
            *self.compared.entry(step).or_default() += 1;
        }
        for (index, (step, reason)) in session.refusals.iter().enumerate() {
            let is_new = session.refusals[..index].iter().all(|earlier| earlier.0 != *step);
            self.refusals.entry(step).or_insert((0, reason.message.clone())).0 += u64::from(is_new);
        }
    }

    /// The share of modules that a pass changed, in percent, in the family that suits it best.
    pub fn percent_changed(&self, pass: &str) -> f64 {
        self.families.values().map(|counts| counts.percent(pass)).fold(0.0, f64::max)
    }

    /// How many modules a step beyond the passes compared with the interpreter.
    pub fn compared_by(&self, step: &str) -> u64 {
        self.compared.get(step).copied().unwrap_or(0)
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:28}", "modules changed by")?;
        self.families.keys().try_for_each(|name| write!(f, " {name:>14}"))?;
        for pass in &self.passes {
            write!(f, "\n{pass:28}")?;
            self.families
                .values()
                .try_for_each(|counts| write!(f, " {:13.0}%", counts.percent(pass)))?;
        }
        write!(f, "\n{:28}", "modules")?;
        self.families.values().try_for_each(|counts| write!(f, " {:14}", counts.modules))?;
        writeln!(f, "\n")?;
        self.compared
            .iter()
            .try_for_each(|(step, count)| writeln!(f, "{step} compared {count}"))?;
        for (step, (count, reason)) in &self.refusals {
            writeln!(f, "{step} refused {count}, first as: {reason}")?;
        }
        let Self { modules, failed, not_run, .. } = self;
        let mean = self.instructions as u64 / modules.max(&1);
        write!(
            f,
            "{modules} modules of {mean} instructions on average: {failed} failed, {not_run} could not be run"
        )
    }
}
