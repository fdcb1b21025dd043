//! The errors of naga's GLSL front end, in the source's own words.

use ir_core::Diagnostic;
use naga::front::glsl::{Error, ErrorKind, ExpectedToken, TokenValue};
use pp_rs::token::{Location, PreprocessorError};

use crate::error::span;
use crate::wording::{sentence, spaced};

pub(super) fn explain(fault: &Error, source: &str) -> Diagnostic {
    let place = span(fault.meta);
    let found = place.range().and_then(|range| source.get(range)).unwrap_or_default();
    let message = match &fault.kind {
        ErrorKind::InvalidToken(_, expected) => {
            let expected: Vec<_> = expected.iter().map(describe).collect();
            format!("expected {}, found `{found}`", expected.join(" or "))
        }
        ErrorKind::PreprocessorError(error) => preprocessor_fault(error, found),
        ErrorKind::SemanticError(text) if text.contains("IncompatibleOperands") => {
            "the reader cannot apply this operator to operands of these types".into()
        }
        other => sentence(other, &naga::Module::default()),
    };
    with_way_out(Diagnostic::error("glsl", message).at(place))
}

/// naga's reader refuses some valid GLSL, and makes an invalid module of some more.
pub(super) fn with_way_out(fault: Diagnostic) -> Diagnostic {
    fault.with_help(
        "if this is valid GLSL, compile it with `glslangValidator -V` and give Reglet the SPIR-V",
    )
}

pub(super) fn in_preprocessor(error: PreprocessorError, at: Location, source: &str) -> Diagnostic {
    let meta = naga::Span::new(at.start, at.end);
    explain(&Error { kind: ErrorKind::PreprocessorError(error), meta }, source)
}

fn describe(expected: &ExpectedToken) -> String {
    let ExpectedToken::Token(token) = expected else { return expected.to_string() };
    let symbol = match token {
        TokenValue::LeftParen => '(',
        TokenValue::RightParen => ')',
        TokenValue::LeftBrace => '{',
        TokenValue::RightBrace => '}',
        TokenValue::LeftBracket => '[',
        TokenValue::RightBracket => ']',
        TokenValue::Comma => ',',
        TokenValue::Semicolon => ';',
        TokenValue::Colon => ':',
        TokenValue::Assign => '=',
        keyword => return format!("`{}`", spaced(&format!("{keyword:?}"))),
    };
    format!("`{symbol}`")
}

fn preprocessor_fault(error: &PreprocessorError, found: &str) -> String {
    match error {
        PreprocessorError::UnexpectedToken(_) => {
            format!("the preprocessor did not expect `{found}`")
        }
        PreprocessorError::NotSupported16BitLiteral
        | PreprocessorError::NotSupported64BitLiteral => {
            "a literal of 16 or 64 bits is not supported".into()
        }
        PreprocessorError::ErrorDirective => "an `#error` directive was reached".into(),
        PreprocessorError::UnfinishedBlock => "this directive has no `#endif`".into(),
        PreprocessorError::DefineRedefined => {
            format!("the macro `{found}` is defined differently before")
        }
        other => format!(
            "in the preprocessor: {}",
            spaced(&format!("{other:?}")).replace("define", "macro")
        ),
    }
}
