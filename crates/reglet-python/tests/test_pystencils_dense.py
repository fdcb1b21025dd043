"""Dense kernels, against pystencils."""

import numpy as np
import pystencils as ps
import pytest
import sympy as sp
from pystencils.sympyextensions import (
    ConditionalFieldAccess,
    integer_functions,
    mem_acc,
    reduction,
)
from pystencils.sympyextensions.bit_masks import bit_conditional

import reglet.pystencils
from pystencils_support import compare, noise
from reglet.pystencils import _arrays
from reglet.pystencils._front_end import Buffer

X, Y, Z = ps.DEFAULTS.spatial_counters


@pytest.mark.parametrize(("rank", "layout"), [(1, "c"), (2, "c"), (2, "f"), (3, "c"), (3, "f")])
def test_dimensions_layouts_and_counters(rank, layout):
    src, dst = ps.fields(f"src, dst: float64[{rank}D]", layout=layout)
    weight, total = sp.symbols("weight total")
    around = sum(
        (axis + 1) * src.neighbor(axis, 1) - src.neighbor(axis, -1) for axis in range(rank)
    )
    place = sum(10**n * ps.tcast(c, "float64") for n, c in enumerate((X, Y, Z)[:rank]))
    update = ps.AssignmentCollection(
        [ps.Assignment(dst.center, weight * total + place)], [ps.Assignment(total, around)]
    )
    calls = [
        {"src": noise(*shape, order=order), "dst": noise(*shape, seed=1, order=order), "weight": 2}
        for shape in [(13, 4, 6)[:rank], (3, 3, 3)[:rank], (2, 2, 2)[:rank]]
        for order in "CF"
    ]
    assert "stage" in compare(update, *calls).rir


@pytest.mark.parametrize(
    "options",
    [
        {"ghost_layers": [(2, 1), (0, 3)]},
        {"iteration_slice": ps.make_slice[1:-1:2, -2]},
        {"iteration_slice": ps.make_slice[1:, X:]},
        {"iteration_slice": ps.make_slice[ps.TypedSymbol("first", "int64") :, 2:5]},
    ],
    ids=["ghost layers", "steps", "triangle", "symbolic"],
)
def test_iteration_spaces(options):
    src, dst = ps.fields("src, dst: float64[2D]")
    calls = [
        {"src": noise(8, 7), "dst": noise(8, 7, seed=1), "first": first} for first in (1, 4, 9)
    ]
    compare(ps.Assignment(dst.center, src[-1, 0]), *calls, **options)


def test_fixed_shapes_and_index_dimensions():
    arrays = {"tensor": noise(5, 4, 2, 3), "out": noise(5, 4, 2, order="F").copy()}
    tensor, out = ps.fields("tensor(2, 3), out(2)", **arrays)
    update = [ps.Assignment(out(n), tensor[0, 1](n, 2) * tensor(1 - n, 0)) for n in range(2)]
    kernel = compare(update, arrays)
    with pytest.raises(ValueError, match=r"'out' has the shape \(5, 5, 2\) instead of \(5, 4, 2\)"):
        kernel(tensor=arrays["tensor"], out=noise(5, 5, 2))


def test_an_index_dimension_of_variable_size():
    vector = ps.Field.create_generic("vector", 1, index_dimensions=1)
    kernel = compare(
        ps.Assignment(vector(0), vector(2)), *({"vector": noise(4, n)} for n in (3, 5))
    )
    with pytest.raises(IndexError, match="'vector'"):
        kernel(vector=noise(4, 2))


@pytest.mark.parametrize(("dtype", "rtol"), [("float64", 1e-14), ("float32", 1e-5)])
def test_mathematical_functions(dtype, rtol):
    src = ps.fields(f"src: {dtype}[1D]")
    x, y = src[0], src[1]
    unary = [sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh, sp.asin, sp.acos]
    unary += [sp.atan, sp.sqrt]
    values = [function(x) for function in unary]
    values += [sp.floor(9 * x), sp.ceiling(9 * x), sp.Abs(x - y), sp.atan2(x, y), x**y, x**-3]
    values += [sp.Min(x, y, 0.5), sp.Max(x, y), sp.pi * x + sp.E]
    out = ps.fields(f"out({len(values)}): {dtype}[1D]")
    update = [ps.Assignment(out(n), value) for n, value in enumerate(values)]
    arrays = {
        "src": noise(21, dtype=dtype, low=0.1),
        "out": noise(21, len(values), dtype=dtype),
    }
    compare(update, arrays, rtol=rtol, default_dtype=dtype)


