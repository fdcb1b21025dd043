//! Overrides: kept where the target has them, and worked out where it has not.

use reglet::{Options, Target};
use spirv::{BuiltIn, Decoration, Op};

use crate::{
    ALL_ROUTES, Route, can_run, check_routes, decorations, refusal, rir, run, spirv_by, text,
    valid_spirv, wgsl, words,
};

const SHADER: &str = "
    @id(0) override width = 2;
    override gain = 1.5;
    override area = max(width * width / 1, 1);
    override doubled = gain * 2;
    var<private> start = area + 100;
    var<workgroup> tile: array<u32, area>;
    @group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>, 4>;
    @compute @workgroup_size(width) fn main() {
        atomicAdd(&out[0], 1);
        atomicStore(&out[1], u32(start));
        atomicStore(&out[2], u32(doubled));
        atomicStore(&out[3], tile[area - 1]);
    }";

fn given(values: &[(&str, f64)]) -> Options {
    let mut options = Options::default();
    options.overrides = values.iter().map(|&(key, value)| (key.into(), value)).collect();
    options
}

/// The module as a host would specialize it.
fn specialize(spirv: &[u8], id: u32, bits: u32) -> Vec<u8> {
    let decorated = crate::instructions(spirv, Op::Decorate);
    let constant =
        decorated.iter().find(|operands| operands[1..] == [Decoration::SpecId as u32, id]).unwrap()
            [0];
    let mut words = words(spirv);
    let at = words
        .windows(3)
        .position(|w| w[0] == 4 << 16 | Op::SpecConstant as u32 && w[2] == constant)
        .unwrap();
    words[at + 3] = bits;
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn defaults_and_given_values_reach_every_target() {
    if !can_run() {
        return;
    }
    for route in ALL_ROUTES {
        assert_eq!(
            run(&spirv_by(route, &wgsl(SHADER), &given(&[])), &[&[0, 9, 9, 9]]),
            [2, 104, 3, 0],
            "{route:?}"
        );
        if route != Route::Naga {
            let spirv = spirv_by(route, &wgsl(SHADER), &given(&[("0", 3.0), ("gain", 4.0)]));
            assert_eq!(run(&spirv, &[&[0, 9, 9, 9]]), [3, 109, 8, 0], "{route:?}");
        }
    }
}

#[test]
fn spirv_can_be_specialized_afterwards() {
    if !can_run() {
        return;
    }
    let spirv = valid_spirv(&wgsl(SHADER), &given(&[]));
    assert_eq!(decorations(&spirv, Decoration::SpecId), [0, 1]);
    let spirv = specialize(&specialize(&spirv, 0, 5), 1, 3f32.to_bits());
    assert_eq!(run(&spirv, &[&[0, 9, 9, 9]]), [5, 125, 6, 0]);
}

#[test]
fn what_spirv_cannot_specialize_is_fixed_with_all_that_it_follows() {
    let shader = wgsl(
        "
        @id(1) override fixed = 2.0;
        @id(2) override size = 4;
        @id(3) override free = 7u;
        var<workgroup> tile: array<u32, i32(fixed * 2)>;
        @compute @workgroup_size(size) fn main() { tile[0] = free; }
        @compute @workgroup_size(8) fn other() {}",
    );
    if crate::has_tools() {
        let mut options = crate::at_level(reglet::OptLevel::O0);
        let refusal = reglet::compile(&shader, reglet::Target::Spirv, &options).unwrap_err();
        assert_eq!(refusal.code, "fixed-override");
        options.overrides = vec![("fixed".into(), 2.0), ("size".into(), 4.0)];
        let spirv = valid_spirv(&shader, &options);
        assert_eq!(decorations(&spirv, Decoration::SpecId), [3]);
        assert!(
            !decorations(&spirv, Decoration::BuiltIn).contains(&(BuiltIn::WorkgroupSize as u32))
        );
        let sizes: Vec<u32> =
            crate::instructions(&spirv, Op::ExecutionMode).iter().map(|mode| mode[2]).collect();
        assert_eq!(sizes, [4, 8]);
    }
}

#[test]
fn naga_can_set_them_in_a_module_that_indexes_a_constant() {
    let shader = rir("
        override @gain: u32 = 3u
        global @out: vec2<u32> storage binding(0, 0)
        func @main() compute(1, 1, 1) {
          %row: vec2<u32> = access array<vec2<u32>, 2>((1u, 2u), (3u, 4u)), 1u
          %scaled: vec2<u32> = mul %row, @gain
          store @out, %scaled
          return
        }");
    check_routes(&ALL_ROUTES, &shader, &[&[0, 0]], &[9, 12]);
}

#[test]
fn wgsl_keeps_them() {
    let output = text(&wgsl(SHADER), Target::Wgsl, &given(&[]));
    for part in
        ["@id(0) override width", "= gain * 2.0f;", "array<u32, area>", "@workgroup_size(width"]
    {
        assert!(output.contains(part), "no {part} in {output}");
    }
}

#[test]
fn missing_and_unfit_values_are_refused_by_name() {
    let shader = wgsl("override count: u32; @compute @workgroup_size(count) fn main() {}");
    assert!(refusal(&shader, Target::Msl, &given(&[])).message.contains("`count` has no default"));
    for target in [Target::Spirv, Target::Msl] {
        assert!(
            refusal(&shader, target, &given(&[("count", -1.0)])).message.contains("cannot be -1")
        );
        assert!(refusal(&shader, target, &given(&[("count", 0.0)])).message.contains("size"));
        assert!(refusal(&shader, target, &given(&[("amount", 1.0)])).message.contains("`amount`"));
    }
}
