//! Each way from the IR to a shader that another compiler has checked, and that has run.
//!
//! docs/targets.md tells what checks and what runs each, and `.ci/install-tools` installs those.

mod comparison;
mod dxc;
mod glslang;
mod metal;
mod reflected;
mod wgpu;

use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use ir_core::{Binding, Diagnostic, Module, Pass, Space, Stage, Target};
use reglet::run::Call;
use reglet::{OptLevel, Pipeline};

pub use self::comparison::{difference, first_difference};
use crate::tint::{self, Verdict};
use crate::tools::{self, find_tool, installed};
use crate::vulkan::Job;

/// What a route ends in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Checked by `spirv-val`.
    Spirv,
    /// Checked by Tint, and compiled by naga.
    Wgsl,
    /// Checked and compiled by glslang.
    Glsl,
    /// Checked and compiled by DXC.
    Hlsl,
    /// Checked and compiled by clang++.
    Msl,
}

/// A way from the IR to a running shader.
#[derive(Debug, PartialEq, Eq)]
pub struct Route {
    /// Its name in reports and on the command line.
    pub name: &'static str,
    /// What Reglet compiles for. From [`Target::Naga`], naga's writers go on as in wgpu.
    pub target: Target,
    /// What the shader is in.
    pub language: Language,
    glsl_es_version: Option<(u8, u8)>,
    pass_left_out: Option<&'static str>,
}

/// Every route.
pub static ROUTES: &[Route] = &[
    Route::new("spv", Target::Spirv, Language::Spirv),
    Route::new("wgsl", Target::Wgsl, Language::Wgsl),
    Route::new("glsl", Target::Glsl, Language::Glsl),
    Route { glsl_es_version: Some((3, 1)), ..Route::new("glsl-es", Target::Glsl, Language::Glsl) },
    Route::new("vulkan-glsl", Target::VulkanGlsl, Language::Glsl),
    Route::new("hlsl", Target::Hlsl, Language::Hlsl),
    Route::new("msl", Target::Msl, Language::Msl),
    Route::new("naga-spv", Target::Naga, Language::Spirv),
    Route::new("naga-glsl", Target::Naga, Language::Glsl),
    Route::new("naga-hlsl", Target::Naga, Language::Hlsl),
    Route::new("naga-msl", Target::Naga, Language::Msl),
];

impl Route {
    const fn new(name: &'static str, target: Target, language: Language) -> Self {
        Self { name, target, language, glsl_es_version: None, pass_left_out: None }
    }

    /// The route of this name.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let names = || ROUTES.iter().map(|route| route.name).collect::<Vec<_>>().join(", ");
        let found = ROUTES.iter().find(|route| route.name == name);
        found.ok_or_else(|| format!("choose from {}", names()))
    }

    /// The same route with a fault put in: it leaves out a pass.
    #[must_use]
    pub fn without_pass(&self, name: &'static str) -> Self {
        Self { pass_left_out: Some(name), ..*self }
    }

    fn pipeline(&self, level: OptLevel) -> Pipeline {
        let standard = Pipeline::standard(self.target, level);
        let Some(left_out) = self.pass_left_out else { return standard };
        let kept: Vec<&str> =
            standard.passes().map(Pass::name).filter(|&it| it != left_out).collect();
        Pipeline::named(self.target, &kept).expect("standard passes are registered")
    }

    /// Why the route cannot be taken here, if it cannot.
    pub fn unavailable(&self) -> Option<String> {
        let on_path =
            |name| find_tool(name).unwrap_or_else(|| PathBuf::from("/usr/bin").join(name));
        let needed = match self.language {
            Language::Msl => vec![on_path("clang++")],
            Language::Hlsl => [&dxc::needs()[..], &[lavapipe()]].concat(),
            Language::Wgsl if tint::unavailable().is_some() => {
                return tint::unavailable().map(Into::into);
            }
            _ => vec![lavapipe()],
        };
        let missing = needed.into_iter().find(|path| !path.exists())?;
        Some(format!("{} is missing: run .ci/install-tools", missing.display()))
    }

    /// Whether the route can be taken. If not, the caller leaves it out: see [`tools::skip`].
    #[must_use]
    pub fn require(&self) -> bool {
        self.unavailable().inspect(|reason| tools::skip(reason)).is_none()
    }

    /// Compiles a module of one entry point. [`is_refusal`] tells which errors are no faults.
    pub fn write(&'static self, module: &Module, level: OptLevel) -> Result<Shader, Diagnostic> {
        match self.target {
            Target::Naga => wgpu::write(self, module, level),
            _ => reflected::write(self, module, level),
        }
    }
}

