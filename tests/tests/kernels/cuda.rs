//! CUDA output on the host stand-in, and how kernels are cut into launches for it.

use ir_core::Target;
use reglet::OptLevel;
use reglet_tests::stencils::{Campaign, Case, Cuda, Kind, SANITIZE, check_cuda};
use reglet_tests::tools::require_tool;

use crate::module;

fn assert_same_as_cuda(text: &str, level: OptLevel) {
    if require_tool("g++") {
        let (case, flags) = (Case::new(text, 7).unwrap(), [SANITIZE, &["-O0"]].concat());
        assert_eq!(check_cuda(&[&case], (Target::Cuda, level), &flags, None), []);
    }
}

/// The last word of the name of each launch, on a domain of three levels.
fn launches(text: &str) -> Vec<String> {
    assert_same_as_cuda(text, OptLevel::O0);
    let cuda = Cuda::of(module(text), Target::Cuda, OptLevel::O0).unwrap();
    let all = cuda.plans[0].launches([4, 4, 3]);
    all.map(|launch| launch.dispatch.entry.rsplit('_').next().unwrap().into()).collect()
}

/// A kernel over three fields. A stage is written as `b = a 1, 0, 0`, which adds one to the load.
fn kernel(intervals: &[(&str, &str, &[&str])]) -> String {
    let mut text = String::from(
        "func @k(%a: field<f64, ijk> noalias, %b: field<f64, ijk> noalias, %c: field<f64, ijk> noalias) kernel {\n",
    );
    let mut number = 0;
    for (order, levels, stages) in intervals {
        text += &format!("computation.{order} {{\ninterval.{levels} {{\n");
        for stage in *stages {
            let (to, from, offset) = (&stage[..1], &stage[4..5], &stage[6..]);
            number += 1;
            text += &format!(
                "stage 0, 0, 0, 0 {{\n%x{number}: f64 = field_load %{from}, {offset}\n\
                 %y{number}: f64 = add %x{number}, 1.0\nfield_store %{to}, 0, 0, 0, %y{number}\n}}\n"
            );
        }
        text += "}\n}\n";
    }
    text + "return\n}"
}

const ALL: &str = "start.end 0, 0";

#[test]
fn forward_and_backward_sweeps_share_a_launch_with_their_first_levels() {
    let solver = kernel(&[
        ("parallel", "start.start 0, 1", &["b = a 0, 0, 0"]),
        ("forward", "start.end 1, 0", &["b = b 0, 0, -1"]),
        ("backward", "start.end 0, -1", &["c = b 0, 0, 1"]),
    ]);
    assert_eq!(launches(&solver), ["sweep"]);
}

#[test]
fn a_sweep_that_reads_the_next_column_of_an_earlier_one_waits_for_it() {
    let text =
        kernel(&[("forward", ALL, &["b = b 0, 0, -1"]), ("backward", ALL, &["c = b 1, 0, 0"])]);
    assert_eq!(launches(&text), ["sweep", "sweep"]);
}

#[test]
fn parallel_stages_share_a_launch_until_one_reads_another_point() {
    let text = kernel(&[
        ("parallel", "start.end 1, 0", &["b = a 0, 0, 0"]),
        ("parallel", ALL, &["c = b 0, 0, 0", "a = c 0, 0, 1"]),
    ]);
    assert_eq!(launches(&text), ["stage", "stage"]);
}

#[test]
fn a_sweep_is_split_where_nothing_is_handed_back() {
    let text = kernel(&[("forward", ALL, &["b = b 0, 0, -1", "c = b 1, 0, 0"])]);
    assert_eq!(launches(&text), ["sweep", "stage"]);
    let ahead = kernel(&[("forward", ALL, &["b = a 0, 0, 0", "c = b 1, 0, 1"])]);
    assert_eq!(launches(&ahead), ["level"; 3]);
}

#[test]
fn columns_that_depend_on_each_other_cost_one_launch_a_level() {
    let text = kernel(&[("backward", ALL, &["b = c 1, 0, 1", "c = b 0, 0, 0"])]);
    assert_eq!(launches(&text), ["level"; 3]);
    let twice = kernel(&[("backward", ALL, &["b = c 1, 0, 1", "c = b 0, 1, 0"])]);
    assert_eq!(launches(&twice), ["level"; 6]);
}

#[test]
fn a_parallel_loop_is_shared_out() {
    let text = "func @k(%x: ptr<storage, array<i32>> noalias) kernel {
      for.parallel -3i, 5i (%i: i32) {
        %0: i32 = add %i, 3i
        %at: ptr<storage, i32> = access %x, %0
        %old: i32 = load %at
        %1: i32 = add %old, %i
        store %at, %1
      }
      return
    }";
    assert_eq!(launches(text), ["loop"]);
}

#[test]
fn any_name_stays_a_name_and_a_continue_passes_no_declaration() {
    let text = r#"struct $"class */" rules(c) {
          this: i32
          threadIdx: f16
        }
        func @new(%template: f64) -> f64 {
          %sqrt: f64 = abs %template
          %fabs: f64 = sqrt %sqrt
          return %fabs
        }
        func @"exit(); //"(%blockIdx: ptr<storage, $"class */">, %parameters: f64) kernel {
          %errno: i32 = loop 0i (%"é": i32) {
            %0: bool = lt %"é", 2i
            if %0 {
              continue %"é"
            }
            %"è": i32 = mul %"é", 3i
            continue %"è"
          } continuing (%operator: i32) {
            %1: i32 = add %operator, 1i
            %2: bool = gt %1, 20i
            break_if %2, %1, %1
          }
          %NAN: f64 = call @new(%parameters)
          %half: f16 = convert %NAN
          %namespace: $"class */" = construct %errno, %half
          store %blockIdx, %namespace
          return
        }"#;
    assert_same_as_cuda(text, OptLevel::O0);
}

#[test]
fn generated_stencils_give_the_interpreters_bits() {
    if require_tool("g++") {
        // The second batch has indices of 64 bits.
        for seeds in [0..6, 6..12] {
            let failures = Campaign::new(Kind::Stencils).for_cuda(seeds, true, None);
            assert!(failures.is_empty(), "{:?}", failures[0]);
        }
    }
}

#[test]
fn what_cuda_lacks_is_refused_by_name() {
    let text = "global @n: atomic<u32> workgroup
        func @main() compute(1, 1, 1) {
          %0: u32 = atomic_load @n
          return
        }";
    let error = Cuda::of(module(text), Target::Cuda, OptLevel::O0).err().unwrap();
    assert_eq!(error.code, "unsupported-in-cuda");
    assert_eq!(error.message, "`atomic_load` cannot be written as CUDA");
}
