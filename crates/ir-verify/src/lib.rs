//! Checks that passes keep a module's meaning, by running it before and after each.
//!
//! ```
//! use ir_core::{Pass, PassContext, Target};
//! use ir_verify::{Options, Verifier};
//! use passes_memory::PreservePadding;
//!
//! let text = "global @out: array<vec3<f32>, 2> storage binding(0, 0)
//!             func @main() compute(1, 1, 1) {
//!               store @out, array<vec3<f32>, 2>()
//!               return
//!             }";
//! let mut module = ir_text::parse(text)?;
//! let mut verifier = Verifier::new(Options::default());
//! verifier.set_baseline(&module);
//! PreservePadding.run(&mut module, &mut PassContext::new(Target::Spirv))?;
//! verifier.check(&PreservePadding, Target::Spirv, &module)?;
//! assert!(verifier.report().all(|entry| entry.is_checked()));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! This is testing, not proof: a fault that the seeded inputs do not reach goes unseen.

mod compare;
pub mod rng;
pub mod run;
mod subject;

use std::fmt;
use std::sync::Arc;

use ir_core::{Diagnostic, Invariant, Module, Op, Pass, Space, Stage, Target, guarantee};
use lower_stencils::gpu::Plan;
use subject::Subject;

pub use self::compare::difference;
pub use self::run::Externals;
use crate::run::{Call, Outcome};

/// How hard a [`Verifier`] looks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What the inputs follow from.
    pub seed: u64,
    /// How many sets of inputs each entry point is tried on. Four in a row are of different kinds.
    pub trials: u32,
    /// How many steps one run of the input module may take.
    pub fuel: u64,
    /// Callbacks for the external functions. For any other, a
    /// [made-up function](Externals::with_stand_ins) stands in.
    pub externals: Externals,
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 0, trials: 4, fuel: 10_000_000, externals: Externals::new() }
    }
}

/// Finds the first pass that changes what an entry point does, or fails to give its guarantee.
/// A pipeline takes it as an observer.
#[derive(Clone)]
pub struct Verifier {
    options: Options,
    subjects: Vec<Subject>,
    /// Whether a pass has established [`Invariant::PaddingUntouched`].
    keeps_padding: bool,
}

/// What was done for one entry point.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EntryReport {
    /// Its name.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// On how many sets of inputs it was compared across every pass.
    pub trials: usize,
    /// Whether those runs had to hold stray indices in bounds, as every set of inputs led to one.
    pub restricted: bool,
    /// Why it could not be compared, if it could not.
    pub obstacle: Option<Diagnostic>,
}

impl EntryReport {
    /// Whether it was compared across every pass.
    pub fn is_checked(&self) -> bool {
        self.trials > 0
    }

    /// The report as a note or, if the entry point was not checked, a warning.
    pub fn diagnostic(&self) -> Diagnostic {
        match &self.obstacle {
            Some(cause) => Diagnostic::warning("not-verified", self.to_string()).at(cause.span),
            None => Diagnostic::note("verified", self.to_string()),
        }
    }
}

impl fmt::Display for EntryReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, stage, trials, .. } = self;
        write!(f, "{stage} entry point `{name}` ")?;
        if let Some(cause) = &self.obstacle {
            return write!(f, "is not checked: {} [{}]", cause.message, cause.code);
        }
        let sets = if *trials == 1 { "set" } else { "sets" };
        let remark = if self.restricted { ", with stray indices held in bounds" } else { "" };
        write!(f, "is the same after every pass on {trials} {sets} of inputs{remark}")
    }
}

impl Verifier {
    /// A verifier that has seen no module yet.
    pub fn new(options: Options) -> Self {
        Self { options, subjects: Vec::new(), keeps_padding: false }
    }

    /// Forgets any earlier module, and runs the entry points of this valid one.
    pub fn set_baseline(&mut self, module: &Module) {
        *self = Self::new(self.options.clone());
        self.adopt_new_entry_points(module);
    }

    /// From now on, runs the kernel of this name by dispatching its plan. Call it before
    /// [`Self::check`] sees the module in which the kernel is lowered for the target.
    pub fn follow(&mut self, plan: &Plan, target: Target) {
        self.subjects.iter_mut().for_each(|subject| subject.follow(plan, target));
    }

    /// Checks a valid module that a pass has made of the one seen last.
    pub fn check(
        &mut self,
        pass: &dyn Pass,
        target: Target,
        module: &Module,
    ) -> Result<(), Diagnostic> {
        for subject in &mut self.subjects {
            subject.check(module).map_err(|difference| {
                let message = format!("pass `{}` changes what {}", pass.name(), difference.message);
                blame("miscompile", message).at(difference.span)
            })?;
        }
        self.adopt_new_entry_points(module);
        self.check_guarantee(pass, target, module)
    }

    /// The part of [`Self::check`] that is left when the module is known not to have changed.
    pub fn check_guarantee(
        &mut self,
        pass: &dyn Pass,
        target: Target,
        module: &Module,
    ) -> Result<(), Diagnostic> {
        self.keeps_padding |= pass.establishes().contains(&Invariant::PaddingUntouched);
        let checked =
            self.check_padding(module).and_then(|()| pass.check_guarantee(module, target));
        checked.map_err(|breach| {
            let message = format!("after pass `{}`, {}", pass.name(), breach.message);
            blame("guarantee", message).at(breach.span)
        })
    }

    /// Looks at what the runs wrote, and then at the stores that they did not reach.
    fn check_padding(&self, module: &Module) -> Result<(), Diagnostic> {
        if !self.keeps_padding {
            return Ok(());
        }
        self.subjects.iter().find_map(Subject::written_padding).map_or(Ok(()), Err)?;
        let types = &module.types;
        guarantee::no_inst(module, "stores a value with padding to a buffer", |function, inst| {
            function.op(inst) == Op::Store
                && (types.as_pointer(function.ty(function.args(inst)[0])))
                    .is_some_and(|to| to.space == Space::Storage && types.has_padding(to.pointee))
        })
    }

    /// What has been done for each entry point so far.
    pub fn report(&self) -> impl Iterator<Item = EntryReport> + '_ {
        self.subjects.iter().map(Subject::report)
    }

    /// The calls that ran with every index in bounds, and what the module seen last gave for each:
    /// what code made from it must give too.
    pub fn runs(&self) -> impl Iterator<Item = (&Call, &Outcome)> {
        self.subjects.iter().flat_map(Subject::runs)
    }

    fn adopt_new_entry_points(&mut self, module: &Module) {
        let mut types = None;
        for func in module.entry_points() {
            if !self.subjects.iter().any(|subject| subject.covers(&module.funcs[func])) {
                let types = types.get_or_insert_with(|| Arc::new(module.types.clone()));
                self.subjects.push(Subject::new(module, func, types.clone(), &self.options));
            }
        }
    }
}

fn blame(code: &'static str, message: String) -> Diagnostic {
    Diagnostic::error(code, message).with_help("this is a fault in the pass, not in the input")
}
