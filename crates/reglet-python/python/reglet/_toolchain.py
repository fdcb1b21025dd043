"""Finds and runs the system's C compiler."""

import functools
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
_OPENMP = "-fopenmp"
#: Heeds the pragmas for vectors, and needs no runtime.
_OPENMP_SIMD = "-fopenmp-simd"

# A child that is forked while a compiler is being started would hold its pipes open for ever.
_starting = threading.RLock()
os.register_at_fork(
    before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_starting.release
)


@dataclass(frozen=True)
class Job:
    """A C file, and how to make a shared library of it."""

    source: str
    flags: tuple[str, ...] = ()
    #: These come first, and clang is not given them.
    gcc_flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()


@dataclass(frozen=True)
class Compiler:
    """A C compiler that answered `--version`."""

    command: tuple[str, ...]
    version: str

    @property
    def is_clang(self) -> bool:
        return "clang" in self.version.lower()

    def build(self, job: Job) -> tuple[bytes, bool]:
        """The library, and whether it has to do without the threads that the job asks for."""
        try:
            return _compile(self, job), False
        except CompilerError:
            # Asking first would cost every run a build, for the sake of a few compilers.
            if _OPENMP not in job.flags or not self.lacks_openmp():
                raise
        flags = tuple(_OPENMP_SIMD if flag == _OPENMP else flag for flag in job.flags)
        return _compile(self, replace(job, flags=flags)), True

    def lacks_openmp(self) -> bool:
        """Whether it works, but has no OpenMP or no runtime for it. That is warned of once."""
        return _lacks_openmp(self)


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


@functools.cache
def _lacks_openmp(compiler: Compiler) -> bool:
    def builds(flag: str) -> bool:
        source = "void probe(int *a) {\n#pragma omp parallel\n*a = 1;\n}\n"
        try:
            return bool(_compile(compiler, Job(source, (flag,))))
        except CompilerError:
            return False

    lacks = not builds(_OPENMP) and builds(_OPENMP_SIMD)
    if lacks:
        message = f"the C compiler '{compiler.command[0]}' has no OpenMP, so kernels use one thread"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return lacks


def _compile(compiler: Compiler, job: Job) -> bytes:
    # A `TemporaryDirectory` would also be removed by the exit of a child that is forked meanwhile.
    folder = Path(tempfile.mkdtemp(prefix="reglet-build-"))
    try:
        (folder / "kernel.c").write_text(job.source, encoding="utf-8")
        flags = [*(() if compiler.is_clang else job.gcc_flags), *job.flags, "-shared", "-fPIC"]
        _run([*compiler.command, *flags, "kernel.c", "-o", "kernel.so", *job.libraries], folder)
        return (folder / "kernel.so").read_bytes()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _run(command: Sequence[str], folder: Path | None = None) -> str:
    try:
        with _starting:
            process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
            )
    except OSError as error:
        raise CompilerError(f"the C compiler '{command[0]}' cannot run: {error}") from error
    with process:
        output, complaints = process.communicate()
    if process.returncode != 0:
        raise CompilerError(
            f"the C compiler failed with status {process.returncode}:\n"
            f"{shlex.join(command)}\n{complaints.strip()}"
        )
    return output
