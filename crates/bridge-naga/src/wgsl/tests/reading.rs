use pretty_assertions::assert_eq;

use super::{layout, read, rewritten};

/// The message of the error in `source`, and the text that it points at.
fn fault(source: &str) -> (String, &str) {
    let error = read(source).unwrap_err();
    (error.message, &source[error.span.range().unwrap()])
}

#[test]
fn align_moves_whatever_holds_its_struct() {
    let module = read(
        "struct Outer { a: u32, inner: Alias, b: u32, many: array<array<Middle, 2>, 3>, c: u32 }
         struct Middle { a: u32, inner: Inner }
         struct Inner { @align(32) a: u32 }
         alias Alias = Inner;
         struct Tail { a: u32, rest: array<Inner> }",
    )
    .unwrap();
    assert_eq!(layout(&module, "Inner"), [0, 32]);
    assert_eq!(layout(&module, "Middle"), [0, 32, 64]);
    assert_eq!(layout(&module, "Outer"), [0, 32, 64, 96, 480, 512]);
    assert_eq!(layout(&module, "Tail"), [0, 32, 64]);
}

#[test]
fn an_alias_is_its_type_in_pointers_and_arrays() {
    let shader = |call: &str| {
        format!(
            "const N = 2; struct S {{ Pair: array<vec3f, 2>, m: mat2x2f }}
             alias Pair = array<Point, N>; alias Point = vec3<f32>; alias Turn = mat2x2f;
             alias Hidden = array<f32, N + 1>;
             fn f(p: ptr<storage, Pair, read_write>, m: ptr<storage, Turn, read_write>) {{
                 var copy: Pair= *p;
                 *p = Pair(copy[1], Point(m[0], 1));
             }}
             fn g(Hidden: u32) -> u32 {{ return Hidden; }}
             @group(0) @binding(0) var<storage, read_write> s: S;
             @compute @workgroup_size(1) fn main() {{ {call}; }}"
        )
    };
    read(&shader("f(&s.Pair, &s.m)")).unwrap();
    assert_eq!(fault(&shader("f(&s.Pair, &s.m); missing()")).1, "missing");
    assert!(read("alias A = array<B, 2>; alias B = array<A, 2>;").is_err());
}

#[test]
fn layout_attributes_take_constant_expressions() {
    let module = read(
        "struct Inner { @ /* apart */ align(WIDE * 2,) @size(max(4, WIDE) // why not
                        ) a: u32, @align(0x8) b: u32 }
         struct Outer { a: u32, @size(72u) inner: Inner, @align(SAME) b: u32 }
         const WIDE = 8; const SAME = OTHER; const OTHER = 4u;",
    )
    .unwrap();
    assert_eq!(layout(&module, "Inner"), [0, 8, 16]);
    assert_eq!(layout(&module, "Outer"), [0, 16, 88, 96]);
    assert_eq!(module.constants.len(), 2, "only the user's concrete constants");
}

#[test]
fn attributes_are_checked_against_the_raised_layout() {
    let inner = "struct Inner { @align(16) a: u32 } struct Middle { a: u32, b: Inner }";
    let source = format!("{inner} struct Outer {{ @size(20) m: Middle }}");
    assert_eq!(
        fault(&source),
        ("`@size(20)` is less than the 32 bytes that the type of `m` needs".into(), "20")
    );
    let source = format!("{inner} struct Outer {{ @align(4) m: Middle }}");
    assert_eq!(fault(&source).1, "4");
    let source = "struct A { @align(0x10000000) a: u32 } struct B { a: u32, b: A } struct C { c: array<B, 5> }";
    assert_eq!(read(source).unwrap_err().code, "limit-exceeded");
}

#[test]
fn standard_directives_and_attributes_are_taken() {
    let text = rewritten(
        "enable subgroups, f16; enable subgroups;
         requires packed_4x8_integer_dot_product, unrestricted_pointer_parameters,;
         const_assert (1 + 1) == 2;
         fn f(lane: i32, x: f16) -> f16 @diagnostic(off, derivative_uniformity) {
             const_assert(2) > (1);
             @diagnostic(warning, subgroup_uniformity) if subgroupElect() { return subgroupShuffle(x, lane); }
             return subgroupBroadcast(x, 3);
         }",
    );
    let expected = "\
enable f16;
enable subgroups;
diagnostic(off, subgroup_uniformity);

fn f(lane: i32, x: f16) -> f16 {
    if subgroupExclusiveAdd(1u) == 0u {
        return subgroupShuffle(x, u32(lane));
    }
    return subgroupBroadcast(x, 3u);
}
";
    assert_eq!(text, expected);
}

#[test]
fn what_is_wrong_or_missing_is_still_refused() {
    assert_eq!(fault("enable subgroups, levitation;").1, "levitation");
    assert_eq!(fault("requires levitation;").1, "levitation");
    assert!(fault("const_assert (1 + 1) == 3;").0.contains("const_assert"));
    assert!(fault("fn f(x: i32) -> i32 { let one = 1; return x / 0; }").0.contains("by zero"));
}

#[test]
fn places_are_the_users_after_respelling() {
    let before = "enable subgroups; const c = vec4f(vec2f(), 1, 2); const_assert (1) == 1;\n";
    assert_eq!(fault(&format!("{before}fn f() {{ let x = missing; }}")).1, "missing");
    assert_eq!(fault(&format!("{before}fn f(a: f32, b: u32) {{ let x = a * b; }}")).1, "a * b");
}

