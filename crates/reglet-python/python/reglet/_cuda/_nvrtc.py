"""From CUDA text to code for one architecture."""

import functools
from collections.abc import Sequence

from .._errors import CompilerError, DeviceError
from ._bindings import INSTALL, bindings


@functools.cache
def version() -> tuple[int, int]:
    nvrtc = bindings("nvrtc")
    try:
        _, major, minor = nvrtc.nvrtcVersion()
    except RuntimeError as error:
        raise DeviceError(f"CUDA needs NVRTC, which was not found: {INSTALL}") from error
    return major, minor


def compile_cubin(source: str, flags: Sequence[str]) -> bytes:
    """The flags name the architecture."""
    nvrtc = bindings("nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    try:
        [status] = nvrtc.nvrtcCompileProgram(program, len(flags), [f.encode() for f in flags])
        if status:
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            messages = log.decode(errors="replace").strip("\0\n")
            raise CompilerError(f"NVRTC failed with {status.name}:\n{' '.join(flags)}\n{messages}")
        code = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, code)
        return bytes(code)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
