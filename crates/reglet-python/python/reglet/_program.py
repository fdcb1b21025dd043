"""Takes a kernel from `.rir` text to a function in memory."""

import os
import shlex
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ._cache import shared_library
from ._loader import load
from ._native import Lowered, Module
from ._rir import KernelText
from ._toolchain import find_compiler


@dataclass(frozen=True)
class Options:
    """How to build. The manual describes each."""

    optimize: int = 2
    verify: bool = False
    vector_math: bool = True
    contract: bool = False
    threads: bool = True
    cflags: str = ""


@dataclass(frozen=True)
class Version:
    """What a build of a kernel assumes about the arrays."""

    unit_strides: bool = True
    aliased: bool = False


class Program:
    """A kernel, with a build for each kind of arrays that it has met."""

    def __init__(self, text: KernelText, options: Options, usual: Version) -> None:
        self._text = text
        self._options = options
        self._usual = usual
        self._lowered: dict[Version, Lowered] = {}
        self._entries: dict[Version, int] = {}
        self.rir = text.render()
        self.module = Module(self.rir)

    def lowered(self, version: Version | None = None) -> Lowered:
        version, options = version or self._usual, self._options
        if version not in self._lowered:
            module = Module(self._text.render(aliased=True)) if version.aliased else self.module
            if os.environ.get("REGLET_VERIFY", "0") not in ("", "0"):
                options = replace(options, verify=True)
            self._lowered[version] = module.lower(options, version.unit_strides)
            if reason := self._lowered[version].unverified:
                warnings.warn(reason, RuntimeWarning, stacklevel=1)
        return self._lowered[version]

    def entry(self, version: Version | None = None) -> int:
        """The address of the compiled kernel, which is built if need be."""
        version = version or self._usual
        if version not in self._entries:
            lowered, compiler = self.lowered(version), find_compiler()
            flags = [
                *lowered.flags,
                *([] if compiler.is_clang else lowered.gcc_flags),
                *shlex.split(os.environ.get("REGLET_CFLAGS", "")),
                *shlex.split(self._options.cflags),
            ]
            library = shared_library(lowered.c_source, compiler, flags, lowered.libraries)
            self._entries[version] = load(library, lowered.symbol)
        return self._entries[version]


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
        """The C that runs on arrays in the recommended layout."""
        return self._program.lowered().c_source

    @property
    def report(self) -> str:
        """What was fused, buffered or left as it was, and why."""
        notes: Sequence[str] = self._program.lowered().notes
        return "\n".join(notes)
