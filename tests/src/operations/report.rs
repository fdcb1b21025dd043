//! What became of the cases.

use std::fmt;
use std::time::Duration;

use ir_core::Module;
use reglet::OptLevel;

use crate::routes::Route;

/// The counts of each route, and the faults.
#[derive(Debug)]
pub struct Report {
    pub(super) counts: Vec<(&'static str, Counts)>,
    /// One for each case that failed on a route.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub cases: usize,
    /// Checked and run, with the interpreter's results.
    pub agreed: usize,
    /// Checked, and not run.
    pub checked: usize,
    pub refused: usize,
    /// The judge is known to be wrong about them.
    pub excused: usize,
    pub failed: usize,
    pub time: Duration,
}

/// A case that failed.
#[derive(Debug)]
pub struct Finding {
    /// Where.
    pub route: &'static Route,
    /// How much it was optimised.
    pub level: OptLevel,
    /// The operation, or the program.
    pub name: &'static str,
    /// Its types and its form.
    pub case: String,
    /// What went wrong.
    pub fault: String,
    /// A shader of that case alone, or with the others that it takes to fail.
    pub module: Module,
}

impl Report {
    /// How many cases each route was given.
    pub fn cases(&self) -> usize {
        self.counts.first().map_or(0, |(_, counts)| counts.cases)
    }

    /// The fewest cases that any route has taken and got right.
    pub fn fewest_passed(&self) -> usize {
        self.counts.iter().map(|(_, it)| it.agreed + it.checked).min().unwrap_or(0)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:?}: {} {}", self.route.name, self.level, self.case, self.fault)
    }
}

/// The counts, as a table.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "route        cases  agreed checked refused excused  failed seconds")?;
        for (route, it) in &self.counts {
            write!(f, "{route:10}")?;
            let counts = [it.cases, it.agreed, it.checked, it.refused, it.excused, it.failed];
            counts.iter().try_for_each(|count| write!(f, "{count:8}"))?;
            writeln!(f, "{:8}", it.time.as_secs())?;
        }
        Ok(())
    }
}
