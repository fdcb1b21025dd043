//! The library crates, packaged as for publishing, must compile from their archives alone.
//!
//! `cargo package` can check that itself, but it takes a crate's siblings from cargo's cache, where
//! the first archive of each version stays for good. So it checks today's crate against old code.

use std::fmt::Write;

use reglet_tests::tools::{repository_root, require_tool};

use crate::Outcome;
use crate::process::{cargo, command, finish, library_crates, target_folder};

pub fn check() -> Outcome {
    let names = library_crates()?;
    let packages = names.iter().map(|name| format!("--package={name}"));
    finish(cargo(&["package", "--allow-dirty", "--no-verify"]).args(packages))?;
    if !require_tool("tar") {
        return Ok(());
    }
    let unpacked = tempfile::tempdir()?;
    let (mut members, mut patches) = (Vec::new(), String::new());
    for name in names {
        let folder = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let archive = target_folder().join(format!("package/{folder}.crate"));
        // Archives hold one fixed date. `-m` gives the present one, or cargo would see no change.
        finish(command("tar").arg("-xmzf").arg(archive).current_dir(&unpacked))?;
        writeln!(patches, "{name}.path = {folder:?}")?;
        members.push(folder);
    }
    // With the same profiles, the dependencies that are built already serve here too.
    let root = std::fs::read_to_string(repository_root().join("Cargo.toml"))?;
    let profiles = &root[root.find("\n[profile.").ok_or("the workspace has no profiles")?..];
    let manifest = format!(
        "[workspace]\nresolver = \"3\"\nmembers = {members:?}\n[patch.crates-io]\n{patches}{profiles}"
    );
    std::fs::write(unpacked.path().join("Cargo.toml"), manifest)?;
    std::fs::copy(repository_root().join("Cargo.lock"), unpacked.path().join("Cargo.lock"))?;
    let mut check = cargo(&["check", "--workspace", "--all-features"]);
    finish(check.env("CARGO_TARGET_DIR", target_folder()).current_dir(&unpacked))
}
