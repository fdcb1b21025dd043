"""The Philox4x32-10 generator, giving the numbers that pystencils gives."""

from collections.abc import Sequence

import numpy as np

from .._call import DType
from .._rir import F64, Value, Writer

_U32: DType = np.dtype(np.uint32)
_U64: DType = np.dtype(np.uint64)
_ROUNDS = 10
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def philox(out: Writer, arguments: Sequence[Value], dtype: DType) -> list[Value]:
    """From four counters and two keys, four `float32` or two `float64` between 0 and 1."""
    words = _scramble(out, [out.cast(argument, _U32) for argument in arguments])
    if dtype != F64:
        return [_fraction(out, word, 32, dtype) for word in words]
    wide = [out.cast(word, _U64) for word in words]
    return [
        _fraction(out, out.op("xor", low, out.op("shl", high, out.constant(21, _U64))), 53, dtype)
        for low, high in (wide[:2], wide[2:])
    ]


def _scramble(out: Writer, arguments: Sequence[Value]) -> list[Value]:
    *words, first_key, second_key = arguments
    for turn in range(_ROUNDS):
        mixed = []
        # Each half of the state is made from the other half's product.
        for half, key in enumerate((first_key, second_key)):
            factor = out.constant(_MULTIPLIERS[1 - half], _U64)
            product = out.op("mul", out.cast(words[2 - 2 * half], _U64), factor)
            high = out.cast(out.op("shr", product, out.constant(32, _U64)), _U32)
            stepped = out.op("add", key, out.constant(turn * _KEY_STEPS[half] % 2**32, _U32))
            mixed += [out.op("xor", out.op("xor", high, words[2 * half + 1]), stepped)]
            mixed += [out.cast(product, _U32)]
        words = mixed
    return words


def _fraction(out: Writer, whole: Value, bits: int, dtype: DType) -> Value:
    """The middle of the `whole`-th of 2 ** bits equal parts of the unit interval."""
    scaled = out.op("mul", out.cast(whole, dtype), out.constant(2.0**-bits, dtype))
    return out.op("add", scaled, out.constant(2.0 ** -(bits + 1), dtype))
