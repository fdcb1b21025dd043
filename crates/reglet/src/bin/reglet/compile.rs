//! `reglet compile`.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use reglet::gpu::Plan;
use reglet::ir::Severity;
use reglet::reflect::{Bindable, Place};
use reglet::verify::{self, Verifier};
use reglet::{
    Bounds, Diagnostic, Guard, Observer, OptLevel, Options, Output, Pipeline, Source, Target,
};

use crate::failure::Failure;
use crate::input::{self, Input};
use crate::watch::{Switches, Watcher};
use crate::{batch, output, timing};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub input: Input,
    /// More inputs, for --out-dir
    #[arg(value_name = "MORE", requires = "out_dir", conflicts_with = "output")]
    pub more: Vec<PathBuf>,
    /// Where to write; standard output for - or if left out
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Write a file for each input into this folder, named after the input
    #[arg(long, value_name = "FOLDER", requires = "emit")]
    #[arg(conflicts_with_all = ["output", "plan", "print_after_all", "stats", "time_passes"])]
    out_dir: Option<PathBuf>,
    /// How many inputs to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    /// The output's format [default: by the extension of -o, else rir]
    #[arg(long, value_name = "FORMAT")]
    #[arg(value_parser = one_of(["rir", "wgsl", "spv", "msl", "hlsl", "glsl", "vulkan-glsl", "c", "cuda", "cuda64"], Target::from_name))]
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
    /// Leave these guards out, for a shader that is trusted
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = guard_names())]
    no_guard: Vec<String>,
    /// Add these guards, whatever the input's language. One that is named holds against `all`
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = guard_names())]
    guard: Vec<String>,
    /// The version of SPIR-V to write [default: the input's, else 1.3]
    #[arg(long, value_name = "VERSION")]
    #[arg(value_parser = one_of(["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"], version))]
    spirv_version: Option<(u8, u8)>,
    /// The version of MSL to write [default: the lowest from 2.4 that will do]
    #[arg(long, value_name = "VERSION")]
    #[arg(value_parser = one_of(["2.3", "2.4", "3.0", "3.1", "3.2", "4.0"], version))]
    msl_version: Option<(u8, u8)>,
    /// The shader model to write HLSL for [default: the lowest that will do]
    #[arg(long, value_name = "MODEL")]
    #[arg(value_parser = one_of(["5.1", "6.0", "6.1", "6.2", "6.3", "6.4", "6.5", "6.6", "6.7", "6.8"], version))]
    shader_model: Option<(u8, u8)>,
    /// Write GLSL ES in place of desktop GLSL; 3.00 is that of WebGL 2
    #[arg(long, value_name = "VERSION", value_parser = one_of(["3.00", "3.10", "3.20"], version))]
    glsl_es: Option<(u8, u8)>,
    /// Give an override a value, by its name or id
    #[arg(long = "override", value_name = "NAME=VALUE", value_parser = override_value)]
    overrides: Vec<(String, f64)>,
    /// Put a resource at a slot: GROUP:BINDING=GROUP:INDEX, or GROUP:BINDING=INDEX in MSL and GLSL.
    /// Also sampler:GROUP:BINDING, immediates, buffer-sizes and builtin-values
    #[arg(long = "bind", value_name = "WHAT=SLOT", value_parser = binding, value_delimiter = ',')]
    #[arg(conflicts_with = "plan")]
    bindings: Vec<(Bindable, Place)>,
    /// Also write, as JSON, the entry points, their resources and slots, the overrides, and what
    /// the host must supply; - is standard output
    #[arg(long, value_name = "FILE")]
    pub reflect: Option<PathBuf>,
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
    /// In C and CUDA, let the compiler fuse multiplications and additions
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

fn version(text: &str) -> Option<(u8, u8)> {
    let (major, minor) = text.split_once('.')?;
    major.parse().ok().zip(minor.get(..1)?.parse().ok())
}

fn guard_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Guard::all().map(Guard::name).chain(["all"]))
}

pub fn override_value(text: &str) -> Result<(String, f64), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    let truth = value.parse::<bool>().map(f64::from);
    Ok((name.into(), truth.or(value.parse()).map_err(|_| "the value is a number, true or false")?))
}

fn binding(text: &str) -> Result<(Bindable, Place), &'static str> {
    let (what, place) = text.split_once('=').ok_or("write it as WHAT=SLOT")?;
    Ok((what.parse()?, place.parse()?))
}

