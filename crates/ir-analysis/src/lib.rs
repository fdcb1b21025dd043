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
pub mod stencil;

// Hidden items serve Reglet's own crates, and may change in any release.
#[doc(hidden)]
pub mod joins;
#[doc(hidden)]
pub mod operands;
#[doc(hidden)]
pub mod termination;
#[doc(hidden)]
pub mod writes;
