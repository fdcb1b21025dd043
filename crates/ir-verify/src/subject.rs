//! One entry point, the inputs that it runs on, and what it last gave.

use std::sync::Arc;

use ir_analysis::calls::reachable;
use ir_analysis::resources::resources_used;
use ir_core::{
    Bounds, Diagnostic, Func, Function, Module, Op, Scalar, Space, Span, Stage, Target, Types,
};
use lower_stencils::gpu::{Plan, Role};

use super::{EntryReport, Options, difference};
use crate::run::{self, ByteState, Call, Fault, FaultKind, Flavour, Outcome};

#[derive(Clone)]
pub struct Subject {
    name: String,
    stage: Stage,
    span: Span,
    /// The types that the calls were made for.
    types: Arc<Types>,
    resources: Vec<String>,
    trials: Vec<Trial>,
    /// Why the first trial that was given up was.
    obstacle: Option<Diagnostic>,
    /// How a kernel is run once it is lowered for a GPU.
    plan: Option<Arc<Plan>>,
    /// Whether it has a function that a shader spells with others, which round differently.
    has_respelled: bool,
    /// Which parameters are fields of bools.
    bool_fields: Vec<usize>,
}

#[derive(Clone)]
struct Trial {
    call: Arc<Call>,
    options: run::Options,
    outcome: Arc<Outcome>,
}

impl Subject {
    pub fn new(module: &Module, func: Func, types: Arc<Types>, options: &Options) -> Self {
        const USUAL: [Flavour; 4] =
            [Flavour::Small, Flavour::Varied, Flavour::Edges, Flavour::Aliased];
        let function = &module.funcs[func];
        let mut subject = Self {
            name: function.label().into(),
            stage: function.entry.as_ref().map_or(Stage::Kernel, |entry| entry.stage),
            span: function.span,
            types,
            resources: resource_names(module, func),
            trials: Vec::new(),
            obstacle: None,
            plan: None,
            has_respelled: reachable(module, [func]).iter().any(|reached| {
                module.funcs[reached]
                    .may_contain(|op| matches!(op, Op::Log10 | Op::Cbrt | Op::RoundAway))
            }),
            bool_fields: (0..function.params().len())
                .filter(|&index| {
                    let field = module.types.as_field(function.ty(function.params()[index]));
                    field.is_some_and(|field| field.element == Scalar::Bool)
                })
                .collect(),
        };
        for index in 0..u64::from(options.trials) {
            let seed = options.seed.wrapping_add(index);
            subject.attempt(module, func, (USUAL[seed as usize % 4], seed), None, options);
        }
        let restrict = Some(Bounds::Restrict);
        let last_resorts = [
            (Flavour::Constant(1), None),
            (Flavour::Constant(0), None),
            (Flavour::Small, restrict),
        ];
        for (flavour, bounds) in last_resorts {
            if subject.trials.is_empty() {
                subject.attempt(module, func, (flavour, options.seed), bounds, options);
            }
        }
        subject
    }

    fn attempt(
        &mut self,
        module: &Module,
        func: Func,
        (flavour, seed): (Flavour, u64),
        bounds: Option<Bounds>,
        asked: &Options,
    ) {
        let mut options = run::Options::default();
        (options.fuel, options.bounds) = (asked.fuel, bounds);
        let ran = Call::seeded(module, func, flavour, seed).and_then(|mut call| {
            call.externals = asked.externals.clone().with_stand_ins();
            let outcome = Arc::new(call.run(module, options.clone())?);
            // The input's own order is the reference; only later runs go the other way.
            options.reverse_independent_loops = seed % 2 == 1 && !has_independent_loops(module);
            Ok(Trial { call: Arc::new(call), options, outcome })
        });
        match ran {
            Ok(trial) => self.trials.push(trial),
            Err(cause) if bounds.is_some() => self.obstacle = Some(cause),
            Err(cause) => _ = self.obstacle.get_or_insert(cause),
        }
    }

