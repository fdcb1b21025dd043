//! The Python package, built as a wheel and tested in an environment of its own.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use reglet_tests::stencils::{Campaign, Kind};
use reglet_tests::tools::{files_under, repository_root, skip};

use super::target_folder;
use crate::Outcome;
use crate::process::{command, finish};

pub const PACKAGE: &str = "crates/reglet-python";

/// For maturin. A release build would take longer than it saves.
pub const QUICK_BUILD: &str = "--profile=dev";

/// A virtual environment with the package and what its tests need.
pub struct Environment {
    folder: PathBuf,
}

impl Environment {
    /// The environment, made on first use, or none if there is no Python that GT4Py runs on.
    pub fn get() -> Result<Option<&'static Self>, Box<dyn Error>> {
        static MADE: OnceLock<Result<Option<Environment>, String>> = OnceLock::new();
        let made = MADE.get_or_init(|| Self::make().map_err(|error| error.to_string()));
        Ok(made.as_ref().map_err(String::clone)?.as_ref())
    }

    fn make() -> Result<Option<Self>, Box<dyn Error>> {
        let Some(mut python) = find_python() else {
            skip("there is no Python 3.12 or later; name one with PYTHON");
            return Ok(None);
        };
        let made = Self { folder: target_folder().join("python") };
        finish(python.args(["-m", "venv"]).arg(&made.folder))?;
        finish(made.pip_install().arg("maturin"))?;
        let wheels = tempfile::tempdir()?;
        let mut maturin = made.module("maturin");
        maturin.args(["build", "--quiet", "--manifest-path", &format!("{PACKAGE}/Cargo.toml")]);
        finish(maturin.arg(QUICK_BUILD).arg("--out").arg(wheels.path()))?;
        let wheel = files_under(wheels.path(), &["whl"]).pop().ok_or("maturin wrote no wheel")?;
        finish(made.pip_install().args(["--force-reinstall", "--no-deps"]).arg(&wheel))?;
        finish(made.pip_install().arg(format!("{}[test]", wheel.display())))?;
        Ok(Some(made))
    }

    pub fn python(&self) -> Command {
        let programs = self.folder.join("bin");
        let mut python = command(programs.join("python"));
        python.env("PATH", super::path_with(&programs)).env("VIRTUAL_ENV", &self.folder);
        // The shared test data may be read-only, and is in any case not ours to write in.
        python.env("PYTHONPYCACHEPREFIX", self.folder.join("bytecode"));
        python
    }

    fn module(&self, name: &str) -> Command {
        let mut python = self.python();
        python.args(["-m", name]);
        python
    }

    pub fn pip_install(&self) -> Command {
        let mut pip = self.module("pip");
        pip.args(["install", "--quiet", "--no-compile", "--disable-pip-version-check"]);
        pip
    }
}

fn find_python() -> Option<Command> {
    let named = std::env::var("PYTHON").ok();
    let candidate = |name: &str| {
        let mut python = command(name);
        // A pyenv shim runs only the versions that this names.
        if let Some(version) = name.strip_prefix("python").filter(|version| version.contains('.')) {
            python.env("PYENV_VERSION", version);
        }
        python
    };
    let is_new_enough = |name: &&str| {
        let probe = candidate(name)
            .args(["-c", "import sys; sys.exit(sys.version_info < (3, 12))"])
            .output();
        probe.is_ok_and(|probe| probe.status.success())
    };
    named
        .as_deref()
        .into_iter()
        .chain(["python3.12", "python3.13", "python3"])
        .find(is_new_enough)
        .map(candidate)
}

pub fn check() -> Outcome {
    let Some(environment) = Environment::get()? else { return Ok(()) };
    finish(environment.module("ruff").args(["format", "--check", "."]))?;
    finish(environment.module("ruff").args(["check", "."]))?;
    let package = repository_root().join(PACKAGE);
    finish(environment.module("mypy").current_dir(&package))?;
    finish(environment.module("pytest").arg("-q").current_dir(&package))?;
    // Here and not with the Rust tests, since NVRTC comes as a Python package.
    let python = environment.folder.join("bin/python");
    match Campaign::new(Kind::Stencils).for_cuda(20..28, false, Some(&python)).first() {
        Some(failure) => Err(format!("CUDA, seed {}: {}", failure.seed, failure.cause).into()),
        None => Ok(()),
    }
}
