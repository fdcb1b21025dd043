"""Kernels whose fields have fixed shapes are built for those, and still take other layouts."""

import numpy as np
import pystencils as ps
import pytest

import reglet.pystencils
from pystencils_support import noise


def shifted_sum(order):
    old, new = ps.fields("old, new: float64[6, 21]", layout=order.lower())
    return reglet.pystencils.compile(ps.Assignment(new.center, old[1, 0] + old[0, -1]))


@pytest.mark.parametrize("order", "CF")
def test_the_declared_strides_are_built_in(order):
    source = shifted_sum(order).c_source
    assert source.count("old_stride_j") == 1
    assert "#pragma omp parallel" not in source


@pytest.mark.parametrize("declared", "CF")
def test_arrays_that_lie_otherwise_get_the_same_values(declared):
    kernel, values = shifted_sum(declared), noise(6, 21)
    padded = np.zeros((9, 30), order=declared)[:6, :21]
    for old in (np.empty((6, 21), order=declared), padded, np.empty((6, 21))[::-1]):
        old[...] = values
        for order in "CFCF":
            new = np.zeros((6, 21), order=order)
            kernel(old=old, new=new)
            np.testing.assert_array_equal(new[1:-1, 1:-1], values[2:, 1:-1] + values[1:-1, :-2])
            assert not new[0].any() and not new[:, -1].any()


def test_an_index_list_of_any_length_or_stride_is_followed_and_checked():
    dtype = np.dtype([("x", "i8"), ("y", "i8")], align=True)
    cells = ps.Field.create_generic("cells", 1, dtype, field_type=ps.FieldType.INDEXED)
    u = ps.fields("u: float64[3, 4]")
    kernel = reglet.pystencils.compile(ps.Assignment(u.center, u.center + 1), index_field=cells)
    entries = np.array([(x, y) for x in range(3) for y in range(4)], dtype)
    for some in (entries[:1], entries[:2], entries[:3], entries, entries[::5], entries[:0]):
        values, expected = np.zeros((3, 4)), np.zeros((3, 4))
        for _ in range(4):
            kernel(u=values, cells=some)
        expected[some["x"], some["y"]] = 4
        np.testing.assert_array_equal(values, expected)
    for _ in range(4):
        kernel(u=values, cells=entries)
    entries["y"][7] = 4
    with pytest.raises(IndexError, match="entry 7"):
        kernel(u=values, cells=entries)


def test_arguments_need_their_names():
    with pytest.raises(TypeError, match="keywords"):
        shifted_sum("C")(np.zeros((6, 21)), np.zeros((6, 21)))
