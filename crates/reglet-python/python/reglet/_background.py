"""Lets the compiler work while Python goes on to the next kernel.

Such a build only fills the cache. Whoever needs the library waits for it and then asks the cache in
the usual way, so a build that has failed here is repeated, and raises, there.
"""

import contextlib
import os
import threading
from pathlib import Path

from ._cache import built_library, shared_library
from ._errors import CompilerError
from ._threads import usable_cores
from ._toolchain import Compiler, Job


class _Builds:
    def __init__(self) -> None:
        self.running: dict[Job, threading.Thread] = {}
        #: The compilers and flags that have made a library in this process.
        self.proven: set[tuple[Compiler, tuple[str, ...]]] = set()
        self.cores = threading.Semaphore(usable_cores())


_builds: _Builds | None = None


def library_if_ready(job: Job, compiler: Compiler) -> Path | None:
    """The library if it can be had without waiting for another thread or process.

    A compiler's first job with some flags is done at once, so that a fault of either shows early.
    """
    global _builds
    if library := built_library(job, compiler):
        return library
    builds = _builds = _builds or _Builds()
    if (compiler, job.flags) not in builds.proven:
        library = shared_library(job, compiler, wait=False)
        builds.proven.add((compiler, job.flags))
        return library
    if job not in builds.running:
        # It is no daemon, so that a run which only builds still fills the cache.
        thread = threading.Thread(target=_build, args=(builds, job, compiler), daemon=False)
        thread.start()
        builds.running[job] = thread
    return None


def finished_library(job: Job, compiler: Compiler) -> Path | None:
    """The library, however long that takes."""
    if _builds and (thread := _builds.running.pop(job, None)):
        thread.join()
    return shared_library(job, compiler)


def _build(builds: _Builds, job: Job, compiler: Compiler) -> None:
    with builds.cores, contextlib.suppress(CompilerError, OSError):
        shared_library(job, compiler, wait=False)


def _forget() -> None:
    """A forked child has none of its parent's threads."""
    global _builds
    _builds = None


os.register_at_fork(after_in_child=_forget)
