//! Bad input names its file and its cause, and costs the user nothing.

use crate::{Desk, SHADER};

#[test]
fn each_fault_is_named_and_the_old_output_stays() {
    let desk = Desk::new();
    let spirv = desk.run("compile a.wgsl --emit spv").bytes();
    let noise: Vec<u8> =
        (1..4097u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let cases: [(&str, &[u8], &[&str]); 15] = [
        ("syntax.wgsl", b"fn f() {\n  let x = ;\n}", &["syntax.wgsl:2:", "expected"]),
        ("type.wgsl", b"fn f() {\n\n  let x: u32 = 1.5;\n}", &["type.wgsl:3:", "u32"]),
        (
            "huge.wgsl",
            b"var<private> a: array<array<vec4f, 65536>, 65536>;",
            &["huge.wgsl:1:", "limit"],
        ),
        (
            "syntax.frag",
            b"#version 450\nvoid main() {\n  float x = y;\n}",
            &["syntax.frag:3:", "y"],
        ),
        ("empty.spv", b"", &["empty"]),
        ("cut.spv", &spirv[..spirv.len() / 8 * 4], &["cut off"]),
        ("odd.spv", &spirv[..spirv.len() - 1], &["cut off"]),
        ("text.spv", SHADER.as_bytes(), &["is text"]),
        ("binary.wgsl", &spirv, &["SPIR-V binary"]),
        ("noise.wgsl", &noise, &["not text"]),
        ("noise.spv", &noise, &["magic number"]),
        ("cut-utf16.wgsl", b"\xff\xfef\0n", &["not of the file's encoding"]),
        ("later.rir", b"rir 99\n", &["later.rir:1:", "format version 99"]),
        (
            "huge.rir",
            b"rir 1\nglobal @a: array<f64, 4000000000> private",
            &["huge.rir:2:", "overflows"],
        ),
        ("type.rir", b"func @f() -> u32 {\n  return true\n}", &["type.rir:2:", "(u32) is needed"]),
    ];
    desk.write("out.spv", "precious");
    for (name, contents, saying) in cases {
        desk.write(name, contents);
        desk.run(&format!("compile {name} -o out.spv")).assert_ends(1, &[&[name], saying].concat());
        assert_eq!(desk.read("out.spv"), b"precious");
    }
    desk.run("compile absent.wgsl -o out.spv").assert_ends(1, &["cannot read absent.wgsl"]);
    desk.run("compile a.wgsl -o absent/out.spv").assert_ends(1, &["cannot write absent/out.spv"]);
}

#[test]
fn a_fault_on_a_very_long_line_is_placed_but_not_shown() {
    let desk = Desk::new();
    desk.write("long.wgsl", format!("\nconst n = 1{} + ;", " + 1".repeat(500)));
    let ran = desk.run("compile long.wgsl");
    ran.assert_ends(1, &["long.wgsl:2:2015"]);
    assert!(ran.stderr.len() < 500, "{}", ran.stderr);
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Desk::new().command("passes").current_dir(".").stdout(writer).output().unwrap();
    crate::Ran::from(ran).assert_ends(0, &[]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported() {
    let desk = Desk::new();
    desk.run("compile a.wgsl --emit spv -o /dev/full").assert_ends(1, &["/dev/full", "No space"]);
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let ran = desk.command("compile a.wgsl").stdout(full).output().unwrap();
    crate::Ran::from(ran).assert_ends(1, &["standard output", "No space"]);
}

#[cfg(unix)]
#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let desk = Desk::new();
    desk.write("real.rir", "old");
    std::fs::set_permissions(desk.path("real.rir"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.rir", desk.path("link.rir")).unwrap();
    desk.run("compile a.wgsl -o link.rir").bytes();
    assert!(desk.path("link.rir").is_symlink() && desk.read("real.rir").starts_with(b"rir 2"));
    assert_eq!(desk.path("real.rir").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn every_error_of_a_stage_is_shown_with_its_line() {
    let desk = Desk::new();
    let bad = "  %x: u32 = neg 1.0f\n";
    let module = |count| {
        let lines: String = (0..count).map(|n| bad.replace('x', &format!("x{n}"))).collect();
        format!("func @f() {{\n{lines}  return\n}}")
    };
    desk.write("two.rir", module(2));
    desk.run("compile two.rir --emit rir").assert_ends(1, &["two.rir:2:", "two.rir:3:"]);
    desk.write("many.rir", module(150));
    desk.run("compile many.rir --emit rir").assert_ends(1, &["many.rir:101:", "... and 50 more"]);
}
