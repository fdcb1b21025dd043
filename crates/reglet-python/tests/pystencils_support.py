"""Runs a kernel through Reglet and through pystencils, on the same data."""

import copy

import numpy as np
import pystencils as ps
from pystencils.jit import CpuJit
from pystencils.jit.cpu import GccInfo

import reglet.pystencils


def reference(assignments, **options):
    """The kernel as pystencils builds it, without the liberties and the wait of `-Ofast`."""
    jit = CpuJit(GccInfo(optlevel="0", openmp=False))
    return ps.create_kernel(assignments, jit=jit, **options).compile()


def noise(*shape, dtype=np.float64, order="C", low=-1, high=1, seed=0):
    values = np.random.default_rng([seed, *shape]).uniform(low, high, shape)
    return values.astype(dtype, order=order)


def compare(assignments, *calls, rtol=1e-14, **options):
    """Assert that both leave the same values, for each dictionary of arguments."""
    ours, theirs = (
        reglet.pystencils.compile(assignments, **options),
        reference(assignments, **options),
    )
    changed = False
    for arguments in calls:
        got, expected = copy.deepcopy(arguments), copy.deepcopy(arguments)
        ours(**got)
        theirs(**expected)
        for name, value in expected.items():
            if np.asarray(value).dtype.kind == "f":
                np.testing.assert_allclose(got[name], value, rtol, atol=rtol, err_msg=name)
            else:
                np.testing.assert_array_equal(got[name], value, err_msg=name)
            changed |= not np.array_equal(value, arguments[name])
    assert changed
    return ours
