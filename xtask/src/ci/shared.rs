//! The checks that come with the shared test data, which lives beside the repository.

use std::path::Path;
use std::process::Command;

use reglet_tests::filetest::check_round_trip;
use reglet_tests::spirv_tools;
use reglet_tests::tools::{files_under, find_tool, repository_root, require_tool, skip};
use reglet_tests::vulkan::require_vulkan;

use super::python::{Environment, PACKAGE};
use super::{path_with, program};
use crate::Outcome;
use crate::process::{command, finish};

/// Names a folder that holds a current `spirv-val`, which is stricter than Debian's.
const CURRENT_TOOLS: &str = "REGLET_CURRENT_SPIRV_TOOLS";

pub fn check() -> Outcome {
    let shared = repository_root().join("../shared");
    if !shared.exists() {
        println!("NOT CHECKED: there is no shared test data at {}", shared.display());
        return Ok(());
    }
    if ["python3", "spirv-val", "spirv-as", "glslangValidator"].into_iter().all(require_tool) {
        let template = |path: &Path, task: &str| {
            format!("'{}' {task} {{input}} -o {{output}}", path.display())
        };
        let reglet = template(&program("reglet")?, "compile");
        let xtask = program("xtask")?;
        let naga = template(&xtask, "naga");
        finish(command(&xtask).args(["interpret", "cases"]).arg(shared.join("cases")))?;
        finish(
            command(&xtask)
                .args(["interpret", "corpus", "--levels=2", "--fuel=300000"])
                .arg(shared.join("corpus")),
        )?;
        corpus(&shared.join("corpus"), &reglet, &naga)?;
        if require_vulkan() {
            cases(&shared.join("cases"), &reglet, &naga)?;
            cases_of_faults(&shared, &reglet)?;
        }
    }
    let Some(environment) = Environment::get()? else { return Ok(()) };
    stencils(&shared.join("stencils"), environment)?;
    faults(&shared.join("faults"), environment)
}

fn cases_of_faults(shared: &Path, reglet: &str) -> Outcome {
    println!(
        "the cases of known faults, directly and through WGSL, GLSL and HLSL, and read as GLSL:"
    );
    // glslang gives the length of an HLSL buffer in words.
    let routes: [(&str, &[&str]); 5] = [
        ("", &[]),
        ("", &["--read-glsl"]),
        ("", &["--via", "wgsl"]),
        ("", &["--via", "glsl"]),
        ("--bounds unchecked", &["--via", "hlsl"]),
    ];
    routes.into_iter().try_for_each(|(flags, route)| {
        let mut check = script(&shared.join("cases"), &format!("{reglet} {flags}"));
        finish(check.arg("--cases").arg(shared.join("faults/cases")).args(route))
    })
}

fn faults(folder: &Path, environment: &Environment) -> Outcome {
    let mut files = vec!["test_python_defaults.py", "test_models.py"];
    if ["spirv-opt", "glslangValidator"].into_iter().all(require_tool) && require_vulkan() {
        files.extend(["test_defaults.py", "test_spirv.py"]);
        match find_tool("tint") {
            Some(_) => files.push("test_wgsl.py"),
            None => println!("NOT CHECKED: test_wgsl.py, which takes no stand-in for `tint`"),
        }
    }
    let (scratch, mut pytest) = (tempfile::tempdir()?, environment.python());
    pytest.args(["-m", "pytest", "-q", "-p", "no:cacheprovider"]);
    pytest.args(files.into_iter().map(|name| folder.join(name))).current_dir(scratch.path());
    finish(pytest.env("REGLET", program("reglet")?).env("XDG_CACHE_HOME", scratch.path()))
}

fn script(folder: &Path, compiler: &str) -> Command {
    let mut python = command("python3");
    python.arg("-B").arg(folder.join("check.py")).args(["--compiler", compiler]);
    python
}

