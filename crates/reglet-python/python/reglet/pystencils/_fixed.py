"""Stand-ins for the arrays of a kernel whose fields have fixed shapes.

They let it be built for just those shapes, before its first call. Its rows then lie at constant
distances from each other, which about halves the time of a small lattice Boltzmann kernel.
"""

import numpy as np

from .._call import Array
from ._arrays import Passed, accept
from ._front_end import Buffer, Source, numpy_dtype
from ._records import aligned_dtype

#: A kernel on larger arrays waits for memory in any case.
_MOST_BYTES = 1 << 30


def stand_ins(source: Source, entries: int) -> list[Passed] | None:
    """Arrays as the fields declare them, if all but an index list are fixed. That has `entries`."""
    passed = []
    for buffer in source.buffers:
        is_list = not source.is_dense and buffer.name == source.space.index_list.name
        array = _index_list(buffer, entries) if is_list else _declared(buffer)
        if array is None:
            return None
        passed.append(accept(buffer, array))
    return passed


def _index_list(buffer: Buffer, entries: int) -> Array | None:
    if not buffer.is_records or len(buffer.shape) != 1:
        return None
    [size] = buffer.shape
    length = size if isinstance(size, int | np.integer) else entries
    return np.empty(length, aligned_dtype(buffer.element))


def _declared(buffer: Buffer) -> Array | None:
    if buffer.field is None or buffer.is_records or buffer.may_have_margins:
        return None
    shape, dtype = buffer.shape, numpy_dtype(buffer.element)
    strides = [getattr(stride, "value", stride) for stride in buffer.strides[: len(shape)]]
    if not all(isinstance(each, int | np.integer) and each > 0 for each in [*shape, *strides]):
        return None
    count = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if count * dtype.itemsize > _MOST_BYTES:
        return None
    # Memory that is never touched costs nothing.
    memory = np.empty(count, dtype)
    return np.ndarray(shape, dtype, memory, strides=[each * dtype.itemsize for each in strides])
