"""How a stencil is called, and what happens to a wrong call."""

import enum
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import gt4py.storage
import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import BACKWARD, FORWARD, PARALLEL, computation, exp, interval

import reglet
from gt4py_support import F64, I32, build

pytestmark = pytest.mark.filterwarnings("ignore:The layout of the field")

PLACE = {"origin": (0, 0, 0), "domain": (3, 3, 3)}


def difference(a: F64, out: F64, unused: F64 = None, *, scale: float = 1.0):
    with computation(PARALLEL), interval(...):
        t = scale * a
        out = t[1, 0, 0] - t


@pytest.fixture(scope="module")
def stencil():
    built = build(difference)
    # GT4Py checks only the first call with these shapes, so from now on all checks are ours.
    built(noise(), noise(), **PLACE)
    return built


def noise(shape=(4, 3, 3), dtype=np.float64):
    return np.asfortranarray(np.random.default_rng(1).random(shape)).astype(dtype)


def read_only():
    array = noise()
    array.flags.writeable = False
    return array


def unaligned():
    return np.zeros(36 * 8 + 1, np.uint8)[1:].view(np.float64).reshape(4, 3, 3, order="F")


@pytest.mark.parametrize(
    ("out", "error", "words"),
    [
        (lambda: noise(dtype=np.float32), TypeError, "dtype of 'out' is 'float32'"),
        (lambda: noise(dtype=np.int64), TypeError, "dtype of 'out' is 'int64'"),
        (lambda: noise(dtype=">f8"), TypeError, "'out' has the wrong byte order"),
        (lambda: noise().tolist(), TypeError, "'out' is a list"),
        (read_only, ValueError, "'out' is read-only"),
        (unaligned, ValueError, "'out' are not aligned"),
        (
            lambda: np.lib.stride_tricks.as_strided(noise(), strides=(8, 8, 96)),
            ValueError,
            "elements of 'out' overlap",
        ),
    ],
)
def test_a_wrong_output_is_refused_untouched(stencil, out, error, words):
    array = out()
    before = array.copy()
    with pytest.raises(error, match=words):
        stencil(noise(), array, **PLACE)
    np.testing.assert_array_equal(array, before)


@pytest.mark.parametrize(
    ("shape", "origin"), [((3, 3, 3), 0), ((4, 3, 2), 0), ((4, 3, 3), -1), ((4, 9), 0)]
)
def test_a_frozen_stencil_still_checks_shapes(stencil, shape, origin):
    origins = {"a": (origin, 0, 0), "out": (0, 0, 0), "unused": (0, 0, 0)}
    frozen = stencil.freeze(origin=origins, domain=(3, 3, 3))
    with pytest.raises(ValueError, match=r"'a' (is too small|has the shape)"):
        frozen(a=noise(shape), out=noise(), unused=None, scale=1.0)


def test_a_wrong_scalar_is_refused(stencil):
    with pytest.raises(TypeError, match="'scale'"):
        stencil(noise(), noise(), scale=None, **PLACE)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: np.ascontiguousarray(a),
        lambda a: a[::-1, :, ::-1].copy()[::-1, :, ::-1],
        lambda a: np.repeat(a, 2, axis=0)[::2],
        lambda a: np.broadcast_to(a[:, :1], a.shape),
    ],
)
def test_any_strides(stencil, view):
    a, out = view(noise()), np.zeros((4, 3, 3))[::-1]
    stencil(a, out, scale=2.0, **PLACE)
    np.testing.assert_array_equal(out[:3], 2.0 * np.diff(a, axis=0))
    assert not out[3].any()


def test_each_call_uses_its_own_origin_and_domain(stencil):
    a, origin = noise((6, 1, 1)), {"_all_": (0, 0, 0)}
    for first in (0, 1, 2, 1):
        out, origin["a"] = np.zeros((6, 1, 1)), (first, 0, 0)
        stencil(a, out, origin=origin)
        assert out.ravel().tolist() == [*np.diff(a.ravel())[first:], *[0] * (first + 1)]


def test_an_array_may_bring_its_origin_and_order_of_axes(stencil):
    class Labelled(np.ndarray):
        __gt_dims__ = ("K", "J", "I")

    class Subclass(np.ndarray):
        pass

    a = noise((3, 3, 3))
    shifted = a.view(Subclass)
    shifted.__gt_origin__ = (1, 0, 0)
    for given, seen in [(a, a), (a.view(Labelled), a.T), (a.view(Subclass), a), (shifted, a[1:])]:
        out = np.zeros((1, 3, 3))
        stencil(given, out)
        np.testing.assert_array_equal(out[0], seen[1] - seen[0])


def test_overlap_is_refused_where_order_would_matter(stencil):
    a = noise()
    with pytest.raises(ValueError, match="'a' and 'out' overlap"):
        stencil(a, a, **PLACE)
    np.testing.assert_array_equal(a, noise())


def test_interleaved_views_do_not_overlap_until_they_move(stencil):
    both = noise((10, 3, 3))
    expected = np.diff(both[0:8:2], axis=0)
    stencil(both[0:8:2], both[1:9:2], **PLACE)
    np.testing.assert_array_equal(both[1:7:2], expected)
    with pytest.raises(ValueError, match="overlap"):
        stencil(both[0:8:2], both[2:10:2], **PLACE)


