//! Installing as a user would: from git, and away from the checkout.

use std::path::Path;

use reglet_tests::tools::{repository_root, require_tool};

use super::python::{Environment, PACKAGE, QUICK_BUILD};
use super::target_folder;
use crate::Outcome;
use crate::process::{cargo, command, finish};

pub fn the_command() -> Outcome {
    from_git(install_command)
}

pub fn python() -> Outcome {
    Environment::get()?
        .map_or(Ok(()), |environment| from_git(|url, away| install_python(environment, url, away)))
}

/// Calls `install` with the repository's URL and an empty folder.
fn from_git(install: impl FnOnce(&str, &Path) -> Outcome) -> Outcome {
    if !require_tool("git") {
        return Ok(());
    }
    let url = format!("file://{}", repository_root().canonicalize()?.display());
    install(&url, tempfile::tempdir()?.path())
}

fn install_command(url: &str, away: &Path) -> Outcome {
    let mut install = cargo(&["install", "--debug", "--locked", "--git", url, "reglet", "--root"]);
    // Sharing the folder saves building the dependencies again.
    finish(install.arg(away).env("CARGO_TARGET_DIR", target_folder()).current_dir(away))?;
    std::fs::copy(
        repository_root().join("examples/shaders/lights.wgsl"),
        away.join("lights.wgsl"),
    )?;
    let mut reglet = command(away.join("bin/reglet"));
    finish(reglet.args(["compile", "lights.wgsl", "-o", "lights.spv"]).current_dir(away))?;
    if require_tool("spirv-val") {
        finish(command("spirv-val").arg(away.join("lights.spv")))?;
    }
    Ok(())
}

fn install_python(environment: &Environment, url: &str, away: &Path) -> Outcome {
    let (site, mut pip) = (away.join("site"), environment.pip_install());
    pip.args(["--no-deps", "--target"]).arg(&site).arg(format!("git+{url}#subdirectory={PACKAGE}"));
    pip.env("MATURIN_PEP517_ARGS", QUICK_BUILD);
    // Cargo would take this clone's crates for the checkout's, and each would replace the other's.
    finish(pip.env("CARGO_TARGET_DIR", target_folder().join("pip")).current_dir(away))?;
    let run = |arguments: &[&str]| {
        let mut python = environment.python();
        finish(
            python
                .args(arguments)
                .env("PYTHONPATH", &site)
                .env("XDG_CACHE_HOME", away)
                .current_dir(away),
        )
    };
    run(&["-c", "import os, reglet; assert reglet.__file__.startswith(os.environ['PYTHONPATH'])"])?;
    std::fs::copy(
        repository_root().join("examples/gt4py_diffusion.py"),
        away.join("diffusion.py"),
    )?;
    run(&["diffusion.py"])
}
