//! Fuzzing of the WGSL reader by mutation, and of reader and writer by round trip.
//! Tint judges what is valid.

mod divergence;
mod mutate;

use std::fmt;

use ir_core::{Diagnostic, Module, Target};
use reglet::{OptLevel, Pipeline};

use super::check::guarded;
use super::{Backend, Campaign, Check, Failure, Family};
use crate::rng::Rng;
use crate::shaders;
use crate::tint::{self, Verdict};

/// How many mutants are made of each shader.
const MUTANTS: usize = 10;

/// Tint must take the WGSL exactly if the writer does not warn that only wgpu will.
const TINT: Backend = Backend {
    name: "tint",
    target: Target::Wgsl,
    percent: 100,
    unavailable: tint::unavailable,
    compare: |module, _| {
        let output = emit_wgsl::emit(module).map_err(|error| error.to_string())?;
        let warning = output.warnings.iter().find(|warning| warning.code == "wgpu-only");
        match (tint::judge(&output.text), warning) {
            (Verdict::Refused(why), None) => Err(format!("Tint refuses the WGSL: {why}")),
            (Verdict::Accepted, Some(warning)) => Err(format!("Tint takes it despite {warning}")),
            (verdict, _) => Ok(usize::from(verdict != Verdict::None)),
        }
    },
};

/// Modules that are written as WGSL, shown to Tint, read again and run.
pub static WGSL_ROUND_TRIP: &[Family] = &[
    Family {
        name: "wgsl-shaders",
        share: 1,
        generate: shaders::generate,
        targets: &[Target::Wgsl],
        backends: &[TINT],
        percent_on_routes: 0,
        is_exact: false,
    },
    Family {
        name: "wgsl-divergence",
        share: 1,
        generate: |seed| {
            let shader = read_wgsl::read(&divergence::generate(seed), &Default::default());
            shader.unwrap_or_else(|error| panic!("a generator wrote bad WGSL: {error}")).module
        },
        targets: &[Target::Wgsl],
        backends: &[TINT],
        percent_on_routes: 0,
        is_exact: false,
    },
    Family {
        name: "wgsl-mangled",
        share: 1,
        generate: |seed| super::mangle::valid_mutant(shaders::generate(seed), seed),
        targets: &[Target::Wgsl],
        backends: &[TINT],
        percent_on_routes: 0,
        is_exact: false,
    },
];

/// What became of the mutants.
#[derive(Clone, Copy, Debug, Default)]
pub struct WgslFates {
    /// Both Tint and the reader refused them.
    pub invalid: u64,
    /// Both took them, and they came through the round trip.
    pub valid: u64,
    /// Tint crashed on them.
    pub not_judged: u64,
    /// They show a fault.
    pub faulty: u64,
}

impl fmt::Display for WgslFates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { invalid, valid, not_judged, faulty } = self;
        write!(
            f,
            "{valid} mutants were valid, {invalid} were invalid, {not_judged} crashed Tint \
             and {faulty} show a fault"
        )
    }
}

/// A mutant that is mishandled.
pub struct WgslFinding {
    /// The seed of the shader that it was made of.
    pub seed: u64,
    /// What went wrong.
    pub failure: Failure,
    /// The mutant.
    pub text: String,
}

impl Campaign {
    /// Mutates generated shaders, or those of `corpus` if it has any. The reader must agree with
    /// Tint on each mutant, and one that is valid must come through the round trip. Each message is
    /// reported once.
    pub fn mutate_wgsl(&self, corpus: &[String], mut report: impl FnMut(WgslFinding)) -> WgslFates {
        let (mut fates, mut known) = (WgslFates::default(), Vec::new());
        for (seed, _) in self.seeds() {
            let mut rng = Rng::new(seed);
            let original = match corpus {
                [] if rng.chance(50) => written(shaders::generate(seed)),
                [] => Some(divergence::generate(seed)),
                _ => Some(rng.pick(corpus).clone()),
            };
            let Some(original) = original else { continue };
            for _ in 0..MUTANTS {
                let slips = rng.weighted(&[1, 12, 2, 1]);
                let text = (0..slips).fold(original.clone(), |it, _| mutate::mutate(&it, &mut rng));
                let Err(failure) = try_mutant(&text, seed, &mut fates) else { continue };
                fates.faulty += 1;
                let gist = failure.message.lines().next().unwrap_or_default().to_owned();
                if !known.contains(&gist) {
                    known.push(gist);
                    report(WgslFinding { seed, failure, text });
                }
            }
            if known.len() >= self.findings {
                break;
            }
        }
        fates
    }
}

fn written(mut module: Module) -> Option<String> {
    Pipeline::standard(Target::Wgsl, OptLevel::O1).run(&mut module).ok()?;
    emit_wgsl::emit(&module).ok().map(|output| output.text)
}

fn try_mutant(text: &str, seed: u64, fates: &mut WgslFates) -> Result<(), Failure> {
    const READER: &str = "read-wgsl";
    let read = |strict| {
        let options = read_wgsl::Options::default().strict(strict);
        guarded(READER, || read_wgsl::read(text, &options).map(|shader| shader.module))
    };
    // What only wgpu takes has no judge, but must still be read into valid IR.
    if let Ok(module) = read(false)? {
        guarded(READER, || ir_validate::validate(&module))?.map_err(Failure::of(READER))?;
    }
    match (read(true)?, tint::judge(text)) {
        (Err(error), _) if !has_place(&error, text) => {
            return Err(Failure::new(READER, "no-place", format!("no place is named: {error}")));
        }
        (_, Verdict::None) => fates.not_judged += 1,
        (Err(_), Verdict::Refused(_)) => fates.invalid += 1,
        (Err(error), Verdict::Accepted) => {
            return Err(Failure::new(READER, "refuses", format!("Tint takes it, but: {error}")));
        }
        (Ok(_), Verdict::Refused(why)) => {
            return Err(Failure::new(READER, "accepts", format!("Tint refuses it: {why}")));
        }
        (Ok(module), Verdict::Accepted) => {
            let level = if seed.is_multiple_of(3) { OptLevel::O0 } else { OptLevel::O2 };
            Check::Compile { target: Target::Wgsl, level, backend: Some(&TINT) }
                .run(&module, seed)?;
            fates.valid += 1;
        }
    }
    Ok(())
}

fn has_place(error: &Diagnostic, text: &str) -> bool {
    text.is_empty() || error.span.range().is_some_and(|range| text.get(range).is_some())
}
