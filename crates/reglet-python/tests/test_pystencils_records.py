"""Sparse kernels and arrays of records. pystencils misreads most, so NumPy is the judge."""

import numpy as np
import pystencils as ps
import pytest
import sympy as sp
from pystencils.sympyextensions.reduction import AddReductionAssignment

import reglet.pystencils
from pystencils_support import compare, noise

MEMBERS = [("step", "i1"), ("x", "i4"), ("y", "i4"), ("value", "f8"), ("open", "?"), ("seen", "f4")]
ALIGNED = np.dtype(MEMBERS, align=True)
LAYOUTS = {
    "aligned": ALIGNED,
    "packed": np.dtype(MEMBERS),
    "gapped": np.dtype([("tag", "i8"), *MEMBERS], align=True)[list(ALIGNED.names)],
    "explicit offsets": np.dtype(
        {
            "names": ALIGNED.names,
            "formats": [kind for _, kind in MEMBERS],
            "offsets": [40, 33, 1, 21, 0, 11],
            "itemsize": 43,
        }
    ),
    "nested and sub-array extras": np.dtype(
        [("wall", [("id", "u2"), ("normal", "f4", 3)]), *MEMBERS[::-1], ("history", "f8", (2, 2))]
    ),
}


def index_field(dtype):
    return ps.Field.create_generic("cells", 1, dtype, field_type=ps.FieldType.INDEXED)


def boundary():
    u, cells = ps.fields("u: float64[2D]"), index_field(ALIGNED)
    step, inner = ps.TypedSymbol("step", "int32"), sp.Symbol("inner")
    is_open = ps.TypedSymbol("is_open", "bool")
    update = [
        ps.Assignment(step, ps.tcast(cells[0]("step"), "int32")),
        ps.Assignment(is_open, cells[0]("open")),
        ps.Assignment(inner, u[0, step]),
        ps.Assignment(u.center, sp.Piecewise((inner, is_open), (cells[0]("value"), True))),
        ps.Assignment(cells[0]("seen"), ps.tcast(inner, "float32")),
    ]
    return update, {"index_field": cells, "index_dtype": "int32", "skip_independence_check": True}


@pytest.fixture(scope="module")
def kernel():
    update, options = boundary()
    return reglet.pystencils.compile(update, **options)


def make_cells(dtype):
    cells = np.full(4 * dtype.itemsize, 0xAB, np.uint8).view(dtype)
    cells["x"], cells["y"], cells["step"] = [0, 1, 2, 2], [0, 3, 0, 3], [1, -1, 1, -1]
    cells["value"], cells["open"] = [1, 2, 3, 4], [True, False, False, True]
    return cells


