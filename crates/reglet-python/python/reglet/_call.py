"""Checks a call's arguments and turns them into a plan that the native module can replay."""

import enum
import itertools
import math
import numbers
import operator
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._native import Plan

type Array = NDArray[Any]
type DType = np.dtype[Any]
type Box = Sequence[tuple[int, int]]

_PLANS_PER_KEY = 8
_KEYS_PER_KERNEL = 1024
_OVERLAP_EFFORT = 1_000_000


@dataclass(frozen=True)
class Operand:
    """An array argument as the kernel sees it."""

    name: str
    #: What the caller passed.
    array: Array
    #: The same memory, with the axes in the kernel's order.
    view: Array
    #: The part of `view` that the kernel may read or write.
    touched: Array
    written: bool
    #: The index in `view` of the domain's first point, for each spatial axis.
    origin: tuple[int, ...] = ()

    def coincides_with(self, other: "Operand") -> bool:
        """Whether each point of the domain is the same element of both."""
        return self._placement() == other._placement()

    def _placement(self) -> tuple[object, ...]:
        first = _address(self.view) + sum(map(operator.mul, self.origin, self.view.strides))
        return first, self.view.strides, self.view.dtype, len(self.origin)


@dataclass(frozen=True)
class Part:
    """The elements of an array that some loads, or some stores, may reach."""

    elements: Array
    written: bool
    #: Whether each point of the domain keeps to its own element.
    pointwise: bool = False


class Runnable(Protocol):
    """A `Plan`, or something that wraps one."""

    def run(self, arrays: dict[str, Any], scalars: dict[str, Any]) -> int | None: ...


@dataclass(frozen=True)
class ArrayArgument:
    name: str
    word: int
    pointer_offset: int
    alignment: int
    written: bool
    touched_bytes: tuple[int, int]


@dataclass(frozen=True)
class _ScalarArgument:
    name: str
    word: int
    kind: str
    size: int


@dataclass(frozen=True)
class _DryRunSwitch:
    word: int
    array: int


class PlanBuilder:
    """Lays out the parameters of a lowered kernel, in order, one word each."""

    def __init__(self, domain: Sequence[int]) -> None:
        self.words = list(domain)
        #: How many parameters of a stencil's IR are laid out.
        self.parameter_count = 0
        self.arrays: list[ArrayArgument] = []
        self.examples: list[Array] = []
        self.scalars: list[_ScalarArgument] = []
        self._dry_run: _DryRunSwitch | None = None
        #: Whether all fields so far are contiguous along I.
        self.unit_strides = True
        #: The same along K.
        self.unit_levels = True

    def field(self, operand: Operand, *, axes: Sequence[str] = "IJK") -> None:
        """A field: its pointer and origin, the stride and bounds of each axis, the data strides."""
        view, origin = operand.view, operand.origin
        self.parameter_count += 1
        # The stride of an axis with one element is arbitrary, and 1 selects the fast version.
        strides = [
            stride // view.itemsize if size > 1 else 1
            for size, stride in zip(view.shape, view.strides, strict=True)
        ]
        self.unit_strides &= "I" not in axes or strides[0] == 1
        self.unit_levels &= "K" not in axes or strides[len(axes) - 1] == 1
        lowest = self.pointer(operand, alignment=view.itemsize) // view.itemsize
        self.words.append(sum(map(operator.mul, origin, strides)) - lowest)
        for start, size, stride in zip(origin, view.shape, strides, strict=False):
            self.words += [stride, -start, size - start]
        self.words += strides[len(origin) :]

    def elements(self, operand: Operand, record_pitch: int | None) -> None:
        """An array of scalars or records: its pointer and origin, then the stride of each axis."""
        pitch = record_pitch or operand.view.itemsize
        lowest = self.pointer(operand, alignment=1 if record_pitch else pitch) // pitch
        strides = [stride // pitch for stride in operand.view.strides]
        self.words += [sum(map(operator.mul, operand.origin, strides)) - lowest, *strides]

    def pointer(self, operand: Operand, alignment: int) -> int:
        """A pointer to the lowest element. Returns its distance in bytes from the first one."""
        base = _address(operand.array)
        lowest = byte_span(operand.view)[0]
        start, end = byte_span(operand.touched)
        self.arrays.append(
            ArrayArgument(
                operand.name,
                len(self.words),
                lowest - base,
                alignment,
                operand.written,
                (start - base, end - base),
            )
        )
        self.examples.append(operand.array)
        self.words.append(0)
        return lowest - _address(operand.view)

    def scalar(self, name: str, dtype: DType) -> None:
        """A scalar that each call supplies."""
        self.parameter_count += 1
        self.scalars.append(_ScalarArgument(name, len(self.words), dtype.kind, dtype.itemsize))
        self.words.append(0)

    def constants(self, *values: int) -> None:
        """Integers that are the same in every call of this plan."""
        self.parameter_count += len(values)
        self.words += values

    def dry_run_switch(self, index_list: str) -> None:
        """A `bool` that is true while an array has bytes with which the kernel found no fault."""
        number = [array.name for array in self.arrays].index(index_list)
        if self.examples[number].flags.c_contiguous:
            self._dry_run = _DryRunSwitch(len(self.words), number)
        self.constants(0)

    def constant_words(self) -> set[tuple[int, int]]:
        """The place and the value of each word that no call changes."""
        changed = {each.word for each in (*self.arrays, *self.scalars, self._dry_run) if each}
        return {(place, word) for place, word in enumerate(self.words) if place not in changed}

    def finish(self, entry: int) -> Plan:
        return Plan(entry, self.words, self.arrays, self.examples, self.scalars, self._dry_run)


class Plans:
    """The plans made lately, filed under whatever they depend on besides the arrays."""

    def __init__(self) -> None:
        self._plans: dict[Hashable, tuple[Runnable, ...]] = {}

    def find(self, key: Hashable) -> tuple[Runnable, ...]:
        try:
            return self._plans.get(key, ())
        except TypeError:
            return ()

    def add(self, key: Hashable, plan: Runnable) -> None:
        if len(self._plans) >= _KEYS_PER_KERNEL:
            self.clear()
        others = (other for other in self.find(key) if other is not plan)
        plans = (plan, *others)[:_PLANS_PER_KEY]
        try:
            self._plans[key] = plans
        except TypeError:
            return

    def clear(self) -> None:
        self._plans.clear()


def run_new_plan(plan: Runnable, arrays: dict[str, Any], scalars: dict[str, Any]) -> int:
    """Run a plan on the arguments that it was just made from."""
    result = plan.run(arrays, scalars)
    if result is None:
        raise RuntimeError("another thread changed an array's shape or flags during the call")
    return result


def check_elements(name: str, array: Array, dtype: DType) -> None:
    """Raise unless the array's elements are aligned values of `dtype`."""
    check_dtype(f"'{name}'", array.dtype, dtype)
    steps = [stride for size, stride in zip(array.shape, array.strides, strict=True) if size > 1]
    if any(position % dtype.itemsize for position in [_address(array), *steps]):
        raise ValueError(
            f"the elements of '{name}' are not aligned to {dtype.itemsize} bytes; pass a copy"
        )


def check_dtype(what: str, found: DType, expected: DType) -> None:
    if found == expected:
        return
    if found.newbyteorder("=") == expected:
        raise TypeError(f"{what} has the wrong byte order ({found.str}); convert it to {expected}")
    raise TypeError(f"the dtype of {what} is '{found}' instead of '{expected}'")


def convert_scalar(name: str, value: object, dtype: DType) -> bool | int | float:
    """The value as a Python number that fits `dtype`. Nothing but precision may be lost."""
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real) or (dtype.kind != "f" and value % 1 != 0):
        raise TypeError(f"parameter '{name}' is {value!r}, which is not of type '{dtype}'")
    if dtype.kind == "f":
        return float(value)
    whole = operator.index(math.trunc(value))
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not low <= whole <= high:
        raise ValueError(f"parameter '{name}' is {whole}, which does not fit '{dtype}'")
    return bool(whole) if dtype.kind == "b" else whole


