"""Writes a kernel as `.rir` text. This is the only module that knows the spelling."""

import contextlib
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._call import DType

BOOL: DType = np.dtype(np.bool_)
I64: DType = np.dtype(np.int64)
F64: DType = np.dtype(np.float64)

_SUFFIXES = {"i64": "", "f64": "", "i32": "i", "u32": "u", "f32": "f"}


@dataclass(frozen=True)
class Value:
    """A scalar, or a pointer to one."""

    text: str
    dtype: DType
    constant: Any = None

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def is_bool(self) -> bool:
        return self.dtype.kind == "b"


@dataclass(frozen=True)
class Field:
    text: str
    dtype: DType
    #: Some of `ijk`.
    axes: str
    data_dims: tuple[int, ...]


@dataclass(frozen=True)
class Elements:
    """A pointer to an array of records or of scalars. Its indices are not checked."""

    text: str
    members: tuple[DType, ...]
    written: bool
    are_records: bool


@dataclass(frozen=True)
class Index:
    """An offset from the current point or, if absolute, from the origin."""

    value: Value
    absolute: bool = False


@dataclass(frozen=True)
class KernelText:
    """A finished kernel, but for whether its arrays may overlap."""

    head: str
    #: Each declaration, and whether it is an array.
    parameters: tuple[tuple[str, bool], ...]
    tail: str

    def render(self, *, aliased: bool = False) -> str:
        parameters = (
            f"{text} noalias" if is_array and not aliased else text
            for text, is_array in self.parameters
        )
        return self.head + ", ".join(parameters) + self.tail

    def stage_lines(self) -> list[int]:
        """The number of each line that opens a stage."""
        lines = enumerate(self.render().split("\n"), start=1)
        return [number for number, line in lines if line.lstrip().startswith("stage ")]


