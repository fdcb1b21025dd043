//! Tint, Chrome's WGSL compiler, as the judge of what a browser accepts.

use std::process::Command;

use crate::tools::{find_tool, require_tool};

fn command() -> String {
    std::env::var("REGLET_TINT").unwrap_or_else(|_| "tint".into())
}

/// Whether Tint, or the stand-in that `REGLET_TINT` names, is there. If not, the caller returns early.
#[must_use]
pub fn require_tint() -> bool {
    require_tool(&command())
}

/// Why Tint cannot run here, if it cannot.
pub fn unavailable() -> Option<&'static str> {
    find_tool(&command()).is_none().then_some("`tint` is not on PATH")
}

/// What Tint says of a shader.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is valid.
    Accepted,
    /// It is invalid, for this reason.
    Refused(String),
    /// Tint crashed.
    None,
}

/// Has Tint check a shader.
///
/// # Panics
/// If Tint cannot be started.
pub fn judge(wgsl: &str) -> Verdict {
    let file = tempfile::Builder::new().suffix(".wgsl").tempfile().expect("a temporary file");
    std::fs::write(&file, wgsl).expect("a temporary file can be written");
    let run = Command::new(command()).args(["--format", "wgsl"]).arg(file.path()).output();
    let run = run.expect("Tint can be started");
    let said = String::from_utf8_lossy(&run.stderr);
    let error = said.find(" error: ").map_or(&*said, |at| &said[at + 1..]);
    match run.status.code() {
        Some(0) => Verdict::Accepted,
        Some(1) => Verdict::Refused(error.lines().take(3).collect::<Vec<_>>().join("\n")),
        _ => Verdict::None,
    }
}
