//! Reglet passes that make memory layouts legal for a target.
//!
//! ```
//! use ir_core::{Pass, PassContext, Target};
//!
//! let text = "global @weights: array<f32, 4, stride 16> uniform binding(0, 0)";
//! let mut module = ir_text::parse(text)?;
//! passes_memory::PadArrayElements.run(&mut module, &mut PassContext::new(Target::Wgsl))?;
//! assert!(module.to_string().contains("global @weights: array<$padded_f32, 4> uniform"));
//! # Ok::<(), ir_core::Diagnostic>(())
//! ```
//!
//! Each pass takes a valid module. None moves a byte that the host can see.

mod apply_bounds;
mod erase_structs;
mod guarantees;
mod lower_layouts;
mod materialize_padding;
mod pad_array_elements;
mod preserve_padding;
mod reshape;
mod specialize_pointer_params;
mod split_matrix_members;
mod widen_small_integers;

pub use apply_bounds::ApplyBounds;
pub use erase_structs::EraseStructs;
pub use lower_layouts::{BuffersAsWords, LowerLayouts};
pub use materialize_padding::MaterializePadding;
pub use pad_array_elements::PadArrayElements;
pub use preserve_padding::PreservePadding;
pub use specialize_pointer_params::SpecializePointerParams;
pub use split_matrix_members::SplitMatrixMembers;
pub use widen_small_integers::WidenSmallIntegers;
