"""Takes a kernel from `.rir` text to functions on a GPU."""

from dataclasses import replace
from typing import Any

from .._cache import device_code
from .._call import PlanBuilder, Runnable, byte_span
from .._native import Lowered, Module
from .._program import Options, Program, Version
from .._rir import KernelText
from . import _nvrtc
from ._driver import Device, current_device
from ._launch import LaunchPlan
from ._schedule import Schedule


class CudaProgram(Program):
    """A kernel, with a build for each kind of arrays and each GPU that it has met."""

    def __init__(self, text: KernelText, options: Options, usual: Version) -> None:
        super().__init__(text, options, usual)
        self._functions: dict[tuple[Version, Device], dict[str, Any]] = {}

    def prepare(self, version: Version | None = None) -> None:
        self._code(version or self._usual, current_device(), wait=False)

    def plan(self, builder: PlanBuilder, version: Version) -> Runnable:
        schedule = Schedule(self.lowered(version), builder.words)
        spans = [(byte_span(array), array.itemsize) for array in builder.examples]
        if not schedule.fits_32_bits([(end - start) // size for (start, end), size in spans]):
            version = replace(version, wide=True)
            schedule = Schedule(self.lowered(version), builder.words)
        device = current_device()
        if (version, device) not in self._functions:
            symbols = self.lowered(version).symbols
            code = self._code(version, device, wait=True)
            assert code is not None
            loaded = device.load(code, [symbol for _, symbol in symbols])
            self._functions[version, device] = dict(zip(dict(symbols), loaded, strict=True))
        functions = self._functions[version, device]
        return LaunchPlan(builder, schedule, device, functions, waits=self._options.device_sync)

    def _lower(self, module: Module, options: Options, version: Version) -> Lowered:
        return module.lower_for_cuda(options, version.unit_strides, version.wide)

    def _code(self, version: Version, device: Device, *, wait: bool) -> bytes | None:
        lowered = self.lowered(version)
        flags = [*lowered.flags, f"--gpu-architecture={device.architecture}"]
        flags += ["--generate-line-info"] if "-g" in self._options.cflags.split() else []
        source, facts = lowered.c_source, [_nvrtc.version(), flags]
        return device_code(
            source, device.architecture, facts, lambda: _nvrtc.compile_cubin(source, flags), wait
        )
