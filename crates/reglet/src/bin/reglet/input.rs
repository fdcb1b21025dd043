//! Reading the input file, and showing diagnostics about it.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use reglet::{Diagnostic, Language, Preprocessor, Source};

use crate::failure::Failure;

const EXTENSIONS: [&str; 6] = ["wgsl", "spv", "comp", "vert", "frag", "rir"];

#[derive(clap::Args)]
pub struct Input {
    /// A .wgsl, .spv, .comp, .vert, .frag or .rir file, or - for standard input
    input: PathBuf,
    /// The input's format, if its extension does not say
    #[arg(long, value_name = "FORMAT", value_parser = EXTENSIONS)]
    from: Option<String>,
    /// Also look in this folder for what GLSL includes
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro for GLSL; without a value it is 1
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    defines: Vec<String>,
}

impl Input {
    pub fn path(&self) -> &Path {
        &self.input
    }

    pub fn is_glsl(&self, path: &Path) -> bool {
        let language =
            self.from.as_deref().map_or(Language::from_path(path), Language::from_extension);
        matches!(language, Some(Language::Glsl(_)))
    }

    fn preprocessor(&self, path: &Path) -> Preprocessor {
        let define = |text: &String| {
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            (name.into(), value.into())
        };
        let mut preprocessor = Preprocessor::default();
        // `-` lies in the working folder, and so what standard input includes is looked for there.
        preprocessor.path = Some(path.into());
        preprocessor.include_dirs = self.include_dirs.clone();
        preprocessor.defines = self.defines.iter().map(define).collect();
        preprocessor
    }

    pub fn load(&self) -> Result<Source, Failure> {
        self.load_from(&self.input)
    }

    /// Loads this or another file, with the same `--from`.
    pub fn load_from(&self, path: &Path) -> Result<Source, Failure> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".into() } else { path.to_string_lossy() };
        let mut bytes = Vec::new();
        // One byte past the limit is enough to have an endless input refused.
        let mut read =
            |from: &mut dyn Read| from.take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
        let outcome = match is_stdin {
            true => read(&mut io::stdin()),
            false => File::open(path).and_then(|mut file| read(&mut file)),
        };
        outcome
            .map_err(|cause| Failure::Input(format!("error[io]: cannot read {name}: {cause}")))?;
        let language = match &self.from {
            Some(extension) => Language::from_extension(extension),
            None if is_stdin => Language::guess(&bytes),
            None => Language::from_path(path),
        };
        let language = language.ok_or_else(|| {
            let known = EXTENSIONS.join(", ");
            Failure::Usage(format!(
                "cannot tell the format of {name}: give --from, or one of the extensions {known}"
            ))
        })?;
        let source = Source::new(&name, language, &bytes)
            .map_err(|error| Failure::Input(format!("{name}: {error}")))?;
        Ok(source.with_preprocessor(&self.preprocessor(path)))
    }
}

/// The input's own path, and those of the files that it includes.
pub fn files<'a>(input: &'a Input, source: &'a Source) -> Vec<&'a Path> {
    [input.path()].into_iter().chain(source.included_files()).collect()
}

/// A diagnostic as it goes to standard error: in colour only on a terminal.
pub fn render(source: &Source, diagnostic: &Diagnostic) -> String {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    match io::stderr().is_terminal() && !is_plain {
        true => source.render_colored(diagnostic),
        false => source.render(diagnostic),
    }
}

/// Turns a diagnostic about this source into the command's failure.
pub fn fault(source: &Source) -> impl Fn(Diagnostic) -> Failure {
    |diagnostic| Failure::Input(render(source, &diagnostic))
}
