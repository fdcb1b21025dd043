"""Levels and data indices that are known only at run time, and may lie outside the array."""

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import FORWARD, IJK, PARALLEL, Field, computation, interval

import reglet
from gt4py_support import F64, I32, I64, build, compare

pytestmark = pytest.mark.filterwarnings("ignore:The layout of the field")

Triple = Field[IJK, (np.float64, (3,))]


def column(*values, dtype=np.float64):
    return np.array(values, dtype).reshape(1, 1, -1)


def test_a_variable_level_is_clipped_as_in_the_numpy_backend():
    def hops(a: F64, hop: I32, out: F64, moved: F64):
        with computation(PARALLEL), interval(...):
            t = 2.0 * a
        with computation(PARALLEL), interval(...):
            out = a[0, 0, hop] + t[0, 0, -hop]
        with computation(FORWARD), interval(...):
            moved[0, 0, hop] = a

    compare(hops, ranges={"hop": (-9, 9)}, orders="FC")


def test_a_variable_level_is_clipped_to_the_array_and_not_to_the_domain():
    def fetch(a: F64, out: F64, *, hop: int):
        with computation(PARALLEL), interval(...):
            out = a[0, 0, hop]

    stencil, whole, out = build(fetch), column(-1, 10, 20, 30, 40, 50, -1), column(0, 0)
    for hop, expected in [(-9, [10, 10]), (-2, [10, 20]), (2, [50, 50])]:
        origin = {"a": (0, 0, 2), "out": (0, 0, 0)}
        stencil(whole[:, :, 1:-1], out, hop=hop, origin=origin, domain=(1, 1, 2))
        assert out.ravel().tolist() == expected


def test_an_absolute_level_outside_raises_and_leaves_that_output_alone():
    def pick(a: F64, level: I64, out: F64):
        with computation(PARALLEL), interval(...):
            out = a.at(K=level)

    stencil, a = build(pick, verify=True), column(10, 20, 30)
    for stray in (3, -1, 2**40):
        out = column(0, 0, 0)
        with pytest.raises(IndexError, match=r"K index is outside 'a', whose shape is \(1, 1, 3\)"):
            stencil(a, column(2, stray, 0, dtype=np.int64), out)
        assert out[0, 0, 1] == 0
    stencil(a, column(2, 1, 0, dtype=np.int64), out)
    assert out.ravel().tolist() == [30, 20, 10]


@pytest.mark.parametrize("order", "FC")
def test_one_stray_point_among_many_is_found_also_in_a_halo(order):
    def slope(a: F64, level: I64, out: F64):
        with computation(PARALLEL), interval(...):
            doubled = 2.0 * a
        with computation(PARALLEL), interval(...):
            t = doubled.at(K=level)
            out = t[1, 0, 0] - t[-1, 0, 0]

    stencil = build(slope)
    a, out = (np.ones((69, 300, 4), order=order) for _ in range(2))
    for i in (0, 33, 68):
        level = np.zeros(a.shape, np.int64, order=order)
        stencil(a, level, out, origin=(1, 0, 0), domain=(67, 300, 4))
        level[i, 150, 2] = 4
        with pytest.raises(IndexError, match="outside the temporary 'doubled'"):
            stencil(a, level, out, origin=(1, 0, 0), domain=(67, 300, 4))


def test_a_data_index_counts_from_the_end_or_raises():
    def move(source: Triple, target: Triple, *, take: int, put: int):
        with computation(PARALLEL), interval(...):
            target[0, 0, 0][put] = source[0, 0, 0][take]

    stencil, source = build(move), np.array([1.0, 2, 3]).reshape(1, 1, 1, 3)
    whole = np.zeros((1, 1, 1, 5))
    stencil(source, whole[..., 1:4], take=-3, put=-1)
    for take, put, name in [(3, 0, "source"), (-4, 0, "source"), (0, 3, "target")]:
        with pytest.raises(IndexError, match=f"data index is outside '{name}'"):
            stencil(source, whole[..., 1:4], take=take, put=put)
    assert whole.ravel().tolist() == [0, 0, 0, 1, 0]


def test_an_index_that_a_condition_keeps_from_use_does_not_raise():
    def guarded(v: Triple, out: F64, *, n: int):
        with computation(PARALLEL), interval(...):
            out = v[0, 0, 0][n] if n < 3 else 1.0
            if n < 3 and v[0, 0, 0][n] > 0.0:
                out = out + v[0, 0, 0][n]
            if n > 2 or v[0, 0, 0][n] > 0.0:
                out = out + 10.0

    out = column(0)
    build(guarded)(np.ones((1, 1, 1, 3)), out, n=7)
    assert out.item() == 11


def test_a_search_that_runs_off_the_array_raises_and_ends():
    def search(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            level = 0
            while a.at(K=level) < 5.0:
                level += 1
            out = level

    stencil, out = build(search), column(0, 0)
    stencil(column(1, 7), out)
    assert out.ravel().tolist() == [1, 1]
    with pytest.raises(IndexError):
        stencil(column(1, 2), out)


def test_an_offset_in_a_run_time_interval_raises_outside_the_array():
    def above(a: F64, out: F64, *, top: int):
        with computation(PARALLEL), interval(0, top):
            out = a[0, 0, 1]

    stencil, out = build(above), column(0, 0, 0)
    stencil(column(1, 2, 3), out, top=2)
    assert out.ravel().tolist() == [2, 3, 0]
    with pytest.raises(IndexError, match="'a'"):
        stencil(column(1, 2, 3), out, top=3)


@gtscript.function
def to_the_north(x, hop):
    return x[0, 1, hop]


def test_an_offset_that_gt4py_would_drop_is_refused():
    def beside(a: F64, hop: I32, out: F64):
        with computation(PARALLEL), interval(...):
            out = a[0, 0, hop] + a[1, 0, hop]

    def in_a_function(a: F64, hop: I32, out: F64):
        with computation(PARALLEL), interval(...):
            out = to_the_north(a, hop)

    for definition, place, name in [
        (beside, beside, "a"),
        (in_a_function, to_the_north, "x"),
    ]:
        line = place.__code__.co_firstlineno + 2
        with pytest.raises(reglet.UnsupportedError, match=f":{line}: .* offset of '{name}'"):
            build(definition)


def test_an_external_offset_of_zero_is_not_refused():
    def beside(a: F64, hop: I32, out: F64):
        from __externals__ import SHIFT

        with computation(PARALLEL), interval(...):
            out = a[SHIFT, 0, hop]

    out = column(0, 0)
    build(beside, externals={"SHIFT": 0})(column(1, 2), column(1, -1, dtype=np.int32), out)
    assert out.ravel().tolist() == [2, 1]
    with pytest.raises(reglet.UnsupportedError):
        build(beside, externals={"SHIFT": 1})