@pytest.mark.parametrize("dtype", ["int64", "int16", "uint8"])
def test_integer_functions_and_casts(dtype):
    src, real = ps.fields(f"src: {dtype}[1D]"), ps.fields("real: float64[1D]")
    a, b, f = src[0], ps.TypedSymbol("b", dtype), integer_functions
    binary = [f.int_div, f.int_rem, f.bit_shift_right, f.bitwise_and, f.bitwise_or, f.bitwise_xor]
    binary += [f.div_ceil, f.ceil_to_multiple, f.round_to_multiple_towards_zero, sp.Min, sp.Max]
    values = [function(a, b) for function in binary]
    values += [f.int_div(a * a, b), f.bit_shift_left(sp.Abs(a), b), f.int_power_of_2(b)]
    values += [ps.tcast(50 * real[0], dtype), bit_conditional(1, a, b)]
    out = ps.fields(f"out({len(values)}): {dtype}[1D]")
    update = [ps.Assignment(out(n), value) for n, value in enumerate(values)]
    arrays = {
        "src": noise(21, dtype=dtype, low=0 if dtype == "uint8" else -120, high=120),
        "real": noise(21, low=0),
        "out": np.zeros((21, len(values)), dtype),
    }
    compare(update, {**arrays, "b": 3})


def test_piecewise_and_augmented_assignment():
    src, dst = ps.fields("src, dst: float64[2D]")
    x = src.center
    value = sp.Piecewise(
        (src[1, 0], (x > 0) & (x < 0.5)), (2, ~(x > -0.9) | sp.Eq(X, 2)), (x, True)
    )
    update = ps.assignment.AddAugmentedAssignment(dst.center, value)
    assert "stage" in compare(update, {"src": noise(9, 11), "dst": noise(9, 11, seed=1)}).rir


def test_a_condition_may_keep_an_access_inside_the_array():
    src, dst = ps.fields("src, dst: float64[1D]")
    guarded = ps.Assignment(dst.center, ConditionalFieldAccess(src[-1], X < 1, 7))
    compare(guarded, {"src": noise(6), "dst": noise(6, seed=1)}, ghost_layers=0)


def test_a_sweep_in_place_keeps_its_order():
    u = ps.fields("u: float64[2D]", layout="f")
    update = ps.Assignment(u.center, (u[-1, 0] + u[1, 0] + u[1, -1] + u[0, 1]) / 4)
    compare(update, {"u": noise(19, 6, order="F")}, skip_independence_check=True)


def test_loops_take_any_strides():
    src, wet = ps.fields("src(2): float64[2D]"), ps.fields("wet: bool[2D]")
    update = ps.Assignment(wet.center, src[1, -1](1) > src(0))
    kernel = reglet.pystencils.compile(update, iteration_slice=ps.make_slice[:-1:2, 1:])
    values, out = noise(6, 8, 2)[::-1, ::2, ::-1], np.zeros((4, 6), bool).T[:, ::-1]
    kernel(src=values, wet=out)
    np.testing.assert_array_equal(out[::2, 1:], values[1::2, :-1, 1] > values[::2, 1:, 0])
    assert not out[1::2].any()


