"""The backend class, and its part in GT4Py's cache."""

import functools
import hashlib
import os
import pickle
import re
import time
import types
import warnings
from pathlib import Path
from typing import Any, ClassVar

import gt4py
from gt4py.cartesian import backend
from gt4py.cartesian.backend.module_generator import BaseModuleGenerator
from gt4py.cartesian.gtc.passes import OirPipeline
from gt4py.storage.cartesian import layout

from .._cache import write_atomically
from .._errors import BuildError, UnsetTemporaryWarning
from .._native import Module, Rejected, __version__
from .._program import Options
from .._toolchain import cpu_identity
from ._front_end import Source, read
from ._locations import Locator, Mention
from ._lost_offsets import refuse_lost_offsets
from ._stencil import RegletStencil
from ._translate import Translation, translate

_I_FASTEST = layout.layout_maker_factory((2, 1, 0))


class _ModuleGenerator(BaseModuleGenerator):
    """Writes the Python module of a stencil. It holds the `.rir`, so loading skips the parser."""

    def __init__(
        self, builder: Any, source: Source, translation: Translation, mentions: dict[int, Mention]
    ) -> None:
        # The parsed GTIR has all that the base class reads, without the cost of GT4Py's passes.
        view = types.SimpleNamespace(
            gtir=source.gtir,
            options=builder.options,
            backend=builder.backend,
            class_name=builder.class_name,
        )
        super().__init__(view)
        self._translation = translation
        self._mentions = mentions

    def generate_imports(self) -> str:
        return "\n".join(
            [
                "from reglet._rir import KernelText",
                f"from reglet.gt4py import {self.generate_base_class_name()}",
                "from reglet.gt4py._indices import Levels, Strays",
                "from reglet.gt4py._locations import Mention",
                "from reglet.gt4py._translate import Translation",
            ]
        )

    def generate_base_class_name(self) -> str:
        return str(self.builder.backend.stencil_class.__name__)

    def generate_class_members(self) -> str:
        return f"\n_translation = {self._translation!r}\n_mentions = {self._mentions!r}\n"

    def generate_docstring(self) -> str:
        text: str = super().generate_docstring()
        return text.replace("\\", "\\\\").replace('"', '\\"')

    def generate_implementation(self) -> str:
        fields, scalars = (
            ", ".join(f"{name!r}: {name}" for name in names)
            for names in (self.args_data.field_info, self.args_data.parameter_info)
        )
        return f"self._launch(_domain_, _origin_, exec_info, {{{fields}}}, {{{scalars}}})"


