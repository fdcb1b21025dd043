"""Finds and runs the system's C compiler."""

import functools
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ._errors import CompilerError

_VARIABLES = ("REGLET_CC", "CC")
_USUAL_NAMES = ("gcc", "cc", "clang")
_ADVICE = "install gcc or clang, or name a compiler in the environment variable REGLET_CC"
_CPU_KEYS = {
    "vendor_id",
    "cpu family",
    "model",
    "model name",
    "flags",
    "cpu",
    "isa",
    "Features",
    "CPU implementer",
    "CPU part",
}


@dataclass(frozen=True)
class Compiler:
    """A C compiler that answered `--version`."""

    command: tuple[str, ...]
    version: str

    @property
    def is_clang(self) -> bool:
        return "clang" in self.version.lower()

    def build(
        self, source: Path, library: Path, flags: Sequence[str], libraries: Sequence[str]
    ) -> None:
        """Compile `source` into a shared library in the same folder."""
        files = [source.name, "-o", library.name]
        _run(
            [*self.command, *flags, "-pipe", "-shared", "-fPIC", *files, *libraries], source.parent
        )


def find_compiler() -> Compiler:
    """The compiler that the environment names, or else the first usual one on the path."""
    for variable in _VARIABLES:
        if words := shlex.split(os.environ.get(variable, "")):
            if path := shutil.which(words[0]):
                return _identify(path, *words[1:])
            raise CompilerError(
                f"the C compiler '{words[0]}', named by {variable}, was not found: {_ADVICE}"
            )
    for name in _USUAL_NAMES:
        if path := shutil.which(name):
            return _identify(path)
    raise CompilerError(f"no C compiler was found (tried {', '.join(_USUAL_NAMES)}): {_ADVICE}")


@functools.cache
def cpu_identity() -> str:
    """Text that differs between processors on which `-march=native` means different things."""
    lines = [platform.system(), platform.machine(), *platform.libc_ver()]
    try:
        with Path("/proc/cpuinfo").open(encoding="utf-8", errors="replace") as description:
            for line in description:
                if not line.strip():
                    break
                if line.partition(":")[0].strip() in _CPU_KEYS:
                    lines.append(line.strip())
    except OSError:
        # Nothing is known about the processor, so nothing is shared with other hosts.
        lines.append(platform.node())
    return "\n".join(lines)


@functools.cache
def _identify(path: str, *arguments: str) -> Compiler:
    command = (str(Path(path).absolute()), *arguments)
    return Compiler(command, _run([*command, "--version"]))


def _run(command: Sequence[str], folder: Path | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise CompilerError(f"the C compiler '{command[0]}' cannot run: {error}") from error
    if done.returncode != 0:
        raise CompilerError(
            f"the C compiler failed with status {done.returncode}:\n"
            f"{shlex.join(command)}\n{done.stderr.strip()}"
        )
    return done.stdout
