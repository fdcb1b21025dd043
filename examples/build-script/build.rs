//! Compiles each shader in `shaders/` to SPIR-V and to WGSL, in `OUT_DIR`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use reglet::{Language, Options, Preprocessor, Source, Target};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shaders");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    for entry in fs::read_dir("shaders")? {
        compile(&entry?.path(), &out)?;
    }
    Ok(())
}

fn compile(path: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    let (Some(language), Some(name)) = (Language::from_path(path), path.file_name()) else {
        return Ok(());
    };
    let mut preprocessor = Preprocessor::default();
    preprocessor.path = Some(path.into());
    let source = Source::new(&path.to_string_lossy(), language, &fs::read(path)?)?;
    let source = source.with_preprocessor(&preprocessor);
    source.included_files().for_each(|it| println!("cargo::rerun-if-changed={}", it.display()));
    for (target, extension) in [(Target::Spirv, "spv"), (Target::Wgsl, "wgsl")] {
        match reglet::compile(&source, target, &Options::default()) {
            Ok(output) => fs::write(out.join(name).with_extension(extension), output.bytes)?,
            // Cargo shows these lines and fails the build.
            Err(error) => {
                source.render(&error).lines().for_each(|line| println!("cargo::error={line}"))
            }
        }
    }
    Ok(())
}
