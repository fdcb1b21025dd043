//! The fuzzer: generates modules, puts each through many checks, and reduces those that fail.

mod backends;
mod check;
mod families;
mod mangle;
mod reduce;
mod round_trip;
mod routes;
mod specialized;
mod statistics;
mod wgsl;

use std::time::{Duration, Instant};

use ir_core::{Module, Pass, Target};
use reglet::{OptLevel, Pipeline};

use self::check::Session;
pub(crate) use self::check::guarded;
pub use self::check::{Backend, Check, Failure};
pub use self::families::{FAMILIES, Family};
pub use self::mangle::Fates;
pub use self::reduce::reduce;
pub use self::routes::RouteFates;
pub use self::statistics::Statistics;
pub use self::wgsl::{WGSL_ROUND_TRIP, WgslFates, WgslFinding};
use crate::rng::Rng;
use crate::routes::ROUTES;

/// One run of the fuzzer. Module `n` follows from `seed + n` and its family alone.
pub struct Campaign {
    /// The seed of the first module.
    pub seed: u64,
    /// It stops after this many modules.
    pub modules: u64,
    /// It stops after this long.
    pub time: Duration,
    /// It stops after this many different faults.
    pub findings: usize,
    /// The generators, each of which gets its share of the seeds.
    pub families: Vec<&'static Family>,
    /// The passes that run alone and in random orders.
    pub passes: Vec<&'static dyn Pass>,
    /// Whether modules also go through pipelines, text, naga and real devices.
    pub beyond_passes: bool,
}

impl Default for Campaign {
    /// Every family and registered pass, with no end.
    fn default() -> Self {
        Self {
            seed: 0,
            modules: u64::MAX,
            time: Duration::MAX,
            findings: 20,
            families: FAMILIES.iter().collect(),
            passes: reglet::passes().to_vec(),
            beyond_passes: true,
        }
    }
}

/// A fault, and a small module that shows it.
pub struct Finding {
    /// The family and seed that the module came from.
    pub origin: (&'static str, u64),
    /// What was done to the module.
    pub check: Check,
    /// What went wrong.
    pub failure: Failure,
    /// The module, reduced.
    pub module: Module,
}

impl Campaign {
    /// Runs the campaign. Each fault is reported once, as soon as it has been reduced.
    pub fn run(&self, mut report: impl FnMut(Finding)) -> Statistics {
        let mut statistics = Statistics::default();
        let mut known: Vec<Failure> = Vec::new();
        for (seed, family) in self.seeds() {
            if known.len() >= self.findings {
                break;
            }
            let module = (family.generate)(seed);
            for (check, failure) in self.try_module(family, &module, seed, &mut statistics) {
                if !known.iter().any(|earlier| earlier.is_like(&failure)) {
                    known.push(failure.clone());
                    report(Finding::reduced((family.name, seed), &module, check, failure));
                }
            }
        }
        statistics
    }

    /// Each seed with its family, until the count or the time is used up.
    fn seeds(&self) -> impl Iterator<Item = (u64, &'static Family)> {
        let shares: Vec<usize> = self.families.iter().map(|family| family.share).collect();
        let start = Instant::now();
        let seeds = (0..self.modules).map(|index| self.seed.wrapping_add(index));
        let in_time = seeds.take_while(move |_| start.elapsed() < self.time);
        in_time.map(move |seed| (seed, self.families[Rng::new(!seed).weighted(&shares)]))
    }

    fn try_module(
        &self,
        family: &Family,
        module: &Module,
        seed: u64,
        statistics: &mut Statistics,
    ) -> Vec<(Check, Failure)> {
        let mut session = match Session::new(module, seed) {
            Ok(session) => session,
            Err(failure) => return vec![(Check::Text, failure)],
        };
        let checks = self.checks(family, &mut Rng::new(seed ^ 0x5eed));
        let failed = |check: Check| session.run(&check).err().map(|failure| (check, failure));
        let failures: Vec<_> = checks.into_iter().filter_map(failed).collect();
        statistics.record(family.name, &self.passes, &session, !failures.is_empty());
        failures
    }

    fn checks(&self, family: &Family, rng: &mut Rng) -> Vec<Check> {
        let target = *rng.pick(family.targets);
        let alone = |&pass: &&'static dyn Pass| Check::Passes(Pipeline::new(target).then(pass));
        let mut checks: Vec<Check> = self.passes.iter().map(alone).collect();
        let mut shuffled = self.passes.clone();
        rng.shuffle(&mut shuffled);
        shuffled.truncate(2 + rng.below(12));
        checks
            .push(Check::Passes(shuffled.into_iter().fold(Pipeline::new(target), Pipeline::then)));
        if self.beyond_passes {
            let level = random_level(rng);
            let backend = family.backends.iter().find(|backend| backend.target == target);
            let backend = backend.filter(|backend| rng.chance(backend.percent));
            checks.extend([Check::Text, Check::Compile { target, level, backend }]);
            let (route, is_exact) = (rng.pick(ROUTES), family.is_exact);
            if rng.chance(family.percent_on_routes) && route.unavailable().is_none() {
                checks.push(Check::Route { route, level, is_exact });
            }
        }
        checks
    }
}

fn random_level(rng: &mut Rng) -> OptLevel {
    [OptLevel::O0, OptLevel::O1, OptLevel::O2][rng.weighted(&[2, 1, 7])]
}

impl Finding {
    fn reduced(
        origin: (&'static str, u64),
        module: &Module,
        check: Check,
        failure: Failure,
    ) -> Self {
        let seed = origin.1;
        let fails = |check: &Check, module: &Module| {
            check.run(module, seed).err().filter(|again| again.is_like(&failure))
        };
        let narrowed = check
            .narrowed(module, &failure)
            .filter(|(check, module)| fails(check, module).is_some());
        let (check, module) = narrowed.unwrap_or((check, module.clone()));
        let module = reduce(module, |candidate| fails(&check, candidate).is_some());
        Self { origin, failure: fails(&check, &module).unwrap_or(failure), check, module }
    }

    /// The finding as a file test. It fails until the fault is fixed and `cargo xtask bless` run.
    pub fn file_test(&self) -> String {
        let (family, seed) = self.origin;
        let cause = self.failure.message.lines().next().unwrap_or_default();
        let head = format!("// Seed {seed} of {family}, in {} - {cause}\n", self.failure.culprit);
        head + &file_test(&self.check, seed, &self.module)
    }
}

/// A file test that puts a module through the passes of a check.
pub fn file_test(check: &Check, seed: u64, module: &Module) -> String {
    let (target, passes) = match check {
        Check::Text => return format!("// unchanged\n{module}"),
        Check::Compile { target, level, .. } => (*target, format!("-{level:?}")),
        Check::Route { route, level, .. } => (route.target, format!("-{level:?}")),
        Check::Passes(pipeline) => {
            (pipeline.target(), pipeline.passes().map(Pass::name).collect::<Vec<_>>().join(", "))
        }
    };
    let target =
        if target == Target::Rir { String::new() } else { format!("// target: {target}\n") };
    format!("// passes: {passes}\n{target}// seed: {seed}\n{module}// expect:\n")
}
