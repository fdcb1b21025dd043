//! Gives built-in variables, functions and constructors the types that GLSL says they have.

use super::outline::{Outline, is_numeric_type};
use super::rewrite::{Piece, Rewrite};
use super::tokens::Tokens;
use crate::error::Result;

/// naga takes these for `uint`.
const SIGNED_INPUTS: [&str; 7] = [
    "gl_VertexIndex",
    "gl_InstanceIndex",
    "gl_BaseVertex",
    "gl_BaseInstance",
    "gl_DrawID",
    "gl_PrimitiveID",
    "gl_SampleID",
];

pub(super) fn respell(outline: &Outline, rewrite: &mut Rewrite) -> Result<()> {
    let tokens = outline.tokens;
    drop_redeclarations(outline, rewrite)?;
    for at in 0..tokens.len() {
        let word = tokens.text(at);
        if SIGNED_INPUTS.contains(&word) {
            rewrite.replace(at..at + 1, [Piece::Text(format!("int({word})"))]);
        } else if is_numeric_type(word) && tokens.text(at + 1) == "(" {
            shape_conversion(tokens, at, rewrite);
        }
    }
    count_bits_as_signed(outline, rewrite)
}

/// naga takes a built-in that is declared again for an ordinary variable at location 0.
fn drop_redeclarations(outline: &Outline, rewrite: &mut Rewrite) -> Result<()> {
    let tokens = outline.tokens;
    for name in tokens.onwards(0).filter(|&at| tokens.text(at).starts_with("gl_")) {
        let is_block = tokens.text(name + 1) == "{";
        let end = tokens.partner(name + 1) + 1;
        let says_nothing_new = is_block
            && (tokens.before(name), tokens.text(name), tokens.text(end))
                == ("out", "gl_PerVertex", ";")
            && !(name..end).any(|at| matches!(tokens.text(at), "invariant" | "layout"));
        if says_nothing_new {
            rewrite.replace(name - 1..end + 1, []);
        } else if is_block || outline.is_declared_at(name) {
            let what = format!("a declaration of the built-in `{}`", tokens.text(name));
            return Err(tokens.refuse(name, &what));
        }
    }
    Ok(())
}

/// naga gives `vec3(b)` the shape of `b` if that is boolean. Converting again gives the right one.
fn shape_conversion(tokens: &Tokens, ty: usize, rewrite: &mut Rewrite) {
    let [argument] = &tokens.arguments(ty + 1)[..] else { return };
    let is_number = argument.len() == 1 && !tokens.is_word(argument.start);
    if !is_number {
        rewrite.after.entry(ty + 1).or_default().push_str(&format!("{}(", tokens.text(ty)));
        rewrite.before.entry(argument.end).or_default().push(')');
    }
}

/// naga gives `bitCount` the type of its argument.
fn count_bits_as_signed(outline: &Outline, rewrite: &mut Rewrite) -> Result<()> {
    let tokens = outline.tokens;
    let is_call = |&at: &usize| tokens.text(at) == "bitCount" && tokens.text(at + 1) == "(";
    let calls: Vec<_> = (0..tokens.len()).filter(is_call).collect();
    if calls.is_empty() {
        return Ok(());
    }
    let signed = tokens.unused_name("signed_count");
    for call in calls {
        if outline.follows_type(call) {
            return Err(tokens.refuse(call, "a function named `bitCount`").with_help("rename it"));
        }
        rewrite.replace(call..call + 1, [Piece::Text(format!("{signed}(bitCount"))]);
        rewrite.before.entry(tokens.partner(call + 1)).or_default().push(')');
    }
    let first = (0..tokens.len()).find(|&at| !tokens.is_directive(at)).unwrap_or(0);
    for (to, from) in [("int", "uint"), ("ivec2", "uvec2"), ("ivec3", "uvec3"), ("ivec4", "uvec4")]
    {
        let function = format!("{to} {signed}({from} count) {{ return {to}(count); }} ");
        rewrite.before.entry(first).or_default().push_str(&function);
    }
    Ok(())
}
