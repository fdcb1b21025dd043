//! Vertex and fragment shaders, drawn on four by four pixels.

use reglet::ir::Stage;
use reglet::{Language, OptLevel, Source, Target};
use reglet_tests::spirv_tools::{glslang, glslang_hlsl};
use reglet_tests::vulkan::{Format, Job, Texels};

use crate::{at_level, can_run, has_tools, text, valid_spirv, wgsl};

const SIZE: [u32; 2] = [4, 4];
const UNDRAWN: f32 = 0.125;

/// One triangle over the whole target. Its corner at the right is twice as far away as the others.
const COVER: &str = "
    struct Corner {
        @builtin(position) position: vec4f,
        @location(0) perspective: f32,
        @location(1) @interpolate(linear) linear: f32,
        @location(2) @interpolate(flat) first: vec2u,
    }
    @vertex fn main(@builtin(vertex_index) v: u32, @builtin(instance_index) i: u32) -> Corner {
        let right = f32(v == 4);
        let corner = vec4f(right * 4 - 1, f32(v == 5) * 4 - 1, 0.25, 1);
        return Corner(corner * (1 + right), right, right, vec2(v, i));
    }";

fn to_bytes(numbers: impl IntoIterator<Item = f32>) -> Vec<u8> {
    numbers.into_iter().flat_map(f32::to_le_bytes).collect()
}

/// A value for each pixel, from its column and row.
fn pixels<const N: usize>(pixel: impl Fn(u32, u32) -> [f32; N]) -> Vec<f32> {
    (0..16).flat_map(|at| pixel(at % 4, at / 4)).collect()
}

/// A shader's SPIR-V: unoptimised, optimised, and by way of Reglet's WGSL and Vulkan GLSL.
fn every_way(source: &Source, stage: &str) -> Vec<Vec<u8>> {
    let [plain, optimised] = [OptLevel::O0, OptLevel::O2].map(at_level);
    let rewritten = wgsl(&text(source, Target::Wgsl, &optimised));
    vec![
        valid_spirv(source, &plain),
        valid_spirv(source, &optimised),
        valid_spirv(&rewritten, &optimised),
        glslang(&text(source, Target::VulkanGlsl, &optimised), stage, "vulkan1.1").unwrap(),
    ]
}

/// The same, and by way of HLSL, for a shader that needs no built-in value from the host.
fn also_by_hlsl(source: &Source, stage: &str) -> Vec<Vec<u8>> {
    let hlsl = text(source, Target::Hlsl, &at_level(OptLevel::O2));
    let spirv = glslang_hlsl(&hlsl, stage, "main").unwrap_or_else(|it| panic!("{it}\n{hlsl}"));
    [every_way(source, stage), vec![spirv]].concat()
}

fn from_glslang(glsl: &str, stage: &str) -> Source {
    let binary = glslang(&format!("#version 450\n{glsl}"), stage, "vulkan1.1").unwrap();
    Source::new("test.spv", Language::Spirv, &binary).unwrap()
}

/// A job whose first result is the colours.
fn canvas(fragment: &[u8]) -> Job {
    Job::new(fragment).target(Texels::plain(Format::Rgba32Float, SIZE), to_bytes([UNDRAWN; 64]))
}

fn covered(fragment: &[u8]) -> Job {
    canvas(fragment).draw(&valid_spirv(&wgsl(COVER), &at_level(OptLevel::O2)), 3..6, 7..8)
}

/// Checks the job's first results.
#[track_caller]
fn check(job: Job, expected: &[&[f32]]) {
    for (index, (bytes, expected)) in job.run().unwrap().iter().zip(expected).enumerate() {
        let got: Vec<f32> = bytes.as_chunks().0.iter().map(|&w| f32::from_le_bytes(w)).collect();
        let is_near = got.iter().zip(*expected).all(|(got, wanted)| (got - wanted).abs() < 1e-3);
        assert!(is_near && got.len() == expected.len(), "result {index}:\n{got:?}\n{expected:?}");
    }
}

