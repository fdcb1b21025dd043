"""A compiled pystencils kernel, and the checks between it and the caller's arrays."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pystencils.jit import KernelWrapper

from .. import _call
from .._call import Operand, PlanBuilder, Plans, Runnable
from .._cuda import CudaProgram, device_array
from .._errors import BuildError, UnsupportedError
from .._loader import thread_count
from .._native import Plan, Rejected, Repeater
from .._program import Inspectable, Options, Program, Version
from . import _arrays, _records
from ._arrays import Passed
from ._faults import ReportingPlan, fault_operand
from ._fixed import stand_ins
from ._front_end import Buffer, Source, evaluate, linear, numpy_dtype
from ._memory import Axes, read_fault
from ._overlap import check_overlaps
from ._records import RecordLayout
from ._translate import Details, Form, Specialisation, translate


@dataclass(frozen=True)
class _Layout:
    """How a kernel is to be called on some arrays, unless they overlap."""

    form: Form
    details: tuple[Details, ...]
    axes: Axes
    contiguous: bool
    ranges: list[range]
    operands: list[Operand]
    builder: PlanBuilder


class Kernel(Repeater, KernelWrapper, Inspectable):
    """What `compile` returns. Call it with a keyword for each array and scalar.

    Other keywords are ignored.
    """

    def __init__(
        self,
        source: Source,
        options: Options,
        *,
        check_indices: bool = True,
        reassociate: bool = True,
        created: Any = None,
    ) -> None:
        """`created` is pystencils' own kernel for the source, if there is one already."""
        request = source.request
        self._created = created
        self._target = request.config.get_target()
        self._thread_count = request.config.cpu.openmp.get_option("num_threads")
        self._source = source
        self._on_gpu = request.is_for_cuda
        if self._on_gpu and source.reductions:
            raise UnsupportedError("a reduction is not supported on a GPU")
        threads = options.threads and request.allows_threads
        # Like pystencils' own GPU kernels, it does not wait.
        self._options = replace(options, threads=threads, device_sync=False)
        self._check_indices = check_indices
        self._may_reorder = reassociate or not source.has_rounded_reductions()
        self._remembers_list = (
            check_indices and not self._on_gpu and source.is_steered_by_its_list()
        )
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
        #: What the kernel is built for if its arrays are just as its fixed fields declare.
        self._fixed = self._for_fixed_fields()
        self._build(*(self._fixed or self._for_usual_arrays()), lambda it, kind: it.prepare(kind))

    def _for_usual_arrays(self) -> tuple[Specialisation, Version]:
        source, form = self._source, self._form(fits=True)
        is_stencil = form is Form.STENCIL
        axes = _arrays.spread(source.space.loop_order, contiguous=True) if is_stencil else ()
        if is_stencil and self._on_gpu:
            axes = _arrays.spread_for_gpu(axes, contiguous=True)
        usual = self._specialisation(form, tuple(map(self._expected, source.buffers)), axes)
        return usual, Version(unit_strides=is_stencil)

    def _for_fixed_fields(self) -> tuple[Specialisation, Version] | None:
        if self._on_gpu or self._range_scalars:
            return None
        # What is the same with two index lists does not depend on the list's length.
        words = []
        for entries in (2, 3):
            if not (passed := stand_ins(self._source, entries)):
                return None
            layout = self._lay_out(passed, {})
            specialisation, version = self._complete(layout, aliased=False)
            words.append(layout.builder.constant_words())
        return specialisation, replace(version, promised=tuple(sorted(words[0] & words[1])))

    def _launch(self, arguments: dict[str, Any]) -> None:
        """A call that the base class has no plan for."""
        if self._thread_count is None:
            fault = self._run(arguments)
        else:
            with thread_count(self._thread_count):
                fault = self._run(arguments)
        if fault:
            raise self._index_error(fault, arguments)

    @property
    def code(self) -> str:
        """The same as `c_source`, under pystencils' name."""
        return self.c_source

    @property
    def target(self) -> Any:
        """The `pystencils.Target` of its configuration."""
        return self._target

    @functools.cached_property
    def _kernel(self) -> Any:
        """What the base class shows as `kernel` and `ast`, and takes `parameters` from."""
        return self._created or self._source.request.create()

    @property
    def _program(self) -> Program:
        return self._latest

    def _run(self, arguments: dict[str, Any]) -> int:
        """The kernel's code for a fault, or 0."""
        key = tuple(map(arguments.get, self._range_scalars))
        for plan in self._plans.find(key):
            if (fault := plan.run(arguments, arguments)) is not None:
                # Nothing but the arrays decides whether such a plan fits.
                if isinstance(plan, Plan) and not key and self._thread_count is None:
                    self._repeated = plan
                return fault
        return self._run_slowly(arguments)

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
        arrays = {buffer.name: arguments[buffer.name] for buffer in buffers}
        if self._on_gpu:
            arrays = {name: device_array(name, array) for name, array in arrays.items()}
        passed = [_arrays.accept(buffer, arrays[buffer.name]) for buffer in buffers]
        plan = self._plan(passed, scalars)
        self._plans.add(key, plan)
        return _call.run_new_plan(plan, arguments, scalars)

    def _plan(self, passed: Sequence[Passed], scalars: dict[str, Any]) -> Runnable:
        layout = self._lay_out(passed, scalars)
        builder = layout.builder
        aliased = check_overlaps(self._source, layout.operands, passed, layout.ranges)
        specialisation, version = self._complete(layout, aliased=aliased)
        if self._fixed:
            fixed = replace(version, promised=self._fixed[1].promised)
            keeps_promise = builder.constant_words().issuperset(fixed.promised)
            if keeps_promise and (specialisation, fixed) == self._fixed:
                version = fixed
        reports = self._on_gpu and layout.form in (Form.CHECKED_LOOPS, Form.FULLY_CHECKED_LOOPS)
        if reports:
            builder.pointer(fault_operand(), alignment=1)
        plan = self._build(specialisation, version, lambda it, kind: it.plan(builder, kind))
        return ReportingPlan(plan) if reports else plan

    def _lay_out(self, passed: Sequence[Passed], scalars: dict[str, Any]) -> _Layout:
        source = self._source
        values = {**scalars, **_arrays.sizes_and_strides(passed)}
        ranges = [_range(forms, values) for forms in self._ranges]
        boxes = [self._static_box(each, ranges) for each in passed]
        form, details = self._form(fits=None not in boxes), tuple(map(self._details, passed))
        if form is Form.STENCIL:
            axes, contiguous = _arrays.arrange(passed, source.space.loop_order)
            if self._on_gpu:
                axes = _arrays.spread_for_gpu(axes, contiguous=contiguous)
            firsts = [each.start for each in ranges]
            operands = [
                _arrays.as_field(each.operand(box or (), firsts), axes)
                for each, box in zip(passed, boxes, strict=True)
            ]
            builder = PlanBuilder([1 if axis is None else len(ranges[axis]) for axis in axes])
            for operand in operands:
                builder.field(operand)
        else:
            axes = ()
            contiguous = all(
                each.is_contiguous_along(source.space.loop_order[-1])
                for each in passed
                if source.follows_point(each.buffer)
            )
            operands = [each.operand() for each in passed]
            # On a GPU every kernel has a domain.
            builder = PlanBuilder([1, 1, 1] if self._on_gpu else ())
            for each, operand, layout in zip(passed, operands, details, strict=True):
                builder.elements(
                    operand, layout.pitch if isinstance(layout, RecordLayout) else None
                )
                builder.constants(*(low for low, _ in each.limits), *each.view.shape)
        for symbol in source.scalars:
            if symbol.name in self._scalars:
                builder.scalar(symbol.name, self._scalars[symbol.name])
            else:
                builder.constants(values[symbol.name])
        if form is not Form.FULLY_CHECKED_LOOPS:
            for turns in ranges:
                builder.constants(turns.start, len(turns), turns.step)
        return _Layout(form, details, axes, contiguous, ranges, operands, builder)

    def _complete(self, layout: _Layout, *, aliased: bool) -> tuple[Specialisation, Version]:
        """Choose the build for a layout, and add the words that only this build takes."""
        specialisation = self._specialisation(
            layout.form, layout.details, layout.axes, aliased=aliased, contiguous=layout.contiguous
        )
        if specialisation.may_skip_dry_run:
            layout.builder.dry_run_switch(self._source.space.index_list.name)
        return specialisation, Version(layout.contiguous and layout.form is Form.STENCIL, aliased)

    def _specialisation(
        self,
        form: Form,
        details: tuple[Details, ...],
        axes: Axes,
        *,
        aliased: bool = False,
        contiguous: bool = True,
    ) -> Specialisation:
        if form is Form.STENCIL:
            return Specialisation(form, details, axes)
        # A compiler that may fuse operations need not round alike in the dry run and the real one.
        runs_alike = not (aliased or self._options.contract) and self._source.is_foreseeable()
        layouts = tuple(each if isinstance(each, RecordLayout) else () for each in details)
        in_blocks = (
            self._source.is_dense
            and not self._on_gpu
            and form is not Form.FULLY_CHECKED_LOOPS
            and self._may_reorder
            and not aliased
            and self._source.has_independent_points()
        )
        return Specialisation(
            form,
            layouts,
            guarded=form is Form.LOOPS or not runs_alike,
            in_blocks=in_blocks,
            widens_totals=self._may_reorder and not in_blocks,
            contiguous=in_blocks and contiguous,
            may_skip_dry_run=form is Form.CHECKED_LOOPS and self._remembers_list,
        )

    def _build[T](
        self,
        specialisation: Specialisation,
        version: Version,
        step: Callable[[Program, Version], T],
    ) -> T:
        try:
            if specialisation not in self._programs:
                text = translate(self._source, specialisation)
                program_class = CudaProgram if self._on_gpu else Program
                self._programs[specialisation] = program_class(text, self._options, version)
            self._latest = self._programs[specialisation]
            return step(self._programs[specialisation], version)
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
            and {buffer.rank for buffer in source.buffers} == {len(self._ranges)}
            and all(step == {None: 1} for _, _, step in self._ranges)
            and source.has_independent_points()
        )
        return Form.STENCIL if is_stencil else Form.LOOPS

    def _expected(self, buffer: Buffer) -> Details:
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

    def _details(self, passed: Passed) -> Details:
        buffer = passed.buffer
        if buffer.is_records:
            return _records.actual_layout(buffer, self._source.members[buffer.name], passed.view)
        return passed.view.shape[buffer.rank :]

    def _static_box(self, passed: Passed, ranges: Sequence[range]) -> _call.Box | None:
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

    def _index_error(self, fault: int, arguments: dict[str, Any]) -> IndexError:
        source = self._source
        entry, number = read_fault(fault, len(source.buffers))
        what = "a table of the kernel"
        if number is not None:
            name = source.buffers[number].name
            what = f"'{name}', whose shape is {self._shape(name, arguments[name])}"
        if source.is_dense:
            return IndexError(f"the kernel would access a cell outside {what}; nothing was written")
        name = source.space.index_list.name
        shown = "" if self._on_gpu else f", {arguments[name].reshape(-1)[entry]},"
        return IndexError(
            f"entry {entry} of '{name}'{shown} leads outside {what}; nothing was written"
        )

    def _shape(self, name: str, array: Any) -> tuple[int, ...]:
        return tuple((device_array(name, array) if self._on_gpu else array).shape)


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
