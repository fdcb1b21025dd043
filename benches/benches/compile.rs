//! Criterion benchmarks, for telling whether a change made Reglet slower than the commit before.
//!
//! `REGLET_BENCH_FILES` names the folder of shaders; without it they are those beside this crate.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use criterion::{BatchSize, Criterion, Throughput};

use reglet::{Module, OptLevel, Pipeline, Target};
use reglet_benches::naga_alone::Checks;
use reglet_benches::scaled::FAMILIES;
use reglet_benches::shader::{Selection, Shader};
use reglet_benches::steps::run_pass;
use reglet_tests::filetest;

fn whole_way(criterion: &mut Criterion, shaders: &[Shader]) {
    let mut group = criterion.benchmark_group("wgsl-to-spirv");
    group
        .throughput(Throughput::Bytes(shaders.iter().map(|shader| shader.wgsl.len() as u64).sum()));
    group.bench_function("naga-alone", |bencher| {
        bencher.iter(|| {
            shaders.iter().map(|shader| shader.compile_with_naga().unwrap()).collect::<Vec<_>>()
        });
    });
    for level in [OptLevel::O0, OptLevel::O1, OptLevel::O2] {
        group.bench_function(format!("{level:?}"), |bencher| {
            bencher.iter(|| {
                shaders.iter().map(|shader| shader.compile(level).unwrap()).collect::<Vec<_>>()
            });
        });
    }
}

/// For each pass, by its name, the modules that it was seen to change, and for which target.
#[derive(Default)]
struct Inputs(BTreeMap<&'static str, Vec<(Target, Module)>>);

impl Inputs {
    /// Runs a pipeline, and keeps what each pass was given if that is `wanted` and changes it.
    fn gather(&mut self, pipeline: &Pipeline, mut module: Module, wanted: impl Fn(&str) -> bool) {
        for pass in pipeline.passes() {
            let before = module.clone();
            // Not every target can say every module.
            let Ok(changed) = run_pass(pass, &mut module, pipeline.target()) else { return };
            if changed.is_yes() && wanted(pass.name()) {
                self.0.entry(pass.name()).or_default().push((pipeline.target(), before));
            }
        }
    }

    /// Adds inputs for the passes that have none yet, from the standard pipeline of a target.
    fn fill_from(&mut self, target: Target, modules: &[Module]) {
        let served: Vec<&str> = self.0.keys().copied().collect();
        let pipeline = Pipeline::standard(target, OptLevel::O2);
        for module in modules {
            self.gather(&pipeline, module.clone(), |name| !served.contains(&name));
        }
    }
}

/// Each registered pass, on modules that it changes: the shaders as it gets them in a pipeline, or
/// else the programs of `bench growth`, or else its own file tests.
fn passes(criterion: &mut Criterion, shaders: &[Shader]) {
    let mut inputs = Inputs::default();
    let modules: Vec<_> =
        shaders.iter().map(|shader| shader.source().unwrap().read().unwrap()).collect();
    inputs.fill_from(Target::Spirv, &modules);
    inputs.fill_from(Target::Glsl, &modules);
    for family in FAMILIES {
        let module = [family.module(family.size).unwrap()];
        inputs.fill_from(family.target, &module);
        inputs.fill_from(Target::Spirv, &module);
    }
    let mut group = criterion.benchmark_group("pass");
    for &pass in reglet::passes() {
        let name = pass.name();
        if !inputs.0.contains_key(name) {
            for (pipeline, module) in filetest::inputs_of(name).unwrap() {
                inputs.gather(&pipeline, module, |other| other == name);
            }
        }
        let given = inputs.0.get(name).unwrap_or_else(|| panic!("`{name}` changes no input"));
        let size = given.iter().map(|(_, module)| module.inst_count() as u64).sum();
        let run = |given: &mut Vec<(Target, Module)>| {
            for (target, module) in given {
                assert!(run_pass(pass, module, *target).unwrap().is_yes());
            }
        };
        group.throughput(Throughput::Elements(size)).bench_function(name, |bencher| {
            bencher.iter_batched_ref(|| given.clone(), run, BatchSize::LargeInput);
        });
    }
}

fn main() {
    let own = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("shaders");
    let files = std::env::var_os("REGLET_BENCH_FILES").map_or_else(own, PathBuf::from);
    let shaders = Selection { files, min_expressions: 0, bounds: Checks::Restrict }.load().unwrap();
    let quick = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(500));
    let mut criterion = quick.measurement_time(Duration::from_secs(2)).configure_from_args();
    whole_way(&mut criterion, &shaders);
    passes(&mut criterion, &shaders);
    criterion.final_summary();
}
