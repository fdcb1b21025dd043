"""Time cold builds of large stencils, from their definition to the end of their first call."""

import os
import runpy
import tempfile
from pathlib import Path

import numpy as np

HEADER = """
import numpy as np
from gt4py.cartesian.gtscript import FORWARD, PARALLEL, Field, computation, interval
"""


def many_intervals(count: int) -> str:
    head = "def stencil(a: Field[np.float64], b: Field[np.float64]):\n with computation(FORWARD):\n"
    levels = (f"  with interval({k}, {k + 1}):\n   b = {k}.5 * a + b\n" for k in range(count))
    return head + "".join(levels)


def matrix_times_vector(size: int) -> str:
    matrix, vector = (f"Field[(np.float64, {shape})]" for shape in [(size, size), (size,)])
    head = f"def stencil(m: {matrix}, v: {vector}, out: {vector}):\n"
    return head + " with computation(PARALLEL), interval(...):\n  out = m @ v\n"


def build_seconds(source: str, path: Path) -> tuple[float, float]:
    """The processor time of Python with Reglet, and that of the C compiler."""
    from gt4py import storage
    from gt4py.cartesian import gtscript

    path.write_text(HEADER + source)
    definition, start = runpy.run_path(str(path))["stencil"], os.times()
    stencil = gtscript.stencil(backend="reglet", definition=definition, name=path.stem)
    types = [(np.float64, field.data_dims) for field in stencil.field_info.values()]
    stencil(*(storage.ones((8, 1, 80), dtype, backend="reglet") for dtype in types))
    spent = [after - before for before, after in zip(start, os.times(), strict=True)]
    return sum(spent[:2]), sum(spent[2:4])


def main() -> None:
    sources = {f"intervals_{count}": many_intervals(count) for count in (1, 20, 80)}
    sources |= {f"matrix_{size}": matrix_times_vector(size) for size in (10, 20)}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GT_CACHE_ROOT"] = os.environ["XDG_CACHE_HOME"] = scratch
        import reglet.gt4py  # noqa: F401  (registers the backend)

        print(f"{'stencil':<16}{'Python, s':>12}{'compiler, s':>12}")
        for name, source in sources.items():
            own, compiler = build_seconds(source, Path(scratch, f"{name}.py"))
            print(f"{name:<16}{own:12.2f}{compiler:12.2f}", flush=True)


if __name__ == "__main__":
    main()
