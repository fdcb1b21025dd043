//! Reglet passes that rewrite stencils into faster stencils.
//!
//! ```
//! use ir_core::{Pass, PassContext};
//! use passes_stencil::MergeOnTheFly;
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
//! MergeOnTheFly.run(&mut module, &mut context)?;
//! assert!(context.notes.iter().any(|note| note.message == "recomputed `square` at 2 offsets"));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Passes that leave variables behind expect the scalar clean-up of `passes-scalar` after them.

mod buffer_outputs;
mod cache_levels;
mod edit;
mod if_to_select;
mod merge_on_the_fly;
mod merge_stages;
mod sink_field_stores;
mod split_regions;
mod split_temporaries;
mod trim_extents;

pub use buffer_outputs::BufferOutputs;
pub use cache_levels::CacheLevels;
pub use if_to_select::IfToSelect;
pub use merge_on_the_fly::MergeOnTheFly;
pub use merge_stages::MergeStages;
pub use sink_field_stores::SinkFieldStores;
pub use split_regions::SplitRegions;
pub use split_temporaries::SplitTemporaries;
pub use trim_extents::TrimExtents;
