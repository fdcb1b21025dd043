"""What pystencils is asked to make a kernel of."""

import dataclasses
from typing import Any

import pystencils as ps
from pystencils.codegen.driver import DefaultKernelCreationDriver
from pystencils.flow.codegen import FlowCodegenDriver
from pystencils.flow.flowgraph import Flowgraph, FlowgraphNode
from pystencils.grids import PatchSlice

from .._errors import UnsupportedError


class Request:
    """Assignments and their configuration, copied, since the caller may go on to change them."""

    def __init__(self, assignments: Any, config: Any, patch_slice: Any) -> None:
        if isinstance(assignments, ps.AssignmentCollection):
            main, subexpressions = assignments.main_assignments, assignments.subexpressions
            assignments = assignments.copy(list(main), list(subexpressions))
        elif isinstance(assignments, list):
            assignments = list(assignments)
        self.config = config.copy()
        self._is_flow = _is_flow(assignments)
        self._arguments = (assignments, patch_slice) if self._is_flow else (assignments,)

    @classmethod
    def of(cls, assignments: Any, config: Any, options: dict[str, Any]) -> "Request":
        """From the arguments of `create_kernel`."""
        options = dict(options)
        part = options.pop("ispace", None) if _is_flow(assignments) else None
        config = dataclasses.replace(config or ps.CreateKernelConfig(), **options)
        return cls(assignments, config, None if part is None else PatchSlice.from_slice(part))

    @property
    def is_for_cuda(self) -> bool:
        return bool(self.config.get_target() == ps.Target.CUDA)

    @property
    def allows_threads(self) -> bool:
        """Only an explicit `False` forbids them, though that is also pystencils' default."""
        openmp = self.config.cpu.openmp
        return not openmp.is_option_set("enable") or bool(openmp.get_option("enable"))

    def parse(self) -> tuple[Any, Any]:
        """pystencils' context for the kernel, and the typed body."""
        if not (target := self.config.get_target()).is_cpu() and not self.is_for_cuda:
            raise UnsupportedError(f"the target {target.name} is not supported, only CPUs and CUDA")
        driver = self._driver()
        return driver._ctx, driver.parse_kernel_body(*self._arguments)

    def create(self) -> Any:
        """pystencils' own `Kernel`, which is not compiled."""
        return self._driver()(*self._arguments)

    def _driver(self) -> Any:
        return (FlowCodegenDriver if self._is_flow else DefaultKernelCreationDriver)(self.config)


def _is_flow(assignments: Any) -> bool:
    return isinstance(assignments, FlowgraphNode | Flowgraph)
