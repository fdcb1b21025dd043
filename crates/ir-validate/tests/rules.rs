//! Rules that take one line to break, and those that only a faulty pass can break.
//! Longer examples are the file tests under `validate/`.

use ir_core::{
    Case, Dimension, EntityRef, Func, Function, Inst, MAX_REGION_DEPTH, Module, Op, Target, Type,
};
use ir_validate::{validate, validate_for_target};

#[track_caller]
fn assert_refused(module: &Module, expected: &str) {
    let error = validate(module).expect_err(&format!("accepted:\n{expected}"));
    let said = format!("{}: {}", error.code, error.message);
    assert!(said.contains(expected), "expected `{expected}`, got `{said}`");
}

#[track_caller]
fn assert_text_refused(text: &str, expected: &str) {
    assert_refused(&ir_text::parse(text).unwrap_or_else(|e| panic!("{e}\n{text}")), expected);
}

/// Each body goes into a function that has a value of many types at hand. `;` ends a line.
#[track_caller]
fn assert_bodies_refused(cases: &[(&str, &str)]) {
    const HEAD: &str = "struct $S { a: u32 }
        global @in: $S storage read binding(0, 0)
        global @out: u32 storage write binding(0, 1)
        global @rows: mat2x2<f32, row_major> storage binding(0, 2)
        global @count: atomic<u32> workgroup
        global @tex: texture<d2, f32> handle binding(0, 3)
        global @sam: sampler handle binding(0, 4)
        func @f(%c: bool, %i: u32, %x: f32, %v: vec2<f32>, %m: mat3x2<f32>, %p: ptr<function, u32>) {";
    for (body, expected) in cases {
        assert_text_refused(&format!("{HEAD}\n{}\nreturn\n}}", body.replace(';', "\n")), expected);
    }
}

#[test]
fn operands_follow_their_operation() {
    assert_bodies_refused(&[
        ("%r: f32 = add %x", "two operands"),
        ("%r: f32 = add %x, %i", "one number type"),
        ("%r: bool = lt %c, %c", "one number type"),
        ("%r: u32 = neg %i", "signed or float"),
        ("%r: f32 = xor %x, %x", "integer or bool"),
        ("%r: u32 = sqrt %i", "one float type"),
        ("%r: vec2<f32> = mul %v, %i", "a vector and its scalar"),
        ("%r: u32 = shl %i, %x", "an integer count"),
        ("%r: f32 = select %i, %x, %x", "a bool, or one per lane"),
        ("%r: bool = all %v", "a bool or a vector"),
        ("%r: u32 = convert %v", "the result's shape"),
        ("%r: f16 = bitcast %i", "the result's size"),
        ("%r: f32 = mix %x, %x, %v", "perhaps a scalar"),
        ("%r: f32 = ldexp %x, %x", "an integer exponent"),
        ("%r: f32 = modf %x", "result-types"),
        ("%r: u32 = extract_bits %i, 1i, 1u", "a u32 offset"),
        ("%r: vec2<f32> = cross %v, %v", "three lanes"),
        ("%r: f32 = dot %x, %x", "takes vectors"),
        ("%r: vec2<f32> = refract %v, %v, %v", "their scalar"),
        ("%r: vec2<f32> = mat_mul %m, %v", "a factor that fits"),
        ("%r: mat2x2<f32> = outer %v, %x", "two vectors"),
        ("%r: f32 = determinant %m", "a square matrix"),
        ("%r: u32 = pack4x8snorm %v", "a vec4<f32>"),
        ("%r: vec2<f32> = swizzle.xz %v", "has those lanes"),
        ("%r: vec4<f32> = construct %v, %x", "the parts of its result"),
        ("%r: $S = construct %x", "the parts of its result"),
        ("call @g(%x); return; }; func @g(%y: u32) {", "its callee's parameters"),
    ]);
}

#[test]
fn memory_is_used_as_its_type_allows() {
    assert_bodies_refused(&[
        ("%r: f32 = access %v, %x", "integer indices"),
        ("%r: f32 = access %v, %i, %i", "no more indices"),
        ("%r: ptr<storage, u32, read> = access @in, %i", "the constant number of a member"),
        ("%r: ptr<storage, u32, read> = access @in, 1u", "the constant number of a member"),
        ("%r: ptr<storage, vec2<f32>> = access @rows, 0u", "a column of a row-major"),
        ("%r: ptr<private, u32> = var", "a function pointer"),
        ("%r: ptr<function, u32> = var %x", "a function pointer"),
        ("%r: u32 = load %i", "takes a pointer"),
        ("%r: u32 = load @out", "may be read"),
        ("%r: u32 = load @count", "a constructible type"),
        ("store @in, $S()", "may be written"),
        ("store %p, %x", "the type that it points to"),
        ("%r: u32 = array_length %p", "a runtime-sized array"),
        ("%r: u32 = load_at %p, 0", "array<u8>"),
        ("%r: ptr<storage, u32> = scratch 4", "a runtime-sized array"),
        ("stream %p", "five operands"),
        ("keep %i", "a global or an override"),
    ]);
}

#[test]
fn intrinsics_get_what_they_take() {
    assert_bodies_refused(&[
        ("%r: u32 = atomic.add %p, %i", "a pointer to an atomic"),
        ("%r: u32 = atomic.add @count, 1i", "values of its scalar"),
        ("%r: u32 = workgroup_uniform_load %p", "a workgroup pointer"),
        ("barrier.workgroup %i", "no operands"),
        ("%r: u32 = dpdx.fine %i", "one float type"),
        ("%r: f32 = subgroup.reduce.xor %x", "integer or bool"),
        ("%r: f32 = subgroup_gather.shuffle %x", "an integer index"),
        ("%r: vec4<f32> = texture_sample.auto @tex, @tex, %v", "a sampler second"),
        ("%r: vec4<f32> = texture_sample.auto @tex, @sam, %x", "a float coordinate"),
        ("%r: vec4<f32> = texture_sample.bias @tex, @sam, %v", "a level or bias"),
        ("%r: vec4<f32> = texture_sample.zero @tex, @sam, %v, %x", "fewer operands"),
        ("%r: vec4<f32> = texture_load @tex, %v, 0u", "an integer coordinate"),
        ("%r: vec2<u32> = texture_size @sam", "a texture first"),
        ("%r: bool = ray_proceed %p", "a ray query"),
        ("%r: f32 = field_load %p, 0", "a field first"),
    ]);
}

#[test]
fn a_texture_is_used_as_its_type_allows() {
    const LOAD: &str = "%r: vec4<f32> = texture_load %t, vec3<i32>()";
    const STORE: &str = "texture_store %t, vec2<i32>(), vec4<f32>()";
    let sample = |kind: &str| format!("%r: vec4<f32> = texture_sample.zero{kind} %t, %s");
    for (texture, body, expected) in [
        ("cube, f32", LOAD, "no cube"),
        ("d3, rgba8unorm, write", LOAD, "may be read"),
        ("d2, f32", STORE, "may be written"),
        ("d2, rgba8unorm, read", STORE, "may be written"),
        ("d2, rg32uint, atomic", "texture_atomic.add %t, vec2<i32>(), 1u", "one channel"),
        ("d2, r32float, atomic", "texture_atomic.xor %t, vec2<i32>(), 1.0f", "takes integers"),
        ("d2, f32, multisampled", &sample(""), "nor multisampled"),
        ("d2, r32float, read", &sample(""), "neither for storage"),
        ("d2, u32", &sample(".compare"), "of depths"),
        ("d3, f32", &sample(".gather.x"), "a d2 or cube"),
        ("cube, f32", &sample(".offset"), "no cube"),
        ("d2, r32float, read", "%r: u32 = texture_levels %t", "neither for storage"),
        ("d2, f32", "%r: u32 = texture_layers %t", "with layers"),
        ("d2, f32", "%r: u32 = texture_samples %t", "a multisampled texture"),
    ] {
        let text = format!("func @f(%t: texture<{texture}>, %s: sampler) {{\n{body}\nreturn\n}}");
        assert_text_refused(&text, expected);
    }
}

#[test]
fn a_wrong_result_is_an_error_with_any_number_of_operands() {
    let ops = Op::NAMES.iter().filter_map(|name| Op::from_mnemonic(name));
    for op in ops.filter(|op| !op.has_regions()) {
        for count in 0..7 {
            let format = (op.name() == "debug_printf").then_some("\"%u\"");
            let operands = [format.as_slice(), &vec!["1u"; count]].concat().join(", ");
            let text = format!("func @f() {{\n%r: sampler = {op} {operands}\nreturn\n}}");
            assert!(validate(&ir_text::parse(&text).unwrap()).is_err(), "{text}");
        }
    }
}

#[test]
fn regions_hand_over_what_is_needed() {
    assert_bodies_refused(&[
        ("if %i { }", "`if` takes (u32), but (bool)"),
        ("if %c (%n: u32) { }", "has a region that takes (u32)"),
        ("%r: u32 = if %c { yield %i }", "`yield` hands over (), but (u32)"),
        ("%r: ptr<function, u32> = if %c { yield %p } else { yield %p }", "carried-type"),
        ("switch %x case default { }", "takes an integer first"),
        ("switch %i case 1 { }", "needs a default"),
        ("switch %i case 1 { } case 1, default { }", "appears twice"),
        ("switch %i case -1, default { }", "label -1 is no u32"),
        ("loop %x (%n: u32) { break } continuing { yield %i }", "starts with (f32)"),
        ("loop { continue %i }", "`continue` hands over (u32), but ()"),
        ("%r: u32 = loop { break }", "`break` hands over (), but (u32)"),
        ("loop { continue } continuing { yield %i }", "`yield` hands over (u32), but ()"),
        ("loop { continue } continuing { break_if %i }", "but (bool)"),
        ("for 0u, 4i (%n: u32) { }", "`for` takes (u32, i32)"),
        ("for 0u, 4u { }", "has a region that takes ()"),
        ("if %c { return %i }", "`return` hands over (u32), but ()"),
        ("if %c { unreachable %i }", "`unreachable` hands over"),
    ]);
}

#[test]
fn jumps_have_somewhere_to_go() {
    assert_bodies_refused(&[
        ("loop { yield }", "cannot end the body"),
        ("if %c { break }", "has nowhere to go"),
        ("switch %i case default { continue }", "has nowhere to go"),
        ("loop { for 0u, 4u (%n: u32) { break }; break }", "has nowhere to go"),
        ("loop { continue } continuing { if %c { break } }", "has nowhere to go"),
        ("loop { break_if %c }", "may only end a continuing region"),
        ("loop { continue } continuing { return }", "cannot leave a continuing region"),
        ("for.parallel 0u, 4u (%n: u32) { return }", "independent turns"),
    ]);
}

#[test]
fn globals_fit_their_space() {
    for global in [
        "atomic<u32> private",
        "array<u32> workgroup",
        "array<u32> uniform binding(0, 0)",
        "bool storage binding(0, 0)",
        "u32 handle binding(0, 0)",
        "u32 function",
    ] {
        assert_text_refused(&format!("global @g: {global}"), "global-type");
    }
}

#[test]
fn entry_points_say_what_their_values_mean() {
    for (header, expected) in [
        ("() compute(1, 0, 1)", "workgroup-size"),
        ("(%x: f32) fragment", "needs a builtin or a location"),
        ("(%x: f32 location(0), %y: f32 location(0, flat)) fragment", "twice"),
        ("(%x: f32 location(0))", "is no shader entry point"),
        ("() -> f32 location(0) compute(1, 1, 1)", "returns nothing"),
        ("() vertex early_depth_test(force)", "only fragment shaders"),
        ("(%x: f32 location(0)) compute(1, 1, 1)", "takes only builtins"),
        ("(%x: u32 builtin(workgroup_id)) compute(1, 1, 1)", "`workgroup_id` cannot be a u32"),
        ("(%x: u32 builtin(vertex_index)) fragment", "cannot take `vertex_index`"),
        ("() -> vec4<f32> builtin(position) fragment", "cannot give `position`"),
        ("(%x: vec2<f32>) kernel", "kernel-parameter"),
    ] {
        assert_text_refused(&format!("func @main{header} {{ unreachable }}"), expected);
    }
}

#[test]
fn a_gpu_runs_some_operations_in_one_stage_only() {
    let check = |stage: &str, op: &str| {
        let text = format!(
            "func @inner() {{\n{op}\nreturn\n}}\nfunc @main() {stage} {{\ncall @inner()\nreturn\n}}"
        );
        validate_for_target(&ir_text::parse(&text).unwrap(), Target::Spirv).map_err(|e| e.code)
    };
    for (op, own, other) in [
        ("discard", "fragment", "vertex"),
        ("%r: f32 = dpdx.any 1.0f", "fragment", "compute(1, 1, 1)"),
        ("barrier.workgroup", "compute(1, 1, 1)", "fragment"),
    ] {
        assert_eq!((check(own, op), check(other, op)), (Ok(()), Err("wrong-stage")), "{op}");
    }
}

#[test]
fn a_stage_races_only_where_data_indices_may_meet() {
    let races = |uses: &[(&str, i64, &str)]| {
        let line = |(number, &(op, offset, data)): (usize, &(&str, i64, &str))| match op {
            "load" => format!("%v{number}: f32 = field_load %f, {offset}, 0, 0, {data}\n"),
            _ => format!("field_store %f, {offset}, 0, 0, {data}, 1.0f\n"),
        };
        let text = format!(
            "func @k(%f: field<f32, ijk, 4, 4>, %n: i64) kernel {{
               computation.parallel {{ interval.start.end 0, 0 {{ stage 0, 0, 0, 0 {{\n{} }} }} }}
               return
             }}",
            uses.iter().enumerate().map(line).collect::<String>()
        );
        let outcome = validate(&ir_text::parse(&text).unwrap());
        outcome.inspect_err(|error| assert_eq!(error.code, "stage-race")).is_err()
    };
    assert!(!races(&[("store", 0, "0, 0"), ("store", 1, "0, 1"), ("load", 0, "0, 0")]));
    assert!(!races(&[("store", 0, "0, %n"), ("load", 1, "1, %n"), ("load", 2, "1, 0")]));
    assert!(races(&[("store", 0, "0, %n"), ("load", 1, "0, 3")]));
    assert!(races(&[("load", 1, "0, 3"), ("store", 0, "%n, 3")]));
    assert!(races(&[("store", 0, "0, %n"), ("store", 1, "%n, 1")]));
    let loads = [("load", 0, "0, 0"), ("load", 0, "0, 0"), ("load", 1, "0, 0")];
    assert!(races(&[&loads[..], &[("store", 0, "0, 0")]].concat()));
}

