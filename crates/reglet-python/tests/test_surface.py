"""What the package promises to keep."""

import inspect
from pathlib import Path

import pytest

import reglet
import reglet.gt4py
import reglet.pystencils

DOCS = Path(__file__).parents[3] / "docs"
MANUAL = "".join((DOCS / f"{page}.md").read_text() for page in ("gt4py", "pystencils", "cuda"))


def test_only_the_front_ends_are_public_modules():
    package = Path(reglet.__file__).parent
    assert not [path for path in package.rglob("*.py") if not path.name.startswith("_")]
    assert {path.parent.name for path in package.glob("[!_]*/__init__.py")} == {
        "gt4py",
        "ndsl",
        "pystencils",
    }


@pytest.mark.parametrize("module", [reglet, reglet.gt4py, reglet.pystencils])
def test_each_public_name_is_in_the_manual(module):
    assert [name for name in module.__all__ if f"`{module.__name__}.{name}" not in MANUAL] == []


def test_each_option_and_attribute_is_in_the_manual():
    parameters = inspect.signature(reglet.pystencils.compile).parameters.values()
    names = [each.name for each in parameters if each.kind == each.KEYWORD_ONLY]
    names += reglet.gt4py.RegletCudaBackend.options
    names += [name for name in dir(reglet.pystencils.Kernel) if not name.startswith("_")]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
