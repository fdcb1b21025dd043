//! Translates between naga modules and Reglet's IR, and so writes shading languages.
//!
//! ```
//! use bridge_naga::{WriteOptions, import, naga, write};
//! use ir_core::Target;
//!
//! let module = import(&naga::front::wgsl::parse_str(
//!     "@group(0) @binding(0) var<storage, read_write> total: u32;
//!      @compute @workgroup_size(1) fn count() { total += 1; }",
//! )?)?;
//! let msl = write(&module, Target::Msl, &WriteOptions::default())?;
//! assert!(String::from_utf8_lossy(&msl).contains("kernel void count("));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Nothing here changes a layout. Between reading and writing, the passes of `passes-memory` must
//! leave only layouts that the target can say; the `reglet` crate runs them.

mod enums;
mod error;
mod export;
mod import;
mod options;
mod stack;
mod validate;
mod walk;
mod wording;
mod write;

pub use export::export;
pub use import::import;
pub use naga;
pub use options::WriteOptions;
pub use stack::with_large_stack;
pub use validate::validate;
pub use write::{needed_features, write, write_described};
