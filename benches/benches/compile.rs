//! Criterion benchmarks, for telling whether a change made Reglet slower than the commit before.
//!
//! `REGLET_BENCH_FILES` names the folder of shaders; without it they are those beside this crate.

use std::path::PathBuf;
use std::time::Duration;

use criterion::{BatchSize, Criterion, Throughput};

use reglet::{OptLevel, Pipeline, Target};
use reglet_benches::naga_alone;
use reglet_benches::shader::{Selection, Shader};
use reglet_benches::steps::run_pass;

fn whole_way(criterion: &mut Criterion, shaders: &[Shader]) {
    let mut group = criterion.benchmark_group("wgsl-to-spirv");
    group
        .throughput(Throughput::Bytes(shaders.iter().map(|shader| shader.wgsl.len() as u64).sum()));
    group.bench_function("naga-alone", |bencher| {
        bencher.iter(|| {
            shaders
                .iter()
                .map(|shader| naga_alone::compile(&shader.wgsl).unwrap())
                .collect::<Vec<_>>()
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

/// Each step of the `-O2` pipeline, on the modules that it gets there.
fn passes(criterion: &mut Criterion, shaders: &[Shader]) {
    let mut modules: Vec<_> =
        shaders.iter().map(|shader| shader.source().unwrap().read().unwrap()).collect();
    let mut group = criterion.benchmark_group("pass");
    for (index, pass) in Pipeline::standard(Target::Spirv, OptLevel::O2).passes().enumerate() {
        let run = |modules: &mut Vec<reglet::Module>| {
            for module in modules {
                run_pass(pass, module, Target::Spirv).unwrap();
            }
        };
        group.bench_function(format!("{index:02}-{}", pass.name()), |bencher| {
            bencher.iter_batched_ref(|| modules.clone(), run, BatchSize::LargeInput);
        });
        run(&mut modules);
    }
}

fn main() {
    let own = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("shaders");
    let files = std::env::var_os("REGLET_BENCH_FILES").map_or_else(own, PathBuf::from);
    let shaders = Selection { files, min_expressions: 0 }.load().unwrap();
    let quick = Criterion::default().sample_size(20).warm_up_time(Duration::from_millis(500));
    let mut criterion = quick.measurement_time(Duration::from_secs(2)).configure_from_args();
    whole_way(&mut criterion, &shaders);
    passes(&mut criterion, &shaders);
    criterion.final_summary();
}
