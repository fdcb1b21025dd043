//! Builds CUDA output for the host, behind `cuda_on_host.h`, and launches it as its plans say.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use ir_core::{Diagnostic, Module, Target};
use reglet::gpu::{Plan, Role};
use reglet::{Observer, OptLevel, Pipeline, Step};
use tempfile::TempDir;

use super::device::{GARBAGE, buffer_of, parameter_bytes};
use super::{Case, Inputs};
use crate::rng::Rng;
use crate::tools::repository_root;

/// The buffers after a call, or how the process ended.
type Ending = Result<Vec<Vec<u8>>, String>;

/// The CUDA for a module's kernels, with a plan for each.
pub struct Cuda {
    /// What users get.
    pub source: String,
    /// In the order of the kernels.
    pub plans: Vec<Plan>,
}

impl Observer for Cuda {
    fn after_pass(&mut self, step: &Step<'_>) -> Result<(), Diagnostic> {
        self.plans.extend(step.context.attached().skip(self.plans.len()).cloned());
        Ok(())
    }
}

fn succeed(command: &mut Command) -> Result<(), String> {
    let name = command.get_program().display().to_string();
    let done = command.output().map_err(|error| format!("{name} does not start: {error}"))?;
    let messages: String = String::from_utf8_lossy(&done.stderr).chars().take(3000).collect();
    done.status.success().then_some(()).ok_or(format!("{name} fails:\n{messages}"))
}

impl Cuda {
    /// Runs the standard pipeline and the writer.
    pub fn of(mut module: Module, target: Target, level: OptLevel) -> Result<Self, Diagnostic> {
        let mut cuda = Self { source: String::new(), plans: Vec::new() };
        Pipeline::standard(target, level).run_observed(&mut module, &mut [&mut cuda])?;
        ir_validate::validate_for_target(&module, target)?;
        cuda.source = emit_c::emit_cuda(&module, &emit_c::Options::default())?;
        Ok(cuda)
    }

    /// Compiles it for `sm_80` and `sm_90`, with the NVRTC of a Python that has the package.
    pub fn check_with_nvrtc(&self, python: &Path) -> Result<(), String> {
        let folder = TempDir::new().map_err(|error| error.to_string())?;
        let path = folder.path().join("kernels.cu");
        fs::write(&path, &self.source).map_err(|error| error.to_string())?;
        let script = repository_root().join("crates/reglet-python/tests/nvrtc_check.py");
        succeed(
            Command::new(python)
                .arg(script)
                .arg(path)
                .args(emit_c::Options::default().nvrtc_flags()),
        )
    }

    /// Builds it with `g++`, and makes each call of the kernel at an index. Gives the buffers after
    /// each call, up to and with the first that ends the process.
    pub fn run_on_host(
        &self,
        flags: &[&str],
        calls: &[(usize, &Inputs)],
    ) -> Result<Vec<Ending>, String> {
        let text = |error: std::io::Error| error.to_string();
        let dispatches = self.plans.iter().flat_map(|plan| &plan.steps).flat_map(|s| &s.dispatches);
        let entries: Vec<&str> = dispatches.map(|dispatch| &*dispatch.entry).collect();
        let symbols = || entries.iter().map(|entry| emit_c::cuda_symbol(entry));
        let table: String = symbols().map(|symbol| format!("{symbol}_on_host, ")).collect();
        let source = [
            include_str!("cuda_on_host.h"),
            &self.source,
            &symbols().map(|symbol| format!("ON_HOST({symbol})\n")).collect::<String>(),
            &include_str!("cuda_driver.cpp").replace("KERNELS", &(table + "nullptr")),
        ];
        let folder = TempDir::new().map_err(text)?;
        let [file, program, input] = ["k.cpp", "k", "calls"].map(|name| folder.path().join(name));
        fs::write(&file, source.concat()).map_err(text)?;
        let mut compiler = Command::new("g++");
        compiler.args(["-std=c++20", "-w", "-ffp-contract=off", "-Wno-narrowing"]).args(flags);
        succeed(compiler.arg(&file).arg("-o").arg(&program))?;

        let encoded = calls.iter().flat_map(|call| encode(&self.plans[call.0], &entries, call.1));
        fs::write(&input, encoded.collect::<Vec<u8>>()).map_err(text)?;
        let mut run = Command::new(program);
        run.env("ASAN_OPTIONS", "detect_leaks=0").stdin(File::open(input).map_err(text)?);
        let output = run.output().map_err(text)?;
        let (mut rest, mut outcomes) = (&output.stdout[..], Vec::new());
        for (_, inputs) in calls {
            let buffers =
                inputs.buffers.iter().map(|old| Some(rest.split_off(..old.len())?.to_vec()));
            let report: String =
                String::from_utf8_lossy(&output.stderr).chars().take(600).collect();
            let ending = || format!("the program ends with {}\n{report}", output.status);
            outcomes.push(buffers.collect::<Option<_>>().ok_or_else(ending));
            if outcomes.last().is_some_and(Result::is_err) {
                break;
            }
        }
        Ok(outcomes)
    }
}

