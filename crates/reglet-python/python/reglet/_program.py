"""Takes a kernel from `.rir` text to a function in memory."""

import itertools
import os
import shlex
import warnings
from collections import defaultdict
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from ._background import finished_library, library_if_ready
from ._cache import cached_library, remembered
from ._call import PlanBuilder, Runnable
from ._errors import CompilerError
from ._loader import load
from ._native import Lowered, Module
from ._rir import KernelText
from ._toolchain import Job, find_compiler


@dataclass(frozen=True)
class Options:
    """How to build. The manual describes each."""

    optimize: int = 2
    verify: bool = False
    vector_math: bool = True
    contract: bool = False
    threads: bool = True
    cflags: str = ""
    device_sync: bool = True


@dataclass(frozen=True)
class Version:
    """What a build of a kernel assumes about the arrays."""

    unit_strides: bool = True
    aliased: bool = False
    #: Whether a GPU needs indices of 64 bits for them.
    wide: bool = False
    #: Whether they are contiguous along K, though not along I. Only a CPU gains by that.
    unit_levels: bool = False
    #: The words of a plan that are built in, each with its value. Only a CPU gains by that.
    promised: tuple[tuple[int, int], ...] = ()


class Program:
    """A kernel, with a build for each kind of arrays that it has met."""

    def __init__(self, text: KernelText, options: Options, usual: Version) -> None:
        self._text = text
        verifies = os.environ.get("REGLET_VERIFY", "0") not in ("", "0")
        self._options = replace(options, verify=True) if verifies else options
        self._usual = usual
        self._lowered: dict[Version, Lowered] = {}
        self._entries: dict[Version, int] = {}
        self.rir = text.render()
        self.module = Module(self.rir)

    def lowered(self, version: Version | None = None) -> Lowered:
        version = version or self._usual
        if version not in self._lowered:
            module = Module(self._text.render(aliased=True)) if version.aliased else self.module
            self._lowered[version] = self._lower(module, self._options, version)
            if reason := self._lowered[version].unverified:
                warnings.warn(reason, RuntimeWarning, stacklevel=1)
        return self._lowered[version]

    def prepare(self, version: Version | None = None) -> None:
        """Have the kernel built, without waiting for that or for another process.

        Ranks that start together thus go on to other kernels, and share the work out.
        """
        self._load(version or self._usual, wait=False)

    def plan(self, builder: PlanBuilder, version: Version) -> Runnable:
        """What runs the kernel on arguments like the builder's."""
        return builder.finish(self.entry(version))

    def entry(self, version: Version | None = None) -> int:
        """The address of the compiled kernel, which is built if need be."""
        version = version or self._usual
        self._load(version, wait=True)
        return self._entries[version]

    def _lower(self, module: Module, options: Options, version: Version) -> Lowered:
        return module.lower(options, version.unit_strides, version.unit_levels, version.promised)

    def _load(self, version: Version, *, wait: bool) -> None:
        if version in self._entries:
            return
        source, symbol, flags, gcc_flags, libraries = self._written(version)
        added = [os.environ.get("REGLET_CFLAGS", ""), self._options.cflags]
        flags += [flag for words in added for flag in shlex.split(words)]
        job = Job(source, tuple(flags), tuple(gcc_flags), tuple(libraries))
        if library := _library(job, wait=wait):
            self._entries[version] = load(library, symbol)

    def _written(self, version: Version) -> Any:
        """The C and how to build it. A model has hundreds of kernels, so a start runs no passes."""

        def write() -> list[Any]:
            it = self.lowered(version)
            return [it.c_source, it.symbol, it.flags, it.gcc_flags, it.libraries]

        if self._options.verify:
            return write()
        text = self._text.render(aliased=True) if version.aliased else self.rir
        return remembered([text, astuple(self._options), astuple(version)], write)


def _library(job: Job, *, wait: bool) -> Path | None:
    try:
        compiler = find_compiler()
    except CompilerError:
        # The compute nodes of a cluster often have none.
        if library := cached_library(job):
            return library
        raise
    return finished_library(job, compiler) if wait else library_if_ready(job, compiler)


class Inspectable:
    """What a built kernel shows of itself."""

    @property
    def _program(self) -> Program:
        raise NotImplementedError

    @property
    def rir(self) -> str:
        """The IR as the front end wrote it. `reglet compile` reads this text."""
        return self._program.rir

    @property
    def optimized_rir(self) -> str:
        """The IR after all passes."""
        return self._program.lowered().rir

    @property
    def c_source(self) -> str:
        """The C or CUDA that runs on arrays in the recommended layout."""
        return self._program.lowered().c_source

    @property
    def report(self) -> str:
        """What was fused, buffered or left as it was, and why."""
        places: dict[str, set[tuple[str, int]]] = defaultdict(set)
        for code, message, line in self._program.lowered().notes:
            place = None if line is None else self._source_line(line)
            places[f"{code}: {self._as_written(message)}"].update([place] if place else [])
        return "\n".join(_spell(lines) + note for note, lines in places.items())

    def _source_line(self, line: int) -> tuple[str, int] | None:
        """The user's file and line that a line of the IR came from."""
        return None

    def _as_written(self, message: str) -> str:
        """The message with the user's own names."""
        return message


def _spell(places: set[tuple[str, int]]) -> str:
    files = [
        f"{Path(file).name}:{','.join(str(line) for _, line in lines)}"
        for file, lines in itertools.groupby(sorted(places), key=lambda place: place[0])
    ]
    return " ".join(files) + ": " if files else ""