def test_one_array_may_be_passed_twice_to_a_stencil_that_keeps_to_its_column():
    def accumulate(a: F64, out: F64):
        with computation(FORWARD), interval(1, None):
            out = a + a[0, 0, -1]
            out = out * a

    ours, theirs = noise(), noise()
    build(accumulate)(ours, ours)
    build(accumulate, "numpy")(theirs, theirs)
    np.testing.assert_array_equal(ours, theirs)


def test_storages_have_aligned_rows_along_i():
    field = gt4py.storage.zeros((13, 4, 3), backend="reglet", aligned_index=(3, 1, 0))
    assert field.strides[0] == 8
    assert field[3:, 2, 1].ctypes.data % 64 == 0


def test_exec_info_and_build_info(stencil):
    info = {"__aggregate_data": True}
    for _ in range(2):
        stencil(noise(), noise(), **PLACE, exec_info=info)
    assert info["domain"] == (3, 3, 3)
    assert info["call_start_time"] < info["run_start_time"] < info["run_end_time"]
    assert info[type(stencil).__name__]["ncalls"] == 2
    times = {}
    build(difference, build_info=times, rebuild=True)
    assert {"parse_time", "codegen_time", "build_time", "module_time"} <= times.keys()


def test_a_lazy_stencil_and_an_enum():
    @gtscript.enum
    class Mode(enum.IntEnum):
        KEEP = 0
        FLIP = 1

    @gtscript.lazy_stencil(backend="reglet")
    def flip(a: F64, mode: Mode):
        with computation(PARALLEL), interval(...):
            if mode == Mode.FLIP:
                a = -a

    a = noise()
    for mode in (Mode.FLIP, Mode.KEEP):
        flip(a, mode)
        np.testing.assert_array_equal(a, -noise())


def test_an_unknown_option_warns():
    with pytest.warns(RuntimeWarning, match="Unknown option"):
        build(difference, colour="red")


def test_a_stencil_shows_its_ir_and_c(stencil):
    assert "%t: field<f64, ijk> = temporary" in stencil.rir
    assert "field<" not in stencil.optimized_rir
    assert "reglet_difference" in stencil.c_source
    assert "`t`" in stencil.report


@pytest.mark.parametrize(
    "options",
    [{"verify": True}, {"opt_level": "0"}, {"debug_mode": True}, {"threads": False}],
    ids=str,
)
def test_options_keep_the_result(options):
    a, out = noise(), noise()
    build(difference, **options)(a, out, **PLACE)
    np.testing.assert_array_equal(out[:3], np.diff(a, axis=0))


def test_a_failing_compiler_is_quoted():
    with pytest.raises(reglet.CompilerError, match="no-such-flag"):
        build(difference, extra_opt_flags="--no-such-flag")


def test_a_point_has_the_same_bits_in_any_lane_and_thread():
    def grow(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            out = exp(a) * a**0.3

    a = np.asfortranarray(np.broadcast_to(noise((1, 1, 40)), (67, 33, 40)))
    out = np.zeros_like(a)
    build(grow)(a, out)
    assert (out == out[:1, :1]).all()


def test_a_call_releases_the_interpreter_lock():
    def spin(signal: I32, turns: int):
        with computation(FORWARD), interval(...):
            signal = 1
            x = 0.5
            n = 0
            while n < turns:
                x = 3.9 * x * (1.0 - x)
                n += 1
            signal = 2 if x < 2.0 else 3

    # While the lock is held, this thread can only see the states before and after the call.
    signal, seen = np.zeros((1, 1, 64), np.int32), set()
    worker = threading.Thread(target=build(spin), args=(signal, 1_000_000))
    worker.start()
    while worker.is_alive():
        seen.add(int((signal == 2).sum()))
    assert seen - {0, 64}


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_forked_process_may_call_a_stencil_that_has_used_threads(stencil):
    a, out = noise((65, 64, 64)), noise((64, 64, 64))
    stencil(a, out)
    child = multiprocessing.get_context("fork").Process(target=stencil, args=(a, out))
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_a_negative_origin_and_numpy_integers():
    def fetch(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            out = a[1, 0, 2]

    a, out = noise((2, 1, 3)), np.zeros((2, 1, 3))
    origin = {"a": (np.int8(-1), 0, np.int64(-2))}
    build(fetch)(a, out, origin=origin, domain=[np.int16(2), 1, 3])
    np.testing.assert_array_equal(out, a)


def test_threads_may_call_one_stencil_at_once():
    def columns(a: F64, out: F64):
        with computation(FORWARD), interval(...):
            t = 2.0 * a
        with computation(BACKWARD), interval(0, -1):
            out = t[1, 0, 1] + t[0, 1, 0]

    def work(size):
        a, out = noise((size + 1, 9, 30)), np.zeros((size, 8, 30), order="F")
        for _ in range(50):
            built(a, out)
        np.testing.assert_array_equal(out[:, :, :-1], 2 * a[1:, :-1, 1:] + 2 * a[:-1, 1:, :-1])

    built = build(columns)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [5, 40, 70, 130]))