#[test]
fn a_discarded_fragment_helps_its_neighbours_and_writes_nothing() {
    if !can_run() {
        return;
    }
    let shader = wgsl(
        "@group(0) @binding(0) var<storage, read_write> marks: array<vec2f, 16>;
         @group(0) @binding(1) var image: texture_storage_2d<r32float, write>;
         fn hide(at: vec2u) { if at.x == at.y { discard; } }
         @fragment fn main(@builtin(position) position: vec4f) -> @location(0) vec4f {
             let at = vec2u(position.xy);
             marks[at.y * 4 + at.x].x = 1;
             hide(at);
             marks[at.y * 4 + at.x].y = 2;
             textureStore(image, at, vec4f(3));
             var height = 0.0;
             for (var step = 0u; step <= at.x + 2 * at.y; step++) { height += 5; }
             return vec4(dpdxFine(height), dpdyFine(height), height, 1);
         }",
    );
    let height = |x, y| 5.0 * (x + 2 * y + 1) as f32;
    let colours = pixels(|x, y| if x == y { [UNDRAWN; 4] } else { [5.0, 10.0, height(x, y), 1.0] });
    let marks = pixels(|x, y| [1.0, if x == y { 0.0 } else { 2.0 }]);
    let texels = pixels(|x, y| [if x == y { 0.0 } else { 3.0 }]);
    for fragment in also_by_hlsl(&shader, "frag") {
        let image = Texels::plain(Format::R32Float, SIZE);
        let job = covered(&fragment).storage(0, 0, [0; 128]);
        check(job.storage_texture(0, 1, image, vec![0; 64]), &[&colours, &marks, &texels]);
    }
}

#[test]
fn inputs_are_interpolated_as_they_ask_and_depth_is_replaced() {
    if !can_run() {
        return;
    }
    let shader = wgsl(
        "struct Varyings {
             @location(2) @interpolate(flat) first: vec2u,
             @location(1) @interpolate(linear) linear: f32,
             @location(0) perspective: f32,
         }
         struct Out { @builtin(frag_depth) depth: f32, @location(0) colour: vec4f }
         @fragment fn main(v: Varyings, @builtin(position) at: vec4f) -> Out {
             return Out(at.z * (at.y + 1), vec4(v.perspective, v.linear, vec2f(v.first)));
         }",
    );
    let colours = pixels(|x, _| {
        let linear = (x as f32 + 0.5) / 8.0;
        [linear / (2.0 - linear), linear, 3.0, 7.0]
    });
    let depths = pixels(|_, y| [[0.375, 0.625, 0.875, 1.0][y as usize]]);
    for fragment in also_by_hlsl(&shader, "frag") {
        let depth = Texels::plain(Format::Depth32, SIZE);
        check(covered(&fragment).target(depth, to_bytes([UNDRAWN; 16])), &[&colours, &depths]);
    }
}

#[test]
fn sample_masks_are_read_and_written_in_glsl() {
    if !can_run() {
        return;
    }
    let shader = wgsl(
        "struct In { @builtin(sample_mask) mask: u32, @builtin(position) at: vec4f }
         struct Out { @builtin(sample_mask) mask: u32, @location(0) colour: vec4f }
         @fragment fn main(given: In) -> Out {
             return Out(u32(given.at.x), vec4f(f32(given.mask)));
         }",
    );
    let glsl = text(&shader, Target::Glsl, &at_level(OptLevel::O2));
    let colours = pixels(|x, _| [if x % 2 == 1 { 1.0 } else { UNDRAWN }; 4]);
    check(covered(&glslang(&glsl, "frag", "vulkan1.1").unwrap()), &[&colours]);
}

#[test]
fn an_invariant_position_is_a_plain_input_in_glsl() {
    let shader = wgsl(
        "@fragment fn main(@builtin(position) @invariant at: vec4f) -> @location(0) vec4f {
             return at;
         }",
    );
    if has_tools() {
        glslang(&text(&shader, Target::Glsl, &at_level(OptLevel::O2)), "frag", "vulkan1.1")
            .unwrap();
    }
}

#[test]
fn only_draw_parameters_raise_the_version_of_glsl() {
    for (value, version) in [("gl_DrawID", 460), ("gl_BaseVertex", 460), ("gl_VertexIndex", 450)] {
        let glsl = format!("#version 460\nvoid main() {{ gl_Position = vec4({value}); }}");
        let shader = Source::new("test", Language::Glsl(Stage::Vertex), glsl.as_bytes()).unwrap();
        let written = text(&shader, Target::Glsl, &at_level(OptLevel::O2));
        assert!(written.starts_with(&format!("#version {version} core")), "{written}");
    }
}

/// A texel that names its own place, in an array of three layers with two levels.
fn texel(level: u32, layer: u32, x: u32, y: u32) -> f32 {
    let width = 4 >> level;
    (level * 1000 + layer * 100 + y % width * 10 + x % width) as f32
}

