//! `cargo xtask ci`: every test and check, in stages that also run alone.

mod install;
mod lanes;
mod package;
mod python;
mod rust;
mod shared;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, ValueEnum};

use crate::Outcome;
use crate::process::{cargo, finish, target_folder};

#[derive(Args)]
pub struct Arguments {
    /// The stages to run; by default all
    stages: Vec<Stage>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Stage {
    /// rustfmt, clippy and the crates' docs
    Lint,
    /// The Rust tests
    Test,
    /// The examples, and the crates that must stand alone
    Embed,
    /// A wheel, its tests, ruff and mypy
    Python,
    /// A short seeded round of the fuzzer
    Fuzz,
    /// The shader corpus, cases and stencils in `../shared`, if that folder is there
    Shared,
    /// Packaging the crates, and installing the command from the latest commit
    Install,
    /// Installing the Python package from the latest commit
    Pip,
}

pub fn run(arguments: &Arguments) -> Outcome {
    if arguments.stages.is_empty() { lanes::run_all() } else { run_in_turn(&arguments.stages) }
}

fn run_in_turn(stages: &[Stage]) -> Outcome {
    let mut failures = Vec::new();
    for stage in stages {
        println!("\n== {stage:?}");
        let start = Instant::now();
        let outcome = match stage {
            Stage::Lint => rust::lint(),
            Stage::Test => rust::test(),
            Stage::Embed => rust::embed(),
            Stage::Python => python::check(),
            Stage::Fuzz => rust::fuzz(),
            Stage::Shared => shared::check(),
            Stage::Install => package::check().and_then(|()| install::the_command()),
            Stage::Pip => install::python(),
        };
        let verdict = if outcome.is_ok() { "passed" } else { "FAILED" };
        println!("== {stage:?} {verdict} in {} s", start.elapsed().as_secs());
        failures.extend(outcome.err().map(|error| format!("{stage:?}: {error}")));
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

/// The path of a package's program, freshly built. A release build would take longer than it saves.
fn program(name: &str) -> Result<PathBuf, Box<dyn std::error::Error>> {
    if let Some(copies) = std::env::var_os(lanes::PROGRAMS) {
        return Ok(Path::new(&copies).join(name));
    }
    finish(&mut cargo(&["build", "--locked", "--package", name, "--bin", name]))?;
    Ok(target_folder().join("debug").join(name))
}

/// A `PATH` on which this folder comes first.
fn path_with(folder: &Path) -> OsString {
    let usual = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths([folder.into()].into_iter().chain(std::env::split_paths(&usual)))
        .unwrap_or(usual)
}
