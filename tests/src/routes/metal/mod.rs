//! MSL as C++: clang++ checks it against the headers in `include/`, and the CPU runs its kernels.
//!
//! Signed overflow, division by zero and an index out of bounds are undefined in MSL, and here stop
//! the run.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;

use ir_core::Binding;
use reglet::run::Call;
use tempfile::TempDir;

use super::{Buffers, Fault, Shader, first_error, whole_words};
use crate::tools::{build_once, filter};

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!($name))),*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "dispatch.c",
    "include/functions.h",
    "include/invocation.h",
    "include/matrices.h",
    "include/metal_stdlib",
    "include/rays.h",
    "include/simd/simd.h",
    "include/textures.h",
    "include/threads.h",
    "include/vectors.h"
];

/// `half` is a number as any other, a literal is a `float`, and properties stand for swizzles.
const CLANG: &str = "clang++ -std=c++17 -O0 -w -nostdinc -fno-exceptions -fdeclspec -fsigned-char \
    -march=native -ffp-contract=off -cl-single-precision-constant -Xclang -fnative-half-type \
    -Xclang -fnative-half-arguments-and-returns -fsanitize-trap=all \
    -fsanitize=signed-integer-overflow,integer-divide-by-zero,array-bounds,float-cast-overflow";

/// As in `invocation.h`.
const BUFFER_SLOTS: usize = 31;
const THREADGROUP_SLOTS: usize = 32;

/// What a kernel needs from the host, beside its own resources.
#[derive(Clone, Debug, Default)]
pub struct HostInputs {
    pub sizes_slot: u32,
    /// The buffer whose size each word at that slot holds.
    pub sizes: Vec<Option<Binding>>,
    /// The bytes of each threadgroup parameter.
    pub threadgroup_memory: Vec<u32>,
}

/// Compiles source for a version of MSL, in a folder that has the headers and `dispatch.o`.
fn clang(version: (u8, u8), source: &str, options: &[&str]) -> Result<(), String> {
    let version = format!("-D__METAL_VERSION__={}{}0", version.0, version.1);
    let common: Vec<&str> = CLANG.split_whitespace().chain([&*version, "-Iinclude"]).collect();
    let header = ["-x", "c++-header", "include/metal_stdlib", "-o", "metal.pch"];
    let header = [&common[..], &header, &["-fpch-instantiate-templates"]];
    let steps: [&[&str]; 2] = [&header.concat(), &["clang", "-O1", "-c", "dispatch.c"]];
    let mut command = Command::new(common[0]);
    command.current_dir(build_once("metal", SOURCES, &steps)?).args(&common[1..]);
    command.args(["-include-pch", "metal.pch"]);
    command.args(options).args(["-x", "c++", "-"]);
    filter(&mut command, source.as_bytes()).map(drop).map_err(|said| first_error(&said))
}

/// The shader with the two changes that C++ needs.
fn as_cpp(shader: &Shader) -> String {
    let line = |line: &str| match line.strip_suffix("[1];") {
        // This is how naga spells a runtime-sized array, whose indices the sanitizer must let pass.
        Some(start) if start.starts_with("typedef ") => format!("{start}[1 << 20];\n"),
        // Overloads that differ only in their address space would be the same function.
        _ => line.replace("threadgroup A *", "volatile A *") + "\n",
    };
    shader.text().lines().map(line).collect()
}

pub fn check(shader: &Shader) -> Result<(), String> {
    clang(shader.version, &as_cpp(shader), &["-fsyntax-only"])
}

/// Kernels, compiled.
pub struct Program<'s> {
    shaders: &'s [&'s Shader],
    folder: TempDir,
}

