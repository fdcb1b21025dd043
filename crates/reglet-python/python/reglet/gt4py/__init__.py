"""Importing this module registers the GT4Py backend `"reglet"`.

A stencil built with it also has the attributes `rir`, `optimized_rir`, `c_source` and `report`.
"""

from ._backend import RegletBackend
from ._stencil import RegletStencil

__all__ = ["RegletBackend", "RegletStencil"]