class RegletBackend(backend.BaseBackend):
    """Compiles a stencil through Reglet's passes and the system's C compiler."""

    name = "reglet"
    options: ClassVar[dict[str, Any]] = {
        "verify": {"versioning": True, "type": bool},
        "vector_math": {"versioning": True, "type": bool},
        "contract": {"versioning": True, "type": bool},
        "threads": {"versioning": True, "type": bool},
        "propagate_nan": {"versioning": True, "type": bool},
        # The options of GT4Py's compiled backends.
        "opt_level": {"versioning": True, "type": str},
        "extra_opt_flags": {"versioning": True, "type": str},
        "debug_mode": {"versioning": True, "type": bool},
        "add_profile_info": {"versioning": True, "type": bool},
        "verbose": {"versioning": False, "type": bool},
        "clean": {"versioning": False, "type": bool},
        "oir_pipeline": {"versioning": False, "type": OirPipeline},
    }
    languages: ClassVar[dict[str, Any]] = {"computation": "c", "bindings": ["python"]}
    storage_info: ClassVar[Any] = layout.LayoutInfo(
        alignment=8,
        device="cpu",
        layout_map=_I_FASTEST,
        is_optimal_layout=layout.layout_checker_factory(_I_FASTEST),
    )
    stencil_class: ClassVar[type[RegletStencil]] = RegletStencil
    MODULE_GENERATOR_CLASS = _ModuleGenerator

    @property
    def extra_cache_info(self) -> dict[str, Any]:
        return {"reglet_version": _translator_version(), "reglet_cpu": cpu_identity()}

    @property
    def extra_cache_validation_keys(self) -> list[str]:
        return list(self.extra_cache_info)

    def load(self) -> Any:
        """The stencil class from GT4Py's cache, or `None` if it is missing, stale or damaged."""
        start = time.perf_counter()
        self.check_options(self.builder.options)
        stencil_class = self._cached_class()
        self._record_time("load_time", start)
        return stencil_class and self._with_kernel(stencil_class)

    def generate(self) -> Any:
        """Translate the stencil, write its module and compile it."""
        builder = self.builder
        self.check_options(builder.options)
        _ = builder.gtir_pipeline
        start = time.perf_counter()
        source, translation, mentions = self._translated()
        self._record_time("codegen_time", start)

        start = time.perf_counter()
        if not builder.options._impl_opts.get("disable-code-generation", False):
            text = _ModuleGenerator(builder, source, translation, mentions)(source.module_data())
            path = builder.module_path
            path.parent.mkdir(parents=True, exist_ok=True)
            # GT4Py writes these in place, where another rank could read half of one.
            write_atomically(path, text.encode())
            if info_path := builder.caching.cache_info_path:
                write_atomically(info_path, pickle.dumps(builder.caching.generate_cache_info()))
        stencil_class = self._load()
        self._record_time("module_time", start)
        return self._with_kernel(stencil_class)

    def _cached_class(self) -> Any:
        # GT4Py's own test compares the present keys with themselves, not with the stored ones.
        unchecked = self.builder.options._impl_opts.get("disable-cache-validation", False)
        try:
            if not unchecked:
                # Its `cache_info` would hash the whole definition six times over.
                stored = self.builder.module_path.with_suffix(".cacheinfo").read_bytes()
                if not self.extra_cache_info.items() <= pickle.loads(stored).items():
                    return None
            stencil_class = self._load()
            return None if stencil_class.__abstractmethods__ else stencil_class
        except Exception:
            return None

    def _with_kernel(self, stencil_class: Any) -> Any:
        start = time.perf_counter()
        stencil_class._locator = Locator(self.builder.definition)
        try:
            options = _options(self.builder.options.backend_opts)
            kernel = stencil_class()._make_kernel(options)
            kernel.program.prepare()
        except Rejected as rejection:
            message, line = rejection.args
            mention = stencil_class._mentions.get(line)
            raise self._build_error(message, stencil_class._locator, mention) from None
        stencil_class._kernel = kernel
        self._warn(stencil_class)
        if self.builder.options.backend_opts.get("verbose"):
            print(stencil_class().report)
        self._record_time("build_time", start)
        return stencil_class

    def _warn(self, stencil_class: Any) -> None:
        """One warning for each name on each of the user's lines."""
        messages: dict[tuple[str, int, str], str] = {}
        for message, line in stencil_class._kernel.program.module.unset_reads:
            if mention := stencil_class._mentions.get(line):
                file, number = stencil_class._locator.line(mention)
                messages.setdefault((file, number, mention.name), message)
        for (file, number, name), message in messages.items():
            text = re.sub(r"`.*?`", f"'{name}'", message, count=1)
            warnings.warn_explicit(
                f"{text}; where it is uninitialized, it reads as zero",
                UnsetTemporaryWarning,
                file,
                number,
                module=self.builder.definition.__module__,
            )

    def _translated(self) -> tuple[Source, Translation, dict[int, Mention]]:
        source, locator = read(self.builder), Locator(self.builder.definition)
        propagate_nan = bool(self.builder.options.backend_opts.get("propagate_nan"))
        translation, origins = translate(source, propagate_nan=propagate_nan)
        if translation.has_variable_levels:
            refuse_lost_offsets(self.builder, locator)
        try:
            lines = {line for _, line in Module(translation.text.render()).unset_reads if line}
        except Rejected as rejection:
            message, line = rejection.args
            access = line and origins[line - 1]
            raise self._build_error(message, locator, access and locator.mention(access)) from None
        lines.update(translation.text.stage_lines())
        accesses = ((line, origins[line - 1]) for line in sorted(lines))
        return source, translation, {n: locator.mention(each) for n, each in accesses if each}

    def _build_error(self, message: str, locator: Locator, mention: Mention | None) -> BuildError:
        where = ":".join(map(str, locator.line(mention))) if mention else self.builder.options.name
        return BuildError(f"{where}: {message}")

    def _record_time(self, key: str, start: float) -> None:
        if (build_info := self.builder.options.build_info) is not None:
            build_info[key] = time.perf_counter() - start


def _options(given: dict[str, Any]) -> Options:
    debug = bool(given.get("debug_mode"))
    flags = ["-O0", "-g"] if debug else ["-g"] if given.get("add_profile_info") else []
    level = "0" if debug else str(given.get("opt_level", "2"))
    switches = ("verify", "vector_math", "contract", "threads", "device_sync")
    chosen: dict[str, Any] = {name: bool(given[name]) for name in switches if name in given}
    return Options(
        optimize={"0": 0, "1": 1}.get(level, 2),
        cflags=" ".join([*flags, given.get("extra_opt_flags", "")]),
        **chosen,
    )


@functools.cache
def _translator_version() -> str:
    """Changes whenever a stencil could be translated differently, also between releases."""
    here = Path(__file__).parent
    digest = hashlib.sha256(os.fsencode(gt4py.__version__))
    for path in sorted([*here.glob("*.py"), here.parent / "_rir.py"]):
        digest.update(path.read_bytes())
    return f"{__version__}+{digest.hexdigest()[:16]}"


backend.register(RegletBackend)
