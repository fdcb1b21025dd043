//! How each pass's cost grows with ten times the input.

use std::collections::BTreeMap;

use reglet::{Module, OptLevel, Pass, Pipeline, Target};

use crate::Result;
use crate::measure::Meter;
use crate::scaled::{FAMILIES, Family};
use crate::steps::run_pass;
use crate::table::Table;

/// How much larger the large input is.
pub const FACTOR: usize = 10;

/// How to measure a pass.
pub struct Method {
    /// What the meter measures, for the title.
    pub what: &'static str,
    /// The meter.
    pub meter: Meter,
    /// Of this many pairs of runs, the one with the median growth counts. A pair's runs follow each
    /// other, so both meet the same load.
    pub rounds: usize,
    /// The small input's cost is the mean over this many copies, run back to back. With [`FACTOR`]
    /// of them both sides go through as much memory, so neither starts with warmer caches.
    pub small_copies: usize,
    /// A cost that stays below this on the large input is not compared.
    pub negligible: f64,
}

/// The copies of the small module, and the one large module.
type Sides = [Vec<Module>; 2];

#[derive(Default)]
struct Costs {
    small: f64,
    large: f64,
    changed: bool,
}

impl Method {
    /// For each registered pass and each way to grow, the large input's cost over the small one's.
    pub fn table(&self) -> Result<Table> {
        let columns =
            FAMILIES.iter().map(|family| bridge_naga::with_large_stack(|| self.column(family)));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let headings: Vec<_> =
            std::iter::once("pass").chain(FAMILIES.iter().map(|family| family.name)).collect();
        let legend = "in parentheses, the pass changed nothing; -, too little to compare";
        let mut table =
            Table::new(format!("{} with ten times the input ({legend})", self.what), &headings);
        for pass in reglet::passes() {
            table.row(pass.name(), columns.iter().map(|column| self.cell(&column[pass.name()])));
        }
        Ok(table)
    }

    fn cell(&self, costs: &Costs) -> String {
        let growth = costs.large / costs.small;
        match costs.changed {
            _ if costs.large < self.negligible => "-".into(),
            true => format!("{growth:.1}"),
            false => format!("({growth:.1})"),
        }
    }

    /// A pass of the `-O2` pipeline gets the modules that it gets there; any other, those just read.
    fn column(&self, family: &Family) -> Result<BTreeMap<&'static str, Costs>> {
        // Clones would share their names, and so touch less memory than the large module.
        let small = (0..self.small_copies).map(|_| family.module(family.size));
        let read = [small.collect::<Result<_>>()?, vec![family.module(family.size * FACTOR)?]];
        let mut column = BTreeMap::new();
        let mut sides = read.clone();
        for pass in Pipeline::standard(family.target, OptLevel::O2).passes() {
            let costs = column.entry(pass.name()).or_default();
            sides = self.measure(pass, &sides, family.target, costs)?;
        }
        for &pass in reglet::passes() {
            if !column.contains_key(pass.name()) {
                self.measure(pass, &read, family.target, column.entry(pass.name()).or_default())?;
            }
        }
        Ok(column)
    }

    /// Adds a pass's costs on the small and the large side, and gives what it makes of them.
    fn measure(
        &self,
        pass: &dyn Pass,
        inputs: &Sides,
        target: Target,
        costs: &mut Costs,
    ) -> Result<Sides> {
        let (mut pairs, mut outputs) = (vec![[0.0; 2]; self.rounds], Sides::default());
        for pair in &mut pairs {
            for (side, modules) in outputs.iter_mut().enumerate() {
                *modules = inputs[side].clone();
                let cost = (self.meter)(&mut || {
                    for module in modules.iter_mut() {
                        costs.changed |= run_pass(pass, module, target)?.is_yes();
                    }
                    Ok(())
                })?;
                pair[side] = cost / modules.len() as f64;
            }
        }
        pairs.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
        let [small, large] = pairs[pairs.len() / 2];
        costs.small += small;
        costs.large += large;
        Ok(outputs)
    }
}
