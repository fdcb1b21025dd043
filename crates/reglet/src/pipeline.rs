//! Running passes in order, and catching one that breaks the IR.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ir_core::{Changed, Diagnostic, Module, Pass, PassContext, Target};

use crate::{OptLevel, find_pass, standard};

/// The code of the diagnostic that blames a pass.
pub(crate) const BROKEN: &str = "pass-broke-ir";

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
    /// How long the pass alone took.
    pub time: Duration,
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

/// Passes in order, for one target.
#[derive(Clone)]
pub struct Pipeline {
    target: Target,
    passes: Vec<Arc<dyn Pass>>,
    /// Whether these are our own passes in our own order, which the fuzzer has tried.
    is_standard: bool,
}

impl Pipeline {
    /// A pipeline with no passes yet.
    pub fn new(target: Target) -> Self {
        Self { target, passes: Vec::new(), is_standard: false }
    }

    /// What `reglet compile` runs for this target and level.
    pub fn standard(target: Target, level: OptLevel) -> Self {
        let passes = standard::passes(target, level).into_iter();
        Self { is_standard: true, ..passes.fold(Self::new(target), Self::then) }
    }

    /// The standard pipeline for C, with stencils lowered for only some strides, to build sooner.
    pub fn for_strides(level: OptLevel, strides: crate::Strides) -> Self {
        let passes = standard::for_c(level, strides).into_iter();
        Self { is_standard: true, ..passes.fold(Self::new(Target::C), Self::then) }
    }

    /// Exactly the registered passes of these names.
    pub fn named(target: Target, names: &[impl AsRef<str>]) -> Result<Self, Diagnostic> {
        let add = |pipeline: Self, name: &_| Ok(pipeline.then(find_pass(AsRef::as_ref(name))?));
        names.iter().try_fold(Self::new(target), add)
    }

    /// Adds a pass at the end.
    #[must_use]
    pub fn then(mut self, pass: impl Pass + 'static) -> Self {
        self.passes.push(Arc::new(pass));
        Self { is_standard: false, ..self }
    }

    /// Adds a pass at the start, where the target's own passes still come after it.
    #[must_use]
    pub fn starting_with(mut self, pass: impl Pass + 'static) -> Self {
        self.passes.insert(0, Arc::new(pass));
        Self { is_standard: false, ..self }
    }

    /// What the module is prepared for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The passes that come before the first of this name, if there is one.
    pub(crate) fn before(&self, name: &str) -> Option<Self> {
        let count = self.passes().position(|pass| pass.name() == name)?;
        Some(Self { passes: self.passes[..count].to_vec(), ..*self })
    }

    pub(crate) fn is_standard(&self) -> bool {
        self.is_standard
    }

    /// The passes, in order.
    pub fn passes(&self) -> impl Iterator<Item = &dyn Pass> {
        self.passes.iter().map(|pass| &**pass)
    }

    /// Runs the passes, and gives their warnings and notes. The module is validated first, and
    /// again after each pass that changes it; a pass that breaks it is named.
    pub fn run(&self, module: &mut Module) -> Result<Vec<Diagnostic>, Diagnostic> {
        self.run_observed(module, &mut [])
    }

    /// As [`Self::run`], showing each step to the observers.
    pub fn run_observed(
        &self,
        module: &mut Module,
        observers: &mut [&mut dyn Observer],
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        ir_validate::validate(module)?;
        observers.iter_mut().try_for_each(|observer| observer.start(module))?;
        self.each_pass(module, |step| {
            if step.changed.is_yes() {
                check(step.module, &format!("pass `{}`", step.pass.name()))?;
            }
            observers.iter_mut().try_for_each(|observer| observer.after_pass(step))
        })
    }

    /// As [`Self::run`], but validates only at both ends, and so cannot name a guilty pass.
    pub(crate) fn run_trusting(&self, module: &mut Module) -> Result<Vec<Diagnostic>, Diagnostic> {
        ir_validate::validate(module)?;
        let mut changed = Changed::No;
        let notes = self.each_pass(module, |step| {
            changed |= step.changed;
            Ok(())
        })?;
        if changed.is_yes() {
            check(module, "a pass")?;
        }
        Ok(notes)
    }

    fn each_pass(
        &self,
        module: &mut Module,
        mut after: impl FnMut(&Step<'_>) -> Result<(), Diagnostic>,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        let mut context = PassContext::new(self.target);
        for pass in self.passes() {
            let _span = tracing::debug_span!("pass", name = pass.name()).entered();
            let start = Instant::now();
            let changed = bridge_naga::with_large_stack(|| pass.run(module, &mut context))?;
            module.funcs.values_mut().for_each(|function| function.resolve_aliases());
            tracing::debug!(changed = changed.is_yes(), "pass ended");
            after(&Step { pass, target: self.target, module, changed, time: start.elapsed() })?;
        }
        Ok(context.notes)
    }
}

/// The fault is ours, not the user's, so the report shows the IR.
fn check(module: &Module, culprit: &str) -> Result<(), Diagnostic> {
    const SHOWN_LINES: usize = 200;
    ir_validate::validate(module).map_err(|fault| {
        let mut help = String::from("this is a fault in the pass, not in the input");
        // A module that names what it lacks cannot be printed.
        if fault.code != "dangling" {
            help += "; it left:";
            module.to_string().lines().take(SHOWN_LINES).for_each(|line| help.extend(["\n", line]));
        }
        let message = format!("{culprit} broke the IR: {} [{}]", fault.message, fault.code);
        Diagnostic::error(BROKEN, message).at(fault.span).with_help(help)
    })
}
