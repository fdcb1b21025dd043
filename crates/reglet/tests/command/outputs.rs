//! An output takes the place of nothing that the user still needs.

use crate::{Desk, SHADER};

#[test]
fn neither_the_input_nor_another_output_is_overwritten() {
    let desk = Desk::new();
    std::fs::hard_link(desk.path("a.wgsl"), desk.path("twin.wgsl")).unwrap();
    for call in [
        "compile a.wgsl -o ./a.wgsl",
        "compile a.wgsl -o twin.wgsl",
        "compile a.wgsl -o a.spv --plan a.wgsl",
        "run a.wgsl --entry other --save bodies=a.wgsl",
    ] {
        desk.run(call).assert_ends(1, &["would overwrite the input"]);
    }
    let mut redirected = desk.command("compile - -o a.wgsl");
    redirected.stdin(std::fs::File::open(desk.path("a.wgsl")).unwrap());
    crate::Ran::from(redirected.output().unwrap()).assert_ends(1, &["would overwrite the input"]);
    assert_eq!(desk.read("a.wgsl"), SHADER.as_bytes());

    desk.run("compile a.wgsl -o a.spv --plan ./a.spv").assert_ends(1, &["another output"]);
    assert!(!desk.path("a.spv").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_descriptor_is_written_through() {
    use std::io::Write;
    let desk = Desk::new();
    let wgsl = desk.run("compile a.wgsl --emit wgsl").text();
    let mut log = std::fs::File::create(desk.path("log")).unwrap();
    writeln!(log, "first").unwrap();
    let mut command = desk.command("compile a.wgsl --emit wgsl -o /dev/stdout");
    assert!(command.stdout(log.try_clone().unwrap()).status().unwrap().success());
    writeln!(log, "last").unwrap();
    assert_eq!(String::from_utf8(desk.read("log")).unwrap(), format!("first\n{wgsl}last\n"));
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_followed_and_a_loop_of_links_refused() {
    use std::os::unix::fs::symlink;
    let desk = Desk::new();
    symlink("real.rir", desk.path("link.rir")).unwrap();
    desk.run("compile a.wgsl -o link.rir").bytes();
    assert!(desk.path("link.rir").is_symlink() && desk.read("real.rir").starts_with(b"rir"));
    symlink("loop.rir", desk.path("loop.rir")).unwrap();
    desk.run("compile a.wgsl -o loop.rir").assert_ends(1, &["cannot write loop.rir"]);
}

#[test]
fn verify_fails_if_it_ran_nothing() {
    let desk = Desk::new();
    desk.run("compile a.wgsl --verify --fuel 1 -o a.spv").assert_ends(1, &["could run no entry"]);
    assert!(!desk.path("a.spv").exists());
}
