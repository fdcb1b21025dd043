//! Typed construction and rewriting of Reglet's IR at a cursor.
//!
//! ```
//! use ir_builder::Builder;
//! use ir_core::{Module, Op, Type};
//!
//! let mut module = Module::new();
//! let mut b = Builder::new_function(&mut module, "square", Some(Type::F32));
//! let x = b.param("x", Type::F32);
//! let product = b.op(Op::Mul, &[x, x])?;
//! b.emit(Op::Return, &[product])?;
//! assert!(module.to_string().contains("%0: f32 = mul %x, %x"));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Result types come from the typing rules in `ir-core`, so an ill-typed instruction is an error
//! at once. Rules that span several instructions are `ir-validate`'s.

mod aggregates;
mod builder;
mod control;
mod copy;
mod stencil;
mod values;

pub use builder::Builder;
pub use copy::{RegionEnd, ValueMap};
