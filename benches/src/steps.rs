//! Where the time goes: reading, each pass, export and writing.

use reglet::ir::{Changed, PassContext};
use reglet::{Module, OptLevel, Options, Pass, Pipeline, Target};

use crate::measure::{Work, consume, least_costs, thread_milliseconds};
use crate::shader::Shader;
use crate::table::{Table, ratio};
use crate::{Result, naga_alone};

/// The time of each step, summed over the shaders, beside the steps of naga alone.
pub fn table(shaders: &[Shader], rounds: usize) -> Result<Table> {
    let mut totals = Totals { rounds, rows: Vec::new() };
    for shader in shaders {
        bridge_naga::with_large_stack(|| time_steps(shader, &mut totals))?;
    }
    let naga = totals.rows[0].1;
    let mut table = Table::new(
        "Time of each step, summed over the shaders",
        &["step", "ms", "relative to naga alone"],
    );
    for (step, time) in &totals.rows {
        table.row(step, [format!("{time:.2}"), ratio(time / naga)]);
    }
    Ok(table)
}

struct Totals {
    rounds: usize,
    rows: Vec<(String, f64)>,
}

impl Totals {
    fn time(&mut self, step: &str, work: Work) -> Result<()> {
        let [time] = least_costs(thread_milliseconds, self.rounds, [work])?;
        self.add(step, time);
        Ok(())
    }

    fn add(&mut self, step: &str, time: f64) {
        match self.rows.iter_mut().find(|(name, _)| name == step) {
            Some((_, total)) => *total += time,
            None => self.rows.push((step.to_owned(), time)),
        }
    }
}

fn time_steps(shader: &Shader, totals: &mut Totals) -> Result<()> {
    let parsed = naga_alone::parse(&shader.wgsl)?;
    let info = naga_alone::validate(&parsed)?;
    totals.time("naga alone", &mut || consume(shader.compile_with_naga()))?;
    totals.time("- read WGSL", &mut || consume(naga_alone::parse(&shader.wgsl)))?;
    totals.time("- validate", &mut || consume(naga_alone::validate(&parsed)))?;
    totals.time("- write SPIR-V", &mut || {
        consume(naga_alone::write_spirv(&parsed, &info, shader.checks))
    })?;

    let source = shader.source()?;
    let mut imported = source.read()?;
    imported.bounds = shader.checks.bounds();
    totals.time("Reglet at -O2", &mut || consume(shader.compile(OptLevel::O2)))?;
    totals.time("- read and check WGSL", &mut || consume(source.read()))?;
    totals.time("- validate the IR, once", &mut || consume(ir_validate::validate(&imported)))?;

    let pipeline = Pipeline::standard(Target::Spirv, OptLevel::O2);
    let mut module = imported.clone();
    for pass in pipeline.passes() {
        let time;
        (time, module) = time_pass(pass, &module, totals.rounds)?;
        totals.add(&format!("- {}", pass.name()), time);
    }
    totals.time("- write SPIR-V from the IR", &mut || {
        consume(reglet::write(&module, Target::Spirv, &Options::default()))
    })?;

    totals.time("export to a naga module", &mut || {
        consume(bridge_naga::export(&module, Target::Spirv))
    })?;
    for &pass in reglet::passes()
        .iter()
        .filter(|pass| pipeline.passes().all(|used| used.name() != pass.name()))
    {
        // Some passes are for kernels only, and refuse a shader.
        if let Ok((time, _)) = time_pass(pass, &imported, totals.rounds) {
            totals.add(&format!("{}, not in this pipeline", pass.name()), time);
        }
    }
    Ok(())
}

/// The least time of a pass on fresh copies of a module, and what it leaves.
fn time_pass(pass: &dyn Pass, input: &Module, rounds: usize) -> Result<(f64, Module)> {
    let (mut least, mut module) = (f64::INFINITY, input.clone());
    for _ in 0..rounds {
        module = input.clone();
        least = least
            .min(thread_milliseconds(&mut || consume(run_pass(pass, &mut module, Target::Spirv)))?);
    }
    Ok((least, module))
}

/// Runs a pass as a pipeline does, less the validation.
pub fn run_pass(pass: &dyn Pass, module: &mut Module, target: Target) -> Result<Changed> {
    Ok(pass.run(module, &mut PassContext::new(target))?)
}
