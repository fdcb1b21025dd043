"""Time Reglet's GT4Py backend beside GT4Py's own, in one run, and check that they agree."""

import argparse
import importlib
import json
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from workloads import Workload

Domain = tuple[int, int, int]
Arrays = dict[str, NDArray[np.float64]]

HALO = (3, 3, 0)
OURS = "reglet"
#: Reglet on plain NumPy arrays.
C_ORDER = "c_order"
#: `staged` is `gt` without its on-the-fly merging, which slows long chains down.
PEERS = {"gt": "gt:cpu_ifirst", "staged": "gt:cpu_ifirst", "dace": "dace:cpu"}
ON_GPU = {OURS: "reglet:cuda", "gt": "gt:gpu", "staged": "gt:gpu", "dace": "dace:gpu"}
TOLERANCE = 1e-12


@dataclass
class Timing:
    workload: str
    contender: str
    build_s: float
    run_ms: float = float("inf")


def backend_of(contender: str, gpu: bool) -> str:
    return ON_GPU[contender] if gpu else PEERS.get(contender, OURS)


def options_of(contender: str, gpu: bool) -> dict[str, object]:
    from gt4py.cartesian.gtc.passes import DefaultPipeline, oir_optimizations

    options: dict[str, object] = {}
    if contender in PEERS and not gpu:
        options["extra_opt_flags"] = "-march=native"
    if contender == "staged":
        options["oir_pipeline"] = DefaultPipeline(skip=[oir_optimizations.OnTheFlyMerging])
    return options


def wave(shape: Domain, seed: int, low: float, high: float) -> NDArray[np.float64]:
    """A smooth field, as a model's are: the peers' branches predict well on it."""
    rng = np.random.default_rng(seed)
    i, j, k = np.ogrid[: shape[0], : shape[1], : shape[2]]
    a, b, c, phase = rng.uniform(0.03, 0.2, 4)
    unit = 0.5 + 0.5 * np.sin(a * i + c * k + 30 * phase) * np.cos(b * j - c * k)
    return np.asarray(low + (high - low) * unit, dtype=np.float64)


class Contender:
    """One backend's build of one workload, with arrays in that backend's own layout."""

    def __init__(self, workload: "Workload", name: str, domain: Domain, gpu: bool) -> None:
        import gt4py.storage
        from gt4py.cartesian import gtscript

        start = time.perf_counter()
        self.stencil: Any = gtscript.stencil(
            backend=backend_of(name, gpu),
            definition=workload.definition,
            name=f"{workload.name}_{name}",
            **options_of(name, gpu),
        )
        self.timing = Timing(workload.name, name, time.perf_counter() - start)
        self.arguments = {**workload.scalars, "origin": HALO, "domain": domain}

        shape = (domain[0] + 2 * HALO[0], domain[1] + 2 * HALO[1], domain[2])
        self.fields: Arrays = {}
        for seed, (field, info) in enumerate(self.stencil.field_info.items()):
            values = wave(shape, seed, *workload.ranges.get(field, (-1.0, 1.0)))
            is_profile = info.axes == ("K",)
            self.fields[field] = gt4py.storage.from_array(
                values[0, 0] if is_profile else values,
                backend=backend_of(name, gpu),
                aligned_index=(0,) if is_profile else HALO,
                dimensions=info.axes,
            )
            if name == C_ORDER:
                self.fields[field] = np.array(self.fields[field], order="C")
        self.initial: Arrays = {
            field: self.fields[field].copy(order="K")
            for field, info in self.stencil.field_info.items()
            if info.access.name == "READ_WRITE"
        }

    def call(self, clock: Callable[[], float]) -> float:
        """Run once from the initial state; returns the seconds taken."""
        for field, values in self.initial.items():
            self.fields[field][...] = values
        start = clock()
        self.stencil(**self.fields, **self.arguments)
        return clock() - start


def check_agreement(expected: Contender, got: Contender) -> None:
    for field, want in expected.fields.items():
        error = np.abs(got.fields[field] - want).max()
        if not error <= TOLERANCE * np.abs(want).max():
            names = f"{got.timing.contender} and {expected.timing.contender}"
            raise SystemExit(f"{got.timing.workload}: {names} differ by {error} in {field}")


