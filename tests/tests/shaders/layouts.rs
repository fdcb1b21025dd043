//! Padding and strides in the targets whose writers in naga drop them.

use naga::TypeInner;
use reglet::{Options, Target};
use reglet_tests::vulkan::Job;

use crate::{ALL_ROUTES, Route, can_run, check_routes, rir, spirv_by, text, wgsl, words};

/// Words: `id` at 1, `at` at 4 to 6, `flag` at 7, `taps` at 8 and 12; an item takes 20, at a stride of 24.
const SHADER: &str = "
    struct $Item size(80) align(16) {
      id: u32 offset(4)
      at: vec3<u32> offset(16)
      flag: u32 offset(28)
      taps: array<u32, 2, stride 16> offset(32)
    }
    global @items: array<$Item, 2, stride 96> storage binding(0, 0)
    func @main() compute(1, 1, 1) {
      %from: ptr<storage, $Item> = access @items, 0u
      %to: ptr<storage, $Item> = access @items, 1u
      %item: $Item = load %from
      store %to, %item
      return
    }";

#[test]
fn a_copy_moves_the_members_and_no_padding() {
    let before: Vec<u32> = (100..148).collect();
    let mut after = before.clone();
    for word in [1, 4, 5, 6, 7, 8, 12] {
        after[24 + word] = before[word];
    }
    check_routes(&ALL_ROUTES, &rir(SHADER), &[&before], &after);
}

