"""How many threads a rank starts."""

import os
import subprocess
import sys

import pytest

from reglet import _threads

RANK = """
import ctypes
from reglet import _cache, _loader, _toolchain
source = "#include <omp.h>\\nint threads(void) { return omp_get_max_threads(); }"
library = _cache.shared_library(_toolchain.Job(source, ("-fopenmp",)), _toolchain.find_compiler())
print(ctypes.CFUNCTYPE(ctypes.c_int)(_loader.load(library, "threads"))())
"""


@pytest.fixture(autouse=True)
def no_launcher(monkeypatch):
    for name in ("OMP_NUM_THREADS", *_threads._RANKS_ON_NODE):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("environment", "bound_to", "threads"),
    [
        ({}, 32, None),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "4"}, 32, 8),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "4", "SLURM_STEP_TASKS_PER_NODE": "1(x9)"}, 2, 2),
        ({"MPI_LOCALNRANKS": "64"}, 32, 1),
        ({"SLURM_STEP_TASKS_PER_NODE": "7(x12),8"}, 32, 4),
        ({"MPI_LOCALNRANKS": "4", "OMP_NUM_THREADS": "3"}, 32, None),
    ],
)
def test_the_ranks_of_a_node_share_its_cores(environment, bound_to, threads, monkeypatch):
    monkeypatch.setattr(_threads, "_cores", lambda: (bound_to, 32))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert _threads.share_of_cores() == threads


def test_the_runtime_heeds_the_share():
    environment = os.environ | {"MPI_LOCALNRANKS": str(os.cpu_count())}
    assert subprocess.check_output([sys.executable, "-c", RANK], env=environment) == b"1\n"
