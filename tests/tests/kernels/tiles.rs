//! The CPU schedule on domains that take several tiles, and what it keeps out of memory.

use ir_core::{Axis, Target};
use reglet::{OptLevel, Pipeline, Strides};
use reglet_tests::rng::Rng;
use reglet_tests::stencils::{CLANG, Case, Inputs, Profile, check_c, stencil};
use reglet_tests::tools::require_tool;

/// Each is longer than a block or a band of some version, with unit strides or without.
const DOMAINS: [([u32; 3], bool); 6] = [
    ([4100, 1, 1], true),
    ([1030, 1, 2], true),
    ([1, 530, 1], true),
    ([2, 140, 3], true),
    ([140, 2, 3], false),
    ([2, 140, 3], false),
];

/// A vertical integral of a smoothed field, differenced across the edges of any tile.
const INTEGRAL: &str = "
func @integral(%a: field<f64, ijk, read> noalias, %out: field<f64, ijk> noalias) kernel {
  %root: field<f64, ijk> = temporary
  %sum: field<f64, ijk> = temporary
  computation.parallel { interval.start.end 0, 0 { stage -1, 1, -2, 1 {
    %0: f64 = field_load %a, 0, 0, 0
    %1: f64 = abs %0
    %2: f64 = sqrt %1
    %3: f64 = div %0, %2
    field_store %root, 0, 0, 0, %3
  } } }
  computation.forward { interval.start.end 0, 0 { stage 0, 1, -1, 1 {
    %4: f64 = field_load %root, -1, 0, 0
    %5: f64 = field_load %root, 0, -1, 0
    %6: f64 = field_load %sum, 0, 0, -1
    %7: f64 = add %4, %5
    %8: f64 = add %6, %7
    field_store %sum, 0, 0, 0, %8
  } } }
  computation.parallel { interval.start.end 0, 0 { stage 0, 0, 0, 0 {
    %9: f64 = field_load %sum, 1, 1, 0
    %10: f64 = field_load %sum, -1, -1, 1
    %11: f64 = sub %9, %10
    field_store %out, 0, 0, 0, %11
  } } }
  return
}";

fn on_long_domains(text: &str, seed: u64) -> Case {
    let mut case = Case::new(text, seed).unwrap();
    let (kernel, mut rng) = (case.module.entry_points().next().unwrap(), Rng::new(seed));
    for (domain, unit) in DOMAINS {
        case.add(Inputs::on_domain(&case.module, kernel, &mut rng, domain, unit)).unwrap();
    }
    case
}

#[test]
fn tiles_meet_without_seams_on_any_number_of_threads() {
    if !require_tool("gcc") {
        return;
    }
    let generated = (100..103).map(|seed| on_long_domains(&stencil(seed, Profile::Cpu), seed));
    let cases: Vec<Case> = generated.chain([on_long_domains(INTEGRAL, 0)]).collect();
    let pipeline = Pipeline::standard(Target::C, OptLevel::O2);
    assert_eq!(check_c(&cases.iter().collect::<Vec<_>>(), &pipeline, &["-O1"]), []);
}

#[test]
fn a_sweep_between_two_horizontal_stencils_needs_no_whole_field() {
    let mut module = crate::module(INTEGRAL);
    let notes = Pipeline::standard(Target::C, OptLevel::O2).run(&mut module).unwrap();
    let of_kind =
        |code| notes.iter().filter(move |note| note.code == code).map(|note| &*note.message);
    assert_eq!(of_kind("nest").count(), 1);
    assert_eq!(of_kind("whole-field").count(), 0);
    assert_eq!(
        of_kind("buffered").collect::<Vec<_>>(),
        [
            "`root` is a buffer of 2 vertical slices",
            "`sum` is a buffer of 3 vertical slices, zeroed where it may be read unset"
        ]
    );
}

