"""Compiles kernels with NVRTC, and launches them through NVIDIA's driver."""

from ._arrays import device_array
from ._program import CudaProgram

__all__ = ["CudaProgram", "device_array"]
