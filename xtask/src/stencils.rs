//! `cargo xtask fuzz-stencils`: generated kernels against the interpreter.

use std::path::PathBuf;

use reglet_tests::stencils::{Campaign, Kind};

use crate::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many kernels to try
    #[arg(long, default_value_t = 200)]
    count: u64,
    /// The seed of the first
    #[arg(long, default_value_t = 0)]
    start: u64,
    /// Generate kernels over arrays of records, not stencils
    #[arg(long)]
    records: bool,
    /// Check the GPU form, not the C
    #[arg(long)]
    gpu: bool,
    /// Check the CUDA, built for the host, not the C
    #[arg(long, conflicts_with = "gpu")]
    cuda: bool,
    /// Also compile that CUDA with the NVRTC of this Python, which has `reglet[cuda]`
    #[arg(long, value_name = "PYTHON", requires = "cuda")]
    nvrtc: Option<PathBuf>,
    /// Compile, or run on Vulkan, every Nth batch; the rest are only interpreted (0: none)
    #[arg(long, value_name = "N", default_value_t = 1)]
    compile_every: u64,
    /// Of the compiled batches, build every Nth with AddressSanitizer and UBSan too (0: none)
    #[arg(long, value_name = "N", default_value_t = 10)]
    sanitize_every: u64,
    /// Where to write the kernels that fail
    #[arg(long, default_value = "target/fuzz")]
    out: PathBuf,
}

/// Kernels to a run of the compiler.
const BATCH: u64 = 20;

pub fn run(arguments: &Arguments) -> Outcome {
    let kind = if arguments.records { Kind::Records } else { Kind::Stencils };
    let is_due = |number: u64, every: u64| every > 0 && number.is_multiple_of(every);
    let (end, mut failed, mut campaign) =
        (arguments.start + arguments.count, 0, Campaign::new(kind));
    for (number, first) in (0..).zip((arguments.start..end).step_by(BATCH as usize)) {
        let (seeds, compiles) =
            (first..end.min(first + BATCH), is_due(number, arguments.compile_every));
        let sanitizes =
            compiles && is_due(number / arguments.compile_every, arguments.sanitize_every);
        let failures = match arguments.gpu {
            _ if arguments.cuda => campaign.for_cuda(seeds, sanitizes, arguments.nvrtc.as_deref()),
            true => campaign.for_gpu(seeds, compiles),
            false => campaign.for_c(seeds, compiles, sanitizes),
        };
        for failure in failures {
            let path = arguments.out.join(format!("{kind:?}-{}.rir", failure.seed).to_lowercase());
            std::fs::create_dir_all(&arguments.out)?;
            std::fs::write(&path, &failure.text)?;
            println!("{}: {}", path.display(), failure.cause);
            failed += 1;
        }
        if number % 50 == 49 {
            println!("so far {campaign}");
        }
    }
    println!("{campaign}");
    if failed == 0 { Ok(()) } else { Err(format!("{failed} kernels failed").into()) }
}
