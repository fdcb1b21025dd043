"""Where pystencils' flags and settings decide the result."""

import ctypes

import numpy as np
import pystencils as ps
import pytest
import sympy as sp

import reglet.pystencils

x, y = ps.fields("x, y: float64[1D]")
low, high = sp.symbols("low, high")


@pytest.mark.parametrize(
    ("cases", "for_nan"),
    [
        (lambda v: [(low, v < low), (high, v > high)], 2),
        (lambda v: [(2.0, sp.Le(2.0, v)), (0.5, sp.Ge(0.5, v))], 0.5),
        (lambda v: [(low, v < low)], np.nan),
        (lambda v: [(low, v < low), (3 * high, v > high)], np.nan),
    ],
)
def test_only_a_clamp_on_both_sides_drops_a_nan(cases, for_nan):
    update = ps.Assignment(y.center, sp.Piecewise(*cases(x.center), (x.center, True)))
    values, result = np.tile([0.1, 1.5, np.nan], 11), np.zeros(33)
    reglet.pystencils.compile(update)(x=values, y=result, low=0.5, high=2.0)
    np.testing.assert_array_equal(result, np.tile([0.5, 1.5, for_nan], 11))


def test_a_long_single_precision_sum_keeps_its_small_terms():
    total, values = ps.TypedSymbol("total", "float32"), ps.fields("values: float32[1D]")
    link = np.dtype([("x", "i8")], align=True)
    cells = ps.Field.create_generic("cells", 1, link, field_type=ps.FieldType.INDEXED)
    update = ps.AddReductionAssignment(total, values.center)
    arguments = {"values": np.full(10**6, 0.1, np.float32), "cells": np.zeros(10**6, link)}
    for options in ({}, {"index_field": cells}):
        result = np.zeros(1, np.float32)
        reglet.pystencils.compile(update, **options)(total=result, **arguments)
        assert result[0] == pytest.approx(10**5, rel=1e-5)


@pytest.mark.parametrize(("enable", "has_threads"), [(None, True), (True, True), (False, False)])
def test_the_config_may_turn_threads_off(enable, has_threads):
    config = ps.CreateKernelConfig()
    config.cpu.openmp.enable = enable
    kernel = reglet.pystencils.compile(ps.Assignment(y.center, x.center), config)
    assert ("omp parallel" in kernel.code) == has_threads


def test_the_config_may_set_the_number_of_threads_for_its_own_calls(monkeypatch):
    config = ps.CreateKernelConfig()
    config.cpu.openmp.num_threads = 5
    kernel = reglet.pystencils.compile(ps.Assignment(y.center, x.center), config)
    openmp, seen = ctypes.CDLL("libgomp.so.1"), []
    usual = openmp.omp_get_max_threads()
    monkeypatch.setattr(kernel, "_run", lambda _: seen.append(openmp.omp_get_max_threads()))
    kernel()
    assert (seen, openmp.omp_get_max_threads()) == ([5], usual)
