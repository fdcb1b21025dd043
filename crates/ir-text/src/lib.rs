//! Parses `.rir` text, the form in which [`ir_core::Module`] prints.
//!
//! ```
//! let text = "rir 2\n\nfunc @twice(%x: i32) -> i32 {\n  %y: i32 = add %x, %x\n  return %y\n}\n";
//! let module = ir_text::parse(text)?;
//! assert_eq!(module.to_string(), text);
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Parsing checks syntax and names. Give the module to `ir-validate` before any pass.

mod constants;
mod function;
mod items;
mod lexer;
mod parser;
mod types;

use ir_core::{Diagnostic, Module};

/// The module that `text` spells. Spans are byte ranges in `text`.
pub fn parse(text: &str) -> Result<Module, Diagnostic> {
    items::check_version(text)?;
    parser::Parser::new(text, lexer::tokenize(text)?).module()
}
