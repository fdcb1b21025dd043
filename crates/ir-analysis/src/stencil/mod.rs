//! What a stencil kernel reads and writes, where, and in which order.
//!
//! | For | Item | Tells |
//! |---|---|---|
//! | a caller | [`Footprint`] | how large its arrays must be, and which may share memory |
//! | | [`lowered_params`] | how to pass them |
//! | | [`unset_reads`] | which temporaries are read before they are set |
//! | a pass | [`Kernel`] | the fields, intervals, stages and accesses |
//! | | [`Reference`], [`Distance`] | which accesses depend on each other, and from how far |
//! | | [`Flow`] | which stores a load may see |
//! | | [`Points`] | sets of points on a domain of unknown size |
//! | | [`PositionDependent`], [`Predication`] | what may run at points that do not need it |
//! | | [`Conditions`], [`RowUniform`] | which tests need not be made at each point |
//! | | [`cost`] | what a stage costs |

mod conditions;
pub mod cost;
mod dependence;
mod flow;
mod footprint;
mod guard;
mod ids;
mod kernel;
mod params;
mod position;
mod predication;
mod scan;
mod structure;
mod uniform;
mod unset;
mod zone;

pub use conditions::{Conditions, RowUniform};
pub use dependence::{Distance, Reference, References};
pub use flow::{Flow, Site};
pub use footprint::{AccessBox, Footprint};
pub use ids::{FieldId, IdRange, IntervalId, Intervals, StageId, Stages};
pub use kernel::{Access, Field, FieldKind, Interval, Kernel, Stage};
pub use params::{LoweredParam, lowered_params};
pub use position::PositionDependent;
pub use predication::{Predication, safe_operand};
pub use structure::{children, hoist_loose_code};
pub use unset::{AlwaysSet, unset_reads};
pub use zone::{AxisRange, Bound, Points, Zone};

/// The index of the vertical axis in offsets and zones.
pub const K: usize = 2;