/// Breaks a valid module in a way that text cannot.
#[track_caller]
fn assert_edit_refused(expected: &str, edit: impl FnOnce(&mut Function, &[Inst])) {
    let text = "global @g: u32 private
        func @f() vertex {
          %a: u32 = load @g
          if true { }
          if false { store @g, %a }
          return
        }";
    let mut module = ir_text::parse(text).unwrap();
    validate(&module).unwrap();
    let function = &mut module.funcs[Func::new(0)];
    let insts: Vec<Inst> = function.insts(function.body()).collect();
    edit(function, &insts);
    assert_refused(&module, expected);
}

#[test]
fn faults_of_passes_are_caught() {
    assert_edit_refused("not-visible", |f, insts| f.remove(insts[0]));
    assert_edit_refused("stale-type", |f, insts| f.set_type(f.args(insts[0])[0], Type::F32));
    assert_edit_refused("dangling", |f, insts| f.set_op(insts[0], Op::Call(Func::new(9))));
    assert_edit_refused("replaced-value", |f, insts| {
        f.replace_value(f.results(insts[0])[0], f.args(insts[1])[0])
    });
    assert_edit_refused("unresolved-alias", |f, insts| {
        f.replace_inst(insts[0], &[f.args(insts[1])[0]])
    });
    assert_edit_refused("shared-region", |f, insts| {
        f.set_regions(insts[2], &[f.regions(insts[1])[0], f.regions(insts[1])[1]])
    });
    assert_edit_refused("only the regions of a `switch`", |f, insts| {
        f.set_cases(f.regions(insts[1])[0], vec![Case::Default])
    });
    assert_edit_refused("only compute shaders", |f, _| {
        f.entry.as_mut().unwrap().workgroup_size[0] = Dimension::Fixed(2)
    });
}

#[test]
fn nesting_is_limited_and_needs_no_stack() {
    let nested = |depth: usize| {
        format!("func @f() {{\n{}{}return\n}}", "if true {\n".repeat(depth), "}\n".repeat(depth))
    };
    let on_small_stack = std::thread::Builder::new().stack_size(128 << 10).spawn(move || {
        let deepest = ir_text::parse(&nested(MAX_REGION_DEPTH - 1)).unwrap();
        validate(&deepest).unwrap();
        assert_eq!(deepest.to_string().matches("if true").count(), MAX_REGION_DEPTH - 1);
        assert_text_refused(&nested(100_000), "too-deep");
    });
    on_small_stack.unwrap().join().unwrap();
}
