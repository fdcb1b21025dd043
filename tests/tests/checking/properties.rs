//! Seeded properties of layout rules, text and passes.

use ir_core::{Changed, LayoutRules, PassContext, Target, Type, Types};
use ir_interp::{Leaf, for_each_leaf};
use reglet_tests::filetest::check_round_trip;
use reglet_tests::fuzz::FAMILIES;
use reglet_tests::shaders;

fn leaves(types: &Types, ty: Type) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    for_each_leaf(types, ty, 0, |leaf| leaves.push(leaf));
    leaves
}

/// Calls `check` on the type of each sized global of many modules.
fn for_generated_types(mut check: impl FnMut(&mut Types, Type)) {
    for mut module in (0..60).map(shaders::generate) {
        for global in module.globals.values() {
            if module.types.is_sized(global.ty) {
                check(&mut module.types, global.ty);
            }
        }
    }
}

#[test]
fn layout_rules_keep_scalars_apart_aligned_and_in_bounds() {
    for_generated_types(|types, ty| {
        for &rules in LayoutRules::ALL {
            let laid_out = rules.apply(types, ty).unwrap();
            assert_eq!(rules.apply(types, laid_out), Ok(laid_out), "{rules} is not settled");
            let (mut placed, mut end) = (leaves(types, laid_out), 0);
            assert!(placed.iter().map(|l| l.scalar).eq(leaves(types, ty).iter().map(|l| l.scalar)));
            placed.sort_by_key(|leaf| leaf.offset);
            for Leaf { scalar, offset, .. } in placed {
                assert!(offset >= end, "{rules} makes scalars overlap");
                assert!(rules == LayoutRules::Packed || offset % scalar.size() as usize == 0);
                end = offset + scalar.size() as usize;
            }
            assert!(end <= types.size(laid_out) as usize);
        }
    });
}

#[test]
fn a_type_has_padding_exactly_when_its_scalars_do_not_fill_it() {
    for_generated_types(|types, ty| {
        let data: u32 = leaves(types, ty).iter().map(|leaf| leaf.scalar.size()).sum();
        assert_eq!(types.has_padding(ty), data < types.size(ty));
        let packed = LayoutRules::Packed.apply(types, ty).unwrap();
        assert_eq!(types.size(packed), data);
    });
}

#[test]
fn stricter_rules_never_make_a_type_smaller() {
    use LayoutRules::{C, Packed, Scalar, Std140, Std430};
    for_generated_types(|types, ty| {
        let sizes = [Packed, Scalar, C, Std430, Std140].map(|rules| {
            let laid_out = rules.apply(types, ty).unwrap();
            types.size(laid_out)
        });
        assert!(sizes.is_sorted(), "{} has sizes {sizes:?}", types.display(ty));
    });
}

#[test]
fn generated_modules_follow_from_their_seeds_and_survive_as_text() {
    for (family, seed) in
        FAMILIES.iter().flat_map(|family| (100..112).map(move |seed| (family, seed)))
    {
        let module = (family.generate)(seed);
        assert_eq!(module.to_string(), (family.generate)(seed).to_string());
        check_round_trip(&module).unwrap();
    }
}

#[test]
fn passes_are_deterministic_and_idempotent() {
    for (family, seed) in
        FAMILIES.iter().flat_map(|family| (200..202).map(move |seed| (family, seed)))
    {
        let module = (family.generate)(seed);
        let target = *family.targets.last().unwrap_or(&Target::Rir);
        for pass in reglet::passes() {
            let run = |module: &mut _| pass.run(module, &mut PassContext::new(target));
            let [mut once, mut again] = [module.clone(), module.clone()];
            if run(&mut once) == Ok(Changed::Yes) {
                run(&mut again).unwrap();
                let text = once.to_string();
                assert_eq!(text, again.to_string(), "{} on seed {seed}", pass.name());
                if pass.is_idempotent() {
                    assert_eq!(run(&mut once), Ok(Changed::No), "{} on seed {seed}", pass.name());
                    assert_eq!(text, once.to_string(), "{} on seed {seed}", pass.name());
                }
            }
        }
    }
}
