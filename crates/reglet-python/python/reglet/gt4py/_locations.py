"""Finds the user's file and line for a field access.

GT4Py numbers lines from the start of whichever function an access was written in, and forgets the
function when it inlines it. So each function is searched for a name at that line and column.
"""

import ast
import functools
import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gt4py.cartesian.utils import meta

#: What GT4Py appends to a local name each time it inlines a function.
_INLINING_SUFFIX = re.compile(r"(__[0-9a-f]{3}_\d+_\d+)+\b")


@dataclass(frozen=True)
class Mention:
    """One use of a name. Unlike a line number, it holds for as long as GT4Py's cache does."""

    function: str
    #: Its place among the names in the function's body, or `None` for the function as a whole.
    number: int | None
    #: The field's name as the user wrote it there.
    name: str


class Locator:
    """The source of a stencil and of the functions that it calls, parsed when it is needed."""

    def __init__(self, definition: Any) -> None:
        self._stencil = _qualified(definition)
        self._functions: dict[str, _Function] = {}
        for function in _reachable(definition, set()):
            self._functions.setdefault(_qualified(function), _Function(function))

    def mention(self, access: Any) -> Mention:
        """Where the access was written, or failing that, the stencil as a whole."""
        name = as_written(str(access.name))
        found = self._by_place.get((access.loc.line, access.loc.column), []) if access.loc else []
        # An argument has another name inside the function that it is passed to.
        whole = Mention(self._stencil, None, name)
        return min(found, key=lambda mention: mention.name != name, default=whole)

    def line(self, mention: Mention) -> tuple[str, int]:
        """The file, and the line in it."""
        function = self._functions.get(mention.function, self._functions[self._stencil])
        names, number = function.names, mention.number
        node = names[number] if number is not None and number < len(names) else function.tree
        return function.file, function.first_line + node.lineno - 1

    @functools.cached_property
    def _by_place(self) -> dict[tuple[int, int], list[Mention]]:
        mentions = defaultdict(list)
        for key, function in self._functions.items():
            # GT4Py parses a stencil without its decorators, and a function with them.
            skipped = function.tree.lineno - 1 if key == self._stencil else 0
            for number, node in enumerate(function.names):
                place = node.lineno - skipped, node.col_offset + 1
                mentions[place].append(Mention(key, number, node.id))
        return mentions


class _Function:
    def __init__(self, function: Any) -> None:
        self._function = function
        self.file: str = function.__code__.co_filename

    @functools.cached_property
    def tree(self) -> ast.FunctionDef:
        [tree] = ast.parse(textwrap.dedent(meta.get_source(self._function))).body
        assert isinstance(tree, ast.FunctionDef)
        return tree

    @functools.cached_property
    def names(self) -> list[ast.Name]:
        nodes = (node for statement in self.tree.body for node in ast.walk(statement))
        return [node for node in nodes if isinstance(node, ast.Name)]

    @functools.cached_property
    def first_line(self) -> int:
        try:
            return inspect.getsourcelines(self._function)[1]
        except OSError:
            return int(self._function.__code__.co_firstlineno)


def as_written(text: str) -> str:
    """The text with each name of an inlined function as the user wrote it."""
    return _INLINING_SUFFIX.sub("", text)


def _qualified(function: Any) -> str:
    return f"{function.__module__}.{function.__qualname__}"


def _reachable(function: Any, seen: set[Any]) -> Iterator[Any]:
    if function in seen:
        return
    seen.add(function)
    yield function
    facts = function._gtscript_
    for value in [*facts.get("externals", {}).values(), *facts.get("nonlocals", {}).values()]:
        if hasattr(value, "_gtscript_"):
            yield from _reachable(value, seen)