#[test]
fn constant_vectors_made_of_vectors_keep_their_components() {
    for (expression, value) in [
        ("vec4f(vec2f(), 1, 2).y", "0.0f"),
        ("vec4f(vec2f(), 1, 2)[2]", "1.0f"),
        ("Color(ORIGIN, 7).wzy", "vec3f(7.0f, 0.0f, 0.0f)"),
        ("vec3(Pair().b, 5u).yz", "vec2u(0u, 5u)"),
        ("vec3<i32>(array<vec2i, 2>()[1], 4).z", "4i"),
        (
            "select(vec4f(), vec4f(vec3f(1), 2), vec4(true, true, false, false))",
            "vec4f(1.0f, 1.0f, 0.0f, 0.0f)",
        ),
        ("select(vec3(1i), vec3(2i), vec3(false, vec2(true)))", "vec3i(1i, 2i, 2i)"),
        ("(mat2x3f(vec3f(vec2f(1, 2), 3), vec3f(4)) * 2)[0].z", "6.0f"),
    ] {
        let text = rewritten(&format!(
            "alias Color = vec4f; const ORIGIN = vec3f(); struct Pair {{ a: u32, b: vec2u }}
             var<private> result = {expression};"
        ));
        assert!(text.ends_with(&format!(" = {value};\n")), "{expression} is {value}, but:\n{text}");
    }
}

#[test]
fn the_bit_cast_of_a_literal_is_a_constant() {
    for (cast, value) in [
        ("bitcast<f32>(0x7f7fffffu)", "3.4028234663852886e38f"),
        ("bitcast<f32>(0x80000000u)", "-0.0f"),
        ("bitcast<f32>(1)", "1e-45f"),
        ("bitcast<u32>(-3)", "4294967293u"),
        ("bitcast<u32>(-1.5f)", "3217031168u"),
        ("bitcast<i32>(0x80000000u)", "i32(-2147483648)"),
    ] {
        let text = rewritten(&format!("const CAST = {cast};"));
        assert_eq!(text, format!("const CAST = {value};\n"));
    }
    for cast in ["bitcast<f32>(0x7f800000u)", "bitcast<i32>(0x80000000)", "bitcast<u32>(-1u)"] {
        assert!(read(&format!("const CAST = {cast};")).is_err(), "{cast}");
    }
}

#[test]
fn a_users_name_hides_a_ray_constant() {
    let text = rewritten(
        "const RAY_FLAG_NONE = 5u; fn f() -> u32 { return RAY_FLAG_NONE + RAY_FLAG_FORCE_OPAQUE; }",
    );
    assert!(text.contains("return 6u;"), "{text}");
    assert_eq!(fault("override RAY_FLAG_NONE = 5u;").1, "RAY_FLAG_NONE");
}

#[test]
fn a_let_is_not_a_constant() {
    let source = "fn f(x: i32, a: array<i32, 4>) -> i32 {
                      let zero = 0; let wide = 40u; let past = 7;
                      return x / zero + (x << wide) + a[past];
                  }";
    assert!(rewritten(source).contains("return x / zero + (x << wide) + a[past];"));
}

#[test]
fn a_function_may_end_in_a_loop_that_returns() {
    read("fn f(x: i32) -> i32 { if x > 0 { loop { return 1; } } else { return 2; _ = x; } }")
        .unwrap();
    for body in [
        "loop { if x > 0 { break; } return 1; }",
        "switch x { default { break; } }",
        "if x > 0 { return 1; }",
    ] {
        let message = fault(&format!("fn f(x: i32) -> i32 {{ {body} }}")).0;
        assert_eq!(message, "function `f` can reach its end without returning a value");
    }
}

#[test]
fn a_type_past_the_limits_is_named_and_placed() {
    let declaration = "var<private> a: array<array<f32, 65536>, 65536>;";
    let message = "`array<array<f32, 65536>, 65536>` is larger than the limit of 2147483647 bytes";
    assert_eq!(fault(declaration), (message.into(), declaration));
    let chain: String = (0..300).map(|n| format!("struct S{} {{ a: S{n} }}", n + 1)).collect();
    let source = format!("alias S0 = u32; {chain}");
    assert_eq!(
        fault(&source),
        ("a type is nested more than 255 deep".into(), "struct S255 { a: S254 }")
    );
}

#[test]
fn comments_and_long_tables_do_not_count_against_the_limits() {
    let noise = "{ ( if - ".repeat(20_000);
    let table = "-1.5e-3 * -2 * -2 * -2 * -2 * -2, ".repeat(2_000);
    let branches = "if x { } else if x { }".repeat(2_000);
    read(&format!("/* /* {noise} */ {noise} */ const t = array({table}); // {noise}\nfn f(x: bool) {{ {branches} }}")).unwrap();
}

#[test]
fn unusual_line_breaks_hide_nothing_from_the_limits() {
    let chain = "// \u{2028}else\u{85}if\u{200e}x {}".repeat(2_000);
    assert_eq!(
        read(&format!("fn f(x: bool) {{ if x {{}} {chain} }}")).unwrap_err().code,
        "limit-exceeded"
    );
}
