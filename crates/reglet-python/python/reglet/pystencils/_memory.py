"""The ways in which a kernel's body reaches its arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._call import DType
from .._rir import BOOL, I64, Elements, Field, Index, Value, Writer
from ._body import Body
from ._front_end import Source
from ._records import Leaf, Path

_U64: DType = np.dtype(np.uint64)

#: The spatial dimension that stands for each of I, J and K, if any.
type Axes = tuple[int | None, ...]


def stored(dtype: DType) -> DType:
    """A `bool` is read as a byte, as records that come from a file may have any byte there."""
    return np.dtype(np.uint8) if dtype == BOOL else dtype


@dataclass(frozen=True)
class Argument:
    """The parameters that stand for one array in loops."""

    #: Its place among the kernel's arrays.
    number: int
    elements: Elements
    #: The scalars that the kernel uses in each element.
    leaves: Sequence[Leaf]
    #: The position of the origin, then the step in each dimension.
    steps: Sequence[Value]
    #: The first valid index in each dimension, and how many there are.
    limits: Sequence[tuple[Value, Value]]


class InStage:
    """Every access is at a constant offset from the current point."""

    def __init__(self, out: Writer, source: Source, fields: dict[str, Field], axes: Axes) -> None:
        self._out = out
        self._source = source
        self._fields = fields
        self._axes = axes

    def load(self, body: Body, node: Any, path: Path) -> Value:
        return self._out.field_load(*self._place(node))

    def store(self, body: Body, node: Any, path: Path, value: Value) -> None:
        self._out.field_store(*self._place(node), value)

    def check_subscript(self, indices: Sequence[Value], shape: Sequence[int]) -> bool:
        return False

    def _place(self, node: Any) -> tuple[Field, list[Index]]:
        access = self._source.access(node)
        assert access.offset is not None
        offsets = [0 if axis is None else access.offset[axis] for axis in self._axes]
        indices = [Index(self._out.constant(number, I64)) for number in [*offsets, *access.index]]
        return self._fields[access.buffer.name], indices


class InLoops:
    """Indices are absolute. If `guarded`, a stray read gives zero and a stray write does nothing.

    `static_fits` says that the caller has found all accesses at constant offsets to be in range.
    """

    def __init__(
        self,
        out: Writer,
        source: Source,
        arguments: dict[str, Argument],
        *,
        static_fits: bool,
        guarded: bool = False,
    ) -> None:
        self._out = out
        self._source = source
        self._arguments = arguments
        self._static_fits = static_fits
        self._guarded = guarded
        #: In a sparse kernel, the position in the index list.
        self.entry = out.constant(0, I64)
        #: In a dense kernel, the position in each dimension.
        self.point: dict[int, Value] = {}

    def load(self, body: Body, node: Any, path: Path) -> Value:
        out = self._out
        argument, indices, inside = self._place(body, node)
        dtype = next(leaf.dtype for leaf in argument.leaves if leaf.path == path)

        def read() -> Value:
            return out.cast(out.load(self.pointer(argument, indices, path)), dtype)

        return out.choose(inside, read, lambda: out.constant(0, dtype), dtype) if inside else read()

    def store(self, body: Body, node: Any, path: Path, value: Value) -> None:
        out = self._out
        argument, indices, inside = self._place(body, node)
        with out.when(inside):
            out.store(self.pointer(argument, indices, path), out.cast(value, stored(value.dtype)))

    def check_subscript(self, indices: Sequence[Value], shape: Sequence[int]) -> bool:
        return not self._guarded

    def pointer(self, argument: Argument, indices: Sequence[Value], path: Path = ()) -> Value:
        out = self._out
        position, *steps = argument.steps
        for index, step in zip(indices, steps, strict=True):
            position = out.op("add", position, out.op("mul", index, step))
        number = [leaf.path for leaf in argument.leaves].index(path)
        return out.element(argument.elements, position, number)

    def _place(self, body: Body, node: Any) -> tuple[Argument, list[Value], Value | None]:
        """The array, the indices, and the condition under which to go there, if there is one."""
        out, access = self._out, self._source.access(node)
        argument = self._arguments[access.buffer.name]
        if self._source.is_current_entry(node):
            return argument, [self.entry], None
        if self._static_fits and access.offset is not None and access.is_static:
            # Not from the kernel's own counters, whose type may be too narrow or have no sign.
            spatial = (
                out.op("add", self.point[dimension], out.constant(offset, I64))
                for dimension, offset in enumerate(access.offset)
            )
            return argument, [*spatial, *(out.constant(at, I64) for at in access.index)], None
        indices = [body.index(index) for index in self._source.place(node)[1]]
        return argument, indices, self._guard(argument, indices)

    def _guard(self, argument: Argument, indices: Sequence[Value]) -> Value | None:
        return self._out.all_of(self._tests(indices, argument.limits)) if self._guarded else None

    def _tests(
        self, indices: Sequence[Value], limits: Sequence[tuple[Value, Value]]
    ) -> list[Value]:
        """Whether each index is in range. One that is too low is a huge unsigned number."""
        out = self._out
        return [
            out.compare("lt", out.cast(out.op("sub", index, first), _U64), out.cast(count, _U64))
            for index, (first, count) in zip(indices, limits, strict=True)
        ]


class DryRun(InLoops):
    """Writes nothing, but returns a code from the kernel at the first index out of range."""

    def store(self, body: Body, node: Any, path: Path, value: Value) -> None:
        self._place(body, node)

    def check_subscript(self, indices: Sequence[Value], shape: Sequence[int]) -> bool:
        zero = self._out.constant(0, I64)
        limits = [(zero, self._out.constant(size, I64)) for size in shape]
        self._require(self._tests(indices, limits), len(self._arguments))
        return True

    def _guard(self, argument: Argument, indices: Sequence[Value]) -> Value | None:
        self._require(self._tests(indices, argument.limits), argument.number)
        return None

    def _require(self, tests: Sequence[Value], culprit: int) -> None:
        out = self._out
        for test in tests:
            with out.when(out.op("not", test)):
                scaled = out.op("mul", self.entry, out.constant(len(self._arguments) + 1, I64))
                self._report(out.op("add", scaled, out.constant(culprit + 1, I64)))

    def _report(self, code: Value) -> None:
        self._out.leave(code)


class ParallelDryRun(DryRun):
    """Stores the code instead, and goes on without the access. Any point's code will do."""

    def __init__(
        self,
        out: Writer,
        source: Source,
        arguments: dict[str, Argument],
        fault: Elements,
        *,
        static_fits: bool,
    ) -> None:
        super().__init__(out, source, arguments, static_fits=static_fits)
        self._fault = fault

    def check_subscript(self, indices: Sequence[Value], shape: Sequence[int]) -> bool:
        super().check_subscript(indices, shape)
        return False

    def _guard(self, argument: Argument, indices: Sequence[Value]) -> Value | None:
        super()._guard(argument, indices)
        return self._out.all_of(self._tests(indices, argument.limits))

    def _report(self, code: Value) -> None:
        out = self._out
        out.store(out.element(self._fault, out.constant(0, I64), 0), code)


def read_fault(code: int, arrays: int) -> tuple[int, int | None]:
    """The entry of the index list, and the number of the array, or `None` for a table."""
    entry, culprit = divmod(code - 1, arrays + 1)
    return entry, culprit if culprit < arrays else None
