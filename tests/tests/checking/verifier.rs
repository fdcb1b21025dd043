//! What the verifier says, allows and admits to not having checked.

use ir_core::{Changed, Diagnostic, Module, Pass, PassContext, Target};
use passes_memory::PreservePadding;
use reglet::Observer;
use reglet::verify::{EntryReport, Options, Verifier};

/// A pass that promises nothing. Each test makes its result by hand.
struct Mine;

impl Pass for Mine {
    fn name(&self) -> &'static str {
        "mine"
    }

    fn summary(&self) -> &'static str {
        "nothing"
    }

    fn run(&self, _: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        Ok(Changed::No)
    }
}

fn started(text: &str) -> Verifier {
    let mut options = Options::default();
    options.fuel = 20_000;
    let (mut verifier, module) = (Verifier::new(options), ir_text::parse(text).unwrap());
    ir_validate::validate(&module).unwrap();
    verifier.start(&module).unwrap();
    verifier
}

/// Checks a pass that replaces one piece of text by another.
fn check(pass: &dyn Pass, text: &str, from: &str, to: &str) -> Result<(), Diagnostic> {
    assert!(text.contains(from));
    started(text).check(pass, Target::Rir, &ir_text::parse(&text.replace(from, to)).unwrap())
}

fn report(text: &str) -> EntryReport {
    started(text).report().next().unwrap()
}

fn shader(globals: &str, body: &str) -> String {
    format!("{globals}\nfunc @main() compute(1, 1, 1) {{\n{body}\nreturn\n}}")
}

const BODIES: &str = "struct $Body {\n mass: f32\n at: vec3<f32>\n}
    global @bodies: array<$Body> storage binding(0, 0)";
const MOVE: &str = "%y: ptr<storage, f32> = access @bodies, 2u, 1u, 1u\nstore %y, 1.0f";
const CLEAR: &str = "%body: ptr<storage, $Body> = access @bodies, 1u\nstore %body, $Body()";

#[test]
fn a_difference_names_the_pass_the_buffer_the_byte_and_the_member() {
    let error = check(&Mine, &shader(BODIES, MOVE), "1.0f", "4.0f").unwrap_err();
    assert_eq!(
        error.message,
        "pass `mine` changes what `main` does: byte 87 of buffer `bodies` \
         (member `bodies[2].at.y`) was 0x3f and is now 0x40"
    );
}

#[test]
fn padding_is_watched_after_preserve_padding_and_every_later_pass() {
    let text = shader(BODIES, CLEAR);
    let error = check(&PreservePadding, &text, "1u", "1u").unwrap_err();
    assert!(error.message.ends_with("writes byte 36 of buffer `bodies` (padding in `bodies[1]`)"));

    let unreached = shader(BODIES, &format!("if false {{\n{CLEAR}\n}}"));
    let mut verifier = started(&shader(BODIES, "keep @bodies"));
    let [kept, padded] =
        [shader(BODIES, "keep @bodies"), unreached].map(|t| ir_text::parse(&t).unwrap());
    verifier.check(&PreservePadding, Target::Rir, &kept).unwrap();
    assert_eq!(verifier.check(&Mine, Target::Rir, &padded).unwrap_err().code, "guarantee");
}

#[test]
fn an_unspecified_value_may_become_definite_but_not_the_reverse() {
    let text = shader(BODIES, MOVE);
    let error = check(&Mine, &text, "1.0f", "f32(?)").unwrap_err();
    assert!(error.message.ends_with("is now unspecified"));
    check(&Mine, &text.replace("1.0f", "f32(?)"), "f32(?)", "1.0f").unwrap();
}

#[test]
fn any_nan_stands_for_a_nan_but_zeros_keep_their_signs() {
    let nan = shader(BODIES, &MOVE.replace("1.0f", "f32(0x7fc00000)"));
    check(&Mine, &nan, "0x7fc00000", "0xffc00001").unwrap();
    check(&Mine, &nan, "0x7fc00000", "0x7f800000").unwrap_err();
    check(&Mine, &nan.replace("f32(0x7fc00000)", "0.0f"), "0.0f", "-0.0f").unwrap_err();
}

