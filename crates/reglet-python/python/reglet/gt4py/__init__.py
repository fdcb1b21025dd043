"""Importing this module registers the GT4Py backends `"reglet"` and `"reglet:cuda"`.

A stencil built with either also has the attributes `rir`, `optimized_rir`, `c_source` and `report`.
"""

from ._backend import RegletBackend
from ._cuda import RegletCudaBackend, RegletCudaStencil
from ._stencil import RegletStencil

__all__ = ["RegletBackend", "RegletCudaBackend", "RegletCudaStencil", "RegletStencil"]
