"""A stand-in for NVIDIA's driver, on which CUDA kernels run on the host. It is only for tests.

    python cuda_stand_in.py compare.py --backends reglet:cuda --check-only
    python cuda_stand_in.py compare_pystencils.py --backends reglet --check-only
    python sanitized.py cuda_stand_in.py -m pytest test_cuda.py

It is a `libcuda` whose functions are those of `Driver`, so the package and NVIDIA's bindings run as
they are. Each kernel is compiled by NVRTC for `sm_80` and `sm_90`, and then by `g++` behind
`cuda_on_host.h`. Launches stay in their streams until they are waited for, so a missing wait shows.
"""

import ctypes
import functools
import importlib.metadata
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from ctypes import c_char_p, c_int, c_uint, c_uint64
from pathlib import Path

import numpy as np

import nvrtc_check
from reglet._cuda import _nvrtc

HEADER = Path(__file__).parents[3] / "tests/src/stencils/cuda_on_host.h"
_LIBCUDA = """
void *(*find)(const char *);
int cuGetProcAddress_v2(const char *name, void **function, int version, long flags, int *status) {
    return (*function = find(name)) ? 0 : 500;
}
"""
_INVALID_VALUE, _CONTEXT = 1, 0xC0
_FOLDER = tempfile.TemporaryDirectory(prefix="reglet-stand-in-")


