//! Whether a run has left the bytes that the interpreter left.

use ir_core::Module;
use ir_interp::{Leaf, for_each_leaf};
use reglet::run::{Call, Outcome};

use super::Buffers;

/// As [`first_difference`], for a GPU, which need not keep the sign of a zero.
pub fn difference(
    module: &Module,
    call: &Call,
    expected: &Outcome,
    mut actual: Buffers,
) -> Option<String> {
    for ((memory, wanted), got) in call.memories.iter().zip(&expected.buffers).zip(&mut actual) {
        for_each_leaf(&module.types, memory.ty, got.len(), |Leaf { scalar, offset, .. }| {
            let is_zero = |bits| scalar.is_float() && scalar.float_value(bits) == 0.0;
            if wanted.read(offset, scalar).is_some_and(is_zero) {
                let top = offset + scalar.size() as usize - 1;
                got[top] = got[top] & 0x7f | wanted.bytes()[top];
            }
        });
    }
    first_difference(call, expected, &actual)
}

/// The first byte that is not as the interpreter has it.
pub fn first_difference(call: &Call, expected: &Outcome, actual: &[Vec<u8>]) -> Option<String> {
    call.memories.iter().zip(&expected.buffers).zip(actual).find_map(|((memory, wanted), got)| {
        let byte = wanted.first_difference(got)?;
        let (name, wanted, got) = (&memory.name, wanted.bytes()[byte], got[byte]);
        Some(format!(
            "byte {byte} of `{name}` is {got:#04x}, and the interpreter gives {wanted:#04x}"
        ))
    })
}
