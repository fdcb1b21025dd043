//! Files as people save them give what a clean one gives.

use crate::{Desk, SHADER};

const GLSL: &str =
    "#version 450\n// café\n#define TWICE(x) \\\n  (x + x)\nlayout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint n; };\nvoid main() { n = TWICE(n); }\n";

fn variants(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    vec![
        ("a byte order mark", format!("\u{feff}{text}").into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("no last line end", text.trim_end().into()),
        ("UTF-16 LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16 BE", utf16(&marked, u16::to_be_bytes)),
    ]
}

#[test]
fn encodings_line_ends_and_file_names() {
    let desk = Desk::new();
    let rir = desk.run("compile a.wgsl -O0").text();
    for (extension, text) in [("wgsl", SHADER), ("comp", GLSL), ("rir", &rir)] {
        desk.write(&format!("clean.{extension}"), text);
        let clean = desk.run(&format!("compile clean.{extension} --emit wgsl")).text();
        let extension = extension.to_uppercase();
        for (what, bytes) in variants(text) {
            desk.write(&format!("mön shader.{extension}"), bytes);
            assert_eq!(
                desk.run(&format!("compile mön~shader.{extension} --emit wgsl")).text(),
                clean,
                "{extension} with {what}"
            );
        }
    }
}

#[test]
fn no_byte_of_an_older_encoding_ends_a_comment() {
    let desk = Desk::new();
    let clean = desk.run("compile a.wgsl").text();
    let comment: Vec<u8> =
        b"// ".iter().copied().chain(0x80..=0xff).chain(*b" no code\n").collect();
    let (_, code) = SHADER.split_once('\n').unwrap();
    let plain = [&comment[..], b"/* /* \xe9 */ \xe9 */", code.as_bytes()].concat();
    for bytes in [["\u{feff}".as_bytes(), &plain].concat(), plain] {
        assert_eq!(desk.pipe("compile -", &bytes).text(), clean);
    }
}

#[test]
fn a_stray_byte_outside_a_comment_is_refused_at_its_place() {
    let desk = Desk::new();
    let latin = |text: &str| text.chars().map(|c| u8::try_from(c).unwrap()).collect::<Vec<_>>();
    for (name, text, place) in [
        ("b.wgsl", SHADER, "b.wgsl:2:39"),
        ("b.comp", "#version 450 // é\nvoid é() {}", "b.comp:2:6"),
        ("b.rir", "// é\nfunc @\"a//é\"() {\n return\n}", "b.rir:2:11"),
    ] {
        desk.write(name, latin(text));
        desk.run(&format!("compile {name}")).assert_ends(1, &[place, "save the file as UTF-8"]);
    }
    desk.write("b.wgsl", SHADER.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    desk.run("compile b.wgsl").assert_ends(1, &["byte order mark"]);
}

#[test]
fn big_endian_spirv() {
    let desk = Desk::new();
    let little = desk.run("compile a.wgsl --emit spv -g").bytes();
    desk.write(
        "big.spv",
        little.chunks(4).flat_map(|word| word.iter().rev().copied()).collect::<Vec<_>>(),
    );
    desk.write("little.spv", little);
    assert_eq!(desk.run("compile big.spv").text(), desk.run("compile little.spv").text());
}
