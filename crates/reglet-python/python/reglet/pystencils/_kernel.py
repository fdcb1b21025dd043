"""A compiled pystencils kernel, and the checks between it and the caller's arrays."""

import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pystencils as ps

from .. import _call
from .._call import Array, Operand, PlanBuilder, Plans
from .._errors import BuildError
from .._native import Plan, Rejected
from .._program import Inspectable, Options, Program, Version
from . import _records
from ._front_end import Buffer, Source, evaluate, linear, numpy_dtype
from ._memory import read_fault
from ._records import RecordLayout
from ._translate import Form, Specialisation, axes_of, domain_axes, translate


@dataclass(frozen=True)
class _Passed:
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

    def _dimensions(self) -> list[tuple[int, int]]:
        return list(itertools.zip_longest(self.view.shape, self.margins, fillvalue=0))


class Kernel(Inspectable):
    """Call it with a keyword for each array and scalar. Other keywords are ignored."""

    def __init__(self, source: Source, options: Options, *, check_indices: bool) -> None:
        self._source = source
        self._options = options
        self._check_indices = check_indices
        self._programs: dict[Specialisation, Program] = {}
        self._plans = Plans()
        from_arrays = {
            symbol for buffer in source.buffers for symbol in [*buffer.shape, *buffer.strides]
        }
        self._scalars = {
            symbol.name: numpy_dtype(symbol.dtype)
            for symbol in source.scalars
            if symbol not in from_arrays
        }
        self._ranges = _linear_ranges(source)
        forms = [form for dimension in self._ranges for form in dimension]
        self._range_scalars = [s for s in self._scalars if any(_uses(form, s) for form in forms)]
        usual = Specialisation(self._form(fits=True), tuple(map(self._expected, source.buffers)))
        self._latest = usual
        self._entry(usual, None)

    def __call__(self, **arguments: Any) -> None:
        key = tuple(map(arguments.get, self._range_scalars))
        for plan in self._plans.find(key):
            if (fault := plan.run(arguments, arguments)) is not None:
                break
        else:
            fault = self._run_slowly(arguments)
        if fault:
            raise self._index_error(fault, arguments)

    @property
    def code(self) -> str:
        """The same as `c_source`, under pystencils' name."""
        return self.c_source

    @property
    def _program(self) -> Program:
        return self._programs[self._latest]

    def _run_slowly(self, arguments: dict[str, Any]) -> int:
        buffers = self._source.buffers
        names = [*(buffer.name for buffer in buffers), *self._scalars]
        if missing := [name for name in names if name not in arguments]:
            raise KeyError(f"missing kernel argument: {', '.join(map(repr, missing))}")
        scalars = _call.convert_scalars(arguments, self._scalars)
        key = tuple(map(scalars.get, self._range_scalars))
        for plan in self._plans.find(key):
            if (fault := plan.run(arguments, scalars)) is not None:
                return fault
        passed = [_accept(buffer, arguments[buffer.name]) for buffer in buffers]
        plan = self._plan(passed, scalars)
        self._plans.add(key, plan)
        return _call.run_new_plan(plan, arguments, scalars)

    def _plan(self, passed: Sequence[_Passed], scalars: dict[str, Any]) -> Plan:
        source = self._source
        values = {**scalars, **_sizes_and_strides(passed)}
        ranges = [_range(forms, values) for forms in self._ranges]
        boxes = [self._static_box(each, ranges) for each in passed]
        form = self._form(fits=None not in boxes)
        specialisation = Specialisation(form, tuple(map(self._details, passed)))
        is_stencil = form is Form.STENCIL
        firsts = [each.start for each in ranges] if is_stencil else []
        operands = [
            self._operand(each, firsts, box if is_stencil else None)
            for each, box in zip(passed, boxes, strict=True)
        ]
        aliased = self._check_overlaps(operands)

        axes = domain_axes(source) if is_stencil else [None] * 3
        builder = PlanBuilder([1 if d is None else len(ranges[d]) for d in axes])
        for each, operand, details in zip(passed, operands, specialisation.arrays, strict=True):
            if isinstance(details, RecordLayout):
                _add_records(builder, operand, details)
            else:
                builder.field(operand)
            if not is_stencil:
                builder.constants(*itertools.chain(*zip(*each.limits, strict=True)))
        for symbol in source.scalars:
            if symbol.name in self._scalars:
                builder.scalar(symbol.name, self._scalars[symbol.name])
            else:
                builder.constants(values[symbol.name])
        builder.constants(*firsts)
        version = Version(is_stencil and builder.unit_strides, aliased)
        return builder.finish(self._entry(specialisation, version))

    def _entry(self, specialisation: Specialisation, version: Version | None) -> int:
        try:
            if specialisation not in self._programs:
                text = translate(self._source, specialisation)
                usual = Version(unit_strides=specialisation.form is Form.STENCIL)
                self._programs[specialisation] = Program(text, self._options, usual)
            self._latest = specialisation
            return self._programs[specialisation].entry(version)
        except Rejected as rejection:
            raise BuildError(f"{self._source.name}: {rejection.args[0]}") from None

    def _form(self, *, fits: bool) -> Form:
        """`fits` says that the accesses at constant offsets are known to be inside the arrays."""
        source = self._source
        if source.is_dense and not (fits and self._ranges):
            return Form.FULLY_CHECKED_LOOPS
        is_static = all(access.is_static for access in source.accesses)
        if self._check_indices and (source.has_tables or not is_static):
            return Form.CHECKED_LOOPS
        is_stencil = (
            is_static
            and not source.reductions
            and not any(buffer.is_records for buffer in source.buffers)
            and all(step == {None: 1} for _, _, step in self._ranges)
            and source.has_independent_points()
        )
        return Form.STENCIL if is_stencil else Form.LOOPS

    def _expected(self, buffer: Buffer) -> RecordLayout | tuple[int, ...]:
        """The likeliest details of an array that has not been seen yet."""
        if buffer.is_records:
            return _records.declared_layout(buffer, self._source.members[buffer.name])
        indices = [access.index for access in self._source.accesses if access.buffer is buffer]
        return tuple(
            int(size)
            if isinstance(size, int | np.integer)
            else 1 + max((index[dimension] or 0 for index in indices), default=0)
            for dimension, size in enumerate(buffer.shape[buffer.rank :])
        )

    def _details(self, passed: _Passed) -> RecordLayout | tuple[int, ...]:
        buffer = passed.buffer
        if buffer.is_records:
            return _records.actual_layout(buffer, self._source.members[buffer.name], passed.view)
        return passed.view.shape[buffer.rank :]

    def _static_box(self, passed: _Passed, ranges: Sequence[range]) -> _call.Box | None:
        """The indices that accesses at constant offsets reach, if they are all in the array."""
        points = [
            (*access.offset, *access.index)
            for access in self._source.accesses
            if access.buffer is passed.buffer and access.offset is not None and access.is_static
        ]
        if not points or not ranges or not all(ranges):
            return [(0, 0)]
        box = []
        for offsets, steps, (low, high) in itertools.zip_longest(
            zip(*points, strict=True), ranges, passed.limits, fillvalue=range(1)
        ):
            first, last = steps[0] + min(offsets), steps[-1] + max(offsets)
            if first < low or last >= high:
                return None
            box.append((first - low, last + 1 - low))
        return box

    def _operand(self, passed: _Passed, firsts: Sequence[int], box: _call.Box | None) -> Operand:
        buffer, view = passed.buffer, passed.view
        touched = _call.crop(view, box or ())
        origin = tuple(map(sum, itertools.zip_longest(passed.margins, firsts, fillvalue=0)))
        if not buffer.is_records:
            axes = axes_of(self._source, buffer)
            order = [axis for axis in axes if axis is not None]
            view = view.transpose([*order, *range(buffer.rank, view.ndim)])
            view = view[tuple(np.newaxis if axis is None else slice(None) for axis in axes)]
            origin = tuple(0 if axis is None else origin[axis] for axis in axes)
        return Operand(buffer.name, passed.array, view, touched, buffer.written, origin)

    def _check_overlaps(self, operands: Sequence[Operand]) -> bool:
        """Whether one array is passed twice, which is fine if each point keeps to itself."""
        overlaps = _call.check_writes(operands)
        for first, second in overlaps:
            offsets = {
                access.offset
                for access in self._source.accesses
                if access.buffer.name in (first.name, second.name)
            }
            is_reduction = bool({first.name, second.name} & self._source.reductions.keys())
            if len(offsets) != 1 or None in offsets or is_reduction:
                raise _call.overlap_error(first, second)
            if not first.coincides_with(second):
                raise _call.overlap_error(first, second)
        return bool(overlaps)

    def _index_error(self, fault: int, arguments: dict[str, Any]) -> IndexError:
        source = self._source
        entry, number = read_fault(fault, len(source.buffers))
        what = "a table of the kernel"
        if number is not None:
            name = source.buffers[number].name
            what = f"'{name}', whose shape is {arguments[name].shape}"
        if source.is_dense:
            return IndexError(f"the kernel would access a cell outside {what}; nothing was written")
        name = source.space.index_list.name
        return IndexError(
            f"entry {entry} of '{name}', {arguments[name].reshape(-1)[entry]}, leads outside "
            f"{what}; nothing was written"
        )


