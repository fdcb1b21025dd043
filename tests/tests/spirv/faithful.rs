//! SPIR-V to SPIR-V keeps what the host and the driver were told, and asks for nothing new.

use reglet::{Language, OptLevel, Options, Source, Target};
use reglet_tests::spirv_tools;
use reglet_tests::vulkan::{Job, require_vulkan};

use crate::{compile, has_tools};

const HEAD: &str = "#version 460
    #extension GL_EXT_buffer_reference : enable
    #extension GL_EXT_control_flow_attributes : enable
    #extension GL_EXT_debug_printf : enable
    #extension GL_EXT_shader_8bit_storage : enable
    #extension GL_EXT_shader_16bit_storage : enable
    #extension GL_KHR_shader_subgroup_clustered : enable
    #extension GL_KHR_shader_subgroup_vote : enable
";
const SMALL_ARITHMETIC: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : enable\n";

fn glslang(glsl: &str, stage: &str, environment: &str) -> Vec<u8> {
    spirv_tools::glslang(&format!("{HEAD}{glsl}"), stage, environment).unwrap()
}

/// The output's text, once it is seen to have the input's version and no further capability.
fn through(input: &[u8]) -> String {
    let output = compile(Language::Spirv, input, Target::Spirv).bytes;
    assert_eq!(output[4..8], input[4..8]);
    let [before, after] = [input, &output].map(|it| spirv_tools::disassemble(it).unwrap());
    spirv_tools::validate(&output).unwrap_or_else(|error| panic!("{error}\n{after}"));
    for line in after.lines().filter(|line| line.contains("OpCapability")) {
        assert!(before.contains(line), "{line}\n{after}");
    }
    after
}

#[test]
fn nothing_is_written_out_that_the_input_said_briefly() {
    if !has_tools() {
        return;
    }
    let glsl = "
        layout(push_constant) uniform Step { uint which; uint factors[4]; };
        layout(binding = 0) buffer Words { uint o[]; };
        layout(binding = 0) buffer Floats { float unused_view[]; };
        layout(binding = 1) buffer Unused { float unused[]; };
        void main() { uint low; umulExtended(o[0], factors[which], o[1], low); }";
    let text = through(&glslang(glsl, "comp", "vulkan1.2"));
    let counts = [
        ("OpUMulExtended", 1),
        ("OpIMul", 0),
        ("OpSwitch", 0),
        ("GLSL.std.450", 0),
        ("Binding 0", 1),
        ("Binding 1", 1),
        // Three blocks, with no struct around any, and the two halves of the product.
        ("OpTypeStruct", 4),
    ];
    for (word, count) in counts {
        assert_eq!(text.matches(word).count(), count, "{word}\n{text}");
    }
}

#[test]
fn a_struct_that_is_more_than_one_block_gets_a_block_around_it() {
    if !has_tools() {
        return;
    }
    let wgsl = "
        struct Nested { a: vec4u } struct Outer { inner: Nested }
        struct InBoth { b: vec4u } struct Copied { c: vec4u }
        @group(0) @binding(0) var<uniform> nested: Nested;
        @group(0) @binding(1) var<uniform> outer: Outer;
        @group(0) @binding(2) var<uniform> read: InBoth;
        @group(0) @binding(3) var<storage, read_write> written: InBoth;
        @group(0) @binding(4) var<uniform> copied: Copied;
        @compute @workgroup_size(1) fn main() {
            let whole = copied;
            written.b = nested.a + outer.inner.a + read.b + whole.c;
        }";
    let source = Source::new("blocks", Language::Wgsl, wgsl.as_bytes()).unwrap();
    for minor in [0, 3, 5] {
        let mut options = Options::default();
        (options.level, options.spirv_version) = (OptLevel::O0, Some((1, minor)));
        let output = reglet::compile(&source, Target::Spirv, &options).unwrap().bytes;
        spirv_tools::validate(&output).unwrap();
        let text = spirv_tools::disassemble(&output).unwrap();
        assert_eq!(text.matches("Block\n").count(), 5, "{text}");
    }
}