    pub fn follow(&mut self, plan: &Plan, target: Target) {
        if self.stage != Stage::Kernel || self.name != plan.kernel || self.plan.is_some() {
            return;
        }
        if !self.has_respelled || target.capabilities().has_c_math {
            self.plan = Some(Arc::new(plan.clone()));
        }
    }

    /// Whether its runs check this entry point.
    pub fn covers(&self, function: &Function) -> bool {
        let steps = self.plan.iter().flat_map(|plan| &plan.steps);
        let mut dispatches = steps.flat_map(|step| &step.dispatches);
        self.is(function) || dispatches.any(|dispatch| dispatch.entry == function.label())
    }

    fn is(&self, function: &Function) -> bool {
        function.label() == self.name
            && function.entry.as_ref().is_some_and(|e| e.stage == self.stage)
    }

    /// An error completes the sentence "pass P changes what".
    pub fn check(&mut self, module: &Module) -> Result<(), Diagnostic> {
        let (name, span) = (self.name.clone(), self.span);
        let changed = |how: String| Diagnostic::error("", format!("`{name}` {how}")).at(span);
        let func = module.entry_points().find(|&func| self.is(&module.funcs[func]));
        if func.is_none() && self.plan.is_none() {
            return self.vanish().ok_or_else(|| changed("is: the entry point is gone".into()));
        }
        let resources = func.map(|func| resource_names(module, func));
        if let Some(resources) = resources.filter(|resources| *resources != self.resources) {
            let (before, after) = (self.resources.join(", "), resources.join(", "));
            return Err(changed(format!("uses: its resources were ({before}) and are ({after})")));
        }
        for mut trial in std::mem::take(&mut self.trials) {
            match trial.rerun(module, self) {
                Ok(()) => self.trials.push(trial),
                Err(Verdict::Unknown(cause)) => self.obstacle = Some(cause),
                Err(Verdict::Differs(how)) => return Err(changed(format!("does: {how}"))),
            }
        }
        Ok(())
    }

    /// A kernel whose plan cannot be followed leaves compute entry points, which are checked from there.
    fn vanish(&mut self) -> Option<()> {
        (self.stage == Stage::Kernel).then(|| {
            self.trials.clear();
            self.obstacle = Some(Diagnostic::error("replaced", "a pass replaced it by others"));
        })
    }

    pub fn written_padding(&self) -> Option<Diagnostic> {
        self.trials.iter().find_map(|Trial { call, outcome, .. }| {
            let buffers = call.memories.iter().zip(&outcome.buffers).enumerate();
            buffers.filter(|(_, (memory, _))| memory.space == Space::Storage).find_map(
                |(index, (memory, buffer))| {
                    let byte =
                        buffer.states().iter().position(|&state| state == ByteState::Padding)?;
                    let (name, place) = (&self.name, call.name_byte(&self.types, index, byte));
                    let message = format!(
                        "`{name}` writes byte {byte} of buffer `{}` ({place})",
                        memory.name
                    );
                    Some(Diagnostic::error("", message).at(self.span))
                },
            )
        })
    }

    pub fn runs(&self) -> impl Iterator<Item = (&Call, &Outcome)> {
        let is_direct = self.plan.is_none();
        let in_bounds =
            self.trials.iter().filter(move |it| is_direct && it.options.bounds.is_none());
        in_bounds.map(|trial| (&*trial.call, &*trial.outcome))
    }

    pub fn report(&self) -> EntryReport {
        let no_trials = || Diagnostic::error("no-trials", "no inputs were asked for");
        let obstacle = || self.obstacle.clone().unwrap_or_else(no_trials).at(self.span);
        EntryReport {
            name: self.name.clone(),
            stage: self.stage,
            trials: self.trials.len(),
            restricted: self.trials.iter().any(|trial| trial.options.bounds.is_some()),
            obstacle: self.trials.is_empty().then(obstacle),
        }
    }
}

enum Verdict {
    Differs(String),
    /// The runs cannot be compared, for this reason.
    Unknown(Diagnostic),
}

