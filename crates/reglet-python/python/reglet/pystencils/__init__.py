"""Compiles pystencils kernels through Reglet."""

from typing import Any

from .._program import Options
from ._front_end import Source
from ._install import install, uninstall
from ._kernel import Kernel
from ._request import Request

__all__ = ["Kernel", "compile", "install", "uninstall"]


def compile(
    assignments: Any,
    config: Any = None,
    *,
    check_indices: bool = True,
    reassociate: bool = True,
    verify: bool = False,
    vector_math: bool = True,
    contract: bool = False,
    threads: bool = True,
    **options: Any,
) -> Kernel:
    """Build a kernel from what `pystencils.create_kernel` takes.

    Args:
        assignments: Assignments, an `AssignmentCollection` or a flow graph.
        config: A `CreateKernelConfig`.
        check_indices: Before anything is written, raise if an index that comes from an index list
            or other data is outside its array. Otherwise such a read gives zero, and such a write
            does nothing.
        reassociate: Let a floating-point sum or product take its terms in another order, so that
            it can use threads and vectors. That order is the same on any number of threads.
        verify: Check each pass against the reference interpreter.
        vector_math: Allow vector versions of `exp`, `pow` and the like.
        contract: Allow a multiplication and an addition to be fused.
        threads: Use as many threads as `OMP_NUM_THREADS` says, unless `config.cpu.openmp` says
            otherwise.
        options: Override fields of `config`, as in `create_kernel`.

    Raises:
        reglet.UnsupportedError: The kernel uses something that Reglet does not translate.
        reglet.CompilerError: The C compiler is missing, or it failed.
        reglet.DeviceError: The target is CUDA, and its packages, driver or GPU are missing.
    """
    build = Options(verify=verify, vector_math=vector_math, contract=contract, threads=threads)
    source = Source(Request.of(assignments, config, options))
    return Kernel(source, build, check_indices=check_indices, reassociate=reassociate)
