//! The things that are done to a module, and the ways in which they fail.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ir_core::{Changed, Diagnostic, Module, Pass, PassContext, Target};
use reglet::run::{Call, Outcome};
use reglet::verify::{self, Verifier};
use reglet::{Observer, OptLevel, Pipeline};

use super::round_trip;
use super::routes::{Fate, Trip};
use crate::filetest::check_round_trip;
use crate::routes::{Route, is_refusal};

/// Something outside the IR that runs a compiled module, and so checks writer and interpreter.
pub struct Backend {
    /// Its name in reports.
    pub name: &'static str,
    /// The pipeline that modules go through first.
    pub target: Target,
    /// How many in a hundred of the modules for that target it gets.
    pub percent: usize,
    /// Why it cannot run here, if it cannot.
    pub unavailable: fn() -> Option<&'static str>,
    /// Runs the calls, and gives how many it could compare with what the interpreter gave.
    pub compare: Compare,
}

type Compare = fn(&Module, &[(&Call, &Outcome)]) -> Result<usize, String>;

/// One thing that is done to a module.
#[derive(Clone)]
pub enum Check {
    /// Each pass must give valid IR, the same bytes and its guarantee, and have nothing left to do.
    Passes(Pipeline),
    /// Printing and parsing must give the same module.
    Text,
    /// The standard pipeline as `Passes`, then through the writer and naga and back.
    Compile {
        /// What the pipeline is for.
        target: Target,
        /// How much it optimises.
        level: OptLevel,
        /// What else runs the result.
        backend: Option<&'static Backend>,
    },
    /// Another compiler must take the output, and its run must give the same bytes.
    Route {
        /// The way there.
        route: &'static Route,
        /// How much Reglet optimises.
        level: OptLevel,
        /// Whether it is run, and not only checked.
        is_exact: bool,
    },
}

/// What went wrong in a [`Check`].
#[derive(Clone, Debug)]
pub struct Failure {
    /// The pass, or the step after the passes.
    pub culprit: &'static str,
    /// The kind of fault.
    pub kind: &'static str,
    /// The details.
    pub message: String,
}

impl Failure {
    pub(super) fn new(
        culprit: &'static str,
        kind: &'static str,
        message: impl Into<String>,
    ) -> Self {
        Self { culprit, kind, message: message.into() }
    }

    pub(super) fn of(culprit: &'static str) -> impl Fn(Diagnostic) -> Self {
        move |error| Self::new(culprit, error.code, error.message)
    }

    /// Whether two failures are likely to be one fault.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.culprit, self.kind) == (other.culprit, other.kind)
    }
}

impl Check {
    /// The check of these registered passes, or for `-O0` to `-O2` of the whole compilation.
    pub fn named(target: Target, names: &[String]) -> Result<Self, Diagnostic> {
        let levels = [OptLevel::O0, OptLevel::O1, OptLevel::O2];
        match levels.into_iter().find(|level| names == [format!("-{level:?}")]) {
            Some(level) => Ok(Self::Compile { target, level, backend: None }),
            None => Pipeline::named(target, names).map(Self::Passes),
        }
    }

    /// Runs the check on inputs that follow from the seed.
    pub fn run(&self, module: &Module, seed: u64) -> Result<(), Failure> {
        Session::new(module, seed)?.run(self)
    }

    /// The guilty pass alone, and the module as that pass got it.
    pub(super) fn narrowed(&self, module: &Module, failure: &Failure) -> Option<(Self, Module)> {
        let pipeline = match self {
            Self::Passes(pipeline) => pipeline.clone(),
            Self::Compile { target, level, .. } => Pipeline::standard(*target, *level),
            Self::Text | Self::Route { .. } => return None,
        };
        let alone = Pipeline::new(pipeline.target()).then(reglet::find_pass(failure.culprit).ok()?);
        let (alone, mut module) = (Self::Passes(alone), module.clone());
        for pass in pipeline.passes() {
            if pass.name() == failure.culprit
                && (0..4).any(|seed| alone.run(&module, seed).is_err())
            {
                return Some((alone, module));
            }
            apply(pass, pipeline.target(), &mut module).ok()?.ok()?;
        }
        None
    }
}

/// The checks of one module, which share its first run.
pub struct Session<'m> {
    pub module: &'m Module,
    seed: u64,
    pub baseline: Verifier,
    /// A copy of the module that no pass has changed.
    spare: Option<Module>,
    /// The passes that have changed it in some check.
    pub changed_by: Vec<&'static str>,
    /// Who refused it by name, and why.
    pub refusals: Vec<(&'static str, Diagnostic)>,
    /// The steps beyond the passes that compared a run.
    pub compared_by: Vec<&'static str>,
}

impl<'m> Session<'m> {
    pub fn new(module: &'m Module, seed: u64) -> Result<Self, Failure> {
        // One set of inputs each: for the same time, more modules find more than more inputs do.
        let mut options = verify::Options::default();
        (options.seed, options.trials, options.fuel) = (seed, 1, 50_000);
        let mut baseline = Verifier::new(options);
        guarded("the generator", || ir_validate::validate(module))?
            .map_err(Failure::of("the generator"))?;
        guarded("the interpreter", || baseline.start(module))?
            .map_err(Failure::of("the interpreter"))?;
        let (changed_by, refusals, compared_by) = Default::default();
        Ok(Self { module, seed, baseline, spare: None, changed_by, refusals, compared_by })
    }

