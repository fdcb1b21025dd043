"""Recognises a `Piecewise` that keeps a number between two bounds.

pystencils compiles with `-Ofast`, under which such a clamp turns NaN into a bound, and models rely
on it: lbmpy's Casson fluid divides by a shear rate of zero, and clamps the result.
"""

from typing import Any

import numpy as np
from pystencils.backend.ast import expressions as ex


def is_clamp(node: Any) -> bool:
    """Whether it is `x < low ? low : x > high ? high : x`, with the tests in any form or order."""
    inner = node.case_else
    if not isinstance(inner, ex.PsTernary):
        return False
    return {_side(each, inner.case_else) for each in (node, inner)} == {"low", "high"}


def _side(choice: Any, number: Any) -> str | None:
    match choice.condition:
        case ex.PsLt(less, more) | ex.PsLe(less, more) | ex.PsGt(more, less) | ex.PsGe(more, less):
            if _same(less, number) and _same(more, choice.case_then):
                return "low"
            if _same(more, number) and _same(less, choice.case_then):
                return "high"
    return None


def _same(a: Any, b: Any) -> bool:
    """One number may have been typed differently in the test and in the result."""
    match a, b:
        case (ex.PsCast(_, operand), other) | (other, ex.PsCast(_, operand)):
            return _same(operand, other)
        case ex.PsConstantExpr(first), ex.PsConstantExpr(second) if a.dtype != b.dtype:
            with np.errstate(over="ignore"):
                return bool(np.float32(first.value) == np.float32(second.value))
    return bool(a.structurally_equal(b))
