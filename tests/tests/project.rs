//! The docs and the manifests keep to what the project says of itself.

use std::path::{Path, PathBuf};
use std::process::Command;

use reglet::{OptLevel, Pipeline, Target};
use reglet_tests::filetest::check_round_trip;
use reglet_tests::tools::{files_under, repository_root};
use serde_json::Value;

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(repository_root().join(path)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    [
        vec![repository_root().join("README.md")],
        files_under(&repository_root().join("docs"), &["md"]),
    ]
    .concat()
}

#[test]
fn every_rir_example_is_valid() {
    let mut count = 0;
    for page in pages() {
        for block in
            read(&page).split("```rir\n").skip(1).filter_map(|rest| rest.split("```").next())
        {
            let module = ir_text::parse(block)
                .unwrap_or_else(|e| panic!("{}: {e}\n{block}", page.display()));
            check_round_trip(&module).unwrap_or_else(|e| panic!("{}: {e}", page.display()));
            count += 1;
        }
    }
    assert!(count >= 5, "only {count} examples were found");
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        // Code, between backticks, holds no links.
        let text: String = read(&page).split('`').step_by(2).collect();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{}: {target}", page.display());
        }
    }
}

#[test]
fn every_pass_has_file_tests_and_a_line_in_the_docs() {
    let page = read("docs/passes.md");
    for name in reglet::passes().iter().map(|pass| pass.name()) {
        assert!(page.contains(&format!("| `{name}` |")), "docs/passes.md lacks `{name}`");
        let tests = files_under(&repository_root().join("tests/filetests").join(name), &["rir"]);
        assert!(!tests.is_empty(), "tests/filetests/{name}/ holds no test");
    }
}

#[test]
fn every_step_of_a_standard_pipeline_can_be_named() {
    for &target in Target::ALL {
        for pass in Pipeline::standard(target, OptLevel::O2).passes() {
            assert!(reglet::find_pass(pass.name()).is_ok(), "{target}: `{}`", pass.name());
        }
    }
}

/// For each crate under `crates/`, all that it needs to build: what it may need, and for any platform.
fn dependencies() -> Vec<(String, Vec<String>)> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let of_package = |package: &Value| {
        let all = package["dependencies"].as_array().unwrap().iter();
        (name(package), all.filter(|needed| needed["kind"] != "dev").map(name).collect())
    };
    let mut crates: Vec<_> =
        metadata["packages"].as_array().unwrap().iter().map(of_package).collect();
    crates.retain(|(name, _)| repository_root().join("crates").join(name).exists());
    assert_eq!(crates.len(), repository_root().join("crates").read_dir().unwrap().count());
    crates
}

/// The layers are those in the table of `docs/architecture.md`.
#[test]
fn a_crate_depends_only_on_lower_layers() {
    let page = read("docs/architecture.md");
    let layer_of = |name: &str| {
        let row = page.lines().find(|row| row.contains(&format!("| `{name}` |")))?;
        row.split('|').nth(1)?.trim().parse::<u32>().ok()
    };
    for (name, needed) in dependencies() {
        let own = layer_of(&name).unwrap_or_else(|| panic!("the code map lacks `{name}`"));
        for dependency in needed {
            assert!(layer_of(&dependency) < Some(own), "{name} depends on {dependency}");
        }
    }
}

#[test]
fn only_the_bridge_and_the_facade_name_naga_and_only_the_facade_clap() {
    for (name, needed) in dependencies() {
        let needs = |heavy: &str| needed.iter().any(|dependency| dependency.contains(heavy));
        assert!(!needs("naga") || ["bridge-naga", "reglet"].contains(&&*name), "{name}: naga");
        assert!(!needs("clap") || name == "reglet", "{name}: clap");
    }
}

#[test]
fn no_public_item_is_hidden() {
    for path in files_under(&repository_root().join("crates"), &["rs"]) {
        assert!(!read(&path).contains("doc(hidden)"), "{}", path.display());
    }
}
