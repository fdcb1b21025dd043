//! Damaged, odd and unsupported input.

use reglet::{Language, Options, Source, Target};
use reglet_tests::rng::Rng;
use reglet_tests::spirv_tools;

use crate::{binary, has_tools, shaders};

fn refusal(bytes: &[u8]) -> String {
    read_spirv::read(bytes).expect_err("the input must be refused").to_string()
}

fn samples() -> Vec<Vec<u8>> {
    let paths = shaders(&["comp", "vert", "frag", "spvasm"]);
    paths.iter().map(|path| binary(path, "vulkan1.2")).collect()
}

#[test]
fn what_is_no_module_is_named() {
    assert!(refusal(b"").contains("empty"));
    assert!(refusal(b"OpCapability Shader\n").contains("text"));
    assert!(refusal(&Rng::new(3).bytes(400)).contains("magic number"));
    let header = |version: u32| [0x0723_0203, version, 0, 1, 0].map(u32::to_le_bytes).concat();
    assert!(refusal(&header(0x0001_0700)).contains("version 1.7"));
    assert!(refusal(&header(0x0001_0300)).contains("no entry point"));
    assert!(refusal(&header(0x0001_0300)[..18]).contains("cut off"));
}

#[test]
fn byte_order_changes_nothing_and_every_cut_is_refused() {
    if !has_tools() {
        return;
    }
    let sample = binary(&shaders(&["frag"])[0], "vulkan1.1");
    let swapped: Vec<u8> = sample.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
    let [little, big] =
        [&sample, &swapped].map(|bytes| read_spirv::read(bytes).unwrap().to_string());
    assert_eq!(little, big);
    for length in (0..sample.len()).step_by(7) {
        assert!(read_spirv::read(&sample[..length]).is_err(), "cut at {length}");
    }
}

/// Changes one operand, or copies or drops one instruction.
fn mutate(rng: &mut Rng, words: &mut Vec<u32>) {
    let next = |&at: &usize| Some(at + (words[at] >> 16) as usize).filter(|&at| at < words.len());
    let starts: Vec<usize> = std::iter::successors(Some(5), next).collect();
    let extent = |at: usize| at..at + (words[at] >> 16) as usize;
    let (inst, other) = (extent(*rng.pick(&starts)), extent(*rng.pick(&starts)));
    let operand = inst.start + 1 + rng.below(inst.len() - 1);
    match rng.below(10) {
        0 => drop(words.drain(inst)),
        1 => drop(words.splice(other.start..other.start, words[inst].to_vec())),
        2 => words[inst.start] = words[inst.start] & !0xffff | words[other.start] & 0xffff,
        _ if inst.len() == 1 => {}
        3 => words[operand] = *rng.pick(&[0, 1, 2, 3, 0x7fff_ffff, 0x8000_0000, u32::MAX]),
        4..=6 => words[operand] = words[operand].wrapping_add_signed(rng.range(-4..=4) as i32),
        _ => words[operand] = words[other.start + rng.below(other.len())],
    }
}

/// `MUTANTS=1000000` makes this a long campaign.
#[test]
fn a_mutant_is_compiled_or_refused() {
    if !has_tools() {
        return;
    }
    let samples = samples();
    let count = std::env::var("MUTANTS").map_or(1500, |count| count.parse().unwrap());
    let mut accepted = 0;
    for seed in 0..count {
        let mut rng = Rng::new(seed);
        let sample = rng.pick(&samples).as_chunks().0;
        let mut words: Vec<u32> = sample.iter().map(|&word| u32::from_le_bytes(word)).collect();
        (0..=rng.below(3)).for_each(|_| mutate(&mut rng, &mut words));
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let outcome = std::panic::catch_unwind(|| {
            let is_read = read_spirv::read(&bytes).is_ok();
            if is_read && seed % 8 == 0 {
                let source = Source::new("mutant", Language::Spirv, &bytes).unwrap();
                let target = if seed % 16 == 0 { Target::Spirv } else { Target::Wgsl };
                let refusal = reglet::compile(&source, target, &Options::default()).err();
                assert!(
                    refusal.as_ref().is_none_or(|error| error.code != "pass-broke-ir"),
                    "{refusal:?}"
                );
            }
            is_read
        });
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("mutant {seed} caused a panic")));
    }
    assert!(count / 20 < accepted && accepted < count, "{accepted} of {count} were read");
}

