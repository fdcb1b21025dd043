//! Constant expressions that naga alone refuses or gets wrong.

use pretty_assertions::assert_eq;

use super::{read, rewritten};

#[test]
fn built_in_functions_are_worked_out_in_constants() {
    for condition in [
        "mix(1, 2, 0.25) == 1.25 && all(mix(vec2(0f, 4), vec2(4), 0.5) == vec2(2, 4))",
        "mix(16777216, 16777218, 0.5) - 16777216 == 1 && mix(1h, 2, 0.5) == 1.5h",
        "smoothstep(0, 1, 0.25) == 0.15625 && smoothstep(1, 0, -3) == 1",
        "ldexp(1.5f, 3) == 12 && ldexp(0x1p100f, -200) == 0x1p-100f",
        "modf(-1.5).whole == -1 && modf(-1.5).fract == -0.5",
        "frexp(-12.0).fract == -0.75 && all(frexp(vec2(8f, 0)).exp == vec2(4, 0))",
        "modf(16777217.5).fract == 0.5 && frexp(1e100).exp == 333 && frexp(8.0).exp << 31 > 0",
        "ldexp(1.0, 200) == 0x1p200 && ldexp(vec2(16777217), vec2(1),).y == 33554434",
        "distance(16777217, 16777216) == 1 && distance(vec2(1, 1), vec2(4f, 5)) == 5",
        "all(reflect(vec2(16777217, -1), vec2(0, 1)) - vec2(16777216, 0) == vec2(1))",
        "faceForward(vec2(16777217), vec2(1, 0), vec2(1)).x + 16777216 == -1",
        "abs(refract(vec2(0.6, -0.8), vec2(0, 1), 0.5).y + sqrt(0.91)) < 1e-12",
        "all(refract(vec2(0.8, -0.6), vec2(0, 1), 2) == vec2(0))",
        "quantizeToF16(1.0001) == 1",
        "determinant(mat3x3(2, 0, 1, 1, 3, 2, 1, 1, 4)) == 18",
        "all(transpose(mat2x3(1, 2, 3, 4, 5, 6))[2] == vec2(3, 6))",
        "pack4x8unorm(vec4(0.5, -1, 2, 0)) == 0xff0080 && pack2x16snorm(vec2(-2, 1)) == 0x7fff8001",
        "pack4x8snorm(vec4(-1, 1, 0, 0)) == 0x7f81 && pack2x16unorm(vec2(0, 1)) == 0xffff0000",
        "pack2x16float(vec2(1, -2)) == 0xc0003c00 && unpack2x16float(0xc0003c00).y == -2",
        "pack4xI8(vec4(-1, 257, 0, 0)) == 0x1ff && pack4xI8Clamp(vec4(-200, 257, 0, 0)) == 0x7f80",
        "pack4xU8(vec4(257, 2, 0, 0)) == 0x201 && pack4xU8Clamp(vec4(257, 2, 0, 0)) == 0x2ff",
        "unpack4x8snorm(0x8000).y == -1 && unpack4x8unorm(0xff0000).z == 1",
        "unpack2x16snorm(0x8000).x == -1 && unpack2x16unorm(0xffff0000).y == 1",
        "unpack4xI8(0xfe00).y == -2 && unpack4xU8(0xfe00).y == 254",
        "bitcast<u32>(vec2h(1, -2)) == 0xc0003c00 && bitcast<vec2<f16>>(0xc0003c00u).x == 1",
        "bitcast<vec2u>(vec2(1, -1)).y == 0xffffffff && bitcast<f32>(127u << 23) == 1",
        "-5 >> 64 == -1 && all(vec2(-8, 8) >> vec2(70u) == vec2(-1, 0)) && -8 >> (1 + 1) == -2",
        "array<vec2<u32>, 1>(vec2(100))[0].x == 100 && array<vec2<u32,>,1,>()[0].x == 0",
        "vec4<f32,>(vec2f(), 1, 2).y == 0",
    ] {
        let (module_scope, local) = (
            format!("const_assert {condition};"),
            format!("fn f() {{ const_assert {condition}; }}"),
        );
        for source in [module_scope, local] {
            read(&format!("enable f16; {source}")).unwrap_or_else(|e| panic!("{source}: {e}"));
        }
    }
}