fn with_textures(job: Job) -> Job {
    let shape = Texels { format: Format::R32Float, size: SIZE, layers: Some(3), levels: 2 };
    let texels = (0..2).flat_map(|level| {
        let width = 4 >> level;
        (0..3 * width * width).map(move |at| texel(level, at / width / width, at, at / width))
    });
    let (texels, depths) = (to_bytes(texels), to_bytes(pixels(|x, _| [x as f32 / 4.0])));
    let depth = Texels::plain(Format::Depth32, SIZE);
    job.texture(0, 0, shape, texels.clone())
        .texture(0, 1, shape, texels)
        .texture(0, 2, depth, depths.clone())
        .texture(0, 3, depth, depths)
}

#[test]
fn textures_are_read_at_the_level_layer_and_offset_asked_for() {
    if !can_run() {
        return;
    }
    let in_wgsl = wgsl(
        "@group(0) @binding(0) var layers: texture_2d_array<f32>;
         @group(0) @binding(1) var nearest: sampler;
         @group(0) @binding(2) var depths: texture_depth_2d;
         @group(0) @binding(3) var less: sampler_comparison;
         @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
             let uv = at.xy / 4;
             let fetched = textureLoad(layers, vec2u(at.xy) / 2, 2, 1).x;
             return vec4(
                 textureSample(layers, nearest, uv, 2, vec2(1, 2)).x,
                 textureSampleBias(layers, nearest, uv, 1u, 1).x
                     + textureSampleLevel(layers, nearest, uv, 0, 1, vec2(0, 1)).x / 16,
                 textureGather(0, layers, nearest, uv + 0.125, 1, vec2(2, 0)).x,
                 fetched * textureSampleCompare(depths, less, uv, 0.3, vec2(1, 0)),
             );
         }",
    );
    let in_glsl = from_glslang(
        "layout(binding = 0) uniform texture2DArray layers;
         layout(binding = 1) uniform sampler nearest;
         layout(binding = 2) uniform texture2D depths;
         layout(binding = 3) uniform samplerShadow less;
         layout(location = 0) out vec4 colour;
         #define LAYERS sampler2DArray(layers, nearest)
         void main() {
             vec2 uv = gl_FragCoord.xy / 4;
             ivec3 before = ivec3(ivec2(gl_FragCoord.xy) / 2 - 1, 2);
             colour.x = textureOffset(LAYERS, vec3(uv, 1.6), ivec2(1, 2)).x;
             colour.y = textureGrad(LAYERS, vec3(uv, 1), vec2(0.5, 0), vec2(0, 0.5)).x
                 + textureLodOffset(LAYERS, vec3(uv, 0), 1, ivec2(0, 1)).x / 16;
             colour.z = textureGatherOffset(LAYERS, vec3(uv + 0.125, 1), ivec2(2, 0)).x;
             colour.w = texelFetchOffset(LAYERS, before, 1, ivec2(1)).x
                 * textureProjOffset(sampler2DShadow(depths, less), vec4(uv, 0.3, 1) * 2, ivec2(1, 0));
         }",
        "frag",
    );
    let colours = pixels(|x, y| {
        [
            texel(0, 2, x + 1, y + 2),
            texel(1, 1, x / 2, y / 2) + texel(1, 0, x / 2, y / 2 + 1) / 16.0,
            texel(0, 1, x + 2, y + 1),
            if matches!(x, 1 | 2) { texel(1, 2, x / 2, y / 2) } else { 0.0 },
        ]
    });
    for fragment in [in_wgsl, in_glsl].iter().flat_map(|it| also_by_hlsl(it, "frag")) {
        check(with_textures(covered(&fragment)), &[&colours]);
    }
}

