"""Matches the members that a kernel uses with those of the array that is passed."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pystencils import types as ps_types

from .._call import Array, DType, check_dtype
from ._front_end import Buffer, numpy_dtype

#: The way from a record or an array down to a scalar: member names and indices.
type Path = tuple[str | tuple[int, ...], ...]


@dataclass(frozen=True)
class Leaf:
    path: Path
    dtype: DType
    offset: int


@dataclass(frozen=True)
class RecordLayout:
    """The scalars that a kernel uses in each record, in order of offset."""

    leaves: tuple[Leaf, ...]
    #: The distance between records, which divides every stride of the array.
    pitch: int


def leaves(dtype: Any, path: Path = ()) -> Iterator[tuple[Path, DType]]:
    """Every scalar within a value of a pystencils type."""
    if isinstance(dtype, ps_types.PsStructType):
        for member in dtype.members:
            yield from leaves(member.dtype, (*path, member.name))
    elif isinstance(dtype, ps_types.PsArrayType):
        for index in np.ndindex(dtype.shape):
            yield from leaves(dtype.base_type, (*path, index))
    else:
        yield path, numpy_dtype(dtype)


def declared_layout(buffer: Buffer, members: Iterable[str]) -> RecordLayout:
    """The layout that pystencils assumes."""
    dtype = aligned_dtype(buffer.element)
    return _layout(buffer, members, dtype, dtype.itemsize)


def actual_layout(buffer: Buffer, members: Iterable[str], array: Array) -> RecordLayout:
    if array.dtype.names is None:
        raise TypeError(f"'{buffer.name}' must be an array of records, not of '{array.dtype}'")
    steps = [stride for size, stride in zip(array.shape, array.strides, strict=True) if size > 1]
    size = array.itemsize
    whole = size and not any(step % size for step in steps)
    pitch = size if whole else math.gcd(*steps)
    layout = _layout(buffer, members, array.dtype, pitch)
    if any(leaf.offset + leaf.dtype.itemsize > pitch for leaf in layout.leaves):
        raise ValueError(
            f"the records of '{buffer.name}' are not evenly spaced (its strides are "
            f"{array.strides}); pass a copy"
        )
    return layout


def spell(path: Path) -> str:
    steps = (f".{step}" if isinstance(step, str) else str(list(step)) for step in path)
    return "".join(steps).removeprefix(".")


def _layout(buffer: Buffer, members: Iterable[str], dtype: DType, pitch: int) -> RecordLayout:
    found = [
        Leaf(path, wanted, _offset(buffer.name, dtype, path, wanted))
        for member in members
        for path, wanted in leaves(buffer.element.get_member(member).dtype, (member,))
    ]
    found.sort(key=lambda leaf: leaf.offset)
    for first, second in itertools.pairwise(found):
        if first.offset + first.dtype.itemsize > second.offset:
            raise ValueError(
                f"the members '{spell(first.path)}' and '{spell(second.path)}' of "
                f"'{buffer.name}' overlap"
            )
    return RecordLayout(tuple(found), pitch)


def _offset(name: str, dtype: DType, path: Path, wanted: DType) -> int:
    offset, steps = 0, list(path)
    while steps:
        step = steps.pop(0)
        fields: Any = dtype.fields or {}
        if isinstance(step, str) and step in fields:
            dtype, offset = fields[step][0], offset + fields[step][1]
        elif isinstance(step, str) and len(parts := _parts(step)) > 1:
            steps[:0] = parts
        elif isinstance(step, tuple) and _is_within(step, dtype.shape):
            offset += int(np.ravel_multi_index(step, dtype.shape)) * dtype.base.itemsize
            dtype = dtype.base
        else:
            has = f"; it has {', '.join(dtype.names)}" if dtype.names else ""
            raise TypeError(f"'{name}' has no member '{spell(path)}'{has}")
    check_dtype(f"the member '{spell(path)}' of '{name}'", dtype, wanted)
    return offset


def _parts(name: str) -> Path:
    """A name such as `wall.normal[1]`, which pystencils takes for one member, as a path."""
    return tuple(
        word or tuple(map(int, numbers.split(",")))
        for numbers, word in re.findall(r"\[(\d+(?:, ?\d+)*)\]|([^.\[]+)", name)
    )


def _is_within(index: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    return len(index) == len(shape) and all(i < n for i, n in zip(index, shape, strict=True))


def aligned_dtype(dtype: Any) -> DType:
    if isinstance(dtype, ps_types.PsStructType):
        return np.dtype([(m.name, aligned_dtype(m.dtype)) for m in dtype.members], align=True)
    if isinstance(dtype, ps_types.PsArrayType):
        return np.dtype((aligned_dtype(dtype.base_type), tuple(dtype.shape)))
    scalar: DType = dtype.numpy_dtype
    return scalar
