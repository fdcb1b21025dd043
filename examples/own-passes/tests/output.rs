//! The passes do their work on the kernel, and what is written computes the right values.

use std::path::Path;
use std::process::Command;

use example_own_passes::hoist::HoistInvariants;
use example_own_passes::unroll::UnrollLoops;
use example_own_passes::{kernel, run_verified, to_c};
use ir_core::Target;
use pipeline::Pipeline;

#[test]
fn the_invariant_leaves_both_loops_and_the_inner_one_goes() {
    let mut module = kernel::for_cpu().unwrap();
    let own = Pipeline::new(Target::C).then(HoistInvariants).then(UnrollLoops);
    run_verified(&own, &mut module).unwrap();
    let text = module.to_string();
    let (before, body) = text.split_once("  for ").unwrap();
    assert!(before.contains("mul %gain, %gain") && !body.contains("%gain"), "{text}");
    assert!(body.matches("call @tanhf").count() == 3 && !body.contains("for "), "{text}");
}

#[test]
fn the_c_calls_libm_and_gives_the_sum() {
    const MAIN: &str = r#"
        #include <stdio.h>
        int main(void) {
            float samples[] = {0.25f, -1.0f};
            int status = reglet_saturate(2, samples, 3.0f);
            printf("%f %f", samples[0], samples[1]);
            return status;
        }"#;
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("saturate");
    let source = program.with_extension("c");
    std::fs::write(&source, to_c().unwrap() + MAIN).unwrap();
    let built = Command::new("cc").arg(source).args(["-lm", "-o"]).arg(&program).status();
    assert!(built.unwrap().success());

    let printed = String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap();
    let sums: Vec<f32> = printed.split(' ').map(|number| number.parse().unwrap()).collect();
    assert_eq!(sums.len(), 2);
    for (sum, x) in sums.into_iter().zip([0.25_f32, -1.0]) {
        let expected = 9.0 * (x.tanh() + (2.0 * x).tanh() + (3.0 * x).tanh());
        assert!((sum - expected).abs() < 1e-4, "{sum} is not {expected}");
    }
}