/// Adds a call on a domain that takes two tiles each way, the second of them not full.
pub fn add_call_across_tiles(case: &mut Case, seed: u64) -> Result<(), String> {
    let func = case.module.entry_points().next().ok_or("the module has no kernel")?;
    case.add(Inputs::on_domain(&case.module, func, &mut Rng::new(seed), [34, 10, 2], true))
}

fn encode(plan: &Plan, entries: &[&str], inputs: &Inputs) -> Vec<u8> {
    let word = |number: usize| (number as u64).to_le_bytes();
    let (mut buffers, mut bound) = (inputs.buffers.clone(), Vec::new());
    for buffer in &plan.buffers {
        bound.push(match (buffer.role, buffer.size) {
            (Role::Workspace, Some(size)) => {
                buffers.push(vec![GARBAGE; size.on(inputs.domain) as usize]);
                buffers.len() - 1
            }
            (role, _) => buffer_of(inputs, role).unwrap_or(usize::MAX),
        });
    }
    let mut bytes = [buffers.len(), inputs.buffers.len()].map(word).concat();
    buffers.iter().for_each(|buffer| bytes.extend(word(buffer.len()).iter().chain(buffer)));
    bytes.extend(word(plan.launches(inputs.domain).count()));
    let mut parameters = parameter_bytes(plan, inputs);
    for launch in plan.launches(inputs.domain) {
        let dispatch = launch.dispatch;
        if let Some(at) = plan.turn {
            parameters[at as usize..][..4].copy_from_slice(&launch.turn.to_le_bytes());
        }
        bytes.extend(word(entries.iter().position(|&it| it == dispatch.entry).unwrap_or(0)));
        let sizes = [launch.workgroups, dispatch.workgroup_size].concat();
        bytes.extend(sizes.into_iter().flat_map(|size| word(size as usize)));
        bytes.extend(word(parameters.len()).iter().chain(&parameters));
        bytes.extend(word(dispatch.bindings.len()));
        bytes.extend(dispatch.bindings.iter().flat_map(|&binding| word(bound[binding as usize])));
    }
    bytes
}

/// Builds the kernels of all cases as one file, and makes their calls on the host. With a Python,
/// NVRTC compiles the file too. Gives each case that fails, by its index, with the cause.
pub fn check_cuda(
    cases: &[&Case],
    (target, level): (Target, OptLevel),
    flags: &[&str],
    python: Option<&Path>,
) -> Vec<(usize, String)> {
    let text: String = cases.iter().map(|case| case.text.trim_start_matches("rir 2")).collect();
    let numbers: Vec<(usize, usize)> = (0..cases.len())
        .flat_map(|kernel| (0..cases[kernel].calls.len()).map(move |call| (kernel, call)))
        .collect();
    let calls: Vec<_> = numbers.iter().map(|&(k, call)| (k, &cases[k].calls[call].0)).collect();
    let built = ir_text::parse(&text).and_then(|module| Cuda::of(module, target, level));
    let outcomes = built.map_err(|error| error.to_string()).and_then(|cuda| {
        python.map_or(Ok(()), |python| cuda.check_with_nvrtc(python))?;
        cuda.run_on_host(flags, &calls)
    });
    let outcomes = match outcomes {
        Ok(outcomes) => outcomes,
        Err(error) => return vec![(0, format!("with the others of its batch: {error}"))],
    };
    let check = |(&(kernel, call), outcome): (&(usize, usize), Ending)| {
        let error = outcome.and_then(|buffers| cases[kernel].compare(call, &buffers)).err()?;
        Some((kernel, format!("as {target}: {error}")))
    };
    let mut failures: Vec<_> = numbers.iter().zip(outcomes).filter_map(check).collect();
    failures.dedup_by_key(|failure| failure.0);
    failures
}