#[test]
fn a_short_struct_before_a_gap_may_be_in_a_uniform_and_a_storage_buffer() {
    let shader = rir("
        struct $Light { power: u32 }
        struct $Scene size(48) align(4) {
          light: $Light offset(0)
          more: array<$Light, 2, stride 16> offset(16)
        }
        struct $Out size(56) align(4) {
          scene: $Scene offset(0)
          packed: array<$Light, 2> offset(48)
        }
        global @from: $Scene uniform binding(0, 0)
        global @to: $Out storage binding(0, 1)
        func @main() compute(1, 1, 1) {
          %scene: $Scene = load @from
          %whole: ptr<storage, $Scene> = access @to, 0u
          store %whole, %scene
          %light: $Light = access %scene, 1u, 1u
          %last: ptr<storage, $Light> = access @to, 1u, 1u
          store %last, %light
          return
        }");
    if !can_run() {
        return;
    }
    // glslang lays out HLSL's constant buffers by std140, and not by Direct3D's rules.
    for route in [Route::Direct, Route::Naga, Route::Wgsl, Route::Glsl] {
        let spirv = spirv_by(route, &shader, &Options::default());
        let from: Vec<u8> = (1..=12).flat_map(u32::to_le_bytes).collect();
        let job = Job::new(&spirv).uniform(0, 0, from).storage(0, 1, vec![0; 56]);
        let buffers = job.dispatch("main", [1; 3]).run().unwrap();
        let expected = [1, 0, 0, 0, 5, 0, 0, 0, 9, 0, 0, 0, 0, 9];
        assert_eq!(words(buffers.last().unwrap()), expected, "{route:?}");
    }
}

#[test]
fn zeroed_and_constant_arrays_are_spelled_for_every_compiler() {
    let shader = wgsl(
        "
        struct Pair { low: u32, high: u32 }
        const TAPS = array(array(1u, 2u), array(3u, 4u));
        var<private> grid: array<array<u32, 2>, 3>;
        @group(0) @binding(0) var<storage, read_write> out: array<Pair, 2>;
        @compute @workgroup_size(1) fn main() {
            let i = out[0].low;
            var pairs: array<Pair, 2>;
            grid[i][i] = TAPS[i][0];
            pairs[i] = Pair(grid[1][i], grid[2][i]);
            out = array<Pair, 2>();
            out[1] = pairs[i];
        }",
    );
    check_routes(&ALL_ROUTES, &shader, &[&[1, 9, 9, 9]], &[0, 0, 3, 0]);
}

const TWO_ROWS: &str = "
    struct Shape { turn: mat2x2f, steps: array<mat2x2f, 2> }
    const FIRST = Shape(mat2x2f(1, 2, 3, 4), array(mat2x2f(), mat2x2f(5, 6, 7, 8)));
    @group(0) @binding(0) var<storage, read_write> out: Shape;
    var<workgroup> common_shape: Shape;
    fn double(m: ptr<function, mat2x2f>) { *m *= 2; }
    @compute @workgroup_size(1) fn main() {
        let i = u32(out.turn[0].x);
        var shape = FIRST;
        shape.turn[i] = vec2f(10, 11);
        shape.steps[0][i][i] = 12;
        double(&shape.turn);
        common_shape.turn = shape.steps[i];
        shape.steps[i] = transpose(workgroupUniformLoad(&common_shape.turn));
        out = shape;
    }";

#[test]
fn stores_to_two_row_matrices_in_structs_take_effect() {
    let after = [2, 4, 20, 22, 0, 0, 0, 12, 5, 7, 6, 8].map(|number| (number as f32).to_bits());
    check_routes(&ALL_ROUTES, &wgsl(TWO_ROWS), &[&[1f32.to_bits(); 12]], &after);
}

/// naga's HLSL writer, which wgpu uses for DX12, stores to these through a copy of the struct.
#[test]
fn a_naga_module_has_no_two_row_matrix_in_a_struct_or_an_array() {
    let module = naga::front::wgsl::parse_str(TWO_ROWS).unwrap();
    let module = reglet::compile_naga(&module, &Options::default()).unwrap();
    let parts = module.types.iter().flat_map(|(_, ty)| match &ty.inner {
        TypeInner::Struct { members, .. } => members.iter().map(|member| member.ty).collect(),
        &TypeInner::Array { base, .. } => vec![base],
        _ => Vec::new(),
    });
    let is_matrix = |part| matches!(module.types[part].inner, TypeInner::Matrix { .. });
    assert_eq!(parts.map(is_matrix).collect::<Vec<_>>(), [false; 4]);
}

/// HLSL would put `pair` at byte 2, `high` at 22 and `after` at 30.
#[test]
fn gaps_of_two_bytes_in_a_uniform_buffer_are_filled_in_hlsl() {
    let shader = wgsl(
        "enable f16;
        struct Ends { low: vec3h, high: vec3h }
        struct Halves { one: f16, pair: vec2h, @align(16) ends: Ends, after: f16 }
        @group(0) @binding(0) var<uniform> halves: Halves;
        @group(0) @binding(1) var<storage, read_write> out: f16;
        @compute @workgroup_size(1) fn main() { out = halves.after; }",
    );
    let hlsl = text(&shader, Target::Hlsl, &Options::default());
    let hlsl = hlsl.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(hlsl.contains("float16_t one; float16_t pad_2; float16_t2 pair;"), "{hlsl}");
    assert!(
        hlsl.contains("float16_t3 low; float16_t pad_6; float16_t3 high; float16_t pad_14; }"),
        "{hlsl}"
    );
}

/// The size of an MSL type, from the declarations in `msl`. They leave no gap to the compiler.
fn msl_size(msl: &str, ty: &str) -> u32 {
    match ty {
        "char" => 1,
        "uint" => 4,
        "metal::packed_uint3" => 12,
        _ => msl_members(msl, ty).last().map_or(0, |&(_, offset, size)| offset + size),
    }
}

/// The name, offset and size of each member of a struct.
fn msl_members<'a>(msl: &'a str, name: &str) -> Vec<(&'a str, u32, u32)> {
    let body = msl
        .split_once(&format!("struct {name} {{"))
        .unwrap_or_else(|| panic!("no {name} in {msl}"))
        .1;
    let mut end = 0;
    let lines =
        body.split_once("};").unwrap().0.split(';').filter_map(|line| line.trim().split_once(' '));
    let member = |(ty, declared): (&str, &'a str)| {
        let (name, count) = declared
            .strip_suffix(']')
            .and_then(|array| array.split_once('['))
            .unwrap_or((declared, "1"));
        let size = msl_size(msl, ty) * count.parse::<u32>().unwrap();
        end += size;
        (name, end - size, size)
    };
    lines.map(member).collect()
}

#[test]
fn msl_structs_have_the_offsets_and_strides() {
    let msl = text(&rir(SHADER), Target::Msl, &Options::default());
    let members = msl_members(&msl, "Item");
    let placed: Vec<_> =
        members.iter().filter(|m| ["id", "at", "flag", "taps"].contains(&m.0)).collect();
    assert_eq!(
        placed,
        [&("id", 4, 4), &("at", 16, 12), &("flag", 28, 4), &("taps", 32, 32)],
        "{msl}"
    );
    let buffer = msl.split_once("& items").unwrap().0.rsplit(' ').next().unwrap();
    assert_eq!(msl_size(&msl, buffer), 2 * 96, "{msl}");
}