def test_aligned_records_as_in_pystencils():
    update, options = boundary()
    compare(update, {"u": noise(3, 4), "cells": make_cells(ALIGNED)}, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("part", [slice(None), slice(None, None, -2), slice(0)], ids=str)
def test_the_offsets_are_those_of_the_array(kernel, layout, part):
    u, cells = noise(3, 4), make_cells(LAYOUTS[layout])
    expected_u, expected_cells = noise(3, 4), make_cells(LAYOUTS[layout])
    chosen = expected_cells[part]
    chosen["seen"] = inner = u[chosen["x"], chosen["y"] + chosen["step"]]
    expected_u[chosen["x"], chosen["y"]] = np.where(chosen["open"], inner, chosen["value"])
    kernel(u=u, cells=cells[part])
    np.testing.assert_array_equal(u, expected_u)
    # The gaps and the other members keep their bytes.
    np.testing.assert_array_equal(cells.base, expected_cells.base)


def retyped(**kinds):
    members = [(name, kinds.get(name, kind)) for name, kind in MEMBERS]
    return np.zeros(2, [(name, kind) for name, kind in members if kind])


@pytest.mark.parametrize(
    ("cells", "error", "words"),
    [
        (retyped(value=None), TypeError, "'cells' has no member 'value'"),
        (retyped(x="i8"), TypeError, "member 'x' of 'cells' is 'int64'"),
        (retyped(value=">f8"), TypeError, "member 'value' of 'cells' has the wrong byte order"),
        (np.zeros(2), TypeError, "'cells' must be an array of records"),
        (np.broadcast_to(retyped()[:1], 2), ValueError, "'cells' is read-only"),
    ],
)
def test_wrong_records_are_named(kernel, cells, error, words):
    with pytest.raises(error, match=words):
        kernel(u=noise(3, 4), cells=cells)


@pytest.mark.parametrize(("member", "value"), [("x", 3), ("y", -1), ("step", 1), ("x", 2**31 - 1)])
def test_an_entry_outside_the_field_is_found_before_anything_is_written(kernel, member, value):
    u, cells = noise(3, 4), make_cells(ALIGNED)
    cells[member][3] = value
    before = cells.tobytes()
    with pytest.raises(IndexError, match=r"entry 3 of 'cells'.* outside 'u'"):
        kernel(u=u, cells=cells)
    np.testing.assert_array_equal(u, noise(3, 4))
    assert cells.tobytes() == before


@pytest.mark.parametrize("layout", ["aligned", "explicit offsets"])
def test_a_list_that_has_passed_is_checked_again_after_any_change(layout):
    u, cells = ps.fields("u: float64[2D]"), index_field(ALIGNED)
    step = ps.TypedSymbol("step", "int32")
    update = [
        ps.Assignment(step, ps.tcast(cells[0]("step"), "int32")),
        ps.Assignment(u.center, u[0, step]),
    ]
    kernel = reglet.pystencils.compile(update, **boundary()[1])
    assert "is_checked" in kernel.rir
    values, entries = noise(3, 4), make_cells(LAYOUTS[layout])
    for _ in range(4):
        kernel(u=values, cells=entries)
    assert values[0, 0] == values[0, 1]
    for _ in range(4):
        with pytest.raises(IndexError, match="entry 2"):
            kernel(u=values[:2], cells=entries)
    entries["x"][1] = 3
    with pytest.raises(IndexError, match="entry 1"):
        kernel(u=values, cells=entries)


@pytest.mark.parametrize("source", ["scalar", "array"])
def test_an_index_from_outside_the_list_is_checked_in_every_call(source):
    u, hops = ps.fields("u: float64[2D]"), ps.fields("hops: int32[2D]")
    hop, step = (ps.TypedSymbol(name, "int32") for name in ("hop", "step"))
    table = ps.TypedSymbol("table", ps.types.PsArrayType(ps.create_type("float64"), 2))
    update = [
        ps.Assignment(table, sp.Tuple(2, 3)),
        ps.Assignment(step, hop if source == "scalar" else hops.center),
        ps.Assignment(u.center, sp.IndexedBase(table, shape=(2,))[step]),
    ]
    kernel = reglet.pystencils.compile(update, **boundary()[1])
    arrays = {"u": noise(3, 4), "cells": make_cells(ALIGNED)}
    for _ in range(4):
        kernel(**arrays, hop=1, hops=np.full((3, 4), 1, np.int32))
    with pytest.raises(IndexError, match="a table"):
        kernel(**arrays, hop=2, hops=np.full((3, 4), 2, np.int32))


def test_without_the_check_such_an_entry_is_passed_over():
    update, options = boundary()
    whole, cells = np.ones((4, 4)), make_cells(ALIGNED)
    cells["x"][1] = 3
    reglet.pystencils.compile(update, check_indices=False, **options)(u=whole[:3], cells=cells)
    assert (whole[3] == 1).all()
    assert whole[2, 0] == 3


def test_nested_members_and_sub_arrays_and_a_sparse_reduction():
    real = ps.create_type("float64")
    weights = ps.TypedSymbol("weights", ps.types.PsArrayType(real, 3))
    members = [("x", ps.create_type("int64")), ("wall.normal[1]", real), ("w", weights.dtype)]
    u, cells = ps.fields("u: float64[1D]"), index_field(ps.types.PsStructType(members))
    weight = sp.IndexedBase(weights, shape=(3,))[cells[0]("x")]
    update = [
        ps.Assignment(weights, cells[0]("w")),
        AddReductionAssignment(
            ps.TypedSymbol("total", real), u[0] * weight * cells[0]("wall.normal[1]")
        ),
    ]
    array = np.zeros(
        2, [("wall", [("id", "u1"), ("normal", "f8", 2)]), ("w", "f8", 3), ("x", "i8")]
    )
    array["x"], array["w"], array["wall"]["normal"] = [2, 0], [[1, 2, 3], [4, 5, 6]], [0, 10]
    total = np.zeros(1)
    kernel = reglet.pystencils.compile(update, index_field=cells)
    kernel(u=np.array([1.0, 0.0, 100.0]), cells=array, total=total)
    assert total[0] == 100 * 3 * 10 + 1 * 4 * 10


def test_a_dense_field_of_packed_records():
    declared = np.dtype([("kind", "u1"), ("mass", "f8")], align=True)
    grid, out = ps.Field.create_generic("grid", 2, declared), ps.fields("out: float64[2D]")
    kernel = reglet.pystencils.compile(ps.Assignment(out.center, grid[1, -1]("mass")))
    records = np.zeros((5, 4), declared.descr[::2]).T
    records["mass"], result = noise(4, 5), np.zeros((4, 5))
    kernel(grid=records, out=result)
    np.testing.assert_array_equal(result[1:-1, 1:-1], records["mass"][2:, :-2])
