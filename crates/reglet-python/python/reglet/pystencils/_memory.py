"""The three ways in which a kernel's body reaches its arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._rir import BOOL, I64, Field, Index, Records, Value, Writer
from ._body import Body
from ._front_end import Source
from ._records import Path, RecordLayout

#: How a record holds a `bool`, as records that come from a file may have any byte there.
BYTE = np.dtype(np.uint8)


@dataclass(frozen=True)
class Argument:
    """The parameters that stand for one array."""

    #: Its place among the kernel's arrays.
    number: int
    memory: Field | Records
    #: For each of I, J and K, the spatial dimension that it is, if any.
    axes: Sequence[int | None]
    #: The range of valid indices in each dimension. Only loops have them.
    limits: Sequence[tuple[Value, Value]] = ()
    layout: RecordLayout | None = None
    #: For records: the position of the origin, then the step in each dimension.
    steps: Sequence[Value] = ()


class InStage:
    """Every access is at a constant offset from the current point."""

    def __init__(self, out: Writer, source: Source, arguments: dict[str, Argument]) -> None:
        self._out = out
        self._source = source
        self._arguments = arguments

    def load(self, body: Body, node: Any, path: Path) -> Value:
        return self._out.field_load(*self._place(node))

    def store(self, body: Body, node: Any, path: Path, value: Value) -> None:
        self._out.field_store(*self._place(node), value)

    def check_subscript(self, indices: Sequence[Value], shape: Sequence[int]) -> None:
        pass

    def _place(self, node: Any) -> tuple[Field, list[Index]]:
        access = self._source.access(node)
        argument = self._arguments[access.buffer.name]
        assert isinstance(argument.memory, Field) and access.offset is not None
        offsets = [0 if axis is None else access.offset[axis] for axis in argument.axes]
        numbers = [*offsets, *access.index]
        return argument.memory, [Index(self._out.constant(number, I64)) for number in numbers]


class InLoops:
    """Indices are absolute. Outside an array, a read gives zero and a write does nothing."""

    def __init__(self, out: Writer, source: Source, arguments: dict[str, Argument]) -> None:
        self._out = out
        self._source = source
        self._arguments = arguments
        #: In a sparse kernel, the position in the index list.
        self.entry = out.constant(0, I64)

    def load(self, body: Body, node: Any, path: Path) -> Value:
        out = self._out
        argument, indices = self._place(body, node)
        if isinstance(argument.memory, Field):
            return out.field_load(argument.memory, self.field_indices(argument, indices))
        member, dtype = self._member(argument, indices, path)
        if self._source.is_current_entry(node):
            return out.cast(out.load(member()), dtype)
        inside = self._inside(indices, argument.limits)
        return out.choose(inside, lambda: out.load(member()), lambda: out.constant(0, dtype), dtype)

    def store(self, body: Body, node: Any, path: Path, value: Value) -> None:
        out = self._out
        argument, indices = self._place(body, node)
        if isinstance(argument.memory, Field):
            out.field_store(argument.memory, self.field_indices(argument, indices), value)
            return
        member, dtype = self._member(argument, indices, path)
        with out.when(self._inside(indices, argument.limits)):
            out.store(member(), out.cast(value, BYTE) if dtype == BOOL else value)

    def check_subscript(self, indices: Sequence[Value], shape: Sequence[int]) -> None:
        pass

    def field_indices(self, argument: Argument, indices: Sequence[Value]) -> list[Index]:
        zero = self._out.constant(0, I64)
        spatial = [zero if axis is None else indices[axis] for axis in argument.axes]
        data = indices[sum(axis is not None for axis in argument.axes) :]
        return [Index(index, absolute=True) for index in [*spatial, *data]]

    def _place(self, body: Body, node: Any) -> tuple[Argument, list[Value]]:
        buffer, nodes = self._source.place(node)
        if self._source.is_current_entry(node):
            return self._arguments[buffer.name], [self.entry]
        return self._arguments[buffer.name], [body.index(index) for index in nodes]

    def _member(
        self, argument: Argument, indices: Sequence[Value], path: Path
    ) -> tuple[Callable[[], Value], Any]:
        """What writes the pointer to a scalar in a record, and the scalar's type."""
        out, records = self._out, argument.memory
        assert isinstance(records, Records) and argument.layout is not None
        number = [leaf.path for leaf in argument.layout.leaves].index(path)

        def pointer() -> Value:
            position, *steps = argument.steps
            for index, step in zip(indices, steps, strict=True):
                position = out.op("add", position, out.op("mul", index, step))
            return out.member(records, position, number)

        return pointer, argument.layout.leaves[number].dtype

    def _inside(self, indices: Sequence[Value], limits: Sequence[tuple[Value, Value]]) -> Value:
        return self._out.all_of(
            self._out.compare(relation, index, limit)
            for index, ends in zip(indices, limits, strict=True)
            for relation, limit in zip(("ge", "lt"), ends, strict=True)
        )


class DryRun(InLoops):
    """Writes nothing, but leaves a code in `fault` for the first index that is out of range."""

    def __init__(
        self,
        out: Writer,
        source: Source,
        arguments: dict[str, Argument],
        fault: Value,
        *,
        check_static: bool,
    ) -> None:
        super().__init__(out, source, arguments)
        self._fault = fault
        self._check_static = check_static

    def store(self, body: Body, node: Any, path: Path, value: Value) -> None:
        self._place(body, node)

    def check_subscript(self, indices: Sequence[Value], shape: Sequence[int]) -> None:
        zero = self._out.constant(0, I64)
        limits = [(zero, self._out.constant(size, I64)) for size in shape]
        self._require(self._inside(indices, limits), len(self._arguments))

    def _place(self, body: Body, node: Any) -> tuple[Argument, list[Value]]:
        argument, indices = super()._place(body, node)
        is_known = self._source.access(node).is_static and not self._check_static
        if not (is_known or self._source.is_current_entry(node)):
            self._require(self._inside(indices, argument.limits), argument.number)
        return argument, indices

    def _require(self, inside: Value, culprit: int) -> None:
        out = self._out
        with out.when(out.op("not", inside)):
            first = out.compare("eq", out.load(self._fault), out.constant(0, I64))
            with out.when(first):
                scaled = out.op("mul", self.entry, out.constant(len(self._arguments) + 1, I64))
                out.store(self._fault, out.op("add", scaled, out.constant(culprit + 1, I64)))


def read_fault(code: int, arrays: int) -> tuple[int, int | None]:
    """The entry of the index list, and the number of the array, or `None` for a table."""
    entry, culprit = divmod(code - 1, arrays + 1)
    return entry, culprit if culprit < arrays else None
