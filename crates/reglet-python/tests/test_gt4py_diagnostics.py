"""What a stencil's author is told."""

import inspect
import runpy
import warnings

import numpy as np
import pytest
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    FORWARD,
    PARALLEL,
    Field,
    computation,
    horizontal,
    interval,
    region,
)

import reglet
from gt4py_support import F64, build

pytestmark = pytest.mark.filterwarnings("ignore:.*may be uninitialized")


def marked_line(function):
    lines, first = inspect.getsourcelines(function)
    return first + next(n for n, line in enumerate(lines) if line.endswith("# here\n"))


def warning_places(definition):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        stencil = build(definition)
    ours = [each for each in caught if each.category is reglet.UnsetTemporaryWarning]
    return stencil, [(each.filename, each.lineno, str(each.message).split("'")[1]) for each in ours]


def test_a_temporary_set_under_a_mask_warns_and_reads_zero_in_every_call():
    def masked(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            if a > 0.0:
                t = a
            out = t[1, 0, 0]  # here

    stencil, places = warning_places(masked)
    assert places == [(__file__, marked_line(masked), "t")]
    for value in (5.0, -5.0):
        out = np.ones((8, 2, 2), order="F")
        stencil(np.full((9, 2, 2), value, order="F"), out)
        assert (out == max(value, 0.0)).all()


def test_a_level_that_no_interval_set_warns_also_when_loaded_from_the_cache():
    def gap(a: F64, out: F64):
        with computation(FORWARD), interval(1, None):
            t = a
            out = t[0, 0, -1]  # here

    for _ in range(2):
        assert warning_places(gap)[1] == [(__file__, marked_line(gap), "t")]


@gtscript.function
def positive_part(x):
    if x > 0.0:
        part = x
    return part  # here


def test_a_warning_inside_a_function_points_there():
    def caller(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            out = positive_part(a)

    assert warning_places(caller)[1] == [(__file__, marked_line(positive_part), "part")]


def test_a_temporary_that_is_set_everywhere_does_not_warn():
    def covered(a: F64, out: F64):
        with computation(PARALLEL):
            with interval(0, 1):
                t = a
            with interval(1, None):
                if a > 0.0:
                    t = a
                else:
                    t = -a
        with computation(PARALLEL), interval(1, None):
            out = t[1, 0, -1]

    assert warning_places(covered)[1] == []


def test_a_faulty_stencil_fails_as_it_does_in_gt4py():
    def races(a: F64):
        with computation(PARALLEL), interval(...):
            t = a
        with computation(PARALLEL), interval(...):
            a = t[1, 0, 0]

    def adds_truths(a: Field[np.bool_], out: F64):
        with computation(PARALLEL), interval(...):
            out = a + a

    for definition in (races, adds_truths):
        messages = []
        for backend in ("numpy", "reglet"):
            with pytest.raises(ValueError) as caught:
                build(definition, backend)
            messages.append(str(caught.value))
        assert messages[0] == messages[1]


def test_a_warning_under_decorators_has_its_line_and_name():
    with pytest.warns(reglet.UnsetTemporaryWarning) as caught:

        @gtscript.stencil(
            backend="reglet",
        )
        def decorated(a: F64, out: F64):
            with computation(PARALLEL), interval(...):
                if a > 0.0:
                    t = a
                out = t  # here

    [warning] = [each for each in caught if each.category is reglet.UnsetTemporaryWarning]
    assert warning.lineno == marked_line(test_a_warning_under_decorators_has_its_line_and_name)
    assert "'t'" in str(warning.message)


MODEL = """
from gt4py.cartesian.gtscript import PARALLEL, Field, computation, function, interval
{gap}
@function
def part(x):
    if x > 0.0:
        kept = x
    {gap}
    return kept

def moved(a: Field[float], out: Field[float]):
    with computation(PARALLEL), interval(...):
        out = part(a)
"""


def test_a_cached_warning_follows_its_line_without_a_parse(tmp_path, monkeypatch):
    for gap, line in [("", 9), ("# two\n# lines", 11)]:
        file = tmp_path / f"model_{line}.py"
        file.write_text(MODEL.format(gap=gap))
        definition = runpy.run_path(str(file), run_name="model")["moved"]
        assert warning_places(definition)[1] == [(str(file), line, "kept")]
        monkeypatch.setattr("gt4py.cartesian.frontend.gtscript_frontend.GTScriptParser.run", None)


def test_a_temporary_that_is_set_and_read_under_one_scalar_condition_does_not_warn():
    def optional(a: F64, out: F64, *, damping: float):
        with computation(PARALLEL), interval(...):
            if damping > 1e-5:
                t = a
        with computation(PARALLEL), interval(...):
            if damping > 1e-5:
                out = t[1, 0, 0]
            else:
                out = t  # here

    assert warning_places(optional)[1] == [(__file__, marked_line(optional), "t")]


@gtscript.function
def slope(x):
    square = x * x
    return square[1, 0, 0] - square


def test_the_report_says_each_note_once_with_its_kind_and_lines():
    def edges(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            with horizontal(region[:-1, :]):
                while out < a:
                    out = out + 1.0  # here
            with horizontal(region[1:, :]):
                while out > a:
                    out = out - 1.0

    def calls(a: F64, out: F64):
        with computation(PARALLEL), interval(...):
            out = slope(a)

    first = marked_line(edges)
    [note] = [line for line in build(edges).report.splitlines() if "`while` loops" in line]
    assert note.startswith(f"test_gt4py_diagnostics.py:{first},{first + 3}: masked: ")
    line = slope.__code__.co_firstlineno + 2
    assert f".py:{line}: recomputed: recomputed `square` at" in build(calls).report
