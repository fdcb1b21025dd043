//! WGSL output through the whole compiler, with Tint and naga alone as its judges.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use reglet::{Language, OptLevel, Options, Source, Target};
use reglet_tests::fuzz::{Campaign, WGSL_ROUND_TRIP};
use reglet_tests::tint::{Verdict, judge, require_tint};

/// The text and the codes of the notes.
fn compile(rir: &str, level: OptLevel) -> (String, Vec<&'static str>) {
    let mut options = Options::default();
    options.level = level;
    let source = Source::new("test.rir", Language::Rir, rir.as_bytes()).unwrap();
    let output = reglet::compile(&source, Target::Wgsl, &options).unwrap();
    (String::from_utf8(output.bytes).unwrap(), output.notes.iter().map(|note| note.code).collect())
}

#[test]
fn what_other_languages_allow_is_valid_for_browsers_and_for_wgpu() {
    if !require_tint() {
        return;
    }
    let rir = "
        override @n: u32 = 0u
        global @setup: u32 uniform binding(0, 0)
        global @out: array<vec4<f32>, 4> storage binding(0, 1)
        global @rounds: u32 private
        global @seen: u32 private
        struct $Outputs {
          at: vec4<f32> builtin(position)
          size: f32 builtin(point_size)
        }
        func @reduce() {
          %rounds: u32 = load @rounds
          for 0u, %rounds (%k: u32) {
            barrier.workgroup
          }
          return
        }
        func @mark(%p: ptr<private, u32>) -> u32 {
          store %p, 1u
          %seen: u32 = load @seen
          return %seen
        }
        func @main() compute(4, 1, 1) {
          %count: u32 = load @setup
          store @rounds, %count
          call @reduce()
          %seen: u32 = call @mark(@seen)
          %zero: u32 = sub 1u, 1u
          %same: u32 = div %seen, %zero
          %wide: u32 = shl %same, @n
          %at: ptr<storage, vec4<f32>> = access @out, %wide
          %old: vec4<f32> = load %at
          %odd: vec4<bool> = is_nan %old
          %square: mat4x4<f32> = outer %old, %old
          %column: vec4<f32> = access %square, @n
          %huge: vec4<f32> = construct f32(0x7f800000)
          %new: vec4<f32> = select %odd, %huge, %column
          store %at, %new
          return
        }
        func @points(%at: vec4<f32> location(0)) -> $Outputs vertex {
          %outputs: $Outputs = construct %at, 1.0f
          return %outputs
        }";
    for level in [OptLevel::O0, OptLevel::O2] {
        let (text, notes) = compile(rir, level);
        assert_eq!((judge(&text), notes), (Verdict::Accepted, vec![]), "{text}");
        let module = naga::front::wgsl::parse_str(&text).unwrap();
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    }
}

#[test]
fn the_writers_warnings_reach_the_caller() {
    let (text, notes) = compile("global @cells: u32 storage binding(0, 0) coherent", OptLevel::O0);
    assert!(text.contains("@coherent"), "{text}");
    assert_eq!(notes, ["wgpu-only"]);
}

#[test]
fn a_short_round_trip_with_tint_finds_nothing() {
    if !require_tint() {
        return;
    }
    let families = WGSL_ROUND_TRIP.iter().collect();
    let campaign = Campaign { modules: 12, families, passes: Vec::new(), ..Campaign::default() };
    let statistics = campaign.run(|finding| panic!("{}", finding.file_test()));
    assert!(statistics.compared_by("tint") >= 8 && statistics.compared_by("wgsl-reread") >= 8);
}

#[test]
fn the_reader_agrees_with_tint_on_a_few_mutants() {
    if !require_tint() {
        return;
    }
    let shader = "@group(0) @binding(0) var<storage, read_write> n: u32;
                  @compute @workgroup_size(1) fn main() {
                      n += 1 * 2 + 3 * 4;
                      n = min(n, 4u) << 1;
                  }";
    let campaign = Campaign { modules: 2, ..Campaign::default() };
    let fates = campaign.mutate_wgsl(&[shader.into()], |finding| {
        panic!("{}\n{}", finding.failure.message, finding.text)
    });
    assert!(fates.valid > 0 && fates.invalid > 0, "{fates}");
}
