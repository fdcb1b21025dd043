"""The backend `reglet:cuda`, through its own launch code."""

import os
import re
import subprocess
import sys
import types

import numpy as np
import pytest
from gt4py.cartesian.gtscript import (
    BACKWARD,
    FORWARD,
    PARALLEL,
    computation,
    erf,
    exp,
    gamma,
    interval,
    log10,
)

import nvrtc_check
import reglet
from cuda_support import driver, on_stand_in, to_device, to_host
from gt4py_support import F32, F64, I32, Flag, build, make_fields, run
from reglet._cuda import _nvrtc, _schedule

CUDA = "reglet:cuda"
pytestmark = pytest.mark.filterwarnings("ignore:The layout of the field")


def scale(a: F64, out: F64, *, by: float):
    with computation(PARALLEL), interval(...):
        out = by * a


def slope(a: F64, out: F64):
    with computation(PARALLEL), interval(...):
        out = a[1, 0, 0] - a


def solve(a: F64, out: F64):
    with computation(FORWARD):
        with interval(0, 1):
            gain = a
        with interval(1, -1):
            gain = a / (3.0 - gain[0, 0, -1])
        with interval(-1, None):
            gain = a - gain[0, 0, -1]
    with computation(BACKWARD):
        with interval(-1, None):
            out = gain
        with interval(0, -1):
            out = a - gain * out[0, 0, 1]


def functions(a: F64, low: F32, mask: Flag, out: F64, *, on: bool, count: np.int8):
    with computation(PARALLEL), interval(...):
        mask = low > 0.0
        if mask and on:
            out = exp(a) + erf(a) + log10(2.0 + a) + gamma(2.0 + a) + count


def glow(a: F64, out: F64):
    with computation(PARALLEL), interval(...):
        light = exp(a)
        out = light[1, 0, 0] + light[-1, 0, 0] + light[0, 1, 0] + light[0, -1, 0]


def look_up(a: F64, level: I32, out: F64):
    with computation(PARALLEL), interval(...):
        out = a.at(K=level)


def compare(definition, domain=(37, 5, 6), order="F", scalars=None, **options):
    ours, theirs = build(definition, CUDA, **options), build(definition)
    fields, origins = make_fields(theirs, domain)
    expected = run(theirs, fields, origins, domain, scalars)
    given = {name: to_device(array, order) for name, array in fields.items()}
    ours(**given, **(scalars or {}), origin=origins, domain=domain)
    for name, array in given.items():
        np.testing.assert_allclose(to_host(array), expected[name], rtol=1e-14, err_msg=name)
    return ours


def test_a_dear_temporary_is_a_tile_in_shared_memory():
    source = compare(glow, domain=(70, 19, 3)).c_source
    assert source.count("__global__") == source.count("__shared__") == 1


def ones(shape=(4, 3, 2)):
    return to_device(np.ones(shape), "F")


@pytest.mark.parametrize("order", "FC")
def test_a_column_solver_runs_on_any_layout(order):
    compare(solve, order=order)


def test_it_has_the_types_and_functions_of_the_cpu():
    compare(functions, scalars={"on": True, "count": np.int8(-3)})


def test_verify_follows_the_kernel_into_its_launches():
    assert "is the same after every pass" in compare(solve, verify=True).report


def test_large_arrays_get_indices_of_64_bits(monkeypatch):
    monkeypatch.setattr(_schedule, "_SMALL_ADDRESS", 1000)
    versions = compare(slope, name="wide")._kernel.program._functions
    assert [version.wide for version, _ in versions] == [True]


def test_a_later_call_takes_new_arrays_and_scalars():
    stencil = build(scale, CUDA)
    for by in (2.0, 3.0):
        out = ones()
        stencil(ones(), out, by=by)
        assert (to_host(out) == by).all()
    with pytest.raises(TypeError, match="'by'"):
        stencil(ones(), ones(), by="3")


def test_any_object_with_the_interface_is_used_in_place():
    def bare(array, **more):
        return types.SimpleNamespace(
            __cuda_array_interface__=array.__cuda_array_interface__, **more
        )

    stencil, a, out = build(scale, CUDA), ones(), ones()
    stencil(bare(a), bare(out), by=2.0)
    stencil(bare(a, __gt_origin__=(1, 0, 0)), bare(out, __gt_origin__=(1, 0, 0)), by=5.0)
    assert to_host(out)[:, 0, 0].tolist() == [2, 5, 5, 5]


