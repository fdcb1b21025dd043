"""Kernels as lbmpy generates them, run for many steps beside pystencils' builds of them."""

import lbmpy
import numpy as np
import pystencils as ps
import pytest
from lbmpy.advanced_streaming import Timestep
from lbmpy.boundaries import NoSlip
from lbmpy.boundaries import boundaryhandling as lbmpy_boundaries

import reglet.pystencils
from pystencils_support import noise, reference

STENCIL = lbmpy.LBStencil(lbmpy.Stencil.D2Q9)
LINK = [("x", "i4"), ("y", "i4"), ("dir", "i4")]
SIZE = (12, 7)


def update_rule(src, dst, **settings):
    # The continuous equilibrium has the same moments, and takes seconds to integrate.
    config = lbmpy.LBMConfig(
        stencil=STENCIL,
        relaxation_rate=1.3,
        force=(1e-5, 0),
        force_model=lbmpy.ForceModel.SIMPLE,
        continuous_equilibrium=False,
        **settings,
    )
    fields = lbmpy.LBMOptimisation(symbolic_field=src, symbolic_temporary_field=dst)
    return lbmpy.create_lb_update_rule(lbm_config=config, lbm_optimisation=fields)


def wall_links():
    """The links from the fluid into the ghost layers, which are walls on all four sides."""
    fluid = np.pad(np.ones(SIZE, bool), 1)
    return [
        (x, y, direction)
        for x, y in np.argwhere(fluid)
        for direction, (dx, dy) in enumerate(STENCIL)
        if not fluid[x + dx, y + dy]
    ]


def test_stream_collide_and_no_slip(monkeypatch):
    src, dst = ps.fields("src(9), dst(9): float64[2D]", layout="fzyx")
    rule = update_rule(src, dst, method=lbmpy.Method.TRT, compressible=True)
    aligned = np.dtype(LINK, align=True)
    links = ps.Field.create_generic("links", 1, aligned, field_type=ps.FieldType.INDEXED)
    # lbmpy hands its assignments and configuration straight to `create_kernel`.
    monkeypatch.setattr(lbmpy_boundaries, "create_kernel", lambda a, config: (a, config))
    walls, config = lbmpy_boundaries.create_lattice_boltzmann_boundary_kernel(
        src, links, rule.method, NoSlip()
    )

    def simulate(build, link_type):
        step, bounce = build(rule), build(walls, config=config)
        cells = np.zeros(len(wall_links()), link_type)
        cells[["x", "y", "dir"]] = wall_links()
        old = 1e-3 * noise(SIZE[0] + 2, SIZE[1] + 2, 9, order="F")
        new = np.zeros_like(old)
        for _ in range(300):
            bounce(src=old, links=cells)
            step(src=old, dst=new)
            old, new = new, old
        return old[1:-1, 1:-1]

    packed = np.dtype([("flag", "u1"), *LINK])
    expected = simulate(reference, aligned)
    np.testing.assert_allclose(simulate(reglet.pystencils.compile, packed), expected, atol=1e-14)
    assert np.abs(expected).max() > 1e-6


@pytest.mark.parametrize("pattern", ["push", "aa", "esotwist"])
def test_other_streaming_patterns_are_stencils_too(pattern):
    src, dst = ps.fields("src(9), dst(9): float64[2D]", layout="fzyx")
    rule = update_rule(src, dst, streaming_pattern=pattern, timestep=Timestep.ODD)
    ours, theirs = reglet.pystencils.compile(rule), reference(rule)
    results = []
    for kernel in (ours, theirs):
        old, new = (1e-3 * noise(11, 6, 9, order="F", seed=seed) for seed in range(2))
        for _ in range(20):
            kernel(src=old, dst=new)
            old, new = new, old
        results.append([old, new])
    np.testing.assert_allclose(*results, atol=1e-14)
    assert "stage" in ours.rir
