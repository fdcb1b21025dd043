"""GT4Py stencils and pystencils kernels, compiled through Reglet.

Import `reglet.gt4py` to get the GT4Py backends `"reglet"` and `"reglet:cuda"`, or call
`reglet.pystencils.compile`.
"""

from ._cache import cache_directory
from ._errors import BuildError, CompilerError, DeviceError, UnsetTemporaryWarning, UnsupportedError
from ._native import __version__

__all__ = [
    "BuildError",
    "CompilerError",
    "DeviceError",
    "UnsetTemporaryWarning",
    "UnsupportedError",
    "__version__",
    "cache_directory",
]
