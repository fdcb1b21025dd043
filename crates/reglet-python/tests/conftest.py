import gc
import os
import shutil
import tempfile

# GT4Py and pystencils read these when they are imported, which is before any fixture runs.
_CACHE = tempfile.mkdtemp(prefix="reglet-tests-")
for _variable in ("XDG_CACHE_HOME", "GT_CACHE_ROOT", "PYSTENCILS_CACHE_DIR"):
    os.environ[_variable] = _CACHE
os.environ.setdefault("OMP_NUM_THREADS", "2")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# The collector would otherwise walk the many objects of SymPy and GT4Py again and again.
gc.set_threshold(100_000)


def pytest_unconfigure():
    shutil.rmtree(_CACHE, ignore_errors=True)
