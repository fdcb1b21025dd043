//! Reads GLSL through naga's front end, with its faults mended.

mod aliasing;
mod builtins;
mod constants;
mod effects;
mod faults;
mod halves;
mod interface;
mod lines;
mod outline;
mod rehearsal;
mod respell;
mod rewrite;
mod sampling;
mod scopes;
mod shapes;
mod std140;
mod tokens;

use ir_core::Stage;
use naga::Module;
use naga::front::glsl::{Frontend, Options};

use self::effects::Effects;
use self::outline::Outline;
use self::rewrite::{Rewrite, Rewritten};
use self::tokens::Tokens;
use crate::error::{Result, catching_panics, malformed};
use crate::returns::give_added_returns_a_value;
use crate::walk::all_functions_mut;
use crate::{enums, places};

/// Macros can expand to far more than the source.
const MAX_TOKENS: usize = 8 << 20;

/// Parses and validates `source`. Spans are byte offsets into it. Call it on the large stack.
///
/// Also gives whether an output other than the position is invariant, which the module cannot say.
pub(crate) fn read(source: &str, stage: Stage) -> Result<(Module, bool)> {
    let tokens = catching_panics("GLSL preprocessor", || Tokens::within_limits(source))?;
    let outline = Outline::of(&tokens);
    let mut rewrite = Rewrite::default();
    constants::check(&outline)?;
    let hidden_members = scopes::respell(&outline, &mut rewrite)?;
    builtins::respell(&outline, &mut rewrite)?;
    sampling::respell(&tokens, &mut rewrite)?;
    let first = rewrite.apply(&tokens);
    let mut module = parse(&first, stage)?;

    // The rest depends on what the functions do, which takes a module to tell.
    let effects = Effects::of(&outline, &mut module);
    effects.check_order()?;
    respell::for_naga(&outline, &effects, &module, &mut rewrite);
    shapes::respell_matrices(&tokens, &first, &module, &mut rewrite);
    let second = rewrite.apply(&tokens);
    if second.text != first.text {
        module = parse(&second, stage)?;
    }
    let mut module = places::restore(Ok(module), &|range| second.original(range))?;

    sampling::check_depth_reads(&module)?;
    if stage != Stage::Fragment {
        sampling::sample_base_level(&mut module);
    }
    hidden_members.restore(&mut module);
    std140::mend(&tokens, &mut module)?;
    interface::mend(&tokens, &mut module)?;
    aliasing::mend(&mut module);
    // In GLSL, a function that reaches its end gives an undefined value.
    all_functions_mut(&mut module).for_each(give_added_returns_a_value);
    shapes::validate_with_remainders(&mut module).map_err(faults::with_way_out)?;
    Ok((module, stage != Stage::Compute && has_invariant_output(&tokens)))
}

fn has_invariant_output(tokens: &Tokens<'_>) -> bool {
    (0..tokens.len()).any(|at| match tokens.text(at) {
        "invariant" => !matches!(tokens.text(at + 1), "gl_Position" | "in"),
        directive => {
            ["pragma", "invariant", "all"].iter().all(|word| directive.contains(word))
                && directive.trim_start().starts_with('#')
        }
    })
}

/// The module, with spans in the respelled text. An error has its place in the user's.
fn parse(respelled: &Rewritten, stage: Stage) -> Result<Module> {
    let (options, text) = (Options::from(enums::export_stage(stage)?), &respelled.text);
    let parsed = catching_panics("GLSL reader", || {
        Frontend::default().parse(&options, text).map_err(|faults| {
            let first = faults.errors.first();
            first.map_or_else(
                || malformed("it does not parse"),
                |fault| faults::explain(fault, text),
            )
        })
    });
    let checked = parsed.and_then(|module| halves::check(&module, text).map(|()| module));
    checked.or_else(|fault| places::restore(Err(fault), &|range| respelled.original(range)))
}
