//! Refuses what naga would compute in 16 bits, because it ranks `float16_t` above `float`.

use naga::{Expression, Literal, Module, Scalar};

use crate::error::{Result, span, unsupported};
use crate::walk::all_functions;

/// Checks that every conversion to 16 bits in `module` is written out in `text`.
pub(super) fn check(module: &Module, text: &str) -> Result<()> {
    let arenas = all_functions(module).map(|function| &function.expressions);
    for arena in arenas.chain([&module.global_expressions]) {
        for (handle, expression) in arena.iter() {
            let (Expression::As { target: Scalar::F16, .. } | Expression::Literal(Literal::F16(_))) =
                expression
            else {
                continue;
            };
            let place = span(arena.get_span(handle));
            let written = place.range().and_then(|range| text.get(range)).unwrap_or_default();
            let written = written.trim_start_matches(['-', ' ']);
            if !["float16_t", "f16vec", "f16mat"].iter().any(|ty| written.starts_with(ty)) {
                return Err(unsupported("in GLSL, mixing `float16_t` with another type")
                    .at(place)
                    .with_help("convert one side, with `float(x)` or `float16_t(x)`"));
            }
        }
    }
    Ok(())
}
