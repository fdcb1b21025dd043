//! Runs SPIR-V compute shaders on Vulkan, exactly as they are.
//!
//! The Vulkan calls are in `runner.c`, which is compiled on first use and then serves job after
//! job over a pipe. It prefers a CPU device (lavapipe), turns on every feature of the device, and
//! leaves robust buffer access off, so that a missing bounds check shows.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::tools;

const RUNNER_SOURCE: &str = include_str!("runner.c");

/// Buffers, and the dispatches that run on them in order.
#[derive(Clone, Debug, Default)]
pub struct Job {
    spirv: Vec<u8>,
    buffers: Vec<Buffer>,
    push_constants: Vec<u8>,
    dispatches: Vec<(String, [u32; 3])>,
}

#[derive(Clone, Debug)]
struct Buffer {
    group: u32,
    binding: u32,
    uniform: bool,
    bytes: Vec<u8>,
}

impl Job {
    /// A job for a module given as the bytes of a `.spv` file.
    pub fn new(spirv: &[u8]) -> Self {
        Self { spirv: spirv.to_vec(), ..Self::default() }
    }

    /// A job for a module given as words.
    pub fn from_words(spirv: &[u32]) -> Self {
        Self { spirv: spirv.iter().flat_map(|w| w.to_le_bytes()).collect(), ..Self::default() }
    }

    /// Binds a storage buffer.
    pub fn storage(mut self, group: u32, binding: u32, bytes: impl Into<Vec<u8>>) -> Self {
        self.buffers.push(Buffer { group, binding, uniform: false, bytes: bytes.into() });
        self
    }

    /// Binds a uniform buffer.
    pub fn uniform(mut self, group: u32, binding: u32, bytes: impl Into<Vec<u8>>) -> Self {
        self.buffers.push(Buffer { group, binding, uniform: true, bytes: bytes.into() });
        self
    }

    /// Sets the push constants of all dispatches.
    pub fn push_constants(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.push_constants = bytes.into();
        self
    }

    /// Adds a dispatch, which sees all that the earlier ones wrote.
    pub fn dispatch(mut self, entry: &str, workgroups: [u32; 3]) -> Self {
        self.dispatches.push((entry.to_owned(), workgroups));
        self
    }

    /// Runs the job, and gives each buffer's final bytes in the order they were bound.
    ///
    /// A driver that crashes or hangs costs only this job: the next one starts a new runner.
    pub fn run(&self) -> Result<Vec<Vec<u8>>, String> {
        static RUNNER: Mutex<Option<Child>> = Mutex::new(None);
        let mut slot = RUNNER.lock().unwrap_or_else(PoisonError::into_inner);
        let mut runner = slot.take().map_or_else(start_runner, Ok)?;
        match self.exchange(&mut runner) {
            Ok(buffers) => {
                *slot = Some(runner);
                Ok(buffers)
            }
            Err(_) => Err(last_words(runner)),
        }
    }

    fn exchange(&self, runner: &mut Child) -> io::Result<Vec<Vec<u8>>> {
        let (Some(input), Some(output)) = (&mut runner.stdin, &mut runner.stdout) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        input.write_all(&self.encode())?;
        let mut receive = |size: usize| {
            let mut bytes = vec![0; size];
            output.read_exact(&mut bytes).map(|()| bytes)
        };
        receive(1)?;
        self.buffers.iter().map(|buffer| receive(buffer.bytes.len())).collect()
    }

    /// The message that `read_job` in `runner.c` reads.
    fn encode(&self) -> Vec<u8> {
        fn words(out: &mut Vec<u8>, words: &[u32]) {
            out.extend(words.iter().flat_map(|word| word.to_ne_bytes()));
        }
        fn blob(out: &mut Vec<u8>, bytes: &[u8]) {
            words(out, &[bytes.len() as u32]);
            out.extend(bytes);
        }
        let mut out = Vec::new();
        words(&mut out, &[self.buffers.len() as u32, self.dispatches.len() as u32]);
        blob(&mut out, &self.spirv);
        blob(&mut out, &self.push_constants);
        for buffer in &self.buffers {
            words(&mut out, &[buffer.group, buffer.binding, buffer.uniform.into()]);
            blob(&mut out, &buffer.bytes);
        }
        for (entry, workgroups) in &self.dispatches {
            words(&mut out, workgroups);
            blob(&mut out, entry.as_bytes());
        }
        out
    }
}

/// Why Vulkan cannot be used here, if it cannot.
pub fn unavailable() -> Option<&'static str> {
    static REASON: OnceLock<Option<String>> = OnceLock::new();
    REASON.get_or_init(|| Job::default().run().err()).as_deref()
}

/// Whether Vulkan can be used. If not, the caller returns early: see [`tools::skip`].
#[must_use]
pub fn require_vulkan() -> bool {
    unavailable().inspect(|reason| tools::skip(reason)).is_none()
}

fn start_runner() -> Result<Child, String> {
    Command::new(build_runner()?)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot start the Vulkan runner: {error}"))
}

fn last_words(runner: Child) -> String {
    match runner.wait_with_output() {
        Ok(end) => {
            let message = String::from_utf8_lossy(&end.stderr);
            format!("the Vulkan runner ended ({}): {}", end.status, message.trim())
        }
        Err(error) => format!("the Vulkan runner is lost: {error}"),
    }
}

/// Compiles the runner beside the running program, once for each version of its source.
fn build_runner() -> Result<PathBuf, String> {
    let failed = |error: io::Error| format!("cannot build the Vulkan runner with `cc`: {error}");
    let mut version = DefaultHasher::new();
    RUNNER_SOURCE.hash(&mut version);
    let name = format!("vulkan-runner-{:016x}", version.finish());
    let program = std::env::current_exe().map_err(failed)?.with_file_name(name);
    if program.exists() {
        return Ok(program);
    }
    let work = tempfile::tempdir_in(program.with_file_name("")).map_err(failed)?;
    std::fs::write(work.path().join("runner.c"), RUNNER_SOURCE).map_err(failed)?;
    let compiled = Command::new("cc")
        .args(["-std=c11", "-O1", "runner.c", "-o", "runner", "-lvulkan"])
        .current_dir(work.path())
        .output()
        .map_err(failed)?;
    if !compiled.status.success() {
        let message = String::from_utf8_lossy(&compiled.stderr);
        return Err(format!("cannot build the Vulkan runner (needs libvulkan-dev): {message}"));
    }
    std::fs::rename(work.path().join("runner"), &program).map_err(failed)?;
    Ok(program)
}
