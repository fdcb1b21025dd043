//! `cargo xtask ci`: every test and check, in stages that also run alone.

mod install;
mod python;
mod rust;
mod shared;

use std::ffi::OsString;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, ValueEnum};

use crate::Outcome;
use crate::process::{cargo, command, finish, target_folder};

#[derive(Args)]
pub struct Arguments {
    /// The stages to run; by default all
    stages: Vec<Stage>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Stage {
    /// rustfmt, clippy, the crates' docs and the list of their API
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
    if arguments.stages.is_empty() { run_all() } else { run_in_turn(&arguments.stages) }
}

/// Runs the stages in two lanes, as each spends much of its time on one core or waiting. The second
/// lane's output is shown when it ends.
fn run_all() -> Outcome {
    let mut log = tempfile::tempfile()?;
    let mut second = command(std::env::current_exe()?);
    second.args(["ci", "python", "fuzz", "shared", "pip"]);
    let mut second = second.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    let first = run_in_turn(&[Stage::Lint, Stage::Test, Stage::Embed, Stage::Install]);
    let status = second.wait()?;
    log.rewind()?;
    std::io::copy(&mut log, &mut std::io::stdout())?;
    first.and(if status.success() { Ok(()) } else { Err("a stage above failed".into()) })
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
            Stage::Install => install::crates(),
            Stage::Pip => install::python(),
        };
        let verdict = if outcome.is_ok() { "passed" } else { "FAILED" };
        println!("== {stage:?} {verdict} in {} s", start.elapsed().as_secs());
        failures.extend(outcome.err().map(|error| format!("{stage:?}: {error}")));
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

/// Builds a package's program, and gives its path. A release build would take longer than it saves.
fn program(name: &str) -> Result<PathBuf, Box<dyn std::error::Error>> {
    finish(&mut cargo(&["build", "--locked", "--package", name, "--bin", name]))?;
    // The other lane's `cargo install` moves the built file away, so this lane runs a copy.
    let folder = target_folder().join("ci");
    std::fs::create_dir_all(&folder)?;
    std::fs::copy(target_folder().join("debug").join(name), folder.join(name))?;
    Ok(folder.join(name))
}

/// A `PATH` on which this folder comes first.
fn path_with(folder: &Path) -> OsString {
    let usual = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths([folder.into()].into_iter().chain(std::env::split_paths(&usual)))
        .unwrap_or(usual)
}
