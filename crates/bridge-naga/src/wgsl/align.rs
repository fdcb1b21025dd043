//! Lets `@align` on a member raise the alignment of its struct.
//!
//! naga places the member rightly and then forgets the attribute, so whatever holds the struct is
//! laid out as if it were not there. This finds the attributes again and lays out every type anew.

use std::collections::BTreeMap;
use std::fmt::Write;

use ir_core::Diagnostic;
use naga::proc::Layouter;
use naga::{ArraySize, Expression, Literal, Module, Span, StructMember, TypeInner};
use rustc_hash::{FxHashMap, FxHashSet};

use super::diagnostic;
use super::read::{parse_as_it_is, too_large};
use super::tokens::{Token, Tokens, closing_parenthesis};

/// An `@align` or `@size` attribute: the struct's name, the member's, and its own.
type Key<'s> = (&'s str, &'s str, &'s str);

/// An attribute's argument, as text or as a number, and its place.
type Arguments<'s, T> = BTreeMap<Key<'s>, (T, Span)>;

#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    align: u64,
}

/// Corrects the layouts of `module`, which naga has parsed from `source`.
pub(super) fn propagate(source: &str, module: &mut Module) -> Result<(), Diagnostic> {
    let tokens: Vec<_> = Tokens::new(source).collect();
    let declared: FxHashSet<_> = tokens
        .windows(2)
        .filter(|pair| pair[0].text == "struct")
        .map(|pair| pair[1].text)
        .collect();
    let attributes = evaluate(source, find_attributes(source, &tokens))?;

    let mut layouter = Layouter::default();
    layouter.update(module.to_ctx()).map_err(|error| too_large(module, error.ty))?;
    let mut layouts: Vec<Layout> = Vec::with_capacity(module.types.len());
    for handle in module.types.iter().map(|(handle, _)| handle).collect::<Vec<_>>() {
        let mut ty = module.types[handle].clone();
        let layout = match (&mut ty.inner, ty.name.as_deref()) {
            (TypeInner::Array { base, size, stride }, _) => {
                let element = layouts[base.index()];
                let step = element.size.next_multiple_of(element.align);
                let count = if let ArraySize::Constant(count) = size { count.get() } else { 1 };
                *stride = step as u32;
                Layout { size: step * u64::from(count), align: element.align }
            }
            (TypeInner::Struct { members, span }, Some(name)) if declared.contains(name) => {
                let layout = place_members(name, members, &layouts, &attributes)?;
                *span = layout.size as u32;
                layout
            }
            _ => Layout {
                size: layouter[handle].size.into(),
                align: (layouter[handle].alignment * 1).into(),
            },
        };
        if layout.size > naga::valid::MAX_TYPE_SIZE.into() {
            return Err(too_large(module, handle));
        }
        if ty != module.types[handle] {
            module.types.replace(handle, ty);
        }
        layouts.push(layout);
    }
    Ok(())
}

fn place_members(
    owner: &str,
    members: &mut [StructMember],
    layouts: &[Layout],
    attributes: &Arguments<u32>,
) -> Result<Layout, Diagnostic> {
    let mut whole = Layout { size: 0, align: 1 };
    for member in members {
        let (name, natural) =
            (member.name.as_deref().unwrap_or_default(), layouts[member.ty.index()]);
        let stated = |attribute: &str, least: u64| match attributes.get(&(owner, name, attribute)) {
            Some(&(value, span)) if u64::from(value) < least => {
                let message = format!(
                    "`@{attribute}({value})` is less than the {least} bytes that the type of `{name}` needs"
                );
                Err(diagnostic("invalid-wgsl", message, span))
            }
            stated => Ok(stated.map_or(least, |&(value, _)| value.into())),
        };
        let (size, align) = (stated("size", natural.size)?, stated("align", natural.align)?);
        let offset = whole.size.next_multiple_of(align);
        // A truncated offset goes unused: the struct is then too large.
        member.offset = offset as u32;
        whole = Layout { size: offset + size, align: whole.align.max(align) };
    }
    Ok(Layout { size: whole.size.next_multiple_of(whole.align), ..whole })
}

/// The attributes in the tokens of a source that parses.
fn find_attributes<'s>(source: &'s str, tokens: &[Token<'s>]) -> Arguments<'s, &'s str> {
    let mut found = Arguments::default();
    let (mut owner, mut pending) = ("", Vec::new());
    for (index, pair) in tokens.windows(2).enumerate() {
        match (pair[0].text, pair[1].text) {
            ("struct", name) => owner = name,
            ("@", attribute @ ("align" | "size")) => {
                let Some(close) = closing_parenthesis(tokens, index + 2) else { continue };
                let last = if tokens[close - 1].text == "," { close - 2 } else { close - 1 };
                let range = tokens[index + 3].start..tokens[last].range().end;
                pending.push((attribute, (&source[range.clone()], Span::from(range))));
            }
            (member, ":") => found.extend(
                pending.drain(..).map(|(attribute, value)| ((owner, member, attribute), value)),
            ),
            _ => {}
        }
    }
    found
}

/// Has naga evaluate the arguments that are more than a number, as constants added to the source.
fn evaluate<'s>(
    source: &str,
    arguments: Arguments<'s, &'s str>,
) -> Result<Arguments<'s, u32>, Diagnostic> {
    let mut prefix = String::from("layout_argument_");
    while source.contains(&prefix) {
        prefix.push_str(&prefix.clone());
    }
    let plain = |argument: &str| argument.trim_end_matches(['u', 'i']).parse::<u32>().ok();
    let probe = |span: Span| format!("{prefix}{}", span.to_range().unwrap_or_default().start);

    let mut probes = String::new();
    for &(argument, span) in arguments.values().filter(|(argument, _)| plain(argument).is_none()) {
        let _ = write!(probes, "\nconst {} = u32({argument});", probe(span));
    }
    let values = if probes.is_empty() {
        FxHashMap::default()
    } else {
        constants(&format!("{source}{probes}"))?
    };

    let evaluated = arguments.into_iter().map(|(key, (argument, span))| {
        let value = plain(argument).or_else(|| values.get(&probe(span)).copied());
        let value = value.ok_or_else(|| {
            diagnostic("invalid-wgsl", "this is not a constant number of bytes", span)
        })?;
        Ok((key, (value, span)))
    });
    evaluated.collect()
}

/// The named `u32` constants of a source.
fn constants(source: &str) -> Result<FxHashMap<String, u32>, Diagnostic> {
    let module = parse_as_it_is(source)?;
    let value = |mut expression| loop {
        match module.global_expressions[expression] {
            Expression::Constant(other) => expression = module.constants[other].init,
            Expression::Literal(Literal::U32(value)) => return Some(value),
            _ => return None,
        }
    };
    Ok(module
        .constants
        .iter()
        .filter_map(|(_, constant)| constant.name.clone().zip(value(constant.init)))
        .collect())
}
