"""Translates a stencil's OIR to a kernel in `.rir` text."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gt4py.cartesian.definitions import AccessKind
from gt4py.cartesian.gtc import common, oir
from gt4py.cartesian.gtc.passes.horizontal_masks import mask_overlap_with_extent
from gt4py.cartesian.gtc.passes.oir_optimizations.utils import AccessCollector

from .._errors import UnsupportedError
from .._rir import I64, Field, Index, KernelText, Value, Writer
from ._expressions import Expressions
from ._front_end import Source, numpy_dtype
from ._indices import Levels, Strays


@dataclass(frozen=True)
class Translation:
    """A kernel, and what a call needs to know about it. Its `repr` is kept in GT4Py's cache."""

    text: KernelText
    #: The arguments that the stencil uses, in the order of the kernel's parameters.
    arguments: tuple[str, ...]
    #: Fields for which it matters which point goes first, if they are also another argument.
    order_dependent: tuple[str, ...]
    #: Fields that may be accessed at any level of the array.
    any_level: tuple[str, ...]
    #: Whether some K offset is known only at run time.
    has_variable_levels: bool
    #: The kernel's parameters after the arguments.
    added: tuple[Levels | Strays, ...]
    #: For each code of `Strays`, the field and the kind of index.
    faults: tuple[tuple[str, str], ...]


def translate(source: Source, *, propagate_nan: bool = False) -> tuple[Translation, list[Any]]:
    """The kernel, and for each of its lines the OIR node that it came from, if one is known."""
    return _Translator(source, propagate_nan=propagate_nan).run()