/// Whether an error names something that a target lacks.
pub fn is_refusal(error: &Diagnostic) -> bool {
    error.code.starts_with("unsupported") || error.code == "partial-word-store"
}

fn lavapipe() -> PathBuf {
    installed(&format!("vulkan/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH))
}

/// What a route has written, and what a host must know of it.
#[derive(Clone, Debug)]
pub struct Shader {
    route: &'static Route,
    code: Vec<u8>,
    entry: String,
    stage: Stage,
    workgroup_size: [u32; 3],
    /// Of MSL, or the shader model.
    version: (u8, u8),
    /// The group and the number at which each of the module's resources is bound.
    slots: Vec<(Binding, [u32; 2])>,
    /// It is WGSL that says that browsers will refuse it.
    is_wgpu_only: bool,
    metal: metal::HostInputs,
}

/// How a shader let its route down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The compiler that checks it says this.
    Invalid(String),
    /// It is valid, and did not run to its end.
    Stopped(String),
    /// It is valid, and meets this known fault of what would run it.
    OfRunner(&'static str),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(said) => write!(f, "is invalid: {said}"),
            Self::Stopped(said) => write!(f, "does not run: {said}"),
            Self::OfRunner(fault) => write!(f, "cannot be run: {fault}"),
        }
    }
}

/// The final bytes of each of a call's memories.
pub type Buffers = Vec<Vec<u8>>;

impl Shader {
    /// The source, unless it is SPIR-V.
    pub fn text(&self) -> &str {
        str::from_utf8(&self.code).unwrap_or_default()
    }

    /// The same shader with other source, to see what its judges make of that.
    #[must_use]
    pub fn with_text(&self, text: &str) -> Self {
        Self { code: text.into(), ..self.clone() }
    }

    /// Whether what would run it may give a wrong result for a right shader.
    pub fn is_misread_when_run(&self) -> bool {
        let text = self.text();
        // DXC's SPIR-V stores 16 bits by reading and writing a word, which a neighbour may share.
        let may_race = text.contains("16_t") && self.workgroup_size != [1; 3];
        // It also gives no layout to the matrices in an array of arrays.
        let nests_matrices = |line: &str| line.contains("row_major") && line.contains("][");
        let lacks_layout = text.contains("cbuffer") && text.lines().any(nests_matrices);
        self.route.language == Language::Hlsl && (may_race || lacks_layout)
    }

    /// Has the route's compiler check the shader.
    pub fn check(&self) -> Result<(), Fault> {
        let checked = match self.route.language {
            Language::Spirv => validate_spirv(self),
            Language::Wgsl if self.is_wgpu_only => wgpu::read_wgsl(self.text()).map(drop),
            Language::Wgsl => match tint::judge(self.text()) {
                Verdict::Accepted => Ok(()),
                Verdict::Refused(reason) => Err(reason),
                Verdict::None => Err("Tint crashed".into()),
            },
            Language::Glsl => glslang::check(self),
            Language::Hlsl => dxc::check(self),
            Language::Msl => metal::check(self),
        };
        checked.map_err(Fault::Invalid)
    }

