"""`reglet.ndsl` beside a stand-in for NDSL, which no registry carries."""

import enum
import importlib
import sys
import types

import pytest
from gt4py.cartesian import backend as gt4py_backends

NAME = "st:reglet:cpu:KJI"


@pytest.fixture
def config(monkeypatch):
    """As in NDSL, a backend must be in a table, and its second part must be in a closed enum."""
    config = types.ModuleType("ndsl.config.backend")
    config.BackendFramework = enum.Enum("BackendFramework", {"GRIDTOOLS": "gt"})
    table = config._NDSL_TO_GT4PY_BACKEND_NAMING = {"st:gt:cpu:KJI": "gt:cpu_ifirst"}

    class Backend:
        def __init__(self, name):
            self.name, self.built_by = name, gt4py_backends.from_name(table[name])
            self.framework = config.BackendFramework(name.split(":")[1])

        def as_gt4py(self):
            return self.built_by.name

        def is_orchestrated(self):
            return self.name.startswith("orch")

        def is_fortran_aligned(self):
            return self.built_by.storage_info["layout_map"](("I", "J", "K")) == (2, 1, 0)

    config.Backend = Backend
    monkeypatch.setitem(sys.modules, "ndsl", types.ModuleType("ndsl"))
    monkeypatch.setitem(sys.modules, config.__name__, config)
    yield config
    sys.modules.pop("reglet.ndsl", None)


def test_the_import_makes_the_backend_known(config):
    module = importlib.import_module("reglet.ndsl")
    backend = config.Backend(NAME)
    assert (module.NAME, module.backend.name, backend.as_gt4py()) == (NAME, NAME, "reglet")
    assert backend.framework is module.backend.framework != config.BackendFramework.GRIDTOOLS
    assert backend.framework.value == "reglet"
    assert config.Backend(module.CUDA_NAME).as_gt4py() == "reglet:cuda"


@pytest.mark.parametrize("missing", ["_NDSL_TO_GT4PY_BACKEND_NAMING", "BackendFramework"])
def test_a_version_without_the_tables_is_refused(config, missing):
    delattr(config, missing)
    with pytest.raises(ImportError, match=f"does not fit this version of NDSL.*{missing}"):
        importlib.import_module("reglet.ndsl")


def test_a_version_that_misreads_the_name_is_refused_and_left_as_it_was(config):
    config.Backend.is_orchestrated = lambda _: True
    with pytest.raises(ImportError, match="another backend"):
        importlib.import_module("reglet.ndsl")
    assert NAME not in config._NDSL_TO_GT4PY_BACKEND_NAMING
    with pytest.raises(ValueError, match="reglet"):
        config.BackendFramework("reglet")
