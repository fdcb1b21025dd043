//! Bad text gets a message that names the cause, at the right place.

/// `«` and `»` mark the place that the error must have.
#[track_caller]
fn assert_error(marked: &str, expected: &str) {
    let text = marked.replace(['«', '»'], "");
    let place = marked.split(['«', '»']).nth(1).unwrap();
    let error = ir_text::parse(&text).expect_err(marked);
    let said = format!("{}: {}", error.code, error.message);
    assert!(said.contains(expected), "expected `{expected}`, got `{said}`");
    let range = error.span.range().unwrap();
    assert_eq!((range.start, &text[range]), (marked.find('«').unwrap(), place), "{said}");
}

#[test]
fn a_later_version_is_refused_before_its_syntax_is() {
    assert_error(
        "// new\n«rir 99»\n# whatever § comes",
        "format-version: this file has format version 99",
    );
}

#[test]
fn syntax_errors() {
    assert_error("global @g: u32 private «#»", "unexpected character '#'");
    assert_error("global «@»\"open: u32 private", "does not end");
    assert_error("global «@\"a\\q\"»: u32 private", "unknown escape");
    assert_error("global @g: «vec5»<f32> private", "`vec5` is not a type");
    assert_error("global @g: u8 private = «256u8»", "a number that fits its type");
    assert_error("global @g: f32 private = «1e39f»", "a number that fits its type");
    assert_error("global @g: u32 «nowhere»", "expected an address space");
    assert_error("func @f() {\n  «frobnicate»\n}", "`frobnicate` is not an operation");
    assert_error("func @f() {\n  «swizzle.q»\n}", "the suffixes that `swizzle` takes");
    assert_error("func @f() {\n  return«»\n", "found the end of the file");
    assert_error("func @f() «compute(1, 1)» { return }", "three sizes");
    assert_error("struct $S size(8) align(4) {\n  «a: u32»\n}", "every member's offset");
}

#[test]
fn names_are_defined_once_and_first() {
    assert_error("func @f() {\n  return «%x»\n}", "undefined-name");
    assert_error("global @g: «$S» private", "undefined-name");
    assert_error("func @f(%x: u32, «%x»: u32) { return }", "defined-twice");
    assert_error("global @g: u32 private\nglobal «@g»: u32 private", "defined-twice");
}

#[test]
fn impossible_types() {
    assert_error("global @g: «array<vec3<f32>, 64, stride 8>» private", "stride-too-small");
    assert_error("global @g: «mat2x2<f32, stride 4>» private", "stride-too-small");
    assert_error("global @g: «array<f64, 4000000000>» private", "size-overflow");
    assert_error("global @g: «array<u32, 0>» private", "at least one element");
    assert_error("global @g: «array<array<u32>, 2>» private", "a size that is known");
    assert_error("global @g: «atomic<u8>» workgroup", "there is no atomic u8");
    assert_error("global @g: «texture<d2, f64>» handle", "there is no texture of f64");
    assert_error("global @g: «texture<d3, f32, arrayed>» handle", "cannot have layers");
    assert_error("global @g: «texture<cube, f32, multisampled>» handle", "cannot be multisampled");
    assert_error("«struct $S» { }", "at least one member");
    assert_error("«struct $S» { a: array<u32>, b: u32 }", "only the last");
    assert_error("«struct $S size(8) align(3)» { a: u32 offset(0) }", "not a power of two");
    assert_error("«struct $S size(2) align(4)» { a: u32 offset(0) }", "size-too-small");
    assert_error(
        "«struct $S size(8) align(4)» { a: u32 offset(0), b: u32 offset(2) }",
        "members-overlap",
    );
    assert_error("global @g: vec2<u32> private = vec2<u32>«(1u, 2i»)", "bad-constant");
}

#[test]
fn deep_types_are_refused() {
    let text =
        format!("global @g: {}u32{} private", "array<".repeat(100_000), ", 1>".repeat(100_000));
    assert_eq!(ir_text::parse(&text).unwrap_err().code, "too-deep");
}
