//! `reglet compile`.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use reglet::gpu::Plan;
use reglet::ir::Severity;
use reglet::verify::{self, Verifier};
use reglet::{Bounds, Diagnostic, Observer, OptLevel, Options, Pipeline, Target};

use crate::failure::Failure;
use crate::input::{self, Input};
use crate::watch::{Switches, Watcher};
use crate::{output, timing};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Where to write; standard output for - or if left out
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// The output's format [default: by the extension of -o, else rir]
    #[arg(long, value_name = "FORMAT")]
    #[arg(value_parser = one_of(["rir", "wgsl", "spv", "msl", "hlsl", "glsl", "c"], Target::from_name))]
    emit: Option<Target>,
    /// How much to optimise; 0 runs only what the target needs
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", overrides_with = "level")]
    #[arg(value_parser = one_of(["0", "1", "2"], level))]
    level: OptLevel,
    /// Run exactly these passes, in this order
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    passes: Option<Vec<String>>,
    /// Accept only the WGSL that a browser accepts
    #[arg(long)]
    strict: bool,
    /// Keep only this entry point
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// What an index out of bounds does [default: restrict for WGSL, unless to WGSL; what a .rir
    /// file says; else unchecked]
    #[arg(long, value_name = "POLICY")]
    #[arg(value_parser = one_of(["unchecked", "restrict", "zero"], Bounds::from_name))]
    bounds: Option<Bounds>,
    /// Give an override a value, by its name or id
    #[arg(long = "override", value_name = "NAME=VALUE", value_parser = override_value)]
    overrides: Vec<(String, f64)>,
    /// Drop `precise` and `invariant` where the target cannot say them, and do not refuse
    #[arg(long)]
    allow_imprecise: bool,
    /// Negate the Y of vertex positions in SPIR-V and GLSL
    #[arg(long)]
    flip_y: bool,
    /// Keep the source's names in SPIR-V
    #[arg(short = 'g', long)]
    debug_names: bool,
    /// In C, call libm for exp, pow and their like, though loops with them then stay scalar
    #[arg(long)]
    no_vector_math: bool,
    /// In C, let the compiler fuse multiplications and additions
    #[arg(long)]
    contract: bool,
    /// Also write, as JSON, how to bind and dispatch stencil kernels on a GPU
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Run the entry points before and after each pass on seeded inputs, and compare
    #[arg(long)]
    verify: bool,
    /// What the inputs of --verify follow from
    #[arg(long, value_name = "N", default_value_t = 0, requires = "verify")]
    seed: u64,
    /// How many steps each run of --verify may take
    #[arg(long, value_name = "STEPS", requires = "verify")]
    #[arg(default_value_t = verify::Options::default().fuel)]
    fuel: u64,
    #[command(flatten)]
    watch: Switches,
}

/// Takes one of these words, which `--help` and the completions list.
pub fn one_of<T: Clone + Send + Sync + 'static>(
    words: impl Into<PossibleValuesParser>,
    meaning: fn(&str) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    words.into().try_map(move |word| meaning(&word).ok_or("it has no meaning here"))
}

fn level(digit: &str) -> Option<OptLevel> {
    [OptLevel::O0, OptLevel::O1, OptLevel::O2].get(digit.parse::<usize>().ok()?).copied()
}

pub fn override_value(text: &str) -> Result<(String, f64), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    let truth = value.parse::<bool>().map(f64::from);
    Ok((name.into(), truth.or(value.parse()).map_err(|_| "the value is a number, true or false")?))
}

fn target_of(path: &Path) -> Result<Target, Failure> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let target = match extension.as_str() {
        "metal" => Some(Target::Msl),
        "comp" | "vert" | "frag" => Some(Target::Glsl),
        other => Target::from_name(other).filter(|&target| target != Target::Naga),
    };
    let unknown =
        || format!("cannot tell the format of {} from its extension: give --emit", path.display());
    target.ok_or_else(|| Failure::Usage(unknown()))
}

impl Arguments {
    fn pipeline(&self) -> Result<Pipeline, Failure> {
        let target = match (self.emit, &self.output) {
            (Some(target), _) => target,
            (None, Some(path)) if path != Path::new("-") => target_of(path)?,
            _ => Target::Rir,
        };
        let Some(names) = &self.passes else { return Ok(Pipeline::standard(target, self.level)) };
        let names: Vec<&str> =
            names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
        Pipeline::named(target, &names).map_err(|error| {
            Failure::Usage(format!("{}: `reglet passes` lists them", error.message))
        })
    }

    fn verifier(&self) -> Option<Verifier> {
        let mut options = verify::Options::default();
        (options.seed, options.fuel) = (self.seed, self.fuel);
        self.verify.then(|| Verifier::new(options))
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.level = self.level;
        options.strict = self.strict;
        options.entry = self.entry.clone();
        options.bounds = self.bounds;
        options.overrides = self.overrides.clone();
        options.allow_imprecise = self.allow_imprecise;
        options.flip_y = self.flip_y;
        options.c.vector_math = !self.no_vector_math;
        options.c.contract = self.contract;
        options.debug_names = self.debug_names;
        options
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let pipeline = arguments.pipeline()?;
    let source = arguments.input.load()?;
    output::check_distinct(arguments.input.path(), arguments.output.iter().chain(&arguments.plan))?;
    let mut watcher = Watcher::new(&arguments.watch);
    let mut verifier = arguments.verifier();
    let mut observers: Vec<&mut dyn Observer> = Vec::new();
    observers.extend(watcher.as_mut().map(|watcher| watcher as &mut dyn Observer));
    observers.extend(verifier.as_mut().map(|verifier| verifier as &mut dyn Observer));
    let mut compile =
        || reglet::compile_with(&source, &pipeline, &arguments.options(), &mut observers);
    let compiled =
        if arguments.watch.time_passes { timing::time_passes(compile) } else { compile() };
    let compiled = compiled.map_err(input::fault(&source))?;
    for note in &compiled.notes {
        if note.severity > Severity::Note || arguments.watch.stats {
            output::tell(&input::render(&source, note));
        }
    }
    for entry in verifier.iter().flat_map(Verifier::report) {
        output::tell(&input::render(&source, &entry.diagnostic()));
    }
    watcher.iter().for_each(Watcher::report);
    if verifier.is_some_and(|verifier| !verifier.report().any(|entry| entry.is_checked())) {
        let error = Diagnostic::error("not-verified", "`--verify` could run no entry point");
        return Err(input::fault(&source)(error));
    }
    if let Some(path) = &arguments.plan {
        let plans = reglet::dispatch_plans(&source, &pipeline, &arguments.options());
        let plans: Vec<_> =
            plans.map_err(input::fault(&source))?.iter().map(Plan::to_string).collect();
        output::write(Some(path), format!("[{}]\n", plans.join(",\n")).as_bytes())?;
    }
    output::write(arguments.output.as_deref(), &compiled.bytes)
}
