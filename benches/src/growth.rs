//! How each pass's cost grows with ten times the input.

use std::collections::BTreeMap;

use reglet::{OptLevel, Pipeline};

use crate::Result;
use crate::measure::Meter;
use crate::scaled::{FAMILIES, Family};
use crate::steps::run_pass;
use crate::table::Table;

const FACTOR: usize = 10;

/// For each registered pass and each way to grow, the cost at ten times the size over that at one.
///
/// A cost that stays below `negligible` is not compared.
pub fn table(what: &str, meter: Meter, rounds: usize, negligible: f64) -> Result<Table> {
    let mut columns = Vec::new();
    for family in FAMILIES {
        let costs = |size| bridge_naga::with_large_stack(|| costs(family, size, meter, rounds));
        columns.push((costs(family.size)?, costs(family.size * FACTOR)?));
    }
    let headings: Vec<_> =
        std::iter::once("pass").chain(FAMILIES.iter().map(|family| family.name)).collect();
    let legend = "(in parentheses: the pass changed nothing; -: too little to compare, or refused)";
    let mut table =
        Table::new(format!("{what} of each pass with ten times the input {legend}"), &headings);
    for pass in reglet::passes() {
        let cells = columns.iter().map(|(small, large)| {
            match small.get(pass.name()).zip(large.get(pass.name())) {
                Some((small, large)) if large.total >= negligible && small.total > 0.0 => {
                    let growth = large.total / small.total;
                    if large.changed { format!("{growth:.1}") } else { format!("({growth:.1})") }
                }
                _ => "-".into(),
            }
        });
        table.row(pass.name(), cells);
    }
    Ok(table)
}

#[derive(Default)]
struct Cost {
    total: f64,
    changed: bool,
}

/// A pass of the `-O2` pipeline gets the module that it gets there; any other, the one just read.
fn costs(
    family: &Family,
    size: usize,
    meter: Meter,
    rounds: usize,
) -> Result<BTreeMap<&'static str, Cost>> {
    let source = family.source(size)?;
    let read = source.read().map_err(|error| source.render(&error))?;
    ir_validate::validate(&read)?;
    let mut costs = BTreeMap::<_, Cost>::new();
    let mut module = read.clone();
    for pass in Pipeline::standard(family.target, OptLevel::O2).passes() {
        let run = run_pass(pass, &module, family.target, meter, rounds)?;
        let cost = costs.entry(pass.name()).or_default();
        *cost =
            Cost { total: cost.total + run.cost, changed: cost.changed || run.changed.is_yes() };
        module = run.module;
    }
    for &pass in reglet::passes() {
        if !costs.contains_key(pass.name())
            && let Ok(run) = run_pass(pass, &read, family.target, meter, rounds)
        {
            costs.insert(pass.name(), Cost { total: run.cost, changed: run.changed.is_yes() });
        }
    }
    Ok(costs)
}
