"""Translates a pystencils kernel to `.rir` text.

A dense kernel whose points are independent and whose offsets are constant becomes a stencil, which
the passes vectorise and share among threads. Any other becomes loops in pystencils' own order.

The parameters are each array with what describes it, then the scalars, then for a stencil the
first value of each counter.
"""

import contextlib
import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._rir import BOOL, I64, Field, KernelText, Value, Writer
from ._body import Body, math_function
from ._front_end import Buffer, Source, numpy_dtype
from ._memory import BYTE, Argument, DryRun, InLoops, InStage
from ._records import RecordLayout, spell

_REDUCTIONS = {"+": "add", "*": "mul", "min": "min", "max": "max"}


class Form(enum.Enum):
    STENCIL = enum.auto()
    LOOPS = enum.auto()
    #: Loops, after a dry run that tests the indices that depend on data.
    CHECKED_LOOPS = enum.auto()
    #: Loops, after a dry run that tests all indices.
    FULLY_CHECKED_LOOPS = enum.auto()


@dataclass(frozen=True)
class Specialisation:
    """All that the text of a kernel takes from its arrays."""

    form: Form
    #: For each array, its layout if it holds records, else the sizes of its index dimensions.
    arrays: tuple[RecordLayout | tuple[int, ...], ...]


def axes_of(source: Source, buffer: Buffer) -> list[int | None]:
    """The spatial dimension that stands for each of I, J and K. The fastest one is I."""
    in_space = source.is_dense and buffer.rank == source.space.rank
    return _spread(source.space.loop_order if in_space else tuple(range(buffer.rank)))


def domain_axes(source: Source) -> list[int | None]:
    return _spread(source.space.loop_order)


def translate(source: Source, specialisation: Specialisation) -> KernelText:
    return _Translator(source, specialisation).run()


def _spread(order: tuple[int, ...]) -> list[int | None]:
    *outer, fastest = order
    return [fastest, outer[1] if len(outer) > 1 else None, outer[0] if outer else None]


class _Translator:
    def __init__(self, source: Source, specialisation: Specialisation) -> None:
        self._source = source
        self._form = specialisation.form
        self._out = out = Writer(source.name)
        self._arguments = {
            buffer.name: self._argument(number, buffer, specialisation.arrays[number])
            for number, buffer in enumerate(source.buffers)
        }
        self._scalars = {
            symbol: out.scalar_parameter(symbol.name, numpy_dtype(symbol.dtype))
            for symbol in source.scalars
        }

    def run(self) -> KernelText:
        out, source = self._out, self._source
        if self._form is Form.STENCIL:
            self._stencil()
            return out.finish()[0]
        if self._form is Form.LOOPS:
            self._loops()
            return out.finish()[0]
        fault = out.variable("fault", out.constant(0, I64))
        check_static = self._form is Form.FULLY_CHECKED_LOOPS
        self._sweep(DryRun(out, source, self._arguments, fault, check_static=check_static))
        with out.when(out.compare("eq", out.load(fault), out.constant(0, I64))):
            self._loops()
        return out.finish(out.load(fault))[0]

    def _argument(
        self, number: int, buffer: Buffer, details: RecordLayout | tuple[int, ...]
    ) -> Argument:
        out, name, axes = self._out, buffer.name, axes_of(self._source, buffer)

        def integers(what: str, count: int) -> list[Value]:
            return [out.scalar_parameter(f"{name}_{what}_{n}", I64) for n in range(count)]

        def limits() -> list[tuple[Value, Value]]:
            count = 0 if self._form is Form.STENCIL else len(buffer.shape)
            return list(zip(integers("low", count), integers("high", count), strict=True))

        if isinstance(details, RecordLayout):
            members = [
                (spell(leaf.path), BYTE if leaf.dtype == BOOL else leaf.dtype, leaf.offset)
                for leaf in details.leaves
            ]
            records = out.records_parameter(name, members, details.pitch, written=buffer.written)
            steps = integers("step", len(buffer.shape) + 1)
            return Argument(number, records, axes, limits(), details, steps)
        dtype = numpy_dtype(buffer.element)
        field = out.field_parameter(name, dtype, "ijk", details, written=buffer.written)
        return Argument(number, field, axes, limits())

    def _stencil(self) -> None:
        out, source = self._out, self._source
        counters = source.space.counters
        firsts = [out.scalar_parameter(f"first_{counter.name}", I64) for counter in counters]
        zero = out.constant(0, I64)
        body = Body(out, source, InStage(out, source, self._arguments), self._scalars)
        levels = out.interval(("start", zero), ("end", zero))
        with out.computation("parallel"), levels, out.stage([(0, 0), (0, 0)]):
            for axis, dimension in zip("ijk", domain_axes(source), strict=True):
                if dimension is not None:
                    position = out.op("add", out.position(axis), firsts[dimension])
                    self._bind(body, counters[dimension], position)
            body.statement(source.body)

    def _loops(self) -> None:
        out = self._out
        memory = InLoops(out, self._source, self._arguments)
        body = self._sweep(memory)
        for name, reduction in self._source.reductions.items():
            result = self._arguments[name]
            assert isinstance(result.memory, Field)
            first = memory.field_indices(result, [out.constant(0, I64)])
            total = out.load(body.variables[reduction.local_symbol])
            operands = [out.field_load(result.memory, first), total]
            combined = math_function(out, _REDUCTIONS[reduction.op.value], operands)
            out.field_store(result.memory, first, combined)

    def _sweep(self, memory: InLoops) -> Body:
        """Write the loops over all points."""
        out, source = self._out, self._source
        body = Body(out, source, memory, self._scalars)
        for name, reduction in source.reductions.items():
            neutral = body.value(reduction.init_val)
            body.variables[reduction.local_symbol] = out.variable(name, neutral)
        with contextlib.ExitStack() as loops:
            if source.is_dense:
                for dimension in source.space.dimensions_in_loop_order():
                    counter = loops.enter_context(self._range(body, dimension))
                    self._bind(body, dimension.counter, counter)
            else:
                [(low, high)] = self._arguments[source.space.index_list.name].limits
                memory.entry = loops.enter_context(out.count("entry", low, high))
                self._bind(body, source.space.sparse_counter, memory.entry)
                for declaration in source.coordinates:
                    body.statement(declaration)
            body.statement(source.body)
        return body

    @contextlib.contextmanager
    def _range(self, body: Body, dimension: Any) -> Iterator[Value]:
        out = self._out
        start, stop, step = map(body.index, (dimension.start, dimension.stop, dimension.step))
        if step.constant == 1:
            with out.count("point", start, stop) as counter:
                yield counter
            return
        zero, one = out.constant(0, I64), out.constant(1, I64)
        last = out.op("div", out.op("sub", out.op("sub", stop, start), one), step)
        runs = out.all_of([out.compare("lt", start, stop), out.compare("gt", step, zero)])
        with out.count("turn", zero, out.select(runs, out.op("add", last, one), zero)) as turn:
            yield out.op("add", start, out.op("mul", turn, step))

    def _bind(self, body: Body, counter: Any, value: Value) -> None:
        body.symbols[counter] = self._out.cast(value, numpy_dtype(counter.dtype))
