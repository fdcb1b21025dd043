"""Runs Python with Reglet's kernels under AddressSanitizer and UndefinedBehaviorSanitizer.

    python sanitized.py -m pytest test_pystencils_records.py
    python sanitized.py compare.py --backends reglet --check-only

Any finding ends the process with a report and a failing status. It needs gcc on Linux.
"""

import os
import subprocess
import sys


def environment():
    def library(name):
        return subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()

    return os.environ | {
        "REGLET_CC": "gcc",
        "REGLET_CFLAGS": "-O1 -g -fsanitize=address,undefined,float-cast-overflow "
        "-fno-sanitize-recover=all",
        # The C++ library is there so that the sanitizer can intercept other modules' exceptions.
        "LD_PRELOAD": f"{library('libasan.so')} {library('libstdc++.so')}",
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0",
    }


if __name__ == "__main__":
    os.execve(sys.executable, [sys.executable, *sys.argv[1:]], environment())