def test_reductions():
    src = ps.fields("src: float64[2D]")
    kinds = {
        "total": reduction.AddReductionAssignment,
        "product": reduction.MulReductionAssignment,
        "least": reduction.MinReductionAssignment,
        "most": reduction.MaxReductionAssignment,
    }
    update = [kind(ps.TypedSymbol(name, "float64"), src.center) for name, kind in kinds.items()]
    results = {name: np.array([0.75]) for name in kinds}
    compare(update, {"src": noise(5, 7, low=0.5, high=1.5), **results})


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_random_numbers_are_those_of_pystencils(dtype):
    step = ps.TypedSymbol("step", "int64")
    generator = ps.random.Philox("rng", dtype, 2**32 - 5, offsets=(7, -3))
    out = ps.fields(f"out({generator.vector_size}): {dtype}[2D]", layout="fzyx")
    (first, draw_first), (second, draw_second) = (generator.get_random_vector(step) for _ in "ab")
    stores = [ps.Assignment(out(n), first[n] - second[n]) for n in range(generator.vector_size)]
    arguments = {"out": noise(21, 5, generator.vector_size, dtype=dtype, order="F"), "step": 99}
    compare([draw_first, draw_second, *stores], arguments, rtol=0, default_dtype=dtype)


def test_run_time_offsets_tables_and_pointers():
    src, dst = ps.fields("src, dst: float64[1D]")
    hop = ps.fields("hop: int64[1D]")
    table = ps.TypedSymbol("table", ps.types.PsArrayType(ps.create_type("float64"), 3))
    pointer = ps.TypedSymbol("pointer", ps.types.PsPointerType(ps.create_type("float64")))
    value = src[hop[0] - 1] * sp.IndexedBase(table, shape=(3,))[hop[0]] + mem_acc(pointer, 1)
    update = [ps.Assignment(table, sp.Tuple(2, 3, src[0])), ps.Assignment(dst[0], value)]
    arrays = {"src": noise(6), "dst": noise(6, seed=1), "pointer": noise(2)}
    kernel = compare(update, {**arrays, "hop": np.array([0, 0, 2, 1, 2, 0])}, ghost_layers=1)
    with pytest.raises(IndexError, match="a table"):
        kernel(**arrays, hop=np.array([0, 0, 3, 1, 2, 0]))


def test_an_index_that_the_kernel_itself_writes_stays_inside_the_array():
    hop = ps.fields("hop: int64[1D]")
    out = ps.Field.create_generic("out", 1, "float64", field_type=ps.FieldType.CUSTOM)
    place = ps.TypedSymbol("place", "int64")
    update = [
        ps.Assignment(place, hop[-1] + 1),
        ps.Assignment(hop[0], place),
        ps.Assignment(out.absolute_access((place,), ()), 1),
    ]
    whole = np.zeros(8)
    kernel = reglet.pystencils.compile(update, skip_independence_check=True)
    kernel(hop=np.zeros(8, np.int64), out=whole[:3])
    assert whole.tolist() == [0, 1, 1, 0, 0, 0, 0, 0]


def test_counters_without_a_sign_do_not_wrap_on_an_array_with_no_inner_cell():
    u = ps.fields("u: float64[1D]")
    options = {"skip_independence_check": True, "index_dtype": "uint32", "verify": True}
    kernel = reglet.pystencils.compile(ps.Assignment(u[0], u[2] + 1), **options)
    whole = np.zeros(7)
    kernel(u=whole[:1])
    assert not whole.any()
    kernel(u=whole)
    assert whole.tolist() == [0, 0, 1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("order", "index", "innermost"), [("C", (), 1), ("F", (), 0), ("C", (2,), 1), ("F", (2,), 0)]
)
def test_a_stencil_runs_along_the_shortest_stride(order, index, innermost):
    array = np.zeros((3, 4, *index), order=order)
    passed = _arrays.accept(Buffer("a", ps.create_type("float64"), 2, list(array.shape)), array)
    axes, contiguous = _arrays.arrange([passed], declared=(0, 1))
    assert contiguous == (order == "F" or not index)
    assert axes[0 if contiguous else 2] == innermost


def test_packing_into_a_buffer():
    src = ps.fields("src: float64[2D]")
    buffer = ps.Field.create_generic("buffer", 1, "float64", field_type=ps.FieldType.BUFFER)
    pack = ps.Assignment(buffer.center, src.center)
    arrays = {"src": noise(5, 6), "buffer": np.zeros(8)}
    compare(pack, arrays, iteration_slice=ps.make_slice[1:3, 1:-1])


