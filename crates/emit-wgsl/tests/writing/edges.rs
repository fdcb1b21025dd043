//! Values that WGSL would refuse to compute early, and operations that it lacks.

use crate::{refusal, rewritten, survives, written};

#[test]
fn long_tables_are_wrapped() {
    let row = format!("   {}\n", " 100u,".repeat(13));
    let user = "fn f(i: u32) -> u32 {\n    return table[i];\n}\n";
    survives(&format!("const table = array<u32, 27>(\n{row}{row}    100u,\n);\n\n{user}"));
}

/// What a function returns that applies one operation to its parameter `%x` and to constants.
fn returned(ty: &str, operation: &str) -> String {
    let text = written(&format!(
        "override @n: {ty}\nfunc @f(%x: {ty}) -> {ty} {{\n %0: {ty} = {operation}\n return %0\n}}"
    ));
    let line = text.lines().find_map(|line| line.strip_prefix("    return "));
    line.unwrap().trim_end_matches(';').to_owned()
}

#[test]
fn an_operand_that_would_be_an_early_error_waits_until_run_time() {
    for (ty, operation, expected) in [
        ("u32", "div %x, 0u", "x / runtime_u32(0u)"),
        ("u32", "div %x, 2u", "x / 2u"),
        ("u32", "rem %x, @n", "x % runtime_u32(n)"),
        ("i32", "add 2147483647i, 1i", "runtime_i32(2147483647i) + 1i"),
        ("u32", "shl %x, 33u", "x << 1u"),
        ("u32", "shr %x, -1i", "x >> 31u"),
        ("u32", "shl %x, @n", "x << (n & 31u)"),
        ("u32", "extract_bits %x, 30u, 4u", "extractBits(x, runtime_u32(30u), 4u)"),
        ("u32", "access vec2<u32>(1u, 2u), 2u", "vec2u(1u, 2u)[runtime_u32(2u)]"),
        ("u32", "convert -1.5f", "u32(runtime_f32(-1.5f))"),
        ("f32", "sqrt -1.0f", "sqrt(runtime_f32(-1.0f))"),
        ("f32", "mul @n, @n", "runtime_f32(n) * n"),
        ("f32", "clamp %x, 5.0f, 2.0f", "min(max(x, 5.0f), 2.0f)"),
        ("f32", "clamp %x, 0.0f, 3.0f", "clamp(x, 0.0f, 3.0f)"),
        ("f32", "smoothstep 1.0f, 1.0f, %x", "smoothstep(runtime_f32(1.0f), 1.0f, x)"),
        ("f32", "ldexp %x, 200i", "ldexp(x, runtime_i32(200i))"),
        ("f32", "add %x, f32(0x7f800000)", "x + bitcast<f32>(runtime_u32(0x7f800000u))"),
    ] {
        assert_eq!(returned(ty, operation), expected);
    }
}

#[test]
fn literals_keep_their_value() {
    for (ty, literal) in [
        ("i32", "i32(-2147483648)"),
        ("f32", "3.4028234663852886e38f"),
        ("f32", "1e-45f"),
        ("f32", "-0.0f"),
        ("f16", "0.333251953125h"),
    ] {
        let text = rewritten(&format!("enable f16; fn f() -> {ty} {{ return {literal}; }}"));
        assert!(text.contains(&format!("return {literal};")), "{text}");
    }
}

#[test]
fn an_infinite_first_value_is_assigned_by_the_entry_point() {
    let text = written(
        "global @nearest: f32 private = f32(0x7f800000)
         func @main() compute(1, 1, 1) {
           return
         }",
    );
    assert!(text.contains("fn main() {\n    nearest = bitcast<f32>("), "{text}");
}

#[test]
fn an_initializer_that_repeats_its_parts_stays_small() {
    let doublings: String =
        (0..60).map(|i| format!("%{}: u32 = add %{i}, %{i}\n", i + 1)).collect();
    let text = written(&format!(
        "override @a: u32\noverride @b: u32 = call @twice
         func @twice() -> u32 {{\n%0: u32 = add @a, @a\n{doublings}return %60\n}}"
    ));
    assert!(text.len() < 20_000, "{}", text.len());
}

#[test]
fn a_sample_that_wgsl_lacks_is_refused_by_name() {
    for (texture, sampler, result, sample, expected) in [
        (
            "d1, f32",
            "",
            "vec4<f32>",
            "gradient @t, @s, %x, %x, %x",
            "a sample of a 1D texture with a bias or gradients",
        ),
        ("d2, u32", "", "vec4<u32>", "zero @t, @s, %xy", "a sample of an integer texture"),
        (
            "d2, depth",
            "<comparison>",
            "f32",
            "level.compare @t, @s, %xy, %x, %x",
            "a depth comparison with a level, a bias or gradients",
        ),
        (
            "d2, f32",
            "",
            "vec4<f32>",
            "zero.offset @t, @s, %xy, vec2<i32>(8i, 0i)",
            "a texture offset that is no constant from -8 to 7",
        ),
    ] {
        let rir = format!(
            "global @t: texture<{texture}> handle binding(0, 0)
             global @s: sampler{sampler} handle binding(0, 1)
             func @f(%x: f32, %xy: vec2<f32>) {{
               %0: {result} = texture_sample.{sample}
               return
             }}"
        );
        assert_eq!(refusal(&rir), expected);
    }
}
