//! `cargo xtask fuzz` and `cargo xtask reduce`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use reglet::{Language, Module, Pipeline, Source, Target};
use reglet_tests::fuzz::{self, Campaign, Check, FAMILIES, Family, Finding, WGSL_ROUND_TRIP};
use reglet_tests::routes::{ROUTES, Route};
use reglet_tests::{tint, tools};

use crate::Outcome;

#[derive(clap::Args)]
pub struct Fuzz {
    /// Stop after this long [default: 60, unless --modules is given]
    #[arg(long)]
    seconds: Option<u64>,
    /// Stop after this many modules
    #[arg(long)]
    modules: Option<u64>,
    /// The seed of the first module; each later one adds 1
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Use only these generators
    #[arg(long, value_delimiter = ',', value_parser = family)]
    family: Vec<&'static Family>,
    /// Try only these passes, and no pipelines
    #[arg(long, value_delimiter = ',')]
    passes: Vec<String>,
    /// Where reduced failures go
    #[arg(long, value_name = "FOLDER", default_value = "target/fuzz")]
    findings: PathBuf,
    /// Give mangled .rir text to the parser instead, and run what it accepts
    #[arg(long, conflicts_with = "passes")]
    parser: bool,
    /// Give mutated WGSL to the reader instead, which must accept just what Tint accepts
    #[arg(long, conflicts_with_all = ["passes", "parser", "family"])]
    wgsl_reader: bool,
    /// Mutate the .wgsl files under this folder, and not generated shaders
    #[arg(long, value_name = "FOLDER", requires = "wgsl_reader")]
    corpus: Option<PathBuf>,
    /// Only write each module as WGSL, have Tint check that, read it again and run it
    #[arg(long, conflicts_with_all = ["passes", "parser", "wgsl_reader"])]
    wgsl_round_trip: bool,
    /// Only take each module along these routes, such as glsl,hlsl [default: the exact families]
    #[arg(long, value_delimiter = ',', value_parser = Route::named)]
    #[arg(conflicts_with_all = ["passes", "parser", "wgsl_reader", "wgsl_round_trip"])]
    routes: Vec<&'static Route>,
    /// Print the module of --seed for the first --family, and stop
    #[arg(long, requires = "family")]
    print: bool,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("predicate").required(true).args(["passes", "command"]))]
pub struct Reduce {
    /// A file in any format that `reglet compile` reads
    input: PathBuf,
    /// Keep what makes these passes fail in the same way; -O0 to -O2 are the whole compilation
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true)]
    passes: Vec<String>,
    /// What the passes prepare for
    #[arg(long, default_value = "rir", value_parser = |name: &str| Target::from_name(name).ok_or("no such target"))]
    target: Target,
    /// What the inputs of the comparison follow from
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Keep what makes this shell command succeed; it gets a .rir file as $1
    #[arg(long)]
    command: Option<String>,
    /// Where the result goes [default: standard output]
    #[arg(short, long)]
    output: Option<PathBuf>,
}

fn family(name: &str) -> Result<&'static Family, String> {
    let all = || FAMILIES.iter().chain(WGSL_ROUND_TRIP);
    let names = || all().map(|family| family.name).collect::<Vec<_>>().join(", ");
    all().find(|family| family.name == name).ok_or_else(|| format!("choose from {}", names()))
}

/// The checks catch panics and report them, once.
pub fn silence_panics_in<T>(work: impl FnOnce() -> T) -> T {
    std::panic::set_hook(Box::new(|info| {
        if info.location().is_some_and(|place| place.file().starts_with("tests/")) {
            eprintln!("{info}");
        }
    }));
    work()
}

impl Fuzz {
    fn campaign(&self) -> Result<Campaign, reglet::Diagnostic> {
        let mut campaign = Campaign { seed: self.seed, ..Campaign::default() };
        campaign.modules = self.modules.unwrap_or(u64::MAX);
        let seconds = self.seconds.or(self.modules.is_none().then_some(60));
        campaign.time = seconds.map_or(Duration::MAX, Duration::from_secs);
        if self.wgsl_round_trip {
            (campaign.families, campaign.passes) = (WGSL_ROUND_TRIP.iter().collect(), Vec::new());
        }
        if !self.routes.is_empty() {
            campaign.families.retain(|family| family.is_exact);
        }
        if !self.family.is_empty() {
            campaign.families = self.family.clone();
        }
        if !self.passes.is_empty() {
            campaign.passes =
                self.passes.iter().map(|name| reglet::find_pass(name)).collect::<Result<_, _>>()?;
            campaign.beyond_passes = false;
        }
        Ok(campaign)
    }

