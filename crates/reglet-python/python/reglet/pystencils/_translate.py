"""Translates a pystencils kernel to `.rir` text.

A dense kernel whose points are independent and whose offsets are constant becomes a stencil, which
the passes vectorise and share among threads. Any other becomes loops: in blocks if its points are
independent, and else in pystencils' own order. On a GPU they are one parallel loop.

The parameters are each array with what describes it, then the scalars, then the first value, the
number of values and the step of each counter, if the caller can work those out. Last
comes, where it has one, the switch that skips the dry run, or on a GPU the word for its result.
"""

import contextlib
import enum
import functools
from dataclasses import dataclass
from typing import Any

from .._rir import BOOL, F64, I64, Elements, KernelText, Value, Writer
from ._blocks import Total, in_blocks
from ._body import Body, math_function
from ._front_end import Buffer, Source, numpy_dtype
from ._memory import Argument, Axes, DryRun, InLoops, InStage, ParallelDryRun, stored
from ._records import Leaf, RecordLayout, spell

#: What joins two parts of a reduction. A part of a difference has its sign already.
_REDUCTIONS = {"+": "add", "-": "add", "*": "mul", "min": "min", "max": "max"}

#: An array's layout if it holds records, else the sizes of its index dimensions.
type Details = RecordLayout | tuple[int, ...]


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
    arrays: tuple[Details, ...]
    #: Only a stencil has them.
    axes: Axes = ()
    #: Whether loops test each index that depends on data where they use it.
    guarded: bool = False
    #: Whether loops run in blocks, on all threads and in vector lanes.
    in_blocks: bool = False
    #: Whether loops in order keep each `float32` sum or product in double precision.
    widens_totals: bool = False
    #: Whether the arrays that follow the point are contiguous along the innermost of such loops.
    contiguous: bool = False
    #: Whether the caller may say that the dry run would find no fault.
    may_skip_dry_run: bool = False


def translate(source: Source, specialisation: Specialisation) -> KernelText:
    out = Writer(source.name)
    if specialisation.form is Form.STENCIL:
        _stencil(out, source, specialisation)
        return out.finish()[0]
    return out.finish(_Loops(out, source, specialisation).write())[0]


def _stencil(out: Writer, source: Source, specialisation: Specialisation) -> None:
    fields = {}
    for buffer, sizes in zip(source.buffers, specialisation.arrays, strict=True):
        assert not isinstance(sizes, RecordLayout)
        name, dtype = buffer.name, numpy_dtype(buffer.element)
        fields[name] = out.field_parameter(name, dtype, "ijk", sizes, written=buffer.written)
    memory = InStage(out, source, fields, specialisation.axes)
    body = Body(out, source, memory, _scalar_parameters(out, source))
    firsts = [first for first, _, _ in _range_parameters(out, source)]
    zero = out.constant(0, I64)
    levels = out.interval(("start", zero), ("end", zero))
    with out.computation("parallel"), levels, out.stage([(0, 0), (0, 0)]):
        for axis, dimension in zip("ijk", specialisation.axes, strict=True):
            if dimension is not None:
                position = out.op("add", out.position(axis), firsts[dimension])
                body.bind(source.space.counters[dimension], position)
        body.statement(source.body)


def _scalar_parameters(out: Writer, source: Source) -> dict[Any, Value]:
    return {
        each: out.scalar_parameter(each.name, numpy_dtype(each.dtype)) for each in source.scalars
    }


def _range_parameters(out: Writer, source: Source) -> list[list[Value]]:
    return [
        [out.scalar_parameter(f"{what}_{counter.name}", I64) for what in ("first", "count", "step")]
        for counter in source.space.counters
    ]


def _loses_small_terms(total: Total) -> bool:
    """One running `float32` stops growing at 2 ** 24 times its terms."""
    is_narrow = total.neutral.is_float and total.neutral.dtype != F64
    return is_narrow and total.operation in ("add", "mul")


