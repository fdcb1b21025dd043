//! What the verifier sees of textures.

use ir_core::{Changed, Diagnostic, Module, Pass, PassContext, Target};
use ir_verify::{Options, Verifier};

/// Each test makes this pass's result by hand.
struct ByHand;

impl Pass for ByHand {
    fn name(&self) -> &'static str {
        "by-hand"
    }

    fn summary(&self) -> &'static str {
        "nothing"
    }

    fn run(&self, _: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        Ok(Changed::No)
    }
}

const GLOBALS: &str = "
    global @image: texture<d2, f32, arrayed> handle binding(0, 0)
    global @other: texture<d2, f32, arrayed> handle binding(0, 1)
    global @linear: sampler handle binding(0, 2)
    global @nearest: sampler handle binding(0, 3)
    global @shadow: texture<d2, depth> handle binding(0, 4)
    global @less: sampler<comparison> handle binding(0, 5)
    global @canvas: texture<d2, rgba32float, read_write> handle binding(0, 6)
    global @counts: texture<d2, r32uint, atomic> handle binding(0, 7)
    global @images: binding_array<texture<d2, f32>, 4> handle binding(1, 0)";

/// A fragment shader whose body defines `%out`.
fn shader(header: &str, body: &str) -> String {
    format!(
        "{header}{GLOBALS}
         func @main(%at: vec2<f32> location(0)) -> vec4<f32> location(0) fragment {{
           keep @image\n keep @other\n keep @linear\n keep @nearest\n keep @canvas\n keep @counts
           {body}
           return %out
         }}"
    )
}

/// What is said of a pass that replaces some pieces of text.
fn verdict(text: &str, edits: &[(&str, &str)]) -> Result<(), String> {
    let mut verifier = Verifier::new(Options::default());
    verifier.set_baseline(&ir_text::parse(text).unwrap());
    let edited = edits.iter().fold(text.to_owned(), |text, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    });
    let checked = verifier.check(&ByHand, Target::Rir, &ir_text::parse(&edited).unwrap());
    checked.map_err(|error| error.message)?;
    assert!(verifier.report().all(|entry| entry.trials == 4));
    Ok(())
}

fn assert_caught(body: &str, edits: &[(&str, &str)], message: &str) {
    assert_eq!(verdict(&shader("", body), &[]), Ok(()));
    for &edit in edits {
        let said = verdict(&shader("", body), &[edit]).expect_err(edit.1);
        assert!(said.contains(message), "{said}");
    }
}

#[test]
fn every_operand_of_a_sample_shows() {
    let body = "%out: vec4<f32> = texture_sample.level.offset @image, @linear, %at, 1u, 2.0f, vec2<i32>(3i, 4i)";
    let edits = [
        ("offset @image", "offset @other"),
        (", @linear", ", @nearest"),
        (", %at", ", vec2<f32>()"),
        ("1u, 2.0f", "0u, 2.0f"),
        ("2.0f", "2.5f"),
        ("3i, 4i", "4i, 3i"),
        (".level", ".bias"),
    ];
    assert_caught(body, &edits, "of its result was");
    let body = "%out: vec4<f32> = texture_sample.zero.gather.x.compare @shadow, @less, %at, 0.5f";
    assert_caught(body, &[("0.5f", "0.25f")], "of its result was");
    let body = "%out: vec4<f32> = texture_sample.zero.gather.x @image, @linear, %at, 0u";
    assert_caught(body, &[("gather.x", "gather.y"), (".gather.x", "")], "of its result was");
}

#[test]
fn every_operand_of_a_load_shows() {
    let body = "%out: vec4<f32> = texture_load @image, vec2<i32>(1i, 2i), 0u, 0i";
    let edits = [("1i, 2i", "2i, 1i"), ("0u", "1u"), (", 0i", ", 1i"), ("d @image", "d @other")];
    assert_caught(body, &edits, "of its result was");
    let body = "%one: texture<d2, f32> = access @images, 1u
                %out: vec4<f32> = texture_load %one, vec2<i32>(), 0i";
    assert_caught(body, &[("1u", "2u")], "of its result was");
}

#[test]
fn stores_and_atomics_are_compared() {
    let body = "texture_store @canvas, vec2<i32>(1i, 2i), vec4<f32>(1.0f, 2.0f, 3.0f, 4.0f)
                texture_atomic.add @counts, vec2<i32>(), 70u
                %out: vec4<f32> = construct %at, %at";
    assert_caught(
        body,
        &[("3.0f", "5.0f")],
        "[1, 2, 0] in layer 0 of texture `0:6` has a channel 2",
    );
    assert_caught(body, &[("1i, 2i", "1i, 3i"), ("texture_store", "//")], "is no longer written");
    assert_caught(body, &[(".add", ".sub"), ("70u", "71u")], "`0:7` has a channel 0");
}

#[test]
fn an_atomic_gives_the_old_texel() {
    let body = "texture_atomic.exchange @counts, vec2<i32>(), 70u
                %old: u32 = texture_atomic_fetch.add @counts, vec2<i32>(), 1u
                %lane: f32 = convert %old
                %out: vec4<f32> = construct %lane";
    assert_eq!(verdict(&shader("", body), &[("convert %old", "convert 70u")]), Ok(()));
    assert_caught(body, &[("convert %old", "convert 71u")], "of its result was");
}

#[test]
fn a_load_sees_a_store() {
    let body = "%texel: vec4<f32> = construct %at, %at
                texture_store @canvas, vec2<i32>(), %texel
                %out: vec4<f32> = texture_load @canvas, vec2<i32>()";
    assert_eq!(verdict(&shader("", body), &[("return %out", "return %texel")]), Ok(()));
}

#[test]
fn a_helper_stores_nothing() {
    let body = "%out: vec4<f32> = construct %at, %at
                discard
                texture_store @canvas, vec2<i32>(), %out";
    assert_eq!(verdict(&shader("demotes", body), &[("texture_store", "//")]), Ok(()));
}

#[test]
fn equal_samples_may_be_spelled_otherwise() {
    let text = shader("", "%out: vec4<f32> = texture_sample.zero @image, @linear, %at, 1u");
    assert_eq!(verdict(&text, &[(".zero", ".level"), ("%at, 1u", "%at, 1i, 0.0f")]), Ok(()));
    assert_eq!(verdict(&text, &[("binding(0, 2)", "binding(0, 9)")]), Ok(()));
}

#[test]
fn a_promised_clamp_must_be_written_out() {
    let body = "%out: vec4<f32> = texture_sample.bias @image, @linear, %at, 0u, -20.0f";
    let text = shader("clamps_bias", body);
    assert!(verdict(&text, &[("clamps_bias", "")]).is_err());
    assert_eq!(verdict(&text, &[("clamps_bias", ""), ("-20", "-16")]), Ok(()));

    let body = "%out: vec4<f32> = texture_load @image, vec2<i32>(99i, 0i), 0u, 0i";
    for policy in ["bounds restrict", "bounds zero"] {
        assert!(verdict(&shader(policy, body), &[(policy, "")]).is_err());
    }
}
