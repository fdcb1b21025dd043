"""Writes random GTScript programs whose results are defined to the bit.

Temporaries are set before they are read, indices stay in range, and only exactly rounded functions
are used. "Wide" temporaries depend on inputs alone and may be read at horizontal offsets; outputs
and "narrow" temporaries may not, which is GT4Py's rule.
"""

import random
from dataclasses import dataclass, field, replace

MIN_LEVELS = 6
RANGES = {"hop": (-1, 1), "top": (0, MIN_LEVELS), "slot": (0, 2)}

_HEADER = """\
import numpy as np
from gt4py.cartesian.gtscript import *
from gt4py.cartesian.gtscript import GlobalTable, float64, int32

def generated(
    a: Field[np.float64], b: Field[np.float64], single: Field[np.float32],
    hop: Field[np.int32], slot: Field[np.int64], wet: Field[np.bool_],
    vector: Field[IJK, (np.float64, (3,))], profile: Field[K, np.float64],
    table: GlobalTable[(np.float64, (3,))], top: Field[IJ, np.int64],
    x: Field[np.float64], y: Field[np.float64], count: Field[np.int32],
    surface: Field[IJ, np.float64], *, scale: float, flag: bool, level: int,
):
"""

#: Partitions of the levels. Each interval comes with how many levels lie below and above it.
_PARTITIONS = [
    [("...", 0, 0)],
    [("...", 0, 0)],
    [("0, 1", 0, 2), ("1, None", 1, 0)],
    [("0, -1", 0, 1), ("-1, None", 2, 0)],
    [("0, 2", 0, 2), ("2, -2", 2, 2), ("-2, None", 2, 0)],
    [("1, -1", 1, 1)],
    [("1, 3", 1, 2), ("-2, -1", 2, 1)],
]
_RUN_TIME_INTERVALS = ["0, level", "level, None", "0, top", "top, None"]
_REGIONS = ["I[0], :", ":, J[-1]", "I[-1] + 1, :", ": I[0] + 2, J[0]", "I[-1] - 1 :, J[0] - 1 :"]


@dataclass(frozen=True)
class Program:
    source: str
    #: The backend that runs all its features rightly.
    reference: str
    has_regions: bool


@dataclass(frozen=True)
class _Scope:
    """What a statement may do."""

    sequential: bool
    below: int
    above: int
    #: What this computation may assign to.
    targets: tuple[str, ...]
    #: Temporaries of this interval alone, which are wide.
    local: list[str] = field(default_factory=list)
    wide: bool = False
    shifts_temporaries: bool = True


def generate(seed):
    return _Generator(seed).program()


