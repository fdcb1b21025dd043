//! A function as statements and expressions, for any language in the family of C.
//!
//! [`build`] makes one statement of each instruction, with a variable for each region result and
//! carried value. [`body`] goes on to write values where they are used, to keep `else if` from
//! nesting too deep, and to give each variable its scope and each loop its heading. [`names`] and
//! [`text`] serve the printer.

mod build;
pub mod chains;
mod declare;
mod footprint;
mod inline;
pub mod literals;
pub mod names;
mod short_circuit;
pub mod text;
pub mod tree;

use ir_analysis::effects::CallSummaries;
use ir_core::{Const, Diagnostic, EntitySet, Func, Function, Module, Type, ValueDef};

pub use self::build::build;
use self::tree::Body;

/// What a language lets its statements do.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// A pointer may have a name.
    pub names_pointers: bool,
    /// An exchange tells whether it took place. Otherwise its old value is compared.
    pub tells_exchanges: bool,
    /// A value may be written where it is used. Otherwise each has a statement of its own.
    pub nests_values: bool,
    /// So may one that has an effect.
    pub nests_effects: bool,
}

/// Adds the types and the constants that a function holds, which a writer may have to declare.
pub fn survey(function: &Function, types: &mut EntitySet<Type>, constants: &mut EntitySet<Const>) {
    types.extend(function.result);
    types.extend(function.params().iter().map(|&param| function.ty(param)));
    for inst in function.all_insts() {
        let params = function.regions(inst).iter().flat_map(|&it| function.region_params(it));
        for &value in function.args(inst).iter().chain(function.results(inst)).chain(params) {
            types.insert(function.ty(value));
            if let ValueDef::Const(constant) = function.def(value) {
                constants.insert(constant);
            }
        }
    }
}

/// A function as a person would write it.
pub fn body(
    module: &Module,
    func: Func,
    calls: &mut CallSummaries,
    style: Style,
) -> Result<Body, Diagnostic> {
    let mut body = build(module, func, style)?;
    if style.nests_values {
        inline::inline(module, calls, &mut body, style);
    }
    chains::flatten(&mut body.block, 1);
    declare::declare(&mut body);
    Ok(body)
}
