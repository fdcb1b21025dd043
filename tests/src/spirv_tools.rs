//! glslang and SPIRV-Tools, as functions from bytes to bytes.

use std::fs;
use std::process::Command;

/// Runs `program` on a file named `input_name`, and gives what it writes with `-o`, if asked to.
fn run(
    program: &str,
    options: &[&str],
    input_name: &str,
    input: &[u8],
    writes: bool,
) -> Result<Vec<u8>, String> {
    let attempt = || {
        let folder = tempfile::tempdir()?;
        let (source, result) = (folder.path().join(input_name), folder.path().join("out.spv"));
        fs::write(&source, input)?;
        let mut command = Command::new(program);
        command.args(options).arg(source);
        if writes {
            command.arg("-o").arg(&result);
        }
        let output = command.output()?;
        if !output.status.success() {
            let said = [output.stdout, output.stderr].concat();
            return Err(std::io::Error::other(String::from_utf8_lossy(&said)));
        }
        if writes { fs::read(result) } else { Ok(Vec::new()) }
    };
    attempt().map_err(|error| format!("{program}: {error}"))
}

/// Compiles GLSL of a stage (`comp`, `vert`, `frag`) for an environment such as `vulkan1.1`.
pub fn glslang(source: &str, stage: &str, environment: &str) -> Result<Vec<u8>, String> {
    let options = ["--target-env", environment];
    run("glslangValidator", &options, &format!("in.{stage}"), source.as_bytes(), true)
}

/// As [`glslang`], with the source and its lines in the module.
pub fn glslang_with_lines(source: &str, stage: &str, environment: &str) -> Result<Vec<u8>, String> {
    let options = ["-g", "--target-env", environment];
    run("glslangValidator", &options, &format!("in.{stage}"), source.as_bytes(), true)
}

/// Checks GLSL of a stage by the rules of its own `#version`, and not of Vulkan.
pub fn glslang_check(source: &str, stage: &str) -> Result<(), String> {
    run("glslangValidator", &[], &format!("in.{stage}"), source.as_bytes(), false).map(drop)
}

/// Compiles one entry point of HLSL for Vulkan: a register becomes a binding, and a space a set.
pub fn glslang_hlsl(source: &str, stage: &str, entry: &str) -> Result<Vec<u8>, String> {
    let options = ["-D", "--target-env", "vulkan1.1", "-S", stage, "-e", entry];
    run("glslangValidator", &options, "in.hlsl", source.as_bytes(), true)
}

/// Assembles SPIR-V text as version 1.3.
pub fn assemble(text: &str) -> Result<Vec<u8>, String> {
    run("spirv-as", &["--target-env", "vulkan1.1"], "in.spvasm", text.as_bytes(), true)
}

/// What `spirv-opt -O` makes of a module, whatever its block layout.
pub fn optimize(module: &[u8]) -> Result<Vec<u8>, String> {
    run("spirv-opt", &["-O", "--skip-validation"], "in.spv", module, true)
}

/// Checks a module for Vulkan 1.3, with no optional block layout.
pub fn validate(module: &[u8]) -> Result<(), String> {
    run("spirv-val", &["--target-env", "vulkan1.3"], "in.spv", module, false).map(drop)
}

/// A module as text.
pub fn disassemble(module: &[u8]) -> Result<String, String> {
    run("spirv-dis", &[], "in.spv", module, true).map(|text| String::from_utf8_lossy(&text).into())
}
