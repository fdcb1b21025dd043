"""Importing this module makes Reglet known to NDSL, as the backend `"st:reglet:cpu:KJI"`.

Like NDSL itself, it must be imported before GT4Py.
"""

from ._register import NAME, register

#: What `ndsl.Backend(NAME)` gives.
backend = register()

__all__ = ["NAME", "backend"]
