"""GTScript's native functions."""

import functools
from collections.abc import Callable

import numpy as np

from .._rir import F64, Value, Writer

_SAME_MEANING = {
    "sin": "sin",
    "cos": "cos",
    "tan": "tan",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "sinh": "sinh",
    "cosh": "cosh",
    "tanh": "tanh",
    "arcsinh": "asinh",
    "arccosh": "acosh",
    "arctanh": "atanh",
    "sqrt": "sqrt",
    "exp": "exp",
    "log": "log",
    "log10": "log10",
    "cbrt": "cbrt",
    "round_away_from_zero": "round_away",
}
#: GT4Py takes these from Python's `math`, which works in double precision.
_IN_DOUBLE_PRECISION = {"gamma", "erf", "erfc"}
_ROUNDING = {"floor", "ceil", "trunc", "round"}
_WHOLE_EXPONENTS = range(1, 7)
_CHEAP_EXPONENTS = {halves / 2 for halves in range(-12, 13) if halves}
#: For each size of float, a factor whose powers from 1.5 to 6 are normal and span the subnormals.
_SCALES = {4: 2.0**-16, 8: 2.0**-64}


def call(out: Writer, name: str, args: list[Value], *, propagate_nan: bool) -> Value | None:
    """Write a call of the native function, or give `None` if there is none of that name."""
    if name in _SAME_MEANING:
        return out.op(_SAME_MEANING[name], *args)
    if name in _IN_DOUBLE_PRECISION:
        return out.cast(out.op(name, out.cast(args[0], F64)), args[0].dtype)
    if name in _ROUNDING:
        return out.op(name, *args) if args[0].is_float else args[0]
    if name in ("min", "max"):
        return _extreme(out, name, *args, propagate_nan=propagate_nan)
    if name in ("int32", "int64", "float32", "float64"):
        return out.cast(args[0], np.dtype(name))
    composed = _COMPOSED.get(name)
    return composed(out, *args) if composed else None


def _absolute(out: Writer, x: Value) -> Value:
    return x if x.is_bool else out.op("abs", x)


def _extreme(out: Writer, name: str, a: Value, b: Value, *, propagate_nan: bool) -> Value:
    if a.is_bool:
        return out.op("and" if name == "min" else "or", a, b)
    a, b = out.unify(a, b)
    chosen = out.op(name, a, b)
    # Like Python's and C++'s, the operation hands on a NaN in its first operand only.
    return out.select(out.is_nan(b), b, chosen) if propagate_nan and b.is_float else chosen


def _modulo(out: Writer, a: Value, b: Value) -> Value:
    """The remainder with the sign of the divisor."""
    a, b = out.unify(a, b)
    zero = out.constant(0, a.dtype)
    rest = out.op("rem", a, b)
    negative_divisor = out.compare("lt", b, zero)
    opposite = out.compare("ne", out.compare("lt", rest, zero), negative_divisor)
    adjusted = out.select(opposite, out.op("add", rest, b), rest)
    exact = out.select(negative_divisor, out.constant(-0.0, a.dtype), zero) if a.is_float else zero
    return out.select(out.compare("eq", rest, zero), exact, adjusted)


def _power(out: Writer, base: Value, exponent: Value) -> Value:
    dtype = np.result_type(base.dtype, exponent.dtype, np.int8)
    base, exponent = out.cast(base, dtype), out.cast(exponent, dtype)
    if exponent.constant in (_CHEAP_EXPONENTS if base.is_float else _WHOLE_EXPONENTS):
        return _cheap_power(out, base, exponent.constant)
    return out.op("pow", base, exponent) if base.is_float else _integer_power(out, base, exponent)


def _cheap_power(out: Writer, base: Value, exponent: float) -> Value:
    """By multiplications, a square root for a half, and a division if it is negative."""
    one = out.constant(1, base.dtype)
    if exponent < -1:
        # The divisor could overflow where the result is subnormal. A power of two changes no bit.
        scale, is_large = _SCALES[base.dtype.itemsize], out.compare("gt", out.op("abs", base), one)
        base = out.op("mul", base, out.select(is_large, out.constant(scale, base.dtype), one))
        one = out.select(is_large, out.constant(scale**-exponent, base.dtype), one)
    whole, half = divmod(abs(exponent), 1)
    if half:
        # Adding zero turns -0 into 0, whose sign such a power has.
        base = out.op("add", base, out.constant(0, base.dtype))
    factors = [base] * int(whole) + ([out.op("sqrt", base)] if half else [])
    product = functools.reduce(functools.partial(out.op, "mul"), factors)
    return product if exponent > 0 else out.op("div", one, product)


def _integer_power(out: Writer, base: Value, exponent: Value) -> Value:
    """By repeated squaring. A negative exponent gives the fraction truncated toward zero."""
    zero, one, two = (out.constant(n, base.dtype) for n in range(3))
    product, square, rest = (out.variable("power", start) for start in (one, base, exponent))
    with out.loop():
        out.break_unless(out.compare("ne", out.load(rest), zero))
        factor, count = out.load(square), out.load(rest)
        with out.when(out.compare("ne", out.op("rem", count, two), zero)):
            out.store(product, out.op("mul", out.load(product), factor))
        out.store(square, out.op("mul", factor, factor))
        out.store(rest, out.op("div", count, two))
    not_unit = out.compare("ne", out.op("abs", base), one)
    vanishes = out.op("and", out.compare("lt", exponent, zero), not_unit)
    return out.select(vanishes, zero, out.load(product))


def _is_nan(out: Writer, x: Value) -> Value:
    return out.is_nan(x if x.is_float else out.cast(x, F64))


def _is_infinite(out: Writer, x: Value) -> Value:
    x = x if x.is_float else out.cast(x, F64)
    return out.compare("eq", out.op("abs", x), out.constant(np.inf, x.dtype))


def _is_finite(out: Writer, x: Value) -> Value:
    x = x if x.is_float else out.cast(x, F64)
    return out.compare("lt", out.op("abs", x), out.constant(np.inf, x.dtype))


_COMPOSED: dict[str, Callable[..., Value]] = {
    "abs": _absolute,
    "mod": _modulo,
    "pow": _power,
    "isnan": _is_nan,
    "isinf": _is_infinite,
    "isfinite": _is_finite,
}
