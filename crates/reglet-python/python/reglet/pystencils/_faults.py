"""The caller's side of the word in which a dry run on a GPU tells of a fault."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._call import Operand, Runnable

#: No argument of a kernel has such a name.
_KEY = "fault code"


def fault_operand() -> Operand:
    word = np.zeros(1, np.int64)
    return Operand(_KEY, word, word, word, written=True)


@dataclass(frozen=True)
class ReportingPlan:
    """Gives that word as the kernel's result, which is how a CPU gives it."""

    plan: Runnable

    def run(self, arrays: dict[str, Any], scalars: dict[str, Any]) -> int | None:
        word = fault_operand().array
        return None if self.plan.run({**arrays, _KEY: word}, scalars) is None else int(word[0])
