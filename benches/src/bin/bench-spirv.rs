//! Measures `reglet compile` beside `spirv-opt -Os`, from SPIR-V to SPIR-V.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use reglet_benches::measure::{least_costs, milliseconds};
use reglet_benches::shader::instructions_in_functions;
use reglet_benches::table::{Table, ratio};
use reglet_benches::{Result, exit_code};

/// Prints the size and the time of each module, relative to `spirv-opt -Os --strip-debug`.
#[derive(Parser)]
struct Arguments {
    /// A folder of `.spv` files
    #[arg(long, value_name = "DIR")]
    files: PathBuf,
    /// How often each time is taken
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

fn finish(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    let message = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        Ok(())
    } else {
        Err(message.lines().next().unwrap_or_default().into())
    }
}

/// The bytes, the instructions and the time, each of Reglet and of `spirv-opt`.
fn compare(input: &Path, folder: &Path, rounds: usize) -> Result<[[f64; 2]; 3]> {
    let outputs = ["reglet.spv", "spirv-opt.spv"].map(|name| folder.join(name));
    let mut reglet = Command::new(std::env::current_exe()?.with_file_name("reglet"));
    reglet.arg("compile").arg(input).arg("-o").arg(&outputs[0]);
    let mut spirv_opt = Command::new("spirv-opt");
    spirv_opt
        .args(["-Os", "--strip-debug", "--scalar-block-layout"])
        .arg(input)
        .arg("-o")
        .arg(&outputs[1]);
    let times = least_costs(
        milliseconds,
        rounds,
        [&mut || finish(&mut reglet), &mut || finish(&mut spirv_opt)],
    )?;
    let (ours, theirs) = (fs::read(&outputs[0])?, fs::read(&outputs[1])?);
    let both = |size: fn(&[u8]) -> usize| [size(&ours) as f64, size(&theirs) as f64];
    Ok([both(<[u8]>::len), both(instructions_in_functions), times])
}

fn run(arguments: &Arguments) -> Result<()> {
    let listing = fs::read_dir(&arguments.files)
        .map_err(|error| format!("{}: {error}", arguments.files.display()))?;
    let mut inputs = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    inputs.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    inputs.sort();
    let (folder, mut rows, mut sums) = (tempfile::tempdir()?, Vec::new(), [[0.0; 2]; 3]);
    for input in &inputs {
        let name = input.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        match compare(input, folder.path(), arguments.rounds.into()) {
            Ok(pairs) => {
                let ratios = pairs.map(|[ours, theirs]| ours / theirs);
                rows.push((name, pairs[0][1].to_string(), ratios.to_vec()));
                let each = sums.as_flattened_mut().iter_mut().zip(pairs.as_flattened());
                each.for_each(|(sum, figure)| *sum += figure);
            }
            Err(error) => eprintln!("left out: {name}: {error}"),
        }
    }
    if rows.is_empty() {
        return Err(
            format!("{} holds no `.spv` file that both take", arguments.files.display()).into()
        );
    }
    let headings = ["module", "spirv-opt, bytes", "bytes", "instructions", "time"];
    let mut table = Table::new("SPIR-V to SPIR-V, relative to spirv-opt -Os", &headings);
    table.ratio_rows(&rows);
    let median = |column: usize| {
        let mut ratios: Vec<f64> = rows.iter().map(|row| row.2[column]).collect();
        ratios.sort_by(f64::total_cmp);
        ratio(ratios[ratios.len() / 2])
    };
    table.row("median", std::iter::once(String::new()).chain((0..3).map(median)));
    let of_sums = sums.map(|[ours, theirs]| ratio(ours / theirs));
    table.row("all together", std::iter::once(sums[0][1].to_string()).chain(of_sums));
    println!("{table}");
    Ok(())
}

fn main() -> std::process::ExitCode {
    exit_code(run(&Arguments::parse()))
}