class Writer:
    """Appends instructions, and remembers for each line what it was made from."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._types: list[str] = []
        self._parameters: list[tuple[str, bool]] = []
        self._lines: list[str] = []
        self._origins: list[Any] = []
        self._origin: Any = None
        self._depth = 1
        self._names: Counter[str] = Counter()

    def finish(self, result: Value | None = None) -> tuple[KernelText, list[Any]]:
        self.leave(result)
        head = "\n".join(["rir 1", "", *self._types, f"func @{_quoted(self._name)}("])
        returns = f" -> {_type(result.dtype)}" if result else ""
        tail = "\n".join([f"){returns} kernel {{", *self._lines, "}", ""])
        origins = [*[None] * (head.count("\n") + 1), *self._origins, None]
        return KernelText(head, tuple(self._parameters), tail), origins

    @contextlib.contextmanager
    def at(self, origin: Any) -> Iterator[None]:
        outer, self._origin = self._origin, origin
        yield
        self._origin = outer

    # Parameters and memory

    def scalar_parameter(self, name: str, dtype: DType) -> Value:
        return Value(self._parameter(name, _type(dtype), is_array=False), dtype)

    def field_parameter(
        self, name: str, dtype: DType, axes: str, data_dims: tuple[int, ...], *, written: bool
    ) -> Field:
        spelled = _field_type(dtype, axes, data_dims, written)
        return Field(self._parameter(name, spelled, is_array=True), dtype, axes, data_dims)

    def write_only_field_parameter(self, name: str, dtype: DType) -> Field:
        """No pass loads from such a field, so a store under a condition stays under it."""
        spelled = f"field<{_type(dtype)}, ijk, write>"
        return Field(self._parameter(name, spelled, is_array=True), dtype, "ijk", ())

    def array_parameter(self, name: str, dtype: DType, *, written: bool) -> Elements:
        text = self._parameter(name, _storage(f"array<{_type(dtype)}>", written), is_array=True)
        return Elements(text, (dtype,), written, are_records=False)

    def records_parameter(
        self, name: str, members: Sequence[tuple[str, DType, int]], size: int, *, written: bool
    ) -> Elements:
        """An array of packed records with these names, types and offsets, in order of offset."""
        record = f"${_quoted(name)}"
        self._types += [
            f"record {record} size({size}) align(1) {{",
            *(f"  {_quoted(key)}: {_type(dtype)} offset({at})" for key, dtype, at in members),
            "}",
            "",
        ]
        text = self._parameter(name, _storage(f"array<{record}>", written), is_array=True)
        return Elements(text, tuple(dtype for _, dtype, _ in members), written, are_records=True)

    def scratch(self, name: str, dtype: DType, count: int) -> Elements:
        """An array that is unset, and lasts until its region ends."""
        text = self._define(_storage(f"array<{_type(dtype)}>", True), f"scratch {count}", name)
        return Elements(text, (dtype,), written=True, are_records=False)

    def element(self, array: Elements, index: Value, member: int) -> Value:
        """A pointer to a scalar. An element that is no record has itself as its only member."""
        dtype = array.members[member]
        access = f"access {array.text}, {index.text}" + (f", {member}" if array.are_records else "")
        return Value(self._define(_storage(_type(dtype), array.written), access), dtype)

    def temporary(self, name: str, dtype: DType, axes: str, data_dims: tuple[int, ...]) -> Field:
        text = self._define(_field_type(dtype, axes, data_dims, True), "temporary", name)
        return Field(text, dtype, axes, data_dims)

    def centre(self, field: Field) -> list[Index]:
        return [Index(self.constant(0, I64)) for _ in field.axes]

    def field_load(self, field: Field, indices: Sequence[Index]) -> Value:
        return self._value(field.dtype, f"field_load{_place(field, indices)}")

    def field_store(self, field: Field, indices: Sequence[Index], value: Value) -> None:
        self._line(f"field_store{_place(field, indices)}, {value.text}")

    def variable(self, name: str, first: Value) -> Value:
        pointer = f"ptr<function, {_type(first.dtype)}>"
        return Value(self._define(pointer, f"var {first.text}", name), first.dtype)

    def load(self, pointer: Value) -> Value:
        return self._value(pointer.dtype, f"load {pointer.text}")

    def store(self, pointer: Value, value: Value) -> None:
        self._line(f"store {pointer.text}, {value.text}")

    def pick(self, items: Sequence[Value], index: Value, *, in_range: bool) -> Value:
        """The item at a run-time index, or the nearest one unless that is known to be in range."""
        dtype = items[0].dtype
        array = f"array<{_type(dtype)}, {len(items)}>"
        table = self._define(array, f"construct {_operands(items)}")
        if not in_range:
            ends = (self.constant(end, I64) for end in (0, len(items) - 1))
            index = self.op("clamp", index, *ends)
        return self._value(dtype, f"access {table}, {index.text}")

    # Scalars

    def constant(self, number: Any, dtype: DType) -> Value:
        with np.errstate(over="ignore"):
            scalar = dtype.type(number)
        value, name = scalar.item(), _type(dtype)
        if dtype.kind == "b":
            return Value(str(value).lower(), dtype, value)
        if not np.isfinite(scalar):
            return Value(f"{name}({scalar.view(f'u{dtype.itemsize}'):#x})", dtype, value)
        if name == "f32":
            # The shortest digits that read back as the same single-precision number.
            digits = repr(float(np.format_float_scientific(scalar, unique=True)))
        else:
            digits = repr(value)
        return Value(digits.replace("e+", "e") + _SUFFIXES.get(name, name), dtype, value)

    def op(self, name: str, *args: Value) -> Value:
        """An operation whose result has the type of its first operand."""
        return self._value(args[0].dtype, f"{name} {_operands(args)}")

    def negate(self, value: Value) -> Value:
        if value.constant is not None and (value.is_float or value.dtype.kind == "i"):
            with contextlib.suppress(OverflowError):
                return self.constant(-value.constant, value.dtype)
        if value.dtype.kind == "u":
            return self.op("sub", self.constant(0, value.dtype), value)
        return self.op("neg", value)

    def compare(self, relation: str, a: Value, b: Value) -> Value:
        if a.is_bool and relation not in ("eq", "ne"):
            a, b = self.cast(a, I64), self.cast(b, I64)
        return self._value(BOOL, f"{relation} {a.text}, {b.text}")

    def all_of(self, conditions: Iterable[Value]) -> Value:
        terms = list(conditions) or [self.constant(True, BOOL)]
        return functools.reduce(functools.partial(self.op, "and"), terms)

    def is_nan(self, value: Value) -> Value:
        return self._value(BOOL, f"is_nan {value.text}")

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return self._value(then.dtype, f"select {_operands([condition, then, otherwise])}")

    def cast(self, value: Value, dtype: DType) -> Value:
        if value.dtype == dtype:
            return value
        if value.constant is not None and (dtype.kind == "f" or not value.is_float):
            with np.errstate(over="ignore"):
                return self.constant(value.dtype.type(value.constant).astype(dtype), dtype)
        return self._value(dtype, f"convert {value.text}")

    def unify(self, a: Value, b: Value) -> tuple[Value, Value]:
        """Both in the wider of their types."""
        dtype = np.promote_types(a.dtype, b.dtype)
        return self.cast(a, dtype), self.cast(b, dtype)

    def position(self, axis: str) -> Value:
        return self._value(I64, f"position.{axis}")

    def domain_size(self, axis: str) -> Value:
        return self._value(I64, f"domain_size.{axis}")

    def named(self, name: str, value: Value) -> Value:
        """The value under the user's name for it, if the last line made it."""
        start = f"{'  ' * self._depth}{value.text}:"
        if not (value.text[1:].isdigit() and self._lines[-1].startswith(start)):
            return value
        text = self._fresh(name)
        self._lines[-1] = self._lines[-1].replace(value.text, text, 1)
        return replace(value, text=text)

    # Regions

    def computation(self, order: str) -> AbstractContextManager[None]:
        return self._region(f"computation.{order}")

    def interval(
        self, low: tuple[str, Value], high: tuple[str, Value]
    ) -> AbstractContextManager[None]:
        """Each bound is an offset from `start` or `end`."""
        return self._region(f"interval.{low[0]}.{high[0]} {low[1].text}, {high[1].text}")

    def stage(self, extent: Iterable[tuple[int, int]]) -> AbstractContextManager[None]:
        return self._region(f"stage {', '.join(map(str, itertools.chain(*extent)))}")

    def when(self, condition: Value | None) -> AbstractContextManager[None]:
        return self._region(f"if {condition.text}") if condition else contextlib.nullcontext()

    def otherwise(self) -> None:
        """Inside `when`, go on to the other branch."""
        self._depth -= 1
        self._line("} else {")
        self._depth += 1

    def choose(
        self,
        condition: Value,
        then: Callable[[], Value],
        otherwise: Callable[[], Value],
        dtype: DType,
    ) -> Value:
        """Like `select`, but only the chosen value is computed."""
        text = self._fresh("")
        with self._region(f"{text}: {_type(dtype)} = if {condition.text}"):
            self._line(f"yield {self.cast(then(), dtype).text}")
            self.otherwise()
            self._line(f"yield {self.cast(otherwise(), dtype).text}")
        return Value(text, dtype)

    @contextlib.contextmanager
    def loop(self) -> Iterator[None]:
        with self._region("loop"):
            yield
            self._line("continue")

    def break_unless(self, condition: Value) -> None:
        with self.when(self.op("not", condition)):
            self._line("break")

    def leave(self, result: Value | None) -> None:
        self._line(f"return {result.text}" if result else "return")

    @contextlib.contextmanager
    def count(
        self, name: str, end: Value, *, start: Value | None = None, mode: str = ""
    ) -> Iterator[Value]:
        """A `mode` of `parallel` or `simd` says that the turns are independent."""
        counter, first = Value(self._fresh(name), I64), start.text if start else "0"
        kind = f"for.{mode}" if mode else "for"
        with self._region(f"{kind} {first}, {end.text} ({counter.text}: i64)"):
            yield counter

    @contextlib.contextmanager
    def _region(self, header: str) -> Iterator[None]:
        self._line(header + " {")
        self._depth += 1
        yield
        self._depth -= 1
        self._line("}")

    def _parameter(self, name: str, spelled: str, *, is_array: bool) -> str:
        text = self._fresh(name)
        self._parameters.append((f"{text}: {spelled}", is_array))
        return text

    def _value(self, dtype: DType, instruction: str) -> Value:
        return Value(self._define(_type(dtype), instruction), dtype)

    def _define(self, spelled: str, instruction: str, name: str = "") -> str:
        text = self._fresh(name)
        self._line(f"{text}: {spelled} = {instruction}")
        return text

    def _fresh(self, name: str) -> str:
        number = self._names[name]
        self._names[name] += 1
        if not name:
            return f"%{number}"
        return f"%{_quoted(name)}.{number}" if number else f"%{_quoted(name)}"

    def _line(self, text: str) -> None:
        self._lines.append("  " * self._depth + text)
        self._origins.append(self._origin)


def _quoted(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        return str(name)
    escaped = (
        f"\\{c}" if c in '"\\' else c if c.isprintable() else f"\\u{{{ord(c):x}}}" for c in name
    )
    return f'"{"".join(escaped)}"'


def _type(dtype: DType) -> str:
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


def _storage(pointee: str, written: bool) -> str:
    return f"ptr<storage, {pointee}{'' if written else ', read'}>"


def _field_type(dtype: DType, axes: str, data_dims: Sequence[int], written: bool) -> str:
    parts = [_type(dtype), axes or "none", *map(str, data_dims), *([] if written else ["read"])]
    return f"field<{', '.join(parts)}>"


def _operands(values: Iterable[Value]) -> str:
    return ", ".join(value.text for value in values)


def _place(field: Field, indices: Sequence[Index]) -> str:
    absolute = "".join(axis for axis, at in zip(field.axes, indices, strict=False) if at.absolute)
    suffix = f".at_{absolute}" if absolute else ""
    return f"{suffix} {field.text}, {_operands(index.value for index in indices)}"
