"""One array passed for several fields."""

import numpy as np
import pystencils as ps
import pytest
from gt4py.cartesian.gtscript import (
    IJK,
    PARALLEL,
    Field,
    I,
    J,
    computation,
    horizontal,
    interval,
    region,
)

import reglet.pystencils
from gt4py_support import F64, build
from pystencils_support import noise

pytestmark = pytest.mark.filterwarnings("ignore:The layout of the field")


def assert_as_numpy(definition, array, **placement):
    ours, theirs = array.copy("K"), array.copy("K")
    build(definition)(ours, ours, **placement)
    build(definition, "numpy")(theirs, theirs, **placement)
    assert not np.array_equal(ours, array)
    np.testing.assert_array_equal(ours, theirs)


def mirror(source: F64, target: F64):
    with computation(PARALLEL), interval(...):
        if source[0, 0, 0] > -0.5:
            with horizontal(region[I[0], :]):
                target = source[2, 0, 0]


def walls(source: F64, target: F64):
    with computation(PARALLEL), interval(...):
        with horizontal(region[I[0], :]):
            target = source[2, 0, 0]
        with horizontal(region[I[-1], : J[0] + 2]):
            target = -source[-1, 0, 0]


@pytest.mark.parametrize("order", "FC")
def test_regions_that_do_not_meet(order):
    assert_as_numpy(walls, noise(40, 5, 3, order=order), origin=(1, 0, 0), domain=(37, 5, 3))


def test_regions_that_meet_on_a_small_domain_are_refused_there():
    array = noise(8, 5, 3, order="F")
    with pytest.raises(ValueError, match="'source' and 'target' overlap"):
        build(walls)(array, array, origin=(1, 0, 0), domain=(3, 5, 3))
    np.testing.assert_array_equal(array, noise(8, 5, 3))


def test_views_are_judged_by_where_they_lie():
    stencil, array = build(walls), noise(20, 5, 3, order="F")
    placement = {"origin": (1, 0, 0), "domain": (8, 5, 3)}
    stencil(array[3:15], array[:12], **placement)
    np.testing.assert_array_equal(array[1], noise(20, 5, 3)[6])
    with pytest.raises(ValueError, match="overlap"):
        stencil(array[1:13], array[:12], **placement)


def test_a_point_may_also_read_the_element_that_it_writes():
    assert_as_numpy(mirror, noise(9, 5, 3, order="F"), origin=(0, 0, 0), domain=(6, 5, 3))


def test_levels_and_components_that_do_not_meet():
    def lid(source: F64, target: F64):
        with computation(PARALLEL), interval(0, 2):
            target = source[1, 0, 2]

    def component(source: Field[IJK, (np.float64, (2,))], target: Field[IJK, (np.float64, (2,))]):
        with computation(PARALLEL), interval(...):
            target[0, 0, 0][0] = source[1, 0, 0][1]

    assert_as_numpy(lid, noise(5, 3, 4, order="F"))
    assert_as_numpy(component, noise(5, 3, 4, 2, order="F"))


def test_pystencils_components_and_colours_that_do_not_meet():
    src, dst = ps.fields("src(2), dst(2): float64[1D]")
    array, before = noise(9, 2), noise(9, 2)
    reglet.pystencils.compile(ps.Assignment(dst[0](0), src[1](1) + src[-1](1)))(
        src=array, dst=array
    )
    np.testing.assert_array_equal(array[1:-1, 0], before[2:, 1] + before[:-2, 1])

    old, new = ps.fields("old, new: float64[1D]")
    array, before = noise(9), noise(9)
    odd = {"iteration_slice": ps.make_slice[1:-1:2]}
    reglet.pystencils.compile(ps.Assignment(new[0], old[1] + old[-1]), **odd)(old=array, new=array)
    np.testing.assert_array_equal(array[1::2], before[2::2] + before[:-1:2])

    meets = reglet.pystencils.compile(ps.Assignment(new[0], old[2]), iteration_slice=np.s_[1:6:2])
    with pytest.raises(ValueError, match="overlap"):
        meets(old=array, new=array)


def test_a_region_may_gather_into_a_temporary_that_is_then_written_back():
    def swap_ends(source: F64, target: F64):
        with computation(PARALLEL), interval(...):
            patched = source
            with horizontal(region[I[0], :]):
                patched = source[1, 0, 0]
            with horizontal(region[I[0] + 1, :]):
                patched = source[-1, 0, 0]
            target = patched

    a = np.arange(6.0).reshape(6, 1, 1)
    build(swap_ends)(a, a, origin=(1, 0, 0), domain=(4, 1, 1))
    assert a.ravel().tolist() == [0, 2, 1, 3, 4, 5]
