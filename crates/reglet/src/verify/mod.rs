//! Checks that passes keep a module's meaning, by running it before and after each.
//!
//! ```
//! use reglet::verify::{Options, Verifier};
//! use reglet::{Language, OptLevel, Pipeline, Source, Target};
//!
//! let text = "global @out: array<vec3<f32>, 2> storage binding(0, 0)
//!             func @main() compute(1, 1, 1) {
//!               store @out, array<vec3<f32>, 2>()
//!               return
//!             }";
//! let mut module = Source::new("clear.rir", Language::Rir, text.as_bytes())?.read()?;
//! let mut verifier = Verifier::new(Options::default());
//! Pipeline::standard(Target::Spirv, OptLevel::O2).run_observed(&mut module, &mut [&mut verifier])?;
//! assert!(verifier.report().all(|entry| entry.is_checked()));
//! # Ok::<(), reglet::Diagnostic>(())
//! ```
//!
//! This is testing, not proof: a fault that the seeded inputs do not reach goes unseen.

mod compare;
mod guarantees;
mod subject;

use std::fmt;
use std::sync::Arc;

use ir_core::{Diagnostic, Module, Stage, Target};
use subject::Subject;

#[doc(hidden)]
pub use self::compare::difference;
use crate::run::{Call, Outcome};
use crate::{Observer, Step};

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
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 0, trials: 4, fuel: 10_000_000 }
    }
}

/// An [`Observer`] that stops a pipeline at the first pass that changes what an entry point does,
/// or that fails to give its guarantee.
#[derive(Clone)]
pub struct Verifier {
    options: Options,
    subjects: Vec<Subject>,
    /// Whether `preserve-padding` has run, whose guarantee later passes must keep.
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

    /// Checks a valid module that a pass has made of the one seen last.
    pub fn check(&mut self, pass: &str, target: Target, module: &Module) -> Result<(), Diagnostic> {
        for subject in &mut self.subjects {
            subject.check(module).map_err(|difference| {
                let message = format!("pass `{pass}` changes what {}", difference.message);
                blame("miscompile", message).at(difference.span)
            })?;
        }
        self.adopt_new_entry_points(module);
        self.check_guarantee(pass, target, module)
    }

    /// The part of [`Self::check`] that is left when the module is known not to have changed.
    #[doc(hidden)]
    pub fn check_guarantee(
        &mut self,
        pass: &str,
        target: Target,
        module: &Module,
    ) -> Result<(), Diagnostic> {
        self.keeps_padding |= pass == guarantees::PRESERVE_PADDING;
        let written = || self.subjects.iter().find_map(Subject::written_padding);
        let stored = || guarantees::breach(guarantees::PRESERVE_PADDING, target, module);
        let of_padding = self.keeps_padding.then(|| written().or_else(stored)).flatten();
        match of_padding.or_else(|| guarantees::breach(pass, target, module)) {
            Some(breach) => {
                let message = format!("after pass `{pass}`, {}", breach.message);
                Err(blame("guarantee", message).at(breach.span))
            }
            None => Ok(()),
        }
    }

    /// What has been done for each entry point so far.
    pub fn report(&self) -> impl Iterator<Item = EntryReport> + '_ {
        self.subjects.iter().map(Subject::report)
    }

    /// The calls that ran with every index in bounds, and what the module seen last gave for each:
    /// what code made from it must give too.
    #[doc(hidden)]
    pub fn runs(&self) -> impl Iterator<Item = (&Call, &Outcome)> {
        self.subjects.iter().flat_map(Subject::runs)
    }

    fn adopt_new_entry_points(&mut self, module: &Module) {
        let mut types = None;
        for func in module.entry_points() {
            if !self.subjects.iter().any(|subject| subject.is(&module.funcs[func])) {
                let types = types.get_or_insert_with(|| Arc::new(module.types.clone()));
                self.subjects.push(Subject::new(module, func, types.clone(), &self.options));
            }
        }
    }
}

fn blame(code: &'static str, message: String) -> Diagnostic {
    Diagnostic::error(code, message).with_help("this is a fault in the pass, not in the input")
}

impl Observer for Verifier {
    fn start(&mut self, module: &Module) -> Result<(), Diagnostic> {
        *self = Self::new(self.options.clone());
        self.adopt_new_entry_points(module);
        Ok(())
    }

    fn after_pass(&mut self, step: &Step<'_>) -> Result<(), Diagnostic> {
        self.check(step.pass.name(), step.target, step.module)
    }
}
