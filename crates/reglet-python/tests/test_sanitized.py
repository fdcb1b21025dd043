"""The sanitizer wrapper must be able to fail."""

import subprocess
import sys

import pytest

import sanitized

# Fills an array of 200 cells on a domain of the given size, going around the checks of a call.
CLIENT = """
import sys
import numpy as np
from reglet._call import Operand, PlanBuilder
from reglet._program import Options, Program, Version
from reglet._rir import F64, I64, Writer

out = Writer("fill")
field, zero = out.field_parameter("a", F64, "ijk", (), written=True), out.constant(0, I64)
levels = out.interval(("start", zero), ("end", zero))
with out.computation("parallel"), levels, out.stage([(0, 0), (0, 0)]):
    out.field_store(field, out.centre(field), out.constant(1, F64))
a = np.zeros((200, 1, 1))
plan = PlanBuilder([int(sys.argv[1]), 1, 1])
plan.field(Operand("a", a, a, a, written=True, origin=(0, 0, 0)))
plan.finish(Program(out.finish()[0], Options(), Version()).entry()).run({"a": a}, {})
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the wrapper needs gcc on Linux")
@pytest.mark.parametrize(("points", "is_reported"), [(200, False), (201, True)])
def test_a_write_past_the_array_is_reported(points, is_reported):
    command = [sys.executable, sanitized.__file__, "-c", CLIENT, str(points)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode != 0) == is_reported, done.stderr
    assert ("heap-buffer-overflow" in done.stderr) == is_reported
