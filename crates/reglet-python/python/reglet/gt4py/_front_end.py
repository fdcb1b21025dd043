"""Gets a stencil's unoptimised OIR, and the facts about its arguments, out of GT4Py."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gt4py.cartesian.backend.module_generator import ModuleData
from gt4py.cartesian.definitions import AccessKind, DomainInfo, FieldInfo, ParameterInfo
from gt4py.cartesian.gtc import common, gtir, oir
from gt4py.cartesian.gtc.definitions import Boundary
from gt4py.cartesian.gtc.gtir_to_oir import GTIRToOIR
from gt4py.cartesian.gtc.passes import gtir_definitive_assignment_analysis, gtir_k_boundary
from gt4py.cartesian.gtc.passes.gtir_upcaster import _numpy_ufunc_upcasting_rule
from gt4py.cartesian.gtc.passes.oir_access_kinds import AccessKindComputer
from gt4py.cartesian.gtc.passes.oir_optimizations.utils import compute_extents

from .._call import DType

_Function = common.NativeFunction
_PREDICATES = {_Function.ISFINITE, _Function.ISINF, _Function.ISNAN}
_CONVERSIONS = {_Function.INT32, _Function.INT64, _Function.FLOAT32, _Function.FLOAT64}


class Source:
    """A stencil as GT4Py understands it."""

    def __init__(self, parsed: Any, lowered: Any) -> None:
        self.gtir = parsed
        self.oir = lowered
        self.field_extents, self.stage_extents = compute_extents(self.oir)
        self._access: dict[str, Any] = {}
        AccessKindComputer().generic_visit(
            self.oir, access=self._access, block_extents=self.stage_extents
        )

    def access(self, name: str) -> Any:
        return self._access.get(name, AccessKind.NONE)

    def module_data(self) -> Any:
        """What GT4Py shows as `field_info`, `parameter_info` and `domain_info`."""
        levels = gtir_k_boundary.compute_min_k_size(self.gtir)
        data = ModuleData(DomainInfo(("I", "J"), "K", min_sequential_axis_size=levels, ndim=3))
        vertical = gtir_k_boundary.compute_k_boundary(self.gtir)
        for param in self.gtir.params:
            name, dtype = str(param.name), numpy_dtype(param.dtype)
            access = self.access(name)
            if isinstance(param, gtir.ScalarDecl):
                data.parameter_info[name] = ParameterInfo(access, dtype)
                continue
            boundary = Boundary.zeros(ndims=3)
            if access != AccessKind.NONE:
                boundary = Boundary(*self.field_extents[name].to_boundary()[:2], vertical[name])
            axes = tuple(axis for axis, has in zip("IJK", param.dimensions, strict=True) if has)
            data.field_info[name] = FieldInfo(access, boundary, axes, tuple(param.data_dims), dtype)
        return data


def read(builder: Any) -> Source:
    parsed = builder.gtir_pipeline.gtir
    try:
        lowered = _TypeAndLower(parsed).visit(parsed)
    except (ValueError, TypeError, KeyError):
        lowered = None
    if lowered is None:
        # The stencil is probably at fault, and its author should hear so in GT4Py's words.
        return Source(parsed, GTIRToOIR().visit(builder.gtir))
    gtir_definitive_assignment_analysis.check(parsed)
    return Source(parsed, lowered)


def numpy_dtype(dtype: Any) -> DType:
    result: DType = np.dtype(dtype.name.lower())
    return result


class _TypeAndLower(GTIRToOIR):
    """Resolves types and inserts casts on the way from the parsed GTIR to OIR.

    GT4Py's own passes for that copy and validate the whole tree many times over, which takes
    longer than all the rest of a build. The tests hold the result equal to theirs.
    """

    def __init__(self, stencil: Any) -> None:
        temporaries = [decl for loop in stencil.vertical_loops for decl in loop.temporaries]
        self._types = {decl.name: decl.dtype for decl in [*stencil.params, *temporaries]}
        self._plain_types: dict[int, Any] = {}

    def visit_FieldAccess(self, node: Any, **_: Any) -> Any:
        return oir.FieldAccess(
            name=node.name,
            offset=self.visit(node.offset),
            data_index=self.visit(node.data_index),
            dtype=self._types[node.name],
            loc=node.loc,
        )

    def visit_ScalarAccess(self, node: Any, **_: Any) -> Any:
        return oir.ScalarAccess(name=node.name, dtype=self._types[node.name], loc=node.loc)

    def visit_UnaryOp(self, node: Any) -> Any:
        [operand] = self._operands(node.op, [node.expr])
        return oir.UnaryOp(op=node.op, expr=operand, loc=node.loc)

    def visit_BinaryOp(self, node: Any) -> Any:
        left, right = self._operands(node.op, [node.left, node.right])
        return oir.BinaryOp(op=node.op, left=left, right=right, loc=node.loc)

    def visit_TernaryOp(self, node: Any) -> Any:
        dtype = self._plain_type(node)
        return oir.TernaryOp(
            cond=self.visit(node.cond),
            true_expr=self._converted(node.true_expr, dtype),
            false_expr=self._converted(node.false_expr, dtype),
            loc=node.loc,
        )

    def visit_NativeFuncCall(self, node: Any) -> Any:
        mixed = node.func in _CONVERSIONS or node.func == _Function.POW
        args = self.visit(node.args) if mixed else self._operands(node.func, node.args)
        return oir.NativeFuncCall(func=node.func, args=args, loc=node.loc)

    def visit_ParAssignStmt(self, node: Any, **_: Any) -> Any:
        if self._types[node.left.name] == common.DataType.AUTO:
            self._types[node.left.name] = self._plain_type(node.right)
        left = self.visit(node.left)
        return oir.AssignStmt(left=left, right=self._converted(node.right, left.dtype))

    def visit_VerticalLoop(self, node: Any, *, ctx: Any) -> Any:
        loop = super().visit_VerticalLoop(node, ctx=ctx)
        for temporary in ctx.temp_fields:
            temporary.dtype = self._types.get(temporary.name, temporary.dtype)
        return loop

    def _operands(self, operation: Any, nodes: Sequence[Any]) -> list[Any]:
        ufunc = common.op_to_ufunc(operation)
        types = _numpy_ufunc_upcasting_rule(*map(self._plain_type, nodes), ufunc=ufunc)
        return list(map(self._converted, nodes, types))

    def _converted(self, node: Any, dtype: Any) -> Any:
        lowered = self.visit(node)
        return lowered if self._plain_type(node) == dtype else oir.Cast(dtype=dtype, expr=lowered)

    def _plain_type(self, node: Any) -> Any:
        """The type before any upcasting, on which GT4Py bases temporaries and casts alike."""
        if id(node) not in self._plain_types:
            self._plain_types[id(node)] = self._infer(node)
        return self._plain_types[id(node)]

    def _infer(self, node: Any) -> Any:
        match node:
            case gtir.FieldAccess() | gtir.ScalarAccess():
                if self._types[node.name] == common.DataType.AUTO:
                    raise TypeError(f"'{node.name}' is read before it has a type")
                return self._types[node.name]
            case gtir.UnaryOp():
                return self._plain_type(node.expr)
            case gtir.BinaryOp(op=common.ArithmeticOperator()):
                operands = [node.left, node.right]
            case gtir.BinaryOp():
                return common.DataType.BOOL
            case gtir.TernaryOp():
                operands = [node.true_expr, node.false_expr]
            case gtir.NativeFuncCall() if node.func not in _PREDICATES | _CONVERSIONS:
                operands = node.args
            case _:
                return node.dtype
        return max(map(self._plain_type, operands))
