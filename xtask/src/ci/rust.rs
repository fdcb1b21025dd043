//! The checks of the Rust code.

use std::ffi::OsStr;
use std::path::Path;

use reglet_tests::tools::{repository_root, require_tool};
use reglet_tests::vulkan::require_vulkan;

use super::{program, target_folder};
use crate::Outcome;
use crate::process::{cargo, command, finish, library_crates, output_of};

/// The examples with a workspace of their own, as a user's crate would have.
const OUTSIDE: [&str; 2] = ["outside-pass", "own-passes"];
const STANDALONE: [&str; 5] =
    ["ir-core", "ir-builder", "ir-validate", "passes-memory", "passes-scalar"];
const WASM: &str = "wasm32-unknown-unknown";

pub fn lint() -> Outcome {
    finish(&mut cargo(&["fmt", "--all", "--check"]))?;
    let clippy = |what: &[&str]| {
        let mut clippy = cargo(&["clippy", "--quiet", "--all-targets", "--all-features"]);
        finish(
            clippy
                .args(what)
                .args(["--", "-D", "warnings"])
                .env("CARGO_TARGET_DIR", target_folder()),
        )
    };
    // Alone, these have the build dependencies that they are later run with, and not a second set.
    let apart = ["example-build-script", "write-vello-shaders"];
    clippy(&["--locked", "--workspace", "--exclude", apart[0], "--exclude", apart[1]])?;
    apart.into_iter().try_for_each(|name| clippy(&["--locked", "--package", name]))?;
    for example in OUTSIDE {
        let manifest = outside(example)?;
        finish(&mut cargo(&["fmt", "--check", &manifest]))?;
        clippy(&[&manifest])?;
    }
    // A feature must build without the others.
    for features in ["", "cli", "spirv", "wgsl", "glsl", "hlsl", "msl"] {
        let mut alone = cargo(&["clippy", "--package=reglet", "--no-default-features"]);
        finish(alone.args(["--features", features, "--", "-D", "warnings"]))?;
    }
    let mut doc = cargo(&["doc", "--no-deps", "--lib", "--all-features"]);
    doc.args(library_crates()?.iter().map(|name| format!("--package={name}")));
    finish(doc.env("RUSTDOCFLAGS", "-D warnings"))
}

/// Gives an outside example the workspace's versions of its dependencies, so that it shares their
/// builds, and gives the argument that chooses it.
fn outside(example: &str) -> std::io::Result<String> {
    let root = repository_root();
    std::fs::copy(root.join("Cargo.lock"), root.join(format!("examples/{example}/Cargo.lock")))?;
    Ok(format!("--manifest-path=examples/{example}/Cargo.toml"))
}

pub fn test() -> Outcome {
    // These hold no tests, and are slow to build.
    let left_out =
        ["example-wgpu-compute", "example-build-script", "write-vello-shaders", "reglet-python"];
    let mut test = cargo(&["test", "--locked", "--workspace", "--no-fail-fast"]);
    finish(test.args(left_out.map(|name| format!("--exclude={name}"))))?;
    // Each criterion case runs once, and fails if its pass changes nothing.
    let mut benches = cargo(&["test", "--locked", "--package=reglet-benches", "--bench=compile"]);
    finish(benches.args(["--features=criterion", "--", "--test"]))
}

pub fn fuzz() -> Outcome {
    finish(command(program("xtask")?).args(["fuzz", "--modules", "500", "--seed", "1"]))
}

pub fn embed() -> Outcome {
    let packages = STANDALONE.map(|name| format!("--package={name}"));
    builds_without(&packages, &["naga", "pyo3", "wgpu", "cc"])?;
    builds_without(&["--package=reglet-python"], &["naga", "clap"])?;
    let light = ["--package=reglet", "--no-default-features", "--features=wgsl,spirv,c"];
    builds_without(&light, &["naga", "clap", "glslang-sys"])?;
    // Its C++ takes minutes, and a build script or another workspace would compile it once more.
    let examples = ["--package=example-build-script", "--package=example-wgpu-compute"];
    builds_without(&examples, &["glslang-sys"])?;
    builds_without(&[outside("outside-pass")?], &["glslang-sys"])?;
    let libraries =
        output_of(command("rustc").args(["--print", "target-libdir", "--target", WASM]))?;
    if Path::new(libraries.trim()).exists() {
        finish(cargo(&["build", "--target", WASM]).args(&packages))?;
    } else {
        println!("NOT CHECKED: the build for {WASM}, which needs `rustup target add {WASM}`");
    }
    finish(&mut cargo(&["run", "--package", "example-kernel-language"]))?;
    finish(&mut cargo(&["run", "--package", "example-build-script"]))?;
    finish(cargo(&["run", &outside("outside-pass")?]).env("CARGO_TARGET_DIR", target_folder()))?;
    own_passes()?;
    if require_vulkan() {
        finish(&mut cargo(&["run", "--package", "example-wgpu-compute"]))?;
        finish(&mut cargo(&["run", "--package", "example-wgpu-compute", "--bin", "reflected"]))?;
    }
    first_command_of_the_readme()
}

/// Fails if the packages that these arguments choose need one of those named.
fn builds_without(chosen: &[impl AsRef<OsStr>], heavy: &[&str]) -> Outcome {
    let tree = output_of(cargo(&["tree", "--edges=normal,build", "--prefix=none"]).args(chosen))?;
    let mut names = tree.lines().filter_map(|line| line.split(' ').next());
    match names.find(|name| heavy.contains(name)) {
        Some(name) => {
            let chosen: Vec<&OsStr> = chosen.iter().map(AsRef::as_ref).collect();
            Err(format!("{chosen:?} must build without {name}").into())
        }
        None => Ok(()),
    }
}

fn own_passes() -> Outcome {
    let manifest = outside("own-passes")?;
    builds_without(&[&manifest], &["naga", "clap"])?;
    finish(cargo(&["test", &manifest]).env("CARGO_TARGET_DIR", target_folder()))?;
    let folder = tempfile::tempdir()?;
    let mut run = cargo(&["run", &manifest, "--"]);
    finish(run.arg(folder.path()).env("CARGO_TARGET_DIR", target_folder()))?;
    validate_spirv(&folder.path().join("saturate.spv"))
}

fn validate_spirv(file: &Path) -> Outcome {
    if require_tool("spirv-val") {
        finish(command("spirv-val").args(["--target-env", "vulkan1.1"]).arg(file))?;
    }
    Ok(())
}

fn first_command_of_the_readme() -> Outcome {
    let readme = std::fs::read_to_string(repository_root().join("README.md"))?;
    let line = readme
        .lines()
        .find_map(|line| line.strip_prefix("cargo "))
        .ok_or("the README has no command")?;
    let mut words: Vec<&str> = line.split('#').next().unwrap_or(line).split_whitespace().collect();
    words
        .pop()
        .filter(|output| output.ends_with(".spv"))
        .ok_or("the README's first command writes no SPIR-V")?;
    let output = target_folder().join("readme.spv");
    finish(cargo(&words).arg(&output))?;
    validate_spirv(&output)
}