#[test]
fn two_bindings_may_be_one_buffer() {
    let globals = "global @a: u32 storage binding(0, 0)\nglobal @b: u32 storage binding(0, 1)";
    let text = shader(globals, "store @a, 1u\nstore @b, 2u");
    check(&Mine, &text, "store @a, 1u\nstore @b, 2u", "store @b, 2u\nstore @a, 1u").unwrap_err();
}

#[test]
fn an_override_is_not_its_default() {
    let text =
        shader("override @n: u32 = 9u\nglobal @a: u32 storage binding(0, 0)", "store @a, @n");
    check(&Mine, &text, "@a, @n", "@a, 9u").unwrap_err();
}

#[test]
fn the_result_of_a_vertex_shader_is_compared() {
    let text = "func @main(%at: vec4<f32> location(0)) -> vec4<f32> builtin(position) vertex {
        %moved: vec4<f32> = swizzle.xyzw %at\n return %moved\n}";
    let error = check(&Mine, text, "xyzw", "xywz").unwrap_err();
    assert!(error.message.contains("scalar 2 of its result"), "{error}");
}

#[test]
fn a_stencil_may_not_read_past_its_halo() {
    let text = "func @copy(%a: field<f64, ijk, read> noalias, %b: field<f64, ijk> noalias) kernel {
        computation.parallel {\n interval.start.end 0, 0 {\n stage 0, 0, 0, 0 {
          %unused: f64 = field_load %a, -1, 0, 0
          %x: f64 = field_load %a, 0, 0, 0
          field_store %b, 0, 0, 0, %x
        }\n}\n}\n return\n}";
    assert!(
        check(&Mine, text, "-1, 0", "-2, 0").unwrap_err().message.contains("outside the field")
    );
    assert!(
        check(&Mine, text, "%x\n", "%unused\n")
            .unwrap_err()
            .message
            .contains("element `b[0, 0, 0]`")
    );
}

#[test]
fn fields_are_not_made_one_where_a_stage_would_then_race() {
    let text = "func @shift(%a: field<f64, ijk, read>, %b: field<f64, ijk>) kernel {
        computation.backward {\n interval.start.end 0, 0 {\n stage 0, 0, 0, 0 {
          %x: f64 = field_load %a, 0, -1, 0
          field_store %b, 0, 0, 0, %x
        }\n}\n}\n return\n}";
    let buffers = |text: &str| started(text).runs().map(|(call, _)| call.memories.len()).min();
    assert_eq!(buffers(text), Some(2));
    assert_eq!(buffers(&text.replace("-1", "0")), Some(1));
}

#[test]
fn a_loop_marked_parallel_must_be() {
    let text = "func @last(%out: ptr<storage, i64>) kernel {
        for 0, 4 (%i: i64) {\n store %out, %i\n}\n return\n}";
    check(&Mine, text, "for 0", "for.parallel 0").unwrap_err();
}

#[test]
fn what_cannot_run_is_never_counted_as_checked() {
    let counts = "global @counts: binding_array<u32, 2> storage binding(0, 0)";
    let endless = "loop {\n continue\n}";
    for (text, code) in [
        (shader(counts, "%first: ptr<storage, u32> = access @counts, 0u"), "not-interpreted"),
        (shader("", endless), "out-of-fuel"),
    ] {
        let entry = report(&text);
        assert!(!entry.is_checked());
        assert_eq!(entry.diagnostic().code, "not-verified");
        assert_eq!(entry.obstacle.unwrap().code, code);
    }
    assert!(report(&shader(counts, "keep @counts")).is_checked());
}

#[test]
fn an_index_that_is_always_out_of_bounds_is_held_in_and_reported() {
    let entry = report(&shader(BODIES, &MOVE.replace("2u", "1000000u")));
    assert!(entry.is_checked() && entry.restricted);
}
