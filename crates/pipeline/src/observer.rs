//! Watching a pipeline, pass by pass.

use ir_core::{Changed, Diagnostic, Module, Pass, PassContext, Target};
use ir_verify::Verifier;

/// What has just happened in a pipeline.
#[non_exhaustive]
pub struct Step<'a> {
    /// The pass that ran.
    pub pass: &'a dyn Pass,
    /// What the module is being prepared for.
    pub target: Target,
    /// The module as the pass left it.
    pub module: &'a Module,
    /// Whether it changed anything.
    pub changed: Changed,
    /// The notes and attached results of the passes so far.
    pub context: &'a PassContext,
}

/// Watches a pipeline. It only sees valid modules, and may stop the run with an error.
pub trait Observer {
    /// Called once, before the first pass.
    fn start(&mut self, _module: &Module) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Called after each pass.
    fn after_pass(&mut self, step: &Step<'_>) -> Result<(), Diagnostic>;
}

impl Observer for Verifier {
    fn start(&mut self, module: &Module) -> Result<(), Diagnostic> {
        self.set_baseline(module);
        Ok(())
    }

    fn after_pass(&mut self, step: &Step<'_>) -> Result<(), Diagnostic> {
        step.context.attached().for_each(|plan| self.follow(plan, step.target));
        self.check(step.pass, step.target, step.module)
    }
}
