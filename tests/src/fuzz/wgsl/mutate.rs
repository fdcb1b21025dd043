//! One slip in WGSL text. Most leave it well formed, so that they reach the rules behind the parser.

use crate::rng::Rng;

/// Words that can take one another's place.
const KINDS: &[&str] = &[
    "0 1 2 3 4 31 32 33 -1 0u 1u 32u 1i -1i 0f 1f 0.5 1.5f 1h 1e38 1e39 0x7fffffff 0xffffffff \
     2147483648 4294967296 0x1p-149 9223372036854775807 true false",
    "bool i32 u32 f32 f16 vec2f vec3f vec4f vec2i vec3i vec4i vec2u vec3u vec4u vec2h mat2x2f \
     mat3x3f mat4x3f vec2 vec3 vec4 mat2x2 mat4x4 array atomic ptr sampler",
    "+ - * / % & | ^ << >> && || == != < <= > >=",
    "= += -= *= /= %= &= |= ^= <<= >>=",
    "! ~ ++ -- -> . , ; : ( ) [ ] { } @ _",
    "let var const override alias",
    "break continue return discard",
    "if while switch for loop continuing case default else",
    "function private workgroup uniform storage read write read_write",
    "x y z w r xy yx xx rg xyz zyx xyzw rgba",
    "align size group binding location builtin id interpolate invariant must_use blend_src \
     workgroup_size compute vertex fragment",
    "position vertex_index front_facing frag_depth sample_mask local_invocation_index \
     local_invocation_id global_invocation_id workgroup_id num_workgroups flat linear centroid",
    "abs sign ceil floor round trunc fract sqrt inverseSqrt log exp2 acos atanh saturate length \
     normalize modf frexp transpose determinant all any countOneBits firstLeadingBit reverseBits \
     quantizeToF16 dpdx fwidth arrayLength atomicLoad workgroupUniformLoad subgroupAdd",
    "min max pow step atan2 ldexp dot cross distance reflect atomicAdd atomicStore subgroupShuffle",
    "clamp mix fma smoothstep select extractBits faceForward refract",
    "textureSample textureSampleLevel textureSampleBias textureGather textureLoad textureStore \
     textureDimensions texture_2d texture_3d texture_cube texture_depth_2d texture_storage_2d",
];

const STATEMENTS: &[&str] = &[
    "break;",
    "continue;",
    "return;",
    "discard;",
    "workgroupBarrier();",
    "_ = dpdx(1f);",
    "const_assert 1 < 2;",
    "loop {}",
    "{}",
];

/// The text in words, runs of operator symbols and single other characters.
fn pieces(text: &str) -> Vec<&str> {
    let class = |c: char| match c {
        _ if c.is_alphanumeric() || c == '_' => Some(0),
        _ if c.is_whitespace() => Some(1),
        _ => "+-*/%&|^<>=!".contains(c).then_some(2),
    };
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let goes_on = |c: char| {
            class(c).is_some() && class(c) == class(first) || c == '.' && first.is_ascii_digit()
        };
        let end =
            rest.char_indices().skip(1).find(|&(_, c)| !goes_on(c)).map_or(rest.len(), |it| it.0);
        pieces.push(&rest[..end]);
        rest = &rest[end..];
    }
    pieces
}

pub fn mutate(text: &str, rng: &mut Rng) -> String {
    let code: Vec<&str> =
        text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    if code.is_empty() {
        return rng.pick(STATEMENTS).to_string();
    }
    if rng.chance(25) {
        return mutate_lines(code, rng);
    }
    let code = code.join("\n");
    let mut pieces = pieces(&code);
    let tokens: Vec<usize> =
        (0..pieces.len()).filter(|&at| !pieces[at].trim().is_empty()).collect();
    if tokens.is_empty() {
        return code;
    }
    let is_word = |piece: &str| piece.starts_with(char::is_alphanumeric);
    let words: Vec<usize> = tokens.iter().copied().filter(|&at| is_word(pieces[at])).collect();
    let (here, there) = (*rng.pick(&tokens), *rng.pick(&tokens));
    let word = if words.is_empty() { here } else { *rng.pick(&words) };
    let mut any_of = |kind: &'static str| *rng.pick(&kind.split_whitespace().collect::<Vec<_>>());
    let kind_of = |piece: &str| {
        let is_number = piece.starts_with(|c: char| c.is_ascii_digit());
        KINDS
            .iter()
            .find(|kind| is_number || kind.split_whitespace().any(|it| it == piece))
            .copied()
    };
    let (alike, number, ty) =
        (kind_of(pieces[here]).map(&mut any_of), any_of(KINDS[0]), any_of(KINDS[1]));
    let other = kind_of(pieces[word]).map(&mut any_of);
    let wrapped = format!("{ty}({})", pieces[word]);
    let prefixed = format!("{}{}", rng.pick(&["-", "!", "~", "&", "*", "*&"]), pieces[word]);
    // A name from nearby is likely to be in scope.
    let nearby =
        words.get((words.partition_point(|&at| at < word) + rng.below(24)).saturating_sub(20));
    match rng.weighted(&[6, 8, 6, 3, 2, 2, 1, 1, 1]) {
        0 => pieces[here] = alike.unwrap_or(number),
        1 if let Some(other) = other => pieces[word] = other,
        1 | 2 => pieces[word] = pieces[*nearby.unwrap_or(&there)],
        3 => pieces[word] = number,
        4 => pieces[word] = &wrapped,
        5 => pieces[word] = &prefixed,
        6 => pieces[here] = "",
        7 => pieces.insert(here, pieces[there]),
        _ => pieces.swap(here, there),
    }
    pieces.concat()
}

fn mutate_lines(mut lines: Vec<&str>, rng: &mut Rng) -> String {
    let (here, there) = (rng.below(lines.len()), rng.below(lines.len()));
    match rng.below(4) {
        0 => _ = lines.remove(here),
        1 => lines.insert(here, lines[there]),
        2 => lines.swap(here, there),
        _ => lines.insert(here, *rng.pick(STATEMENTS)),
    }
    lines.join("\n")
}
