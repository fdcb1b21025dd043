//! Reglet beside naga alone and `spirv-opt -O`, from WGSL to SPIR-V.

use std::fs;
use std::path::Path;
use std::process::Command;

use reglet::OptLevel::{O0, O1, O2};

use crate::Result;
use crate::measure::{Meter, consume, least_costs, milliseconds};
use crate::shader::{Shader, instructions_in_functions};
use crate::table::Table;

/// The instructions in function bodies, relative to naga's.
pub fn size(shaders: &[Shader]) -> Result<Table> {
    let folder = tempfile::tempdir()?;
    let (plain, optimised) = (folder.path().join("naga.spv"), folder.path().join("optimised.spv"));
    let mut rows = Vec::new();
    for shader in shaders {
        let naga = shader.compile_with_naga()?;
        fs::write(&plain, &naga)?;
        run(&mut spirv_opt(&plain, &optimised))?;
        let others =
            [shader.compile(O0)?, shader.compile(O1)?, shader.compile(O2)?, fs::read(&optimised)?];
        let baseline = instructions_in_functions(&naga);
        let ratios = others.map(|spirv| instructions_in_functions(&spirv) as f64 / baseline as f64);
        rows.push((shader.name.as_str(), baseline.to_string(), ratios.to_vec()));
    }
    let headings = ["shader", "naga", "-O0", "-O1", "-O2", "spirv-opt -O"];
    let mut table =
        Table::new("SPIR-V instructions in functions, relative to naga alone", &headings);
    table.ratio_rows(&rows);
    Ok(table)
}

/// The cost of the library call at each level, relative to naga's.
pub fn cost(
    shaders: &[Shader],
    what: &str,
    unit: &str,
    meter: Meter,
    rounds: usize,
) -> Result<Table> {
    let mut rows = Vec::new();
    for shader in shaders {
        let at = |level| move || consume(shader.compile(level));
        let mut alone = || consume(shader.compile_with_naga());
        let [naga, ours @ ..] =
            least_costs(meter, rounds, [&mut alone, &mut at(O0), &mut at(O1), &mut at(O2)])?;
        rows.push((
            shader.name.as_str(),
            format!("{naga:.2}"),
            ours.map(|cost| cost / naga).to_vec(),
        ));
    }
    let headings = ["shader", &format!("naga, {unit}"), "-O0", "-O1", "-O2"];
    let mut table =
        Table::new(format!("{what} of the library call, relative to naga alone"), &headings);
    table.ratio_rows(&rows);
    Ok(table)
}

/// The time of each command from its start to its exit. `programs` holds `reglet` and `naga-alone`.
pub fn commands(shaders: &[Shader], programs: &Path, rounds: usize) -> Result<Table> {
    let folder = tempfile::tempdir()?;
    let (plain, output) = (folder.path().join("naga.spv"), folder.path().join("output.spv"));
    let mut rows = Vec::new();
    for shader in shaders {
        let bounds = format!("--bounds={}", shader.checks.bounds());
        let mut alone = || {
            let mut command = Command::new(programs.join("naga-alone"));
            run(command.arg(&bounds).arg(&shader.path).arg("-o").arg(&plain))
        };
        let at = |level: &str| {
            let mut command = Command::new(programs.join("reglet"));
            command.args(["compile", level, &bounds]).arg(&shader.path).arg("-o").arg(&output);
            move || run(&mut command)
        };
        let [naga, o0, o2] =
            least_costs(milliseconds, rounds, [&mut alone, &mut at("-O0"), &mut at("-O2")])?;
        let mut optimise = || run(&mut spirv_opt(&plain, &output));
        let [optimiser] = least_costs(milliseconds, rounds.div_ceil(10), [&mut optimise])?;
        rows.push((
            shader.name.as_str(),
            format!("{naga:.2}"),
            vec![o0 / naga, o2 / naga, (naga + optimiser) / naga],
        ));
    }
    let headings = ["shader", "naga, ms", "-O0", "-O2", "naga, then spirv-opt -O"];
    let mut table = Table::new("Time of the command, relative to naga alone", &headings);
    table.ratio_rows(&rows);
    Ok(table)
}

fn spirv_opt(input: &Path, output: &Path) -> Command {
    let mut command = Command::new("spirv-opt");
    command.arg("-O").arg(input).arg("-o").arg(output);
    command
}

fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} ended with {status}").into()) }
}
