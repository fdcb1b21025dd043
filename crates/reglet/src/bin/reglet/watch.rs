//! What `--print-after-all` and `--stats` show, on standard error.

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
    pub time_passes: bool,
}

struct Row {
    pass: &'static str,
    insts: usize,
    funcs: usize,
}

impl Row {
    fn new(pass: &'static str, module: &Module) -> Self {
        Self { pass, insts: module.inst_count(), funcs: module.funcs.len() }
    }
}

pub struct Watcher<'a> {
    switches: &'a Switches,
    rows: Vec<Row>,
}

impl<'a> Watcher<'a> {
    /// A watcher, if any switch asks for one.
    pub fn new(switches: &'a Switches) -> Option<Self> {
        let is_wanted = switches.print_after_all || switches.stats;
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
    }
}

impl Observer for Watcher<'_> {
    fn start(&mut self, module: &Module) -> Result<(), Diagnostic> {
        self.rows.push(Row::new("(input)", module));
        Ok(())
    }

    fn after_pass(&mut self, step: &Step<'_>) -> Result<(), Diagnostic> {
        let name = step.pass.name();
        self.rows.push(Row::new(name, step.module));
        if self.switches.print_after_all {
            let remark = if step.changed.is_yes() { "" } else { " (no change)" };
            tell(&format!("// after {name}{remark}\n{}", step.module));
        }
        Ok(())
    }
}
