//! The checks of the Rust code.

use reglet_tests::tools::{repository_root, require_tool};
use reglet_tests::vulkan::require_vulkan;

use super::{program, target_folder};
use crate::Outcome;
use crate::process::{cargo, command, finish, library_crates, output_of};

/// A crate with a workspace of its own, as a user's would have.
const OUTSIDE_PASS: &str = "--manifest-path=examples/outside-pass/Cargo.toml";
const STANDALONE: [&str; 5] =
    ["ir-core", "ir-builder", "ir-validate", "passes-memory", "passes-scalar"];
const WASM: &str = "wasm32-unknown-unknown";

pub fn lint() -> Outcome {
    finish(&mut cargo(&["fmt", "--all", "--check"]))?;
    finish(&mut cargo(&["fmt", "--check", OUTSIDE_PASS]))?;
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
    pin_outside_pass()?;
    clippy(&[OUTSIDE_PASS])?;
    let mut doc = cargo(&["doc", "--no-deps", "--lib", "--all-features"]);
    doc.args(library_crates()?.iter().map(|name| format!("--package={name}")));
    finish(doc.env("RUSTDOCFLAGS", "-D warnings"))
}

/// With the workspace's versions of its dependencies, it shares their builds.
fn pin_outside_pass() -> Outcome {
    let root = repository_root();
    std::fs::copy(root.join("Cargo.lock"), root.join("examples/outside-pass/Cargo.lock"))?;
    Ok(())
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
    let tree =
        output_of(cargo(&["tree", "--edges=normal,build", "--prefix=none"]).args(&packages))?;
    let is_heavy =
        |line: &&str| ["naga ", "pyo3 ", "wgpu ", "cc "].iter().any(|name| line.starts_with(name));
    if let Some(heavy) = tree.lines().find(is_heavy) {
        return Err(format!("the crates that must stand alone depend on {heavy}").into());
    }
    let libraries =
        output_of(command("rustc").args(["--print", "target-libdir", "--target", WASM]))?;
    if std::path::Path::new(libraries.trim()).exists() {
        finish(cargo(&["build", "--target", WASM]).args(&packages))?;
    } else {
        println!("NOT CHECKED: the build for {WASM}, which needs `rustup target add {WASM}`");
    }
    finish(&mut cargo(&["run", "--package", "example-kernel-language"]))?;
    finish(&mut cargo(&["run", "--package", "example-build-script"]))?;
    pin_outside_pass()?;
    finish(cargo(&["run", OUTSIDE_PASS]).env("CARGO_TARGET_DIR", target_folder()))?;
    if require_vulkan() {
        finish(&mut cargo(&["run", "--package", "example-wgpu-compute"]))?;
    }
    first_command_of_the_readme()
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
    if require_tool("spirv-val") {
        finish(command("spirv-val").args(["--target-env", "vulkan1.1"]).arg(output))?;
    }
    Ok(())
}
