"""The cache and the compiler, as several processes and a killed one meet them."""

import fcntl
import multiprocessing
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from gt4py.cartesian.gtscript import PARALLEL, computation, interval

import reglet
from gt4py_support import F64, build
from reglet import _cache, _program, _toolchain
from reglet.gt4py import _backend

SOURCE = "int answer(void) { return 42; }\n"
CLIENT = f"""
import ctypes
from reglet import _cache, _toolchain
library = _cache.shared_library(_toolchain.Job({SOURCE!r}), _toolchain.find_compiler())
print(ctypes.CDLL(str(library)).answer())
"""


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """An empty cache, and a compiler that counts its builds.

    It stalls for as long as the file `stall` exists, and with `NO_OPENMP` it has none.
    """
    log, compiler = tmp_path / "builds", tmp_path / "counting cc"
    log.touch()
    compiler.write_text(
        f"""#!/bin/sh
        if [ "$1" != --version ]; then
            [ -n "$NO_OPENMP" ] && case " $* " in *" -fopenmp "*) exit 1;; esac
            echo half > kernel.so
            echo >> '{log}'
            while [ -e '{tmp_path}/stall' ]; do sleep 0.02; done
        fi
        exec {_toolchain.find_compiler().command[0]} "$@"
        """
    )
    compiler.chmod(0o755)
    monkeypatch.setenv("REGLET_CC", f"'{compiler}'")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda: len(log.read_text())


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def start_client(**environment):
    return subprocess.Popen(
        [sys.executable, "-c", CLIENT],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def library(flags=()):
    return _cache.shared_library(_toolchain.Job(SOURCE, tuple(flags)), _toolchain.find_compiler())


def double(a: F64):
    with computation(PARALLEL), interval(...):
        a = 2.0 * a


def triple(a: F64):
    with computation(PARALLEL), interval(...):
        a = 3.0 * a


def test_many_processes_share_one_build(builds):
    clients = [start_client() for _ in range(4)]
    assert [client.communicate()[0] for client in clients] == [b"42\n"] * 4
    assert builds() == 1


def test_a_killed_build_leaves_nothing_in_the_way(builds, tmp_path):
    (tmp_path / "stall").touch()
    with start_client(TMPDIR=str(tmp_path)) as victim:
        wait_until(builds)
        os.killpg(victim.pid, signal.SIGKILL)
    (tmp_path / "stall").unlink()
    assert start_client().communicate()[0] == b"42\n"


def test_nodes_whose_locks_are_local_build_side_by_side(builds, tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "lockf", lambda *_: None)
    (tmp_path / "stall").touch()
    with start_client() as other, ThreadPoolExecutor() as node:
        wait_until(builds)
        ours = node.submit(library)
        wait_until(lambda: builds() == 2)
        (tmp_path / "stall").unlink()
        assert other.communicate()[0] == b"42\n"
        assert ours.result() == library()


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_child_that_is_forked_during_a_build_gets_the_library(builds, tmp_path):
    (tmp_path / "stall").touch()
    with ThreadPoolExecutor() as builder:
        builder.submit(library)
        wait_until(builds)
        (child := multiprocessing.get_context("fork").Process(target=library)).start()
        (tmp_path / "stall").unlink()
    child.join(60)
    child.kill()
    assert (child.exitcode, builds()) == (0, 1)


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_rank_does_not_wait_for_a_stencil_until_it_calls_it(builds, tmp_path):
    (tmp_path / "stall").touch()
    (other := multiprocessing.get_context("fork").Process(target=build, args=(double,))).start()
    wait_until(builds)
    stencil = build(double)
    (tmp_path / "stall").unlink()
    stencil(a := np.ones((1, 1, 1)))
    other.join()
    assert (a.item(), builds(), other.exitcode) == (2, 1, 0)


def test_python_goes_on_while_the_compiler_works(builds, tmp_path):
    build(double)
    (tmp_path / "stall").touch()
    stencil = build(triple)
    wait_until(lambda: builds() == 2)
    (tmp_path / "stall").unlink()
    stencil(a := np.ones((1, 1, 1)))
    assert (a.item(), builds()) == (3, 2)


def test_a_build_that_fails_meanwhile_raises_at_the_first_call(builds, tmp_path):
    build(double)
    (tmp_path / "counting cc").write_text("#!/bin/sh\necho disk full >&2; exit 1")
    stencil = build(triple)
    with pytest.raises(reglet.CompilerError, match="disk full"):
        stencil(np.ones((1, 1, 1)))


def test_a_warm_cache_needs_no_compiler_and_is_not_written(builds, monkeypatch):
    def times():
        return {path: path.stat().st_mtime_ns for path in reglet.cache_directory().rglob("*")}

    build(double)
    before = times()
    reglet.cache_directory().chmod(0o500)
    for compiler in (os.environ["REGLET_CC"], "no-such-cc"):
        monkeypatch.setenv("REGLET_CC", compiler)
        build(double)(a := np.ones((1, 1, 1)))
        assert (a.item(), builds(), times()) == (2, 1, before)
    assert stat.S_IMODE(reglet.cache_directory().stat().st_mode) == 0o500


def test_a_compiler_without_openmp_builds_until_it_has_it(builds, monkeypatch):
    monkeypatch.setenv("NO_OPENMP", "1")
    with pytest.warns(RuntimeWarning, match="has no OpenMP"):
        build(double)(a := np.ones((1, 1, 1)))
    serial = library(["-fopenmp"])
    assert a.item() == 2
    monkeypatch.delenv("NO_OPENMP")
    _toolchain._lacks_openmp.cache_clear()
    assert library(["-fopenmp"]) != serial


@pytest.mark.parametrize("was_open", [False, True])
def test_only_its_owner_can_put_code_into_the_cache(builds, was_open):
    usual = os.umask(0o002)
    try:
        if was_open:
            reglet.cache_directory().mkdir(parents=True)
        built = library()
    finally:
        os.umask(usual)
    assert stat.S_IMODE(reglet.cache_directory().stat().st_mode) == 0o700
    assert not built.stat().st_mode & 0o022


def test_a_cache_that_others_can_write_to_is_not_used(builds, monkeypatch):
    theirs = library()
    reglet.cache_directory().chmod(0o777)
    monkeypatch.setattr(Path, "chmod", lambda *_: None)
    with pytest.warns(RuntimeWarning, match="other users can write"):
        assert library() != theirs


def test_a_relative_cache_home_and_a_missing_home(builds, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert reglet.cache_directory() == tmp_path / ".cache/reglet"
    monkeypatch.delenv("HOME")
    monkeypatch.setattr(pwd, "getpwuid", lambda user: {}[user])
    with pytest.warns(RuntimeWarning, match="no home"):
        assert library().exists()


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


def test_a_missing_compiler_is_explained(builds, monkeypatch, tmp_path):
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


def test_a_warm_start_runs_no_passes_unless_their_result_is_damaged_or_of_another_build(
    builds, monkeypatch
):
    runs, lower = [], _program.Program._lower
    monkeypatch.setattr(_program.Program, "_lower", lambda *a: runs.append(1) or lower(*a))

    def runs_after_a_call():
        build(double)(a := np.ones((1, 1, 1)))
        assert a.item() == 2
        return len(runs)

    assert [runs_after_a_call(), runs_after_a_call()] == [1, 1]
    [result] = reglet.cache_directory().rglob("result-*.json")
    os.truncate(result, 500)
    assert [runs_after_a_call(), runs_after_a_call()] == [2, 2]
    monkeypatch.setattr(_cache, "_native_identity", lambda: "another")
    assert (runs_after_a_call(), builds()) == (3, 1)


def test_another_version_of_reglet_translates_again(monkeypatch):
    build(double)
    monkeypatch.setattr(_backend, "_translator_version", lambda: "another")
    with pytest.raises(ValueError, match="not up to date"):
        build(double, raise_if_not_cached=True)
