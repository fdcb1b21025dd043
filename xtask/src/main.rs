//! Development tasks: `cargo xtask` lists them.

mod bench;
mod ci;
mod fuzz;
mod interpret;
mod layouts;
mod operations;
mod process;
mod stencils;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use reglet_benches::naga_alone::{self, Checks};
use reglet_tests::filetest::{self, Mode};

/// Why a task failed, ready to show.
type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Reglet's development tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Cli {
    #[command(subcommand)]
    task: Option<Task>,
}

#[derive(Subcommand)]
enum Task {
    /// Run every test and check
    Ci(ci::Arguments),
    /// Measure size, time and memory beside naga alone and `spirv-opt -O`
    Bench(bench::Arguments),
    /// Check generated stencil or record kernels: after each pass, as C, or on Vulkan
    FuzzStencils(stencils::Arguments),
    /// Put generated modules through every pass, and compare what they do
    Fuzz(fuzz::Fuzz),
    /// Run every operation by every route, and compare it with the interpreter
    Operations(operations::Arguments),
    /// Shrink a module for as long as it shows a fault
    Reduce(fuzz::Reduce),
    /// Run the interpreter, or --verify, on a folder of shaders
    #[command(subcommand)]
    Interpret(interpret::Interpret),
    /// Check generated GLSL buffer layouts against a Vulkan driver
    Layouts(layouts::Arguments),
    /// Convert a shader with naga alone, the baseline of checks and benchmarks
    Naga {
        input: PathBuf,
        /// A `.spv` or `.wgsl` file
        #[arg(short)]
        output: PathBuf,
    },
    /// Write the shaders of the Vello renderers to a folder
    Vello { folder: PathBuf },
    /// Rewrite the expected output of file tests
    Bless {
        /// Only those whose path holds this text
        #[arg(default_value = "")]
        filter: String,
    },
}

fn run(task: Task) -> Outcome {
    match task {
        Task::Ci(arguments) => ci::run(&arguments),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Fuzz(arguments) => arguments.run(),
        Task::Operations(arguments) => operations::run(&arguments),
        Task::Reduce(arguments) => arguments.run(),
        Task::Interpret(task) => task.run(),
        Task::FuzzStencils(arguments) => stencils::run(&arguments),
        Task::Layouts(arguments) => layouts::run(&arguments),
        Task::Naga { input, output } => naga_alone::convert(&input, &output, Checks::Unchecked),
        Task::Vello { folder } => bench::write_vello_shaders(&folder),
        Task::Bless { filter } => {
            println!("{} file tests are up to date", filetest::run_all(&filter, Mode::Bless)?);
            Ok(())
        }
    }
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().task {
        Some(task) => run(task),
        None => Cli::command().print_help().map_err(Into::into),
    };
    if let Err(error) = &outcome {
        eprintln!("{error}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}
