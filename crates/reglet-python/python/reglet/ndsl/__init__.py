"""Importing this module makes Reglet known to NDSL, as the backend `"st:reglet:cpu:KJI"`.

On a GPU it is `"st:reglet:gpu:KJI"`. Like NDSL itself, it must be imported before GT4Py.
"""

from ._register import CUDA_NAME, NAME, register

#: What `ndsl.Backend(NAME)` gives.
backend = register()

__all__ = ["CUDA_NAME", "NAME", "backend"]