def _linear_ranges(source: Source) -> list[tuple[Any, ...]]:
    """Start, stop and step in each dimension, if they can be worked out before the call."""
    if not source.is_dense:
        return []
    ranges = [tuple(map(linear, (d.start, d.stop, d.step))) for d in source.space.dimensions]
    known = {None, *source.scalars}
    if all(form is not None and form.keys() <= known for forms in ranges for form in forms):
        return ranges
    return []


def _uses(form: dict[Any, int], name: str) -> bool:
    return any(symbol is not None and symbol.name == name for symbol in form)


def _range(forms: Sequence[Any], values: dict[str, Any]) -> range:
    start, stop, step = (evaluate(form, values) for form in forms)
    if step <= 0:
        names = ", ".join(f"'{symbol.name}'" for symbol in forms[2] if symbol is not None)
        raise ValueError(f"the step of the iteration slice ({names}) is {step}, not positive")
    return range(start, stop, step)


def _accept(buffer: Buffer, array: Any) -> _Passed:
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
    if view.ndim == rank and hasattr(buffer.field, "view_ndarray"):
        inner = buffer.field.view_ndarray(view)
    wanted = [size if isinstance(size, int | np.integer) else None for size in buffer.shape]
    fits = view.ndim == rank and all(map(lambda w, n: w in (None, n), wanted, inner.shape))
    if not fits or 0 in view.shape[buffer.rank :] or (buffer.field is None and not view.size):
        expected = ", ".join("*" if size is None else str(size) for size in wanted)
        raise ValueError(f"'{name}' has the shape {array.shape} instead of ({expected})")
    margins = tuple(
        (whole - part) // 2 for whole, part in zip(view.shape, inner.shape, strict=True)
    )
    return _Passed(buffer, array, view, margins[: buffer.rank])


def _sizes_and_strides(passed: Sequence[_Passed]) -> dict[str, int]:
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


def _add_records(builder: PlanBuilder, operand: Operand, layout: RecordLayout) -> None:
    lowest = builder.pointer(operand, alignment=1) // layout.pitch
    steps = [stride // layout.pitch for stride in operand.view.strides]
    builder.constants(sum(map(operator.mul, operand.origin, steps)) - lowest, *steps)
