//! Measures peak heap memory. It is a program of its own because counting slows every allocation.

use clap::{Parser, ValueEnum};
use peak_alloc::PeakAlloc;
use reglet_benches::measure::Work;
use reglet_benches::shader::Selection;
use reglet_benches::{Result, comparison, exit_code, growth};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The rounding of small tables decides a peak below this many MiB.
const NEGLIGIBLE: f64 = 0.01;

/// Prints tables of peak memory.
#[derive(Parser)]
struct Arguments {
    #[arg(required = true)]
    tables: Vec<Table>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    Memory,
    Growth,
}

/// The most heap that work holds at once, in MiB.
fn peak(work: Work) -> Result<f64> {
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    work()?;
    Ok((HEAP.peak_usage() - before) as f64 / f64::from(1 << 20))
}

fn run(arguments: &Arguments) -> Result<()> {
    for table in &arguments.tables {
        let table = match table {
            Table::Memory => {
                comparison::cost(&arguments.selection.load()?, "Peak heap memory", "MiB", peak, 1)?
            }
            Table::Growth => growth::Method {
                what: "Peak heap memory of each pass",
                meter: peak,
                rounds: 1,
                small_copies: 1,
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
