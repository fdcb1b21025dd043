use naga::{Expression, Literal, Module, ShaderStage, TypeInner};
use pretty_assertions::assert_eq;

use super::{info, layout, read, rewritten, written};

/// Checks that a source in the writer's own style comes back as it is.
fn survives(source: &str) {
    assert_eq!(rewritten(source), source);
}

fn from_glsl(stage: ShaderStage, body: &str) -> Module {
    naga::front::glsl::Frontend::default()
        .parse(&stage.into(), &format!("#version 450\n{body}"))
        .unwrap()
}

fn refusal(module: &Module) -> String {
    crate::wgsl::write(module, &info(module)).unwrap_err().message
}

#[test]
fn gaps_become_sizes_that_naga_alone_reads_rightly() {
    let text = rewritten(
        "struct Inner { a: u32, @align(32) b: vec2f }
         struct Outer { a: u32, inner: array<Inner, 2>, b: vec3f, c: f32 }
         @group(0) @binding(0) var<storage> data: Outer;",
    );
    assert!(
        text.starts_with("struct Inner {\n    @size(32) a: u32,\n    @size(32) b: vec2f,\n}\n"),
        "{text}"
    );
    let reread = naga::front::wgsl::parse_str(&text).unwrap();
    assert_eq!(layout(&reread, "Inner"), [0, 32, 64]);
    assert_eq!(layout(&reread, "Outer"), [0, 32, 160, 172, 192]);
}

#[test]
fn a_layout_that_wgsl_cannot_say_is_refused() {
    let wide = from_glsl(
        ShaderStage::Compute,
        "layout(binding = 0, std140) buffer B { float v[4]; }; void main() {}",
    );
    assert_eq!(
        refusal(&wide),
        "WGSL cannot express an array stride of 16 for elements that take 4 bytes"
    );

    let mut late =
        read("struct S { @size(8) a: u32 } @group(0) @binding(0) var<storage> s: S;").unwrap();
    let handle = late.global_variables.iter().next().unwrap().1.ty;
    let mut ty = late.types[handle].clone();
    let TypeInner::Struct { members, .. } = &mut ty.inner else { unreachable!() };
    members[0].offset = 4;
    late.types.replace(handle, ty);
    assert_eq!(refusal(&late), "WGSL cannot express a first member (`a`) at offset 4");
}

#[test]
fn control_flow_keeps_its_shape() {
    survives(
        "\
fn f(n: u32, p: ptr<function, u32>) -> u32 {
    var sum = 0u;
    for (var i = 0u; i < n; i++) {
        sum += i * (n - 1u);
    }
    for (var i = n; i != 0u; i /= 2u) {
        if i == 1u {
            continue;
        } else if i == 2u && sum > 9u {
            break;
        } else {
            *p += 1u;
        }
    }
    while sum > 100u {
        sum >>= 1u;
    }
    loop {
        let twice = sum * 2u;
        continuing {
            sum = twice;
            break if twice > n;
        }
    }
    switch n {
        case 1u, 2u {
            return 1u;
        }
        case 3u, default {}
    }
    return sum;
}
",
    );
}

#[test]
fn only_the_needed_parentheses_are_written() {
    survives(
        "\
fn f(a: i32, b: i32, c: u32, v: vec2i, p: ptr<function, vec2i>) {
    let sums = a - b * a - (a - b) + a % (b * a);
    let signs = -(-a) - -b * ~(a + b);
    let bits = (a & b & a) | (a << (c + 1u)) | (b + a);
    let shifted = a < (b >> c);
    let template_like = select((a < b), a > b, a <= b);
    let parts = (v + v).x + (*p)[a] * (-v).y;
    let scaled = 2i - v / 3i;
}
",
    );
}

#[test]
fn a_read_does_not_move_past_a_write() {
    let text = rewritten(
        "var<private> x: i32;
         fn bump() -> i32 { x++; return x; }
         fn f() -> i32 { x += bump(); return bump() - x + 2 * bump(); }
         fn g() -> i32 { return 1 + bump(); }",
    );
    let expected = "\
fn f() -> i32 {
    let t_1 = x;
    x = t_1 + bump();
    let t_2 = bump();
    let t_3 = x;
    return t_2 - t_3 + 2i * bump();
}

fn g() -> i32 {
    return 1i + bump();
}
";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn short_circuits_come_back_as_operators() {
    survives(
        "\
fn f(a: i32, b: i32, c: bool) -> bool {
    while a < b || (c && b > 0i && !c) {
        let both = a > 0i && b > 0i;
    }
    return c && (c || a == b);
}
",
    );
}

#[test]
fn a_variable_that_outlives_a_turn_is_declared_outside_the_loop() {
    survives(
        "\
fn f(n: i32) {
    if n > 0i {
        var kept = 1i;
        loop {
            var fresh = n;
            kept += fresh;
            if kept > 9i {
                break;
            }
        }
    }
}
",
    );
}

#[test]
fn constants_that_browsers_would_refuse_pass_through_a_let() {
    let mut module =
        read("fn f(x: f32) -> f32 { return clamp(x, 1f, 2f) + clamp(x, 0f, 3f); }").unwrap();
    for (_, expression) in module.functions.iter_mut().next().unwrap().1.expressions.iter_mut() {
        if *expression == Expression::Literal(Literal::F32(1.0)) {
            *expression = Expression::Literal(Literal::F32(5.0));
        }
    }
    let expected = "    let t_1 = 5.0f;\n    return clamp(x, t_1, 2.0f) + clamp(x, 0.0f, 3.0f);\n";
    assert!(written(&module).contains(expected));
}

