"""Translates OIR expressions and field accesses."""

from typing import Any

from gt4py.cartesian.gtc import common, oir

from .._errors import UnsupportedError
from .._rir import I64, Field, Index, Value, Writer
from . import _functions
from ._front_end import numpy_dtype

_OPERATIONS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "and": "and", "or": "or"}
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


class Expressions:
    """Writes expressions over the stencil's fields and scalars."""

    def __init__(self, out: Writer, *, propagate_nan: bool) -> None:
        self._out = out
        self._propagate_nan = propagate_nan
        self.fields: dict[str, Field] = {}
        self.scalars: dict[str, Value] = {}
        #: Set in a run-time interval, where a vertical offset is checked and demands no halo.
        self.levels_vary = False

    def value(self, node: Any) -> Value:
        """Write the expression. As in GT4Py's backends, a power may widen its float type."""
        out = self._out
        match node:
            case oir.FieldAccess():
                field, indices = self.place(node)
                with out.at(node):
                    return out.field_load(field, indices)
            case oir.ScalarAccess():
                return self.scalars[node.name]
            case oir.Literal():
                return out.constant(_number(node), numpy_dtype(node.dtype))
            case oir.IteratorAccess():
                return out.cast(out.position(node.name.value.lower()), numpy_dtype(node.dtype))
            case oir.Cast():
                return out.cast(self.value(node.expr), numpy_dtype(node.dtype))
            case oir.UnaryOp(op=common.UnaryOperator.POS):
                return self.value(node.expr)
            case oir.UnaryOp(op=common.UnaryOperator.NEG):
                return out.negate(self.value(node.expr))
            case oir.UnaryOp(op=common.UnaryOperator.NOT):
                return out.op("not", self.value(node.expr))
            case oir.BinaryOp() if node.op.value in _COMPARISONS:
                operands = self._unified(node.left, node.right)
                return out.compare(_COMPARISONS[node.op.value], *operands)
            case oir.BinaryOp() if node.op.value in _OPERATIONS:
                return out.op(_OPERATIONS[node.op.value], *self._unified(node.left, node.right))
            case oir.TernaryOp():
                condition = self.value(node.cond)
                return out.select(condition, *self._unified(node.true_expr, node.false_expr))
            case oir.NativeFuncCall():
                args = [self.value(arg) for arg in node.args]
                name = node.func.value
                if result := _functions.call(out, name, args, propagate_nan=self._propagate_nan):
                    return result
                raise UnsupportedError(f"the function '{name}' is not supported")
        raise UnsupportedError(f"GTScript's {type(node).__name__} is not supported")

    def index(self, node: Any) -> Value:
        if isinstance(node, int):
            return self._out.constant(node, I64)
        return self._out.cast(self.value(node), I64)

    def place(self, access: Any) -> tuple[Field, list[Index]]:
        """The field that an access names, with an index for each of its dimensions."""
        field, offset = self.fields[access.name], access.offset
        if isinstance(offset, common.AbsoluteKIndex) and "k" not in field.axes:
            raise ValueError(f"'{access.name}' has no K axis, so it takes no absolute K index")
        indices = [
            self._level(offset) if axis == "k" else Index(self.index(offset.to_dict()[axis]))
            for axis in field.axes
        ]
        for node, size in zip(access.data_index, field.data_dims, strict=True):
            index = self.index(node)
            if index.constant is not None:
                if not -size <= index.constant < size:
                    raise IndexError(
                        f"data index {index.constant} is outside '{access.name}', "
                        f"whose data dimensions are {field.data_dims}"
                    )
                index = self._out.constant(index.constant % size, I64)
            indices.append(Index(index, absolute=True))
        return field, indices

    def _level(self, offset: Any) -> Index:
        level = self.index(offset.k)
        if isinstance(offset, common.AbsoluteKIndex):
            return Index(level, absolute=True)
        if isinstance(offset, common.VariableKOffset) or (self.levels_vary and offset.k):
            return Index(self._out.op("add", self._out.position("k"), level), absolute=True)
        return Index(level)

    def _unified(self, left: Any, right: Any) -> tuple[Value, Value]:
        return self._out.unify(self.value(left), self.value(right))


def _number(literal: Any) -> float:
    text = str(getattr(literal.value, "value", literal.value)).lower()
    if text in ("true", "false"):
        return text == "true"
    return int(text) if text.lstrip("+-").isdigit() else float(text)
