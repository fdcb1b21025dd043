//! Builds emitted C with GCC or clang, and calls its kernels in a process of their own.

use std::fs::{self, File};
use std::process::Command;

use emit_c::Options;
use ir_core::Module;
use tempfile::TempDir;

use super::Given;

/// One call of a kernel.
pub struct NativeCall<'a> {
    /// The kernel's place among the module's.
    pub kernel: usize,
    /// How many threads OpenMP may use.
    pub threads: usize,
    /// Scalars and pointers.
    pub args: Vec<Given>,
    /// What the pointers lead to.
    pub buffers: &'a [Vec<u8>],
}

/// The kernels of one module, compiled.
pub struct Program {
    folder: TempDir,
    /// What the compiler said, such as which loops it vectorised if asked.
    pub messages: String,
}

/// The flags that stop a program at its first stray access or undefined operation.
pub const SANITIZE: &[&str] =
    &["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all", "-O1"];

/// Stands first among the flags to have clang build the program, which then has one thread.
pub const CLANG: &str = "clang";

impl Program {
    /// Compiles a lowered module with the flags that users get, and then `extra`.
    pub fn build(module: &Module, options: &Options, extra: &[&str]) -> Result<Self, String> {
        let output = emit_c::emit(module, options).map_err(|error| error.to_string())?;
        let symbols: Vec<&str> =
            output.kernels.iter().map(|kernel| kernel.call_symbol.as_str()).collect();
        let driver = include_str!("driver.c").replace("KERNELS", &symbols.join(", "));
        Self::from_source(&(output.source + &driver), options, extra)
    }

    /// Compiles a whole program. Flags that begin with [`CLANG`] are for that compiler.
    pub fn from_source(source: &str, options: &Options, extra: &[&str]) -> Result<Self, String> {
        let folder = TempDir::new().map_err(|error| error.to_string())?;
        fs::write(folder.path().join("kernels.c"), source).map_err(|error| error.to_string())?;
        let (name, own_flags, extra) = match extra {
            [CLANG, rest @ ..] => {
                ("clang", &["-Wno-parentheses-equality", "-fopenmp-simd", "-fno-openmp"][..], rest)
            }
            _ => ("gcc", emit_c::gcc_flags(), extra),
        };
        let mut gcc = Command::new(name);
        gcc.current_dir(&folder).args(options.compiler_flags()).args(own_flags).args(extra);
        gcc.args(["-Werror", "kernels.c", "-o", "kernels", "-lgomp"]).args(options.libraries());
        let built = gcc.output().map_err(|error| format!("{name} does not start: {error}"))?;
        let messages = String::from_utf8_lossy(&built.stderr).into_owned();
        if built.status.success() {
            Ok(Self { folder, messages })
        } else {
            Err(format!("{name} fails:\n{messages}"))
        }
    }

    /// The command that runs the program.
    pub fn command(&self) -> Command {
        let mut command = Command::new(self.folder.path().join("kernels"));
        // Threads that spin would starve a busy machine, and leak checks need ptrace.
        command
            .env("OMP_WAIT_POLICY", "passive")
            .env("ASAN_OPTIONS", "detect_leaks=0:allocator_may_return_null=1");
        command
    }

    /// Makes the calls, and gives for each the buffers afterwards, or how the process ended.
    pub fn run(&self, calls: &[NativeCall<'_>]) -> Vec<Result<Vec<Vec<u8>>, String>> {
        let mut outcomes = Vec::new();
        while outcomes.len() < calls.len() {
            let waiting = &calls[outcomes.len()..];
            let (stdout, ending) =
                self.exchange(waiting).unwrap_or_else(|error| (Vec::new(), error.to_string()));
            let mut rest = &stdout[..];
            for call in waiting {
                let buffers = call
                    .buffers
                    .iter()
                    .map(|bytes| rest.split_off(..bytes.len()).map(<[u8]>::to_vec));
                outcomes.push(buffers.collect::<Option<_>>().ok_or_else(|| ending.clone()));
                if outcomes.last().is_some_and(Result::is_err) {
                    break;
                }
            }
        }
        outcomes
    }

    fn exchange(&self, calls: &[NativeCall<'_>]) -> std::io::Result<(Vec<u8>, String)> {
        let path = self.folder.path().join("calls");
        fs::write(&path, calls.iter().flat_map(encode).collect::<Vec<u8>>())?;
        let output = self.command().stdin(File::open(path)?).output()?;
        let report: Vec<_> =
            String::from_utf8_lossy(&output.stderr).lines().take(5).map(String::from).collect();
        Ok((
            output.stdout,
            format!("the program ends with {}\n{}", output.status, report.join("\n")),
        ))
    }
}

fn encode(call: &NativeCall<'_>) -> Vec<u8> {
    let word = |number: usize| (number as u64).to_le_bytes();
    let mut bytes = [call.kernel, call.threads, call.buffers.len()].map(word).concat();
    for buffer in call.buffers {
        bytes.extend(word(buffer.len()).iter().chain(buffer));
    }
    bytes.extend(word(call.args.len()));
    for arg in &call.args {
        bytes.extend(match *arg {
            Given::Scalar(bits) => [word(0), bits.to_le_bytes()].concat(),
            Given::Pointer(buffer) | Given::Field(buffer, ..) => [word(1), word(buffer)].concat(),
        });
    }
    bytes
}
