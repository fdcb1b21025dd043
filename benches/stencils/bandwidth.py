"""The share of the copy bandwidth that diffusion and D3Q19 reach, on the CPU or on a GPU.

A kernel's bytes are the least that it must move: each input and each output once.
"""

import argparse
import importlib
import math
import time
from collections.abc import Callable
from functools import partial
from types import ModuleType

import gt4py.storage
import numpy as np
import pystencils as ps
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, computation, interval
from lbmpy import LBMConfig, LBMOptimisation, LBStencil, Method, Stencil, create_lb_update_rule
from run import HALO, Domain, gpu_time, wave
from workloads import Field

import reglet.gt4py
import reglet.pystencils

#: A call, and how many `float64` it must move for each point.
Kernel = tuple[Callable[[], object], int]


def biharmonic(phi: Field, after: Field, *, rate: float) -> None:
    with computation(PARALLEL), interval(...):
        lap = phi[1, 0, 0] + phi[-1, 0, 0] + phi[0, 1, 0] + phi[0, -1, 0] - 4.0 * phi
        around = lap[1, 0, 0] + lap[-1, 0, 0] + lap[0, 1, 0] + lap[0, -1, 0]
        after = phi - rate * (around - 4.0 * lap)


def copy(domain: Domain, arrays: ModuleType) -> Kernel:
    return partial(arrays.copyto, arrays.ones(domain), arrays.ones(domain)), 2


def diffusion(domain: Domain, arrays: ModuleType) -> Kernel:
    backend = "reglet" if arrays is np else "reglet:cuda"
    values = wave((domain[0] + 2 * HALO[0], domain[1] + 2 * HALO[1], domain[2]), 0, -1.0, 1.0)
    fields = [gt4py.storage.from_array(values, backend=backend, aligned_index=HALO) for _ in "ab"]
    stencil = gtscript.stencil(backend=backend, definition=biharmonic)
    return partial(stencil, *fields, rate=0.01, origin=HALO, domain=domain), 2


def d3q19(domain: Domain, arrays: ModuleType) -> Kernel:
    src, dst = ps.fields("src(19), dst(19): float64[3D]", layout="fzyx")
    rule = create_lb_update_rule(
        lbm_config=LBMConfig(LBStencil(Stencil.D3Q19), method=Method.SRT, relaxation_rate=1.6),
        lbm_optimisation=LBMOptimisation(symbolic_field=src, symbolic_temporary_field=dst),
    )
    target = ps.Target.CPU if arrays is np else ps.Target.CUDA
    shape = (19, *(size + 2 for size in reversed(domain)))
    fields = {name: arrays.full(shape, 1e-3).T for name in ("src", "dst")}
    return partial(reglet.pystencils.compile(rule, target=target), **fields), 2 * 19


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--size", nargs=3, type=int, default=[256, 256, 80], metavar=("I", "J", "K"))
    add("--calls", type=int, default=15, help="timed calls each; the best counts")
    add("--gpu", action="store_true", help="measure an NVIDIA GPU; needs CuPy")
    args = parser.parse_args()
    arrays = importlib.import_module("cupy" if args.gpu else "numpy")
    clock = gpu_time if args.gpu else time.perf_counter
    rates: dict[str, float] = {}
    for make in (copy, diffusion, d3q19):
        (call, moved), best = make(tuple(args.size), arrays), math.inf
        for _ in range(args.calls):
            start = clock()
            call()
            best = min(best, clock() - start)
        rate = rates[make.__name__] = 8e-9 * moved * math.prod(args.size) / best
        print(f"{make.__name__:<12}{rate:9.1f} GB/s{rate / rates['copy']:7.0%}")


if __name__ == "__main__":
    main()
