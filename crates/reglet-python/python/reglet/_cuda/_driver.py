"""All calls into NVIDIA's driver."""

import functools
import sys
import threading
from collections.abc import Sequence
from typing import Any

from .._errors import DeviceError
from ._bindings import bindings

#: The default stream, as both the driver and the CUDA array interface number it.
_DEFAULT_STREAM = 1


def _call(name: str, *arguments: object) -> Any:
    """The function's result, if it has one."""
    status, *results = getattr(bindings("driver"), name)(*arguments)
    if status.name == "CUDA_ERROR_OUT_OF_MEMORY":
        raise MemoryError(f"the GPU has no memory for {name}")
    if status:
        raise DeviceError(f"the CUDA driver's {name} failed with {status.name}")
    return results[0] if results else None


@functools.cache
def _start() -> None:
    driver = bindings("driver")
    try:
        [status] = driver.cuInit(0)
    except RuntimeError as error:
        raise DeviceError("CUDA needs NVIDIA's driver, and libcuda was not found") from error
    if status.name == "CUDA_ERROR_NO_DEVICE":
        raise DeviceError("there is no NVIDIA GPU, or CUDA_VISIBLE_DEVICES hides them all")
    if status:
        raise DeviceError(f"the CUDA driver does not start: {status.name}")


def current_stream() -> int:
    """CuPy's current stream if the program uses CuPy, and else the default one."""
    cupy = sys.modules.get("cupy")
    return (cupy.cuda.get_current_stream().ptr if cupy else 0) or _DEFAULT_STREAM


class Device:
    """A context on a GPU, with the one workspace that all kernels share there."""

    def __init__(self) -> None:
        self.number = int(_call("cuCtxGetDevice"))
        attributes = bindings("driver").CUdevice_attribute
        major, minor = (
            _call("cuDeviceGetAttribute", attribute, self.number)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self.architecture = f"sm_{major}{minor}"
        #: Held while a call is queued, so that no other thread's launches come between its own.
        self.lock = threading.Lock()
        untimed = bindings("driver").CUevent_flags.CU_EVENT_DISABLE_TIMING
        self._handover, self._workspace_free = (_call("cuEventCreate", untimed) for _ in range(2))
        self._workspace = 0
        self._workspace_size = 0
        self._modules: dict[bytes, Any] = {}

    def load(self, code: bytes, symbols: Sequence[str]) -> list[Any]:
        # A module stays loaded for good, so a stencil that is built again must not add one.
        if (module := self._modules.get(code)) is None:
            module = self._modules[code] = _call("cuModuleLoadData", code)
        return [_call("cuModuleGetFunction", module, symbol.encode()) for symbol in symbols]

    def check_owner(self, name: str, address: int) -> None:
        ordinal = bindings("driver").CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        try:
            owner = _call("cuPointerGetAttribute", ordinal, address)
        except DeviceError as error:
            raise ValueError(f"'{name}' is not in memory that CUDA knows") from error
        if owner != self.number:
            raise ValueError(f"'{name}' is on GPU {owner}, but GPU {self.number} is current")

    def order(self, earlier: int, later: int) -> None:
        """Have the later stream wait for all that is now queued on the earlier."""
        _call("cuEventRecord", self._handover, earlier)
        _call("cuStreamWaitEvent", later, self._handover, 0)

    def take_workspace(self, size: int, stream: int) -> int:
        """Its address. What is queued on the stream from now on may use it."""
        if size > self._workspace_size:
            if self._workspace:
                _call("cuEventSynchronize", self._workspace_free)
                _call("cuMemFree", self._workspace)
            self._workspace = self._workspace_size = 0
            self._workspace, self._workspace_size = int(_call("cuMemAlloc", size)), size
        _call("cuStreamWaitEvent", stream, self._workspace_free, 0)
        return self._workspace

    def release_workspace(self, stream: int) -> None:
        _call("cuEventRecord", self._workspace_free, stream)

    def launch(self, function: Any, sizes: Sequence[int], stream: int, arguments: int) -> None:
        """`sizes` are those of the grid and then of a block."""
        _call("cuLaunchKernel", function, *sizes, 0, stream, arguments, 0)

    def zero(self, address: int, size: int, stream: int) -> None:
        _call("cuMemsetD8Async", address, 0, size, stream)

    def fetch(self, host_address: int, address: int, size: int, stream: int) -> None:
        _call("cuMemcpyDtoHAsync", host_address, address, size, stream)

    def wait(self, stream: int) -> None:
        _call("cuStreamSynchronize", stream)


_devices: dict[int, Device] = {}


def current_device() -> Device:
    """The thread's context. A thread without one gets that of the first GPU, as with CuPy."""
    _start()
    if not int(context := _call("cuCtxGetCurrent")):
        context = _call("cuDevicePrimaryCtxRetain", _call("cuDeviceGet", 0))
        _call("cuCtxSetCurrent", context)
    # A new context may have the address of one that is gone, but never its number.
    number = int(_call("cuCtxGetId", context))
    return _devices.get(number) or _devices.setdefault(number, Device())
