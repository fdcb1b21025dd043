"""A kernel's plan of dispatches, worked out for one domain."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._native import Lowered

#: The most blocks that a grid has along X, Y and Z.
_LARGEST_GRID = (2**31 - 1, 65535, 65535)
#: A thread's number along an axis has 32 bits.
_MOST_THREADS = 2**32
#: With indices of 32 bits, every size and bound is below the first, and every address the second.
_SMALL_SIZE, _SMALL_ADDRESS = 2**24, 2**31


@dataclass(frozen=True)
class Launch:
    entry: str
    #: Those of the grid, and then of a block.
    sizes: tuple[int, ...]
    bindings: Sequence[int]


class Schedule:
    def __init__(self, lowered: Lowered, words: Sequence[int]) -> None:
        """`words` are the kernel's parameters as the CPU takes them, with the domain first."""
        plan = json.loads(lowered.plan)
        self._domain = dict(zip("ijk", words, strict=False))
        self._words = words
        self._steps = plan["steps"]
        self.turn_offset: int | None = plan.get("turn")
        self.parameter_bytes: int = plan["buffers"][0]["bytes"]
        self.buffer_count = len(plan["buffers"])
        #: Each parameter of the plan, by the word that it is made from.
        self.parameters = dict(zip(lowered.parameter_words, plan["parameters"], strict=True))
        #: The binding of each argument that is used, by the word that holds its pointer.
        self.bindings = {word: n for n, word in enumerate(lowered.buffer_words) if word is not None}
        #: The bytes of each workspace, by its binding.
        self.workspaces: dict[int, int] = {
            buffer["binding"]: buffer["bytes"]
            * math.prod(max(self._count(points), 1) for points in buffer["points"])
            for buffer in plan["buffers"]
            if buffer["role"] == "workspace"
        }

    def fits_32_bits(self, element_counts: Sequence[int]) -> bool:
        """Whether it may run on arrays that reach over so many elements."""
        limits = dict.fromkeys(("domain_size", "low", "high", "data_size"), _SMALL_SIZE)
        return max([0, *element_counts, *self.workspaces.values()]) < _SMALL_ADDRESS and all(
            abs(self._words[word]) < limits.get(parameter["value"], _SMALL_ADDRESS)
            for word, parameter in self.parameters.items()
            if parameter["value"] != "scalar"
        )

    def steps(self) -> list[tuple[int, list[Launch]]]:
        """How many times each step runs, and its launches without the empty ones."""
        steps = [(step["repeat"], map(self._launch, step["dispatches"])) for step in self._steps]
        return [(self._count(n), [each for each in all if 0 not in each.sizes]) for n, all in steps]

    def _launch(self, dispatch: dict[str, Any]) -> Launch:
        block, grid = dispatch["workgroup_size"], []
        for axis, count, size, most in zip(
            "IJK", map(self._count, dispatch["invocations"]), block, _LARGEST_GRID, strict=True
        ):
            if count > (limit := min(most * size, _MOST_THREADS)):
                raise ValueError(f"a GPU takes at most {limit} points along {axis}, not {count}")
            grid.append(-(-count // size))
        return Launch(dispatch["entry"], (*grid, *block), dispatch["bindings"])

    def _count(self, count: Any) -> int:
        if isinstance(count, int):
            return max(count, 0)
        return max(self._domain[count["axis"]] + int(count["plus"]), 0)
