"""GTScript's native functions, at ordinary values and at their edges."""

import math

import numpy as np
import pytest
from gt4py.cartesian import gtscript as gt
from gt4py.cartesian.gtscript import (
    IJK,
    PARALLEL,
    Field,
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atanh,
    cbrt,
    ceil,
    computation,
    cos,
    cosh,
    erf,
    erfc,
    exp,
    float32,
    floor,
    gamma,
    interval,
    isfinite,
    isinf,
    isnan,
    log,
    log10,
    mod,
    round,
    round_away_from_zero,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
    trunc,
)

from gt4py_support import F64, I64, build, compare

EDGES = [0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 3.0, 0.49999999999999994, 1e300, np.inf, -np.inf, np.nan]


def pairs(values, dtype):
    a, b = np.meshgrid(values, values)
    return (np.asfortranarray(x[:, :, np.newaxis], dtype) for x in (a, b))


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 2e-15), (np.float32, 1e-6)])
def test_transcendental_functions(dtype, rtol):
    def everything(a: gt.Field[dtype], out: Field[IJK, (dtype, (21,))]):
        with computation(PARALLEL), interval(...):
            out[0, 0, 0][0] = sin(a)
            out[0, 0, 0][1] = cos(a)
            out[0, 0, 0][2] = tan(a)
            out[0, 0, 0][3] = asin(a)
            out[0, 0, 0][4] = acos(a)
            out[0, 0, 0][5] = atan(a)
            out[0, 0, 0][6] = sinh(a)
            out[0, 0, 0][7] = cosh(a)
            out[0, 0, 0][8] = tanh(a)
            out[0, 0, 0][9] = asinh(a)
            out[0, 0, 0][10] = acosh(a + 1)
            out[0, 0, 0][11] = atanh(a)
            out[0, 0, 0][12] = sqrt(a)
            out[0, 0, 0][13] = exp(a)
            out[0, 0, 0][14] = log(a)
            out[0, 0, 0][15] = log10(a)
            out[0, 0, 0][16] = cbrt(a)
            out[0, 0, 0][17] = gamma(a)
            out[0, 0, 0][18] = erf(a)
            out[0, 0, 0][19] = erfc(a)
            out[0, 0, 0][20] = a**a + a**2 + a**3 + a ** (-2) + 2**a

    compare(everything, ranges={"a": (0.05, 0.95)}, rtol=rtol)


def test_exact_functions_at_their_edges():
    def exact(a: F64, b: F64, out: Field[IJK, (np.float64, (13,))]):
        with computation(PARALLEL), interval(...):
            out[0, 0, 0][0] = min(a, b)
            out[0, 0, 0][1] = max(a, b)
            out[0, 0, 0][2] = max(0.0, a)
            out[0, 0, 0][3] = mod(a, b)
            out[0, 0, 0][4] = abs(a)
            out[0, 0, 0][5] = floor(a)
            out[0, 0, 0][6] = ceil(a)
            out[0, 0, 0][7] = trunc(a)
            out[0, 0, 0][8] = round(a)
            out[0, 0, 0][9] = round_away_from_zero(a)
            out[0, 0, 0][10] = isnan(a)
            out[0, 0, 0][11] = isinf(a)
            out[0, 0, 0][12] = isfinite(a)

    a, b = pairs(EDGES, np.float64)
    out = np.zeros((*a.shape, 13), order="F")
    build(exact, propagate_nan=True)(a, b, out)
    with np.errstate(all="ignore"):
        away = np.where(np.abs(a - np.trunc(a)) >= 0.5, np.trunc(a) + np.sign(a), np.trunc(a))
        expected = [np.minimum(a, b), np.maximum(a, b), np.maximum(0, a), a % b, np.abs(a)]
        expected += [np.floor(a), np.ceil(a), np.trunc(a), np.round(a), away]
        expected += [np.isnan(a), np.isinf(a), np.isfinite(a)]
    np.testing.assert_array_equal(out, np.stack(expected, axis=-1))


def test_small_whole_and_half_powers_need_no_pow():
    def powers(a: F64, out: Field[IJK, (np.float64, (6,))]):
        with computation(PARALLEL), interval(...):
            out[0, 0, 0][0] = a**0.5
            out[0, 0, 0][1] = a**-0.5
            out[0, 0, 0][2] = a**2.5
            out[0, 0, 0][3] = a**6
            out[0, 0, 0][4] = a**-1
            out[0, 0, 0][5] = a**-3.0

    a = np.array([edge for edge in EDGES if edge != -np.inf]).reshape(-1, 1, 1)
    out, stencil = np.zeros((*a.shape, 6), order="F"), build(powers)
    stencil(a, out)
    with np.errstate(all="ignore"):
        expected = a[..., np.newaxis] ** [0.5, -0.5, 2.5, 6, -1, -3]
    np.testing.assert_allclose(out, expected, rtol=5e-16)
    assert "pow " not in stencil.rir


def test_by_default_a_nan_passes_through_min_as_in_python():
    def least(a: F64, b: F64):
        with computation(PARALLEL), interval(...):
            a = min(a, b)

    a, b = pairs([1.0, 2.0, np.nan], np.float64)
    expected = list(map(min, a.flat, b.flat))
    build(least)(a, b)
    np.testing.assert_array_equal(list(a.flat), expected)


def test_integer_remainder_and_power_at_their_edges():
    def whole(a: I64, b: I64, rest: I64, power: I64):
        with computation(PARALLEL), interval(...):
            rest = a % b
            power = a**b

    a, b = pairs([0, 1, -1, 2, -3, 7, 63, np.iinfo(np.int64).min], np.int64)
    rest, power = np.zeros_like(a), np.zeros_like(a)
    build(whole)(a, b, rest, power)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(rest, a % b)
    fraction = np.where(np.abs(a) == 1, a ** (b % 2), 0)
    np.testing.assert_array_equal(power, np.where(b < 0, fraction, a ** np.maximum(b, 0)))


def test_a_single_precision_error_function_is_correctly_rounded():
    def error(a: Field[np.float32]):
        with computation(PARALLEL), interval(...):
            a = erfc(a)

    values = np.linspace(-1, 3, 33, dtype=np.float32)
    a = values.reshape(-1, 1, 1).copy()
    build(error)(a)
    np.testing.assert_array_equal(a.ravel(), np.float32([math.erfc(x) for x in values]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_negative_power_reaches_the_subnormal_numbers(dtype):
    def powers(a: Field[dtype], square: Field[dtype], sixth: Field[dtype], half: Field[dtype]):
        with computation(PARALLEL), interval(...):
            square = a ** float32(-2.0)
            sixth = a ** float32(-6.0)
            half = a ** float32(-1.5)

    info = np.finfo(dtype)
    a = np.exp2(np.linspace(-9, info.maxexp - 1, 999)).astype(dtype).reshape(-1, 1, 1)
    results = [np.ones_like(a) for _ in range(3)]
    build(powers)(a, *results)
    for result, exponent in zip(results, (-2, -6, -1.5), strict=True):
        expected = (a.astype(np.longdouble) ** exponent).astype(dtype)
        assert ((expected > 0) & (expected < info.smallest_normal)).any()
        np.testing.assert_allclose(result, expected, 4 * info.eps, info.smallest_subnormal)
