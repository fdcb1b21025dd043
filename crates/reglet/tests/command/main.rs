//! The `reglet` command, run as a user runs it.

mod bad_input;
mod includes;
mod kernels;
mod layout;
mod many_inputs;
mod outputs;
mod reflection;
mod run;
mod saved_files;
mod switches;
mod usage;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const SHADER: &str = "// Größe: café
struct Body { mass: f32, at: vec3f, größe: f32, tag: u32, spin: vec4f, id: u32 }
@group(0) @binding(0) var<storage, read_write> bodies: array<Body>;
@compute @workgroup_size(1) fn main() { bodies[0] = bodies[1]; }
@compute @workgroup_size(1) fn other() { bodies[2].mass = 1; }
";

/// An empty folder to run the command in.
struct Desk(tempfile::TempDir);

struct Ran {
    status: Option<i32>,
    stdout: Vec<u8>,
    stderr: String,
}

impl Desk {
    /// A folder that holds [`SHADER`] as `a.wgsl`.
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("a.wgsl", SHADER);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Spaces part the arguments, and `~` stands for a space within one.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_reglet"));
        command
            .args(line.split_whitespace().map(|word| word.replace('~', " ")))
            .current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn pipe(&self, line: &str, input: &[u8]) -> Ran {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().into()
    }

    fn run(&self, line: &str) -> Ran {
        self.pipe(line, b"")
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let stderr = String::from_utf8(output.stderr).unwrap();
        Self { status: output.status.code(), stdout: output.stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    fn bytes(self) -> Vec<u8> {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    fn text(self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    fn assert_ends(&self, status: i32, saying: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(
            !self.stderr.contains("error[internal]") && !self.stderr.contains('\x1b'),
            "{}",
            self.stderr
        );
        for words in saying {
            assert!(self.stderr.contains(words), "`{words}` is not in:\n{}", self.stderr);
        }
    }
}
