import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_the_channel_flow_finds_the_parabola(tmp_path):
    picture = tmp_path / "profile.png"
    error = runpy.run_path(str(EXAMPLES / "channel_flow.py"))["main"]([str(picture)])
    assert error < 1e-6
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_the_diffusing_wave_decays_at_the_exact_rate():
    assert runpy.run_path(str(EXAMPLES / "gt4py_diffusion.py"))["main"]() < 1e-12


def test_two_ranks_give_the_bits_of_one(tmp_path):
    if not shutil.which("mpirun"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Open MPI is not installed")

    def run(ranks):
        launcher = ["mpirun", "--oversubscribe", "--allow-run-as-root", "-n", str(ranks)]
        return subprocess.run(
            [*launcher, sys.executable, EXAMPLES / "halo_exchange.py"],
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path), "GT_CACHE_ROOT": str(tmp_path)},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            timeout=600,
        ).stdout

    on_a_cold_cache = run(2)
    before, after = map(float, re.findall(r"\d\.\d{3}\b", on_a_cold_cache))
    assert 0 < after < before / 2
    assert run(1) == on_a_cold_cache
    assert len(list(tmp_path.rglob("*.so"))) == 1
