//! All stages, in two lanes, as each spends much of its time on one core or waiting.
//!
//! Each lane builds in a target folder of its own. Cargo locks a folder only while it builds, so in a
//! shared one a lane could replace the libraries that the other's tests are being run against.

use std::io::Seek;
use std::path::Path;

use clap::ValueEnum;

use super::{Stage, program};
use crate::Outcome;
use crate::process::{command, target_folder};

/// Names a folder with copies of `reglet` and `xtask`. Cargo replaces and moves the built files
/// while the other lane may be running them.
pub const PROGRAMS: &str = "REGLET_CI_PROGRAMS";

/// The stages that remake the Python environment must share a lane.
fn lane_of(stage: Stage) -> usize {
    match stage {
        Stage::Lint | Stage::Test | Stage::Embed | Stage::Install => 0,
        Stage::Python | Stage::Fuzz | Stage::Shared | Stage::Pip => 1,
    }
}

/// Shows each stage's output as it ends, and that of failed stages last, where readers look.
pub fn run_all() -> Outcome {
    let programs = target_folder().join("ci");
    std::fs::create_dir_all(&programs)?;
    for name in ["xtask", "reglet"] {
        std::fs::copy(program(name)?, programs.join(name))?;
    }
    let folders = [target_folder(), target_folder().join("second-lane")];
    let run_lane = |lane: usize| {
        let stages = Stage::value_variants().iter().filter(|&&stage| lane_of(stage) == lane);
        let run =
            |&stage: &Stage| Some((stage, run_apart(stage, &programs, &folders[lane]).err()?));
        stages.filter_map(run).collect::<Vec<_>>()
    };
    let failures = std::thread::scope(|scope| {
        let second = scope.spawn(|| run_lane(1));
        let first = run_lane(0);
        [first, second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))].concat()
    });
    let (stages, outputs): (Vec<Stage>, String) = failures.into_iter().unzip();
    print!("{outputs}");
    if stages.is_empty() { Ok(()) } else { Err(format!("these stages FAILED: {stages:?}").into()) }
}

/// Runs a stage in a process of its own. The error is all that it wrote.
fn run_apart(stage: Stage, programs: &Path, target: &Path) -> Result<(), String> {
    let run = || -> std::io::Result<(bool, String)> {
        let mut log = tempfile::tempfile()?;
        let mut xtask = command(programs.join("xtask"));
        xtask.args(["ci", &format!("{stage:?}").to_lowercase()]).env(PROGRAMS, programs);
        xtask.env("CARGO_TARGET_DIR", target);
        let status = xtask.stdout(log.try_clone()?).stderr(log.try_clone()?).status()?;
        let mut output = Vec::new();
        log.rewind()?;
        std::io::copy(&mut log, &mut output)?;
        Ok((status.success(), String::from_utf8_lossy(&output).into()))
    };
    let (has_passed, output) = run().map_err(|error| format!("cannot run {stage:?}: {error}\n"))?;
    if !has_passed {
        println!("\n== {stage:?} FAILED; its output comes last");
        return Err(output);
    }
    print!("{output}");
    Ok(())
}
