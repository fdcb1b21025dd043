//! What a host must know of a compiled shader, and where it may ask resources to go.
//!
//! A writer tells what it decided as an [`Interface`]. The `reglet` crate joins that with the
//! input's declarations into a [`Reflection`], which serde turns into the JSON of `--reflect`.
//!
//! ```
//! use ir_core::Binding;
//! use ir_reflect::{Bindable, Place};
//!
//! assert_eq!("sampler:1:4".parse(), Ok(Bindable::Sampler(Binding { group: 1, binding: 4 })));
//! assert_eq!("7".parse(), Ok(Place { group: None, index: 7 }));
//! ```

mod binding_map;
mod host;
mod numbering;
mod reflection;
mod resource;
mod specialization;
mod words;

pub use binding_map::{Bindable, Place};
pub use host::{BufferSize, BuiltinValue, EntryInterface, HostInput, Interface, Slot, Table};
pub use numbering::Numbering;
pub use reflection::{EntryPoint, Number, Override, Reflection, Requirements, Size, Varying};
pub use resource::{Layout, Member, Resource, ResourceKind, Shape, Struct};
pub use specialization::specialization_ids;