impl Trial {
    fn run_plan(&self, module: &Module, plan: &Plan, bools: &[usize]) -> Result<Outcome, Fault> {
        let mut options = self.options.clone();
        // Most invocations of a dispatch may have no point to work on.
        options.fuel = options.fuel.saturating_add(10_000_000);
        let holds_words = |memory| {
            plan.buffers.iter().any(|buffer| {
                matches!(buffer.role, Role::Argument(index) if bools.contains(&index))
                    && buffer.element == Some(Scalar::U32)
                    && self.call.memory_for(buffer) == Some(memory)
            })
        };
        let buffers = self.call.run_plan(module, plan, options, holds_words)?;
        Ok(Outcome { buffers, ..Outcome::clone(&self.outcome) })
    }

    /// Whether the call writes an argument that is also another. Then the points of a stage may
    /// depend on each other, and a GPU takes them in another order.
    fn is_in_place(&self, plan: &Plan) -> bool {
        let users =
            |memory| plan.buffers.iter().filter(move |it| self.call.memory_for(it) == memory);
        let mut written = plan.buffers.iter().filter(|buffer| buffer.writable);
        written.any(|it| self.call.memory_for(it).is_some_and(|at| users(Some(at)).count() > 1))
    }

    fn rerun(&mut self, module: &Module, subject: &Subject) -> Result<(), Verdict> {
        let (types, plan) = (&*subject.types, subject.plan.as_deref());
        // A pass may turn one step into a loop, but not into one that never ends.
        self.options.fuel = self.outcome.fuel_used.saturating_mul(256).saturating_add(200_000);
        let ran = match plan {
            Some(plan) => self.run_plan(module, plan, &subject.bool_fields),
            None => self.call.run(module, self.options.clone()),
        };
        let how = match ran {
            Ok(outcome) => match difference(&self.call, types, &self.outcome, &outcome) {
                Some(how) => how,
                None => {
                    let read_nan_bits = outcome.read_nan_bits || self.outcome.read_nan_bits;
                    self.outcome = Arc::new(Outcome { read_nan_bits, ..outcome });
                    return Ok(());
                }
            },
            Err(fault) if fault.kind() == FaultKind::TooLarge => {
                return Err(Verdict::Unknown(fault.into()));
            }
            Err(fault) => fault_text(&fault),
        };
        let unknown = |code, cause| Err(Verdict::Unknown(Diagnostic::error(code, cause)));
        match (self.options.bounds, self.outcome.read_nan_bits) {
            (Some(_), _) => unknown("out-of-bounds", "its results depend on indices out of bounds"),
            (_, true) => unknown("nan-bits", "its results depend on the bits of a NaN"),
            _ if plan.is_some_and(|plan| self.is_in_place(plan)) => {
                unknown("in-place", "its results depend on the order of the points")
            }
            _ => Err(Verdict::Differs(how)),
        }
    }
}

fn fault_text(fault: &Fault) -> String {
    format!("it ran to its end before, and now {}", fault.diagnostic().message)
}

fn has_independent_loops(module: &Module) -> bool {
    let is_marked = |op| matches!(op, ir_core::Op::For(mode) if mode.parallel || mode.simd);
    module.funcs.values().any(|function| function.may_contain(is_marked))
}

/// Buffers go by their bindings. A sampler may be moved to a binding of its own.
fn resource_names(module: &Module, func: Func) -> Vec<String> {
    let name = |global| {
        let data: &ir_core::GlobalData = &module.globals[global];
        match data.binding {
            _ if run::is_sampler(module, global) => "a sampler".into(),
            Some(at) => format!("{} {}:{}", data.space, at.group, at.binding),
            None => data.space.to_string(),
        }
    };
    let mut names: Vec<String> = resources_used(module, func).into_iter().map(name).collect();
    names.sort_unstable();
    // Several views of one binding are one resource to the host.
    names.dedup();
    names
}
