"""On a machine with an NVIDIA GPU: the CUDA tests, again under compute-sanitizer, and the timings.

It needs `reglet[test]`, CuPy and the CUDA toolkit, which GT4Py's own backends use. Arguments go to
run.py.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGE = HERE.parents[1] / "crates/reglet-python"
TESTS = [sys.executable, "-m", "pytest", "tests/test_cuda.py", "tests/test_cuda_pystencils.py"]


def main() -> int:
    setting = ["--gpu", "--size", "512", "512", "80"]
    sanitizer = ["compute-sanitizer", "--error-exitcode=1"]
    steps = {
        "tests": TESTS,
        "compute-sanitizer": [*sanitizer, *TESTS],
        "timings": [sys.executable, str(HERE / "run.py"), *setting, *sys.argv[1:]],
        "bandwidth": [sys.executable, str(HERE / "bandwidth.py"), *setting],
    }
    failed = []
    for name, command in steps.items():
        print(f"== {name}", flush=True)
        environment = os.environ | {"REGLET_TEST_GPU": "1"}
        if not shutil.which(command[0]):
            failed.append(f"{name} (not found)")
        elif subprocess.run(command, cwd=PACKAGE, env=environment, check=False).returncode:
            failed.append(name)
    print(f"FAILED: {', '.join(failed)}" if failed else "all passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
