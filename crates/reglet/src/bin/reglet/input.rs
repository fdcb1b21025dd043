//! Reading the input file, and showing diagnostics about it.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use reglet::{Diagnostic, Language, Source};

use crate::failure::Failure;

const EXTENSIONS: [&str; 6] = ["wgsl", "spv", "comp", "vert", "frag", "rir"];

#[derive(clap::Args)]
pub struct Input {
    /// A .wgsl, .spv, .comp, .vert, .frag or .rir file, or - for standard input
    input: PathBuf,
    /// The input's format, if its extension does not say
    #[arg(long, value_name = "FORMAT", value_parser = EXTENSIONS)]
    from: Option<String>,
}

impl Input {
    pub fn path(&self) -> &Path {
        &self.input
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
        Source::new(&name, language, &bytes)
            .map_err(|error| Failure::Input(format!("{name}: {error}")))
    }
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