#[test]
fn hints_and_promises_stay_and_no_guard_is_added() {
    if !has_tools() {
        return;
    }
    let glsl = r#"
        layout(binding = 0) restrict writeonly buffer Out { uint o[]; };
        layout(binding = 1) uniform sampler2D layers[4];
        layout(binding = 2, input_attachment_index = 3) uniform subpassInput albedo;
        layout(binding = 3) uniform samplerBuffer row;
        layout(binding = 4) writeonly uniform image2D open;
        layout(location = 0) flat in uint n;
        layout(location = 1) in mediump float t;
        layout(depth_greater) out float gl_FragDepth;
        void main() {
            vec4 sum = subpassLoad(albedo) + texelFetch(row, 2);
            [[unroll]] for (int i = 0; i < 4; i++) sum += texture(layers[i], vec2(t * t));
            [[dont_unroll]] for (uint i = n; i != 1; i = i * 3 % n) o[i] = uint(sum.x) << i;
            [[branch]] if (n > 2) sum.y = smoothstep(sum.z, sum.w, t);
            debugPrintfEXT("sum is %f", sum.y);
            imageStore(open, ivec2(0), sum);
            gl_FragDepth = sum.y;
        }"#;
    for environment in ["vulkan1.0", "vulkan1.1", "vulkan1.2"] {
        let text = through(&glslang(glsl, "frag", environment));
        let kept = [
            " Unroll",
            "DontUnroll",
            "DontFlatten",
            "Restrict",
            "NonReadable",
            "DepthGreater",
            "RelaxedPrecision",
            "InputAttachmentIndex 3",
            "sum is %f",
            "SmoothStep",
        ];
        kept.iter().for_each(|word| assert!(text.contains(word), "{word}\n{text}"));
        let guards = ["UMax", "FClamp", "OpBitwiseAnd", "OpSelect ", "NonUniform"];
        guards.iter().for_each(|word| assert!(!text.contains(word), "{word}\n{text}"));
    }
}

#[test]
fn a_device_address_is_followed_by_its_layout() {
    if !has_tools() {
        return;
    }
    let glsl = "
        layout(buffer_reference) buffer Node;
        layout(buffer_reference, row_major) buffer Node { Node next; mat2x3 turn; float weights[]; };
        layout(push_constant) uniform Root { Node root; int at; };
        void main() { root.next.weights[at] = root.turn[1].z; }";
    let input = glslang(glsl, "comp", "vulkan1.2");
    assert!(through(&input).contains("PhysicalStorageBuffer64"));
    let ir = String::from_utf8(compile(Language::Spirv, &input, Target::Rir).bytes).unwrap();
    // Row 2 starts 16 bytes into the matrix, column 1 four more, and the matrix at 8.
    // The weights follow its three rows.
    assert!(ir.contains(", 28u") && ir.contains(", 32u") && ir.contains(", 4i"), "{ir}");
    assert!(ir.contains("device_load.align4") && ir.contains("device_store.align4"), "{ir}");
    let source = Source::new("input", Language::Spirv, &input).unwrap();
    let refusal = reglet::compile(&source, Target::Msl, &Options::default()).unwrap_err();
    assert!(refusal.message.contains("buffer device addresses"), "{refusal}");
}

fn run(spirv: &[u8], entry: &str) -> Vec<u8> {
    let bytes: Vec<u8> =
        (0..128u8).map(|byte| byte.wrapping_mul(37) % 0x7b + (byte & 4) * 32).collect();
    Job::new(spirv).storage(0, 0, bytes).dispatch(entry, [1; 3]).run().unwrap().remove(0)
}

