//! Builds and runs the benchmarks, which live in `benches/` so that their dependencies stay there.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Args, ValueEnum};
use reglet_benches::naga_alone::Checks;
use reglet_tests::tools::repository_root;

use crate::Outcome;
use crate::process::{cargo, finish};

#[derive(Args)]
pub struct Arguments {
    /// What to measure; by default everything but `spirv`, `criterion` and `stencils`
    parts: Vec<Part>,
    /// A folder of WGSL shaders to measure in place of Vello's, or of `.spv` files for `spirv`
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,
    /// Leave out shaders with fewer naga expressions than this
    #[arg(long, default_value_t = 500)]
    min_expressions: usize,
    /// What both sides do about an index out of bounds; by default each setting in turn
    #[arg(long, value_enum)]
    bounds: Option<Checks>,
    /// Each time is the least of this many runs
    #[arg(long, default_value_t = 20)]
    rounds: u16,
    /// Arguments for criterion or for the stencil benchmark
    #[arg(last = true)]
    rest: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// SPIR-V instructions, beside naga alone and `spirv-opt -O`
    Size,
    /// Time of the library call from WGSL to SPIR-V
    Time,
    /// Time of the commands, `spirv-opt -O` among them
    Commands,
    /// Peak heap memory
    Memory,
    /// Time of reading, each pass, export and writing
    Steps,
    /// Each pass's time and memory with ten times the input
    Growth,
    /// Run time of compute shaders through wgpu
    Gpu,
    /// Size and time from SPIR-V to SPIR-V beside `spirv-opt -Os`, on the `.spv` in `--files`
    Spirv,
    /// Compare with the last run, or with a saved baseline
    Criterion,
    /// Stencils beside GT4Py's own backends; needs the Python package installed
    Stencils,
}

const SHADER_PARTS: &[Part] =
    &[Part::Size, Part::Time, Part::Commands, Part::Memory, Part::Steps, Part::Growth, Part::Gpu];

pub fn run(arguments: &Arguments) -> Outcome {
    let parts = if arguments.parts.is_empty() { SHADER_PARTS } else { &arguments.parts };
    let scratch = tempfile::tempdir()?;
    let files = std::path::absolute(arguments.files.as_deref().unwrap_or(scratch.path()))?;
    if arguments.files.is_none()
        && parts.iter().any(|part| !matches!(part, Part::Gpu | Part::Spirv | Part::Stencils))
    {
        write_vello_shaders(&files)?;
    }
    let settings = arguments.bounds.as_ref().map_or(Checks::value_variants(), std::slice::from_ref);
    for &part in parts {
        if matches!(part, Part::Size | Part::Time | Part::Commands | Part::Memory | Part::Steps) {
            for &checks in settings {
                println!("With bounds `{}` on both sides:\n", checks.bounds());
                measure(part, &files, checks, arguments)?;
            }
        } else {
            measure(part, &files, Checks::Unchecked, arguments)?;
        }
    }
    Ok(())
}

fn measure(part: Part, files: &Path, checks: Checks, arguments: &Arguments) -> Outcome {
    let table = part.to_possible_value().map(|value| value.get_name().to_owned());
    let tabulate = |program: &str| {
        let mut command =
            cargo(&["run", "--release", "--package", "reglet-benches", "--bin", program, "--"]);
        command
            .args(&table)
            .arg("--files")
            .arg(files)
            .arg(format!("--bounds={}", checks.bounds()))
            .arg(format!("--min-expressions={}", arguments.min_expressions));
        command
    };
    let time = || finish(tabulate("bench-time").arg(format!("--rounds={}", arguments.rounds)));
    match part {
        Part::Size | Part::Time | Part::Steps => time(),
        Part::Commands => {
            finish(&mut cargo(&[
                "build",
                "--release",
                "--package",
                "reglet",
                "--package",
                "reglet-benches",
            ]))?;
            time()
        }
        Part::Spirv => {
            finish(&mut cargo(&["build", "--release", "--package", "reglet"]))?;
            let mut command =
                cargo(&["run", "--release", "--package=reglet-benches", "--bin=bench-spirv", "--"]);
            finish(command.arg("--files").arg(files).arg(format!("--rounds={}", arguments.rounds)))
        }
        Part::Memory => finish(&mut tabulate("bench-memory")),
        Part::Growth => time().and_then(|()| finish(&mut tabulate("bench-memory"))),
        // The shaders' speed does not depend on how the host program is built.
        Part::Gpu => finish(&mut cargo(&[
            "run",
            "--package",
            "reglet-benches",
            "--features",
            "gpu",
            "--bin",
            "bench-gpu",
        ])),
        Part::Criterion => {
            let mut command = cargo(&[
                "bench",
                "--package=reglet-benches",
                "--features=criterion",
                "--bench=compile",
                "--",
            ]);
            finish(command.args(&arguments.rest).env("REGLET_BENCH_FILES", files))
        }
        Part::Stencils => {
            let python = std::env::var_os("PYTHON").unwrap_or_else(|| "python3".into());
            finish(
                Command::new(python)
                    .arg(repository_root().join("benches/stencils/run.py"))
                    .args(&arguments.rest),
            )
        }
    }
}

pub fn write_vello_shaders(folder: &Path) -> Outcome {
    finish(
        cargo(&["run", "--package", "write-vello-shaders", "--"]).arg(std::path::absolute(folder)?),
    )
}
