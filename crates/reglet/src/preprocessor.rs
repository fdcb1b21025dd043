//! What GLSL's preprocessor is given, and the files that it includes.

use std::path::{Path, PathBuf};

use crate::Source;

/// Where the `#include`s of a GLSL source are looked for, and the macros that it starts with.
/// Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Preprocessor {
    /// The file that the source was read from. `#include "a"` looks beside it, and beside every
    /// other file that is being read, innermost first.
    pub path: Option<PathBuf>,
    /// Where `#include <a>` looks, and `#include "a"` after that.
    pub include_dirs: Vec<PathBuf>,
    /// Each macro's name, which may have parameters, and its text.
    pub defines: Vec<(String, String)>,
}

/// A text that spans may point into.
#[derive(Clone, Debug)]
pub(crate) struct TextFile {
    pub name: String,
    /// Where it is on disk, if it is.
    pub path: Option<PathBuf>,
    pub text: std::sync::Arc<str>,
    /// The offset that spans give to its first byte.
    pub start: usize,
}

impl Source {
    /// The files that [`Source::with_preprocessor`] has read, each once.
    pub fn included_files(&self) -> impl Iterator<Item = &Path> {
        self.other_files.iter().filter_map(|file| file.path.as_deref())
    }

    /// Preprocesses GLSL, and reads the files that it includes. Without this call no file is read,
    /// and an `#include` is an error. Other languages stay as they are.
    ///
    /// A fault is kept for [`Source::read`] to give, so that [`Source::render`] can show its file.
    #[must_use]
    #[cfg_attr(not(feature = "glsl"), expect(unused_variables, unused_mut))]
    pub fn with_preprocessor(mut self, preprocessor: &Preprocessor) -> Self {
        #[cfg(feature = "glsl")]
        if let crate::Language::Glsl(stage) = self.language() {
            let (preprocessed, files) =
                crate::glsl_input::preprocess(self.text(), stage, preprocessor);
            (self.preprocessed, self.other_files) = (Some(preprocessed), files);
        }
        self
    }
}
