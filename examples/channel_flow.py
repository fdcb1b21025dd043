"""Drives a fluid along a channel and draws its velocity profile beside the exact parabola.

lbmpy derives the lattice Boltzmann step and Reglet compiles it. The walls are a sparse kernel over
a packed array of records. Run it as `python examples/channel_flow.py [profile.png]`.
"""

import sys
from collections.abc import Sequence
from typing import Any

import lbmpy
import numpy as np
import pystencils as ps
import sympy as sp
from matplotlib.figure import Figure
from numpy.typing import NDArray

import reglet.pystencils

LENGTH, WIDTH, STEPS = 8, 20, 6000
FORCE, VISCOSITY = 1e-6, 0.125
STENCIL = lbmpy.LBStencil(lbmpy.Stencil.D2Q9)
LINK = [("into_wall", "i1"), ("x", "i4"), ("y", "i4")]


def stream_and_collide(src: Any, dst: Any) -> reglet.pystencils.Kernel:
    config = lbmpy.LBMConfig(
        stencil=STENCIL,
        method=lbmpy.Method.TRT,
        relaxation_rate=1 / (3 * VISCOSITY + 0.5),
        force=(FORCE, 0),
        force_model=lbmpy.ForceModel.SIMPLE,
        continuous_equilibrium=False,
    )
    fields = lbmpy.LBMOptimisation(symbolic_field=src, symbolic_temporary_field=dst)
    rule = lbmpy.create_lb_update_rule(lbm_config=config, lbm_optimisation=fields)
    return reglet.pystencils.compile(rule)


def bounce_back(src: Any) -> reglet.pystencils.Kernel:
    """What leaves a fluid cell toward a wall waits in the wall cell, pointing back."""
    # pystencils can declare only aligned records; the kernel uses the offsets of the real array.
    declared = np.dtype(LINK, align=True)
    links = ps.Field.create_generic("links", 1, declared, field_type=ps.FieldType.INDEXED)
    direction = ps.TypedSymbol("direction", "int32")
    tables = {
        "dx": [step[0] for step in STENCIL],
        "dy": [step[1] for step in STENCIL],
        "back": [STENCIL.inverse_index(step) for step in STENCIL],
    }
    table_type = ps.types.PsArrayType(direction.dtype, STENCIL.Q)
    symbols = [ps.TypedSymbol(name, table_type) for name in tables]
    dx, dy, back = (sp.IndexedBase(symbol, shape=(STENCIL.Q,))[direction] for symbol in symbols)
    assignments = [
        *(ps.Assignment(symbol, sp.Tuple(*tables[symbol.name])) for symbol in symbols),
        ps.Assignment(direction, ps.tcast(links[0]("into_wall"), "int32")),
        ps.Assignment(src[dx, dy](back), src(direction)),
    ]
    return reglet.pystencils.compile(
        assignments, index_field=links, index_dtype="int32", skip_independence_check=True
    )


def simulate() -> NDArray[np.float64]:
    """The velocity along the channel, for each cell across it."""
    src, dst = ps.fields("src(9), dst(9): float64[2D]", layout="fzyx")
    step, walls = stream_and_collide(src, dst), bounce_back(src)
    links = np.array(
        [
            (direction, x, 1 if dy < 0 else WIDTH)
            for x in range(1, LENGTH + 1)
            for direction, (_, dy) in enumerate(STENCIL)
            if dy != 0
        ],
        dtype=LINK,
    )
    old, new = (np.zeros((LENGTH + 2, WIDTH + 2, STENCIL.Q), order="F") for _ in range(2))
    for _ in range(STEPS):
        old[0], old[-1] = old[-2], old[1]
        walls(src=old, links=links)
        step(src=old, dst=new)
        old, new = new, old
    momentum = old[1, 1:-1] @ np.array([dx for dx, _ in STENCIL], dtype=float)
    # The stored populations have had the whole step's force; the velocity counts half of it.
    return np.asarray(momentum - FORCE / 2)


def main(arguments: Sequence[str]) -> float:
    """Returns the largest error, relative to the peak velocity."""
    path = arguments[0] if arguments else "profile.png"
    y = np.arange(WIDTH) + 0.5
    exact, velocity = FORCE / (2 * VISCOSITY) * y * (WIDTH - y), simulate()
    error = float(np.abs(velocity - exact).max() / exact.max())

    figure = Figure(figsize=(5, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(y, exact, label="exact")
    axes.plot(y, velocity, "o", fillstyle="none", label="lattice Boltzmann")
    axes.set(xlabel="distance from the wall (cells)", ylabel="velocity (cells per step)")
    axes.legend()
    figure.savefig(path)
    print(f"largest error {error:.1e} of the peak velocity; the profile is in {path}")
    return error


if __name__ == "__main__":
    main(sys.argv[1:])
