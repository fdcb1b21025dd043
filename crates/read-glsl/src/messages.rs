//! glslang's log as diagnostics.

use ir_core::{Diagnostic, Severity};

use crate::glslang::Compiled;
use crate::limits::exceeded;
use crate::{Preprocessed, Result};

/// glslang often notices a fault a few tokens from the one that it names.
const SEARCHED_TOKENS: usize = 32;

/// How glslang's grammar names the tokens that it may expect.
const TOKEN_NAMES: [(&str, &str); 14] = [
    ("LEFT_PAREN", "`(`"),
    ("RIGHT_PAREN", "`)`"),
    ("LEFT_BRACKET", "`[`"),
    ("RIGHT_BRACKET", "`]`"),
    ("LEFT_BRACE", "`{`"),
    ("RIGHT_BRACE", "`}`"),
    ("COMMA", "`,`"),
    ("COLON", "`:`"),
    ("SEMICOLON", "`;`"),
    ("EQUAL", "`=`"),
    ("WHILE", "`while`"),
    ("IDENTIFIER", "a name"),
    ("TYPE_NAME", "a type"),
    ("or", "or"),
];

/// The SPIR-V and the warnings, or the first error: those after it only follow from it.
pub(crate) fn explain(
    compiled: Compiled,
    shader: &Preprocessed,
) -> Result<(Vec<u8>, Vec<Diagnostic>)> {
    let mut warnings = Vec::new();
    let mut lines = compiled.log.lines().peekable();
    let tokens: Vec<&str> = lines.peek().map_or(Vec::new(), |_| shader.text.lines().collect());
    while let Some(line) = lines.next() {
        let Some((kind, text)) = line.split_once(": ") else { continue };
        let mut found = diagnostic(text, &tokens, shader);
        while let Some(more) = lines.next_if(|line| line.starts_with(' ')) {
            found.message += &format!(" {}", more.trim());
        }
        if kind != "WARNING" {
            return Err(found);
        }
        (found.severity, found.code) = (Severity::Warning, "glsl");
        warnings.push(found);
    }
    if let Some(fault) = compiled.generator_log.lines().find(|line| !line.starts_with("warning")) {
        return Err(Diagnostic::error(
            "unsupported",
            format!("glslang cannot write this: {fault}"),
        ));
    }
    Ok((compiled.spirv.ok_or_else(|| Diagnostic::internal("a cause in glslang's log"))?, warnings))
}

/// Reads `0:LINE: 'TOKEN' : CAUSE`, in which all but the cause may be missing.
fn diagnostic(text: &str, tokens: &[&str], shader: &Preprocessed) -> Diagnostic {
    let located = text.split_once(": ").and_then(|(place, rest)| {
        let (string, line) = place.split_once(':')?;
        let line = line.parse::<usize>().ok()?;
        // glslang puts a string of its own after the shader's.
        Some((if string == "0" { line } else { tokens.len() }, rest))
    });
    let (line, text) = match located {
        Some((line, rest)) => (Some(line.clamp(1, tokens.len()) - 1), rest),
        None if text.starts_with("#version") || text.starts_with("version") => (Some(0), text),
        None => (None, text.split_once(" stage: ").map_or(text, |(_, cause)| cause)),
    };
    let quoted = text.strip_prefix('\'').and_then(|rest| rest.split_once("' : "));
    let (named, cause) = quoted.unwrap_or(("", text));
    let line = line.map(|line| nearest(named, line, tokens));
    let cause = cause.split_whitespace().collect::<Vec<_>>().join(" ");
    let found = if cause.starts_with("memory exhausted") {
        exceeded("this is nested more deeply than glslang's parser can follow".into())
    } else if let Some(rest) = cause.strip_prefix("syntax error") {
        syntax_error(rest, line.filter(|&line| line + 1 < tokens.len()).map(|line| tokens[line]))
    } else if named.is_empty() {
        invalid(lowered(cause))
    } else {
        invalid(format!("`{named}`: {}", lowered(cause)))
    };
    found.at(line.map(|line| shader.places[line]).unwrap_or_default())
}

pub(crate) fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("invalid-shader", message)
}

fn nearest(token: &str, line: usize, tokens: &[&str]) -> usize {
    let mut near = (0..SEARCHED_TOKENS).flat_map(|step| [line.wrapping_sub(step), line + step]);
    near.find(|&at| tokens.get(at) == Some(&token) && !token.is_empty()).unwrap_or(line)
}

fn syntax_error(detail: &str, token: Option<&str>) -> Diagnostic {
    let found = token.map_or("the end of the shader".into(), |token| format!("`{token}`"));
    let spelled = |name| TOKEN_NAMES.iter().find(|(known, _)| *known == name).map(|(_, it)| *it);
    let expected = detail.split_once("expecting ").and_then(|(_, names)| {
        Some(names.split(' ').map(spelled).collect::<Option<Vec<_>>>()?.join(" "))
    });
    invalid(match expected {
        Some(expected) => format!("expected {expected}, found {found}"),
        None => format!("{found} is not expected here"),
    })
}

fn lowered(mut sentence: String) -> String {
    if sentence.chars().nth(1).is_some_and(char::is_lowercase)
        && let Some(initial) = sentence.get_mut(..1)
    {
        initial.make_ascii_lowercase();
    }
    sentence
}

/// An error of the SPIR-V reader, without the byte offsets into a module that the user never sees.
pub(crate) fn without_spirv(mut error: Diagnostic) -> Diagnostic {
    if error.message.contains("unknown opcode") || error.message.contains(" is no known ") {
        let message =
            "unsupported in GLSL input: an extension that the SPIR-V reader does not know";
        return Diagnostic::error("unsupported", message).at(error.span);
    }
    while let Some(at) = error.message.find(" at byte 0x")
        && let Some((start, length)) =
            error.message[..at].rfind(" (").zip(error.message[at..].find(')'))
    {
        error.message.replace_range(start..=at + length, "");
    }
    error.message = error
        .message
        .replace("in SPIR-V input", "in GLSL input")
        .replace("the SPIR-V input", "the shader")
        .replace("invalid SPIR-V", "glslang makes invalid SPIR-V of this");
    error
}
