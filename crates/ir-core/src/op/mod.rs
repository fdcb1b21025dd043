//! Operations, and what can be asked of any of them.

mod effects;
mod suffix;
mod table;

pub use effects::Effects;
pub use suffix::{
    Alignment, Anchor, AtomicOp, Axes, Axis, Component, Control, Fences, ForMode, Gather, Level,
    Order, Reduction, Sample, Scan, Side, Swizzle,
};
pub use table::Op;

use crate::typing::Rule;

impl Op {
    /// What the operation does beside giving results, without what its regions or callee do.
    #[inline]
    pub fn effects(self) -> Effects {
        match self {
            Op::TextureSample(Sample { level: Level::Auto | Level::Bias, .. }) => {
                self.listed_effects() | Effects::CONVERGENT
            }
            _ => self.listed_effects(),
        }
    }

    /// Whether it calls a function, of the module or external.
    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call(_) | Op::CallExternal(..))
    }

    /// Whether it ends a region.
    #[inline]
    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            Op::Yield | Op::Break | Op::Continue | Op::BreakIf | Op::Return | Op::Unreachable
        )
    }

    /// Whether it owns regions. Its results are then whatever those hand out.
    #[inline]
    pub fn has_regions(self) -> bool {
        matches!(self.rule(), Rule::Structured)
    }

    /// Whether its operands leave the type of its result open, so that it must be given.
    pub fn needs_result_type(self) -> bool {
        matches!(self.rule(), Rule::Declared(_))
    }

    /// Whether each lane of its result depends only on that lane of each vector operand.
    /// `convert` and `bitcast` are not counted, since they also take other shapes.
    pub fn is_lanewise(self) -> bool {
        matches!(self.rule(), Rule::Same(..) | Rule::Test(..) | Rule::Lanewise(_))
    }
}