#[test]
fn literals_keep_their_value() {
    survives(
        "\
enable f16;

const least = i32(-2147483648);
const largest = 3.4028234663852886e38f;
const tiny = 1e-45f;
const zero = -0.0f;
const third = 0.333251953125h;
",
    );
}

#[test]
fn names_change_only_where_they_must() {
    let mut module = read(
        "struct S { length: f32, b: f32 }
         override step: f32;
         fn f(s: S, a: f32, b: f32, c: f32, d: f32, größe: f32) -> f32 { return min(s.length, step); }",
    )
    .unwrap();
    let function = module.functions.iter_mut().next().unwrap().1;
    function.name = Some("loop".into());
    for (argument, name) in
        function.arguments.iter_mut().zip(["distance", "min", "a\"*/", "__2", "distance"])
    {
        argument.name = Some(name.into());
    }
    let text = written(&module);
    let signature = "fn loop_(distance: S, min_: f32, a___: f32, _2: f32, distance_1: f32, größe: f32) -> f32 {";
    assert!(
        text.contains(&format!("{signature}\n    return min(distance.length, step);")),
        "{text}"
    );
}

#[test]
fn the_interface_is_kept() {
    survives(
        "\
struct Varyings {
    @builtin(position) @invariant at: vec4f,
    @location(0) @interpolate(flat) id: u32,
    @location(1) @interpolate(linear, centroid) uv: vec2f,
}

@id(7) override width: u32 = 8u;
override scale: f32;

@group(0) @binding(0) var<uniform> unread: f32;
@group(0) @binding(1) var image: texture_depth_2d_array;
@group(1) @binding(0) var shadow: sampler_comparison;
var<workgroup> tile: array<atomic<u32>, (width * 2u)>;

@fragment
fn shade(v: Varyings) -> @location(0) f32 {
    return textureSampleCompare(image, shadow, v.uv, v.id, scale, vec2i(1i, -1i));
}

@compute @workgroup_size(width, 2)
fn count() {
    _ = image;
    _ = unread;
    atomicAdd(&tile[0], 1u);
}
",
    );
}

#[test]
fn a_uniformity_check_is_switched_off_only_under_a_branch() {
    let shader = |body| {
        rewritten(&format!(
            "fn slope(x: f32) -> f32 {{ return dpdx(x); }} fn f(x: f32) {{ {body} }}"
        ))
    };
    assert!(!shader("slope(x); if x > 0 { discard; } slope(x);").contains("diagnostic"));
    for body in ["if x > 0 { slope(x); }", "if x > 0 { return; } slope(x);"] {
        assert!(shader(body).starts_with("diagnostic(off, derivative_uniformity);\n"));
    }
}

#[test]
fn code_after_a_jump_stays_unreachable() {
    for jump in ["return", "break", "continue"] {
        let text =
            rewritten(&format!("fn f(x: i32) {{ while x > 0 {{ {jump}; workgroupBarrier(); }} }}"));
        assert!(text.contains(&format!("{{\n        {jump};\n        workgroupBarrier")), "{text}");
    }
}

#[test]
fn a_break_that_is_never_reached_is_no_way_out() {
    let text = rewritten("fn f(x: i32) { loop { if true { continue; } if x > 0 { break; } } }");
    assert!(text.contains("break if false;"), "{text}");
}

#[test]
fn a_loop_that_ends_by_discarding_gets_a_way_out() {
    assert!(rewritten("fn f() -> i32 { loop { discard; } }").contains("break if false;"));
}

#[test]
fn what_wgsl_lacks_is_refused_by_name() {
    let points = from_glsl(
        ShaderStage::Vertex,
        "void main() { gl_Position = vec4(0); gl_PointSize = 2.0; }",
    );
    assert_eq!(refusal(&points), "WGSL cannot express the built-in value PointSize");
    for (declaration, name) in [
        ("uniform texture1DArray", "texture_1d_array<f32>"),
        ("uniform itexture2DMSArray", "texture_multisampled_2d_array<i32>"),
        ("layout(r32f) uniform image1DArray", "texture_storage_1d_array<r32float, read_write>"),
    ] {
        let glsl = format!("layout(binding = 0) {declaration} t; void main() {{}}");
        let message = refusal(&from_glsl(ShaderStage::Fragment, &glsl));
        assert_eq!(message, format!("WGSL cannot express a texture of the kind `{name}`"));
    }
}

#[test]
fn long_tables_are_wrapped() {
    let row = format!("   {}\n", " 100u,".repeat(13));
    survives(&format!("const table = array<u32, 27>(\n{row}{row}    100u,\n);\n"));
}

#[test]
fn long_expressions_are_split() {
    let text =
        rewritten(&format!("fn f(x: f32) -> f32 {{ return x{}; }}", " * x + x".repeat(2_000)));
    assert!(text.lines().all(|line| line.len() < 200));
}

#[test]
fn only_scalars_are_incremented() {
    let text = rewritten("fn f() { var v: vec2i; var n: i32; v += vec2(1); n += 1; }");
    assert!(text.contains("v += ") && text.contains("n++;"), "{text}");
}
