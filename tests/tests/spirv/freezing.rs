//! Specialization constants that cannot stay overrides.

use reglet::{Language, OptLevel, Options, Pipeline, Source, Target};
use reglet_tests::spirv_tools;
use reglet_tests::vulkan::{Job, require_vulkan};

use crate::has_tools;

/// What `main` leaves in four words with constant 0 at `value`, and the constants that were frozen.
fn run(glsl: &str, value: Option<u64>) -> (Vec<i32>, Vec<String>) {
    let glsl = format!("#version 450\nlayout(binding = 0) buffer Out {{ int o[4]; }};\n{glsl}");
    let binary = spirv_tools::glslang(&glsl, "comp", "vulkan1.1").unwrap();
    let mut frozen = Vec::new();
    let mut module = read_spirv::read_freezing(&binary, |data| {
        frozen.push(data.name.as_deref().unwrap_or_default().to_owned());
        Ok(value.filter(|_| data.id == Some(0)))
    })
    .unwrap();
    Pipeline::standard(Target::Spirv, OptLevel::O2).run(&mut module).unwrap();
    let spirv = reglet::write(&module, Target::Spirv, &Options::default()).unwrap();
    spirv_tools::validate(&spirv).unwrap();
    let bytes = Job::new(&spirv).storage(0, 0, [0; 16]).dispatch("main", [1; 3]).run().unwrap();
    (bytes[0].as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect(), frozen)
}

#[test]
fn only_the_constants_that_size_an_array_are_frozen() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    let glsl = "
        layout(constant_id = 0) const int rows = 2;
        layout(constant_id = 1) const int scale = 10;
        layout(constant_id = 2) const bool wide = true;
        layout(constant_id = 3) const int shared_count = 4;
        const int columns = wide && rows > -1 ? (-7 * rows >> 1) / -2 + rows % 3 : 1;
        struct Grid { int cells[rows][columns]; };
        shared int tile[shared_count];
        void main() {
            Grid grid;
            for (int i = 0; i < rows * columns; i++) grid.cells[i / columns][i % columns] = i;
            tile[3] = grid.cells[rows - 1][columns - 1];
            o = int[](rows, columns, tile[3], scale * columns);
        }";
    let frozen = vec!["rows".to_owned(), "wide".to_owned()];
    assert_eq!(run(glsl, None), (vec![2, 5, 9, 50], frozen.clone()));
    assert_eq!(run(glsl, Some(5)), (vec![5, 11, 54, 110], frozen));
}

#[test]
fn a_workgroup_size_follows_the_constant_that_shares_its_id() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    let shared = "
        layout(local_size_x_id = 0) in;
        layout(constant_id = 0) const uint width = 32;
        void main() { o[gl_LocalInvocationIndex] = int(width); }";
    assert_eq!(run(shared, None).0, [32, 0, 0, 0]);
    assert_eq!(run(shared, Some(3)), (vec![3, 3, 3, 0], vec!["width".to_owned()]));
    let sized = "
        layout(local_size_x_id = 0) in;
        int own[gl_WorkGroupSize.x * 2];
        void main() { own[o[3]] = int(own.length()); o[gl_LocalInvocationIndex] = own[0]; }";
    assert_eq!(run(sized, Some(3)).0, [6, 6, 6, 0]);
}

#[test]
fn a_frozen_constant_needs_a_value() {
    if !has_tools() {
        return;
    }
    let glsl = "#version 450
        layout(constant_id = 4) const int count = 2;
        layout(binding = 0) buffer Out { int o[count]; };
        void main() { o[1] = 1; }";
    let binary = spirv_tools::glslang(glsl, "comp", "vulkan1.1").unwrap();
    let source = Source::new("input", Language::Spirv, &binary).unwrap();
    let mut options = Options::default();
    assert_eq!(
        reglet::compile(&source, Target::Wgsl, &options).unwrap_err().code,
        "fixed-override"
    );
    options.overrides.push(("count".into(), 9.0));
    let text =
        String::from_utf8(reglet::compile(&source, Target::Wgsl, &options).unwrap().bytes).unwrap();
    assert!(text.contains("array<i32, 9>") && !text.contains("override"), "{text}");
}
