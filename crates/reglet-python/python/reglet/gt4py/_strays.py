"""The caller's side of the field in which a kernel tells of stray indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._call import Operand, Runnable
from ._indices import STRAY_CODE
from ._locations import as_written

#: No argument of a stencil has such a name.
_KEY = "stray codes"


def stray_operand(along_i: tuple[int, int]) -> Operand:
    """One row that stands for all rows, since nothing reads it and any point's code will do."""
    low, high = along_i
    row = np.zeros(max(high - low, 1), STRAY_CODE)
    view = np.broadcast_to(row[:, np.newaxis, np.newaxis], (len(row), 2, 2))
    return Operand(_KEY, row, view, row, written=True, origin=(-low, 0, 0))


@dataclass(frozen=True)
class CheckedPlan:
    """A plan that raises `IndexError` once its kernel has found a stray index."""

    plan: Runnable
    row_length: int
    faults: Sequence[tuple[str, str]]

    def run(self, arrays: dict[str, Any], scalars: dict[str, Any]) -> int | None:
        codes = np.zeros(self.row_length, STRAY_CODE)
        result = self.plan.run({**arrays, _KEY: codes}, scalars)
        if np.count_nonzero(codes):
            name, kind = self.faults[int(codes.max()) - 1]
            what = f"the temporary '{as_written(name)}'"
            if name in arrays:
                what = f"'{name}', whose shape is {np.shape(arrays[name])}"
            raise IndexError(f"a {kind} is outside {what}; outputs may be partly written")
        return result
