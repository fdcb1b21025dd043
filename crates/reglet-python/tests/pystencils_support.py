"""Runs a kernel through Reglet and through pystencils, on the same data."""

import copy
import ctypes

import numpy as np
import pystencils as ps
from pystencils.codegen.properties import FieldBasePtr, FieldShape, FieldStride
from pystencils.include import get_pystencils_include_path

import reglet.pystencils
from reglet import _cache, _toolchain

PRELUDE = """
#include <cstdint>
#include <limits>
#include <math.h>
#define RESTRICT
extern "C"
"""


def reference(assignments, **options):
    """The code that pystencils writes. Its own JIT would take a second for the bindings alone."""
    kernel = ps.create_kernel(assignments, **options)
    source, flags = PRELUDE + kernel.get_c_code(), ["-x", "c++", "-std=c++11"]
    if "runtime::random" in source:
        source = '#include "pystencils_runtime/random.hpp"' + source
        flags += ["-std=c++17", f"-I{get_pystencils_include_path()}"]
    job = _toolchain.Job(source, tuple(flags), libraries=("-lm",))
    library = _cache.shared_library(job, _toolchain.find_compiler())
    function = ctypes.CDLL(str(library))[kernel.name]
    return lambda **arguments: function(*(_argument(p, arguments) for p in kernel.parameters))


def _argument(parameter, arguments):
    def array(field):
        return getattr(field, "view_ndarray", np.asarray)(arguments[field.name])

    match next(iter(parameter.properties), None):
        case FieldBasePtr(field):
            value = array(field)
        case FieldShape(field, axis):
            value = array(field).shape[axis]
        case FieldStride(field, axis):
            value = array(field).strides[axis] // array(field).itemsize
        case _:
            value = arguments[parameter.name]
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return np.ctypeslib.as_ctypes_type(parameter.dtype.numpy_dtype)(value)


def noise(*shape, dtype=np.float64, order="C", low=-1, high=1, seed=0):
    values = np.random.default_rng([seed, *shape]).uniform(low, high, shape)
    return values.astype(dtype, order=order)


def compare(assignments, *calls, rtol=1e-14, **options):
    """Assert that both leave the same values, for each dictionary of arguments."""
    ours, theirs = (
        reglet.pystencils.compile(assignments, **options),
        reference(assignments, **options),
    )
    changed = False
    for arguments in calls:
        got, expected = copy.deepcopy(arguments), copy.deepcopy(arguments)
        ours(**got)
        theirs(**expected)
        for name, value in expected.items():
            if np.asarray(value).dtype.kind == "f":
                np.testing.assert_allclose(got[name], value, rtol, atol=rtol, err_msg=name)
            else:
                np.testing.assert_array_equal(got[name], value, err_msg=name)
            changed |= not np.array_equal(value, arguments[name])
    assert changed
    return ours
