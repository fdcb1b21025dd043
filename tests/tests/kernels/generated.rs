//! A short run of the kernel generators. `cargo xtask fuzz-stencils` makes long ones.

use ir_core::{Changed, Diagnostic, Module, Op, Pass, PassContext, Target};
use reglet::verify::{Options, Verifier};
use reglet::{OptLevel, Pipeline};
use reglet_tests::stencils::{Campaign, Case, Failure, Kind, Profile, SANITIZE, check_c, stencil};
use reglet_tests::tools::require_tool;
use reglet_tests::vulkan::require_vulkan;

fn assert_none(failures: Vec<Failure>) {
    if let Some(Failure { seed, text, cause }) = failures.first() {
        panic!("seed {seed}: {cause}\n{text}");
    }
}

#[test]
fn stencils_keep_their_meaning_through_the_passes_and_as_c() {
    if require_tool("gcc") {
        let mut campaign = Campaign::new(Kind::Stencils);
        assert_none(campaign.for_c(0..4, true, true));
        assert_none(campaign.for_c(4..20, false, false));
        assert_eq!((campaign.interpreted, campaign.sanitized), (20, 4));
    }
}

/// With AVX-512, GCC 12 spills a mask of this stencil, and could load other bits with it.
#[test]
fn a_spilled_mask_gains_no_lanes() {
    if require_tool("gcc") {
        let case = Case::new(&stencil(910_205, Profile::Cpu), 910_205).unwrap();
        assert_eq!(check_c(&[&case], &Pipeline::standard(Target::C, OptLevel::O0), SANITIZE), []);
    }
}

#[test]
fn many_stencils_have_a_stage_to_recompute() {
    let is_changed = |&seed: &u64| {
        let mut module = ir_text::parse(&stencil(seed, Profile::Cpu)).unwrap();
        passes_stencil::MergeOnTheFly
            .run(&mut module, &mut PassContext::default())
            .unwrap()
            .is_yes()
    };
    let changed = (0..100).filter(is_changed).count();
    assert!(changed >= 25, "only {changed} of 100");
}

#[test]
fn records_are_clean_under_the_sanitizers() {
    if require_tool("gcc") {
        assert_none(Campaign::new(Kind::Records).for_c(0..25, true, true));
    }
}

#[test]
fn stencils_and_records_run_on_vulkan() {
    if require_vulkan() {
        assert_none(Campaign::new(Kind::Stencils).for_gpu(0..6, true));
        let mut records = Campaign::new(Kind::Records);
        assert_none(records.for_gpu(0..20, true));
        assert!(records.compiled >= 5, "{records}");
    }
}

/// Turns each `sub` into an `add`.
struct Saboteur;

impl Pass for Saboteur {
    fn name(&self) -> &'static str {
        "saboteur"
    }

    fn summary(&self) -> &'static str {
        "the module is wrong"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        for function in module.funcs.values_mut() {
            let subs: Vec<_> =
                function.all_insts().filter(|&inst| function.op(inst) == Op::Sub).collect();
            subs.into_iter().for_each(|inst| function.set_op(inst, Op::Add));
        }
        Ok(Changed::Yes)
    }
}

#[test]
fn a_wrong_pass_is_caught_in_the_interpreter_and_in_c() {
    let pipeline = Pipeline::standard(Target::C, OptLevel::O0).starting_with(Saboteur);
    let cases = (0..12).map(|seed| Case::new(&stencil(seed, Profile::Cpu), seed).unwrap());
    let is_blamed = |case: &Case| {
        case.check_passes(&pipeline).is_err_and(|error| error.message.contains("`saboteur`"))
    };
    let caught: Vec<Case> = cases.filter(is_blamed).collect();
    assert!(caught.len() >= 4, "only {} of 12 kernels show the fault", caught.len());
    if require_tool("gcc") {
        assert!(check_c(&[&caught[0]], &pipeline, &["-O0"])[0].1.contains("of buffer"));
    }
}

#[test]
fn the_verifier_follows_a_kernel_into_its_dispatches() {
    let verify = |seed, pipeline: &Pipeline| {
        let mut module = ir_text::parse(&stencil(seed, Profile::Gpu)).unwrap();
        let mut options = Options::default();
        (options.seed, options.trials) = (seed, 1);
        let mut verifier = Verifier::new(options);
        pipeline.run_observed(&mut module, &mut [&mut verifier])?;
        Ok::<_, Diagnostic>(verifier.report().map(|entry| entry.stage).collect::<Vec<_>>())
    };
    let mut caught = 0;
    for (seed, target) in (0..6).zip([Target::Wgsl, Target::Cuda].into_iter().cycle()) {
        let pipeline = Pipeline::named(target, &["lower-stencils-gpu"]).unwrap();
        assert_eq!(verify(seed, &pipeline).unwrap(), [ir_core::Stage::Kernel], "seed {seed}");
        let wrong = verify(seed, &pipeline.then(Saboteur));
        caught += usize::from(wrong.is_err_and(|error| error.code == "miscompile"));
    }
    assert!(caught >= 2, "only {caught} of 6 kernels show the fault");
}
