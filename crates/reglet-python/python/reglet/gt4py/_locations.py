"""Finds the user's file and line for a field access.

GT4Py numbers lines from the start of whichever function an access was written in, and forgets the
function when it inlines it. So each function is searched for a name at that line and column.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gt4py.cartesian.utils import meta

#: What GT4Py appends to a local name each time it inlines a function.
_INLINING_SUFFIX = re.compile(r"(__[0-9a-f]{3}_\d+_\d+)+$")


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    #: The field's name as the user wrote it there.
    name: str


def locate(definition: Any, access: Any) -> Location:
    """Where the access was written, or failing that, where the stencil starts."""
    name = _INLINING_SUFFIX.sub("", access.name)
    found = [
        Location(function.__code__.co_filename, _first_line(function) + node.lineno - 1, node.id)
        for function in _functions(definition, set())
        for node in ast.walk(ast.parse(textwrap.dedent(meta.get_source(function))))
        if isinstance(node, ast.Name)
        and access.loc is not None
        and (node.lineno, node.col_offset + 1) == (access.loc.line, access.loc.column)
    ]
    # An argument has another name inside the function that it is passed to.
    found.sort(key=lambda location: location.name != name)
    start = Location(definition.__code__.co_filename, _first_line(definition), name)
    return found[0] if found else start


def _functions(function: Any, seen: set[Any]) -> Iterator[Any]:
    if function in seen:
        return
    seen.add(function)
    yield function
    facts = function._gtscript_
    for value in [*facts.get("externals", {}).values(), *facts.get("nonlocals", {}).values()]:
        if hasattr(value, "_gtscript_"):
            yield from _functions(value, seen)


def _first_line(function: Any) -> int:
    try:
        return inspect.getsourcelines(function)[1]
    except OSError:
        return int(function.__code__.co_firstlineno)
