//! Input files, as people save them.

use std::path::Path;

use ir_core::{Diagnostic, Stage};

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
        let text = decode(bytes).ok()?;
        let code = text.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        let mut words = code.clone().flat_map(str::split_whitespace);
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            ("rir" | "bounds" | "precise" | "demotes", _) => Some(Self::Rir),
            ("func" | "global" | "const" | "override" | "struct" | "record", name)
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
    binary: Vec<u8>,
}

impl Source {
    /// The largest input, in bytes.
    pub const MAX_BYTES: usize = 256 << 20;

    /// An input from a file's contents. Text may be UTF-8, UTF-16 or Windows-1252, with or without
    /// a byte order mark, and with any line ends. The name is only shown in messages.
    pub fn new(name: &str, language: Language, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let mut source =
            Self { name: name.into(), language, text: String::new(), binary: Vec::new() };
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
            source.text = decode(bytes)?;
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

    /// The text that spans point into: UTF-8 with plain line ends, and empty for SPIR-V.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes of a SPIR-V input.
    pub fn binary(&self) -> &[u8] {
        &self.binary
    }
}

fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()) || bytes.starts_with(&SPIRV_MAGIC.to_be_bytes())
}

fn decode(bytes: &[u8]) -> Result<String, Diagnostic> {
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => decode_utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => decode_utf16(bytes, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest).into(),
        _ => String::from_utf8(bytes.into())
            .unwrap_or_else(|_| bytes.iter().copied().map(from_windows_1252).collect()),
    };
    if text.contains('\0') {
        return Err(Diagnostic::error("not-text", "this is binary data, not text"));
    }
    let is_clean = !text.starts_with('\u{feff}') && !text.contains('\r');
    Ok(match is_clean {
        true => text,
        false => text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"),
    })
}

/// Latin-1 as editors write it. In the strict one, the byte of `…` is a line break to WGSL, and
/// would end a comment.
fn from_windows_1252(byte: u8) -> char {
    const FROM_0X80: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
    let other = byte.checked_sub(0x80).and_then(|index| FROM_0X80.chars().nth(index.into()));
    other.unwrap_or(byte.into())
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Diagnostic> {
    let (pairs, rest) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok().filter(|_| rest.is_empty()).ok_or_else(|| {
        Diagnostic::error("not-text", "this starts like UTF-16 text, but is damaged or cut short")
    })
}
