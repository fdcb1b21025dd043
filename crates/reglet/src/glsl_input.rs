//! GLSL input, and the files that it includes.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ir_core::{Diagnostic, Module, Stage};
use read_glsl::{File, Include, MAX_SOURCE_BYTES, Preprocessed};
use rustc_hash::FxHashMap;

use crate::Source;
use crate::preprocessor::{Preprocessor, TextFile};
use crate::source::decode;

impl Source {
    /// The module and glslang's warnings, where `read` reads glslang's SPIR-V.
    pub(crate) fn read_glsl(
        &self,
        stage: Stage,
        read: impl FnOnce(read_spirv::Reader<'_>) -> Result<Module, Diagnostic>,
    ) -> Result<(Module, Vec<Diagnostic>), Diagnostic> {
        match &self.preprocessed {
            Some(shader) => shader.as_ref().map_err(Clone::clone)?.read_with(read),
            None => preprocess(self.text(), stage, &Preprocessor::default()).0?.read_with(read),
        }
    }
}

/// The shader or its first fault, and the files that the spans of either point into.
pub(crate) fn preprocess(
    text: &str,
    stage: Stage,
    preprocessor: &Preprocessor,
) -> (Result<Preprocessed, Diagnostic>, Vec<TextFile>) {
    let main = File::new(text, 0);
    let mut files =
        Files { preprocessor, all: Vec::new(), known: FxHashMap::default(), end: text.len() };
    let identity = preprocessor.path.as_deref().and_then(|path| fs::canonicalize(path).ok());
    files.known.extend(identity.map(|identity| (identity, main.clone())));
    let preprocessed = definitions(&preprocessor.defines).and_then(|definitions| {
        let definitions = files.add("<command line>".into(), None, definitions);
        read_glsl::preprocess(&[definitions, main], stage, &mut |include| files.find(include))
    });
    (preprocessed, files.all)
}

fn definitions(defines: &[(String, String)]) -> Result<String, Diagnostic> {
    // The space keeps a backslash from joining two lines.
    let line = |(name, value): &(String, String)| match format!("#define {name} {value} ") {
        line if line.contains('\n') => {
            let message = format!("the definition of {name:?} has a line break");
            Err(Diagnostic::error("invalid-shader", message))
        }
        line => Ok(line + "\n"),
    };
    defines.iter().map(line).collect()
}

struct Files<'a> {
    preprocessor: &'a Preprocessor,
    /// In the order of their offsets.
    all: Vec<TextFile>,
    /// By their canonical paths.
    known: FxHashMap<PathBuf, File>,
    /// The offset at which the last one ends.
    end: usize,
}

impl Files<'_> {
    fn add(&mut self, name: String, path: Option<PathBuf>, text: String) -> File {
        let file = File::new(text, self.end + 1);
        self.end = file.start + file.text.len();
        self.all.push(TextFile { name, path, text: file.text.clone(), start: file.start });
        file
    }

    fn folder_of(&self, start: usize) -> Option<&Path> {
        let path = match self.all.binary_search_by_key(&start, |file| file.start) {
            Ok(index) => &self.all[index].path,
            Err(_) => &self.preprocessor.path,
        };
        path.as_deref()?.parent()
    }

    fn find(&mut self, include: Include<'_>) -> Result<File, Diagnostic> {
        let includers = include.includers.iter().rev().filter(|_| include.is_quoted);
        let beside = includers.filter_map(|&start| self.folder_of(start));
        let folders = beside.chain(self.preprocessor.include_dirs.iter().map(PathBuf::as_path));
        // Shaders that were written on Windows have its separator.
        let name = include.name.replace('\\', "/");
        // Only a plain file is opened: a pipe would wait for its other end.
        let Some(path) = folders.map(|folder| folder.join(&name)).find(|path| path.is_file())
        else {
            return Err(Diagnostic::error("io", format!("cannot find `{}`", include.name))
                .with_help("name its folder with `-I`, or in `Preprocessor::include_dirs`"));
        };
        let unreadable = |cause: io::Error| {
            Diagnostic::error("io", format!("cannot read {}: {cause}", path.display()))
        };
        let identity = fs::canonicalize(&path).map_err(unreadable)?;
        if let Some(file) = self.known.get(&identity) {
            return Ok(file.clone());
        }
        let (text, _) = decode(&read_start(&path).map_err(unreadable)?)?;
        let file = self.add(path.display().to_string(), Some(path), text);
        self.known.insert(identity, file.clone());
        Ok(file)
    }
}

/// Enough of a file to be past the limit if all of it is, also as UTF-16 with Windows' line ends.
fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(4 * (MAX_SOURCE_BYTES as u64 + 2)).read_to_end(&mut bytes)?;
    Ok(bytes)
}
