"""Arrays on a GPU, seen as NumPy arrays so that they get the same checks as those on the host."""

from types import SimpleNamespace
from typing import Any

import numpy as np

#: Stands for the null address of an empty array, which NumPy does not take.
_NOWHERE = 256


class DeviceArray(np.ndarray[Any, Any]):
    """The shape, strides and address of an array on a GPU. Its elements must never be touched."""

    #: The stream on which the array's owner queues its work, if it tells.
    stream: int | None

    def __array_finalize__(self, parent: Any) -> None:
        self.stream = getattr(parent, "stream", None)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {**self.__array_interface__, "stream": self.stream}

    def __repr__(self) -> str:
        return f"<array of {self.dtype} with the shape {self.shape}, on a GPU>"

    __str__ = __repr__


def interface_of(array: Any) -> dict[str, Any] | None:
    # A field of `gt4py.next` holds its array.
    return getattr(getattr(array, "ndarray", array), "__cuda_array_interface__", None)


def layout_of(interface: dict[str, Any]) -> tuple[object, ...]:
    """All but the address that the checks of a call look at."""
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    if strides is not None:
        strides = tuple(strides)
    is_masked = interface.get("mask") is not None
    return shape, strides, interface["typestr"], bool(interface["data"][1]), is_masked


def device_array(name: str, array: Any) -> DeviceArray:
    """A view of anything that has `__cuda_array_interface__`. Nothing is copied."""
    if isinstance(array, DeviceArray):
        return array
    if (interface := interface_of(array)) is None:
        raise TypeError(
            f"'{name}' is a {type(array).__name__}, which is not on a GPU: it has no "
            "__cuda_array_interface__; allocate it with gt4py.storage or CuPy"
        )
    if interface.get("mask") is not None:
        raise TypeError(f"'{name}' has a mask, which a kernel would not heed")
    shape, strides, typestr, is_read_only, _ = layout_of(interface)
    described = {
        "version": 3,
        "shape": shape,
        "strides": strides,
        "typestr": typestr,
        "data": (interface["data"][0] or _NOWHERE, is_read_only),
    }
    view = np.asarray(SimpleNamespace(__array_interface__=described, owner=array))
    if isinstance(dtype := getattr(array, "dtype", None), np.dtype) and dtype.names:
        view = view.view(dtype)
    result = view.view(DeviceArray)
    result.stream = interface.get("stream")
    return result
