//! Float stencils on the Vulkan device, and the plans that tell a host how to run them.

use std::process::Command;

use ir_core::{Scalar, Target};
use reglet::gpu::{Plan, Role};
use reglet::{Language, OptLevel, Options, Pipeline, Source};
use reglet_tests::rng::Rng;
use reglet_tests::stencils::{Case, Device, Inputs, Profile, stencil};
use reglet_tests::tools::{repository_root, require_tool};
use reglet_tests::vulkan::require_vulkan;
use serde_json::json;

/// A limited diffusion step, and then a sweep that reads its own last level one column over.
const WEATHER: &str = r#"
func @"2 \"steps\""(%phi: field<f32, ijk, read> noalias, %out: field<f32, ijk> noalias, %nu: f32) kernel {
  %curve: field<f32, ijk> = temporary
  %carry: field<f32, ijk> = temporary
  computation.parallel {
    interval.start.end 0, 0 {
      stage -1, 1, 0, 0 {
        %here: f32 = field_load %phi, 0, 0, 0
        %north: f32 = field_load %phi, 0, 1, 0
        %0: f32 = sub %north, %here
        %1: f32 = sin %0
        %2: f32 = abs %1
        %3: f32 = add %2, 1.0f
        %4: f32 = log10 %3
        %5: f32 = cbrt %here
        %6: f32 = round_away %north
        %7: f32 = add %4, %5
        %8: f32 = add %7, %6
        field_store %curve, 0, 0, 0, %8
      }
      stage 0, 0, 0, 0 {
        %west: f32 = field_load %curve, -1, 0, 0
        %east: f32 = field_load %curve, 1, 0, 0
        %9: f32 = max %west, %east
        %10: f32 = mul %9, %nu
        field_store %out, 0, 0, 0, %10
      }
    }
  }
  computation.backward {
    interval.start.end 0, 0 {
      stage 0, 0, 0, 0 {
        %above: f32 = field_load %carry, 1, 0, 1
        %own: f32 = field_load %out, 0, 0, 0
        %11: f32 = mix %own, %above, 0.25f
        field_store %out, 0, 0, 0, %11
      }
      stage 0, 0, 0, 0 {
        %12: f32 = field_load %out, 0, 0, 0
        field_store %carry, 0, 0, 0, %12
      }
    }
  }
  return
}"#;

fn compile(text: &str, target: Target, level: OptLevel) -> (Vec<u8>, Plan) {
    let source = Source::new("weather.rir", Language::Rir, text.as_bytes()).unwrap();
    let (pipeline, options) = (Pipeline::standard(target, level), Options::default());
    let output = reglet::compile_with(&source, &pipeline, &options, &mut []).unwrap();
    (output.bytes, reglet::dispatch_plans(&source, &pipeline, &options).unwrap().remove(0))
}

#[test]
fn float_stencils_match_the_interpreter_on_vulkan() {
    if !require_vulkan() {
        return;
    }
    let mut case = Case::new(WEATHER, 1).unwrap();
    let func = case.module.entry_points().next().unwrap();
    case.add(Inputs::on_domain(&case.module, func, &mut Rng::new(2), [70, 9, 6], true)).unwrap();
    for (target, level) in
        [(Target::Spirv, OptLevel::O0), (Target::Spirv, OptLevel::O2), (Target::Wgsl, OptLevel::O2)]
    {
        let (mut code, plan) = compile(WEATHER, target, level);
        if target == Target::Wgsl {
            let wgsl = Source::new("weather.wgsl", Language::Wgsl, &code[..]).unwrap();
            code = reglet::compile(&wgsl, Target::Spirv, &Options::default()).unwrap().bytes;
        }
        for (inputs, expected) in &case.calls {
            let actual = Device::Vulkan(&code).run(&plan, inputs).unwrap();
            for (index, have) in actual[1].chunks(4).enumerate() {
                let want =
                    Scalar::F32.float_value(expected[1].read(4 * index, Scalar::F32).unwrap());
                let have = f64::from(f32::from_le_bytes(have.try_into().unwrap()));
                assert!(
                    (have - want).abs() < 1e-3,
                    "{target} on {:?}: {have} is not {want}",
                    inputs.domain
                );
            }
        }
    }
}

#[test]
fn the_output_is_valid_for_vulkan_and_for_browsers() {
    let tint = std::env::var("REGLET_TINT").unwrap_or_else(|_| "tint".into());
    if !(require_tool("spirv-val") && require_tool(&tint)) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let generated = (0..4).map(|seed| stencil(seed, Profile::Gpu));
    let text = generated.fold(WEATHER.to_owned() + "\n", |all, kernel| all + &kernel);
    let tools = [
        (Target::Spirv, "spirv-val", ["--target-env", "vulkan1.1"]),
        (Target::Wgsl, &tint, ["--format", "wgsl"]),
    ];
    for (target, tool, flags) in tools {
        let path = folder.path().join(format!("all.{target}"));
        std::fs::write(&path, compile(&text, target, OptLevel::O2).0).unwrap();
        let output = Command::new(tool).args(flags).arg(&path).output().unwrap();
        assert!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn a_sweep_across_columns_is_dispatched_level_by_level() {
    let (_, plan) = compile(WEATHER, Target::Wgsl, OptLevel::O0);
    let runs = plan.dispatches([33, 4, 2]);
    let runs: Vec<_> = runs
        .iter()
        .map(|(each, groups)| (each.entry.trim_start_matches("kernel_2_steps_"), *groups))
        .collect();
    let level = [("4_level", [2, 1, 1]), ("5_level", [2, 1, 1]), ("6_advance", [1, 1, 1])];
    let first = [
        ("0_clear", [2, 1, 2]),
        ("1_stage", [2, 1, 2]),
        ("2_stage", [2, 1, 2]),
        ("3_start", [1, 1, 1]),
    ];
    assert_eq!(runs, [&first[..], &level, &level].concat());
    let workspaces = plan.buffers.iter().filter(|buffer| buffer.role == Role::Workspace);
    let sizes: Vec<_> = workspaces
        .map(|buffer| (buffer.name.as_str(), buffer.size.unwrap().on([33, 4, 2])))
        .collect();
    assert_eq!(sizes, [("curve", 35 * 4 * 2 * 4), ("carry", 34 * 4 * 2 * 4), ("state", 16)]);

    let read: serde_json::Value = serde_json::from_str(&plan.to_string()).unwrap();
    assert_eq!(read["kernel"], "2 \"steps\"");
    assert_eq!(read["steps"][1]["repeat"], json!({"axis": "k", "plus": 0}));
    assert_eq!(read["steps"][1]["dispatches"][2]["bindings"], json!([5]));
}

#[test]
fn the_plan_in_the_docs_is_the_real_one() {
    let page = std::fs::read_to_string(repository_root().join("docs/gpu-stencils.md")).unwrap();
    let block = |language: &str| {
        page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
    };
    let (_, plan) = compile(block("rir"), Target::Wgsl, OptLevel::O2);
    pretty_assertions::assert_eq!(format!("[{plan}]\n"), block("json"));
}
