"""Spreads heat on a periodic grid that is cut into strips, one for each MPI rank.

Run it as `mpirun -n 2 python examples/halo_exchange.py`; it needs mpi4py. Any number of ranks that
divides the grid prints the same checksum, since a point gets the same bits wherever it is computed.
"""

import hashlib

import gt4py.storage
import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import FORWARD, PARALLEL, computation, exp, interval
from mpi4py import MPI
from numpy.typing import NDArray

import reglet.gt4py  # noqa: F401  (registers the backend)

Field = gtscript.Field[np.float64]
SIZE, LEVELS, HALO, STEPS = 36, 6, 2, 20


@gtscript.stencil(backend="reglet")
def step(old: Field, new: Field) -> None:
    with computation(PARALLEL), interval(...):
        conductance = 0.1 * exp(-old * old)
        east = (conductance + conductance[1, 0, 0]) * (old[1, 0, 0] - old)
        north = (conductance + conductance[0, 1, 0]) * (old[0, 1, 0] - old)
        new = old + east - east[-1, 0, 0] + north - north[0, -1, 0]
    with computation(FORWARD), interval(1, None):
        new = 0.9 * new + 0.1 * new[0, 0, -1]


def exchange_halos(field: NDArray[np.float64], world: MPI.Intracomm) -> None:
    """The strips lie side by side along I. Along J each rank is its own neighbour."""
    west, east = (world.rank - 1) % world.size, (world.rank + 1) % world.size
    field[:HALO] = world.sendrecv(field[-2 * HALO : -HALO], dest=east, source=west)
    field[-HALO:] = world.sendrecv(field[HALO : 2 * HALO], dest=west, source=east)
    field[:, :HALO] = field[:, -2 * HALO : -HALO]
    field[:, -HALO:] = field[:, HALO : 2 * HALO]


def main() -> None:
    world = MPI.COMM_WORLD
    start = np.random.default_rng(0).normal(size=(SIZE, SIZE, LEVELS))
    own = np.split(start, world.size)[world.rank]
    origin, margins = (HALO, HALO, 0), [(HALO, HALO), (HALO, HALO), (0, 0)]
    old, new = (
        gt4py.storage.from_array(np.pad(own, margins), backend="reglet", aligned_index=origin)
        for _ in range(2)
    )
    for _ in range(STEPS):
        exchange_halos(old, world)
        step(old, new, origin=origin, domain=own.shape)
        old, new = new, old

    if strips := world.gather(old[HALO:-HALO, HALO:-HALO]):
        whole = np.concatenate(strips)
        checksum = hashlib.sha256(whole.tobytes()).hexdigest()[:16]
        print(f"spread {start.std():.3f} to {whole.std():.3f}, checksum {checksum}")


if __name__ == "__main__":
    main()
