"""Levels and data indices that are known only at run time.

In the IR a stray load gives zero and a stray store does nothing. GT4Py clips a variable K offset,
counts a negative data index from the end, and raises `IndexError` otherwise. So the kernel takes
the levels of such arrays as parameters, and tells of a stray index in a field that it only writes.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._rir import BOOL, I64, Field, Value, Writer

STRAY_CODE = np.dtype(np.int32)
#: Some shading languages have no wider integer.
_LEVEL = np.dtype(np.int32)


@dataclass(frozen=True)
class Levels:
    """Two `i32` parameters: the first and last level of an argument's array, from its origin."""

    field: str


@dataclass(frozen=True)
class Strays:
    """A field parameter, to which a point that finds an index outside its array writes a code."""


class Indices:
    """Writes the code that brings an index into range, or tests it."""

    def __init__(self, out: Writer) -> None:
        self._out = out
        #: The fields that the caller owns.
        self.arguments: set[str] = set()
        #: The parameters that follow the stencil's own.
        self.parameters: list[Levels | Strays] = []
        #: What each code means, from 1 on: a field, and the kind of its index that strayed.
        self.faults: list[tuple[str, str]] = []
        #: Whether some level has been clipped.
        self.clips = False
        self._levels: dict[str, tuple[Value, Value]] = {}
        self._strays: Field | None = None
        self._conditions: list[tuple[Value, bool]] = []
        self._watchers: list[Value] = []

    def clipped_level(self, name: str, offset: Value) -> Value:
        """The offset is clipped first, so that its sum with the point's level cannot overflow."""
        out, dtype = self._out, np.promote_types(offset.dtype, _LEVEL)
        self.clips = True
        here = out.cast(out.position("k"), dtype)
        least, most = (out.op("sub", out.cast(end, dtype), here) for end in self._levels_of(name))
        clipped = out.op("max", out.op("min", out.cast(offset, dtype), most), least)
        return out.cast(out.op("add", here, clipped), I64)

    def checked_level(self, name: str, level: Value) -> Value:
        first, last = (self._out.cast(end, I64) for end in self._levels_of(name))
        self._check(level, first, last, (str(name), "K index"))
        return level

    def data_index(self, name: str, index: Value, size: int) -> Value:
        out = self._out
        zero, count, first, last = (out.constant(n, I64) for n in (0, size, -size, size - 1))
        self._check(index, first, last, (str(name), "data index"))
        return out.select(out.compare("lt", index, zero), out.op("add", index, count), index)

    @contextlib.contextmanager
    def only_if(self, condition: Value, holds: bool) -> Iterator[None]:
        """An index in here matters only where the condition has this value."""
        self._conditions.append((condition, holds))
        yield
        self._conditions.pop()

    @contextlib.contextmanager
    def watch(self) -> Iterator[Value]:
        """Yields a variable that stays true until an index in here strays."""
        self._watchers.append(self._out.variable("in_range", self._out.constant(True, BOOL)))
        yield self._watchers[-1]
        self._watchers.pop()

    def _levels_of(self, name: str) -> tuple[Value, Value]:
        out = self._out
        if name not in self.arguments:
            return out.constant(0, I64), out.op("sub", out.domain_size("k"), out.constant(1, I64))
        if name not in self._levels:
            self.parameters.append(Levels(str(name)))
            first = out.scalar_parameter(f"{name}_first_level", _LEVEL)
            self._levels[name] = first, out.scalar_parameter(f"{name}_last_level", _LEVEL)
        return self._levels[name]

    def _check(self, index: Value, first: Value, last: Value, fault: tuple[str, str]) -> None:
        out = self._out
        if self._strays is None:
            self.parameters.append(Strays())
            self._strays = out.write_only_field_parameter("strays", STRAY_CODE)
        if fault not in self.faults:
            self.faults.append(fault)
        outside = out.op("or", out.compare("lt", index, first), out.compare("gt", index, last))
        needed = (each if holds else out.op("not", each) for each, holds in self._conditions)
        with out.when(out.all_of([outside, *needed])):
            code = out.constant(1 + self.faults.index(fault), STRAY_CODE)
            out.field_store(self._strays, out.centre(self._strays), code)
            for watcher in self._watchers:
                out.store(watcher, out.constant(False, BOOL))
