"""The base class of built stencils, and their calls."""

import threading
import time
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np
from gt4py.cartesian.definitions import AccessKind
from gt4py.cartesian.stencil_object import StencilObject
from gt4py.storage.cartesian import utils as storage_utils

from .. import _call
from .._call import Array, Operand, Part, PlanBuilder, Plans, Runnable
from .._program import Inspectable, Options, Program, Version
from ._indices import Levels
from ._locations import Locator, Mention, as_written
from ._strays import CheckedPlan, stray_operand
from ._translate import Translation

_LARGEST_SIZE = 2**40
_I32 = np.dtype(np.int32)


class RegletStencil(StencilObject, Inspectable):
    """A GT4Py stencil object whose computation Reglet compiled."""

    _translation: ClassVar[Translation]
    #: Where the lines of the IR came from that a note or a warning may name.
    _mentions: ClassVar[dict[int, Mention]]
    _kernel: ClassVar["Kernel"]
    _locator: ClassVar[Locator]

    def _make_kernel(self, options: Options) -> "Kernel":
        return Kernel(self, options)

    @property
    def _program(self) -> Program:
        return self._kernel.program

    def _source_line(self, line: int) -> tuple[str, int] | None:
        return self._locator.line(self._mentions[line]) if line in self._mentions else None

    def _as_written(self, message: str) -> str:
        return as_written(message)

    def clean_call_args_cache(self) -> None:
        super().clean_call_args_cache()
        self._kernel.plans.clear()

    def _call_run(
        self,
        field_args: dict[str, Any],
        parameter_args: dict[str, Any],
        domain: Any,
        origin: Any,
        *,
        validate_args: bool = True,
        exec_info: dict[str, Any] | None = None,
    ) -> None:
        """Skip GT4Py's preparations if a call just like this one has been through them."""
        key = ("as called", *_placement(domain, origin))
        if exec_info is None and self._may_replay(field_args):
            for plan in self._kernel.plans.find(key):
                if plan.run(field_args, parameter_args) is not None:
                    return
        for name, field in field_args.items():
            _refuse_sequence(name, field)
        self._check_and_run(
            field_args,
            parameter_args,
            domain,
            origin,
            validate_args=validate_args,
            exec_info=exec_info,
        )
        if all(field is None or self._is_plain(field) for field in field_args.values()):
            self._kernel.plans.add(key, self._kernel.latest.plan)

    def _check_and_run(self, *args: Any, **keywords: Any) -> None:
        """GT4Py's own `_call_run`."""
        super()._call_run(*args, **keywords)

    def _is_plain(self, field: Any) -> bool:
        """Whether an argument cannot bring an origin or an order of axes of its own."""
        return type(field) is np.ndarray

    def _may_replay(self, fields: dict[str, Any]) -> bool:
        """A plan for the CPU tests the types of its arrays by itself."""
        return True

    def _launch(
        self,
        domain: Any,
        origin: Any,
        exec_info: dict[str, Any] | None,
        fields: dict[str, Any],
        scalars: dict[str, Any],
    ) -> None:
        """What the generated `run` does. Frozen stencils come straight here, unchecked."""
        if exec_info is not None:
            exec_info["run_cpp_start_time"] = time.perf_counter()
        self._kernel.latest.plan = self._kernel.run(domain, origin, fields, scalars)
        if exec_info is not None:
            exec_info["run_cpp_end_time"] = time.perf_counter()