#[test]
fn the_unsupported_is_refused_by_name() {
    if !has_tools() {
        return;
    }
    let shader = |head: &str, body: &str| {
        format!("#version 460\n{head}\nlayout(location = 0) out vec4 o;\nvoid main() {{ {body} }}")
    };
    let cases = [
        ("", "o = vec4(gl_HelperInvocation);", "built-in HelperInvocation"),
        (
            "layout(binding = 0) uniform sampler2D t;",
            "o.xy = textureQueryLod(t, o.xy);",
            "OpImageQueryLod",
        ),
        (
            "layout(location = 0) in vec4 v;",
            "o = interpolateAtCentroid(v);",
            "InterpolateAtCentroid",
        ),
        ("layout(location = 0, component = 2) in float v;", "o.x = v;", "decoration Component"),
        (
            "layout(constant_id = 0) const int n = 2;",
            "struct S { float a[n]; float b; } s; s.a[0] = 1; o.x = s.a[0];",
            "specialization constant",
        ),
        (
            "layout(binding = 0) uniform sampler2DShadow t;",
            "o.x = textureLod(t, o.xyz, 2.0);",
            "level other than 0",
        ),
        (
            "#extension GL_EXT_buffer_reference : require\nlayout(buffer_reference) coherent buffer R { vec4 v; }; layout(binding = 0) uniform U { R r; };",
            "o = r.v;",
            "buffer device address",
        ),
    ];
    for (head, body, name) in cases {
        let message =
            refusal(&spirv_tools::glslang(&shader(head, body), "frag", "vulkan1.2").unwrap());
        assert!(
            message.starts_with("error[unsupported]") && message.contains(name),
            "{name}: {message}"
        );
    }
    let geometry =
        "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out; void main() {}";
    assert!(
        refusal(&spirv_tools::glslang(geometry, "geom", "vulkan1.1").unwrap()).contains("Geometry")
    );
}

/// A module whose entry point has this text after its first label, and these further functions.
fn module_with(body: &str, functions: &str) -> Vec<u8> {
    let text = format!(
        "OpCapability Shader
         OpMemoryModel Logical GLSL450
         OpEntryPoint GLCompute %main \"main\"
         %void = OpTypeVoid
         %bool = OpTypeBool
         %yes = OpConstantTrue %bool
         %plain = OpTypeFunction %void
         %main = OpFunction %void None %plain
         %start = OpLabel\n{body}\nOpFunctionEnd\n{functions}"
    );
    spirv_tools::assemble(&text).unwrap()
}

fn nested_ifs(depth: usize) -> Vec<u8> {
    let open = |n| {
        format!(
            "OpSelectionMerge %m{n} None\nOpBranchConditional %yes %t{n} %m{n}\n%t{n} = OpLabel\n"
        )
    };
    let close = |n| format!("OpBranch %m{n}\n%m{n} = OpLabel\n");
    let body: String = (0..depth).map(open).chain((0..depth).rev().map(close)).collect();
    module_with(&(body + "OpReturn"), "")
}

fn call_chain(length: usize) -> Vec<u8> {
    let function = |n| {
        let calls = (0..2).filter(|_| n + 1 < length);
        let calls: String =
            calls.map(|c| format!("%c{n}_{c} = OpFunctionCall %void %f{}\n", n + 1)).collect();
        format!(
            "%f{n} = OpFunction %void None %plain\n%l{n} = OpLabel\n{calls}OpReturn\nOpFunctionEnd\n"
        )
    };
    module_with(
        "%c = OpFunctionCall %void %f0\nOpReturn",
        &(0..length).map(function).collect::<String>(),
    )
}

#[test]
fn depth_needs_no_stack() {
    if !has_tools() {
        return;
    }
    let inputs = [nested_ifs(1000), call_chain(5000), nested_ifs(20_000)];
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let read =
        thread.spawn(move || inputs.map(|input| read_spirv::read(&input).map(|m| m.funcs.len())));
    let [deep, long, too_deep] = read.unwrap().join().unwrap();
    assert_eq!((deep, long), (Ok(1), Ok(5001)));
    assert!(too_deep.unwrap_err().message.contains("nests"));
}

#[test]
fn unstructured_flow_and_recursion_are_refused() {
    if !has_tools() {
        return;
    }
    assert!(
        refusal(&module_with("OpBranch %a\n%a = OpLabel\nOpBranch %a", ""))
            .contains("not structured")
    );
    assert!(
        refusal(&module_with("%c = OpFunctionCall %void %main\nOpReturn", ""))
            .contains("calls itself")
    );
}