def convert_scalars(values: Mapping[str, Any], types: Mapping[str, DType]) -> dict[str, Any]:
    return {name: convert_scalar(name, values[name], dtype) for name, dtype in types.items()}


def check_writes(operands: Sequence[Operand]) -> list[tuple[Operand, Operand]]:
    """Raise unless each output can be written. Returns the pairs that share written memory."""
    for operand in (operand for operand in operands if operand.written):
        if not operand.array.flags.writeable:
            raise ValueError(f"'{operand.name}' is read-only, but the kernel writes to it")
        if _overlaps_itself(operand.touched):
            raise ValueError(
                f"elements of '{operand.name}' overlap each other (its strides are "
                f"{operand.array.strides}), but the kernel writes to it"
            )
    return [
        (first, second)
        for first, second in itertools.combinations(operands, 2)
        if (first.written or second.written) and _overlap(first.touched, second.touched)
    ]


def conflicts(first: Sequence[Part], second: Sequence[Part]) -> list[tuple[Part, Part]]:
    """The parts of two arguments that share memory which one of them writes."""
    return [
        (ours, theirs)
        for ours, theirs in itertools.product(first, second)
        if (ours.written or theirs.written) and _overlap(ours.elements, theirs.elements)
    ]


def overlap_error(first: Operand, second: Operand) -> ValueError:
    output = first if first.written else second
    return ValueError(
        f"'{first.name}' and '{second.name}' overlap in memory and the kernel writes to "
        f"'{output.name}', so the result would depend on the order of the points; pass a copy"
    )


def crop(view: Array, box: Box) -> Array:
    """The part of `view` within a range of indices on each of its first axes."""
    index: tuple[Any, ...] = (*(slice(start, end) for start, end in box), ...)
    part: Array = view[index]
    return part


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def byte_span(array: Array) -> tuple[int, int]:
    start = _address(array)
    if array.size == 0:
        return start, start
    reach = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    return (
        start + sum(min(step, 0) for step in reach),
        start + sum(max(step, 0) for step in reach) + array.itemsize,
    )


def _overlap(first: Array, second: Array) -> bool:
    try:
        return bool(np.shares_memory(first, second, max_work=_OVERLAP_EFFORT))
    except np.exceptions.TooHardError:
        return True


def _overlaps_itself(array: Array) -> bool:
    # Two equal elements first differ on some axis, and can be shifted so that one is at 0 there.
    for _ in range(array.ndim if array.size else 0):
        if _overlap(array[:1], array[1:]):
            return True
        array = array[0, ...]
    return False