def test_a_flow_graph_with_cases_on_fields_with_ghost_layers():
    src = ps.grids.TensorField("src", 2, (), ghost_layers=1)
    dst = ps.grids.TensorField("dst", 2, ())
    x = sp.Symbol("x")

    @ps.flow.cases
    def upwind(cases):
        @cases.case(src[0, 0]() > 0)
        def _(block):
            block.export[x] = src[-1, 0]()

        @cases.case(True)
        def _(block):
            block.export[x] = src[0, 1]()

    @ps.flow.block(preds=[upwind])
    def update(block):
        block.store[dst()] = 2 * x

    compare(update, {"src": noise(7, 6), "dst": noise(5, 4)})


@pytest.fixture(scope="module")
def shift():
    src, dst = ps.fields("src, dst: float64[2D]")
    count = ps.TypedSymbol("count", "int8")
    update = ps.Assignment(dst.center, ps.tcast(count, "float64") * src[1, 0])
    kernel = reglet.pystencils.compile(update, verify=True)
    kernel(src=noise(4, 4), dst=noise(4, 4), count=1, self=None)
    return kernel


@pytest.mark.parametrize(
    ("wrong", "error", "words"),
    [
        ({"src": noise(4, 4, dtype=np.float32)}, TypeError, "dtype of 'src'"),
        ({"src": noise(4, 4, dtype=">f8")}, TypeError, "'src' has the wrong byte order"),
        ({"src": noise(4, 5)}, ValueError, "'dst' and 'src' must have the same spatial shape"),
        ({"src": noise(16)}, ValueError, "'src' has the shape"),
        ({"src": [[1.0]]}, TypeError, "'src' must be a NumPy array"),
        ({"dst": np.broadcast_to(0.0, (4, 4))}, ValueError, "'dst' is read-only"),
        ({"count": 1.5}, TypeError, "'count'"),
        ({"count": 128}, ValueError, "'count' is 128"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(shift, wrong, error, words):
    dst = np.zeros((4, 4))
    with pytest.raises(error, match=words):
        shift(**{"src": noise(4, 4), "dst": dst, "count": 1, **wrong})
    assert not dst.any()


def test_missing_and_overlapping_arguments(shift):
    both = noise(4, 4)
    with pytest.raises(KeyError, match="'count'"):
        shift(src=both, dst=noise(4, 4))
    with pytest.raises(ValueError, match="'dst' and 'src' overlap"):
        shift(src=both, dst=both, count=1)


@pytest.mark.parametrize("step", [1, 2])
def test_one_array_may_be_passed_twice_to_a_pointwise_kernel(step):
    a, b = ps.fields("a(2), b(2): float64[1D]")
    both = np.array([[1.0, 5.0]] * 9)
    update = [ps.Assignment(b(0), 2 * a(1)), ps.Assignment(b(1), a(0) + 1)]
    reglet.pystencils.compile(update, iteration_slice=ps.make_slice[::step])(a=both, b=both)
    assert (both[::step] == [10, 11]).all()


def test_too_few_ghost_layers_are_an_error_not_a_stray_read():
    src, dst = ps.fields("src, dst: float64[1D]")
    kernel = reglet.pystencils.compile(ps.Assignment(dst[0], src[1]), ghost_layers=0)
    out = np.zeros(4)
    with pytest.raises(IndexError, match="outside 'src'"):
        kernel(src=noise(4), dst=out)
    assert not out.any()


def test_what_is_not_supported_is_refused_by_name():
    f, half = ps.fields("f: float64[1D]"), ps.fields("half: float16[1D]")
    for update, options, words in [
        (ps.Assignment(half[0], 1), {}, "float16"),
        (ps.Assignment(f[0], 1), {"target": ps.Target.HIP}, "HIP"),
    ]:
        with pytest.raises(reglet.UnsupportedError, match=words):
            reglet.pystencils.compile(update, **options)


def test_a_complex_number_is_refused_on_a_repeated_call_too():
    field = ps.fields("field: float64[1D]")
    kernel = reglet.pystencils.compile(ps.Assignment(field.center, sp.Symbol("value")))
    array = np.zeros(3)
    kernel(field=array, value=np.float32(2))
    with pytest.raises(TypeError, match="'value'"):
        kernel(field=array, value=np.complex64(3 + 1j))
    assert array.tolist() == [2, 2, 2]
