//! `cargo xtask layouts`: a campaign of generated GLSL buffer layouts.

use reglet_tests::glsl_layouts;

use crate::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many shaders to check
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The seed of the first; the others follow it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print the first shader's GLSL, and check nothing
    #[arg(long)]
    print: bool,
}

pub fn run(&Arguments { count, seed, print }: &Arguments) -> Outcome {
    if print {
        print!("{}", glsl_layouts::source(seed));
        return Ok(());
    }
    let mut failed = 0;
    for seed in (0..count).map(|index| seed.wrapping_add(index)) {
        if let Err(failure) = glsl_layouts::check(seed) {
            println!("seed {seed}: {failure}");
            failed += 1;
        }
    }
    let summary = format!("{} passed, {failed} failed", count - failed);
    if failed > 0 {
        return Err(summary.into());
    }
    println!("{summary}");
    Ok(())
}
