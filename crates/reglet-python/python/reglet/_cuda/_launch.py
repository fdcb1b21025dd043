"""The call path: checked once for one set of array layouts, and then replayed."""

import ctypes
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._call import ArrayArgument, PlanBuilder, convert_scalar
from ._arrays import DeviceArray, interface_of, layout_of
from ._driver import Device, current_device, current_stream
from ._schedule import Schedule

_TYPES: dict[str, Any] = {
    "f32": ctypes.c_float,
    "f64": ctypes.c_double,
    **{f"i{bits}": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": getattr(ctypes, f"c_uint{bits}") for bits in (8, 16, 32, 64)},
}
#: What the driver aligns its own allocations to.
_ALIGNMENT = 256
_REMEMBERED_PLACEMENTS = 64


class LaunchPlan:
    """Runs a kernel on arrays that agree with those of the builder in all that was checked.

    An array of the builder's that is on the host is an output of the kernel's own. It starts as
    zero in the workspace, and is fetched before the call returns.
    """

    def __init__(
        self,
        builder: PlanBuilder,
        schedule: Schedule,
        device: Device,
        functions: Mapping[str, Any],
        *,
        waits: bool,
    ) -> None:
        self._device, self._waits, self._bindings = device, waits, schedule.bindings
        self._parameters = ctypes.create_string_buffer(schedule.parameter_bytes)
        self._pointers = (ctypes.c_uint64 * schedule.buffer_count)()
        slots = {
            word: _TYPES[parameter["type"]].from_buffer(self._parameters, parameter["offset"])
            for word, parameter in schedule.parameters.items()
        }
        for word, slot in slots.items():
            slot.value = builder.words[word]
        self._scalars = [
            (each.name, np.dtype(f"{each.kind}{each.size}"), slots.get(each.word))
            for each in builder.scalars
        ]
        # Without a place among the parameters, the turn goes where nothing reads it.
        self._turn = ctypes.c_int32()
        if schedule.turn_offset is not None:
            self._turn = ctypes.c_int32.from_buffer(self._parameters, schedule.turn_offset)

        given = list(zip(builder.arrays, builder.examples, strict=True))
        on_device = [(each, array) for each, array in given if isinstance(array, DeviceArray)]
        self._arrays = [each for each, _ in on_device]
        self._layouts = [_layouts(array) for _, array in on_device]
        self._records = [(each.name, array.dtype) for each, array in on_device if array.dtype.names]
        addresses = [array.__array_interface__["data"][0] for _, array in on_device]
        self._proximities = _proximities(self._arrays, addresses)
        self._placements: set[tuple[int, ...]] = set()

        self._outputs = [
            (each.name, self._bindings[each.word], array.nbytes)
            for each, array in given
            if not isinstance(array, DeviceArray) and each.word in self._bindings
        ]
        sizes = {**schedule.workspaces, **{binding: size for _, binding, size in self._outputs}}
        starts = [0, *itertools.accumulate(n + -n % _ALIGNMENT for n in sizes.values())]
        self._workspaces, self._workspace_size = list(zip(sizes, starts, strict=False)), starts[-1]
        self._steps = [
            (repeat, [(functions[it.entry], it.sizes, self._arguments(it.bindings)) for it in all])
            for repeat, all in schedule.steps()
        ]

    def run(self, arrays: dict[str, Any], scalars: dict[str, Any]) -> int | None:
        """Gives 0, or `None` without touching anything if the plan is for other arguments."""
        try:
            numbers = [convert_scalar(name, scalars[name], ty) for name, ty, _ in self._scalars]
        except (KeyError, TypeError, ValueError):
            return None
        addresses, streams = [], set()
        for argument, layouts in zip(self._arrays, self._layouts, strict=True):
            interface = interface_of(arrays.get(argument.name))
            if interface is None or layout_of(interface) not in layouts:
                return None
            addresses.append(interface["data"][0])
            streams.add(interface.get("stream"))
        # The interface does not always tell where the members of a record are.
        if any(getattr(arrays[name], "dtype", None) != dtype for name, dtype in self._records):
            return None
        device = self._device
        if current_device() is not device or not self._is_placed_alike(tuple(addresses)):
            return None

        stream = current_stream()
        others = sorted(each for each in streams if each and each != stream)
        with device.lock:
            for (_, _, slot), number in zip(self._scalars, numbers, strict=True):
                if slot is not None:
                    slot.value = number
            for argument, address in zip(self._arrays, addresses, strict=True):
                if argument.word in self._bindings:
                    lowest = address + argument.pointer_offset
                    self._pointers[self._bindings[argument.word]] = lowest
            for other in others:
                device.order(other, stream)
            self._queue(stream, arrays)
            for other in others:
                device.order(stream, other)
        if self._waits or self._outputs:
            device.wait(stream)
        return 0

    def _queue(self, stream: int, arrays: dict[str, Any]) -> None:
        device, pointers = self._device, self._pointers
        if self._workspace_size:
            start = device.take_workspace(self._workspace_size, stream)
            for binding, offset in self._workspaces:
                pointers[binding] = start + offset
        try:
            for _, binding, size in self._outputs:
                device.zero(pointers[binding], size, stream)
            for repeat, launches in self._steps:
                for turn in range(repeat):
                    self._turn.value = turn
                    for function, sizes, arguments in launches:
                        device.launch(function, sizes, stream, ctypes.addressof(arguments))
            for name, binding, size in self._outputs:
                device.fetch(arrays[name].ctypes.data, pointers[binding], size, stream)
        finally:
            if self._workspace_size:
                device.release_workspace(stream)

    def _arguments(self, bindings: Sequence[int]) -> Any:
        """A pointer to each argument of a launch. The first buffer is passed by value."""
        first, pointers = ctypes.addressof(self._parameters), ctypes.addressof(self._pointers)
        places = [pointers + 8 * binding if binding else first for binding in bindings]
        return (ctypes.c_void_p * len(places))(*places)

    def _is_placed_alike(self, addresses: tuple[int, ...]) -> bool:
        """Whether the arrays are aligned, and overlap as the builder's did."""
        if addresses in self._placements:
            return True
        pairs = list(zip(self._arrays, addresses, strict=True))
        if any(address % each.alignment for each, address in pairs):
            return False
        if _proximities(self._arrays, addresses) != self._proximities:
            return False
        for each, address in pairs:
            if address and each.touched_bytes[0] < each.touched_bytes[1]:
                self._device.check_owner(each.name, address + each.touched_bytes[0])
        if len(self._placements) >= _REMEMBERED_PLACEMENTS:
            self._placements.clear()
        self._placements.add(addresses)
        return True


def _layouts(array: DeviceArray) -> list[tuple[object, ...]]:
    """The ways to say its layout: the strides of an array in C's order may be left out."""
    interface = array.__cuda_array_interface__
    return [layout_of(interface), layout_of({**interface, "strides": array.strides})]


def _proximities(
    arrays: Sequence[ArrayArgument], addresses: Sequence[int]
) -> list[tuple[int, int, int]]:
    """The pairs that might overlap. Layouts and distance together decide whether they really do."""
    spans = [
        (address + each.touched_bytes[0], address + each.touched_bytes[1])
        for each, address in zip(arrays, addresses, strict=True)
    ]
    return [
        (first, second, addresses[second] - addresses[first])
        for first, second in itertools.combinations(range(len(arrays)), 2)
        if (arrays[first].written or arrays[second].written)
        and max(spans[first][0], spans[second][0]) < min(spans[first][1], spans[second][1])
    ]
