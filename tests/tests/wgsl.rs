//! WGSL in and out, through the whole compiler: what it computes.

use reglet::{Diagnostic, Language, OptLevel, Options, Source, Target};
use reglet_tests::rng::Rng;
use reglet_tests::vulkan::{Job, require_vulkan};

const GLSL: Language = Language::Glsl(reglet::ir::Stage::Compute);

fn compile(
    language: Language,
    text: &str,
    target: Target,
    level: OptLevel,
) -> Result<Vec<u8>, Diagnostic> {
    let mut options = Options::default();
    options.level = level;
    Ok(reglet::compile(&Source::new("test", language, text.as_bytes())?, target, &options)?.bytes)
}

/// SPIR-V for a shader, made directly and by way of WGSL, at the lowest and the highest level.
fn every_way(language: Language, text: &str) -> Vec<Vec<u8>> {
    let mut binaries = Vec::new();
    for level in [OptLevel::O0, OptLevel::O2] {
        let wgsl =
            String::from_utf8(compile(language, text, Target::Wgsl, level).unwrap()).unwrap();
        let again = compile(Language::Wgsl, &wgsl, Target::Spirv, level);
        binaries.push(again.unwrap_or_else(|error| panic!("{error}\n{wgsl}")));
        binaries.push(compile(language, text, Target::Spirv, level).unwrap());
    }
    binaries
}

/// Checks what `main` leaves in the words of its one buffer.
fn expect_words(language: Language, text: &str, before: &[u32], after: &[u32]) {
    for spirv in every_way(language, text) {
        let bytes: Vec<u8> = before.iter().flat_map(|word| word.to_le_bytes()).collect();
        let buffers =
            Job::new(&spirv).storage(0, 0, bytes).dispatch("main", [1, 1, 1]).run().unwrap();
        let words: Vec<_> =
            buffers[0].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        assert_eq!(words, after, "{text}");
    }
}

/// A type with its layout by WGSL's rules, and the path and offset of its first word in each part.
#[derive(Clone)]
struct Shape {
    name: String,
    size: u32,
    align: u32,
    words: Vec<(String, u32)>,
}

fn random_array(rng: &mut Rng, element: Shape) -> Shape {
    let (count, stride) = (1 + rng.below(2) as u32, element.size.next_multiple_of(element.align));
    let words_of = |index: u32| {
        element
            .words
            .iter()
            .map(move |(path, at)| (format!("[{index}]{path}"), index * stride + at))
    };
    let words = (0..count).flat_map(words_of).collect();
    Shape {
        name: format!("array<{}, {count}>", element.name),
        size: count * stride,
        align: element.align,
        words,
    }
}

fn random_struct(rng: &mut Rng, depth: u32, declarations: &mut Vec<String>) -> Shape {
    let (mut members, mut whole) =
        (String::new(), Shape { name: String::new(), size: 0, align: 4, words: Vec::new() });
    for index in 0..=rng.below(3) {
        let mut part = match rng.below(4) {
            0 => Shape { name: "u32".into(), size: 4, align: 4, words: vec![(String::new(), 0)] },
            _ if depth > 0 => random_struct(rng, depth - 1, declarations),
            _ => Shape { name: "vec3u".into(), size: 12, align: 16, words: vec![(".z".into(), 8)] },
        };
        if rng.chance(30) {
            part = random_array(rng, part);
        }
        if rng.chance(40) {
            part.align <<= rng.below(3);
            members += &format!("@align({} * FOUR) ", part.align / 4);
        }
        if rng.chance(30) {
            part.size += 4 * rng.below(5) as u32;
            members += &format!("@size({}) ", part.size);
        }
        members += &format!("m{index}: {}, ", part.name);
        let offset = whole.size.next_multiple_of(part.align);
        whole
            .words
            .extend(part.words.iter().map(|(path, at)| (format!(".m{index}{path}"), offset + at)));
        (whole.size, whole.align) = (offset + part.size, whole.align.max(part.align));
    }
    whole.name = format!("S{}", declarations.len());
    declarations.push(format!("struct {} {{ {members} }}\n", whole.name));
    Shape { size: whole.size.next_multiple_of(whole.align), ..whole }
}

#[test]
fn random_layouts_with_attributes_put_each_word_in_its_place() {
    if !require_vulkan() {
        return;
    }
    for seed in 0..20 {
        let mut declarations = Vec::new();
        let shape = random_struct(&mut Rng::new(seed), 2, &mut declarations);
        let before = vec![u32::MAX; shape.size as usize / 4];
        let (mut stores, mut after) = (String::new(), before.clone());
        for (path, offset) in &shape.words {
            stores += &format!("data{path} = {offset};\n");
            after[*offset as usize / 4] = *offset;
        }
        let shader = format!(
            "{}const FOUR = 4; @group(0) @binding(0) var<storage, read_write> data: {};
             @compute @workgroup_size(1) fn main() {{ {stores} }}",
            declarations.concat(),
            shape.name,
        );
        expect_words(Language::Wgsl, &shader, &before, &after);
    }
}