class Kernel:
    """A stencil's compiled code, and the checks between it and the caller's arrays."""

    program_class: ClassVar[type[Program]] = Program

    def __init__(self, stencil: RegletStencil, options: Options) -> None:
        self._translation = stencil._translation
        used = self._translation.arguments
        self._fields = {name: info for name, info in stencil.field_info.items() if name in used}
        self._scalars = {
            name: info.dtype for name, info in stencil.parameter_info.items() if name in used
        }
        self.program = self.program_class(self._translation.text, options, Version())
        self.plans = Plans()
        #: Its `plan` is the one that this thread used last.
        self.latest = threading.local()

    def run(
        self, domain: Any, origin: Any, fields: dict[str, Any], scalars: dict[str, Any]
    ) -> Runnable:
        """Run with an origin for each field. Returns the plan that did it."""
        key = _placement(domain, origin)
        for plan in self.plans.find(key):
            if plan.run(fields, scalars) is not None:
                return plan
        arrays = {name: self._array(name, fields[name]) for name in self._fields}
        numbers = _call.convert_scalars(scalars, self._scalars)
        for plan in self.plans.find(key):
            if plan.run(arrays, numbers) is not None:
                return plan
        plan = self._plan(_integers("domain", domain, 3, least=0), origin, arrays)
        self.plans.add(key, plan)
        _call.run_new_plan(plan, arrays, numbers)
        return plan

    def _array(self, name: str, field: Any) -> Array:
        if field is None:
            raise ValueError(f"Missing value for '{name}' field.")
        _refuse_sequence(name, field)
        return self._view(name, field)

    def _view(self, name: str, field: Any) -> Array:
        array: Array = storage_utils.asarray(field, device="cpu")
        return array

    def _plan(self, domain: Sequence[int], origin: Any, arrays: dict[str, Array]) -> Runnable:
        operands = {
            name: self._operand(name, array, origin[name], domain) for name, array in arrays.items()
        }
        aliased = self._check_overlaps(list(operands.values()), domain)
        builder = PlanBuilder(domain)
        for name in self._translation.arguments:
            if name in operands:
                builder.field(operands[name], axes=self._fields[name].axes)
            else:
                builder.scalar(name, self._scalars[name])
        strays = None
        for added in self._translation.added:
            if isinstance(added, Levels):
                operand = operands[added.field]
                below, count = operand.origin[-1], operand.view.shape[len(operand.origin) - 1]
                what, levels = f"a level of {added.field}", (-below, count - below - 1)
                builder.constants(*(int(_call.convert_scalar(what, n, _I32)) for n in levels))
            else:
                ranges = self.program.module.touched(builder.parameter_count, domain)
                builder.field(strays := stray_operand(ranges[0] if ranges else (0, 0)))
        by_column = builder.unit_levels and not builder.unit_strides
        version = Version(builder.unit_strides, aliased, unit_levels=by_column)
        plan = self.program.plan(builder, version)
        return CheckedPlan(plan, len(strays.array), self._translation.faults) if strays else plan

    def _check_overlaps(self, operands: Sequence[Operand], domain: Sequence[int]) -> bool:
        """Whether some element is written as one argument and used as another, where it may be."""
        aliased = False
        for first, second in _call.check_writes(operands):
            conflicts = _call.conflicts(self._parts(first, domain), self._parts(second, domain))
            if not conflicts:
                continue
            is_pointwise = all(a.pointwise and b.pointwise for a, b in conflicts)
            order_matters = {first.name, second.name} & set(self._translation.order_dependent)
            if (order_matters and not is_pointwise) or not first.coincides_with(second):
                raise _call.overlap_error(first, second)
            aliased = True
        return aliased

    def _parts(self, operand: Operand, domain: Sequence[int]) -> list[Part]:
        info, parts = self._fields[operand.name], []
        number = self._translation.arguments.index(operand.name)
        for box in self.program.module.boxes(number, domain):
            spans = []
            for axis, start, size in zip(
                info.axes, operand.origin, operand.view.shape, strict=False
            ):
                low, high = box.ranges["IJK".index(axis)] or (-start, size - start)
                spans.append((start + low, start + high))
            if box.element is not None and info.data_dims:
                indices = map(int, np.unravel_index(box.element, info.data_dims))
                spans += [(index, index + 1) for index in indices]
            parts.append(Part(_call.crop(operand.view, spans), box.is_store, box.is_pointwise))
        return parts

    def _operand(self, name: str, array: Array, origin: Any, domain: Sequence[int]) -> Operand:
        info = self._fields[name]
        rank = len(info.axes)
        _call.check_elements(name, array, info.dtype)
        if array.ndim != info.ndim or array.shape[rank:] != tuple(info.data_dims):
            expected = ", ".join(map(str, [*info.axes, *info.data_dims]))
            raise ValueError(f"'{name}' has the shape {array.shape} instead of ({expected})")
        starts = _integers(f"origin of '{name}'", origin[:rank], rank, least=-_LARGEST_SIZE)
        if any(origin[rank:]):
            raise ValueError(f"the origin of '{name}' must be 0 in data dimensions, not {origin}")
        ranges = self.program.module.touched(self._translation.arguments.index(name), domain)
        box = []
        for axis, start, size in zip(info.axes, starts, array.shape, strict=False):
            low, high = ranges["IJK".index(axis)] if ranges else (0, 0)
            if low < high and (start + low < 0 or start + high > size):
                raise ValueError(
                    f"'{name}' is too small: with the origin {starts} and the domain "
                    f"{tuple(domain)}, the stencil accesses {axis} = {start + low} to "
                    f"{start + high - 1}, but the shape is {array.shape}"
                )
            whole = axis == "K" and name in self._translation.any_level
            box.append((0, size) if whole else (start + low, start + high))
        written = bool(info.access & AccessKind.WRITE)
        return Operand(name, array, array, _call.crop(array, box), written, starts)


def _placement(domain: Any, origin: Any) -> tuple[Hashable, Hashable]:
    """The two as a key, which is hashable if they are made of tuples or are flat lists."""
    if type(origin) is dict:
        origin = tuple(origin.items())
    elif type(origin) is list:
        origin = tuple(origin)
    return tuple(domain) if type(domain) is list else domain, origin


def _refuse_sequence(name: str, field: Any) -> None:
    """GT4Py would make an array of it, and the results would be lost with that."""
    if isinstance(field, list | tuple):
        raise TypeError(f"'{name}' is a {type(field).__name__}, not an array")


def _integers(what: str, values: Any, count: int, *, least: int) -> tuple[int, ...]:
    if len(values) != count or not all(
        value == int(value) and least <= int(value) <= _LARGEST_SIZE for value in values
    ):
        raise ValueError(f"Invalid {what}: {values}")
    return tuple(map(int, values))