class _Translator:
    def __init__(self, source: Source, *, propagate_nan: bool) -> None:
        self._source = source
        self._out = Writer(source.oir.name.rpartition(".")[2])
        self._expressions = Expressions(self._out, propagate_nan=propagate_nan)
        self._declarations = {decl.name: decl for decl in source.oir.declarations}
        self._masks = set(_mask_names(source.oir))
        self._order_dependent: set[str] = set()
        self._any_level: set[str] = set()
        self._extent: Any = None

    def run(self) -> tuple[Translation, list[Any]]:
        stencil = self._source.oir
        used = [p for p in stencil.params if self._source.access(p.name) != AccessKind.NONE]
        for param in used:
            self._parameter(param)
        for decl in stencil.declarations:
            if decl.name not in self._masks:
                self._temporary(decl, decl.name)
        for loop in stencil.vertical_loops:
            for section in loop.sections:
                self._computation(loop.loop_order, section)
        text, origins = self._out.finish()
        arguments = tuple(str(param.name) for param in used)
        order_dependent, any_level = (
            tuple(name for name in arguments if name in names)
            for names in (self._order_dependent, self._any_level)
        )
        indices = self._expressions.indices
        added, faults = tuple(indices.parameters), tuple(indices.faults)
        return Translation(
            text, arguments, order_dependent, any_level, indices.clips, added, faults
        ), origins

    def _parameter(self, decl: Any) -> None:
        if isinstance(decl, oir.FieldDecl):
            written = bool(self._source.access(decl.name) & AccessKind.WRITE)
            field = self._out.field_parameter(decl.name, *_field_type(decl), written=written)
            self._expressions.fields[decl.name] = field
            self._expressions.indices.arguments.add(decl.name)
        else:
            scalar = self._out.scalar_parameter(decl.name, numpy_dtype(decl.dtype))
            self._expressions.scalars[decl.name] = scalar

    def _temporary(self, decl: Any, name: str) -> None:
        self._expressions.fields[decl.name] = self._out.temporary(name, *_field_type(decl))

    def _computation(self, order: Any, section: Any) -> None:
        out, interval = self._out, section.interval
        ends = [interval.start, interval.end]
        stages = [
            stage
            for execution in section.horizontal_executions
            for stage in self._stages(execution, order, interval)
        ]
        columns = [self._column_bound(end, stages) for end in ends]
        low, high = (
            (widest, out.constant(0, I64))
            if column
            else (end.level.value, self._expressions.index(end.offset))
            for end, column, widest in zip(ends, columns, ("start", "end"), strict=True)
        )
        self._expressions.levels_vary = interval.has_runtime_access()
        with out.computation(order.value), out.interval(low, high):
            for stage in stages:
                self._extent = stage.extent
                target = self._first_target(stage.body)
                with out.at(target), out.stage(stage.extent), contextlib.ExitStack() as guards:
                    if any(columns):
                        guards.enter_context(out.when(self._within_column_bounds(*columns)))
                    for guard in stage.guards:
                        guards.enter_context(out.when(self._guard(guard)))
                    self._statements(stage.body)

    def _first_target(self, body: Sequence[Any]) -> Any:
        """What the first assignment writes, which stands for its stage in the report."""
        for node in body:
            if not isinstance(node, oir.AssignStmt):
                if target := self._first_target(getattr(node, "body", ())):
                    return target
            elif node.left.name not in self._masks:
                return node.left
        return None

    def _stages(self, execution: Any, order: Any, interval: Any) -> list["_Stage"]:
        """One stage, unless one of its statements must see another's results at a neighbour."""
        extent = self._source.stage_extents[id(execution)]
        accesses = AccessCollector.apply(execution).ordered_accesses()
        written = {access.field for access in accesses if access.is_write}
        # Corner fills gather into a temporary, all of which is set before any argument changes.
        only_gathers = written.isdisjoint(self._expressions.indices.arguments) and all(
            isinstance(node, oir.HorizontalRestriction) for node in execution.body
        )
        for access in accesses:
            i, j, k = access.offset
            roams = i or j or not extent.is_zero or (k != 0 and order == common.LoopOrder.PARALLEL)
            if roams and not only_gathers:
                self._order_dependent.add(access.field)
            if k is None or (k and interval.has_runtime_access()):
                self._any_level.add(access.field)
        if not any(access.field in written and any(access.offset[:2]) for access in accesses):
            return [_Stage(extent, (), execution.body, written)]
        for name in _mask_names(execution):
            self._temporary(self._declarations[name], "mask")
        return [
            _Stage(extent, guards, [statement], written)
            for guards, statement in _leaves(execution.body, (), extent)
        ]

    def _column_bound(self, end: Any, stages: Sequence["_Stage"]) -> "_ColumnBound | None":
        """The field that bounds the interval in each column, copied if the interval changes it."""
        if not isinstance(end.offset, common.FieldAccess):
            return None
        out, name = self._out, end.offset.name
        field, indices = self._expressions.place(end.offset)
        if not any(name in stage.written for stage in stages):
            return field, indices
        self._order_dependent.add(name)
        copy = out.temporary("bound", field.dtype, "ij", ())
        here = out.centre(copy)
        extent = functools.reduce(lambda a, b: a | b, (stage.extent for stage in stages))
        first_level = out.interval(("start", out.constant(0, I64)), ("start", out.constant(1, I64)))
        with out.computation("forward"), first_level, out.stage(extent):
            out.field_store(copy, here, out.field_load(field, indices))
        return copy, here

    def _within_column_bounds(self, *bounds: "_ColumnBound | None") -> Value:
        out = self._out
        return out.all_of(
            out.compare(relation, out.position("k"), out.cast(out.field_load(*bound), I64))
            for relation, bound in zip(("ge", "lt"), bounds, strict=True)
            if bound is not None
        )

    def _edge(self, bound: Any, axis: str) -> Value:
        offset = self._expressions.index(bound.offset)
        if bound.level == common.LevelMarker.START:
            return offset
        size = self._out.domain_size(axis)
        return size if offset.constant == 0 else self._out.op("add", size, offset)

    def _guard(self, node: Any) -> Value:
        if isinstance(node, oir.MaskStmt):
            return self._expressions.value(node.mask)
        out = self._out
        return out.all_of(
            out.compare(relation, out.position(axis), self._edge(bound, axis))
            for axis, span in zip("ij", node.mask.intervals, strict=True)
            for relation, bound in (("ge", span.start), ("lt", span.end))
            if bound is not None
        )

    def _statements(self, body: Sequence[Any]) -> None:
        """OIR spells if/else as a mask field and two masked blocks, which are joined again here."""
        out, condition = self._out, None
        for previous, node, following in zip([None, *body], body, [*body[1:], None], strict=False):
            match node:
                case oir.AssignStmt() if node.left.name not in self._expressions.fields:
                    condition = self._expressions.value(node.right)
                case oir.AssignStmt():
                    self._assign(node)
                case oir.MaskStmt() if _is_else_of(previous, node):
                    pass
                case oir.MaskStmt():
                    with out.when(condition or self._guard(node)):
                        self._statements(node.body)
                        if _is_else_of(node, following):
                            out.otherwise()
                            self._statements(following.body)  # type: ignore[union-attr]
                    condition = None
                case oir.HorizontalRestriction():
                    if mask_overlap_with_extent(node.mask, self._extent):
                        with out.when(self._guard(node)):
                            self._statements(node.body)
                case oir.While():
                    self._while(node)
                case _:
                    raise UnsupportedError(f"GTScript's {type(node).__name__} is not supported")

    def _while(self, node: Any) -> None:
        """A stray index ends the loop, which might else never find what it looks for."""
        out = self._out
        with self._watch(self._expressions.may_stray(node)) as in_range, out.loop():
            goes_on = self._expressions.value(node.cond)
            out.break_unless(out.op("and", goes_on, out.load(in_range)) if in_range else goes_on)
            self._statements(node.body)

    def _assign(self, node: Any) -> None:
        """An argument keeps its value where an index of the statement strays."""
        out, expressions = self._out, self._expressions
        is_seen = node.left.name in expressions.indices.arguments
        with self._watch(is_seen and expressions.may_stray(node)) as in_range:
            value = expressions.value(node.right)
            field, indices = expressions.place(node.left)
        with out.when(in_range and out.load(in_range)), out.at(node.left):
            out.field_store(field, indices, out.cast(value, field.dtype))

    def _watch(self, wanted: bool) -> contextlib.AbstractContextManager[Value | None]:
        return self._expressions.indices.watch() if wanted else contextlib.nullcontext()


