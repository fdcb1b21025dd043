//! What a stencil kernel reads and writes, where, and in which order.
//!
//! [`Kernel`] is the summary that the stencil passes share. [`Footprint`] tells a caller how large
//! its arrays must be, and [`unset_reads`] warns of temporaries that are read before they are set.

mod dependence;
mod flow;
mod footprint;
mod guard;
mod kernel;
mod params;
mod scan;
mod zone;

pub use dependence::{Distance, Touch, Touches};
pub use flow::{Flow, Site, unset_reads};
pub use footprint::Footprint;
pub use kernel::{Access, Field, FieldKind, Interval, Kernel, Stage};
pub use params::{LoweredParam, lowered_params};
pub use zone::{Edge, Points, Stretch, Zone};

/// The index of the vertical axis in offsets and zones.
pub const K: usize = 2;
