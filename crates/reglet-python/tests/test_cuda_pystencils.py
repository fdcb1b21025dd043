"""pystencils' target CUDA, against the same kernels on the CPU."""

import numpy as np
import pystencils as ps
import pytest

import reglet
import reglet.pystencils
from cuda_support import to_device, to_host

CUDA = ps.Target.CUDA
LINK = np.dtype([("x", np.int64), ("y", np.int64), ("value", np.float64)], align=True)
src, dst = ps.fields("src, dst: double[2D]")
JACOBI = ps.Assignment(dst.center, (src[1, 0] + src[-1, 0] + src[0, 1] + src[0, -1]) / 4)


def grids(order="C"):
    rng = np.random.default_rng(0)
    return {name: np.array(rng.random((9, 41)), order=order) for name in ("src", "dst")}


def compare(assignments, arrays, **options):
    kernel = reglet.pystencils.compile(assignments, target=CUDA, **options)
    given = {name: to_device(array) for name, array in arrays.items()}
    kernel(**given)
    reglet.pystencils.compile(assignments, **options)(**arrays)
    np.testing.assert_array_equal(to_host(given["dst"]), arrays["dst"])
    return kernel


def boundary(entries):
    links = np.array(entries, LINK)
    field = ps.Field.create_generic("links", 1, LINK, field_type=ps.FieldType.INDEXED)
    assignment = ps.Assignment(dst.center, src[1, 0] + field[0]("value"))
    return assignment, {**grids(), "links": links}, field


@pytest.mark.parametrize("order", "CF")
def test_a_dense_kernel_is_a_stage(order):
    assert "_stage(" in compare(JACOBI, grids(order)).code


def test_a_slice_with_steps_is_a_parallel_loop():
    code = compare(JACOBI, grids(), iteration_slice=ps.make_slice[1:-1:2, 2:-1:3]).code
    assert "_loop(" in code and "_serial(" not in code


def test_an_index_list_is_checked_and_run_in_parallel():
    assignment, arrays, field = boundary([(0, 3, 1.5), (7, 40, -2.0), (4, 0, 0.25)])
    kernel = compare(assignment, arrays, index_field=field)
    assert kernel.code.count("_loop(") == 2 and "_serial(" not in kernel.code

    _, arrays, _ = boundary([(0, 3, 1.5), (8, 1, 0.0), (4, 0, 0.25)])
    given = {name: to_device(array) for name, array in arrays.items()}
    with pytest.raises(IndexError, match="entry 1 of 'links' leads outside 'src'"):
        kernel(**given)
    np.testing.assert_array_equal(to_host(given["dst"]), arrays["dst"])


def test_install_takes_cuda_kernels():
    reglet.pystencils.install()
    try:
        kernel = ps.create_kernel(JACOBI, target=CUDA).compile()
    finally:
        reglet.pystencils.uninstall()
    assert isinstance(kernel, reglet.pystencils.Kernel)
    with pytest.raises(TypeError, match="not on a GPU"):
        kernel(**grids())


def test_a_reduction_is_refused():
    total = ps.TypedSymbol("total", "double")
    with pytest.raises(reglet.UnsupportedError, match="reduction"):
        reglet.pystencils.compile(ps.AddReductionAssignment(total, src.center), target=CUDA)