def _build(source, name, compiler, *flags):
    path = Path(_FOLDER.name) / name
    environment = {key: value for key, value in os.environ.items() if key != "LD_PRELOAD"}
    command = [*compiler, "-shared", "-fPIC", *flags, "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True, env=environment)
    return ctypes.CDLL(str(path))


def _put(address, value, ctype=c_uint64):
    ctype.from_address(address).value = value


def _takes(*types):
    def mark(method):
        method.types = types
        return method

    return mark


P = c_uint64


class Driver:
    def __init__(self):
        #: The text of each cubin that NVRTC has made.
        self.sources = {}
        #: The stream of each launch so far, and the sizes of the allocations.
        self.launches, self.allocations = [], []
        #: For addresses that are to seem on another GPU, or on none, what they give.
        self.owners = {}
        self.context = 0
        self._queues = defaultdict(list)
        self._objects = [None]
        self._memory = {}

    def flush(self, stream=None):
        for each in [*self._queues] if stream is None else [stream]:
            self._run_until(each, len(self._queues[each]))

    @property
    def pending(self):
        return sum(work is not None for queue in self._queues.values() for work in queue)

    def _run_until(self, stream, end):
        queue = self._queues[stream]
        for index in range(end):
            work, queue[index] = queue[index], None
            if work:
                work()

    def _new(self, address, thing):
        self._objects.append(thing)
        _put(address, len(self._objects) - 1)

    @_takes(c_uint)
    def cuInit(self, flags):
        return 0

    @_takes(P, c_int)
    def cuDeviceGet(self, device, number):
        _put(device, number, c_int)

    @_takes(P, c_int, c_int)
    def cuDeviceGetAttribute(self, value, attribute, device):
        _put(value, {75: 8, 76: 0}[attribute], c_int)

    @_takes(P, c_int)
    def cuDevicePrimaryCtxRetain(self, context, device):
        _put(context, _CONTEXT)

    @_takes(P)
    def cuCtxSetCurrent(self, context):
        self.context = context

    @_takes(P)
    def cuCtxGetCurrent(self, context):
        _put(context, self.context)

    @_takes(P, P)
    def cuCtxGetId(self, context, number):
        _put(number, context)

    @_takes(P)
    def cuCtxGetDevice(self, device):
        _put(device, 0, c_int)

    @_takes(P, c_int, P)
    def cuPointerGetAttribute(self, value, attribute, address):
        assert attribute == 9
        if (owner := self.owners.get(address, 0)) is None:
            return _INVALID_VALUE
        _put(value, owner, c_int)

    @_takes(P, P)
    def cuModuleLoadData(self, module, image):
        [source] = [text for code, text in self.sources.items() if _starts_with(image, code)]
        kernels = re.findall(r"__launch_bounds__\(\d+\) (\w+)\(", source)
        text = HEADER.read_text() + source + "".join(f"ON_HOST({name})\n" for name in kernels)
        flags = ["-std=c++20", "-w", "-Wno-narrowing", "-ffp-contract=off"]
        flags += shlex.split(os.environ.get("REGLET_CFLAGS", ""))
        library = _build(text, f"{len(self._objects)}.so", ["g++", "-xc++"], *flags)
        self._new(module, (library, source))

    @_takes(P, P, c_char_p)
    def cuModuleGetFunction(self, function, module, name):
        library, source = self._objects[module]
        threads, listed = re.search(rf"\((\d+)\) {name.decode()}\((.*?)\)", source, re.S).groups()
        size = int(
            re.search(r"sizeof\(RgParameters\) == (\d+)", source + "sizeof(RgParameters) == 0")[1]
        )
        sizes = [8 if "*" in each else size for each in listed.split(",") if each != "void"]
        self._new(function, (library, library[f"{name.decode()}_on_host"], sizes, int(threads)))

    @_takes(P, *[c_uint] * 7, P, P, P)
    def cuLaunchKernel(self, function, *rest):
        *sizes, shared, stream, arguments, extra = rest
        library, kernel, lengths, threads = self._objects[function]
        if 0 in sizes or max(sizes[1:3]) > 65535 or np.prod(sizes[3:]) > threads or shared or extra:
            return _INVALID_VALUE
        # As the driver does, copy the arguments before returning.
        places = (c_uint64 * len(lengths)).from_address(arguments)
        copies = [ctypes.string_at(*each) for each in zip(places, lengths, strict=True)]
        given = kernel, (c_uint * 6)(*sizes), (c_char_p * len(copies))(*copies)
        self.launches.append(stream)
        self._queues[stream].append(lambda: library.on_host_launch(*given))

    @_takes(P, P)
    def cuMemAlloc(self, address, size):
        # It is not zero, so that a read of an unset element shows.
        memory = np.full(size, 0xA5, np.uint8)
        self._memory[memory.ctypes.data] = memory
        self.allocations.append(size)
        _put(address, memory.ctypes.data)

    @_takes(P)
    def cuMemFree(self, address):
        del self._memory[address]

    @_takes(P, ctypes.c_ubyte, P, P)
    def cuMemsetD8Async(self, address, byte, size, stream):
        self._queues[stream].append(lambda: ctypes.memset(address, byte, size))

    @_takes(P, P, P, P)
    def cuMemcpyDtoHAsync(self, to, address, size, stream):
        self._queues[stream].append(lambda: ctypes.memmove(to, address, size))

    @_takes(P, c_uint)
    def cuEventCreate(self, event, flags):
        self._new(event, (1, 0))

    @_takes(P, P)
    def cuEventRecord(self, event, stream):
        self._objects[event] = stream, len(self._queues[stream])

    @_takes(P)
    def cuEventSynchronize(self, event):
        self._run_until(*self._objects[event])

    @_takes(P, P, c_uint)
    def cuStreamWaitEvent(self, stream, event, flags):
        self._queues[stream].append(functools.partial(self._run_until, *self._objects[event]))

    @_takes(P)
    def cuStreamSynchronize(self, stream):
        self.flush(stream)


def _starts_with(address, code):
    # An ELF header tells where the file ends, so equal headers mean equal lengths.
    return (
        ctypes.string_at(address, 64) == code[:64] and ctypes.string_at(address, len(code)) == code
    )


def _callback(method):
    def call(*arguments):
        try:
            return method(*arguments) or 0
        except Exception:
            sys.excepthook(*sys.exc_info())
            return 999

    return ctypes.CFUNCTYPE(c_int, *method.types)(call)


@functools.cache
def install():
    """Put the stand-in in the driver's place for the rest of the process, and give it."""
    driver = Driver()
    driver.callbacks = {
        name.encode(): _callback(getattr(driver, name)) for name in dir(Driver) if name[:2] == "cu"
    }
    driver.find = ctypes.CFUNCTYPE(ctypes.c_void_p, c_char_p)(
        lambda name: ctypes.cast(driver.callbacks.get(name), ctypes.c_void_p).value
    )
    driver.library = _build(_LIBCUDA, "libcuda.so.1", ["gcc", "-xc"], "-Wl,-soname,libcuda.so.1")
    find = ctypes.c_void_p.in_dll(driver.library, "find")
    find.value = ctypes.cast(driver.find, ctypes.c_void_p).value
    # Under AddressSanitizer, NVRTC does not look for this in its own folder.
    for file in importlib.metadata.files("nvidia-cuda-nvrtc-cu12"):
        if file.name.startswith("libnvrtc-builtins.so"):
            ctypes.CDLL(str(file.locate()))
    compile_cubin = _nvrtc.compile_cubin

    def compile_and_note(source, flags):
        code = compile_cubin(source, flags)
        driver.sources[code] = source
        nvrtc_check.log_of(source, [flag for flag in flags if "=sm_" not in flag], "sm_90")
        return code

    _nvrtc.compile_cubin = compile_and_note
    return driver


class OnDevice(np.ndarray):
    """Host memory that says it is on a GPU."""

    stream = None

    @property
    def __cuda_array_interface__(self):
        return {**self.__array_interface__, "stream": self.stream}


def pass_host_arrays():
    """Let a script that knows no GPU give its NumPy arrays and storages to the backend."""
    from gt4py.storage.cartesian import layout_registry

    from reglet._cuda import _arrays, _launch
    from reglet.gt4py import RegletCudaBackend

    on_host = {**RegletCudaBackend.storage_info, "device": "cpu"}
    layout_registry.register(RegletCudaBackend.name, on_host)
    interface_of = _arrays.interface_of
    _arrays.interface_of = _launch.interface_of = lambda array: (
        interface_of(array) or getattr(array, "__array_interface__", None)
    )


def send_pystencils_to_cuda(driver):
    """Let such a script's `reglet.pystencils.compile` build for CUDA, and its calls wait."""
    import pystencils

    import reglet.pystencils

    compile_kernel = reglet.pystencils.compile

    def compile_for_cuda(assignments, **options):
        kernel = compile_kernel(assignments, **options, target=pystencils.Target.CUDA)
        return lambda **arguments: (kernel(**arguments), driver.flush())

    reglet.pystencils.compile = compile_for_cuda


if __name__ == "__main__":
    os.environ["GT_CACHE_ROOT"] = os.environ["XDG_CACHE_HOME"] = _FOLDER.name
    install()
    pass_host_arrays()
    if sys.argv[1] == "-m":
        sys.argv = sys.argv[2:]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        if "pystencils" in Path(sys.argv[1]).name:
            send_pystencils_to_cuda(install())
        sys.argv = sys.argv[1:]
        sys.path.insert(0, str(Path(sys.argv[0]).parent))
        runpy.run_path(sys.argv[0], run_name="__main__")
