//! Outside programs and data that some tests need.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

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

/// A path among the tools that `.ci/install-tools` installs.
pub fn installed(path: &str) -> PathBuf {
    repository_root().join("target/tools").join(path)
}

/// What a command writes when it is given this input. If it fails, the error has what it said.
pub fn filter(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().to_owned();
    let mut run = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        io::Seek::rewind(&mut file)?;
        command.stdin(Stdio::from(file)).output()
    };
    let ended = run().map_err(|error| format!("cannot run {}: {error}", program.display()))?;
    if ended.status.success() {
        return Ok(ended.stdout);
    }
    let said = String::from_utf8_lossy(&ended.stderr);
    Err(format!("{} ended ({})\n{}", program.display(), ended.status, said.trim()))
}

/// A folder beside the running program in which these commands have run on these files. They run
/// once for each version of both.
pub fn build_once(
    name: &str,
    sources: &[(&str, &str)],
    commands: &[&[&str]],
) -> Result<PathBuf, String> {
    let failed = |error: io::Error| format!("cannot build `{name}`: {error}");
    let mut version = DefaultHasher::new();
    (sources, commands).hash(&mut version);
    let own = env::current_exe().map_err(failed)?;
    let folder = own.with_file_name(format!("{name}-{:016x}", version.finish()));
    std::fs::create_dir_all(&folder).map_err(failed)?;
    // Other threads and processes wait here.
    let lock = std::fs::File::create(folder.join("lock")).map_err(failed)?;
    lock.lock().map_err(failed)?;
    if folder.join("done").exists() {
        return Ok(folder);
    }
    for (path, text) in sources.iter().map(|(path, text)| (folder.join(path), text)) {
        std::fs::create_dir_all(path.with_file_name("")).map_err(failed)?;
        std::fs::write(path, text).map_err(failed)?;
    }
    for words in commands {
        filter(Command::new(words[0]).args(&words[1..]).current_dir(&folder), &[])?;
    }
    std::fs::write(folder.join("done"), "").map_err(failed)?;
    Ok(folder)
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
