//! Runs SPIR-V shaders on Vulkan, exactly as they are.
//!
//! The Vulkan calls are in a C program, which is compiled on first use and then serves job after
//! job over a pipe. It prefers a CPU device (lavapipe), turns on every feature of the device, and
//! leaves robust buffer access off, so that a missing bounds check shows.

mod texels;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

pub use self::texels::{Format, Texels};
use crate::tools;

const RUNNER_SOURCES: [(&str, &str); 4] = [
    ("job.h", include_str!("job.h")),
    ("runner.c", include_str!("runner.c")),
    ("images.c", include_str!("images.c")),
    ("draw.c", include_str!("draw.c")),
];

/// Buffers and images, the dispatches that run on them in order, and perhaps a draw after those.
#[derive(Clone, Debug, Default)]
pub struct Job {
    spirv: Vec<u8>,
    buffers: Vec<Buffer>,
    push_constants: Vec<u8>,
    dispatches: Vec<(String, [u32; 3])>,
    draw: Draw,
}

#[derive(Clone, Debug, Default)]
struct Draw {
    vertex_spirv: Vec<u8>,
    vertices: Range<u32>,
    instances: Range<u32>,
}

#[derive(Clone, Copy, Debug)]
enum Role {
    Storage,
    Uniform,
    Texture,
    StorageTexture,
    Address,
    Color,
    Depth,
    Attribute,
}

#[derive(Clone, Debug)]
struct Buffer {
    group: u32,
    binding: u32,
    role: Role,
    texels: Texels,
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

    fn with(mut self, role: Role, place: [u32; 2], texels: Texels, bytes: Vec<u8>) -> Self {
        self.buffers.push(Buffer { group: place[0], binding: place[1], role, texels, bytes });
        self
    }

    /// Binds a storage buffer.
    pub fn storage(self, group: u32, binding: u32, bytes: impl Into<Vec<u8>>) -> Self {
        self.with(Role::Storage, [group, binding], Texels::default(), bytes.into())
    }

    /// Binds a storage buffer of eight bytes: the device address of the buffer that was added last.
    pub fn address(self, group: u32, binding: u32) -> Self {
        self.with(Role::Address, [group, binding], Texels::default(), vec![0; 8])
    }

    /// Binds a uniform buffer.
    pub fn uniform(self, group: u32, binding: u32, bytes: impl Into<Vec<u8>>) -> Self {
        self.with(Role::Uniform, [group, binding], Texels::default(), bytes.into())
    }

    /// Binds a texture and its sampler, of which a shader may declare either or both.
    pub fn texture(self, group: u32, binding: u32, texels: Texels, bytes: Vec<u8>) -> Self {
        self.with(Role::Texture, [group, binding], texels, bytes)
    }

    /// Binds a storage texture.
    pub fn storage_texture(self, group: u32, binding: u32, texels: Texels, bytes: Vec<u8>) -> Self {
        self.with(Role::StorageTexture, [group, binding], texels, bytes)
    }

    /// Adds a target to draw on: the next colour location, or a depth that every fragment passes.
    pub fn target(self, texels: Texels, bytes: Vec<u8>) -> Self {
        let role = if texels.format == Format::Depth32 { Role::Depth } else { Role::Color };
        self.with(role, [0, 0], texels, bytes)
    }

    /// Gives each vertex four floats at a location.
    pub fn attribute(self, location: u32, bytes: Vec<u8>) -> Self {
        self.with(Role::Attribute, [0, location], Texels::default(), bytes)
    }

    /// Draws a list of triangles. The job's module is the fragment shader; both are named `main`.
    pub fn draw(self, vertex_spirv: &[u8], vertices: Range<u32>, instances: Range<u32>) -> Self {
        Self { draw: Draw { vertex_spirv: vertex_spirv.to_vec(), vertices, instances }, ..self }
    }

    /// Sets the push constants of all shaders.
    pub fn push_constants(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.push_constants = bytes.into();
        self
    }

    /// Adds a dispatch, which sees all that the earlier ones wrote.
    pub fn dispatch(mut self, entry: &str, workgroups: [u32; 3]) -> Self {
        self.dispatches.push((entry.to_owned(), workgroups));
        self
    }

    /// Runs the job, and gives the final bytes of each buffer and image in the order they were added.
    ///
    /// A driver that crashes or hangs costs only this job: the next one starts a new runner.
    pub fn run(&self) -> Result<Vec<Vec<u8>>, String> {
        self.run_with(None)
    }

    /// As [`Self::run`], on the driver that has this manifest.
    pub fn run_on(&self, driver: &Path) -> Result<Vec<Vec<u8>>, String> {
        self.run_with(Some(driver.into()))
    }

    fn run_with(&self, driver: Option<PathBuf>) -> Result<Vec<Vec<u8>>, String> {
        static RUNNERS: Mutex<BTreeMap<Option<PathBuf>, Child>> = Mutex::new(BTreeMap::new());
        let mut runners = RUNNERS.lock().unwrap_or_else(PoisonError::into_inner);
        let mut runner = runners.remove(&driver).map_or_else(|| start_runner(&driver), Ok)?;
        match self.exchange(&mut runner) {
            Ok(buffers) => {
                runners.insert(driver, runner);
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
            words(&mut out, &[buffer.group, buffer.binding, buffer.role as u32]);
            words(&mut out, &buffer.texels.words());
            blob(&mut out, &buffer.bytes);
        }
        for (entry, workgroups) in &self.dispatches {
            words(&mut out, workgroups);
            blob(&mut out, entry.as_bytes());
        }
        for range in [&self.draw.vertices, &self.draw.instances] {
            words(&mut out, &[range.start, range.len() as u32]);
        }
        blob(&mut out, &self.draw.vertex_spirv);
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

fn start_runner(driver: &Option<PathBuf>) -> Result<Child, String> {
    let compile =
        ["cc", "-std=c11", "-O1", "runner.c", "images.c", "draw.c", "-orunner", "-lvulkan"];
    let folder = tools::build_once("vulkan-runner", &RUNNER_SOURCES, &[&compile])
        .map_err(|error| format!("the Vulkan runner needs libvulkan-dev: {error}"))?;
    Command::new(folder.join("runner"))
        .envs(driver.iter().map(|manifest| ("VK_ICD_FILENAMES", manifest)))
        // lavapipe's subgroups are then the interpreter's, of 8, on any processor.
        .env("LP_NATIVE_VECTOR_WIDTH", "256")
        // Each shader runs once, so LLVM's optimiser would cost far more than it gains.
        .envs(driver.iter().map(|_| ("GALLIVM_PERF", "nopt")))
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
