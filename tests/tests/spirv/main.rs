//! SPIR-V input, from the bytes of a file to what a Vulkan driver makes of Reglet's output.

mod bad_input;
mod control_flow;
mod decorations;
mod faithful;
mod freezing;
mod guarantees;
mod matrices;
mod meaning;
mod other_targets;
mod stages;
mod vulkan_kernels;

use std::path::PathBuf;

use reglet::{Language, Options, Source, Target};
use reglet_tests::tools::{files_under, repository_root, require_tool};
use reglet_tests::vulkan::require_vulkan;
use reglet_tests::{glsl_layouts, spirv_tools};

fn has_tools() -> bool {
    glsl_layouts::TOOLS.into_iter().chain(["spirv-as"]).all(require_tool)
}

/// The shaders beside this file that have one of these extensions.
fn shaders(extensions: &[&str]) -> Vec<PathBuf> {
    let found = files_under(&repository_root().join("tests/tests/spirv/shaders"), extensions);
    assert!(!found.is_empty());
    found
}

/// A shader as SPIR-V; GLSL is compiled for this environment.
fn binary(path: &std::path::Path, environment: &str) -> Vec<u8> {
    let text = std::fs::read_to_string(path).unwrap();
    let made = match path.extension().unwrap().to_str().unwrap() {
        "spvasm" => spirv_tools::assemble(&text),
        stage => spirv_tools::glslang(&text, stage, environment),
    };
    made.unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn compile(language: Language, bytes: &[u8], target: Target) -> reglet::Output {
    let source = Source::new("input", language, bytes).unwrap();
    reglet::compile(&source, target, &Options::default())
        .unwrap_or_else(|error| panic!("{target}: {error}"))
}

#[test]
fn generated_layouts_keep_their_bytes() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    for seed in 0..12 {
        if let Err(failure) = glsl_layouts::check(seed) {
            panic!("seed {seed}: {failure}\n{}", glsl_layouts::source(seed));
        }
    }
}
