"""Compiles a CUDA file for `sm_80` and `sm_90`: `python nvrtc_check.py FILE [FLAG...]`."""

import sys
from pathlib import Path

from cuda.bindings import nvrtc

ARCHITECTURES = ("sm_80", "sm_90")


def log_of(source, flags, architecture):
    """What NVRTC and its assembler say. It is an `AssertionError` if they fail or warn."""
    words = [word.encode() for word in (*flags, f"-arch={architecture}", "--ptxas-options=-v")]
    program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])[1]
    [status] = nvrtc.nvrtcCompileProgram(program, len(words), words)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    complaints = [line for line in log.decode().splitlines() if not line.startswith("ptxas info")]
    assert status == 0 and b"warning" not in log, "\n".join(complaints)
    return log.decode()


if __name__ == "__main__":
    for each in ARCHITECTURES:
        log_of(Path(sys.argv[1]).read_text(), sys.argv[2:], each)