    pub fn run(&mut self, check: &Check) -> Result<(), Failure> {
        match check {
            Check::Passes(pipeline) => self.passes(pipeline, false).map(drop),
            Check::Text => guarded("text", || check_round_trip(self.module))?
                .map_err(|message| Failure::new("text", "round-trip", message)),
            Check::Route { route, level, is_exact } => {
                let fate = Trip::new(self.module, self.seed, *is_exact)?.take(route, *level)?;
                self.compared_by.extend((fate == Fate::Agreed).then_some(route.name));
                Ok(())
            }
            Check::Compile { target, level, backend } => {
                match self.passes(&Pipeline::standard(*target, *level), true)? {
                    Some((module, verifier)) => {
                        self.beyond_passes(&module, &verifier, *target, *backend)
                    }
                    None => Ok(()),
                }
            }
        }
    }

    /// The module after the passes, unless one refused it. Out of the standard order, a pass may
    /// refuse whatever an earlier one should have removed.
    fn passes(
        &mut self,
        pipeline: &Pipeline,
        is_standard: bool,
    ) -> Result<Option<(Module, Verifier)>, Failure> {
        let mut module = self.spare.take().unwrap_or_else(|| self.module.clone());
        let (mut verifier, target) = (self.baseline.clone(), pipeline.target());
        let (count, mut is_fresh) = (pipeline.passes().count(), true);
        for (index, pass) in pipeline.passes().enumerate() {
            let name = pass.name();
            // Printing is slow, so only some of the claims that nothing changed are looked into.
            let text =
                self.seed.wrapping_add(index as u64).is_multiple_of(16).then(|| module.to_string());
            match apply(pass, target, &mut module)? {
                Err(_) if !is_standard => return Ok(None),
                Err(refusal) => return self.refused(name, refusal).map(|()| None),
                Ok(Changed::Yes) => {
                    self.changed_by.push(name);
                    is_fresh = false;
                    check_change(pass, target, &mut module, &mut verifier, index + 1 == count)?;
                }
                Ok(Changed::No) if text.is_some_and(|text| text != module.to_string()) => {
                    return Err(Failure::new(
                        name,
                        "unreported",
                        "it changes the module and says not",
                    ));
                }
                Ok(Changed::No) => {
                    verifier.check_guarantee(pass, target, &module).map_err(Failure::of(name))?;
                }
            }
        }
        if is_fresh && count == 1 {
            self.spare = Some(module);
            return Ok(None);
        }
        Ok(Some((module, verifier)))
    }

    /// What a target cannot say may be refused by name. Any other error is a fault.
    fn refused(&mut self, by: &'static str, error: Diagnostic) -> Result<(), Failure> {
        if !is_refusal(&error) {
            return Err(Failure::of(by)(error));
        }
        self.refusals.push((by, error));
        Ok(())
    }

    fn beyond_passes(
        &mut self,
        module: &Module,
        verifier: &Verifier,
        target: Target,
        backend: Option<&Backend>,
    ) -> Result<(), Failure> {
        let runs: Vec<(&Call, &Outcome)> = verifier.runs().collect();
        let writer = target.name();
        let written = match guarded(writer, || reglet::write(module, target, &Default::default()))?
        {
            Ok(bytes) => bytes,
            Err(refusal) => return self.refused(writer, refusal),
        };
        for (name, read) in round_trip::ways_back(module, target, &written) {
            let back = match guarded(name, read)? {
                Ok(back) => back,
                Err(refusal) => {
                    self.refused(name, refusal)?;
                    continue;
                }
            };
            guarded(name, || round_trip::compare(self.module, &back, &runs))?
                .map_err(|message| Failure::new(name, "differs", message))?;
            self.compared_by.push(name);
        }
        if let Some(Backend { name, compare, .. }) =
            backend.filter(|it| (it.unavailable)().is_none())
        {
            let compared = guarded(name, || compare(module, &runs))?;
            let compared = compared.map_err(|message| Failure::new(name, "differs", message))?;
            self.compared_by.extend((compared > 0).then_some(name));
        }
        Ok(())
    }
}

fn check_change(
    pass: &dyn Pass,
    target: Target,
    module: &mut Module,
    verifier: &mut Verifier,
    is_last: bool,
) -> Result<(), Failure> {
    let name = pass.name();
    guarded(name, || ir_validate::validate(module))?.map_err(|error| {
        Failure::new(name, "invalid", format!("it breaks the IR: {}", error.message))
    })?;
    guarded(name, || verifier.check(pass, target, module))?.map_err(Failure::of(name))?;
    if is_last && pass.is_idempotent() && apply(pass, target, module)? != Ok(Changed::No) {
        return Err(Failure::new(name, "idempotence", "a second run changes the module again"));
    }
    Ok(())
}

fn apply(
    pass: &dyn Pass,
    target: Target,
    module: &mut Module,
) -> Result<Result<Changed, Diagnostic>, Failure> {
    guarded(pass.name(), || pass.run(module, &mut PassContext::new(target)))
}

/// Turns a panic into a failure.
pub(crate) fn guarded<T>(culprit: &'static str, work: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Failure::new(culprit, "panic", text)
    })
}
