//! What a caller can choose about the output.

use std::collections::BTreeMap;

use ir_core::Global;
use ir_reflect::Place;

/// Choices for [`write`](crate::write).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteOptions {
    /// The major and minor number of the MSL version. What that lacks is refused. Without it the
    /// lowest that will do is taken.
    pub version: Option<(u8, u8)>,
    /// The slots of these resources. The others are numbered around them.
    pub slots: BTreeMap<Global, u32>,
    /// Where immediate data goes.
    pub immediates: Option<Place>,
    /// Where the buffer of sizes goes.
    pub host_buffer: Option<Place>,
}
