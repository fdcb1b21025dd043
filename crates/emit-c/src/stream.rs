//! The operations that tell the caches what is coming.

use ir_core::{Diagnostic, Op, Value};

use crate::function::Writer;
use crate::scalar::{bare, call};

impl Writer<'_, '_> {
    /// A `prefetch`, a `stream`, or the `memory_barrier` that ends a run of those.
    pub fn cache_hint(&mut self, op: Op, args: &[Value]) -> Result<(), Diagnostic> {
        self.unit.uses_streams = true;
        let args = args.iter().map(|&arg| self.operand(arg)).collect::<Result<Vec<_>, _>>()?;
        self.line(match (op, &args[..]) {
            (Op::Prefetch, [array, index, count]) => format!(
                "rg_prefetch(rg_address({array}, {}), (size_t){count} * sizeof *{array});",
                bare(index)
            ),
            (Op::Stream, [to, index, from, count, is_cold]) => format!(
                "if ({count} > 0) rg_stream({to} + {index}, {from}, (size_t){count} * sizeof *{to}, {});",
                bare(is_cold)
            ),
            _ => "rg_stream_fence();".into(),
        });
        Ok(())
    }

    pub fn count_to_cache_line(
        &mut self,
        result: Value,
        array: Value,
        index: Value,
    ) -> Result<(), Diagnostic> {
        self.unit.uses_streams = true;
        let args = [self.operand(array)?, self.operand(index)?];
        self.define(result, call("rg_to_cache_line", &args))
    }
}
