"""Translates OIR expressions and field accesses."""

from typing import Any

from gt4py.cartesian.gtc import common, oir

from .._errors import UnsupportedError
from .._rir import I64, Field, Index, Value, Writer
from . import _functions
from ._front_end import numpy_dtype
from ._indices import Indices

_OPERATIONS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


class Expressions:
    """Writes expressions over the stencil's fields and scalars."""

    def __init__(self, out: Writer, *, propagate_nan: bool) -> None:
        self._out = out
        self._propagate_nan = propagate_nan
        self.indices = Indices(out)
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
            case oir.BinaryOp(op=common.LogicalOperator()):
                left = self.value(node.left)
                right = self._value_if(left, node.op.value == "and", node.right)
                return out.op(node.op.value, *out.unify(left, right))
            case oir.BinaryOp() if node.op.value in _OPERATIONS:
                return out.op(_OPERATIONS[node.op.value], *self._unified(node.left, node.right))
            case oir.TernaryOp():
                condition = self.value(node.cond)
                then = self._value_if(condition, True, node.true_expr)
                otherwise = self._value_if(condition, False, node.false_expr)
                return out.select(condition, *out.unify(then, otherwise))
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
            self._level(access) if axis == "k" else Index(self.index(offset.to_dict()[axis]))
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
            else:
                index = self.indices.data_index(access.name, index, size)
            indices.append(Index(index, absolute=True))
        return field, indices

    def may_stray(self, *nodes: Any) -> bool:
        """Whether an access within these nodes may have an index that is tested."""
        return any(map(self._may_stray, nodes))

    def _may_stray(self, node: Any) -> bool:
        if isinstance(node, oir.FieldAccess):
            return (
                isinstance(node.offset, common.AbsoluteKIndex)
                or (self.levels_vary and node.offset.k != 0)
                or not all(isinstance(index, oir.Literal) for index in node.data_index)
                or self._may_stray(node.offset.k)
            )
        if isinstance(node, list):
            return self.may_stray(*node)
        return isinstance(node, oir.Expr | oir.Stmt) and self.may_stray(
            *node.iter_children_values()
        )

    def _level(self, access: Any) -> Index:
        name, offset = access.name, access.offset
        if isinstance(offset, common.VariableKOffset):
            return Index(self.indices.clipped_level(name, self.value(offset.k)), absolute=True)
        level = self.index(offset.k)
        if isinstance(offset, common.AbsoluteKIndex):
            return Index(self.indices.checked_level(name, level), absolute=True)
        if not (self.levels_vary and offset.k):
            return Index(level)
        level = self._out.op("add", self._out.position("k"), level)
        if name in self.indices.arguments:
            level = self.indices.checked_level(name, level)
        return Index(level, absolute=True)

    def _value_if(self, condition: Value, holds: bool, node: Any) -> Value:
        """A value that is computed everywhere, and needed where the condition has this value."""
        with self.indices.only_if(condition, holds):
            return self.value(node)

    def _unified(self, left: Any, right: Any) -> tuple[Value, Value]:
        return self._out.unify(self.value(left), self.value(right))


def _number(literal: Any) -> float:
    text = str(getattr(literal.value, "value", literal.value)).lower()
    if text in ("true", "false"):
        return text == "true"
    return int(text) if text.lstrip("+-").isdigit() else float(text)
