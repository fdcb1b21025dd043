"""The cache and the compiler, as several processes and a killed one meet them."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from gt4py.cartesian.gtscript import PARALLEL, computation, interval

import reglet
from gt4py_support import F64, build
from reglet import _cache, _toolchain
from reglet.gt4py import _backend

SOURCE = "int answer(void) { return 42; }\n"
CLIENT = f"""
import ctypes
from reglet import _cache, _toolchain
library = _cache.shared_library({SOURCE!r}, _toolchain.find_compiler(), [], [])
print(ctypes.CDLL(str(library)).answer())
"""


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """An empty cache, and a compiler that counts its builds. With `STALL` it never finishes."""
    log, compiler = tmp_path / "builds", tmp_path / "counting cc"
    log.touch()
    compiler.write_text(
        f"""#!/bin/sh
        if [ "$1" != --version ]; then
            [ -n "$STALL" ] && echo half > kernel.so
            echo >> '{log}'
            [ -n "$STALL" ] && exec sleep 600
        fi
        exec {_toolchain.find_compiler().command[0]} "$@"
        """
    )
    compiler.chmod(0o755)
    monkeypatch.setenv("REGLET_CC", f"'{compiler}'")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda: len(log.read_text())


def start_client(**environment):
    return subprocess.Popen(
        [sys.executable, "-c", CLIENT],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def library(flags=()):
    return _cache.shared_library(SOURCE, _toolchain.find_compiler(), flags, [])


def double(a: F64):
    with computation(PARALLEL), interval(...):
        a = 2.0 * a


def test_many_processes_share_one_build(builds):
    clients = [start_client() for _ in range(4)]
    assert [client.communicate()[0] for client in clients] == [b"42\n"] * 4
    assert builds() == 1


def test_a_killed_build_leaves_nothing_in_the_way(builds):
    with start_client(STALL="1") as victim:
        while not builds() and victim.poll() is None:
            time.sleep(0.02)
        os.killpg(victim.pid, signal.SIGKILL)
    assert start_client().communicate()[0] == b"42\n"
    assert not list(reglet.cache_directory().glob("*/build-*"))


def test_a_damaged_library_is_built_again(builds):
    whole = library().read_bytes()
    library().write_bytes(whole[:1000])
    assert library().read_bytes() == whole
    assert builds() == 2


def test_flags_and_processor_are_part_of_the_key(builds, monkeypatch):
    first, with_flag = library(), library(["-O1"])
    monkeypatch.setattr(_cache, "cpu_identity", lambda: "another")
    assert len({first, with_flag, library()}) == 3


def test_a_cache_that_cannot_be_written_warns_and_works(builds, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.warns(RuntimeWarning, match="XDG_CACHE_HOME"):
        assert library().exists()


def test_a_missing_compiler_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("REGLET_CC", "no-such-cc")
    with pytest.raises(reglet.CompilerError, match=r"'no-such-cc', named by REGLET_CC"):
        build(double)
    monkeypatch.delenv("REGLET_CC")
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(reglet.CompilerError, match=r"no C compiler was found.*install gcc"):
        build(double)


def test_a_cached_stencil_needs_neither_parser_nor_compiler(builds):
    build(double)
    times = {}
    build(double, raise_if_not_cached=True, build_info=times)
    assert builds() == 1
    assert times["parse_time"] == 0


def test_a_stencil_survives_the_loss_of_either_cache(builds):
    build(double)
    shutil.rmtree(reglet.cache_directory())
    a = np.ones((1, 1, 1))
    build(double)(a)
    assert (a.item(), builds()) == (2, 2)
    [module] = Path(os.environ["GT_CACHE_ROOT"]).rglob("m_double__*.py")
    os.truncate(module, 500)
    build(double)(a)
    assert (a.item(), builds()) == (4, 2)


def test_another_version_of_reglet_translates_again(monkeypatch):
    build(double)
    monkeypatch.setattr(_backend, "_translator_version", lambda: "another")
    with pytest.raises(ValueError, match="not up to date"):
        build(double, raise_if_not_cached=True)
