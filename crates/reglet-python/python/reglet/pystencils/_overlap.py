"""Decides whether a kernel may be given one array for several of its fields."""

from collections.abc import Sequence
from typing import Any

from .. import _call
from .._call import Operand, Part
from ._arrays import Passed
from ._front_end import Source


def check_overlaps(
    source: Source, operands: Sequence[Operand], passed: Sequence[Passed], ranges: Sequence[range]
) -> bool:
    """Whether an element is written as one field and used as another, each point keeping to itself.

    Raises if the result would depend on the order of the points.
    """
    arrays = {each.buffer.name: each for each in passed}
    aliased = False
    for first, second in _call.check_writes(operands):
        parts = (_parts(source, each, arrays[each.name], ranges) for each in (first, second))
        if not _call.conflicts(*parts):
            continue
        names = {first.name, second.name}
        offsets = {access.offset for access in source.accesses if access.buffer.name in names}
        is_reduction = bool(names & source.reductions.keys())
        keeps_to_itself = len(offsets) == 1 and None not in offsets and not is_reduction
        if not (keeps_to_itself and first.coincides_with(second)):
            raise _call.overlap_error(first, second)
        aliased = True
    return aliased


def _parts(source: Source, operand: Operand, passed: Passed, ranges: Sequence[range]) -> list[Part]:
    whole = [Part(operand.touched, operand.written)]
    accesses = [access for access in source.accesses if access.buffer is passed.buffer]
    if not (accesses and ranges and all(ranges)):
        return whole
    parts = []
    for access in accesses:
        if access.offset is None or not access.is_static:
            return whole
        offsets: tuple[Any, ...] = (*access.offset, *access.index)
        turns = [*ranges, *(range(1) for _ in access.index)]
        slices = []
        for offset, steps, (low, high) in zip(offsets, turns, passed.limits, strict=True):
            first, last = steps[0] + offset, steps[-1] + offset
            if first < low or last >= high:
                return whole
            slices.append(slice(first - low, last + 1 - low, steps.step))
        parts.append(Part(passed.view[tuple(slices)], access.is_write))
    return parts