/// The module with another default for each constant that has this one.
fn specialized(spirv: &[u8], changes: &[(u32, u32)]) -> Vec<u8> {
    let mut words: Vec<u32> =
        spirv.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (mut at, mut count) = (5, 0);
    while at < words.len() {
        if words[at] & 0xffff == spirv::Op::SpecConstant as u32
            && let Some(change) = changes.iter().find(|it| it.0 == words[at + 3])
        {
            (words[at + 3], count) = (change.1, count + 1);
        }
        at += words[at] as usize >> 16;
    }
    assert!(count >= changes.len());
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn the_host_can_still_size_every_array() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    let glsl = "
        layout(local_size_x_id = 0) in;
        layout(constant_id = 0) const uint width = 2;
        layout(constant_id = 1) const uint rows = 3;
        layout(binding = 0) buffer Out { uint first; uint o[width * 4]; };
        shared uint parts[gl_WorkGroupSize.x];
        uint kept[rows][2];
        void double_up(inout uint row[width]) { for (uint i = 0; i < width; i++) row[i] *= 2; }
        uint last_of(uint grid[rows][width]) { return grid[rows - 1][width - 1]; }
        void main() {
            uint me = gl_LocalInvocationIndex, grid[rows][width];
            for (uint i = 0; i < rows * width; i++) grid[i / width][i % width] = i + me;
            uint before = last_of(grid);
            double_up(grid[rows - 1]);
            kept[rows - 1][1] = last_of(grid);
            parts[me] = kept[rows - 1][1] * 100 + before;
            barrier();
            o[me] = parts[width - 1 - me];
            o[width + me] = subgroupClusteredAdd(me, 2) + (subgroupElect() ? 8 : 0) + (subgroupAllEqual(me) ? 16 : 0);
        }";
    for (environment, level) in [("vulkan1.1", OptLevel::O0), ("vulkan1.2", OptLevel::O2)] {
        let input = glslang(glsl, "comp", environment);
        through(&input);
        let (source, mut options) =
            (Source::new("input", Language::Spirv, &input).unwrap(), Options::default());
        options.level = level;
        let output = reglet::compile(&source, Target::Spirv, &options).unwrap().bytes;
        let [expected, found] =
            [&input, &output].map(|it| run(&specialized(it, &[(1, 4), (2, 4), (3, 5)]), "main"));
        assert_eq!(found, expected);
        assert_eq!(found[4..8], 4422u32.to_le_bytes());
    }
}

#[test]
fn an_entry_point_of_one_invocation_leaves_the_size_of_another_settable() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    let wgsl = "
        @id(0) override size = 3u;
        @group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
        @compute @workgroup_size(size) fn many() { atomicAdd(&counts[0], 1); }
        @compute @workgroup_size(1) fn one(@builtin(global_invocation_id) id: vec3u) { atomicAdd(&counts[id.x], 1); }";
    let output =
        specialized(&compile(Language::Wgsl, wgsl.as_bytes(), Target::Spirv).bytes, &[(3, 7)]);
    spirv_tools::validate(&output).unwrap();
    for (entry, count) in [("many", 7), ("one", 1)] {
        let found = Job::new(&output).storage(0, 0, [0; 8]).dispatch(entry, [1; 3]).run().unwrap();
        assert_eq!(found[0], [count, 0, 0, 0, 0, 0, 0, 0]);
    }
}

#[test]
fn small_types_keep_their_bytes_with_and_without_the_features_for_them() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    let buffer = "
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Typed { int8_t a[8]; uint8_t b[8]; int16_t c[8]; float16_t h[8]; u8vec4 v[4]; };
        layout(binding = 0) buffer Words { uint w[]; };
        uint i = gl_LocalInvocationIndex;";
    let only_stored = "void main() {
        b[i] = uint8_t(int(a[i + 3]) / 3); c[i] = int16_t(uint(b[i + 4]) * 300);
        h[i] = float16_t(0.5); a[0] = int8_t(-3); w[20 + i] = uint(c[i + 4]) + w.length();
    }";
    let computed = "void main() {
        int8_t x = a[i + 4] * a[i + 3] - int8_t(100);
        b[i] = uint8_t(x >> 2) / uint8_t(3); c[i] = pack16(i8vec2(x, -x)) + int16_t(x);
        v[i] = unpack8(w[24 + i]) + v[i].wzyx; h[i] = uint16BitsToFloat16(float16BitsToUint16(h[i + 4]) ^ uint16_t(0x8000));
    }";
    for glsl in [format!("{buffer}{only_stored}"), format!("{SMALL_ARITHMETIC}{buffer}{computed}")]
    {
        let input = glslang(&glsl, "comp", "vulkan1.1");
        through(&input);
        let wgsl = compile(Language::Spirv, &input, Target::Wgsl).bytes;
        assert!(!String::from_utf8_lossy(&wgsl).contains("i16"));
        for (language, bytes) in [(Language::Spirv, &input), (Language::Wgsl, &wgsl)] {
            assert_eq!(
                run(&compile(language, bytes, Target::Spirv).bytes, "main"),
                run(&input, "main")
            );
        }
    }
}