fn target_of(path: &Path) -> Result<Target, Failure> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let target = match extension.as_str() {
        "cu" => Some(Target::Cuda),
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

    /// What the flags say of a guard, if anything.
    fn is_on(&self, guard: Guard) -> Option<bool> {
        [guard.name(), "all"].into_iter().find_map(|name| {
            let has = |names: &[String]| names.iter().any(|it| it == name);
            (has(&self.guard) || has(&self.no_guard)).then(|| has(&self.guard))
        })
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.level = self.level;
        options.strict = self.strict;
        options.entry = self.entry.clone();
        options.bounds = self.bounds;
        options.overrides = self.overrides.clone();
        options.guards = Guard::all().filter_map(|it| Some((it, self.is_on(it)?))).collect();
        options.spirv_version = self.spirv_version;
        options.msl_version = self.msl_version;
        options.shader_model = self.shader_model;
        options.glsl_es_version = self.glsl_es;
        options.bindings = self.bindings.clone();
        options.reflect = self.reflect.is_some();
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
    if let Some(name) = arguments.guard.iter().find(|name| arguments.no_guard.contains(name)) {
        return Err(Failure::Usage(format!("`{name}` is given to both --guard and --no-guard")));
    }
    if let Some(folder) = &arguments.out_dir {
        return batch::run(arguments, &pipeline, folder);
    }
    let is_stdout = |path: &Option<PathBuf>| path.as_deref() == Some(Path::new("-"));
    if is_stdout(&arguments.reflect) && (is_stdout(&arguments.output) || is_stdout(&arguments.plan))
    {
        return Err(Failure::Usage("--reflect - needs standard output for itself".into()));
    }
    let source = arguments.input.load()?;
    let outputs = arguments.output.iter().chain(&arguments.plan).chain(&arguments.reflect);
    output::check_distinct(&input::files(&arguments.input, &source), outputs)?;
    let compiled = compile_one(arguments, &pipeline, &source, &mut |it| output::tell(&it))?;
    if let Some(path) = &arguments.plan {
        let plans = reglet::dispatch_plans(&source, &pipeline, &arguments.options());
        let plans: Vec<_> =
            plans.map_err(input::fault(&source))?.iter().map(Plan::to_string).collect();
        output::write(Some(path), format!("[{}]\n", plans.join(",\n")).as_bytes())?;
    }
    if let Some(path) = &arguments.reflect {
        output::write(Some(path), &json(&compiled.reflection)?)?;
    }
    if is_stdout(&arguments.reflect) && arguments.output.is_none() {
        return Ok(());
    }
    output::write(arguments.output.as_deref(), &compiled.bytes)
}

pub fn json(value: &impl serde::Serialize) -> Result<Vec<u8>, Failure> {
    let text = serde_json::to_string_pretty(value);
    let text = text.map_err(|cause| Failure::Input(format!("error[internal]: {cause}")))?;
    Ok((text + "\n").into_bytes())
}

/// Compiles one source, and tells its warnings and what `--verify` did.
pub fn compile_one(
    arguments: &Arguments,
    pipeline: &Pipeline,
    source: &Source,
    tell: &mut dyn FnMut(String),
) -> Result<Output, Failure> {
    let mut watcher = Watcher::new(&arguments.watch);
    let mut verifier = arguments.verifier();
    let mut observers: Vec<&mut dyn Observer> = Vec::new();
    observers.extend(watcher.as_mut().map(|watcher| watcher as &mut dyn Observer));
    observers.extend(verifier.as_mut().map(|verifier| verifier as &mut dyn Observer));
    let mut compile =
        || reglet::compile_with(source, pipeline, &arguments.options(), &mut observers);
    let compiled =
        if arguments.watch.time_passes { timing::time_passes(compile) } else { compile() };
    let compiled = compiled.map_err(input::fault(source))?;
    for note in &compiled.notes {
        if note.severity > Severity::Note || arguments.watch.stats {
            tell(input::render(source, note));
        }
    }
    for entry in verifier.iter().flat_map(Verifier::report) {
        tell(input::render(source, &entry.diagnostic()));
    }
    watcher.iter().for_each(Watcher::report);
    if verifier.is_some_and(|verifier| !verifier.report().any(|entry| entry.is_checked())) {
        let error = Diagnostic::error("not-verified", "`--verify` could run no entry point");
        return Err(input::fault(source)(error));
    }
    Ok(compiled)
}