def test_in_place_calls_are_checked_as_on_the_cpu():
    stencil, a = build(scale, CUDA), ones()
    stencil(a, ones(), by=2.0)
    stencil(a, a, by=2.0)
    assert (to_host(a) == 2).all()
    shifted, place = build(slope, CUDA), {"origin": (0, 0, 0), "domain": (3, 3, 2)}
    shifted(a, ones(), **place)
    with pytest.raises(ValueError, match="overlap in memory"):
        shifted(a, a, **place)


def test_wrong_arguments_are_refused():
    stencil = build(scale, CUDA)
    with pytest.raises(TypeError, match="'a' is a ndarray, which is not on a GPU"):
        stencil(np.ones((4, 3, 2)), ones(), by=1.0)
    with pytest.raises(TypeError, match="dtype"):
        stencil(to_device(np.ones((4, 3, 2), np.float32)), ones(), by=1.0)
    frozen = stencil.freeze(origin=dict.fromkeys(["a", "out"], (0, 0, 0)), domain=(5, 3, 2))
    with pytest.raises(ValueError, match="'a' is too small"):
        frozen(a=ones(), out=ones(), by=1.0)
    with pytest.raises(ValueError, match="at most 65535 points along K, not 65536"):
        stencil(ones((1, 1, 65536)), ones((1, 1, 65536)), by=1.0)


def test_a_stray_level_is_reported_and_the_next_call_is_not_blamed():
    stencil, levels = build(look_up, CUDA), np.zeros((4, 3, 2), np.int32)
    with pytest.raises(IndexError, match="outside 'a'"):
        stencil(ones(), to_device(levels + 7, "F"), ones())
    stencil(ones(), to_device(levels, "F"), ones())


@on_stand_in
def test_a_solver_is_one_launch_without_spills_and_keeps_its_workspace():
    stencil = compare(solve)
    launches, allocations = len(driver.launches), len(driver.allocations)
    stencil(ones((4, 3, 3)), ones((4, 3, 3)))
    assert (len(driver.launches), len(driver.allocations)) == (launches + 1, allocations)
    log = nvrtc_check.log_of(stencil.c_source, ["--std=c++20"], "sm_80")
    assert re.findall(r"(\d+) bytes spill", log) == ["0", "0"]


@on_stand_in
def test_it_launches_on_the_current_stream_and_orders_those_of_the_arrays(monkeypatch):
    stencil, a, b, c = build(scale, CUDA, device_sync=False), ones(), ones(), ones()
    stream = types.SimpleNamespace(ptr=16)
    cupy = types.SimpleNamespace(cuda=types.SimpleNamespace(get_current_stream=lambda: stream))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    stencil(a, b, by=2.0)
    stream.ptr, b.stream = 32, 16
    stencil(b, c, by=3.0)
    assert driver.launches[-2:] == [16, 32]
    assert (c == 1).all()
    driver.flush(32)
    assert (c == 6).all()
    stencil(c, b, by=2.0)
    driver.flush(16)
    assert (b == 12).all()


@on_stand_in
def test_by_default_a_call_waits():
    out = ones()
    build(scale, CUDA)(ones(), out, by=2.0)
    assert (out == 2).all()


@on_stand_in
@pytest.mark.parametrize(("owner", "message"), [(1, "on GPU 1"), (None, "not in memory that CUDA")])
def test_memory_of_another_gpu_or_of_none_is_refused(monkeypatch, owner, message):
    a = ones((3, 7, 2 if owner else 3))
    monkeypatch.setitem(driver.owners, a.ctypes.data, owner)
    with pytest.raises(ValueError, match=message):
        build(scale, CUDA)(a, ones(a.shape), by=2.0)


def test_compiled_code_is_cached_under_its_architecture(monkeypatch):
    build(slope, CUDA)
    assert list(reglet.cache_directory().glob("*/sm_*.cubin"))
    monkeypatch.setattr(_nvrtc, "compile_cubin", None)
    build(slope, CUDA, rebuild=True)


def test_a_failure_of_nvrtc_shows_its_messages():
    with pytest.raises(reglet.CompilerError, match='"nothing" is undefined'):
        _nvrtc.compile_cubin("__global__ void k() { nothing(); }", ["--gpu-architecture=sm_80"])


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ("sys.modules['cuda'] = None", r"reglet\[cuda\]"),
        ("", "libcuda was not found|no NVIDIA GPU"),
    ],
)
def test_what_is_missing_is_named(before, message):
    script = f"import sys\n{before}\nfrom reglet._cuda._driver import *\ncurrent_device()"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert re.search(f"reglet.DeviceError: .*({message})", done.stderr.decode())
