//! The baseline as a command.

use std::path::PathBuf;

use clap::Parser;

/// Converts a shader with naga alone.
#[derive(Parser)]
struct Arguments {
    input: PathBuf,
    #[arg(short)]
    output: PathBuf,
}

fn main() -> std::process::ExitCode {
    let Arguments { input, output } = Arguments::parse();
    reglet_benches::exit_code(reglet_benches::naga_alone::convert(&input, &output))
}