#[test]
fn textures_tell_their_shapes_and_take_every_kind_of_access() {
    if !can_run() {
        return;
    }
    let shader = wgsl(
        "@group(0) @binding(0) var layers: texture_2d_array<f32>;
         @group(0) @binding(1) var nearest: sampler;
         @group(0) @binding(2) var depths: texture_depth_2d;
         @group(0) @binding(3) var less: sampler_comparison;
         @group(0) @binding(4) var<storage, read_write> o: array<vec4f, 5>;
         @group(0) @binding(5) var image: texture_storage_2d<r32float, read_write>;
         @compute @workgroup_size(1) fn main() {
             let shape = vec4(textureDimensions(layers, 1).y, textureNumLayers(layers), textureNumLevels(layers), textureDimensions(image).x);
             o[0] = vec4f(shape);
             o[1] = textureGatherCompare(depths, less, vec2(0.5), 0.3);
             o[2] = vec4(
                 textureSampleCompareLevel(depths, less, vec2(0.4), 0.3, vec2(1, 0)),
                 textureLoad(depths, vec2(3, 1), 0),
                 textureSampleGrad(layers, nearest, vec2(0.8, 0.3), 2, vec2(0.5, 0), vec2(0, 0.5)).x,
                 textureGather(3, layers, nearest, vec2(0.5), 1).x,
             );
             o[3] = textureLoad(image, vec2(1, 2));
             o[4] = textureGather(0, layers, nearest, vec2(0.5, 0.25), 2);
         }",
    );
    let gathered = [(1, 1), (2, 1), (2, 0), (1, 0)].map(|(x, y)| texel(0, 2, x, y));
    let samples = [1.0, 0.75, texel(1, 2, 1, 0), 1.0];
    let wanted =
        [[2.0, 3.0, 2.0, 4.0], [0.0, 1.0, 1.0, 0.0], samples, [9.0, 0.0, 0.0, 1.0], gathered];
    for spirv in also_by_hlsl(&shader, "comp") {
        let (image, texels) = (Texels::plain(Format::R32Float, SIZE), (0..16).map(|it| it as f32));
        let job =
            Job::new(&spirv).storage(0, 4, [0; 80]).storage_texture(0, 5, image, to_bytes(texels));
        check(with_textures(job).dispatch("main", [1; 3]), &[wanted.as_flattened()]);
    }
}

#[test]
fn glsl_samples_level_zero_outside_a_fragment_shader() {
    if !can_run() {
        return;
    }
    let glsl = "#version 450
        layout(binding = 0) uniform texture2DArray layers;
        layout(binding = 1) uniform sampler nearest;
        layout(location = 0) flat out vec4 colour;
        void main() {
            gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
            colour = texture(sampler2DArray(layers, nearest), vec3(0.3, 0.8, 2));
        }";
    let vertex = Source::new("test.vert", Language::Glsl(Stage::Vertex), glsl.as_bytes()).unwrap();
    let fragment = wgsl(
        "@fragment fn main(@location(0) @interpolate(flat) colour: vec4f) -> @location(0) vec4f {
             return colour;
         }",
    );
    let [vertex, fragment] = [vertex, fragment].map(|s| valid_spirv(&s, &at_level(OptLevel::O2)));
    let colours = pixels(|_, _| [texel(0, 2, 1, 3), 0.0, 0.0, 1.0]);
    check(with_textures(canvas(&fragment)).draw(&vertex, 0..3, 0..1), &[&colours]);
}

#[test]
fn matrices_and_blocks_pass_between_stages_column_by_column() {
    if !can_run() {
        return;
    }
    let block = "Block { flat mat2 turned; noperspective float across[2]; } block;";
    let vertex = from_glslang(
        &format!(
            "layout(location = 1) in mat2 given;
             layout(location = 0) out {block}
             void main() {{
                 gl_Position = vec4(given[0], 0, 1) * (1 + gl_VertexIndex);
                 block.turned = transpose(given);
                 block.across = float[](gl_InstanceIndex - 9, given[0].x);
             }}"
        ),
        "vert",
    );
    let fragment = from_glslang(
        &format!(
            "layout(location = 0) in {block}
             layout(location = 0) out vec4 colour;
             void main() {{
                 int column = int(gl_FragCoord.x) % 2;
                 colour = vec4(block.turned[column], block.across[column], gl_FrontFacing);
                 if (gl_FragCoord.y > 3) discard;
             }}"
        ),
        "frag",
    );
    // These need no clipping, which in lavapipe can make a `noperspective` value NaN.
    let corners = [[-1, -1], [-1, 1], [1, 1], [-1, -1], [1, 1], [1, -1]];
    let corners = corners.map(|[x, y]| [x as f32, y as f32, 0.0, 0.0]);
    let colours = pixels(|x, y| match (x % 2, y) {
        (_, 3) => [UNDRAWN; 4],
        (0, _) => [-1.0, 5.0, -2.0, 1.0],
        _ => [-1.0, 6.0, x as f32 / 2.0 - 0.75, 1.0],
    });
    for (vertex, fragment) in every_way(&vertex, "vert").iter().zip(every_way(&fragment, "frag")) {
        let job = canvas(&fragment).attribute(1, to_bytes(corners.concat()));
        let job = job.attribute(2, to_bytes([5.0, 6.0, 0.0, 0.0].repeat(6)));
        check(job.draw(vertex, 0..6, 7..8), &[&colours]);
    }
}
