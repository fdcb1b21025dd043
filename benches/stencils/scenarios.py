"""Time whole steps of lbmpy scenarios with and without `install()`, and check that they agree."""

import math
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pystencils as ps
from lbmpy import LBMConfig, LBStencil, Stencil
from lbmpy.scenarios import create_channel, create_lid_driven_cavity

import reglet.pystencils

ROUNDS = 12


def cavity() -> Any:
    return create_lid_driven_cavity((32, 32), lbm_config=LBMConfig(relaxation_rate=1.6))


def channel() -> Any:
    return create_channel((300, 100), force=1e-6, lbm_config=LBMConfig(relaxation_rate=1.6))


def cube() -> Any:
    config = ps.CreateKernelConfig(target=ps.Target.CurrentCPU)
    config.cpu.vectorize.enable = config.cpu.vectorize.assume_inner_stride_one = True
    method = LBMConfig(LBStencil(Stencil.D3Q19), relaxation_rate=1.6)
    return create_lid_driven_cavity((96, 96, 96), lbm_config=method, config=config)


def measure(make: Callable[[], Any], steps: int) -> list[float]:
    """The seconds of a step by pystencils, and by Reglet."""
    theirs = make()
    theirs.run(2)
    reglet.pystencils.install()
    ours = make()
    ours.run(2)
    reglet.pystencils.uninstall()
    best = [math.inf, math.inf]
    for _ in range(ROUNDS):
        for side, scenario in enumerate((theirs, ours)):
            start = time.perf_counter()
            scenario.run(steps)
            best[side] = min(best[side], (time.perf_counter() - start) / steps)
    everywhere = (slice(None),) * theirs.dim
    expected, got = (np.ma.filled(each.velocity[everywhere], 0) for each in (theirs, ours))
    if not np.abs(got - expected).max() <= 1e-10 * np.abs(expected).max():
        raise SystemExit(f"{make.__name__}: the velocities differ")
    return best


def main() -> None:
    # The OpenMP runtime reads this when the first kernel is loaded.
    os.environ["OMP_NUM_THREADS"] = "1"
    print(f"{'scenario':<10}{'pystencils':>14}{'reglet':>14}{'gain':>8}")
    for make, steps in [(cavity, 4000), (channel, 400), (cube, 20)]:
        theirs, ours = measure(make, steps)
        times = f"{1e6 * theirs:11.1f} us{1e6 * ours:11.1f} us"
        print(f"{make.__name__:<10}{times}{theirs / ours:8.2f}", flush=True)


if __name__ == "__main__":
    main()
