//! Takes batches of cases along the routes, and finds the cases that are to blame when one fails.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Instant;

use ir_core::{Diagnostic, Module};
use reglet::OptLevel;
use reglet::run::{Call, Options, Outcome};

use super::report::{Counts, Finding, Report};
use super::{Subject, excuses};
use crate::fuzz::guarded;
use crate::routes::{Route, Shader, is_refusal};

/// More to a shader, and the drivers' time grows faster than the shader.
const BATCH: usize = 200;

/// A module, with what the interpreter makes of it once that is needed.
struct Packed {
    module: Module,
    run: std::cell::OnceCell<Option<(Call, Outcome)>>,
}

struct Trial<'r, S> {
    route: &'static Route,
    level: OptLevel,
    counts: &'r mut Counts,
    findings: &'r mut Vec<Finding>,
    /// Of the current batch and its parts. The routes share them.
    packed: &'r mut HashMap<Vec<S>, Rc<Packed>>,
    /// Whether the route refuses each prerequisite, and why.
    lacks: &'r mut HashMap<S, Option<Diagnostic>>,
}

pub fn try_all<S: Subject>(
    cases: Vec<S>,
    routes: &[&'static Route],
    at_both_levels: bool,
) -> Report {
    let mut kinds: BTreeMap<String, Vec<S>> = BTreeMap::new();
    cases.into_iter().for_each(|case| kinds.entry(case.batch_key()).or_default().push(case));
    let mut counts = vec![Counts::default(); routes.len()];
    let (mut findings, mut lacks) = (Vec::new(), vec![HashMap::new(); routes.len()]);
    let even_chunks = |count: usize| count.div_ceil(count.div_ceil(BATCH));
    for batch in kinds.values().flat_map(|cases| cases.chunks(even_chunks(cases.len()))) {
        let levels =
            if at_both_levels { &[OptLevel::O0, OptLevel::O2][..] } else { &[batch[0].level()] };
        let packed = &mut HashMap::new();
        for ((&route, counts), lacks) in routes.iter().zip(&mut counts).zip(&mut lacks) {
            let start = Instant::now();
            for &level in levels {
                Trial { route, level, counts, findings: &mut findings, packed, lacks }.run(batch);
            }
            counts.time += start.elapsed();
        }
    }
    Report { counts: routes.iter().map(|route| route.name).zip(counts).collect(), findings }
}

/// Cuts between operations where it can, as a target mostly takes or refuses one as a whole.
fn parts<S: Subject>(cases: &[S]) -> Vec<&[S]> {
    let runs: Vec<&[S]> = cases.chunk_by(|a, b| a.name() == b.name()).collect();
    let middle = match runs.len() {
        1 => return cases.chunks(cases.len().div_ceil(4)).collect(),
        count => runs[..count / 2].iter().map(|run| run.len()).sum(),
    };
    vec![&cases[..middle], &cases[middle..]]
}

impl<S: Subject> Trial<'_, S> {
    fn run(&mut self, batch: &[S]) {
        self.counts.cases += batch.len();
        let (mut possible, mut taken) = (Vec::new(), Vec::new());
        for case in batch {
            match case.prerequisites().into_iter().find_map(|simpler| self.lacking(simpler)) {
                Some(refusal) => self.not_written(case, &refusal),
                None if excuses::cannot_check(self.route, &case.to_string()) => {
                    self.counts.excused += 1
                }
                None => possible.push(case.clone()),
            }
        }
        match self.screen(&possible, &mut taken) {
            Some(shader) => self.judge(&taken, &shader),
            None => self.write_and_judge(&taken),
        }
    }

    fn pack(&mut self, cases: &[S]) -> Rc<Packed> {
        let pack = || Rc::new(Packed { module: S::pack(cases), run: Default::default() });
        self.packed.entry(cases.to_vec()).or_insert_with(pack).clone()
    }

    fn write(&mut self, cases: &[S]) -> Result<Shader, Diagnostic> {
        let packed = self.pack(cases);
        let written = guarded(self.route.name, || self.route.write(&packed.module, self.level));
        written.unwrap_or_else(|panic| Err(Diagnostic::error("panic", panic.message)))
    }

    fn lacking(&mut self, simpler: S) -> Option<Diagnostic> {
        if !self.lacks.contains_key(&simpler) {
            let refusal = self.write(std::slice::from_ref(&simpler)).err().filter(is_refusal);
            self.lacks.insert(simpler.clone(), refusal);
        }
        self.lacks[&simpler].clone()
    }

    /// Adds the cases that the route writes to `taken`. Gives the shader if that is all at once.
    fn screen(&mut self, cases: &[S], taken: &mut Vec<S>) -> Option<Shader> {
        match (cases, (!cases.is_empty()).then(|| self.write(cases))?) {
            (_, Ok(shader)) => {
                taken.extend_from_slice(cases);
                return Some(shader);
            }
            ([only], Err(error)) => self.not_written(only, &error),
            _ => parts(cases).into_iter().for_each(|part| drop(self.screen(part, taken))),
        }
        None
    }

    fn not_written(&mut self, case: &S, error: &Diagnostic) {
        if !is_refusal(error) {
            self.found(case, format!("is not written: {error}"));
        } else if case.is_common() && !excuses::may_refuse(self.route, &case.to_string()) {
            self.found(case, format!("is refused: {}", error.message));
        } else {
            self.counts.refused += 1;
        }
    }

    fn write_and_judge(&mut self, cases: &[S]) {
        match (cases, (!cases.is_empty()).then(|| self.write(cases))) {
            (_, None) => {}
            (_, Some(Ok(shader))) => self.judge(cases, &shader),
            ([only], Some(Err(error))) => self.not_written(only, &error),
            // Together they pass some limit.
            _ => parts(cases).into_iter().for_each(|part| self.write_and_judge(part)),
        }
    }

    fn judge(&mut self, cases: &[S], shader: &Shader) {
        let (unrunnable, others): (Vec<S>, Vec<S>) =
            cases.iter().cloned().partition(|it| excuses::cannot_run(self.route, &it.to_string()));
        if !unrunnable.is_empty() && !others.is_empty() {
            return [unrunnable, others].iter().for_each(|part| self.write_and_judge(part));
        }
        let packed = self.pack(cases);
        let run = packed.run.get_or_init(|| {
            let call = S::call(cases, &packed.module)?;
            let mut options = Options::default();
            options.fuel = u64::MAX;
            let outcome = call.run(&packed.module, options);
            Some((call, outcome.unwrap_or_else(|fault| panic!("{}: {fault}", cases[0]))))
        });
        let run = run.as_ref().filter(|_| unrunnable.is_empty());
        let differences = match run {
            Some(run) => {
                shader.run(&run.0).map(|got| S::differences(cases, &packed.module, run, &got))
            }
            None => shader.check().map(|()| Vec::new()),
        };
        match (cases, differences) {
            (_, Ok(_)) if run.is_none() => self.counts.checked += cases.len(),
            (_, Ok(differences)) => {
                cases.iter().zip(differences).for_each(|(case, all)| self.compared(case, all));
            }
            ([only], Err(fault)) => self.found(only, fault.to_string()),
            (_, Err(fault)) => {
                let earlier = self.findings.len();
                // One finding is enough for an operation, and each costs several compilations.
                let is_of_one = cases.iter().all(|case| case.name() == cases[0].name());
                for part in parts(cases) {
                    if !is_of_one || self.findings.len() == earlier {
                        self.write_and_judge(part);
                    }
                }
                if self.findings.len() == earlier {
                    self.found(&cases[0], format!("with {} others {fault}", cases.len() - 1));
                    self.findings[earlier].module = packed.module.clone();
                }
            }
        }
    }

    fn compared(&mut self, case: &S, differences: Vec<String>) {
        let is_real = |it: &&String| !excuses::misleads_judge(self.route, &format!("{case} {it}"));
        match differences.iter().find(is_real) {
            Some(difference) => self.found(case, difference.clone()),
            None if differences.is_empty() => self.counts.agreed += 1,
            None => self.counts.excused += 1,
        }
    }

    fn found(&mut self, case: &S, fault: String) {
        self.counts.failed += 1;
        let module = S::pack(std::slice::from_ref(case));
        let (route, level, name) = (self.route, self.level, case.name());
        self.findings.push(Finding { route, level, name, case: case.to_string(), fault, module });
    }
}
