"""Loads compiled kernels into the process."""

import ctypes
import os
import threading
from pathlib import Path

from ._errors import BuildError

_OMP_PAUSE_SOFT = 1

_loading = threading.Lock()
_scratch_pool: int | None = None
#: The OpenMP runtimes that kernels use, by the address of one of their functions.
_runtimes: set[int] = set()


def load(path: Path, symbol: str) -> int:
    """The address of a function in a library. It stays valid, as ctypes never unloads one."""
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise BuildError(f"the compiled kernel cannot be loaded: {error}") from error
    with _loading:
        _share_scratch(library)
        _prepare_for_forks(library)
    return _address(library, symbol)


def _share_scratch(library: ctypes.CDLL) -> None:
    """All kernels use the first one's scratch memory, so a model holds one pool, not hundreds."""
    global _scratch_pool
    if hasattr(library, "reglet_scratch_pool"):
        pool = ctypes.c_void_p.in_dll(library, "reglet_scratch_pool")
        pool.value = _scratch_pool = _scratch_pool or pool.value


def _prepare_for_forks(library: ctypes.CDLL) -> None:
    """A forked child would wait for ever for its parent's OpenMP threads, so end them first."""
    name = "omp_pause_resource_all"
    if hasattr(library, name) and (runtime := _address(library, name)) not in _runtimes:
        _runtimes.add(runtime)
        os.register_at_fork(before=lambda: library[name](_OMP_PAUSE_SOFT))


def _address(library: ctypes.CDLL, symbol: str) -> int:
    return ctypes.cast(library[symbol], ctypes.c_void_p).value or 0
