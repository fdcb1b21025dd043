"""Arguments too large for the caches, whose outputs take another way to memory."""

import re

import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import BACKWARD, PARALLEL, computation, interval

from gt4py_support import F64, compare

Directions = gtscript.Field[gtscript.IJK, (np.float64, (7,))]


def test_a_column_solver_and_a_chain_of_stages():
    def solve(phi: F64, slope: F64, total: F64):
        with computation(PARALLEL), interval(...):
            inverse = 1.0 / (2.0 + phi)
            slope = inverse[0, 1, 0] - inverse[0, -1, 0]
        with computation(BACKWARD):
            with interval(-1, None):
                total = phi
            with interval(0, -1):
                total = phi + 0.5 * total[0, 0, 1]

    stencil = compare(solve, domains=[(203, 151, 93)])
    assert "`total` is a buffer of 1 vertical slice" in stencil.report


def test_more_streams_than_a_cache_has_ways():
    def rotate(before: Directions, after: Directions):
        with computation(PARALLEL), interval(...):
            after[0, 0, 0][0] = before[1, 0, 0][1]
            after[0, 0, 0][1] = before[0, 1, 0][2]
            after[0, 0, 0][2] = before[-1, 0, 0][3]
            after[0, 0, 0][3] = before[0, -1, 0][4]
            after[0, 0, 0][4] = before[0, 0, 0][5]
            after[0, 0, 0][5] = before[0, 0, 0][6]
            after[0, 0, 0][6] = before[0, 0, 0][0]

    stencil = compare(rotate, domains=[(19, 3, 2), (104, 101, 60), (103, 101, 60)])
    assert len(re.findall(r"rg_stream_line\(after.*true\)", stencil.c_source)) == 7