type _ColumnBound = tuple[Field, list[Index]]


@dataclass(frozen=True)
class _Stage:
    extent: Any
    #: The masks and regions around the body, outermost first.
    guards: tuple[Any, ...]
    body: Sequence[Any]
    written: set[str]


def _field_type(decl: Any) -> tuple[Any, str, tuple[int, ...]]:
    axes = "".join(itertools.compress("ijk", decl.dimensions))
    return numpy_dtype(decl.dtype), axes, tuple(map(int, decl.data_dims))


def _mask_names(node: Any) -> Iterator[str]:
    """The fields that GT4Py made up to hold conditions. Their names differ from run to run."""
    match node:
        case oir.Stencil():
            children = node.vertical_loops
        case oir.VerticalLoop():
            children = [e for section in node.sections for e in section.horizontal_executions]
        case _:
            children = getattr(node, "body", ())
    if isinstance(node, oir.MaskStmt) and isinstance(node.mask, oir.FieldAccess):
        yield node.mask.name
    for child in children:
        yield from _mask_names(child)


def _is_else_of(first: Any, second: Any) -> bool:
    return (
        isinstance(first, oir.MaskStmt)
        and isinstance(second, oir.MaskStmt)
        and isinstance(second.mask, oir.UnaryOp)
        and second.mask.expr is first.mask
    )


def _leaves(
    body: Sequence[Any], guards: tuple[Any, ...], extent: Any
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each assignment or loop that can run, with the masks and regions around it."""
    for node in body:
        if not isinstance(node, oir.MaskStmt | oir.HorizontalRestriction):
            yield guards, node
        elif isinstance(node, oir.MaskStmt) or mask_overlap_with_extent(node.mask, extent):
            yield from _leaves(node.body, (*guards, node), extent)
