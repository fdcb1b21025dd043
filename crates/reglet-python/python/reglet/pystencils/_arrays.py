"""Checks the arrays of a call against their fields, and finds how they lie in memory."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pystencils as ps

from .. import _call
from .._call import Array, Operand
from ._front_end import Buffer, numpy_dtype
from ._memory import Axes


@dataclass(frozen=True)
class Passed:
    """An array that has the type and shape that its field asks for."""

    buffer: Buffer
    array: Array
    #: The array with one axis for each of the buffer's dimensions.
    view: Array
    #: The layers at each end of a spatial dimension that the field's indices do not count.
    margins: tuple[int, ...]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(size - 2 * margin for size, margin in self._dimensions())

    @property
    def limits(self) -> list[tuple[int, int]]:
        return [(-margin, size - margin) for size, margin in self._dimensions()]

    def is_contiguous_along(self, dimension: int) -> bool:
        view = self.view
        return bool(view.shape[dimension] == 1 or view.strides[dimension] == view.itemsize)

    def operand(self, box: _call.Box = (), firsts: Sequence[int] = ()) -> Operand:
        """With the box that the kernel keeps to and the first point, where those are known."""
        origin = tuple(map(sum, itertools.zip_longest(self.margins, firsts, fillvalue=0)))
        touched, buffer = _call.crop(self.view, box), self.buffer
        return Operand(buffer.name, self.array, self.view, touched, buffer.written, origin)

    def _dimensions(self) -> list[tuple[int, int]]:
        return list(itertools.zip_longest(self.view.shape, self.margins, fillvalue=0))


def accept(buffer: Buffer, array: Any) -> Passed:
    name, rank = buffer.name, len(buffer.shape)
    if not isinstance(array, np.ndarray):
        raise TypeError(f"'{name}' must be a NumPy array, not {type(array).__name__}")
    view = np.asarray(array)
    if not buffer.is_records:
        _call.check_elements(name, view, numpy_dtype(buffer.element))
    if buffer.field is None and view.ndim == 0:
        view = view[np.newaxis]
    while view.ndim > rank and view.shape[-1] == 1:
        view = view[..., 0]
    inner = view
    if view.ndim == rank and buffer.may_have_margins:
        inner = buffer.field.view_ndarray(view)
    wanted = [size if isinstance(size, int | np.integer) else None for size in buffer.shape]
    fits = view.ndim == rank and all(map(lambda w, n: w in (None, n), wanted, inner.shape))
    if not fits or 0 in view.shape[buffer.rank :] or (buffer.field is None and not view.size):
        expected = ", ".join("*" if size is None else str(size) for size in wanted)
        raise ValueError(f"'{name}' has the shape {array.shape} instead of ({expected})")
    margins = tuple(
        (whole - part) // 2 for whole, part in zip(view.shape, inner.shape, strict=True)
    )
    return Passed(buffer, array, view, margins[: buffer.rank])


def sizes_and_strides(passed: Sequence[Passed]) -> dict[str, int]:
    """The values of the symbols that pystencils takes from the arrays, which must agree."""
    on_grid = [each for each in passed if _is_on_grid(each.buffer.field)]
    for first, second in itertools.pairwise(on_grid):
        if first.sizes[: first.buffer.rank] != second.sizes[: second.buffer.rank]:
            raise ValueError(
                f"'{first.buffer.name}' and '{second.buffer.name}' must have the same spatial "
                f"shape, but their shapes are {first.array.shape} and {second.array.shape}"
            )
    values: dict[str, int] = {}
    for each in passed:
        strides = [stride // max(each.view.itemsize, 1) for stride in each.view.strides]
        for symbol, value in [
            *zip(each.buffer.shape, each.sizes, strict=True),
            *zip(each.buffer.strides, strides, strict=False),
        ]:
            if hasattr(symbol, "name"):
                _call.convert_scalar(symbol.name, value, numpy_dtype(symbol.dtype))
                values[symbol.name] = value
    return values


def _is_on_grid(field: Any) -> bool:
    return field is not None and getattr(field, "field_type", None) in (None, ps.FieldType.GENERIC)


def arrange(passed: Sequence[Passed], declared: Sequence[int]) -> tuple[Axes, bool]:
    """The axes on which a stencil walks through memory in order, and whether I is contiguous."""
    view = next((each for each in passed if each.buffer.written), passed[0]).view
    long = [dimension for dimension in declared if view.shape[dimension] > 1]
    order = sorted(long, key=lambda dimension: -abs(view.strides[dimension]))
    order = [*declared] if order == long else [*(d for d in declared if d not in long), *order]
    contiguous = all(each.is_contiguous_along(order[-1]) for each in passed)
    return spread(order, contiguous=contiguous), contiguous


def spread(order: Sequence[int], *, contiguous: bool) -> Axes:
    """Axes for dimensions from slowest to fastest. I runs innermost if contiguous, and else K."""
    axes = (*reversed(order), None, None)[:3]
    return axes if contiguous else axes[::-1]


def spread_for_gpu(axes: Axes, *, contiguous: bool) -> Axes:
    """The same dimensions with the fastest along I, and the next along J, where a block is wide."""
    used = [axis for axis in (axes if contiguous else axes[::-1]) if axis is not None]
    return (*used, None, None)[:3]


def as_field(operand: Operand, axes: Axes) -> Operand:
    """The operand with three spatial dimensions, in the order I, J, K."""
    order = [axis for axis in axes if axis is not None]
    view = operand.view.transpose([*order, *range(len(order), operand.view.ndim)])
    view = view[tuple(np.newaxis if axis is None else slice(None) for axis in axes)]
    origin = tuple(0 if axis is None else operand.origin[axis] for axis in axes)
    return replace(operand, view=view, origin=origin)