class _Loops:
    def __init__(self, out: Writer, source: Source, specialisation: Specialisation) -> None:
        self._out = out
        self._source = source
        self._specialisation = specialisation
        self._arguments = {
            buffer.name: self._argument(number, buffer, specialisation.arrays[number])
            for number, buffer in enumerate(source.buffers)
        }
        self._scalars = _scalar_parameters(out, source)
        self._static_fits = specialisation.form is not Form.FULLY_CHECKED_LOOPS
        self._ranges = (
            _range_parameters(out, source) if source.is_dense and self._static_fits else []
        )

    def write(self) -> Value | None:
        """Write the kernel's body. Gives its result for when there is no fault, if it has one."""
        out, source, arguments = self._out, self._source, self._arguments
        has_dry_run = self._specialisation.form is not Form.LOOPS
        if source.request.is_for_cuda:
            self._write_for_gpu(has_dry_run=has_dry_run)
            return None
        if has_dry_run:
            is_needed = None
            if self._specialisation.may_skip_dry_run:
                is_needed = out.op("not", out.scalar_parameter("is_checked", BOOL))
            with out.when(is_needed):
                self._in_order(DryRun(out, source, arguments, static_fits=self._static_fits))
        guarded = self._specialisation.guarded
        memory = InLoops(out, source, arguments, static_fits=self._static_fits, guarded=guarded)
        sweep = self._in_blocks if self._specialisation.in_blocks else self._in_order
        for total in sweep(memory):
            result = memory.pointer(arguments[total.name], [out.constant(0, I64)])
            operands = [out.load(result), out.load(total.result)]
            out.store(result, math_function(out, total.operation, operands))
        return out.constant(0, I64) if has_dry_run else None

    def _write_for_gpu(self, *, has_dry_run: bool) -> None:
        out, source, arguments, fits = self._out, self._source, self._arguments, self._static_fits
        fault = out.array_parameter("fault", I64, written=True) if has_dry_run else None
        if fault:
            self._all_at_once(ParallelDryRun(out, source, arguments, fault, static_fits=fits), None)
        guarded = self._specialisation.guarded
        self._all_at_once(InLoops(out, source, arguments, static_fits=fits, guarded=guarded), fault)

    def _all_at_once(self, memory: InLoops, fault: Elements | None) -> None:
        """One parallel loop over all points, which does nothing if the word holds a fault."""
        out, source = self._out, self._source
        body, zero = Body(out, source, memory, self._scalars), out.constant(0, I64)
        if source.is_dense:
            ranges = {each: self._range(body, each) for each in source.space.loop_order}
            counts = [count for _, count, _ in ranges.values()]
        else:
            ranges, counts = {}, [self._arguments[source.space.index_list.name].limits[0][1]]
        points = functools.reduce(functools.partial(out.op, "mul"), counts)
        with out.count("point", points, mode="parallel") as point:
            code = out.load(out.element(fault, zero, 0)) if fault else None
            with out.when(out.compare("eq", code, zero) if code else None):
                for dimension, (first, count, step) in reversed(ranges.items()):
                    distance = out.op("mul", out.op("rem", point, count), step)
                    self._go_to(body, memory, dimension, out.op("add", first, distance))
                    point = out.op("div", point, count)
                if not source.is_dense:
                    memory.entry = point
                    body.bind(source.space.sparse_counter, point)
                for statement in (*source.coordinates, source.body):
                    body.statement(statement)

    def _argument(self, number: int, buffer: Buffer, details: Details) -> Argument:
        out, name, rank = self._out, buffer.name, len(buffer.shape)
        if isinstance(details, RecordLayout):
            leaves = details.leaves
            members = [(spell(leaf.path), stored(leaf.dtype), leaf.offset) for leaf in leaves]
            elements = out.records_parameter(name, members, details.pitch, written=buffer.written)
        else:
            leaves = (Leaf((), numpy_dtype(buffer.element), 0),)
            elements = out.array_parameter(name, stored(leaves[0].dtype), written=buffer.written)
        steps, firsts, counts = (
            [out.scalar_parameter(f"{name}_{what}_{n}", I64) for n in range(count)]
            for what, count in (("step", rank + 1), ("first", rank), ("count", rank))
        )
        if not buffer.may_have_margins:
            firsts = [out.constant(0, I64)] * rank
        if self._specialisation.contiguous and self._source.follows_point(buffer):
            steps[1 + self._source.space.loop_order[-1]] = out.constant(1, I64)
        return Argument(number, elements, leaves, steps, list(zip(firsts, counts, strict=True)))

    def _totals(self, body: Body) -> list[Total]:
        totals = []
        for name, reduction in self._source.reductions.items():
            neutral = body.value(reduction.init_val)
            result = body.variables[reduction.local_symbol] = self._out.variable(name, neutral)
            totals.append(Total(name, _REDUCTIONS[reduction.op.value], neutral, result))
        return totals

    def _in_blocks(self, memory: InLoops) -> list[Total]:
        out, source, order = self._out, self._source, self._source.space.loop_order
        body = Body(out, source, memory, self._scalars)
        totals = self._totals(body)
        ranges = [self._range(body, dimension) for dimension in order]
        with in_blocks(out, [count for _, count, _ in ranges], totals) as (turns, parts):
            for dimension, turn, (first, _, step) in zip(order, turns, ranges, strict=True):
                self._go_to(
                    body, memory, dimension, out.op("add", first, out.op("mul", turn, step))
                )
            for reduction, part in zip(source.reductions.values(), parts, strict=True):
                body.variables[reduction.local_symbol] = part
            body.statement(source.body)
        return totals

    def _in_order(self, memory: InLoops) -> list[Total]:
        out, source = self._out, self._source
        body = Body(out, source, memory, self._scalars)
        totals = self._totals(body)
        wide = [
            (total, out.variable(total.name, out.cast(total.neutral, F64)))
            for total in totals
            if self._specialisation.widens_totals and _loses_small_terms(total)
        ]
        with contextlib.ExitStack() as loops:
            if source.is_dense:
                for dimension in source.space.loop_order:
                    first, count, step = self._range(body, dimension)
                    distance = out.op("mul", loops.enter_context(out.count("turn", count)), step)
                    self._go_to(body, memory, dimension, out.op("add", first, distance))
            else:
                [(_, count)] = self._arguments[source.space.index_list.name].limits
                memory.entry = loops.enter_context(out.count("entry", count))
                body.bind(source.space.sparse_counter, memory.entry)
                for declaration in source.coordinates:
                    body.statement(declaration)
            body.statement(source.body)
            for total, running in wide:
                term = out.cast(out.load(total.result), F64)
                out.store(running, out.op(total.operation, out.load(running), term))
                out.store(total.result, total.neutral)
        for total, running in wide:
            out.store(total.result, out.cast(out.load(running), total.neutral.dtype))
        return totals

    def _go_to(self, body: Body, memory: InLoops, dimension: int, position: Value) -> None:
        memory.point[dimension] = position
        body.bind(self._source.space.counters[dimension], position)

    def _range(self, body: Body, dimension: int) -> tuple[Value, Value, Value]:
        """A counter's first value, its number of values and its step."""
        bounds = self._source.space.dimensions[dimension]
        step = body.index(bounds.step)
        if self._ranges:
            first, count, given = self._ranges[dimension]
            step = given if step.constant is None else step
        else:
            first = body.index(bounds.start)
            count = self._count(first, body.index(bounds.stop), step)
        return first, count, step

    def _count(self, start: Value, stop: Value, step: Value) -> Value:
        out = self._out
        zero, one = out.constant(0, I64), out.constant(1, I64)
        last = out.op("div", out.op("sub", out.op("sub", stop, start), one), step)
        runs = out.all_of([out.compare("lt", start, stop), out.compare("gt", step, zero)])
        return out.select(runs, out.op("add", last, one), zero)
