//! Keeps the operands of texture functions that naga drops or mistakes.

use std::ops::Range;

use naga::{Expression, ImageClass, Module, SampleLevel, TypeInner};

use super::rewrite::{Piece, Rewrite};
use super::tokens::Tokens;
use crate::error::{Result, span, unsupported};
use crate::walk::{all_functions, all_functions_mut};

pub(super) fn respell(tokens: &Tokens, rewrite: &mut Rewrite) -> Result<()> {
    for name in (0..tokens.len()).filter(|&at| tokens.text(at + 1) == "(") {
        if !tokens.text(name).starts_with("tex") {
            continue;
        }
        let arguments = tokens.arguments(name + 1);
        let sampler = arguments.first().and_then(|first| {
            let start = first.clone().find(|&at| tokens.text(at) != "(")?;
            sampler_kind(tokens, start).map(|kind| (start, kind))
        });
        match (tokens.text(name), sampler) {
            ("texelFetchOffset", _) => {
                add_offset(tokens, name, &arguments, sampler.map(|(_, kind)| kind), rewrite)?;
            }
            ("textureSize" | "textureQueryLevels" | "texelFetch", _) | (_, None) => {}
            (function, Some((start, kind))) if function.starts_with("texture") => {
                check_one_sampler(tokens, start, tokens.partner(name + 1))?;
                check_shadow(tokens, name, &arguments, kind)?;
                round_layer(&arguments, kind, rewrite);
            }
            _ => {}
        }
    }
    Ok(())
}

/// `2DArray` for the constructor `usampler2DArray(`, and so on.
fn sampler_kind<'t>(tokens: &'t Tokens, constructor: usize) -> Option<&'t str> {
    let (scalar, kind) = tokens.text(constructor).split_once("sampler")?;
    (matches!(scalar, "" | "i" | "u") && tokens.text(constructor + 1) == "(").then_some(kind)
}

/// naga ignores the offset of `texelFetchOffset`.
fn add_offset(
    tokens: &Tokens,
    name: usize,
    arguments: &[Range<usize>],
    kind: Option<&str>,
    rewrite: &mut Rewrite,
) -> Result<()> {
    let ([image, texel, level, offset], Some(kind)) = (arguments, kind) else {
        return Err(tokens.refuse(name, "`texelFetchOffset` without a sampler's constructor"));
    };
    let (open, close) = match kind {
        "1DArray" => (") + ivec2(", ", 0),"),
        "2DArray" => (") + ivec3(", ", 0),"),
        _ => (") + (", "),"),
    };
    rewrite.replace(name..name + 1, ["texelFetch".into()]);
    rewrite.after.entry(image.end).or_default().push('(');
    rewrite.replace(
        texel.end..level.start,
        [open.into(), Piece::Tokens(offset.clone()), close.into()],
    );
    rewrite.replace(level.end..offset.end, []);
    Ok(())
}

/// naga cuts the fraction off a layer, where GLSL takes the nearest.
fn round_layer(arguments: &[Range<usize>], kind: &str, rewrite: &mut Rewrite) {
    let [sampler, coordinates, ..] = arguments else { return };
    let half_layer = match kind {
        "1DArray" => "vec2(0, 0.5) + (",
        "2DArray" => "vec3(0, 0, 0.5) + (",
        "2DArrayShadow" => "vec4(0, 0, 0.5, 0) + (",
        "CubeArray" | "CubeArrayShadow" => "vec4(0, 0, 0, 0.5) + (",
        _ => return,
    };
    rewrite.after.entry(sampler.end).or_default().push_str(half_layer);
    rewrite.before.entry(coordinates.end).or_default().push(')');
}

/// naga compares at level 0 whatever is asked, and in one dimension with the wrong component.
fn check_shadow(
    tokens: &Tokens,
    name: usize,
    arguments: &[Range<usize>],
    kind: &str,
) -> Result<()> {
    let is_zero = |argument: &Range<usize>| {
        let digits = tokens.text(argument.start).trim_end_matches(['f', 'F']);
        argument.len() == 1 && digits.parse() == Ok(0.0)
    };
    let function = tokens.text(name);
    let what = match kind.strip_suffix("Shadow") {
        None => return Ok(()),
        Some("1D" | "1DArray") => "a shadow sampler of one dimension",
        _ if function.contains("Grad") => "a shadow sampler with gradients",
        _ if function.contains("Lod") && !arguments.get(2).is_some_and(is_zero) => {
            "a shadow sampler at a level other than `0.0`"
        }
        _ => return Ok(()),
    };
    Err(tokens.refuse(name, what))
}

/// naga samples a texture with the sampler that it was last paired with.
fn check_one_sampler(tokens: &Tokens, constructor: usize, end: usize) -> Result<()> {
    let pair = |constructor: usize| {
        let words = constructor + 2..tokens.partner(constructor + 1);
        let mut words = words.filter(|&at| tokens.is_word(at)).map(|at| tokens.text(at));
        (words.next(), words.next())
    };
    let (texture, sampler) = pair(constructor);
    let mut inner = (constructor + 1..end).filter(|&at| sampler_kind(tokens, at).is_some());
    inner.find(|&at| pair(at).0 == texture && pair(at).1 != sampler).map_or(Ok(()), |at| {
        Err(tokens
            .refuse(at, "one texture with two samplers in one call")
            .with_help("put the inner result in a variable first"))
    })
}

/// Outside a fragment shader there are no derivatives, and `texture` reads level 0.
pub(super) fn sample_base_level(module: &mut Module) {
    for function in all_functions_mut(module) {
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::ImageSample { level: level @ SampleLevel::Auto, .. } = expression {
                *level = SampleLevel::Zero;
            }
        }
    }
}

/// Once a texture meets a shadow sampler, naga reads one number from it where GLSL reads four.
pub(super) fn check_depth_reads(module: &Module) -> Result<()> {
    for function in all_functions(module) {
        for (_, expression) in function.expressions.iter() {
            let (Expression::ImageSample { image, depth_ref: None, .. }
            | Expression::ImageLoad { image, .. }) = *expression
            else {
                continue;
            };
            let ty = match function.expressions[image] {
                Expression::GlobalVariable(global) => module.global_variables[global].ty,
                Expression::FunctionArgument(index) => function.arguments[index as usize].ty,
                _ => continue,
            };
            if let TypeInner::Image { class: ImageClass::Depth { .. }, .. } = module.types[ty].inner
            {
                let what = "in GLSL, a texture that is read both with and without a comparison";
                return Err(unsupported(what).at(span(function.expressions.get_span(image))));
            }
        }
    }
    Ok(())
}
