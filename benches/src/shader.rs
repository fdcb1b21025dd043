//! The shaders to measure, and the size of their SPIR-V.

use std::fs;
use std::path::{Path, PathBuf};

use reglet::{Language, OptLevel, Options, Source, Target};

use crate::Result;
use crate::naga_alone::{self, Checks};

/// Which shaders to measure.
#[derive(clap::Args)]
pub struct Selection {
    /// A folder of WGSL shaders
    #[arg(long, value_name = "DIR")]
    pub files: PathBuf,
    /// Leave out shaders with fewer naga expressions than this
    #[arg(long, default_value_t = 500)]
    pub min_expressions: usize,
    /// What both sides do about an index out of bounds
    #[arg(long, value_enum, default_value = "unchecked")]
    pub bounds: Checks,
}

/// A WGSL shader that naga alone compiles.
pub struct Shader {
    /// Its path within the folder, without the extension.
    pub name: String,
    /// Its file.
    pub path: PathBuf,
    /// Its text.
    pub wgsl: String,
    /// How many expressions naga's functions hold for it.
    pub expressions: usize,
    /// How both sides compile it.
    pub checks: Checks,
}

impl Selection {
    /// The chosen shaders, by name. One that naga refuses has no baseline, and is reported and left out.
    pub fn load(&self) -> Result<Vec<Shader>> {
        let mut shaders = Vec::new();
        for path in
            wgsl_files(&self.files).map_err(|error| format!("{}: {error}", self.files.display()))?
        {
            let wgsl = fs::read_to_string(&path)?;
            if naga_alone::compile(&wgsl, self.bounds).is_err() {
                eprintln!("left out, as naga alone does not compile it: {}", path.display());
                continue;
            }
            let module = naga_alone::parse(&wgsl)?;
            let entry_points = module.entry_points.iter().map(|entry| &entry.function);
            let functions =
                module.functions.iter().map(|(_, function)| function).chain(entry_points);
            let expressions = functions.map(|function| function.expressions.len()).sum();
            if expressions >= self.min_expressions {
                let name = path.strip_prefix(&self.files)?.with_extension("").display().to_string();
                shaders.push(Shader { name, path, wgsl, expressions, checks: self.bounds });
            }
        }
        if shaders.is_empty() {
            let (folder, least) = (self.files.display(), self.min_expressions);
            return Err(
                format!("{folder} holds no WGSL shader with {least} or more expressions").into()
            );
        }
        shaders.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(shaders)
    }
}

fn wgsl_files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(wgsl_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "wgsl") {
            files.push(path);
        }
    }
    Ok(files)
}

impl Shader {
    /// The whole way from WGSL to SPIR-V through naga alone.
    pub fn compile_with_naga(&self) -> Result<Vec<u8>> {
        naga_alone::compile(&self.wgsl, self.checks)
    }

    /// The whole way from WGSL to SPIR-V through Reglet.
    pub fn compile(&self, level: OptLevel) -> Result<Vec<u8>> {
        let mut options = Options::default();
        options.level = level;
        options.bounds = Some(self.checks.bounds());
        let source = self.source()?;
        Ok(reglet::compile(&source, Target::Spirv, &options)
            .map_err(|error| source.render(&error))?
            .bytes)
    }

    /// The shader as Reglet takes it.
    pub fn source(&self) -> Result<Source> {
        Ok(Source::new(&self.name, Language::Wgsl, self.wgsl.as_bytes())?)
    }
}

/// Counts the instructions from each `OpFunction` to its `OpFunctionEnd`, both included.
pub fn instructions_in_functions(spirv: &[u8]) -> usize {
    const HEADER_WORDS: usize = 5;
    const OP_FUNCTION: u32 = 54;
    let words = spirv.as_chunks().0;
    let word = |at: usize| words.get(at).map(|&bytes| u32::from_le_bytes(bytes));
    let starts = std::iter::successors(Some(HEADER_WORDS), |&at| {
        Some(at + (word(at)? >> 16).max(1) as usize)
    });
    // Nothing but functions follows the first one.
    starts.map_while(word).skip_while(|first| first & 0xffff != OP_FUNCTION).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_entry_point_has_six_instructions() {
        // OpFunction, OpLabel, OpBranch, OpLabel, OpReturn, OpFunctionEnd.
        let spirv =
            naga_alone::compile("@compute @workgroup_size(1) fn main() {}", Checks::Unchecked)
                .unwrap();
        assert_eq!(instructions_in_functions(&spirv), 6);
    }
}