#[test]
fn valid_wgsl_that_naga_refuses_or_misreads_runs_rightly() {
    if !require_vulkan() {
        return;
    }
    let shader = "
        enable subgroups;
        requires unrestricted_pointer_parameters;
        @group(0) @binding(0) var<storage, read_write> words: array<u32, 6>;
        var<workgroup> shared_words: array<u32, 2>;
        fn add(to: ptr<storage, u32, read_write>, word: ptr<workgroup, u32>) { *to += *word; }
        fn first_multiple(of_: u32) -> u32 { for (var n = 10u; ; n++) { if n % of_ == 0 { return n; } } }
        @compute @workgroup_size(1) fn main() {
            let zero = 0u;
            let wide = 33u;
            shared_words[1] = 5;
            add(&words[0], &shared_words[1]);
            words[1] /= zero;
            words[2] <<= wide;
            words[3] = vec4u(vec2u(), 1, 2).y;
            words[4] = first_multiple(words[4]);
            words[5] = u32(subgroupElect());
        }";
    expect_words(Language::Wgsl, shader, &[1, 7, 3, 9, 4, 9], &[6, 7, 6, 0, 12, 1]);
}

#[test]
fn assignment_to_a_swizzle_evaluates_each_side_once_and_in_order() {
    if !require_vulkan() {
        return;
    }
    let shader = "
        requires swizzle_assignment;
        struct Pair { rg: u32, v: vec2u }
        @group(0) @binding(0) var<storage, read_write> rows: array<vec4u, 3>;
        var<private> lanes0: u32;
        fn next() -> u32 { lanes0++; rows[1].y = 50; rows[1].z = 60; return lanes0; }
        fn swap(p: ptr<function, vec2u>) { p.yx = *p; (*p).xy <<= vec2(1, 2); }
        @compute @workgroup_size(1) fn main() {
            rows[next()].zx += vec2(next(), lanes0);
            var pair = Pair(0, rows[0].xy);
            pair.rg = 7;
            pair.v.yx *= 10;
            swap(&pair.v);
            for (var i = 0; i < 1; i++) { rows[2].abg = vec3(pair.v, pair.rg); }
        }";
    let before: Vec<_> = (1..=12).collect();
    expect_words(Language::Wgsl, shader, &before, &[1, 2, 3, 4, 7, 50, 62, 8, 9, 7, 40, 40]);
}

#[test]
fn effects_happen_from_left_to_right() {
    if !require_vulkan() {
        return;
    }
    let shader = "
        @group(0) @binding(0) var<storage, read_write> words: array<u32, 7>;
        var<private> count: u32;
        fn next() -> u32 { count++; return count; }
        fn bump(p: ptr<function, u32>) -> u32 { *p += 10; return 1; }
        @compute @workgroup_size(1) fn main() {
            words[next()] += next();
            var x = words[0];
            words[0] = x + bump(&x);
            x += bump(&x);
            words[2] = x;
            words[3] = select(next(), next(), next() == 5) * 10 + count;
            words[4] = count + u32(next() == 0 && next() == 0) + count;
            let last = &words[count];
            count = 5;
            *last = 1;
            loop { let before = count; continuing { words[5] = next(); break if before == 7; } }
        }";
    expect_words(Language::Wgsl, shader, &[1, 5, 0, 0, 0, 0, 0], &[2, 7, 12, 45, 11, 8, 1]);
}

#[test]
fn glsl_functions_that_wgsl_lacks_are_supplied() {
    if !require_vulkan() {
        return;
    }
    let shader = "#version 450
        layout(binding = 0) buffer Data { float v[8]; };
        void main() {
            float two = v[0];
            mat2 m2 = inverse(mat2(two, 0, 1, 1));
            mat3 m3 = inverse(mat3(two, 0, 0, 1, 1, 0, 0, 3, 1));
            mat4 m4 = inverse(mat4(two, 0, 0, 0, 1, 1, 0, 0, 0, 3, 1, 0, 0, 0, 5, 1));
            v[0] = m2[1][0];
            v[1] = m3[2][0];
            v[2] = m4[3][0];
            v[3] = m4[3][2];
            bvec2 nans = isnan(vec2(v[4], v[5]));
            bvec2 infinities = isinf(vec2(v[4], v[5]));
            v[4] = float(nans.x);
            v[5] = float(nans.y);
            v[6] = float(infinities.x);
            v[7] = float(infinities.y);
        }";
    let before = [2.0, 0.0, 0.0, 0.0, f32::NAN, f32::NEG_INFINITY, 0.0, 0.0].map(f32::to_bits);
    let after = [-0.5, 1.5, -7.5, -5.0, 1.0, 0.0, 0.0, 1.0].map(f32::to_bits);
    expect_words(GLSL, shader, &before, &after);
}

