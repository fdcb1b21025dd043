"""Loops over independent points, cut into blocks for threads and into pieces for vector lanes.

The cuts follow from the iteration space alone, so a reduction combines its terms in one order on
any number of threads and with any vector width: each lane of a block on its own, then the lanes,
then the blocks.
"""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._rir import I64, Elements, Value, Writer

_LANES = 128
_MOST_BLOCKS = 128
#: Fewer points are not worth a thread.
_LEAST_POINTS = 32768


@dataclass(frozen=True)
class Total:
    """A reduction."""

    name: str
    operation: str
    neutral: Value
    #: The variable that takes the result.
    result: Value


@contextlib.contextmanager
def in_blocks(
    out: Writer, counts: Sequence[Value], totals: Sequence[Total]
) -> Iterator[tuple[list[Value], list[Value]]]:
    """Loops of these lengths, outermost first.

    Yields the turn of each, and for each total a pointer to the part that the point adds to.
    """

    def number(value: int) -> Value:
        return out.constant(value, I64)

    *rows, length = counts
    pieces = out.op("div", out.op("add", length, number(_LANES - 1)), number(_LANES))
    shared, *within = *rows, pieces
    points = functools.reduce(functools.partial(out.op, "mul"), counts)
    wanted = out.op("div", points, number(_LEAST_POINTS))
    blocks = out.op("min", out.op("clamp", wanted, number(1), number(_MOST_BLOCKS)), shared)
    used_lanes = out.op("min", length, number(_LANES))

    of_blocks = [out.scratch(f"{t.name}_blocks", t.neutral.dtype, _MOST_BLOCKS) for t in totals]
    with out.count("block", blocks, mode="parallel") as block:
        of_lanes = [out.scratch(f"{t.name}_lanes", t.neutral.dtype, _LANES) for t in totals]
        for total, parts in zip(totals, of_lanes, strict=True):
            with out.count("lane", used_lanes, mode="simd") as lane:
                out.store(out.element(parts, lane, 0), total.neutral)
        start, end = (
            out.op("div", out.op("mul", edge, shared), blocks)
            for edge in (block, out.op("add", block, number(1)))
        )
        with contextlib.ExitStack() as loops:
            turns = [loops.enter_context(out.count("turn", end, start=start))]
            turns += [loops.enter_context(out.count("turn", count)) for count in within]
            done = out.op("mul", turns.pop(), number(_LANES))
            lanes = out.op("min", out.op("sub", length, done), number(_LANES))
            lane = loops.enter_context(out.count("lane", lanes, mode="simd"))
            turns.append(out.op("add", done, lane))
            yield turns, [out.element(parts, lane, 0) for parts in of_lanes]
        for total, parts, sums in zip(totals, of_lanes, of_blocks, strict=True):
            running = out.variable(total.name, total.neutral)
            _fold(out, total.operation, running, parts, used_lanes)
            out.store(out.element(sums, block, 0), out.load(running))
    for total, sums in zip(totals, of_blocks, strict=True):
        _fold(out, total.operation, total.result, sums, blocks)


def _fold(out: Writer, operation: str, variable: Value, parts: Elements, count: Value) -> None:
    with out.count("part", count) as part:
        term = out.load(out.element(parts, part, 0))
        out.store(variable, out.op(operation, out.load(variable), term))
