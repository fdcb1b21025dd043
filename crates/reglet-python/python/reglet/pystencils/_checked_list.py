"""Remembers an index list that has passed the dry run.

A time loop passes the same list again and again, and comparing it with a copy is several times
quicker than following each entry.
"""

from typing import Any

import numpy as np

from .._call import Runnable


class CheckedList:
    """Holds for one plan, as that fixes the shapes of the arrays and the layout of the records."""

    def __init__(self) -> None:
        self._known: tuple[Runnable, bytearray] | None = None
        self._latest = 0

    def holds(self, plan: Runnable, entries: Any) -> bool:
        known = self._known
        return known is not None and known[0] is plan and _is_dense(entries) and known[1] == entries

    def note(self, plan: Runnable, entries: Any) -> None:
        """Only a list that comes twice in a row is likely to repay its copy."""
        latest, self._latest = self._latest, id(entries)
        if latest == id(entries) and _is_dense(entries):
            self._known = plan, bytearray(entries.tobytes())


def _is_dense(entries: Any) -> bool:
    return type(entries) is np.ndarray and entries.flags.c_contiguous
