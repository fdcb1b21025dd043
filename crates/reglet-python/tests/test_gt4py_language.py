"""Each part of GTScript, against GT4Py's own backends or a result worked out with NumPy."""

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    BACKWARD,
    FORWARD,
    IJ,
    IJK,
    PARALLEL,
    Field,
    GlobalTable,
    I,
    J,
    K,
    computation,
    horizontal,
    interval,
    region,
)

from gt4py_support import F64, I32, I64, Flag, Surface, build, compare, run

pytestmark = pytest.mark.filterwarnings("error::reglet.UnsetTemporaryWarning")


def test_halo_extents_grow_along_a_chain_of_temporaries():
    def smooth(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            across = a[1, 0, 0] - 2.0 * a + a[-1, 0, 0]
            along = across[0, 1, 0] * across[0, -2, 0]
            out = along[1, 1, 0] - along[-1, 0, 0] + a[0, 0, 1]

    compare(smooth, orders="FC")


def test_sweeps_and_intervals_from_either_end():
    def solve(a: F64, b: F64, out: F64):
        with computation(FORWARD):
            with interval(0, 1):
                partial = a
            with interval(1, None):
                partial = a - 0.5 * b * partial[0, 0, -1]
        with computation(BACKWARD):
            with interval(-1, None):
                out = partial
            with interval(1, -1):
                out = partial + b * out[0, 0, 1]

    compare(solve, orders="FC")


def test_conditions_on_fields_and_scalars():
    def branch(a: F64, wet: Flag, out: F64, *, limit: float, flip: bool):
        with computation(PARALLEL), interval(...):
            if a > limit and not wet:
                a = -a
                t = a
            elif wet or a < -limit:
                t = 2.0 if flip else a
            else:
                t = 0.0
            if flip:
                out = -t
            else:
                out = t
            wet = out >= 0.0

    for flip in (False, True):
        compare(branch, scalars={"limit": 0.3, "flip": flip})


def test_a_masked_block_may_read_its_own_results_at_a_neighbour():
    def spread(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            t = a
            u = 0.0
            if a > 0.0:
                t = 3.0 * a
                u = t[1, 0, 0]
            else:
                u = t[0, -1, 0]
            out = u

    compare(spread)


def test_while_finishes_its_body_and_nests():
    def count(a: F64, steps: I32):
        with computation(PARALLEL), interval(...):
            x = abs(a) + 0.05
            while x < 1.0:
                x = 2.0 * x
                inner = 0
                while inner < 2:
                    inner += 1
                    steps += inner

    compare(count, reference="debug")


def test_a_region_needs_no_halo_for_reads_toward_the_inside():
    def edges(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            out = a
            with horizontal(region[I[0], :]):
                out = a[1, 0, 0]
            with horizontal(region[I[-1], J[0] + 1 :], region[:, J[-1]]):
                out = out - 1.0

    stencil = compare(edges, domains=[(2, 2, 1), (19, 3, 2)])
    with pytest.raises(ValueError, match="'a' is too small"):
        stencil(np.zeros((1, 1, 1)), np.zeros((1, 1, 1)))


def test_a_region_outside_the_domain_leaves_its_field_unused():
    def corner(out: F64, unused: F64):
        with computation(PARALLEL), interval(...):
            out = 1.0
            with horizontal(region[I[0] - 1, :]):
                out = unused

    out = np.zeros((2, 2, 2), order="F")
    build(corner)(out, None)
    assert (out == 1).all()


def test_variable_and_absolute_levels_and_the_level_as_a_value():
    def levels(a: F64, hop: I32, top: Field[IJ, np.int64], out: F64, *, which: int):
        with computation(PARALLEL), interval(...):
            t = 2.0 * a
        with computation(PARALLEL), interval(1, -1):
            out = t[0, 0, hop] + a[0, 0, -hop] * a.at(K=top) + t.at(K=which) - a.at(K=0) + K

    compare(levels, reference="debug", scalars={"which": 2}, ranges={"hop": (-1, 1), "top": (0, 3)})


def test_writes_at_a_vertical_offset():
    def pass_on(a: F64, b: F64):
        with computation(BACKWARD), interval(1, -1):
            if a > 0.0:
                a[0, 0, -1] = 0.5 * a
                b[0, 0, 1] = a + b

    compare(pass_on)


@pytest.mark.parametrize("level", [0, 2, 3])
def test_intervals_at_run_time(level):
    def ramp(a: F64, top: Field[IJ, np.int32], out: F64, *, level: int):
        with computation(PARALLEL), interval(0, level):
            out = a[0, 0, 1]
        with computation(FORWARD), interval(top, None):
            out = out[0, 0, -1] + a

    compare(ramp, reference="debug", scalars={"level": level}, ranges={"top": (1, 4)})


def test_a_temporary_as_the_bound_of_an_interval():
    def fill(a: F64, out: F64):
        with computation(FORWARD), interval(0, 1):
            depth: Field[IJ, np.float64] = 2.0 + a
        with computation(PARALLEL), interval(0, depth):
            out = a

    compare(fill, reference="debug")


def test_an_interval_keeps_the_bound_that_it_started_with():
    def shrink(top: Field[IJ, np.int64], out: F64):
        with computation(FORWARD), interval(0, top):
            top = top - 1
            out = 1.0

    top, out = np.array([[3]]), np.zeros((1, 1, 4))
    build(shrink)(top, out)
    assert (top.item(), out.ravel().tolist()) == (0, [1, 1, 1, 0])


def test_fewer_dimensions_and_typed_temporaries():
    def columns(a: F64, row: Field[I, np.float64], weight: Field[K, np.float32], total: Surface):
        with computation(FORWARD), interval(0, 1):
            best: Field[IJ, np.float64] = a
        with computation(FORWARD), interval(...):
            rough: np.float32 = a * row[1]
            best = max(best, rough * weight[1])
            total = total + best

    compare(columns, reference="debug", orders="FC")


def test_data_dimensions_and_tables():
    def rotate(
        matrix: Field[IJK, (np.float64, (2, 3))],
        vector: Field[IJK, (np.float64, (3,))],
        table: GlobalTable[(np.float64, (3, 2))],
        slot: I64,
        out: Field[IJK, (np.float64, (2,))],
        *,
        which: int,
    ):
        sums: Field[IJK, (np.float64, (2,))] = 0.0
        with computation(PARALLEL), interval(...):
            sums = matrix @ vector
            sums[0, 0, 0][which] = sums[0, 0, 0][1] * table.A[slot, which]
            out[0, 0, 0][0] = sums[0, 0, 0][0] + vector[1, 0, 0][slot]
            out[0, 0, 0][1] = sums[0, 0, 0][1]

    compare(rotate, reference="debug", scalars={"which": 1}, ranges={"slot": (0, 2)}, orders="FC")


def test_all_element_types_and_their_conversions():
    def convert(
        flag: Flag,
        tiny: Field[np.int8],
        short: Field[np.int16],
        word: I32,
        long: I64,
        single: Field[np.float32],
        double: F64,
        *,
        small: np.int8,
        narrow: np.float32,
    ):
        with computation(PARALLEL), interval(...):
            long = long * 1000000000000 + word + flag
            tiny = tiny * small * small
            short = short - tiny
            word = double * 100.0
            double = single * narrow + short / tiny + long
            single = double
            flag = word

    scalars = {"small": np.int8(-7), "narrow": np.float32(0.1)}
    compare(convert, scalars=scalars, ranges={"tiny": (1, 9)})


def test_literals_follow_the_precision_options():
    def scale(a: Field[np.float32], out: Field[np.float32]):
        with computation(PARALLEL), interval(...):
            out = 0.1 * a + 1.0e-30 - 3

    assert "f64" not in compare(scale, literal_float_precision=32, literal_int_precision=32).rir


def test_functions_externals_and_awkward_names():
    @gtscript.function
    def halves(double):
        return 0.5 * double, 0.5 * double[1, 0, 0]

    def restrict(static: F64, größe: F64, *, time: float):
        """Holds a "quote" and */"""
        from __externals__ import FACTOR

        with computation(PARALLEL), interval(...):
            void, mask_1 = halves(static)
            größe = FACTOR * void - mask_1 * time

    compare(restrict, externals={"FACTOR": 3}, scalars={"time": 2.0})


def test_a_stencil_without_effect_runs():
    def idle(a: F64):
        with computation(PARALLEL), interval(...):
            t = 0.0

    assert run(build(idle), {"a": np.ones((2, 2, 2))}, None, None)["a"].sum() == 8