/// The lowered text for C-ordered arrays, once it is checked on those, also as C in each width.
fn for_c_order(text: &str, domains: &[[u32; 3]]) -> String {
    let mut case = Case::new(text, 0).unwrap();
    let (kernel, mut rng) = (case.module.entry_points().next().unwrap(), Rng::new(0));
    // Half of the draws have no gap between their columns.
    for &domain in domains.iter().flat_map(|domain| [domain; 4]) {
        case.add(Inputs::with_layout(&case.module, kernel, &mut rng, domain, Some(Axis::K)))
            .unwrap();
    }
    let pipeline = Pipeline::standard(Target::C, OptLevel::O2);
    let narrower: &[&[&str]] =
        if cfg!(target_arch = "x86_64") { &[&["-mno-avx512f"], &["-mno-avx"]] } else { &[] };
    for flags in [&[][..], &[CLANG]].iter().chain(narrower) {
        if require_tool("gcc") && require_tool(CLANG) {
            assert_eq!(check_c(&[&case], &pipeline, flags), [], "{flags:?}");
        }
    }
    let mut module = case.module.clone();
    Pipeline::for_strides(OptLevel::O2, Strides::UnitK).run(&mut module).unwrap();
    module.to_string()
}

#[test]
fn a_sweep_on_c_ordered_arrays_works_in_transposed_copies() {
    for float in ["f64", "f32"] {
        let lowered = for_c_order(&INTEGRAL.replace("f64", float), &[[2, 37, 19], [1, 16, 16]]);
        assert_eq!(lowered.matches("copy_transposed").count(), 2);
    }
}

#[test]
fn a_transposed_copy_keeps_what_a_sweep_does_not_store() {
    let text = "func @raise(%x: field<f64, ijk> noalias) kernel {
      computation.forward { interval.start.end 1, -1 { stage 0, 0, 0, 0 {
        %below: f64 = field_load %x, 0, 0, -1
        %here: f64 = field_load %x, 0, 0, 0
        %is_lower: bool = lt %here, %below
        if %is_lower {
          field_store %x, 0, 0, 0, %below
        }
      } } }
      return
    }";
    let lowered = for_c_order(text, &[[2, 35, 12], [1, 3, 2]]);
    assert_eq!(lowered.matches("copy_transposed").count(), 2);
}

#[test]
fn columns_without_gaps_share_one_loop() {
    let lowered = for_c_order(&two_stages([1, 1]), &[[3, 70, 5], [1, 2, 9]]);
    assert!(lowered.contains("eq %out_stride_j, %nk"), "{lowered}");
}

/// Two stages, the second of which reads the first's temporary at an offset.
fn two_stages([i, j]: [i32; 2]) -> String {
    format!(
        "func @pair(%a: field<f64, ijk, read> noalias, %out: field<f64, ijk> noalias) kernel {{
           %t: field<f64, ijk> = temporary
           computation.parallel {{ interval.start.end 0, 0 {{
             stage 0, {i}, 0, {j} {{
               %0: f64 = field_load %a, 0, 0, 0
               %1: f64 = div 1.0, %0
               field_store %t, 0, 0, 0, %1
             }}
             stage 0, 0, 0, 0 {{
               %2: f64 = field_load %t, 0, 0, 0
               %3: f64 = field_load %t, {i}, {j}, 0
               %4: f64 = sub %3, %2
               field_store %out, 0, 0, 0, %4
             }}
           }} }}
           return
         }}"
    )
}

#[test]
fn stages_share_their_strips_unless_one_needs_another_column_of_the_row_in_hand() {
    let pipeline = Pipeline::for_strides(OptLevel::O0, Strides::Unit);
    // A stage in strips has a second loop for its ends. On its own, the first needs no strips.
    for (offset, loops) in [([0, 1], 4), ([1, 0], 3), ([1, 1], 3)] {
        let case = on_long_domains(&two_stages(offset), 0);
        let mut module = case.module.clone();
        pipeline.run(&mut module).unwrap();
        assert_eq!(module.to_string().matches("for.simd").count(), loops, "{offset:?}");
        case.check_passes(&Pipeline::named(Target::C, &["lower-stencils"]).unwrap()).unwrap();
    }
}
