//! What the IR of a shader looks like, and what is reported beside the first error.

use ir_core::Module;
use read_wgsl::Options;

fn module(source: &str) -> Module {
    let module = read_wgsl::read(source, &Options::default()).unwrap().module;
    ir_validate::validate(&module).unwrap();
    module
}

/// The offsets of a struct's members, then its size.
fn layout(module: &Module, name: &str) -> Vec<u32> {
    let mut structs = module.types.iter().filter_map(|ty| module.types.as_struct(ty));
    let data = structs.find(|data| data.name.as_deref() == Some(name)).unwrap();
    data.members.iter().map(|member| member.offset).chain([data.size]).collect()
}

/// Each message, with the text that it points at.
fn reported(source: &str) -> Vec<(String, &str)> {
    let error = read_wgsl::read(source, &Options::default().strict(true)).unwrap_err();
    error.all().map(|it| (it.message.clone(), &source[it.span.range().unwrap()])).collect()
}

#[test]
fn align_moves_whatever_holds_its_struct() {
    let module = module(
        "struct Outer { a: u32, inner: Alias, b: u32, many: array<array<Middle, 2>, 3>, c: u32 }
         struct Middle { a: u32, inner: Inner }
         struct Inner { @align(WIDE * 4) a: u32 }
         alias Alias = Inner;
         const WIDE = 8;
         struct Tail { @size(max(4, WIDE)) a: u32, b: u32, rest: array<Inner> }",
    );
    assert_eq!(layout(&module, "Inner"), [0, 32]);
    assert_eq!(layout(&module, "Middle"), [0, 32, 64]);
    assert_eq!(layout(&module, "Outer"), [0, 32, 64, 96, 480, 512]);
    assert_eq!(layout(&module, "Tail"), [0, 8, 32, 64]);
}

#[test]
fn names_and_unused_resources_reach_the_ir() {
    let text = module(
        "const TAPS = array(1.0, 2.0);
         @group(0) @binding(0) var unused: sampler;
         fn f(i: u32) -> f32 { _ = unused; let tap = TAPS[i]; var sum = tap; return sum; }",
    )
    .to_string();
    for line in
        ["keep @unused", "%tap: f32 = access @TAPS, %i", "%sum: ptr<function, f32> = var %tap"]
    {
        assert!(text.contains(line), "no `{line}` in\n{text}");
    }
}

#[test]
fn independent_errors_are_all_reported_and_their_consequences_are_not() {
    let source = "fn f() { let a: u32 = 1.5; let b = a + broken; missing(); }
                  const broken = 1 / 0;
                  fn g() { f(1); }";
    let places: Vec<&str> = reported(source).iter().map(|(_, place)| *place).collect();
    assert_eq!(places, ["1.5", "missing", "1 / 0", "f(1)"]);
}

#[test]
fn a_uniformity_error_tells_its_chain() {
    let source = "var<private> own: u32;
                  fn wait() { workgroupBarrier(); }
                  fn f() { var n = 0u; n = own; if n > 1 { wait(); } }";
    let expected = [
        ("`workgroupBarrier` must only be called from uniform control flow", "workgroupBarrier()"),
        ("so `wait` needs the control flow at this call to be uniform", "wait()"),
        ("the control flow depends on this value", "n > 1"),
        ("that depends on a variable that is set here", "n = own;"),
        ("`own` is writable `private` memory, so it may differ between invocations", "own"),
    ];
    assert_eq!(reported(source), expected.map(|(message, place)| (message.to_owned(), place)));
}

#[test]
fn help_names_the_candidates() {
    let help = |source| read_wgsl::read(source, &Options::default()).unwrap_err().help.unwrap();
    assert_eq!(
        help("const a = mix(1i, 2i, 3i);"),
        "it may be `mix(T, T, T)` or `mix(vecN<T>, vecN<T>, T)` or \
         `mix(vecN<T>, vecN<T>, vecN<T>)`, where `T` is a float"
    );
    assert_eq!(help("const radius = 1; const b = raduis;"), "did you mean `radius`?");
}

#[test]
fn shared_constants_and_long_chains_stay_cheap_on_a_small_stack() {
    let chain = |count, link: fn(usize) -> String| (0..count).map(link).collect::<String>();
    let sources = [
        chain(20_000, |n| format!("const c{n} = c{} + 1;", n + 1)) + "const c20000 = 0;",
        chain(26, |n| format!("const c{} = array(c{n}, c{n});", n + 1))
            + "const c0 = 1; var<private> v = c26;",
        chain(120, |n| format!("const c{} = array(c{n});", n + 1))
            + "const c0 = 1; var<private> v = c120;",
        format!("fn f(x: i32) {{ _ = x{}; }}", " + x".repeat(16_000)),
        format!("fn f(x: bool) {{ {} {{ workgroupBarrier(); }} }}", "if x {} else ".repeat(990)),
    ];
    let read_all =
        move || sources.map(|source| read_wgsl::read(&source, &Options::default()).err());
    let errors =
        std::thread::Builder::new().stack_size(512 << 10).spawn(read_all).unwrap().join().unwrap();
    assert_eq!(errors, [const { None }; 5]);
}

#[test]
fn comments_and_long_tables_do_not_count_against_the_limits() {
    let noise = "{ ( if - ".repeat(20_000);
    let table = "-1.5e-3 * -2 * -2 * -2 * -2 * -2, ".repeat(2_000);
    let module =
        module(&format!("/* /* {noise} */ */ // {noise}\u{2028}var<private> t = array({table});"));
    assert_eq!(module.globals.len(), 1);
}
