//! Outside programs and data that some tests need.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The path of the program `name`, if it is on `PATH`.
pub fn find_tool(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(name)).find(|path| path.is_file())
}

/// Whether the program `name` is on `PATH`. If not, the caller returns early: see [`skip`].
#[must_use]
pub fn require_tool(name: &str) -> bool {
    let found = find_tool(name).is_some();
    if !found {
        skip(&format!("`{name}` is not on PATH"));
    }
    found
}

/// Says that the running test checks nothing, and why.
///
/// # Panics
/// When `CI` is `true`: there, a missing tool is a failure.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(env::var("CI").as_deref() != Ok("true"), "{test} cannot run: {reason}");
    // The test harness hides `eprintln!` of a passing test, but not the stream itself.
    let _ = writeln!(std::io::stderr(), "\nSKIPPED {test}: {reason}");
}

/// The root of the repository.
pub fn repository_root() -> &'static Path {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    tests.parent().unwrap_or(tests)
}

/// The files at any depth under a folder that have one of these extensions, sorted.
pub fn files_under(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_path_buf()]);
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|e| e.path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|own| extensions.iter().any(|&e| own == e)) {
                files.push(path);
            }
        }
    }
    files.sort();
    files
}
