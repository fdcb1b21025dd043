//! Reads WGSL through naga's front end.

use ir_core::{Diagnostic, Span};
use naga::common::wgsl::TypeContext;
use naga::front::wgsl::ParseError;
use naga::valid::MAX_TYPE_SIZE;
use naga::{Handle, Module, Type, TypeInner};
use rustc_hash::FxHashSet;

use super::tokens::{Token, Tokens};
use super::{align, diagnostic, fold, mend, respell};
use crate::error::catching_panics;
use crate::limits::{Gauge, Mark, exceeded};
use crate::places;
use crate::walk::all_functions;

const MAX_TYPE_DEPTH: u32 = 255;

/// Parses and validates `source`. Spans are byte offsets into it. Call it on the large stack.
pub(crate) fn read(source: &str) -> Result<Module, Diagnostic> {
    read_with_swizzles(source).or_else(|error| {
        let edits = (error.code == "invalid-wgsl").then(|| super::swizzles::written_out(source));
        let edits = edits.filter(|edits| !edits.is_empty()).ok_or(error)?;
        places::restore(read_with_swizzles(&edits.apply(source)), &|range| edits.original(range))
    })
}

fn read_with_swizzles(source: &str) -> Result<Module, Diagnostic> {
    read_with_aliases(source).or_else(|error| {
        let may_help = error.code != "limit-exceeded" && source.contains("alias");
        let edits = may_help.then(|| super::aliases::written_out(source));
        let edits = edits.filter(|edits| !edits.is_empty()).ok_or(error)?;
        places::restore(read_with_aliases(&edits.apply(source)), &|range| edits.original(range))
    })
}

fn read_with_aliases(source: &str) -> Result<Module, Diagnostic> {
    let module = parse(source, &FxHashSet::default())?;
    let Err(error) = crate::validate(&module) else { return Ok(module) };
    // naga sees through `let`, and so refuses `let zero = 0; x / zero`. It does not see through `var`.
    let constant_lets = mend::constant_lets(&module);
    if constant_lets.is_empty() {
        return Err(error);
    }
    let module = parse(source, &constant_lets).map_err(|_| error)?;
    crate::validate(&module).map(|()| module)
}

fn parse(source: &str, lets_as_vars: &FxHashSet<&str>) -> Result<Module, Diagnostic> {
    let tokens = tokens_within_limits(source)?;
    let edits = fold::constants(&tokens)?;
    if edits.is_empty() {
        return parse_folded(source, tokens, lets_as_vars);
    }
    drop(tokens);
    let folded = edits.apply(source);
    let parsed = parse_folded(&folded, Tokens::new(&folded).collect(), lets_as_vars);
    places::restore(parsed, &|range| edits.original(range))
}

pub(super) fn parse_folded(
    source: &str,
    tokens: Vec<Token>,
    lets_as_vars: &FxHashSet<&str>,
) -> Result<Module, Diagnostic> {
    let edits = respell::for_naga(source, &tokens, lets_as_vars)?;
    let has_align = tokens.iter().any(|token| token.text == "align");
    drop(tokens);
    if edits.is_empty() {
        return parse_respelled(source, has_align);
    }
    let parsed = parse_respelled(&edits.apply(source), has_align);
    places::restore(parsed, &|range| edits.original(range))
}

fn parse_respelled(text: &str, has_align: bool) -> Result<Module, Diagnostic> {
    let mut module = parse_as_it_is(text)?;
    check_types(&module)?;
    if has_align {
        align::propagate(text, &mut module)?;
    }
    mend::functions(&mut module, text)?;
    Ok(module)
}

pub(super) fn parse_as_it_is(text: &str) -> Result<Module, Diagnostic> {
    catching_panics("WGSL reader", || {
        naga::front::wgsl::parse_str(text).map_err(|error| syntax_error(&error))
    })
}

fn tokens_within_limits(source: &str) -> Result<Vec<Token<'_>>, Diagnostic> {
    let mut gauge = Gauge::new(source)?;
    let mut tokens = Vec::with_capacity(source.len() / 4);
    for token in Tokens::new(source) {
        let mark = match token.text.as_bytes() {
            symbol @ [first] if first.is_ascii_punctuation() && !b"@:_".contains(first) => {
                Mark::of_symbol(symbol)
            }
            word => Mark::of_word(word),
        };
        gauge.step(mark).map_err(|error| error.at(Span::new(token.start, token.range().end)))?;
        tokens.push(token);
    }
    Ok(tokens)
}

fn check_types(module: &Module) -> Result<(), Diagnostic> {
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
            return Err(diagnostic("limit-exceeded", message, place_of(module, handle)));
        }
        if ty.inner.try_size(module.to_ctx()).is_none() {
            return Err(too_large(module, handle));
        }
        depths.push(below + 1);
    }
    Ok(())
}

pub(super) fn too_large(module: &Module, ty: Handle<Type>) -> Diagnostic {
    let name = module.to_ctx().type_to_string(ty);
    let message = format!("`{name}` is larger than the limit of {MAX_TYPE_SIZE} bytes");
    diagnostic("limit-exceeded", message, place_of(module, ty))
}

/// Where a type is declared. An array is not, so a variable that has it stands in.
fn place_of(module: &Module, ty: Handle<Type>) -> naga::Span {
    let globals = &module.global_variables;
    let globals = globals
        .iter()
        .filter(|(_, global)| global.ty == ty)
        .map(|(global, _)| globals.get_span(global));
    let locals = all_functions(module).flat_map(|function| {
        let locals = &function.local_variables;
        locals.iter().filter(|(_, local)| local.ty == ty).map(|(local, _)| locals.get_span(local))
    });
    let mut places = std::iter::once(module.types.get_span(ty)).chain(globals).chain(locals);
    places.find(naga::Span::is_defined).unwrap_or_default()
}

fn syntax_error(error: &ParseError) -> Diagnostic {
    if error.notes().any(|note| note.contains("recursion limit")) {
        return exceeded(
            "statements, expressions and template lists are nested more than 199 deep".into(),
        );
    }
    let span =
        error.labels().map(|(span, _)| span).find(naga::Span::is_defined).unwrap_or_default();
    let labels = error
        .labels()
        .map(|(_, label)| label)
        .filter(|&label| label != "see msg" && !error.message().contains(label));
    let details: Vec<_> = labels.chain(error.notes()).collect();
    let fault = diagnostic("invalid-wgsl", error.message(), span);
    if details.is_empty() { fault } else { fault.with_help(details.join("; ")) }
}
