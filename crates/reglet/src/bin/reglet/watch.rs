//! What `--print-after-all`, `--stats` and `--time-passes` show, all on standard error.

use std::time::Duration;

use reglet::{Diagnostic, Module, Observer, Step};

use crate::output::tell;

#[derive(clap::Args)]
pub struct Switches {
    /// Print the IR after each pass
    #[arg(long)]
    print_after_all: bool,
    /// Show how many instructions and functions each pass removed, and what it decided
    #[arg(long)]
    pub stats: bool,
    /// Show how long each pass took
    #[arg(long)]
    time_passes: bool,
}

struct Row {
    pass: &'static str,
    insts: usize,
    funcs: usize,
    time: Duration,
}

impl Row {
    fn new(pass: &'static str, module: &Module, time: Duration) -> Self {
        Self { pass, insts: module.inst_count(), funcs: module.funcs.len(), time }
    }
}

pub struct Watcher<'a> {
    switches: &'a Switches,
    rows: Vec<Row>,
}

impl<'a> Watcher<'a> {
    /// A watcher, if any switch asks for one.
    pub fn new(switches: &'a Switches) -> Option<Self> {
        let is_wanted = switches.print_after_all || switches.stats || switches.time_passes;
        is_wanted.then(|| Self { switches, rows: Vec::new() })
    }

    pub fn report(&self) {
        if self.switches.stats {
            tell(&format!(
                "{:28} {:>12} {:>8} {:>9} {:>8}",
                "pass", "instructions", "change", "functions", "change"
            ));
            for (row, before) in self.rows.iter().zip(self.rows.iter().take(1).chain(&self.rows)) {
                let insts = row.insts as i64 - before.insts as i64;
                let funcs = row.funcs as i64 - before.funcs as i64;
                tell(&format!(
                    "{:28} {:12} {insts:+8} {:9} {funcs:+8}",
                    row.pass, row.insts, row.funcs
                ));
            }
        }
        if self.switches.time_passes {
            let total = self.rows.iter().map(|row| row.time).sum();
            let rows = self.rows.iter().skip(1).map(|row| (row.pass, row.time));
            for (pass, time) in rows.chain([("total", total)]) {
                tell(&format!("{pass:28} {:9.3} ms", time.as_secs_f64() * 1e3));
            }
        }
    }
}

impl Observer for Watcher<'_> {
    fn start(&mut self, module: &Module) -> Result<(), Diagnostic> {
        self.rows.push(Row::new("(input)", module, Duration::ZERO));
        Ok(())
    }

    fn after_pass(&mut self, step: &Step<'_>) -> Result<(), Diagnostic> {
        let name = step.pass.name();
        self.rows.push(Row::new(name, step.module, step.time));
        if self.switches.print_after_all {
            let remark = if step.changed.is_yes() { "" } else { " (no change)" };
            tell(&format!("// after {name}{remark}\n{}", step.module));
        }
        Ok(())
    }
}
