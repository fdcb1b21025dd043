"""NVIDIA's Python packages, which are imported when they are first needed."""

import functools
import importlib
from typing import Any

from .._errors import DeviceError

INSTALL = "install the extra with `pip install 'reglet[cuda]'`"


@functools.cache
def bindings(name: str) -> Any:
    """The module `driver` or `nvrtc`."""
    try:
        return importlib.import_module(f"cuda.bindings.{name}")
    except ImportError as error:
        raise DeviceError(f"CUDA needs the package cuda-bindings: {INSTALL}") from error
