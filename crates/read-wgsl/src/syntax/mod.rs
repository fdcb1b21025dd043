//! Text to a tree.

pub mod ast;
mod attribute;
mod declaration;
mod expression;
mod lexer;
mod number;
mod parser;
mod statement;
pub mod symbols;
mod token;

pub use parser::parse;
