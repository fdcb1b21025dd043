"""Puts Reglet behind the kernels that pystencils and lbmpy build for themselves.

A `Kernel` of pystencils holds only lowered C, so the hook is on its two drivers, which still see
the assignments. They run as ever, and their kernel then gets another just-in-time compiler.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

from pystencils import Target
from pystencils.codegen.driver import DefaultKernelCreationDriver
from pystencils.flow.codegen import FlowCodegenDriver
from pystencils.jit import CpuJit, JitBase

from .._errors import BuildError, CompilerError, DeviceError
from .._program import Options
from ._front_end import Source
from ._kernel import Kernel
from ._request import Request

#: The drivers' own `__call__`s, while ours stand in their place.
_replaced: dict[Any, Callable[..., Any]] = {}


def install() -> None:
    """From now on, compile through Reglet each CPU or CUDA kernel that pystencils or lbmpy creates.

    A kernel that Reglet cannot translate goes to pystencils, with a `RuntimeWarning` that says why.
    """
    for driver in (DefaultKernelCreationDriver, FlowCodegenDriver):
        if driver not in _replaced:
            _replaced[driver] = driver.__call__
            driver.__call__ = _hooked(driver, driver.__call__)


def uninstall() -> None:
    """Undo `install`. Kernels that are compiled already stay as they are."""
    while _replaced:
        driver, create = _replaced.popitem()
        driver.__call__ = create


def _hooked(driver_class: Any, create: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(create)
    def create_for_reglet(driver: Any, *args: Any, **keywords: Any) -> Any:
        kernel = create(driver, *args, **keywords)
        # A driver or a compiler of the user's own may do things that the assignments do not show.
        if type(driver) is driver_class and _has_usual_compiler(driver._cfg, kernel):
            kernel._jit = _Jit(_request(driver._cfg, *args, **keywords), kernel._jit)
        return kernel

    return create_for_reglet


def _has_usual_compiler(config: Any, kernel: Any) -> bool:
    if config.get_target() != Target.CUDA:
        return type(kernel._jit) is CpuJit
    # A grid of the user's own may cover other points than the kernel's.
    return config.get_option("jit") is None and not config.gpu.get_option("manual_launch_grid")


def _request(
    config: Any, symbolic_kernel: Any = None, patch_slice: Any = None, flowgraph: Any = None
) -> Request:
    """The parameters have the names that the two drivers give them."""
    return Request(symbolic_kernel if flowgraph is None else flowgraph, config, patch_slice)


class _Jit(JitBase):
    def __init__(self, request: Request, original: Any) -> None:
        self._request = request
        self._original = original

    def compile(self, kernel: Any) -> Any:
        if _replaced:
            try:
                return Kernel(Source(self._request), Options(), created=kernel)
            except CompilerError:
                raise
            except (BuildError, DeviceError) as error:
                message = f"pystencils compiles '{kernel.name}', since Reglet cannot: {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=3)
        return self._original.compile(kernel)
