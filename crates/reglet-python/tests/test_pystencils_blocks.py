"""Kernels that are no stencils, but whose points are independent."""

import ctypes
import math

import numpy as np
import pystencils as ps
import pytest
from pystencils.sympyextensions import reduction

import reglet.pystencils
from pystencils_support import compare, noise

TOTAL, MOST = (ps.TypedSymbol(name, "float64") for name in ("total", "most"))


def runs_in_blocks(kernel):
    return "for.parallel" in kernel.rir


@pytest.mark.parametrize("shape", [(100_003,), (301, 259), (3, 70, 330)])
def test_exact_reductions_beside_a_store(shape):
    src, dst = ps.fields(f"src, dst: float64[{len(shape)}D]")
    marks = ps.fields(f"marks: int32[{len(shape)}D]")
    update = [
        ps.Assignment(dst.center, src.neighbor(0, 1) - src.center),
        reduction.MaxReductionAssignment(MOST, src.center),
        reduction.AddReductionAssignment(ps.TypedSymbol("count", "int32"), marks.center),
    ]

    def arguments(size):
        values = noise(*size)
        values.flat[::7] = np.nan
        marks = noise(*size, dtype=np.int32, low=-9, high=9)
        results = {"most": np.array([-2.0]), "count": np.array([5], np.int32)}
        return {"src": values, "dst": noise(*size, seed=1), "marks": marks, **results}

    sizes = [shape, (3,) * len(shape), (2,) * len(shape)]
    assert runs_in_blocks(compare(update, *map(arguments, sizes)))


def test_a_slice_with_steps_on_any_strides():
    src, dst = ps.fields("src, dst: float64[2D]")
    calls = [
        {"src": noise(700, 400, order=order), "dst": noise(700, 400, seed=1)} for order in "CF"
    ]
    update = ps.Assignment(dst.center, 2 * src[0, 1])
    assert runs_in_blocks(compare(update, *calls, iteration_slice=ps.make_slice[1::2, 2:-1:3]))


def test_a_sum_is_reordered_unless_that_is_forbidden():
    src = ps.fields("src: float64[1D]")
    update = reduction.AddReductionAssignment(TOTAL, src.center)
    values, totals = noise(100_003), np.zeros((2, 1))
    for total, options in zip(totals, ({"reassociate": False}, {}), strict=True):
        reglet.pystencils.compile(update, **options)(src=values, total=total)
    assert totals[0] == np.cumsum(values)[-1]
    assert totals[1] != totals[0]
    assert totals[1] == pytest.approx(math.fsum(values), rel=1e-13)


def test_a_reordered_sum_has_the_same_bits_on_any_threads_and_strides():
    update = reduction.AddReductionAssignment(TOTAL, ps.fields("src: float64[2D]").center)
    kernel = reglet.pystencils.compile(update)
    openmp, totals = ctypes.CDLL("libgomp.so.1"), np.zeros((3, 1))
    usual = openmp.omp_get_max_threads()
    for total, threads, order in zip(totals, (1, 3, 2), "CCF", strict=True):
        openmp.omp_set_num_threads(threads)
        kernel(src=noise(777, 333, order=order), total=total)
    openmp.omp_set_num_threads(usual)
    assert totals[0] == totals[1] == totals[2] != 0


def test_points_that_may_meet_keep_their_order():
    hop = ps.fields("hop: int64[1D]")
    out = ps.Field.create_generic("out", 1, "int64", field_type=ps.FieldType.CUSTOM)
    update = ps.Assignment(out.absolute_access((hop[0],), ()), ps.DEFAULTS.spatial_counters[0])
    arguments = {"hop": np.arange(100_000) % 3, "out": np.zeros(3, np.int64)}
    assert not runs_in_blocks(compare(update, arguments, ghost_layers=0))


def test_a_reduction_by_subtraction():
    src = ps.grids.TensorField("src", 1)

    @ps.flow.block
    def update(let):
        let.reduce[TOTAL, "-"] = src()

    for reassociate in (False, True):
        total = np.array([1.0])
        reglet.pystencils.compile(update, reassociate=reassociate)(src=np.ones(200), total=total)
        assert total == -199