    /// Checks a compute shader, and runs a call in which each memory has one binding.
    pub fn run(&self, call: &Call) -> Result<Buffers, Fault> {
        if self.route.language == Language::Msl {
            return metal::Program::build(&[self]).map_err(Fault::Invalid)?.run(0, call);
        }
        if self.route.target == Target::VulkanGlsl {
            let spirv = glslang::spirv(self).map_err(Fault::Invalid)?;
            return self.dispatch(&spirv, call).map_err(Fault::Stopped);
        }
        self.check()?;
        let spirv = match self.route.language {
            Language::Wgsl => wgpu::spirv_of_wgsl(self.text())?,
            Language::Glsl => glslang::spirv(self).map_err(Fault::Stopped)?,
            Language::Hlsl => dxc::spirv(self).map_err(Fault::Stopped)?,
            _ => self.code.clone(),
        };
        self.dispatch(&spirv, call).map_err(Fault::Stopped)
    }

    fn slot(&self, binding: Binding) -> Option<[u32; 2]> {
        self.slots.iter().find(|slot| slot.0 == binding).map(|slot| slot.1)
    }

    fn dispatch(&self, spirv: &[u8], call: &Call) -> Result<Buffers, String> {
        let mut buffers: Buffers = call.memories.iter().map(|it| it.bytes.clone()).collect();
        let (mut job, mut bound) = (Job::new(spirv), Vec::new());
        for (memory, bytes) in call.memories.iter().zip(&mut buffers) {
            let Some([group, binding]) = self.slot(memory.bindings[0]) else { continue };
            let bind = if memory.space == Space::Uniform { Job::uniform } else { Job::storage };
            job = bind(job, group, binding, whole_words(bytes));
            bound.push(bytes);
        }
        let results = job.dispatch(&self.entry, call.size).run_on(&lavapipe())?;
        for (bytes, result) in bound.into_iter().zip(results) {
            *bytes = result[..bytes.len()].to_vec();
        }
        Ok(buffers)
    }
}

/// Hosts bind whole words, and a shader may reach a smaller number through the word that holds it.
fn whole_words(bytes: &[u8]) -> Vec<u8> {
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len().next_multiple_of(4), 0);
    padded
}

/// As [`Shader::run`] for each, which for MSL takes one run of the compiler.
pub fn run_all(jobs: &[(&Shader, &Call)]) -> Vec<Result<Buffers, Fault>> {
    let shaders: Vec<&Shader> = jobs.iter().map(|job| job.0).collect();
    let is_msl = shaders.iter().all(|shader| shader.route.language == Language::Msl);
    match (is_msl && jobs.len() > 1).then(|| metal::Program::build(&shaders)) {
        Some(Ok(program)) => {
            (0..).zip(jobs).map(|(index, job)| program.run(index, job.1)).collect()
        }
        Some(Err(_)) => jobs.chunks(jobs.len().div_ceil(2)).flat_map(run_all).collect(),
        None => jobs.iter().map(|(shader, call)| shader.run(call)).collect(),
    }
}

fn validate_spirv(shader: &Shader) -> Result<(), String> {
    let mut validator = Command::new(installed("vulkan/bin/spirv-val"));
    validator.args(["--target-env", "vulkan1.3", "--scalar-block-layout", "-"]);
    // naga gives every array a stride, which Vulkan has since forbidden outside buffers. No module
    // can avoid that, and the validator looks at it after the instructions.
    let is_nagas = |said: &str| shader.route.target == Target::Naga && said.contains("None-10684");
    match tools::filter(&mut validator, &shader.code) {
        Err(said) if !is_nagas(&said) => Err(first_error(&said)),
        _ => Ok(()),
    }
}

/// The first error in what a compiler has said, with the lines that show where it is.
fn first_error(said: &str) -> String {
    let from_error = said.lines().skip_while(|line| !line.to_lowercase().contains("error"));
    let lines: Vec<&str> = from_error.take(2).map(str::trim).collect();
    if lines.is_empty() { said.trim().into() } else { lines.join("\n    ") }
}
