//! `#include`, `-I` and `-D`.

use crate::Desk;

const MAIN: &str = "#version 450\n#include \"size.h\"\nvoid main() {}\n";

fn desk_with(files: &[(&str, &[u8])]) -> Desk {
    let desk = Desk::new();
    for (name, contents) in files {
        std::fs::create_dir_all(desk.path(name).parent().unwrap()).unwrap();
        desk.write(name, contents);
    }
    desk
}

#[test]
fn headers_are_found_beside_their_includers_and_then_in_the_folders_given() {
    let desk = desk_with(&[
        ("src/a.comp", b"#version 450\n#include \"lib\\size.h\"\nvoid main() {}"),
        (
            "src/lib/size.h",
            b"\xef\xbb\xbf#include \"x.h\" // caf\xe9\r\n#include \"y.h\"\r\n#include <x.h>\r\n\
              layout(local_size_x = X, \\\r\n local_size_y = Y, local_size_z = Z * ON) in;",
        ),
        ("src/lib/x.h", b"#define X 2"),
        ("src/x.h", b"#error further out"),
        ("src/y.h", b"#define Y 3"),
        ("first/y.h", b"#error further out"),
        ("first/x.h", b"#define Z TWICE(4)"),
        ("second/x.h", b"#error in a later folder"),
    ]);
    let ran = desk.run("compile src/a.comp -I first -Isecond -D TWICE(n)=n+n -DON");
    assert_eq!(ran.stderr, "");
    assert!(ran.text().contains("compute(2, 3, 8)"));
    desk.run("compile src/a.comp").assert_ends(1, &["cannot find `x.h`", "size.h:3:10", "-I"]);
}

#[test]
fn a_fault_shows_the_file_that_it_is_in() {
    let header =
        "layout(binding = 0) buffer B { uint n; };\nvoid f() {\n  n = uint(TYPE(n) / 3);\n}";
    let main = MAIN.replace("{}", "{ f(); }");
    let desk = desk_with(&[("a.comp", main.as_bytes()), ("size.h", header.as_bytes())]);
    for (flags, saying) in [
        ("-DTYPE=unknown", ["`unknown`", "size.h:3:12"]),
        ("-DTYPE=double --emit msl", ["f64", "size.h:3:"]),
        ("-D1", ["the name of a macro", "<command line>:1:9"]),
    ] {
        let ran = desk.run(&format!("compile a.comp {flags}"));
        ran.assert_ends(1, &saying);
        assert_eq!(ran.stdout, b"");
    }
}

#[test]
fn an_included_file_is_not_overwritten() {
    let desk = desk_with(&[
        ("a.comp", MAIN.as_bytes()),
        ("size.h", b"#include \"b.comp.glsl\""),
        ("b.comp.glsl", b"// kept"),
        ("b.comp", b"void main() {}"),
    ]);
    for call in [
        "compile a.comp -o b.comp.glsl",
        "compile a.comp --reflect size.h --emit spv",
        "compile b.comp a.comp --out-dir . --emit glsl",
    ] {
        desk.run(call).assert_ends(1, &["would overwrite an input"]);
    }
    assert_eq!(desk.read("b.comp.glsl"), b"// kept");
}

#[test]
fn a_shader_that_includes_itself_is_refused() {
    let desk = desk_with(&[("a.comp", b"#include \"./a.comp\"")]);
    desk.run("compile a.comp").assert_ends(1, &["a.comp:1:10", "includes itself"]);
}

#[test]
fn the_library_reads_no_file_unless_it_is_told_where() {
    let desk = desk_with(&[("size.h", b"")]);
    let text = MAIN.replace("size.h", &desk.path("size.h").to_string_lossy());
    let language = reglet::Language::Glsl(reglet::ir::Stage::Compute);
    let source = reglet::Source::new("a.comp", language, text.as_bytes()).unwrap();
    assert!(source.read().unwrap_err().message.contains("cannot find"));
    let mut preprocessor = reglet::Preprocessor::default();
    preprocessor.include_dirs.push(desk.path(""));
    let source = source.with_preprocessor(&preprocessor);
    source.read().unwrap();
    assert_eq!(source.included_files().collect::<Vec<_>>(), [desk.path("size.h")]);
}