fn corpus(folder: &Path, reglet: &str, naga: &str) -> Outcome {
    println!("the corpus, then Vello's shaders:");
    finish(script(folder, reglet).args(["--reference", naga]))?;
    let vello = tempfile::tempdir()?;
    crate::bench::write_vello_shaders(vello.path())?;
    finish(script(folder, reglet).args(["--reference", naga, "--files"]).arg(vello.path()))?;
    let files = files_under(folder, &["wgsl", "spvasm"]);
    for path in &files {
        through_text(path).map_err(|error| format!("{}: {error}", path.display()))?;
    }
    println!("{} corpus files print as .rir and parse back", files.len());
    Ok(())
}

fn through_text(path: &Path) -> Outcome {
    let text = std::fs::read_to_string(path)?;
    let source = match reglet::Language::from_path(path) {
        Some(language) => reglet::Source::new("corpus", language, text.as_bytes())?,
        None => {
            reglet::Source::new("corpus", reglet::Language::Spirv, &spirv_tools::assemble(&text)?)?
        }
    };
    Ok(check_round_trip(&source.read()?)?)
}

fn cases(folder: &Path, reglet: &str, naga: &str) -> Outcome {
    const STRICT: [&str; 2] = ["--no-padded-stores", "--no-table-copies"];
    const VIA_WGSL: [&str; 2] = ["--via", "wgsl"];
    for set in [folder.to_path_buf(), folder.join("beyond-naga")] {
        let run = |compiler: &str| {
            let mut check = script(folder, compiler);
            check.arg("--cases").arg(&set);
            check
        };
        println!(
            "{} at each level, verified, through WGSL, and with a current spirv-val:",
            set.display()
        );
        for level in ["-O0", "-O1", "-O2"] {
            finish(run(&format!("{reglet} {level} --verify")).args(STRICT))?;
        }
        finish(run(reglet).args(VIA_WGSL))?;
        match std::env::var_os(CURRENT_TOOLS) {
            Some(tools) => finish(run(reglet).args(STRICT).env("PATH", path_with(tools.as_ref())))?,
            None => skip(&format!("{CURRENT_TOOLS} names no folder with a current spirv-val")),
        }
    }
    println!("the layout cases, with naga alone reading our WGSL:");
    let names = std::fs::read_dir(folder)?.flatten().map(|entry| entry.file_name());
    let is_layout =
        |name: &str| ["pad-", "stride-", "layout-"].iter().any(|kind| name.starts_with(kind));
    let names = names.filter(|name| name.to_str().is_some_and(is_layout));
    finish(script(folder, reglet).args(VIA_WGSL).args(["--reader", naga]).args(names))
}

fn stencils(folder: &Path, environment: &Environment) -> Outcome {
    finish(environment.pip_install().arg("-r").arg(folder.join("requirements.txt")))?;
    let sanitizer = repository_root().join(PACKAGE).join("tests/sanitized.py");
    let scratch = tempfile::tempdir()?;
    for wrapper in [None, Some(&sanitizer)] {
        println!("stencils{}:", if wrapper.is_some() { ", under the sanitizers" } else { "" });
        let compare = |script: &str| {
            let mut python = environment.python();
            python.args(wrapper).arg(folder.join(script)).args([
                "--backends",
                "reglet",
                "--check-only",
            ]);
            python.current_dir(scratch.path());
            python
        };
        for set in ["workloads", "corners", "disputed", "model_shapes"] {
            let workloads = folder.join(format!("gt4py_{set}.py"));
            finish(compare("compare.py").arg("--workloads").arg(workloads))?;
        }
        finish(&mut compare("compare_pystencils.py"))?;
    }
    println!("the timed stencils and kernels as CUDA, on the stand-in for a GPU:");
    for (script, backend) in [("compare.py", "reglet:cuda"), ("compare_pystencils.py", "reglet")] {
        let mut cuda = environment.python();
        cuda.arg(&sanitizer).arg(sanitizer.with_file_name("cuda_stand_in.py"));
        cuda.arg(folder.join(script)).args(["--backends", backend, "--check-only"]);
        finish(cuda.current_dir(scratch.path()))?;
    }
    Ok(())
}
