//! Reads GLSL through naga's front end, with its faults mended.

mod faults;
mod lines;
mod rehearsal;
mod respell;
mod rewrite;
mod std140;
mod tokens;

use ir_core::Stage;
use naga::Module;
use naga::front::glsl::{Frontend, Options};

use self::tokens::Tokens;
use crate::error::{Result, catching_panics, malformed};
use crate::{places, twins, validate};

/// Macros can expand to far more than the source.
const MAX_TOKENS: usize = 8 << 20;

/// Parses and validates `source`. Spans are byte offsets into it. Call it on the large stack.
pub(crate) fn read(source: &str, stage: Stage) -> Result<Module> {
    let tokens = catching_panics("GLSL preprocessor", || Tokens::within_limits(source))?;
    let mut module = parse(source, stage)?;
    let rewrite = respell::for_naga(&tokens, &mut module)?;
    if !rewrite.is_empty() {
        let respelled = rewrite.apply(&tokens);
        module =
            places::restore(parse(&respelled.text, stage), &|range| respelled.original(range))?;
    }
    std140::mend(&tokens, &mut module)?;
    validate(&module).map(|()| module)
}

fn parse(text: &str, stage: Stage) -> Result<Module> {
    let options = Options::from(twins::export_stage(stage)?);
    catching_panics("GLSL reader", || {
        Frontend::default().parse(&options, text).map_err(|faults| {
            let first = faults.errors.first();
            first.map_or_else(
                || malformed("it does not parse"),
                |fault| faults::explain(fault, text),
            )
        })
    })
}