const WORDS: &str = "@group(0) @binding(0) var<storage, read_write> o: array<u32>;";

#[test]
fn a_continuing_block_sees_the_variables_of_the_body() {
    if !require_vulkan() {
        return;
    }
    let text = format!(
        "{WORDS} @compute @workgroup_size(1) fn main() {{
             var turn = 0u;
             loop {{
                 var fresh: u32;
                 var tens = turn * 10;
                 let slot = &o[turn + 1];
                 let next = turn + o[0];
                 if turn == 1 {{ continue; }}
                 fresh += 3;
                 continuing {{ *slot = fresh + tens; turn = next; break if turn == 3; }}
             }}
         }}"
    );
    expect_words(Language::Wgsl, &text, &[1, 0, 0, 0], &[1, 3, 10, 23]);
}

#[test]
fn operands_are_evaluated_from_left_to_right_and_only_if_needed() {
    if !require_vulkan() {
        return;
    }
    let text = format!(
        "{WORDS} var<private> n: u32;
         fn next() -> u32 {{ n++; return n; }}
         @compute @workgroup_size(1) fn main() {{
             o[next()] = next();
             n += next();
             o[2] = n * 100 + next() * 10 + n;
             o[3] = u32(o[0] == 0 && next() > 0) + u32(o[0] == 1 || next() > 0) + u32(false && next() > 0);
             o[4] = u32(o[0] == 0 || next() == 7) + n;
         }}"
    );
    expect_words(Language::Wgsl, &text, &[1, 0, 0, 0, 0], &[1, 2, 566, 1, 8]);
}

#[test]
fn an_assignment_to_a_swizzle_sets_the_components_that_it_names() {
    if !require_vulkan() {
        return;
    }
    let text = "@group(0) @binding(0) var<storage, read_write> o: array<vec4u, 2>;
         @compute @workgroup_size(1) fn main() {
             o[0].zx += o[0].xy;
             o[1].ywxz = o[0];
             o[0].wy[o[1].w - 2] = 9;
         }";
    expect_words(Language::Wgsl, text, &[1, 2, 3, 4, 0, 0, 0, 0], &[3, 2, 4, 9, 4, 3, 4, 2]);
}

#[test]
fn a_buffer_view_reaches_the_bytes_of_its_type() {
    if !require_vulkan() {
        return;
    }
    let text = "@group(0) @binding(0) var<storage, read_write> o: buffer;
         struct Item { weight: f32, at: vec2i }
         @compute @workgroup_size(1) fn main() {
             let first = *bufferView<u32>(&o, 0);
             let items = bufferView<array<Item>>(&o, first + 1);
             items[1] = Item(1, items[0].at.yx);
             items[0].at.y = i32(arrayLength(items));
             *bufferView<u32>(&o, 4) = bufferLength(&o) + arrayLength(bufferArrayView<array<u32>>(&o, 8, 12));
         }";
    let (before, after) =
        ([8, 0, 0, 7, 5, 6, 0, 7, 0, 0], [8, 43, 0, 7, 5, 2, 0x3f80_0000, 7, 6, 5]);
    expect_words(Language::Wgsl, text, &before, &after);
}

#[test]
fn linear_indices_count_along_x_first() {
    if !require_vulkan() {
        return;
    }
    let text = format!(
        "{WORDS} @compute @workgroup_size(2, 1, 3) fn main(
             @builtin(global_invocation_index) at: u32,
             @builtin(workgroup_index) group: u32,
             @builtin(global_invocation_id) id: vec3u,
         ) {{ o[at] = group * 1000 + id.z * 100 + id.y * 10 + id.x; }}"
    );
    let expected = |at: u32| {
        let (x, y, z) = (at % 4, at / 4 % 3, at / 12);
        (x / 2 + 2 * y + 6 * (z / 3)) * 1000 + z * 100 + y * 10 + x
    };
    let expected: Vec<u8> = (0..72).map(expected).flat_map(u32::to_le_bytes).collect();
    for spirv in every_way(Language::Wgsl, &text) {
        let job = Job::new(&spirv).storage(0, 0, vec![0; 72 * 4]).dispatch("main", [2, 3, 2]);
        assert_eq!(job.run().unwrap()[0], expected);
    }
}
