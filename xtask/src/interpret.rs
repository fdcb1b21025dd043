//! `cargo xtask interpret`: the interpreter and `--verify` on folders of real shaders.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};

use reglet::ir::Stage;
use reglet::run::{Call, Literal};
use reglet::verify::{self, Verifier};
use reglet::{Language, Module, OptLevel, Pipeline, Source, Target};
use reglet_tests::spirv_tools::{assemble, glslang};
use reglet_tests::tools::files_under;
use serde_json::Value;

use crate::Outcome;

const SHADERS: &[&str] = &["wgsl", "comp", "spvasm"];

#[derive(clap::Subcommand)]
pub enum Interpret {
    /// Run each shader that has a case.json beside it, with no pass, and compare the bytes
    Cases { folder: PathBuf },
    /// Verify the pipelines for SPIR-V and WGSL on each shader, and count what could be run
    Corpus {
        folder: PathBuf,
        /// The levels to try
        #[arg(long, value_delimiter = ',', default_value = "0,1,2", value_parser = 0..=2)]
        levels: Vec<i64>,
        /// How many steps each run may take
        #[arg(long, default_value_t = verify::Options::default().fuel)]
        fuel: u64,
    },
}

impl Interpret {
    pub fn run(&self) -> Outcome {
        match self {
            Self::Cases { folder } => for_each_shader(folder, run_case),
            Self::Corpus { folder, levels, fuel } => {
                let all = [OptLevel::O0, OptLevel::O1, OptLevel::O2];
                let levels: Vec<OptLevel> =
                    levels.iter().map(|&level| all[level as usize]).collect();
                let mut counts = BTreeMap::new();
                let outcome =
                    for_each_shader(folder, |path| verify(path, &levels, *fuel, &mut counts));
                for ((stage, fate), count) in counts {
                    println!("{count:6} {stage} entry points: {fate}");
                }
                outcome
            }
        }
    }
}

fn for_each_shader(folder: &Path, mut check: impl FnMut(&Path) -> Outcome) -> Outcome {
    let (files, mut failed) = (files_under(folder, SHADERS), 0);
    for path in &files {
        if let Err(error) = check(path) {
            println!("FAIL {}: {error}", path.display());
            failed += 1;
        }
    }
    println!("{} passed, {failed} failed", files.len() - failed);
    match (files.len(), failed) {
        (0, _) => Err(format!("there is no shader in {}", folder.display()).into()),
        (_, 0) => Ok(()),
        _ => Err("some shaders failed".into()),
    }
}

/// GLSL and SPIR-V assembly come in as SPIR-V, made by Khronos' own tools.
fn read(path: &Path) -> Result<Module, Box<dyn Error>> {
    let text = std::fs::read_to_string(path)?;
    let (language, bytes) = match path.extension().and_then(|extension| extension.to_str()) {
        Some("comp") => (Language::Spirv, glslang(&text, "comp", "vulkan1.1")?),
        Some("spvasm") => (Language::Spirv, assemble(&text)?),
        _ => (Language::Wgsl, text.into_bytes()),
    };
    let mut module = Source::new("shader", language, &bytes)?.read()?;
    Pipeline::new(Target::Rir).run(&mut module)?;
    Ok(module)
}

fn run_case(shader: &Path) -> Outcome {
    let module = read(shader)?;
    let case: Value = serde_json::from_slice(&std::fs::read(shader.with_file_name("case.json"))?)?;
    let buffers = case["buffers"].as_array().ok_or("the case lists no buffers")?;
    let bytes = |hex: &Value| format!("hex{hex}").parse::<Literal>();
    let mut given = Vec::new();
    for buffer in buffers {
        given.push((
            format!("{}:{}", buffer["group"], buffer["binding"]),
            bytes(&buffer["initial"])?,
        ));
    }
    let size = [0, 1, 2].map(|axis| case["workgroups"][axis].as_u64().unwrap_or(1) as u32);
    let values: Vec<_> = given.iter().map(|(name, value)| (&**name, value)).collect();
    let call = Call::new(&module, case["entry"].as_str().unwrap_or("main"), size, &values)?;
    let outcome = call.run(&module, Default::default())?;
    for (buffer, (name, _)) in buffers.iter().zip(&given) {
        let actual = call.find_memory(name).map(|index| outcome.buffers[index].bytes().to_vec());
        if actual.map(Literal::Bytes) != Some(bytes(&buffer["expected"])?) {
            return Err(format!("buffer {name} differs:\n{}", call.show(&module, &outcome)).into());
        }
    }
    Ok(())
}

/// An entry point counts as checked only if it was for every target and level.
fn verify(
    path: &Path,
    levels: &[OptLevel],
    fuel: u64,
    counts: &mut BTreeMap<(Stage, String), usize>,
) -> Outcome {
    let module = read(path)?;
    let (mut fates, mut options) = (BTreeMap::new(), verify::Options::default());
    options.fuel = fuel;
    for &level in levels {
        for target in [Target::Spirv, Target::Wgsl] {
            let mut verifier = Verifier::new(options.clone());
            let ran = Pipeline::standard(target, level)
                .run_observed(&mut module.clone(), &mut [&mut verifier]);
            ran.map_err(|error| format!("for {target} at -{level:?}: {}", error.message))?;
            for entry in verifier.report() {
                let key = (entry.stage, entry.name.clone());
                if !entry.is_checked() || !fates.contains_key(&key) {
                    fates.insert(key, entry);
                }
            }
        }
    }
    for entry in fates.into_values() {
        let fate = match &entry.obstacle {
            Some(cause) if cause.code == "not-interpreted" => {
                "not checked, as they use rays or binding arrays of buffers".into()
            }
            Some(cause) => {
                println!("{}: {entry}", path.display());
                format!("not checked: {}", cause.code)
            }
            None if entry.restricted => "checked, with stray indices held in bounds".into(),
            None => "checked".into(),
        };
        *counts.entry((entry.stage, fate)).or_default() += 1;
    }
    Ok(())
}
