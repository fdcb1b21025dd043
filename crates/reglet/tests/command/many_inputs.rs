//! Many inputs in one call, into a folder.

use crate::{Desk, SHADER};

fn files(desk: &Desk) -> Vec<String> {
    let entries = std::fs::read_dir(desk.path("out")).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn each_input_gives_the_file_that_it_would_alone() {
    let desk = Desk::new();
    desk.write("sky.vert", "#version 450\nvoid main() { gl_Position = vec4(1); }");
    desk.write("sky.frag", "#version 450\nvoid main() {}");
    desk.write("sea.frag.spv", desk.run("compile sky.frag --emit spv").bytes());
    for jobs in ["", "-j 1", "-j 7"] {
        let call = "compile a.wgsl sky.vert sky.frag sea.frag.spv --out-dir out --emit msl";
        let json = desk.run(&format!("{call} --reflect - {jobs}")).bytes();
        let names = ["a.metal", "sea.frag.metal", "sky.frag.metal", "sky.vert.metal"];
        assert_eq!(files(&desk), names);
        assert_eq!(desk.read("out/a.metal"), desk.run("compile a.wgsl --emit msl").bytes());
        let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
        let stages = names.map(|name| json[name]["entry_points"][0]["stage"].as_str().unwrap());
        assert_eq!(stages, ["compute", "fragment", "fragment", "vertex"]);
        std::fs::remove_dir_all(desk.path("out")).unwrap();
    }
}

#[test]
fn a_failure_stops_no_other_input_and_messages_keep_their_order() {
    let desk = Desk::new();
    desk.write("bad.wgsl", "fn (");
    desk.write("z.wgsl", SHADER);
    let ran = desk.run("compile a.wgsl bad.wgsl missing.wgsl z.wgsl --out-dir out --emit spv --verify --reflect r.json");
    let said =
        ["a.wgsl", "bad.wgsl:1", "cannot read missing.wgsl", "z.wgsl", "2 of 4 inputs failed"];
    ran.assert_ends(1, &said);
    assert!(said.map(|words| ran.stderr.find(words)).is_sorted(), "{}", ran.stderr);
    assert_eq!(files(&desk), ["a.spv", "z.spv"]);
    assert!(!desk.path("r.json").exists());
}

#[test]
fn nothing_is_written_if_anything_would_be_overwritten() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("out")).unwrap();
    desk.write("out/a.wgsl", SHADER);
    desk.write("b.wgsl", SHADER);
    for (call, what) in [
        ("b.wgsl a.wgsl out/a.wgsl --emit spv", "another output"),
        ("b.wgsl b.wgsl --emit spv", "another output"),
        ("b.wgsl out/a.wgsl --emit wgsl", "an input"),
        ("a.wgsl b.wgsl --emit spv --reflect out/b.spv", "another output"),
        ("a.wgsl b.wgsl --emit spv --reflect b.wgsl", "an input"),
    ] {
        desk.run(&format!("compile {call} --out-dir out"))
            .assert_ends(1, &["would overwrite", what]);
        assert_eq!(files(&desk), ["a.wgsl"]);
    }
}

#[test]
fn a_wrong_call_is_refused() {
    for (call, word) in [
        ("a.wgsl b.wgsl", "--out-dir"),
        ("a.wgsl b.wgsl -o a.spv", "--output"),
        ("a.wgsl --out-dir out", "--emit"),
        ("a.wgsl --out-dir out --emit spv -o a.spv", "--output"),
        ("a.wgsl - --out-dir out --emit spv", "needs a file name"),
        ("a.wgsl --out-dir out --emit spv -j 0", "--jobs"),
    ] {
        Desk::new().run(&format!("compile {call}")).assert_ends(2, &[word]);
    }
}
