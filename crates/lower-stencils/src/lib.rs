//! Lowers stencils: to tiled loops for a CPU with [`LowerStencils`], and to compute entry points
//! and a plan of dispatches for a GPU with [`gpu`].
//!
//! ```
//! use ir_core::{Pass, PassContext};
//! use lower_stencils::LowerStencils;
//!
//! let mut module = ir_text::parse(
//!     "func @slope(%a: field<f64, ijk, read> noalias, %out: field<f64, ijk> noalias) kernel {
//!        %square: field<f64, ijk> = temporary
//!        computation.parallel {
//!          interval.start.end 0, 0 {
//!            stage 0, 0, 0, 1 {
//!              %x: f64 = field_load %a, 0, 0, 0
//!              %y: f64 = mul %x, %x
//!              field_store %square, 0, 0, 0, %y
//!            }
//!            stage 0, 0, 0, 0 {
//!              %here: f64 = field_load %square, 0, 0, 0
//!              %north: f64 = field_load %square, 0, 1, 0
//!              %rise: f64 = sub %north, %here
//!              field_store %out, 0, 0, 0, %rise
//!            }
//!          }
//!        }
//!        return
//!      }",
//! )?;
//! let mut context = PassContext::default();
//! LowerStencils::default().run(&mut module, &mut context)?;
//! assert!(context.notes.iter().any(|note| note.message == "`square` is a buffer of 2 rows"));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```

mod cpu;
pub mod gpu;

pub use cpu::{LowerStencils, Strides};
