//! `cargo xtask ci`: every test and check, in stages that also run alone.

mod install;
mod python;
mod rust;
mod shared;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, ValueEnum};
use reglet_tests::tools::repository_root;

use crate::Outcome;
use crate::process::{cargo, finish};

#[derive(Args)]
pub struct Arguments {
    /// The stages to run; by default all
    stages: Vec<Stage>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Stage {
    /// rustfmt, clippy and the crates' docs
    Lint,
    /// The Rust tests, and a short seeded round of the fuzzer
    Test,
    /// The examples, and the crates that must stand alone
    Embed,
    /// A wheel, its tests, ruff and mypy
    Python,
    /// The shader corpus, cases and stencils in `../shared`, if that folder is there
    Shared,
    /// Packaging, and installing from the latest commit
    Install,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let stages =
        if arguments.stages.is_empty() { Stage::value_variants() } else { &arguments.stages };
    let mut failures = Vec::new();
    for stage in stages {
        println!("\n== {stage:?}");
        let start = Instant::now();
        let outcome = match stage {
            Stage::Lint => rust::lint(),
            Stage::Test => rust::test(),
            Stage::Embed => rust::embed(),
            Stage::Python => python::check(),
            Stage::Shared => shared::check(),
            Stage::Install => install::check(),
        };
        let verdict = if outcome.is_ok() { "passed" } else { "FAILED" };
        println!("== {stage:?} {verdict} in {} s", start.elapsed().as_secs());
        failures.extend(outcome.err().map(|error| format!("{stage:?}: {error}")));
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

fn target_folder() -> PathBuf {
    repository_root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Builds one program for speed, and gives its path.
fn release_build(package: &str, program: &str) -> Result<PathBuf, Box<dyn std::error::Error>> {
    finish(&mut cargo(&[
        "build",
        "--locked",
        "--release",
        "--package",
        package,
        "--bin",
        program,
    ]))?;
    Ok(target_folder().join("release").join(program))
}

/// A `PATH` on which this folder comes first.
fn path_with(folder: &Path) -> OsString {
    let usual = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths([folder.into()].into_iter().chain(std::env::split_paths(&usual)))
        .unwrap_or(usual)
}
