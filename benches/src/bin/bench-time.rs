//! Measures the size of Reglet's SPIR-V and the time that it takes.

use clap::{Parser, ValueEnum};
use reglet_benches::measure::thread_milliseconds;
use reglet_benches::shader::Selection;
use reglet_benches::{Result, comparison, exit_code, growth, steps};

/// Timers and cold caches decide a time below this many milliseconds.
const NEGLIGIBLE: f64 = 0.1;

/// Prints tables of size and time.
#[derive(Parser)]
struct Arguments {
    #[arg(required = true)]
    tables: Vec<Table>,
    #[command(flatten)]
    selection: Selection,
    /// How often each time is taken
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    Size,
    Time,
    Commands,
    Steps,
    Growth,
}

fn run(arguments: &Arguments) -> Result<()> {
    let (shaders, rounds) = (arguments.selection.load()?, usize::from(arguments.rounds));
    for table in &arguments.tables {
        let table = match table {
            Table::Size => comparison::size(&shaders)?,
            Table::Time => comparison::cost(&shaders, "Time", "ms", thread_milliseconds, rounds)?,
            Table::Commands => comparison::commands(
                &shaders,
                &std::env::current_exe()?.with_file_name(""),
                rounds,
            )?,
            Table::Steps => steps::table(&shaders, rounds)?,
            Table::Growth => growth::Method {
                what: "Time of each pass",
                meter: thread_milliseconds,
                rounds,
                small_copies: growth::FACTOR,
                negligible: NEGLIGIBLE,
            }
            .table()?,
        };
        println!("{table}");
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    exit_code(run(&Arguments::parse()))
}
