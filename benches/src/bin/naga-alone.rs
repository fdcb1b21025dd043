//! The baseline as a command.

// Through the library it would link glslang and the C++ runtime, and take longer to start.
#[path = "../naga_alone.rs"]
#[expect(dead_code)]
mod naga_alone;

use std::path::PathBuf;

use clap::Parser;
use naga_alone::{Checks, convert};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Converts a shader with naga alone.
#[derive(Parser)]
struct Arguments {
    input: PathBuf,
    #[arg(short)]
    output: PathBuf,
    #[arg(long, value_enum, default_value = "unchecked")]
    bounds: Checks,
}

fn main() -> Result<()> {
    let Arguments { input, output, bounds } = Arguments::parse();
    convert(&input, &output, bounds)
}
