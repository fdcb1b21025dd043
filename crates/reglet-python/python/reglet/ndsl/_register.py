"""Enters the backend into NDSL's tables, which have no public way in."""

import enum
import importlib
from typing import Any

#: Stencil by stencil, through Reglet, on the CPU, with I as the fastest axis.
NAME = "st:reglet:cpu:KJI"
#: The same on an NVIDIA GPU.
CUDA_NAME = "st:reglet:gpu:KJI"
_FRAMEWORK = "reglet"
_TABLE = "_NDSL_TO_GT4PY_BACKEND_NAMING"


def register() -> Any:
    """The new `ndsl.Backend`. NDSL is left as it was if it is not what this relies on."""
    # NDSL configures GT4Py, and so refuses to be imported after it.
    importlib.import_module("ndsl")
    from ..gt4py import RegletBackend, RegletCudaBackend

    try:
        config = importlib.import_module("ndsl.config.backend")
    except ModuleNotFoundError as error:
        raise _differs("it has no module ndsl.config.backend") from error
    table, frameworks = getattr(config, _TABLE, None), getattr(config, "BackendFramework", None)
    if not isinstance(table, dict) or table.get("st:gt:cpu:KJI") != "gt:cpu_ifirst":
        raise _differs(f"{_TABLE} does not map its backends to GT4Py's")
    if not isinstance(frameworks, enum.EnumType):
        raise _differs("it has no enum BackendFramework")

    earlier, members = dict(table), dict(frameworks._value2member_map_)
    table[NAME], table[CUDA_NAME] = RegletBackend.name, RegletCudaBackend.name
    frameworks._value2member_map_.setdefault(_FRAMEWORK, _member(frameworks))
    try:
        backend = config.Backend(NAME)
        facts = backend.as_gt4py(), backend.is_orchestrated(), backend.is_fortran_aligned()
        if facts != (RegletBackend.name, False, True):
            raise ValueError("it is understood as another backend")
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        for changed, before in [(table, earlier), (frameworks._value2member_map_, members)]:
            changed.clear()
            changed.update(before)
        raise _differs(f"Backend({NAME!r}) fails: {error}") from error
    return backend


def _member(frameworks: Any) -> Any:
    """One more value of an enum, which a lookup by value finds."""
    member = object.__new__(frameworks)
    member._name_, member._value_ = _FRAMEWORK.upper(), _FRAMEWORK
    return member


def _differs(how: str) -> ImportError:
    return ImportError(
        f"reglet.ndsl does not fit this version of NDSL, since {how}; it is made for NDSL as of "
        "April 2026 (commit 3bd3824)"
    )