class _Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        # Only `debug` has absolute levels and run-time intervals, and it is right only while the
        # statements of a sweep all have one extent.
        self.for_debug = self.rng.random() < 0.25
        self.wide = []
        self.narrow = ["x", "y"]
        self.lines = []
        self.names = 0
        self.has_regions = False

    def program(self):
        rng = self.rng
        self.emit(1, "with computation(PARALLEL), interval(...):")
        scope = _Scope(sequential=False, below=0, above=0, targets=(), wide=True)
        for group in (self.wide, rng.choice([self.wide, self.narrow]), self.narrow)[
            : rng.randint(1, 3)
        ]:
            name = self.fresh("t")
            self.emit(2, f"{name} = a * {self.number(scope, 1)}")
            scope = replace(scope, targets=(*scope.targets, name), shifts_temporaries=False)
            group.append(name)
        for _ in range(rng.randint(1, 3)):
            self.computation()
        temporaries = [*self.wide, *self.narrow[2:]]
        self.emit(1, "with computation(PARALLEL), interval(...):")
        scope = _Scope(sequential=False, below=0, above=0, targets=("y",))
        self.emit(2, f"y = y + {' - '.join(self.read(name, scope) for name in temporaries)}")
        reference = "debug" if self.for_debug else "numpy"
        return Program(_HEADER + "\n".join(self.lines) + "\n", reference, self.has_regions)

    def computation(self):
        rng = self.rng
        order = rng.choice(["PARALLEL", "FORWARD", "BACKWARD"])
        intervals = rng.choice(_PARTITIONS)
        if self.for_debug and rng.random() < 0.4:
            intervals = [(rng.choice(_RUN_TIME_INTERVALS), 0, 0)]
        candidates = [*self.wide, *self.narrow]
        targets = tuple(rng.sample(candidates, rng.randint(1, 3)))
        # GT4Py takes a run-time interval only on the line of its computation.
        indent = 2 if len(intervals) == 1 else 3
        if indent == 3:
            self.emit(1, f"with computation({order}):")
        for bounds, below, above in intervals[:: -1 if order == "BACKWARD" else 1]:
            computation = f"computation({order}), " if indent == 2 else ""
            self.emit(indent - 1, f"with {computation}interval({bounds}):")
            scope = _Scope(order != "PARALLEL", below, above, targets)
            for _ in range(rng.randint(0, 2)):
                name = self.fresh("u")
                self.emit(indent, f"{name} = b + {self.number(replace(scope, wide=True), 1)}")
                scope.local.append(name)
            for _ in range(rng.randint(1, 2)):
                self.statement(
                    indent, replace(scope, wide=rng.choice(targets) in self.wide), depth=2
                )

    def statement(self, indent, scope, depth):
        rng = self.rng
        kind = rng.choice(["assign"] * 5 + ["if", "if", "while", "region"]) if depth else "assign"
        if kind == "if":
            self.emit(indent, f"if {self.condition(scope, 1)}:")
            self.block(indent + 1, scope, depth - 1)
            if rng.random() < 0.5:
                self.emit(indent, rng.choice(["else:", f"elif {self.condition(scope, 0)}:"]))
                self.block(indent + 1, scope, depth - 1)
        elif kind == "while":
            # `numpy` tests the condition before each statement, so the last one must change it.
            counter = self.fresh("n")
            self.emit(indent, f"{counter} = slot")
            self.emit(indent, f"while {counter} > 0:")
            self.assignment(indent + 1, scope)
            self.emit(indent + 1, f"{counter} = {counter} - 1")
        elif kind == "region" and depth == 2:
            self.has_regions = True
            self.emit(indent, f"with horizontal(region[{rng.choice(_REGIONS)}]):")
            self.assignment(indent + 1, replace(scope, shifts_temporaries=False))
        else:
            self.assignment(indent, scope)

    def block(self, indent, scope, depth):
        for _ in range(self.rng.randint(1, 2)):
            self.statement(indent, scope, depth)

    def assignment(self, indent, scope):
        rng = self.rng
        target = rng.choice([name for name in scope.targets if (name in self.wide) == scope.wide])
        value, roll = self.number(scope, 2), rng.random()
        if not scope.wide and roll < 0.1:
            target, value = "count", f"count + int32(floor(min(max({value}, -9.0), 9.0))) % 5"
        elif not scope.wide and scope.sequential and roll < 0.2:
            target, value = "surface", f"0.5 * surface + {value}"
        elif not scope.wide and scope.sequential and roll < 0.35:
            target += f"[0, 0, {rng.randint(-scope.below, scope.above)}]"
        self.emit(indent, f"{target} = {value}")

    def number(self, scope, depth):
        rng = self.rng
        if depth == 0:
            return self.operand(scope)
        left, right = (self.number(scope, rng.randrange(depth)) for _ in range(2))
        # `debug` loses the parentheses around a conditional expression.
        if rng.random() < 0.15 and not self.for_debug:
            return f"({left} if {self.condition(scope, 0)} else {right})"
        forms = ["({} + {})", "({} - {})", "({} * {})", "({} + {})", "min({}, {})", "max({}, {})"]
        forms += ["({} / (1.5 + abs({})))", "(sqrt(abs({})) - {})", "(floor(3.0 * {}) * {})"]
        return rng.choice(forms).format(left, right)

    def condition(self, scope, depth):
        rng = self.rng
        if depth and rng.random() < 0.3:
            joint = rng.choice(["and", "or", "and not"])
            return f"({self.condition(scope, 0)}) {joint} ({self.condition(scope, 0)})"
        test = f"{self.field(scope)} {rng.choice(['<', '>', '>='])} {self.operand(scope)}"
        return rng.choice([test, test, test, "wet", "flag", "hop != 0", "scale < 0.5"])

    def operand(self, scope):
        rng = self.rng
        if rng.random() < 0.75:
            return self.field(scope)
        rare = ["scale", "0.25", "2.0", "float64(single)", "profile[0]", "table.A[1]"]
        rare += [f"vector[{rng.randint(-1, 1)}, 0, 0][2]", "vector[0, 0, 0][level]"]
        if self.for_debug:
            rare += ["float64(K)", "a.at(K=slot)", "b.at(K=3)", "vector[0, 0, 0][slot]"]
        if not scope.wide and scope.sequential:
            rare.append("surface")
        return rng.choice(rare)

    def field(self, scope):
        names = ["a", "b", *self.wide, *scope.local * 2, *([] if scope.wide else self.narrow)]
        return self.read(self.rng.choice(names), scope)

    def read(self, name, scope):
        rng = self.rng
        is_input = name in ("a", "b")
        shiftable = scope.shifts_temporaries and not self.for_debug and name not in scope.targets
        shifts = is_input or (shiftable and name not in self.narrow)
        i, j = (rng.choice([0, 0, -1, 1]) if shifts else 0 for _ in range(2))
        k = 0
        if name not in scope.local and (scope.sequential or name not in scope.targets):
            k = rng.choice([0, rng.randint(-scope.below, scope.above)])
            if scope.below and scope.above and rng.random() < 0.15:
                return f"{name}[0, 0, hop]"
        return f"{name}[{i}, {j}, {k}]"

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def emit(self, indent, text):
        self.lines.append("    " * indent + text)
