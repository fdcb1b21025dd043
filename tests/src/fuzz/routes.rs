//! Generated shaders along the routes, each checked by its compiler and run.

use std::collections::BTreeMap;
use std::fmt;

use ir_core::Module;
use reglet::OptLevel;
use reglet::run::{Call, Outcome};

use super::check::{Session, guarded};
use super::{Campaign, Check, Failure, Finding, random_level};
use crate::rng::Rng;
use crate::routes::{Buffers, Fault, Route, Shader, difference, is_refusal, run_all};
use crate::shaders::ADDRESS_BINDING;

/// How many modules share one run of a compiler that is slow to start.
const BATCH: usize = 20;

/// What became of a module that did not fail.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Agreed,
    /// It is valid, and its results may differ between GPUs, or the route cannot run it.
    Checked,
    Refused(String),
}

/// How many modules met each fate on each route.
#[derive(Default)]
pub struct RouteFates {
    fates: BTreeMap<&'static str, BTreeMap<Fate, u64>>,
    /// How many times a module failed on a route.
    pub failed: u64,
}

/// A module, and the run that a route must repeat.
pub struct Trip<'m> {
    module: &'m Module,
    run: Option<(Call, Outcome)>,
}

impl<'m> Trip<'m> {
    pub fn new(module: &'m Module, seed: u64, is_exact: bool) -> Result<Self, Failure> {
        // An even seed gives small numbers or extremes, with no overrides and no shared buffers.
        let session = Session::new(module, seed & !1)?;
        // A seeded address leads nowhere on a device.
        let is_exact =
            is_exact && module.globals.values().all(|it| it.binding != Some(ADDRESS_BINDING));
        let run = session.baseline.runs().find(|(_, outcome)| is_exact && !outcome.read_nan_bits);
        Ok(Self { module, run: run.map(|(call, outcome)| (call.clone(), outcome.clone())) })
    }

    pub fn take(&self, route: &'static Route, level: OptLevel) -> Result<Fate, Failure> {
        take_all(route, &[(self, level)]).remove(0)
    }

    fn write(
        &self,
        route: &'static Route,
        level: OptLevel,
    ) -> Result<Result<Shader, Fate>, Failure> {
        match guarded(route.name, || route.write(self.module, level))? {
            Err(error) if is_refusal(&error) => Ok(Err(Fate::Refused(error.message))),
            written => written.map(Ok).map_err(Failure::of(route.name)),
        }
    }

    fn judge(&self, route: &Route, ran: Result<Buffers, Fault>) -> Result<Fate, Failure> {
        let actual = match ran {
            Ok(actual) => actual,
            Err(Fault::Invalid(said)) => return Err(Failure::new(route.name, "invalid", said)),
            Err(Fault::Stopped(said)) => return Err(Failure::new(route.name, "stops", said)),
            Err(Fault::OfRunner(_)) => return Ok(Fate::Checked),
        };
        let (call, expected) = self.run.as_ref().expect("it has run");
        let found = difference(self.module, call, expected, actual);
        found.map_or(Ok(Fate::Agreed), |found| Err(Failure::new(route.name, "differs", found)))
    }
}

fn take_all(route: &'static Route, trips: &[(&Trip<'_>, OptLevel)]) -> Vec<Result<Fate, Failure>> {
    let written: Vec<_> = trips.iter().map(|(trip, level)| trip.write(route, *level)).collect();
    let jobs = trips.iter().zip(&written).filter_map(|((trip, _), written)| match written {
        Ok(Ok(shader)) if !shader.is_misread_when_run() => Some((shader, &trip.run.as_ref()?.0)),
        _ => None,
    });
    let mut ran = run_all(&jobs.collect::<Vec<_>>()).into_iter();
    let fate = |((trip, _), written): (&(&Trip<'_>, _), Result<Result<Shader, Fate>, Failure>)| {
        match written? {
            Ok(shader) if trip.run.is_some() && !shader.is_misread_when_run() => {
                trip.judge(route, ran.next().expect("each job has run"))
            }
            Ok(shader) => shader
                .check()
                .map(|()| Fate::Checked)
                .or_else(|fault| trip.judge(route, Err(fault))),
            Err(refusal) => Ok(refusal),
        }
    };
    trips.iter().zip(written).map(fate).collect()
}

impl Campaign {
    /// Takes every module along each of these routes, and does nothing else to it.
    pub fn take_routes(
        &self,
        routes: &[&'static Route],
        mut report: impl FnMut(Finding),
    ) -> RouteFates {
        let (mut fates, mut known) = (RouteFates::default(), Vec::<Failure>::new());
        let mut seeds = self.seeds().peekable();
        while seeds.peek().is_some() && known.len() < self.findings {
            let generated =
                seeds.by_ref().take(BATCH).map(|(seed, it)| (seed, it, (it.generate)(seed)));
            let modules: Vec<_> = generated.collect();
            let trips = modules.iter().map(|(seed, family, module)| {
                let trip = Trip::new(module, *seed, family.is_exact);
                let trip =
                    trip.unwrap_or_else(|failure| panic!("seed {seed}: {}", failure.message));
                (trip, random_level(&mut Rng::new(seed ^ 0x5eed)))
            });
            let trips: Vec<_> = trips.collect();
            let trips: Vec<_> = trips.iter().map(|(trip, level)| (trip, *level)).collect();
            for &route in routes {
                for (index, fate) in take_all(route, &trips).into_iter().enumerate() {
                    let failure = match fate {
                        Ok(fate) => {
                            *fates.fates.entry(route.name).or_default().entry(fate).or_default() +=
                                1;
                            continue;
                        }
                        Err(failure) => failure,
                    };
                    fates.failed += 1;
                    if !known.iter().any(|earlier| earlier.is_like(&failure)) {
                        known.push(failure.clone());
                        let ((seed, family, module), level) = (&modules[index], trips[index].1);
                        let check = Check::Route { route, level, is_exact: family.is_exact };
                        report(Finding::reduced((family.name, *seed), module, check, failure));
                    }
                }
            }
        }
        fates
    }
}

impl RouteFates {
    /// How many modules ran by a route, and gave the interpreter's bytes.
    pub fn agreed(&self, route: &Route) -> u64 {
        self.fates
            .get(route.name)
            .and_then(|fates| fates.get(&Fate::Agreed))
            .map_or(0, |&count| count)
    }
}

impl fmt::Display for RouteFates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (route, fates) in &self.fates {
            for (fate, count) in fates {
                match fate {
                    Fate::Agreed => writeln!(f, "{route}: {count} ran and agreed")?,
                    Fate::Checked => writeln!(f, "{route}: {count} were only checked")?,
                    Fate::Refused(reason) => {
                        writeln!(f, "{route}: {count} were refused: {reason}")?
                    }
                }
            }
        }
        write!(f, "{} failed", self.failed)
    }
}
