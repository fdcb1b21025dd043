//! The spellings that the command promises.

use crate::{Desk, SHADER};

#[test]
fn the_output_format_comes_from_emit_else_the_extension_else_is_rir() {
    let desk = Desk::new();
    assert!(desk.run("compile a.wgsl").text().starts_with("rir 2\n"));
    for (name, start) in [
        ("o.spv", &b"\x03\x02\x23\x07"[..]),
        ("o.RIR", b"rir 2"),
        ("o.metal", b"// language: metal"),
        ("o.glsl", b"#version"),
    ] {
        desk.run(&format!("compile a.wgsl --entry main -o {name}")).bytes();
        assert!(desk.read(name).starts_with(start), "{name}");
    }
    desk.run("compile a.wgsl --emit wgsl -o o.spv").bytes();
    assert!(desk.read("o.spv").starts_with(b"struct Body"));
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let desk = Desk::new();
    let spirv = desk.run("compile a.wgsl --emit spv").bytes();
    assert_eq!(desk.pipe("compile - --emit spv -o -", SHADER.as_bytes()).bytes(), spirv);
    let rir = desk.pipe("compile -", &spirv).text();
    assert_eq!(desk.pipe("compile - -O0", rir.as_bytes()).text(), rir);
    let without_version = rir.split_once('\n').unwrap().1;
    assert_eq!(desk.pipe("compile - -O0", without_version.as_bytes()).text(), rir);
    let glsl = b"/* A licence. */\n#version 450\nlayout(local_size_x = 3) in;\nvoid main() {}\n";
    desk.pipe("compile -", glsl).assert_ends(2, &["--from"]);
    assert!(desk.pipe("compile - --from comp", glsl).text().contains("compute(3, 1, 1)"));
}

#[test]
fn entry_keeps_one_entry_point() {
    let desk = Desk::new();
    let count = |line| desk.run(line).text().matches(" compute(").count();
    assert_eq!((count("compile a.wgsl"), count("compile a.wgsl --entry other")), (2, 1));
    desk.run("compile a.wgsl --entry mian").assert_ends(1, &["a.wgsl", "`mian`", "main, other"]);
}

#[test]
fn passes_runs_exactly_those_named() {
    let ran = Desk::new().run(
        "compile a.wgsl --passes preserve-padding,fold --print-after-all --stats --time-passes",
    );
    ran.assert_ends(
        0,
        &["// after preserve-padding\nrir 2", "// after fold", "instructions", " ms"],
    );
    assert_eq!(ran.stderr.matches("// after ").count(), 2);
    assert!(ran.text().contains("func @store_Body(%to: ptr<storage, $Body>"));
}

#[test]
fn passes_are_listed_name_first() {
    let listed = Desk::new().run("passes").text();
    let names: Vec<&str> = listed.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, reglet::passes().iter().map(|pass| pass.name()).collect::<Vec<_>>());
    assert!(names.contains(&"preserve-padding"));
}

#[test]
fn help_version_and_completions() {
    let desk = Desk::new();
    assert_eq!(desk.run("--version").text(), format!("reglet {}\n", env!("CARGO_PKG_VERSION")));
    assert!(desk.run("compile --help").text().contains("--bounds"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(desk.run(&format!("completions {shell}")).text().contains("print-after-all"));
    }
}

#[test]
fn a_wrong_call_ends_with_2() {
    let desk = Desk::new();
    desk.write("a.txt", SHADER);
    desk.run("").assert_ends(2, &["Usage"]);
    desk.run("compile").assert_ends(2, &["<INPUT>"]);
    desk.run("compile a.wgsl -O3").assert_ends(2, &["'3'"]);
    desk.run("compile a.wgsl --emit exe").assert_ends(2, &["'exe'"]);
    desk.run("compile a.wgsl -o a.exe").assert_ends(2, &["a.exe", "--emit"]);
    desk.run("compile a.txt").assert_ends(2, &["a.txt", "--from"]);
    desk.run("compile a.wgsl --passes fold,polish").assert_ends(2, &["`polish`"]);
    desk.run("compile a.wgsl --override n").assert_ends(2, &["NAME=VALUE"]);
}

#[test]
fn a_wide_override_is_never_rounded() {
    let compile = |value: u64| {
        Desk::new().pipe(&format!("compile - --override n={value}"), b"override @n: u64")
    };
    assert!(compile((1 << 53) - 1).text().contains("= 9007199254740991u64"));
    compile((1 << 53) + 1).assert_ends(1, &["`n` has type u64, and cannot be"]);
}

#[test]
fn an_override_that_spirv_cannot_keep_is_refused_unless_given() {
    let shader = b"override size = 4u;
        @compute @workgroup_size(size) fn a() {}
        @compute @workgroup_size(2) fn b() {}";
    let desk = Desk::new();
    desk.pipe("compile - --emit spv", shader).assert_ends(1, &["error[fixed-override]", "`size`"]);
    for quiet in ["--emit spv --override size=8", "--emit spv --entry a", "--emit wgsl"] {
        assert_eq!(desk.pipe(&format!("compile - {quiet}"), shader).stderr, "");
    }
}
