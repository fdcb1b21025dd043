//! Short seeded rounds of the fuzzer, and the reducer on its own.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ir_core::{Module, Op};
use reglet::verify::{Options, Verifier};
use reglet::{Observer, Target};
use reglet_tests::fuzz::{Backend, Campaign, Check, FAMILIES, reduce};
use reglet_tests::shaders;
use reglet_tests::vulkan::require_vulkan;

#[test]
fn a_short_round_finds_nothing() {
    let campaign = Campaign { modules: 25, ..Campaign::default() };
    let statistics = campaign.run(|finding| panic!("{}", finding.file_test()));
    assert_eq!((statistics.modules, statistics.not_run), (25, 0));
    assert!(statistics.percent_changed("preserve-padding") >= 20.0);
    assert!(statistics.compared_by("wgsl-reread") > 0 && statistics.compared_by("naga") > 0);
}

#[test]
fn mangled_text_gets_a_diagnostic_or_compiles() {
    let campaign = Campaign { modules: 25, ..Campaign::default() };
    let fates = campaign.mangle_text().unwrap_or_else(|error| panic!("{error}"));
    assert!(fates.unparsed > 0 && fates.invalid > 0 && fates.valid > 0, "{fates}");
}

fn vulkan() -> &'static Backend {
    FAMILIES.iter().flat_map(|family| family.backends).find(|it| it.name == "vulkan").unwrap()
}

#[test]
fn vulkan_agrees_with_the_interpreter() {
    if !require_vulkan() {
        return;
    }
    // A module that Vulkan cannot repeat exactly passes unseen, so the others are counted.
    static COMPARED: AtomicUsize = AtomicUsize::new(0);
    let counting = Box::leak(Box::new(Backend {
        compare: |module, runs| {
            (vulkan().compare)(module, runs)
                .inspect(|&count| _ = COMPARED.fetch_add(count, Relaxed))
        },
        ..*vulkan()
    }));
    let check = Check::Compile {
        target: Target::Spirv,
        level: Default::default(),
        backend: Some(counting),
    };
    for seed in (0..10).map(|index| index * 4) {
        check.run(&shaders::generate_exact(seed), seed).unwrap();
    }
    assert!(COMPARED.load(Relaxed) >= 8, "only {COMPARED:?} of 10 were compared");
}

#[test]
fn vulkan_would_show_a_wrong_interpreter() {
    if !require_vulkan() {
        return;
    }
    let storing = |value: u32| {
        let function =
            format!("func @main() compute(1, 1, 1) {{\n store @out, {value}u\n return\n}}");
        ir_text::parse(&format!("global @out: u32 storage binding(0, 0)\n{function}")).unwrap()
    };
    let mut verifier = Verifier::new(Options::default());
    verifier.start(&storing(7)).unwrap();
    let runs: Vec<_> = verifier.runs().collect();
    assert_eq!((vulkan().compare)(&storing(7), &runs), Ok(1));
    let wrong = "byte 0 of `out` is 0x08, and the interpreter gives 0x07";
    assert_eq!((vulkan().compare)(&storing(8), &runs), Err(wrong.into()));
}

#[test]
fn the_reducer_keeps_only_what_the_predicate_needs() {
    let has_switch = |module: &Module| {
        module.funcs.values().any(|f| f.all_insts().any(|inst| f.op(inst) == Op::Switch))
    };
    let module =
        (0..).map(shaders::generate).find(|m| has_switch(m) && m.inst_count() > 100).unwrap();
    let reduced = reduce(module, has_switch);
    assert!(has_switch(&reduced) && reduced.inst_count() <= 6, "{reduced}");
    assert_eq!((reduced.funcs.len(), reduced.globals.len()), (1, 0), "{reduced}");
}
