//! Kernels as C, and as shaders with a plan.

use crate::Desk;

const KERNEL: &str = "func @wave(%out: field<f32, ijk> noalias, %x: f32) kernel {
  computation.parallel {
    interval.start.end 0, 0 {
      stage 0, 0, 0, 0 {
        %y: f32 = sin %x
        field_store %out, 0, 0, 0, %y
      }
    }
  }
  return
}";

#[test]
fn the_plan_names_the_entry_points_of_the_output() {
    let desk = Desk::new();
    desk.write("wave.rir", KERNEL);
    let wgsl = desk.run("compile wave.rir --emit wgsl --plan wave.json").text();
    let plan = String::from_utf8(desk.read("wave.json")).unwrap();
    assert!(wgsl.contains("fn wave_0_stage("), "{wgsl}");
    assert!(plan.contains(r#""entry": "wave_0_stage", "bindings": [0, 1]"#), "{plan}");
}

#[test]
fn an_override_takes_its_value_in_c_and_in_rir() {
    let kernel = b"override @n: i32 = 301i
        override @twice: i32 = call @double
        func @double() -> i32 {\n%0: i32 = add @n, @n\nreturn %0\n}
        func @k(%out: ptr<storage, i32>) kernel {\nstore %out, @twice\nreturn\n}";
    let desk = Desk::new();
    for (format, expected) in [("c", "1014"), ("rir", "@n: i32 = 507i")] {
        let compile = |value: &str| {
            desk.pipe(&format!("compile - --emit {format} --override {value}"), kernel)
        };
        let output = compile("n=507").text();
        assert!(output.contains(expected), "{output}");
        compile("m=1").assert_ends(1, &["no override `m`"]);
    }
}

#[test]
fn vector_maths_and_contraction_are_switches() {
    let desk = Desk::new();
    desk.write("wave.rir", KERNEL);
    let features = |flags: &str| {
        let c = desk.run(&format!("compile wave.rir --emit c {flags}")).text();
        (c.contains("rg_sinf(x)"), c.contains("fp-contract=off"))
    };
    assert_eq!(features(""), (true, true));
    assert_eq!(features("--no-vector-math"), (false, true));
    assert_eq!(features("--contract"), (true, false));
}
