"""GT4Py stencils and pystencils kernels, compiled through Reglet.

Import `reglet.gt4py` to get the GT4Py backend `"reglet"`, or call `reglet.pystencils.compile`.
"""

from ._cache import cache_directory
from ._errors import BuildError, CompilerError, UnsetTemporaryWarning, UnsupportedError
from ._native import __version__

__all__ = [
    "BuildError",
    "CompilerError",
    "UnsetTemporaryWarning",
    "UnsupportedError",
    "__version__",
    "cache_directory",
]
