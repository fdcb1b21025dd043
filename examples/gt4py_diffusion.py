"""Damps a wave by fourth-order diffusion, with GT4Py's backend "reglet".

Run it as `python examples/gt4py_diffusion.py`.
"""

import gt4py.storage
import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import PARALLEL, computation, interval

import reglet.gt4py  # noqa: F401  (registers the backend)

Field = gtscript.Field[np.float64]
SIZE, LEVELS, HALO, STEPS, NU = 32, 4, 2, 100, 0.02


@gtscript.stencil(backend="reglet")
def diffuse(old: Field, new: Field, *, nu: float) -> None:
    with computation(PARALLEL), interval(...):
        bend = old[1, 0, 0] + old[-1, 0, 0] + old[0, 1, 0] + old[0, -1, 0] - 4.0 * old
        again = bend[1, 0, 0] + bend[-1, 0, 0] + bend[0, 1, 0] + bend[0, -1, 0] - 4.0 * bend
        new = old - nu * again


def main() -> float:
    """Returns the largest distance from the exact result."""
    wavenumber = 2 * np.pi * 3 / SIZE
    x = np.arange(-HALO, SIZE + HALO)
    wave = np.sin(wavenumber * (x[:, None, None] + x[None, :, None])) * np.ones(LEVELS)
    origin, inside = (HALO, HALO, 0), (slice(HALO, -HALO),) * 2
    old, new = (
        gt4py.storage.from_array(wave, backend="reglet", aligned_index=origin) for _ in range(2)
    )
    for _ in range(STEPS):
        diffuse(old, new, nu=NU, origin=origin, domain=(SIZE, SIZE, LEVELS))
        old[...] = np.pad(new[inside], [(HALO, HALO), (HALO, HALO), (0, 0)], mode="wrap")

    damping = (1 - NU * (4 * np.cos(wavenumber) - 4) ** 2) ** STEPS
    error = float(np.abs(old - damping * wave).max())
    print(diffuse.report)
    print(f"amplitude {old.max():.6f}, exact {damping:.6f}, largest error {error:.1e}")
    return error


if __name__ == "__main__":
    main()