    pub fn run(&self) -> Outcome {
        if self.print {
            print!("{}", (self.family[0].generate)(self.seed));
            return Ok(());
        }
        let campaign = self.campaign()?;
        if self.parser {
            let fates = silence_panics_in(|| campaign.mangle_text())?;
            println!("{fates}");
            return Ok(());
        }
        if let Some(reason) =
            tint::unavailable().filter(|_| self.wgsl_reader || self.wgsl_round_trip)
        {
            return Err(reason.into());
        }
        if self.wgsl_reader {
            return self.mutate_wgsl(&campaign);
        }
        let backends = campaign.families.iter().flat_map(|family| family.backends);
        backends.filter_map(|backend| (backend.unavailable)()).for_each(tools::skip);
        if let Some(reason) = self.routes.iter().find_map(|route| route.unavailable()) {
            return Err(reason.into());
        }
        if self.routes.is_empty() && campaign.beyond_passes && !self.wgsl_round_trip {
            ROUTES.iter().filter_map(Route::unavailable).for_each(|reason| tools::skip(&reason));
        }
        silence_panics_in(|| {
            let mut found = 0;
            let report = |finding: Finding| {
                found += 1;
                let (failure, (family, seed)) = (&finding.failure, finding.origin);
                let name =
                    format!("{}-{}-{seed}.rir", failure.culprit.replace(' ', "-"), failure.kind);
                let place = match save(&self.findings, &name, &finding.file_test()) {
                    Ok(path) => format!("reduced to {}", path.display()),
                    Err(error) => format!("it cannot be saved ({error}):\n{}", finding.file_test()),
                };
                println!(
                    "FAULT in {} (--family {family} --seed {seed}): {}\n  {place}",
                    failure.culprit, failure.message
                );
            };
            match &self.routes[..] {
                [] => println!("{}", campaign.run(report)),
                routes => println!("{}", campaign.take_routes(routes, report)),
            }
            if found == 0 {
                Ok(())
            } else {
                Err(format!("{found} different faults were found").into())
            }
        })
    }

    fn mutate_wgsl(&self, campaign: &Campaign) -> Outcome {
        let files = self.corpus.iter().flat_map(|folder| tools::files_under(folder, &["wgsl"]));
        let corpus = files.map(std::fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
        if let Some(folder) = self.corpus.as_ref().filter(|_| corpus.is_empty()) {
            return Err(format!("there is no .wgsl file under {}", folder.display()).into());
        }
        let mut found = 0;
        let fates = silence_panics_in(|| {
            campaign.mutate_wgsl(&corpus, |finding| {
                found += 1;
                let (failure, seed) = (&finding.failure, finding.seed);
                let name = format!(
                    "{}-{}-{seed}-{found}.wgsl",
                    failure.culprit.replace(' ', "-"),
                    failure.kind
                );
                let place = match save(&self.findings, &name, &finding.text) {
                    Ok(path) => format!("saved as {}", path.display()),
                    Err(error) => format!("it cannot be saved ({error}):\n{}", finding.text),
                };
                println!(
                    "FAULT in {} (--seed {seed}): {}\n  {place}",
                    failure.culprit, failure.message
                );
            })
        });
        println!("{fates}");
        if found == 0 { Ok(()) } else { Err(format!("{found} different faults were found").into()) }
    }
}

pub fn save(folder: &Path, name: &str, text: &str) -> std::io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join(name), text).map(|()| folder.join(name))
}

impl Reduce {
    pub fn run(&self) -> Outcome {
        let name = self.input.display().to_string();
        let language =
            Language::from_path(&self.input).ok_or("the input's extension is unknown")?;
        let bytes = std::fs::read(&self.input).map_err(|cause| format!("{name}: {cause}"))?;
        let source = Source::new(&name, language, &bytes)?;
        let mut module = source.read().map_err(|error| source.render(&error))?;
        Pipeline::new(Target::Rir).run(&mut module).map_err(|error| source.render(&error))?;
        silence_panics_in(|| {
            let text = match &self.command {
                Some(command) => by_command(module, command)?,
                None => self.by_passes(module)?,
            };
            match &self.output {
                Some(path) => std::fs::write(path, text)?,
                None => print!("{text}"),
            }
            Ok(())
        })
    }

    fn by_passes(&self, module: Module) -> Result<String, Box<dyn std::error::Error>> {
        let check = Check::named(self.target, &self.passes)?;
        // Each seed gives one of the four kinds of input.
        let failing = |seed| Some((seed, check.run(&module, seed).err()?));
        let (seed, failure) = (0..4)
            .map(|more| self.seed.wrapping_add(more))
            .find_map(failing)
            .ok_or("nothing fails")?;
        eprintln!("keeping the fault in {}: {}", failure.culprit, failure.message);
        let reduced = fuzz::reduce(module, |m| {
            check.run(m, seed).is_err_and(|again| again.is_like(&failure))
        });
        Ok(fuzz::file_test(&check, seed, &reduced))
    }
}

fn by_command(module: Module, command: &str) -> Result<String, Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("candidate.rir");
    let succeeds = |module: &Module| {
        let mut shell = Command::new("sh");
        shell.args(["-c", command, "sh"]).arg(&path).stdout(Stdio::null()).stderr(Stdio::null());
        std::fs::write(&path, module.to_string())
            .and_then(|()| shell.status())
            .is_ok_and(|s| s.success())
    };
    if !succeeds(&module) {
        return Err("the command fails on the input itself".into());
    }
    Ok(fuzz::reduce(module, succeeds).to_string())
}