def measure(
    workload: "Workload",
    names: list[str],
    domain: Domain,
    calls: int,
    clock: Callable[[], float],
    gpu: bool,
) -> list[Timing]:
    contenders = [Contender(workload, name, domain, gpu) for name in names]
    first_calls = [contender.call(clock) for contender in contenders]
    for contender in contenders[1:]:
        check_agreement(contenders[0], contender)
    for _ in range(calls):
        for contender in contenders:
            contender.timing.run_ms = min(contender.timing.run_ms, 1e3 * contender.call(clock))
    # Work put off until the first call is build time too.
    for contender, first in zip(contenders, first_calls, strict=True):
        contender.timing.build_s += max(0.0, first - contender.timing.run_ms / 1e3)
    return [contender.timing for contender in contenders]


def gpu_time() -> float:
    """The time once the GPU has done all that it was given."""
    importlib.import_module("cupy").cuda.Device().synchronize()
    return time.perf_counter()


def print_row(timings: list[Timing]) -> tuple[float, float] | None:
    """Print one workload; returns how many times faster we run and build than the best peer."""
    cells = "".join(f"{timing.run_ms:10.3f} ms{timing.build_s:7.2f} s" for timing in timings)
    peers = [timing for timing in timings if timing.contender in PEERS]
    ours = [timing for timing in timings if timing.contender == OURS]
    gains = None
    if peers and ours:
        gains = (
            min(peer.run_ms for peer in peers) / ours[0].run_ms,
            min(peer.build_s for peer in peers) / ours[0].build_s,
        )
        cells += f"{gains[0]:9.2f}x{gains[1]:9.1f}x"
    print(f"{timings[0].workload:<20}{cells}", flush=True)
    return gains


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--contenders", nargs="+", choices=[*PEERS, OURS, C_ORDER], default=[*PEERS, OURS])
    add("--model-shapes", action="store_true", help="run corners, walls, level masks and a search")
    add("--only", nargs="+", metavar="WORKLOAD", help="run these workloads only")
    add("--size", nargs=3, type=int, default=[256, 256, 80], metavar=("I", "J", "K"))
    add("--calls", type=int, default=15, help="timed calls each, taken in turns; the best counts")
    add("--threads", type=int, default=1)
    add("--cpu-time", action="store_true", help="time calls by the main thread's processor time")
    add("--gpu", action="store_true", help="time the backends for NVIDIA GPUs; needs CuPy")
    add("--cache-dir", type=Path, help="keep builds here; later build times are then not cold")
    add("--json", type=Path, metavar="FILE", help="also write the timings to FILE")
    return parser.parse_args()


def run(args: argparse.Namespace) -> list[Timing]:
    from workloads import MODEL_SHAPES, WORKLOADS

    workloads = MODEL_SHAPES if args.model_shapes else WORKLOADS
    if args.gpu and C_ORDER in args.contenders:
        raise SystemExit(f"{C_ORDER} runs only on a CPU")
    if {OURS, C_ORDER} & {*args.contenders}:
        importlib.import_module("reglet.gt4py")
    if unknown := set(args.only or ()) - {workload.name for workload in workloads}:
        raise SystemExit(f"no such workload: {', '.join(sorted(unknown))}")
    titles = "".join(f"{name + ' run, build':>22}" for name in args.contenders)
    print(f"{'workload':<20}{titles}{'run':>10}{'build':>10}")
    clock = time.thread_time if args.cpu_time else time.perf_counter
    clock = gpu_time if args.gpu else clock
    timings, gains = [], []
    for workload in workloads:
        if args.only is None or workload.name in args.only:
            row = measure(workload, args.contenders, tuple(args.size), args.calls, clock, args.gpu)
            timings += row
            if gain := print_row(row):
                gains.append(gain)
    if gains:
        runs, builds = (statistics.geometric_mean(column) for column in zip(*gains, strict=True))
        print(f"geometric mean against the best peer: run {runs:.2f}x, build {builds:.1f}x")
    return timings


def main() -> None:
    args = parse_arguments()
    warnings.filterwarnings("ignore", module="dace")
    warnings.filterwarnings("ignore", message=".*(layout|may be uninitialized).*")
    with tempfile.TemporaryDirectory() as scratch:
        cache = (args.cache_dir or Path(scratch)).resolve()
        cache.mkdir(parents=True, exist_ok=True)
        # GT4Py and the OpenMP runtime read these once, when they are loaded.
        os.environ["GT_CACHE_ROOT"] = os.environ["XDG_CACHE_HOME"] = str(cache)
        os.environ["OMP_NUM_THREADS"] = str(args.threads)
        timings = run(args)
    if args.json:
        report = {"size": args.size, "threads": args.threads, "results": list(map(asdict, timings))}
        args.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
