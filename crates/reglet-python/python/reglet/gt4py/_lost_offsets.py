"""Refuses the offset that GT4Py's front end drops without a word.

It keeps only the level of `a[1, 0, level]`, so every backend would read the point's own column.
"""

from typing import Any

from gt4py.cartesian.frontend import node_util, nodes
from gt4py.cartesian.frontend.gtscript_frontend import GTScriptParser

from .._errors import UnsupportedError
from ._locations import Locator


def refuse_lost_offsets(builder: Any, locator: Locator) -> None:
    """Only the parser's own tree still has such an offset, so this parses the stencil again."""
    parser = GTScriptParser(
        builder.definition,
        externals=builder.externals,
        dtypes=builder.dtypes,
        options=builder.options,
    )
    _Refuser(locator).visit(parser.run(builder.backend.name).computations)


class _Refuser(node_util.IRNodeVisitor):
    def __init__(self, locator: Locator) -> None:
        self._locator = locator

    def visit_FieldRef(self, node: Any) -> None:
        offset = node.offset if isinstance(node.offset, dict) else {}
        is_shifted = any(offset.get(axis, 0) != 0 for axis in "IJ")
        if is_shifted and isinstance(offset.get("K"), nodes.Expr):
            mention = self._locator.mention(node)
            file, line = self._locator.line(mention)
            raise UnsupportedError(
                f"{file}:{line}: GT4Py drops the horizontal offset of '{mention.name}' beside a "
                "variable level; assign the shifted field to a temporary in an earlier "
                "computation, and take the level of that"
            )
        self.generic_visit(node)
