//! Runs Reglet's passes and yours in order, and names the one that breaks a module.
//!
//! ```
//! use ir_core::Target;
//! use ir_verify::{Options, Verifier};
//! use pipeline::{OptLevel, Pipeline};
//!
//! let mut module = ir_text::parse(
//!     "global @out: array<vec3<f32>, 2> storage binding(0, 0)
//!      func @main() compute(1, 1, 1) {
//!        store @out, array<vec3<f32>, 2>()
//!        return
//!      }",
//! )?;
//! let mut verifier = Verifier::new(Options::default());
//! Pipeline::standard(Target::Spirv, OptLevel::O2).run_observed(&mut module, &mut [&mut verifier])?;
//! assert!(verifier.report().all(|entry| entry.is_checked()));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Each pass runs in a `tracing` span at debug level, named [`PASS_SPAN`]. The span covers the pass
//! alone, and has the fields `name` and `changed`.

mod driver;
mod observer;
mod registry;
mod stack;
mod standard;
mod standard_stencils;

pub use driver::{PASS_BROKE_IR, PASS_SPAN, Pipeline};
pub use lower_stencils::{Strides, gpu};
pub use observer::{Observer, Step};
pub use registry::{find_pass, passes};
pub use stack::with_large_stack;
pub use standard::OptLevel;
