//! Running passes in order, and catching one that breaks the IR.

use std::sync::Arc;

use ir_core::{Changed, Diagnostic, Function, Module, Pass, PassContext, Target};
use tracing::field::Empty;

use crate::{Observer, OptLevel, Step, find_pass, standard, with_large_stack};

/// The name of the `tracing` span that a pass runs in.
pub const PASS_SPAN: &str = "pass";

/// The code of the diagnostic that blames a pass.
pub const PASS_BROKE_IR: &str = "pass-broke-ir";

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
        let passes = standard::for_cpu(Target::C, level, strides).into_iter();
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

    /// As [`Self::run_observed`], on a module that `make` can give again, and in about half the time.
    ///
    /// Validating after every pass costs as much as the passes do. So a standard pipeline that
    /// nobody observes validates only at both ends. If the end proves broken, it starts again from a
    /// fresh module to name the pass.
    pub fn run_on(
        &self,
        make: impl Fn() -> Result<Module, Diagnostic>,
        observers: &mut [&mut dyn Observer],
    ) -> Result<(Module, Vec<Diagnostic>), Diagnostic> {
        if observers.is_empty() && self.is_standard {
            let mut module = make()?;
            match self.run_trusting(&mut module) {
                Err(error) if error.code == PASS_BROKE_IR => {}
                outcome => return outcome.map(|notes| (module, notes)),
            }
        }
        let mut module = make()?;
        let notes = self.run_observed(&mut module, observers)?;
        Ok((module, notes))
    }

    /// As [`Self::run`], but validates only at both ends, and so cannot name a guilty pass.
    fn run_trusting(&self, module: &mut Module) -> Result<Vec<Diagnostic>, Diagnostic> {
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
            let span = tracing::debug_span!(PASS_SPAN, name = pass.name(), changed = Empty);
            let changed = with_large_stack(|| span.in_scope(|| pass.run(module, &mut context)))?;
            span.record("changed", changed.is_yes());
            drop(span);
            // The next pass would take an alias for a value of its own, and go wrong in silence.
            if module.funcs.values().any(Function::has_aliases) {
                check(module, &format!("pass `{}`", pass.name()))?;
            }
            after(&Step { pass, target: self.target, module, changed, context: &context })?;
        }
        Ok(context.notes)
    }
}

/// The fault is ours, not the user's, so the report shows the IR.
fn check(module: &Module, culprit: &str) -> Result<(), Diagnostic> {
    let blame = |fault: &Diagnostic| {
        let message = format!("{culprit} broke the IR: {} [{}]", fault.message, fault.code);
        let error = Diagnostic::error(PASS_BROKE_IR, message)
            .at(fault.span)
            .with_help("this is a fault in the pass, not in the input");
        match fault.excerpt() {
            Some(excerpt) => error.with_excerpt(excerpt.into()),
            None => error,
        }
    };
    ir_validate::validate(module)
        .map_err(|faults| blame(&faults).with_others(faults.all().skip(1).map(blame)))
}
