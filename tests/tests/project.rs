//! The docs and the manifests keep to what the project says of itself.

use std::path::{Path, PathBuf};

use reglet::{OptLevel, Pipeline, Target};
use reglet_tests::filetest::check_round_trip;
use reglet_tests::tools::{files_under, repository_root};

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

/// The layers are those in the table of `docs/architecture.md`.
#[test]
fn a_crate_depends_only_on_lower_layers() {
    let page = read("docs/architecture.md");
    let layer_of = |name: &str| {
        let row = page.lines().find(|row| row.contains(&format!("| `{name}` |")))?;
        row.split('|').nth(1)?.trim().parse::<u32>().ok()
    };
    for entry in std::fs::read_dir(repository_root().join("crates")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let own = layer_of(&name).unwrap_or_else(|| panic!("the code map lacks `{name}`"));
        let manifest = read(format!("crates/{name}/Cargo.toml"));
        let lines = manifest
            .lines()
            .skip_while(|&line| line != "[dependencies]")
            .take_while(|line| !line.is_empty());
        for dependency in lines.filter_map(|line| line.split(['.', ' ']).next()) {
            assert!(layer_of(dependency) < Some(own), "{name} depends on {dependency}");
        }
    }
}
