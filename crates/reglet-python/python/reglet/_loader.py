"""Loads compiled kernels into the process."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from ._errors import BuildError
from ._threads import share_of_cores

_OMP_PAUSE_SOFT = 1

_loading = threading.RLock()
os.register_at_fork(
    before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
)
_scratch_pool: int | None = None
#: A library for each OpenMP runtime that kernels use, by the address of one of its functions.
_runtimes: dict[int, ctypes.CDLL] = {}


def load(path: Path, symbol: str) -> int:
    """The address of a function in a library. It stays valid, as ctypes never unloads one."""
    with _loading:
        # A runtime reads the variable as it is loaded, and applies it to all threads.
        if threads := share_of_cores():
            os.environ["OMP_NUM_THREADS"] = str(threads)
        try:
            library = ctypes.CDLL(str(path))
        except OSError as error:
            raise BuildError(f"the compiled kernel cannot be loaded: {error}") from error
        _share_scratch(library)
        _adopt_runtime(library)
    return _address(library, symbol)


@contextlib.contextmanager
def thread_count(threads: int) -> Iterator[None]:
    """The kernels that this thread calls meanwhile use so many threads."""
    earlier = [(runtime, runtime.omp_get_max_threads()) for runtime in list(_runtimes.values())]
    for runtime, _ in earlier:
        runtime.omp_set_num_threads(threads)
    try:
        yield
    finally:
        for runtime, count in earlier:
            runtime.omp_set_num_threads(count)


def _share_scratch(library: ctypes.CDLL) -> None:
    """All kernels use the first one's scratch memory, so a model holds one pool, not hundreds."""
    global _scratch_pool
    if hasattr(library, "reglet_scratch_pool"):
        pool = ctypes.c_void_p.in_dll(library, "reglet_scratch_pool")
        pool.value = _scratch_pool = _scratch_pool or pool.value


def _adopt_runtime(library: ctypes.CDLL) -> None:
    name = "omp_set_num_threads"
    if not hasattr(library, name) or _address(library, name) in _runtimes:
        return
    _runtimes[_address(library, name)] = library
    if hasattr(library, "omp_pause_resource_all"):
        # A forked child would wait for ever for its parent's OpenMP threads, so end them first.
        os.register_at_fork(before=lambda: library.omp_pause_resource_all(_OMP_PAUSE_SOFT))


def _address(library: ctypes.CDLL, symbol: str) -> int:
    return ctypes.cast(library[symbol], ctypes.c_void_p).value or 0
