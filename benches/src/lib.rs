//! Reglet's shader benchmarks, which `cargo xtask bench` runs, and the baseline that they measure against.

pub mod comparison;
pub mod growth;
pub mod measure;
pub mod naga_alone;
pub mod scaled;
pub mod shader;
pub mod steps;
pub mod table;

/// A result whose error is ready to show.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Shows the error of a failed program, and gives its exit status.
pub fn exit_code(outcome: Result<()>) -> std::process::ExitCode {
    outcome
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(std::process::ExitCode::FAILURE, |()| std::process::ExitCode::SUCCESS)
}
