//! What a stencil kernel reads and writes, where, and in which order.
//!
//! [`Footprint`] tells a caller how large its arrays must be, [`lowered_params`] how to pass them,
//! and [`unset_reads`] warns of temporaries that are read before they are set.

mod dependence;
mod flow;
mod footprint;
mod guard;
mod kernel;
mod params;
mod scan;
mod zone;

pub use flow::unset_reads;
pub use footprint::Footprint;
pub use params::{LoweredParam, lowered_params};

// `Kernel` and its parts are the summary that Reglet's own stencil passes share.
#[doc(hidden)]
pub use self::{
    dependence::{Distance, Touch, Touches},
    flow::{Flow, Site},
    kernel::{Access, Field, FieldKind, Interval, Kernel, Stage},
    zone::{Edge, Points, Stretch, Zone},
};

/// The index of the vertical axis in offsets and zones.
#[doc(hidden)]
pub const K: usize = 2;
