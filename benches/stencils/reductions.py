"""Time Reglet's reductions beside pystencils' own, in one run, and check that they agree."""

import argparse
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pystencils as ps
import sympy as sp
from pystencils.sympyextensions.reduction import AddReductionAssignment, MaxReductionAssignment

import reglet.pystencils


def kernels() -> dict[str, list[Any]]:
    a, b, after = ps.fields("a, b, after: float64[3D]")
    counts = ps.fields("counts: int32[3D]")
    total, tally = ps.TypedSymbol("total", "float64"), ps.TypedSymbol("tally", "int32")
    mean = sp.Symbol("mean")
    around = sum(a.neighbor(axis, step) for axis in range(3) for step in (-1, 1))
    return {
        "sum": [AddReductionAssignment(total, a.center)],
        "dot product": [AddReductionAssignment(total, a.center * b.center)],
        "sum of `int32`": [AddReductionAssignment(tally, counts.center)],
        "largest difference of two fields": [
            MaxReductionAssignment(total, sp.Abs(a.center - b.center))
        ],
        "Jacobi with its largest change": [
            ps.Assignment(mean, around / 6),
            ps.Assignment(after.center, mean),
            MaxReductionAssignment(total, sp.Abs(mean - a.center)),
        ],
    }


def run(kernel: Callable[..., None], fields: dict[str, Any]) -> tuple[float, float]:
    """The time of one call in milliseconds, and what it reduced to."""
    total, tally = np.zeros(1), np.zeros(1, np.int32)
    start = time.perf_counter()
    kernel(total=total, tally=tally, **fields)
    return 1e3 * (time.perf_counter() - start), float(total[0] + tally[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=128, help="points along each axis")
    parser.add_argument("--calls", type=int, default=40, help="the best of so many counts")
    arguments = parser.parse_args()
    os.environ.setdefault("OMP_NUM_THREADS", "1")

    rng, shape = np.random.default_rng(0), (arguments.size,) * 3
    fields: dict[str, Any] = {name: rng.random(shape) for name in ("a", "b", "after")}
    fields["counts"] = rng.integers(0, 9, shape, dtype=np.int32)
    print(
        "| Kernel | pystencils, ms | Reglet, relative | with `reassociate=False` |\n"
        "|---|---:|---:|---:|"
    )
    for name, assignments in kernels().items():
        contenders = [
            ps.create_kernel(assignments).compile(),
            reglet.pystencils.compile(assignments),
            reglet.pystencils.compile(assignments, reassociate=False),
        ]
        runs = np.array([[run(k, fields) for k in contenders] for _ in range(arguments.calls)])
        times, results = runs[..., 0].min(axis=0), runs[..., 1]
        np.testing.assert_allclose(results, results[0, 0], rtol=1e-10, err_msg=name)
        ratios = " | ".join(f"{ours / times[0]:.2f}" for ours in times[1:])
        print(f"| {name} | {times[0]:.2f} | {ratios} |")


if __name__ == "__main__":
    main()
