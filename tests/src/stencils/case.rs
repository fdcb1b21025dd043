//! One kernel with its inputs and the interpreter's answers, which everything else must match.

use ir_analysis::stencil::{LoweredParam, lowered_params};
use ir_core::{Diagnostic, Func, Function, Module, Stage};
use ir_interp::{Argument, Buffer, Field, Machine};
use reglet::{Observer, Pipeline, Step};

use super::inputs::{Given, Inputs};
use crate::rng::Rng;

/// How many sets of inputs a kernel is tried on.
const TRIALS: usize = 5;

/// A module with one kernel, and calls of it.
pub struct Case {
    /// The module's text.
    pub text: String,
    /// The module before any pass.
    pub module: Module,
    /// The kernel's parameters once it is lowered for the CPU.
    lowered: Vec<LoweredParam>,
    /// Each call's inputs, and the buffers that the interpreter left.
    pub calls: Vec<(Inputs, Vec<Buffer>)>,
}

fn kernel_of(module: &Module) -> Result<Func, String> {
    module.entry_points().next().ok_or_else(|| "the module has no kernel".into())
}

impl Case {
    /// Parses a module, and interprets its kernel on inputs that follow from `seed`.
    pub fn new(text: &str, seed: u64) -> Result<Self, String> {
        let mut case = Self::without_calls(text)?;
        let (func, mut rng) = (kernel_of(&case.module)?, Rng::new(seed));
        (0..TRIALS)
            .try_for_each(|trial| case.add(Inputs::draw(&case.module, func, &mut rng, trial)))?;
        Ok(case)
    }

    /// Parses a module, for calls that are [added](Self::add) later.
    pub fn without_calls(text: &str) -> Result<Self, String> {
        let module =
            ir_text::parse(text).and_then(|module| ir_validate::validate(&module).map(|()| module));
        let module = module.map_err(|error| format!("the kernel is not valid: {error}"))?;
        let lowered = lowered_params(&module, kernel_of(&module)?);
        Ok(Self { text: text.into(), lowered, module, calls: Vec::new() })
    }

    /// Adds a call.
    pub fn add(&mut self, inputs: Inputs) -> Result<(), String> {
        let expected = self.interpret(&self.module, &inputs, false);
        self.calls
            .push((inputs, expected.map_err(|error| format!("the kernel is not sound: {error}"))?));
        Ok(())
    }

    /// The arguments for the kernel in any form, lowered or not.
    pub fn arguments(&self, kernel: &Function, inputs: &Inputs) -> Vec<Given> {
        match kernel.params().len() == inputs.args.len() {
            true => inputs.args.clone(),
            false => self.lowered.iter().map(|&param| inputs.lowered(param)).collect(),
        }
    }

    fn interpret(
        &self,
        module: &Module,
        inputs: &Inputs,
        backwards: bool,
    ) -> Result<Vec<Buffer>, String> {
        let mut options = ir_interp::Options::default();
        options.reverse_independent_loops = backwards;
        let (mut machine, func) = (Machine::new(module, options), kernel_of(module)?);
        let ids: Vec<_> =
            inputs.buffers.iter().map(|bytes| machine.add_buffer(bytes.clone())).collect();
        let given = self.arguments(&module.funcs[func], inputs);
        let arguments = given.into_iter().map(|given| match given {
            Given::Scalar(bits) => Argument::Value(vec![bits]),
            Given::Pointer(buffer) => Argument::Pointer(ids[buffer], 0),
            Given::Field(buffer, origin, _, axes) => {
                Argument::Field(Field::new(ids[buffer], origin, axes))
            }
        });
        machine
            .run_kernel(func, inputs.domain, &arguments.collect::<Vec<_>>())
            .map_err(|fault| fault.to_string())?;
        Ok(ids.into_iter().map(|id| machine.buffer(id).clone()).collect())
    }

    /// Compares what a call left in its buffers with the answer. All NaNs in a field count as one.
    pub fn compare(&self, call: usize, actual: &[impl AsRef<[u8]>]) -> Result<(), String> {
        let (inputs, expected) = &self.calls[call];
        for (buffer, (expected, actual)) in expected.iter().zip(actual).enumerate() {
            let element = inputs.elements[buffer];
            let size = element.map_or(1, |scalar| scalar.size() as usize);
            let bits = |bytes: &[u8], at: usize| {
                bytes[at..at + size].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
            };
            let is_nan = |bits| {
                element.is_some_and(|scalar| scalar.is_float() && scalar.float_value(bits).is_nan())
            };
            for at in (0..expected.bytes().len())
                .step_by(size)
                .filter(|&at| !expected.states()[at].is_unspecified())
            {
                let (want, have) = (bits(expected.bytes(), at), bits(actual.as_ref(), at));
                if want != have && !(is_nan(want) && is_nan(have)) {
                    let (index, domain) = (at / size, inputs.domain);
                    return Err(format!(
                        "element {index} of buffer {buffer} is {have:#x}, not {want:#x}, in call {call} on {domain:?}"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Checks that a rewritten module gives the same answer to one call.
    fn check_call(&self, module: &Module, call: usize) -> Result<(), String> {
        let (inputs, expected) = &self.calls[call];
        let place = |error| format!("{error}, in call {call} on {:?}", inputs.domain);
        let actual = self.interpret(module, inputs, call.is_multiple_of(2)).map_err(place)?;
        let mut states = expected
            .iter()
            .zip(&actual)
            .flat_map(|(want, have)| want.states().iter().zip(have.states()));
        if states.any(|(want, have)| have.is_unspecified() && !want.is_unspecified()) {
            return Err(place("an unspecified value is stored".into()));
        }
        self.compare(call, &actual.iter().map(Buffer::bytes).collect::<Vec<_>>())
    }

    /// Runs a pipeline, interpreting the kernel after each pass for as long as there is one.
    /// The first call is the largest by far, and so is made after each pass only if it ends wrong.
    pub fn check_passes(&self, pipeline: &Pipeline) -> Result<Module, Diagnostic> {
        let run = |first| {
            let mut module = self.module.clone();
            pipeline.run_observed(&mut module, &mut [&mut Watcher(self, first)]).map(|_| module)
        };
        let module = run(1)?;
        if is_kernel(&module) && self.check_call(&module, 0).is_err() { run(0) } else { Ok(module) }
    }
}

fn is_kernel(module: &Module) -> bool {
    let stages = module.funcs.values().filter_map(|function| Some(function.entry.as_ref()?.stage));
    stages.eq([Stage::Kernel])
}

/// Makes a case's calls, from one on, after each pass.
struct Watcher<'a>(&'a Case, usize);

impl Observer for Watcher<'_> {
    fn after_pass(&mut self, step: &Step<'_>) -> Result<(), Diagnostic> {
        let Self(case, first) = *self;
        if !step.changed.is_yes() || !is_kernel(step.module) {
            return Ok(());
        }
        let checked =
            (first..case.calls.len()).try_for_each(|call| case.check_call(step.module, call));
        checked.map_err(|error| {
            Diagnostic::error("miscompile", format!("after `{}`: {error}", step.pass.name()))
        })
    }
}
