//! Mutation fuzzing of `.rir` text. Nothing may panic, whatever the text has become.

use std::fmt;

use ir_core::{Module, Op, Target};
use reglet::verify::{Options, Verifier};
use reglet::{Language, OptLevel, Pipeline, Source};

use super::Campaign;
use super::check::guarded;
use crate::filetest::check_round_trip;
use crate::rng::Rng;

/// How many mutants are made of each module.
const MUTANTS: usize = 20;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "0", "-1", "4294967295", "4294967296u", "18446744073709551616", "1e999", "-9223372036854775808",
    "0u", "7u", "f32(?)", "()", "(", ")", "{", "}", "<", ">", ",", "\"", "\\u{", "\n", "%", "@", "$",
    "é", "\0", "//", "bool", "f16", "vec5", "array<", "ptr<", "stride", "filler", "record", "else",
    "case", "default", "continuing", "kernel", "uniform", "read",
];

/// What became of the mutants.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fates {
    /// The parser refused them.
    pub unparsed: u64,
    /// The validator refused them.
    pub invalid: u64,
    /// They were still valid, and went through a pipeline with `--verify`.
    pub valid: u64,
}

impl fmt::Display for Fates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { unparsed, invalid, valid } = self;
        write!(f, "{unparsed} mutants did not parse, {invalid} were invalid and {valid} were valid")
    }
}

impl Campaign {
    /// Mangles the text of each module in many ways. An error shows the first mutant mishandled.
    pub fn mangle_text(&self) -> Result<Fates, String> {
        let mut fates = Fates::default();
        for (seed, family) in self.seeds() {
            let (text, mut rng) = ((family.generate)(seed).to_string(), Rng::new(seed));
            for _ in 0..MUTANTS {
                let mutant =
                    (0..1 + rng.below(2)).fold(text.clone(), |text, _| mangle(&text, &mut rng));
                let outcome = guarded("", || try_text(&mutant, &mut fates));
                let outcome =
                    outcome.unwrap_or_else(|panic| Err(format!("a panic: {}", panic.message)));
                outcome.map_err(|cause| format!("{mutant}\n// seed {seed}: {cause}"))?;
            }
        }
        Ok(fates)
    }
}

/// A shader after those of many slips that leave it valid. They bring in operations and operands
/// that no generator would choose.
pub(super) fn valid_mutant(mut module: Module, seed: u64) -> Module {
    let (mut text, mut rng) = (module.to_string(), Rng::new(seed));
    let is_valid = |mutant: &Module| {
        ir_validate::validate(mutant).is_ok() && mutant.entry_points().next().is_some()
    };
    for _ in 0..5 * MUTANTS {
        let mangled = mangle(&text, &mut rng);
        if let Some(mutant) = ir_text::parse(&mangled).ok().filter(is_valid) {
            (module, text) = (mutant, mangled);
        }
    }
    module
}

fn try_text(text: &str, fates: &mut Fates) -> Result<(), String> {
    let Ok(source) = Source::new("mutant.rir", Language::Rir, text.as_bytes()) else {
        fates.unparsed += 1;
        return Ok(());
    };
    let (error, count) = match source.read().map(|module| (ir_validate::validate(&module), module))
    {
        Err(error) => (error, &mut fates.unparsed),
        Ok((Err(error), _)) => (error, &mut fates.invalid),
        Ok((Ok(()), module)) => {
            fates.valid += 1;
            return try_valid(module);
        }
    };
    *count += 1;
    let shown = source.render(&error);
    if shown.contains("mutant.rir:") { Ok(()) } else { Err(format!("no line is named: {shown}")) }
}

fn try_valid(mut module: Module) -> Result<(), String> {
    check_round_trip(&module)?;
    let mut options = Options::default();
    (options.trials, options.fuel) = (1, 20_000);
    let pipeline = Pipeline::standard(Target::Rir, OptLevel::O2);
    let ran = pipeline.run_observed(&mut module, &mut [&mut Verifier::new(options)]);
    ran.map(drop).map_err(|error| error.to_string())
}

fn mangle(text: &str, rng: &mut Rng) -> String {
    let is_word = |c: char| c.is_alphanumeric() || "%@$_.-".contains(c);
    let mut pieces: Vec<&str> = match rng.chance(25) {
        true => text.split_inclusive('\n').collect(),
        false => text
            .split_inclusive(|c| !is_word(c))
            .flat_map(|piece| {
                <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len()))
            })
            .filter(|piece| !piece.is_empty())
            .collect(),
    };
    if pieces.is_empty() {
        return rng.pick(WORDS).to_string();
    }
    let (here, there) = (rng.below(pieces.len()), rng.below(pieces.len()));
    let first = pieces[here].chars().next();
    // A word of the same kind gets past the parser, and so reaches the validator.
    let alike: Vec<&str> =
        pieces.iter().copied().filter(|piece| piece.chars().next() == first).collect();
    match rng.weighted(&[2, 2, 2, 4, 6, 1, 1]) {
        0 => _ = pieces.remove(here),
        1 => pieces.insert(here, pieces[there]),
        2 => pieces.swap(here, there),
        3 => pieces[here] = *rng.pick(WORDS),
        4 => pieces[here] = *rng.pick(&alike),
        5 => pieces.truncate(here),
        _ => {
            let operation = pieces[here..].iter_mut().find(|piece| Op::NAMES.contains(piece));
            operation.into_iter().for_each(|piece| *piece = *rng.pick(Op::NAMES));
        }
    }
    pieces.concat()
}