impl<'s> Program<'s> {
    pub fn build(shaders: &'s [&'s Shader]) -> Result<Self, String> {
        let (mut source, mut table) = (String::new(), String::new());
        for (index, shader) in shaders.iter().enumerate() {
            let (text, call) = (as_cpp(shader), call_of_kernel(shader)?);
            _ = writeln!(source, "namespace shader{index} {{\n#line 1\n{text}\n}}");
            _ = writeln!(table, "[] {{ auto &it = *reglet_invocation; shader{index}::{call}; }},");
        }
        _ = writeln!(source, "void (*const reglet_kernels[])(void) = {{\n{table}}};");
        let program = Self { shaders, folder: tempfile::tempdir().map_err(|e| e.to_string())? };
        let version = shaders.iter().map(|shader| shader.version).min().unwrap_or_default();
        let path = program.path();
        clang(version, &source, &["-nostdlib++", "dispatch.o", "-o", &path.to_string_lossy()])?;
        Ok(program)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("kernels")
    }

    pub fn run(&self, kernel: u32, call: &Call) -> Result<Buffers, Fault> {
        let shader = self.shaders[kernel as usize];
        let slot_of = |memory: &reglet::run::Memory| Some(shader.slot(memory.bindings[0])?[1]);
        let mut slots = vec![Vec::new(); BUFFER_SLOTS];
        for memory in &call.memories {
            slot_of(memory).inspect(|&slot| slots[slot as usize] = whole_words(&memory.bytes));
        }
        for binding in &shader.metal.sizes {
            let memory = call.memories.iter().find(|memory| Some(memory.bindings[0]) == *binding);
            let size = memory.map_or(0, |memory| memory.bytes.len().next_multiple_of(4) as u32);
            slots[shader.metal.sizes_slot as usize].extend(size.to_ne_bytes());
        }
        let mut shared = shader.metal.threadgroup_memory.clone();
        shared.resize(THREADGROUP_SLOTS, 0);
        let sizes: Vec<u32> = slots.iter().map(|bytes| bytes.len() as u32).collect();
        let head = [&[kernel], &shader.workgroup_size[..], &call.size, &sizes, &shared].concat();
        let head: Vec<u8> = head.into_iter().flat_map(u32::to_ne_bytes).collect();
        let job = [head, slots.concat()].concat();
        let after = filter(&mut Command::new(self.path()), &job).map_err(Fault::Stopped)?;
        let final_bytes = |memory: &reglet::run::Memory| match slot_of(memory) {
            Some(slot) => {
                let start = sizes[..slot as usize].iter().sum::<u32>() as usize;
                after[start..start + memory.bytes.len()].to_vec()
            }
            None => memory.bytes.clone(),
        };
        Ok(call.memories.iter().map(final_bytes).collect())
    }
}

/// C++ cannot see attributes, so the arguments follow from the text of the kernel's parameters.
fn call_of_kernel(shader: &Shader) -> Result<String, String> {
    let signature = shader.text().split_once(&format!("kernel void {}(", shader.entry));
    let parameters = signature.and_then(|(_, rest)| rest.split_once(") {"));
    let (parameters, _) = parameters.ok_or_else(|| format!("no kernel is `{}`", shader.entry))?;
    let (mut arguments, mut shared) = (Vec::new(), 0..);
    for parameter in parameters.split(',').filter(|it| !it.trim().is_empty()) {
        let attribute = parameter.split_once("[[").and_then(|(_, rest)| rest.split_once("]]"));
        arguments.push(match attribute.map(|(attribute, _)| attribute) {
            None => {
                format!("metal::Bound{{it.threadgroup_memory[{}]}}", shared.next().unwrap_or(0))
            }
            Some("stage_in") => "{}".into(),
            Some("thread_index_in_threadgroup") => "it.index".into(),
            Some("thread_index_in_simdgroup") => "it.index % SIMD_WIDTH".into(),
            Some("simdgroup_index_in_threadgroup") => "it.index / SIMD_WIDTH".into(),
            Some("threads_per_simdgroup") => "SIMD_WIDTH".into(),
            Some("simdgroups_per_threadgroup") => {
                format!("({} - 1) / SIMD_WIDTH + 1", shader.workgroup_size.iter().product::<u32>())
            }
            Some(attribute) => match attribute.strip_prefix("buffer") {
                Some(slot) => format!("metal::Bound{{it.buffers[{slot}]}}"),
                None => format!("metal::as_vector(it.{attribute})"),
            },
        });
    }
    Ok(format!("{}({})", shader.entry, arguments.join(", ")))
}
