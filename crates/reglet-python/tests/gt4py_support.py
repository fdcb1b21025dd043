"""Runs a stencil through Reglet and through one of GT4Py's backends, on the same data."""

import warnings
import zlib

import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.definitions import AccessKind
from gt4py.cartesian.gtc.passes import DefaultPipeline

import reglet.gt4py  # noqa: F401

F64 = gtscript.Field[np.float64]
F32 = gtscript.Field[np.float32]
I64 = gtscript.Field[np.int64]
I32 = gtscript.Field[np.int32]
Flag = gtscript.Field[np.bool_]
Surface = gtscript.Field[gtscript.IJ, np.float64]


def build(definition, backend="reglet", **options):
    if backend == "numpy":
        # GT4Py's own optimisations are not part of the meaning.
        options["oir_pipeline"] = DefaultPipeline(skip=DefaultPipeline.all_steps())
    return gtscript.stencil(backend=backend, definition=definition, **options)


def make_fields(stencil, domain, ranges=None, seed=0):
    """Random arrays with no more halo than the stencil needs, and their origins."""
    fields, origins = {}, {}
    for name, info in stencil.field_info.items():
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        sides = [np.maximum(info.boundary["IJK".index(axis)], 0) for axis in info.axes]
        shape = [domain["IJK".index(a)] + sum(s) for a, s in zip(info.axes, sides, strict=True)]
        shape += info.data_dims
        low, high = (ranges or {}).get(name, (-1, 1) if info.dtype.kind == "f" else (-9, 9))
        if info.dtype.kind == "f":
            values = rng.uniform(low, high, shape)
        elif info.dtype.kind == "i":
            values = rng.integers(low, high, shape, endpoint=True)
        else:
            values = rng.random(shape) < 0.5
        fields[name] = np.asfortranarray(values.astype(info.dtype))
        origins[name] = (*(int(side[0]) for side in sides), *(0 for _ in info.data_dims))
    return fields, origins


def run(stencil, fields, origins, domain, scalars=None, order="F"):
    """The fields after a call on copies of them."""
    copies = {name: np.array(array, order=order) for name, array in fields.items()}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", message="The layout of the field")
        stencil(**copies, **(scalars or {}), origin=origins, domain=domain)
    return copies


def compare(
    definition,
    *,
    reference="numpy",
    domains=((1, 1, 4), (19, 3, 7)),
    scalars=None,
    ranges=None,
    orders="F",
    rtol=0.0,
    **options,
):
    """Assert that both backends describe the stencil alike and leave the same values."""
    ours, theirs = build(definition, **options), build(definition, reference, **options)
    assert ours.field_info == theirs.field_info
    assert ours.parameter_info == theirs.parameter_info
    assert ours.domain_info == theirs.domain_info
    for domain in domains:
        fields, origins = make_fields(theirs, domain, ranges)
        expected = run(theirs, fields, origins, domain, scalars)
        for order in orders:
            got = run(ours, fields, origins, domain, scalars, order)
            for name, info in theirs.field_info.items():
                if info.dtype.kind == "f" and info.access & AccessKind.WRITE:
                    np.testing.assert_allclose(got[name], expected[name], rtol, err_msg=name)
                else:
                    np.testing.assert_array_equal(got[name], expected[name], err_msg=name)
    return ours