#[test]
fn an_alias_of_a_matrix_takes_columns_built_from_vectors() {
    let source = "alias M = mat2x3f; const C = vec3f(vec2f(1, 2), 3);
                  const_assert (M(C, C) * vec2f(1, 10)).y == 22;";
    read(source).unwrap();
}

#[test]
fn abstract_numbers_stay_wide_beside_constants_in_a_function() {
    for body in [
        "return f32(1 << bitcast<u32>(31i));",
        "return f32(select(0, 1 << 30, YES || false) * 2);",
        "return f32(array(0, 1 << 30)[u32(mix(0f, 1f, 1f) > 0 && YES)] * 2);",
        "const vec4 = 1; return f32(vec4 << unpack4xU8(31).x);",
        "const n = 31u; let copy = n; return f32(1 << n);",
        "const n = vec2u(31, 0); let copy = n.x; return f32(1 << n.x);",
    ] {
        let text = rewritten(&format!("const YES = true; fn f() -> f32 {{ {body} }}"));
        assert!(text.contains("return 2147483600.0f;"), "{text}");
    }
}

#[test]
fn each_name_in_a_constant_call_is_that_of_its_scope() {
    read(
        "const_assert mix(A, S(B).size, 0.5) == 3; const A: Real = mix(B, 0, 0.5); const B = 4;
         alias Real = f32; struct S { @size(B) size: Real }
         fn f() {
             const A = A * 4;
             { const A = 0.0; const_assert mix(A, 2, 0.5) == 1; }
             for (var A = 0; A < 1; A++) {}
             const_assert mix(A, 0, 0.5) == 4;
         }
         fn g(B: f32) {}
         fn h() { const_assert mix(A, B, 0.5) == 3; }",
    )
    .unwrap();
    for function in [
        "fn f(A: f32) -> f32 { return mix(A, 2, 0.5); }",
        "fn f() -> f32 { for (var A = 1.0; ; ) { {} return mix(A, 2, 0.5); } }",
        "fn f() -> f32 { var<function> A: f32; return mix(A, 2, 0.5); }",
        "fn f() -> f32 { return mix(A, 2, 0.5); } fn mix(a: f32, b: f32, c: f32) -> f32 { return a; }",
    ] {
        let text = rewritten(&format!("const A = 0f; {function}"));
        assert!(text.contains("return mix"), "{text}");
    }
}

#[test]
fn an_invalid_constant_call_is_refused_at_its_place() {
    for call in ["smoothstep(1, 1, 2)", "pack2x16float(vec2(1e9))", "mix(1i, 2i, 3i)", "mix(1, 2)"]
    {
        let source = format!("const A = mix(1, 2, 0.5); const B = {call};");
        let place = read(&source).unwrap_err().span.range().unwrap();
        assert!(place.start >= source.rfind(call).unwrap(), "{call}");
    }
    assert!(read("const A = mix(B, 1, 1); const B = mix(A, 1, 1);").is_err());
    let own_select = "fn select(a: vec2f, b: vec2f, c: bool) -> vec2f { return vec2f(9); }
                      fn f() -> vec4f { return vec4f(vec2f(), vec2f(1)); }";
    assert_eq!(read(own_select).unwrap_err().code, "unsupported");
}

#[test]
fn the_whole_of_a_split_constant_is_read_only_where_run_time_gives_the_same() {
    read("fn f() { let a = modf(1.2); var b = frexp(vec2(0.1)); b = frexp(vec2(3f)); }").unwrap();
    for body in ["let a = modf(16777217.5);", "let a = 1 << u32((modf(31.5)).whole);"] {
        assert_eq!(read(&format!("fn f() {{ {body} }}")).unwrap_err().code, "unsupported");
    }
}

#[test]
fn a_long_chain_of_constant_calls_is_refused() {
    let link = |n: u32| format!("const C{n} = mix(C{}, 1, 0.5);", n + 1);
    let chain: String = (0..1000).map(link).collect();
    assert_eq!(read(&format!("{chain} const C1000 = 0;")).unwrap_err().code, "limit-exceeded");
}
