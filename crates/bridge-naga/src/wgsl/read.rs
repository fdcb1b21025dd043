//! Reads WGSL through naga's front end.

use ir_core::{Diagnostic, Span};
use naga::front::wgsl::ParseError;
use naga::{Module, TypeInner};

use super::tokens::Tokens;
use super::{align, diagnostic, mend, respell};
use crate::limits::{Gauge, Mark, exceeded};

const MAX_TYPE_DEPTH: u32 = 255;

/// Parses `source` into a module that is not yet validated. Spans are byte offsets into `source`.
///
/// Call it on the large stack.
pub(crate) fn parse(source: &str) -> Result<Module, Diagnostic> {
    let has_align = survey(source)?;
    let mut respelled = None;
    let mut module = match naga::front::wgsl::parse_str(source) {
        Ok(module) => module,
        // Everything that needs another spelling makes naga fail, so other shaders pay nothing for it.
        Err(error) => match respell::for_naga(source) {
            Some(text) => parse_as_it_is(respelled.insert(text))?,
            None => return Err(syntax_error(&error)),
        },
    };
    check_type_depth(&module)?;
    if has_align {
        align::propagate(respelled.as_deref().unwrap_or(source), &mut module)?;
    }
    mend::functions(&mut module, source)?;
    Ok(module)
}

pub(super) fn parse_as_it_is(source: &str) -> Result<Module, Diagnostic> {
    naga::front::wgsl::parse_str(source).map_err(|error| syntax_error(&error))
}

/// Checks the limits, and tells whether the word `align` occurs.
fn survey(source: &str) -> Result<bool, Diagnostic> {
    let mut gauge = Gauge::new(source)?;
    let mut has_align = false;
    for token in Tokens::new(source) {
        let mark = match token.text.as_bytes() {
            b"{" => Mark::OpenBrace,
            b"}" => Mark::CloseBrace,
            b"(" | b"[" => Mark::Open,
            b")" => Mark::Close,
            b"]" => Mark::CloseIndex,
            b"," => Mark::Comma,
            b";" => Mark::Semicolon,
            [
                b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'~' | b'!' | b'<' | b'>'
                | b'=' | b'.',
            ] => Mark::Operator,
            b"align" => {
                has_align = true;
                Mark::Other
            }
            word => Mark::of_word(word),
        };
        gauge.step(mark).map_err(|error| error.at(Span::new(token.start, token.range().end)))?;
    }
    Ok(has_align)
}

fn check_type_depth(module: &Module) -> Result<(), Diagnostic> {
    let mut depths = Vec::with_capacity(module.types.len());
    for (handle, ty) in module.types.iter() {
        let below = match ty.inner {
            TypeInner::Array { base, .. } => depths[base.index()],
            TypeInner::Struct { ref members, .. } => {
                members.iter().map(|member| depths[member.ty.index()]).max().unwrap_or(0)
            }
            _ => 0,
        };
        if below == MAX_TYPE_DEPTH {
            let message = format!("a type is nested more than {MAX_TYPE_DEPTH} deep");
            return Err(diagnostic("limit-exceeded", message, module.types.get_span(handle)));
        }
        depths.push(below + 1);
    }
    Ok(())
}

fn syntax_error(error: &ParseError) -> Diagnostic {
    if error.notes().any(|note| note.contains("recursion limit")) {
        return exceeded(
            "statements, expressions and template lists are nested more than 199 deep".into(),
        );
    }
    let span =
        error.labels().map(|(span, _)| span).find(naga::Span::is_defined).unwrap_or_default();
    let labels =
        error.labels().map(|(_, label)| label).filter(|label| !error.message().contains(label));
    let details: Vec<_> = labels.chain(error.notes()).collect();
    let fault = diagnostic("invalid-wgsl", error.message(), span);
    if details.is_empty() { fault } else { fault.with_help(details.join("; ")) }
}
