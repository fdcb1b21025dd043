"""The backend `"reglet:cuda"`."""

import time
from typing import Any, ClassVar

from gt4py.cartesian import backend, stencil_object
from gt4py.cartesian.definitions import LITERAL_INT_PRECISION, get_integer_type
from gt4py.cartesian.frontend import gtscript_frontend
from gt4py.storage.cartesian import layout
from gt4py.storage.cartesian import utils as storage_utils

from .._call import Array
from .._cuda import CudaProgram, device_array
from .._program import Options
from ._backend import RegletBackend
from ._stencil import Kernel, RegletStencil


class _CudaKernel(Kernel):
    program_class = CudaProgram

    def _view(self, name: str, field: Any) -> Array:
        return device_array(name, field)


class RegletCudaStencil(RegletStencil):
    """A GT4Py stencil object that runs on an NVIDIA GPU."""

    def _make_kernel(self, options: Options) -> Kernel:
        return _CudaKernel(self, options)

    def _is_plain(self, field: Any) -> bool:
        return not (hasattr(field, "__gt_origin__") or hasattr(field, "__gt_dims__"))

    def _may_replay(self, fields: dict[str, Any]) -> bool:
        return all(map(self._is_plain, fields.values()))

    def _check_and_run(
        self,
        field_args: dict[str, Any],
        parameter_args: dict[str, Any],
        domain: Any,
        origin: Any,
        *,
        validate_args: bool,
        exec_info: dict[str, Any] | None,
    ) -> None:
        """GT4Py's checks, without its way to them, which takes each array through CuPy."""
        if exec_info is not None:
            exec_info["call_run_start_time"] = time.perf_counter()
        integer = get_integer_type(self.options.get("literal_int_precision", LITERAL_INT_PRECISION))
        enums = gtscript_frontend._ENUM_REGISTER.values()
        scalars = {
            name: integer(value.value) if type(value) in enums else value
            for name, value in parameter_args.items()
        }
        infos = {name: _describe(name, field) for name, field in field_args.items()}
        key = stencil_object._compute_domain_origin_cache_key(infos, scalars, domain, origin)
        if (checked := self._domain_origin_cache.get(key)) is None:
            origin = self._normalize_origins(infos, self.field_info, origin)
            if domain is None:
                domain = self._get_max_domain(infos, self.domain_info, self.field_info, origin)
            if validate_args:
                self._validate_args(infos, scalars, domain, origin)
            checked = self._domain_origin_cache[key] = domain, origin
        arrays = {name: info and info.array for name, info in infos.items()}
        self.run(_domain_=checked[0], _origin_=checked[1], exec_info=exec_info, **arrays, **scalars)
        if exec_info is not None:
            exec_info["call_run_end_time"] = time.perf_counter()


def _describe(name: str, field: Any) -> Any:
    """The argument with its axes in the order I, J, K, and then its data dimensions by number."""
    if field is None:
        return None
    array, ordered = device_array(name, field), None
    if (given := storage_utils.get_dims(field)) is not None:
        data = sorted((each for each in given if each.isdigit()), key=int)
        ordered = (*(axis for axis in "IJK" if axis in given), *data)
        array = array.transpose([given.index(each) for each in ordered])
    return stencil_object.ArgsInfo("gpu", array, field, storage_utils.get_origin(field), ordered)


class RegletCudaBackend(RegletBackend):
    """Compiles a stencil through Reglet's passes and NVRTC."""

    name = "reglet:cuda"
    options: ClassVar[dict[str, Any]] = {
        **RegletBackend.options,
        "device_sync": {"versioning": True, "type": bool},
    }
    languages: ClassVar[dict[str, Any]] = {"computation": "cuda", "bindings": ["python"]}
    # The alignment counts elements, and lets a warp's row start on a line of the cache.
    storage_info: ClassVar[Any] = layout.LayoutInfo(
        {**RegletBackend.storage_info, "alignment": 32, "device": "gpu"}
    )
    stencil_class = RegletCudaStencil


backend.register(RegletCudaBackend)
