//! The operations that tell the caches what is coming.
//!
//! They are written out line by line, as a compiler takes far longer over many short loops.

use ir_core::{Diagnostic, Op, Value};

use crate::function::Writer;
use crate::scalar::{bare, call};

const CACHE_LINE: u64 = 64;

/// A longer run is prefetched only in part, and is copied through the caches.
const MOST_LINES: u64 = 16;

impl Writer<'_, '_> {
    /// A `prefetch`, a `stream`, or the `memory_barrier` that ends a run of those.
    pub fn cache_hint(&mut self, op: Op, args: &[Value]) -> Result<(), Diagnostic> {
        self.unit.uses_streams = true;
        match (op, args) {
            (Op::Prefetch, &[array, index, count]) => self.prefetch(array, index, count),
            (Op::Stream, &[to, index, from, count, is_cold]) => {
                self.stream((to, index), from, count, is_cold)
            }
            _ => {
                self.line("rg_stream_fence();".into());
                Ok(())
            }
        }
    }

    fn prefetch(&mut self, array: Value, index: Value, count: Value) -> Result<(), Diagnostic> {
        let bytes = self.known_run(array, count).map_or(1, |run| run.bytes);
        let (array, index) = (self.operand(array)?, self.operand(index)?);
        for line in 0..bytes.div_ceil(CACHE_LINE).min(MOST_LINES) {
            self.line(format!("rg_prefetch({array}, {}, {});", bare(&index), line * CACHE_LINE));
        }
        Ok(())
    }

    fn stream(
        &mut self,
        (to, index): (Value, Value),
        from: Value,
        count: Value,
        is_cold: Value,
    ) -> Result<(), Diagnostic> {
        let whole_lines = self
            .known_run(to, count)
            .filter(|run| run.bytes % CACHE_LINE == 0 && run.bytes <= MOST_LINES * CACHE_LINE);
        let (to, from) = (self.operand(to)?, self.operand(from)?);
        let target = format!("{to} + {}", self.operand(index)?);
        let Some(run) = whole_lines else {
            let count = self.operand(count)?;
            let bytes = format!("(size_t){count} * sizeof *{to}");
            self.line(format!("if ({count} > 0) __builtin_memcpy({target}, {from}, {bytes});"));
            return Ok(());
        };
        let is_cold = self.operand(is_cold)?;
        for line in 0..run.bytes / CACHE_LINE {
            let first = line * CACHE_LINE / u64::from(run.array.stride);
            let args =
                [format!("{target} + {first}"), format!("{from} + {first}"), is_cold.clone()];
            self.line(call("rg_stream_line", &args) + ";");
        }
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
