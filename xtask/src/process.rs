//! Running other programs, from the repository's root.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use reglet_tests::tools::repository_root;

use crate::Outcome;

pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(repository_root());
    // `cargo run` describes this package in these. Build scripts that watch them would run again
    // each time that a build alternates between here and a shell.
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
        command.env_remove(name);
    }
    command
}

pub fn cargo(arguments: &[&str]) -> Command {
    let mut command = command(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.arg("--quiet").args(arguments);
    command
}

pub fn target_folder() -> PathBuf {
    repository_root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// The names of the crates that are published.
pub fn library_crates() -> std::io::Result<Vec<String>> {
    let entries = std::fs::read_dir(repository_root().join("crates"))?;
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>()?;
    names.retain(|name| name != "reglet-python");
    names.sort();
    Ok(names)
}

/// Runs a command to its end, which must be a success.
pub fn finish(command: &mut Command) -> Outcome {
    let status = command.status().map_err(|error| cannot_run(command, &error))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} ended with {status}").into()) }
}

/// What a successful command writes to standard output.
pub fn output_of(command: &mut Command) -> Result<String, String> {
    let output =
        command.stderr(Stdio::inherit()).output().map_err(|error| cannot_run(command, &error))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(format!("{command:?} ended with {}", output.status)),
    }
}

fn cannot_run(command: &Command, error: &std::io::Error) -> String {
    format!("cannot run {}: {error}", command.get_program().display())
}
