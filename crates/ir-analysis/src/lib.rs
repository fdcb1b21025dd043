//! Facts that Reglet's passes share: effects, aliasing, field extents and dependences.
//!
//! ```
//! use ir_analysis::effects::CallSummaries;
//! use ir_core::Space;
//!
//! let module = ir_text::parse(
//!     "global @count: u32 private
//!      func @reset() {
//!        store @count, 0u
//!        return
//!      }",
//! )?;
//! let effects = CallSummaries::new().of(&module, module.find_func("reset").unwrap());
//! assert!(effects.writes(Space::Private) && !effects.writes(Space::Storage));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```

pub mod aliasing;
pub mod effects;
pub mod joins;
pub mod operands;
pub mod stencil;
pub mod termination;
pub mod writes;
