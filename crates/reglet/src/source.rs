//! Input files, as people save them.

use std::path::Path;

use ir_core::{Diagnostic, Span, Stage};

use crate::preprocessor::TextFile;

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// What an input is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// `.wgsl`
    Wgsl,
    /// `.spv`, in either byte order.
    Spirv,
    /// `.comp`, `.vert` or `.frag`
    Glsl(Stage),
    /// `.rir`
    Rir,
}

impl Language {
    /// The language of an extension, in any letter case.
    pub fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension.to_ascii_lowercase().as_str() {
            "wgsl" => Self::Wgsl,
            "spv" => Self::Spirv,
            "comp" => Self::Glsl(Stage::Compute),
            "vert" => Self::Glsl(Stage::Vertex),
            "frag" => Self::Glsl(Stage::Fragment),
            "rir" => Self::Rir,
            _ => return None,
        })
    }

    /// The language of a file, by its extension. `name.frag.glsl` counts as `name.frag`.
    pub fn from_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        if extension.eq_ignore_ascii_case("glsl") {
            let stage = Self::from_extension(Path::new(path.file_stem()?).extension()?.to_str()?);
            return stage.filter(|language| matches!(language, Self::Glsl(_)));
        }
        Self::from_extension(extension)
    }

    /// The language that contents with no file name appear to be in. GLSL does not tell its
    /// stage, and so gives none.
    pub fn guess(bytes: &[u8]) -> Option<Self> {
        if is_spirv(bytes) {
            return Some(Self::Spirv);
        }
        let (text, _) = decode(bytes).ok()?;
        let code = text.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        let mut words = code.clone().flat_map(str::split_whitespace);
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            ("rir" | "bounds" | "precise" | "demotes" | "clamps_bias" | "unclamped_depth", _) => {
                Some(Self::Rir)
            }
            (first, _) if first == "unguarded" || first.starts_with("spirv(") => Some(Self::Rir),
            ("func" | "extern" | "global" | "const" | "override" | "struct" | "record", name)
                if name.starts_with(['@', '$']) =>
            {
                Some(Self::Rir)
            }
            (first, _) if first.starts_with('#') => None,
            _ if code.clone().any(|line| line.starts_with("#version")) => None,
            _ => Some(Self::Wgsl),
        }
    }
}

/// One input: its name, its language and its contents.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    language: Language,
    text: String,
    has_stray_bytes: bool,
    binary: Vec<u8>,
    pub(crate) other_files: Vec<TextFile>,
    #[cfg(feature = "glsl")]
    pub(crate) preprocessed: Option<Result<read_glsl::Preprocessed, Diagnostic>>,
}

impl Source {
    /// The largest input, in bytes.
    pub const MAX_BYTES: usize = 256 << 20;

    /// An input from a file's contents. Text is UTF-8, or UTF-16 with a byte order mark, with
    /// any line ends. A stray byte is harmless in a comment, and [`Source::read`] refuses it
    /// elsewhere. The name is only shown in messages.
    pub fn new(name: &str, language: Language, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let mut source = Self {
            name: name.into(),
            language,
            text: String::new(),
            has_stray_bytes: false,
            binary: Vec::new(),
            other_files: Vec::new(),
            #[cfg(feature = "glsl")]
            preprocessed: None,
        };
        if bytes.len() > Self::MAX_BYTES {
            let message =
                format!("the input is larger than the limit of {} MiB", Self::MAX_BYTES >> 20);
            return Err(Diagnostic::error("too-large", message));
        } else if language == Language::Spirv {
            source.binary = bytes.into();
        } else if is_spirv(bytes) {
            return Err(Diagnostic::error("not-text", "this is a SPIR-V binary, not text")
                .with_help("give it the extension `.spv`"));
        } else {
            (source.text, source.has_stray_bytes) = decode(bytes)?;
        }
        Ok(source)
    }

    /// The name that messages show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is written in.
    pub fn language(&self) -> Language {
        self.language
    }

    /// The text that spans point into: UTF-8 with plain line ends, and empty for SPIR-V. A span past
    /// its end is in a file that it includes or carries, which [`Source::render`] shows.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes of a SPIR-V input.
    pub fn binary(&self) -> &[u8] {
        &self.binary
    }

    /// Refuses the first stray byte outside a comment, where it could only change a name.
    pub(crate) fn check_stray_bytes(&self) -> Result<(), Diagnostic> {
        const STRAY: char = char::REPLACEMENT_CHARACTER;
        let (mut at, mut open_comments, mut is_quoted) = (0, 0, false);
        // GLSL's preprocessor does this itself, for included files too.
        let is_due = self.has_stray_bytes && !matches!(self.language, Language::Glsl(_));
        while let Some(rest) = self.text.get(at..).filter(|_| is_due) {
            let Some(first) = rest.chars().next() else { break };
            let is_code = open_comments == 0 && !is_quoted;
            at += match (first, rest.get(..2)) {
                (STRAY, _) if open_comments == 0 => {
                    return Err(Diagnostic::error(
                        "not-text",
                        "this byte is not of the file's encoding",
                    )
                    .at(Span::new(at, at + STRAY.len_utf8()))
                    .with_help("save the file as UTF-8"));
                }
                (_, Some("//")) if is_code => rest.find('\n').unwrap_or(rest.len()),
                // Only WGSL's comments nest.
                (_, Some("/*")) if is_code || !is_quoted && self.language == Language::Wgsl => {
                    open_comments += 1;
                    2
                }
                (_, Some("*/")) if open_comments > 0 => {
                    open_comments -= 1;
                    2
                }
                (_, Some("\\\"" | "\\\\")) if is_quoted => 2,
                _ => {
                    is_quoted ^= first == '"' && self.language == Language::Rir;
                    first.len_utf8()
                }
            };
        }
        Ok(())
    }
}

fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()) || bytes.starts_with(&SPIRV_MAGIC.to_be_bytes())
}

/// The text, and whether some bytes were not of its encoding. Those have become U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> Result<(String, bool), Diagnostic> {
    let (text, _, has_stray_bytes) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        let help = "text is UTF-8, or UTF-16 that starts with a byte order mark";
        return Err(Diagnostic::error("not-text", "this is binary data, not text").with_help(help));
    }
    let plain = text.contains('\r').then(|| text.replace("\r\n", "\n").replace('\r', "\n"));
    Ok((plain.unwrap_or_else(|| text.into()), has_stray_bytes))
}
