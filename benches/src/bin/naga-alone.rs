//! The baseline as a command.

use std::path::PathBuf;

use clap::Parser;
use reglet_benches::naga_alone::{Checks, convert};

/// Converts a shader with naga alone.
#[derive(Parser)]
struct Arguments {
    input: PathBuf,
    #[arg(short)]
    output: PathBuf,
    #[arg(long, value_enum, default_value = "unchecked")]
    bounds: Checks,
}

fn main() -> std::process::ExitCode {
    let Arguments { input, output, bounds } = Arguments::parse();
    reglet_benches::exit_code(convert(&input, &output, bounds))
}
