//! Temporaries in shared memory: when they are chosen, and that they give the interpreter's bits.

use ir_core::Target;
use reglet::OptLevel;
use reglet_tests::stencils::{Case, Cuda, SANITIZE, add_call_across_tiles, check_cuda};
use reglet_tests::tools::require_tool;

use crate::module;

/// A stage that stores `cost` rounds of arithmetic on the sum of some loads.
fn stage(extent: &str, to: &str, loads: &[&str], cost: usize) -> String {
    let mut text = format!("stage {extent} {{\n%{to}_0: f64 = abs 1.5\n");
    for (n, load) in loads.iter().enumerate() {
        text += &format!("%{to}_in{n}: f64 = field_load %{load}\n");
        text += &format!("%{to}_{}: f64 = add %{to}_{n}, %{to}_in{n}\n", n + 1);
    }
    let last = loads.len() + cost;
    for n in loads.len()..last {
        text += &format!("%{to}_{}: f64 = div 3.0, %{to}_{n}\n", n + 1);
    }
    text + &format!("field_store %{to}, 0, 0, 0, %{to}_{last}\n}}\n")
}

fn kernel(stages: &[String]) -> String {
    format!(
        "func @k(%a: field<f64, ijk> noalias, %b: field<f64, ijk> noalias) kernel {{
           %t: field<f64, ijk> = temporary
           %u: field<f64, ijk> = temporary
           computation.parallel {{ interval.start.end 0, -1 {{ {} }} }}
           return
         }}",
        stages.concat()
    )
}

const CROSS: [&str; 4] = ["t, -1, 0, 0", "t, 1, 0, 0", "t, 0, -1, 0", "t, 0, 1, 0"];

fn smoothed(to: &str, cost: usize) -> String {
    kernel(&[stage("-1, 1, -1, 1", "t", &["a, 0, 0, 0"], cost), stage("0, 0, 0, 0", to, &CROSS, 0)])
}

fn case(text: &str) -> Case {
    let mut case = Case::new(text, 7).unwrap();
    add_call_across_tiles(&mut case, 7).unwrap();
    case
}

/// The last word of the name of each launch, and how many workspaces they need.
fn plan(text: &str, level: OptLevel) -> (Vec<String>, usize) {
    if require_tool("g++") {
        let flags = [SANITIZE, &["-O0"]].concat();
        assert_eq!(check_cuda(&[&case(text)], (Target::Cuda, level), &flags, None), []);
    }
    let plan = Cuda::of(module(text), Target::Cuda, level).unwrap().plans.remove(0);
    let kinds = plan.launches([4, 4, 3]).filter_map(|it| it.dispatch.entry.rsplit('_').next());
    let workspaces = plan.buffers.iter().filter(|it| it.role == reglet::gpu::Role::Workspace);
    (kinds.map(String::from).collect(), workspaces.count())
}

#[test]
fn a_temporary_is_recomputed_or_tiled_or_stored_as_it_gets_dearer() {
    assert_eq!(plan(&smoothed("b", 0), OptLevel::O2), (vec!["stage".into()], 0));
    assert_eq!(plan(&smoothed("b", 4), OptLevel::O2), (vec!["tile".into()], 0));
    assert_eq!(plan(&smoothed("b", 40), OptLevel::O2), (vec!["stage".into(); 2], 1));
}

#[test]
fn rims_add_up_along_a_chain() {
    let text = kernel(&[
        stage("-1, 3, -2, 1", "t", &["a, 0, 0, 1"], 1),
        stage("0, 2, -1, 0", "u", &CROSS, 1),
        stage("0, 0, 0, 0", "b", &["u, 2, -1, 0", "u, 0, 0, 0", "t, 0, 0, 0"], 0),
    ]);
    assert_eq!(plan(&text, OptLevel::O0), (vec!["tile".into()], 0));
}

#[test]
fn no_tile_reads_in_its_rim_what_its_neighbour_writes() {
    assert_eq!(plan(&smoothed("a", 4), OptLevel::O0), (vec!["stage".into(); 2], 1));
}

#[test]
fn a_temporary_that_may_be_unset_is_not_tiled() {
    let text = smoothed("b", 4).replace("stage -1, 1, -1, 1", "stage 0, 0, 0, 0");
    assert_eq!(plan(&text, OptLevel::O0).0, ["clear", "stage", "stage"]);
}

#[test]
fn the_stand_in_shows_a_missing_or_divergent_barrier() {
    if !require_tool("g++") {
        return;
    }
    let case = case(&smoothed("b", 4));
    let (call, mut cuda) =
        (case.calls.len() - 1, Cuda::of(case.module.clone(), Target::Cuda, OptLevel::O2).unwrap());
    let right = cuda.source.clone();
    let mut run_with = |barrier: &str| {
        cuda.source = right.replace("__syncthreads();", barrier);
        cuda.run_on_host(&[], &[(0, &case.calls[call].0)]).unwrap().remove(0)
    };
    assert!(case.compare(call, &run_with("").unwrap()).is_err());
    let error = run_with("if (threadIdx.x) __syncthreads();").unwrap_err();
    assert!(error.contains("only some threads"), "{error}");
}
