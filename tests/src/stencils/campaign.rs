//! Runs of generated kernels, with a tally of what was really checked.

use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use ir_core::{Diagnostic, Target};
use reglet::{OptLevel, Pipeline};

use super::cuda::add_call_across_tiles;
use super::{
    CLANG, Case, Profile, SANITIZE, check_c, check_cuda, check_gpu, record_kernel, stencil,
};

/// What is generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Stencil kernels.
    Stencils,
    /// Kernels over arrays of records.
    Records,
}

/// A kernel on which something differed.
#[derive(Debug)]
pub struct Failure {
    /// The seed of the kernel and of its inputs.
    pub seed: u64,
    /// The kernel.
    pub text: String,
    /// What differed.
    pub cause: String,
}

/// Checks kernels batch by batch, and counts them.
pub struct Campaign {
    kind: Kind,
    /// How many were compared after each pass.
    pub interpreted: usize,
    /// How many ran as C, as CUDA on the host, or on the Vulkan device.
    pub compiled: usize,
    /// How many ran under the sanitizers.
    pub sanitized: usize,
    /// How many record kernels a GPU cannot have, and were refused for it.
    pub refused: usize,
}

impl fmt::Display for Campaign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { interpreted, compiled, sanitized, refused, .. } = self;
        write!(
            f,
            "{interpreted} interpreted, {compiled} compiled, {sanitized} sanitized, {refused} refused"
        )
    }
}

/// Five batches in seven get the default level.
fn level(seeds: &Range<u64>) -> OptLevel {
    match seeds.start / (seeds.end - seeds.start).max(1) % 7 {
        3 => OptLevel::O0,
        6 => OptLevel::O1,
        _ => OptLevel::O2,
    }
}

/// The batches take turns among the compilers, and among the widths of vector that the machine has.
fn build_flags(seeds: &Range<u64>) -> &'static [&'static str] {
    match seeds.start / (seeds.end - seeds.start).max(1) % 5 {
        1 if cfg!(target_arch = "x86_64") => &["-mno-avx512f"],
        2 if crate::tools::require_tool(CLANG) => &[CLANG],
        4 if cfg!(target_arch = "x86_64") => &["-mno-avx"],
        _ => &[],
    }
}

impl Campaign {
    /// A campaign that has checked nothing yet.
    pub fn new(kind: Kind) -> Self {
        Self { kind, interpreted: 0, compiled: 0, sanitized: 0, refused: 0 }
    }

    /// The cases that `check` passes, with their seeds. The others are added to `failures`.
    fn sift(
        &mut self,
        (seeds, profile): (Range<u64>, Profile),
        failures: &mut Vec<Failure>,
        check: impl Fn(u64, &Case) -> Result<(), Diagnostic>,
    ) -> Vec<(u64, Case)> {
        let mut passed = Vec::new();
        for seed in seeds {
            let text = if self.kind == Kind::Records {
                record_kernel(seed, profile)
            } else {
                stencil(seed, profile)
            };
            let attempt = || Case::new(&text, seed).map(|case| check(seed, &case).map(|()| case));
            match catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err("a panic".into()))
            {
                Ok(Ok(case)) => passed.push((seed, case)),
                Ok(Err(error)) if self.may_refuse(&error, profile) => self.refused += 1,
                Ok(Err(error)) => failures.push(Failure { seed, text, cause: error.to_string() }),
                Err(cause) => failures.push(Failure { seed, text, cause }),
            }
        }
        self.interpreted += passed.len();
        passed
    }

    fn may_refuse(&self, error: &Diagnostic, profile: Profile) -> bool {
        (self.kind, profile) == (Kind::Records, Profile::Gpu)
            && ["partial-word-store", "unsupported-on-gpu"].contains(&error.code)
    }

    /// Checks the pipeline for C on some seeds, and if asked the C itself.
    pub fn for_c(&mut self, seeds: Range<u64>, compiles: bool, sanitizes: bool) -> Vec<Failure> {
        let (pipeline, mut failures) = (Pipeline::standard(Target::C, level(&seeds)), Vec::new());
        let build = build_flags(&seeds);
        let passed = self.sift((seeds, Profile::Cpu), &mut failures, |_, case| {
            case.check_passes(&pipeline).and_then(|_| check_words(case))
        });
        let cases: Vec<&Case> = passed.iter().map(|(_, case)| case).collect();
        for (wanted, flags, tally) in
            [(compiles, build, &mut self.compiled), (sanitizes, SANITIZE, &mut self.sanitized)]
        {
            if wanted && !cases.is_empty() {
                let failure = |(index, cause): (usize, _)| Failure {
                    seed: passed[index].0,
                    text: cases[index].text.clone(),
                    cause,
                };
                failures.extend(check_c(&cases, &pipeline, flags).into_iter().map(failure));
                *tally += cases.len();
            }
        }
        failures
    }

    /// Checks CUDA on the host, with indices of 64 bits in one batch of three. With a Python, NVRTC
    /// compiles it too.
    pub fn for_cuda(
        &mut self,
        seeds: Range<u64>,
        sanitizes: bool,
        python: Option<&Path>,
    ) -> Vec<Failure> {
        let is_wide = seeds.start / (seeds.end - seeds.start).max(1) % 3 == 1;
        let build = (if is_wide { Target::Cuda64 } else { Target::Cuda }, level(&seeds));
        let mut failures = Vec::new();
        let mut passed = self.sift((seeds, Profile::Cpu), &mut failures, |_, _| Ok(()));
        for (seed, case) in &mut passed {
            if let Err(cause) = add_call_across_tiles(case, *seed) {
                failures.push(Failure { seed: *seed, text: case.text.clone(), cause });
            }
        }
        let cases: Vec<&Case> = passed.iter().map(|(_, case)| case).collect();
        let flags = if sanitizes { [SANITIZE, &["-O0"]].concat() } else { Vec::new() };
        failures.extend(check_cuda(&cases, build, &flags, python).into_iter().map(
            |(index, cause)| Failure {
                seed: passed[index].0,
                text: cases[index].text.clone(),
                cause,
            },
        ));
        self.compiled += cases.len();
        self.sanitized += if sanitizes { cases.len() } else { 0 };
        failures
    }

    /// Checks the pipelines for SPIR-V and WGSL, which take turns, on Vulkan or in the interpreter.
    pub fn for_gpu(&mut self, seeds: Range<u64>, on_device: bool) -> Vec<Failure> {
        let (level, mut failures) = (level(&seeds), Vec::new());
        let passed = self.sift((seeds, Profile::Gpu), &mut failures, |seed, case| {
            check_gpu(
                case,
                if seed % 2 == 0 { Target::Spirv } else { Target::Wgsl },
                level,
                on_device,
            )
        });
        self.compiled += if on_device { passed.len() } else { 0 };
        failures
    }
}

/// Checks the erasure to words alone, which is right for all types even where a GPU lacks them.
fn check_words(case: &Case) -> Result<(), Diagnostic> {
    match case.check_passes(&Pipeline::new(Target::Spirv).then(passes_memory::EraseStructs)) {
        Err(error) if error.code != "partial-word-store" => Err(error),
        _ => Ok(()),
    }
}
