"""Translates the statements and expressions of one point of a kernel."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from pystencils import types as ps_types
from pystencils.backend import functions
from pystencils.backend.ast import expressions as ex
from pystencils.backend.ast import structural

from .._call import DType
from .._errors import UnsupportedError
from .._rir import BOOL, I64, Value, Writer
from ._clamp import is_clamp
from ._front_end import Source, numpy_dtype
from ._random import philox
from ._records import Path, leaves

#: A struct or an array, as the scalars in it.
type Aggregate = dict[Path, Value]

_ARITHMETIC = {
    ex.PsAdd: "add",
    ex.PsSub: "sub",
    ex.PsMul: "mul",
    ex.PsDiv: "div",
    ex.PsIntDiv: "div",
    ex.PsRem: "rem",
    ex.PsLeftShift: "shl",
    ex.PsRightShift: "shr",
    ex.PsBitwiseAnd: "and",
    ex.PsBitwiseOr: "or",
    ex.PsBitwiseXor: "xor",
}
_RELATIONS = {
    ex.PsEq: "eq",
    ex.PsNe: "ne",
    ex.PsLt: "lt",
    ex.PsLe: "le",
    ex.PsGt: "gt",
    ex.PsGe: "ge",
}
_ON_INTEGERS = {"abs", "min", "max"}
_CONSTANTS = {"Pi": math.pi, "E": math.e, "PosInfinity": math.inf, "NegInfinity": -math.inf}
_FEATURES = {
    "PsAddressOf": "AddressOf",
    "PsGpuIntrinsicFunction": "fast_division, fast_sqrt or fast_inv_sqrt",
}
_INT = np.dtype(np.int32)


class Memory(Protocol):
    """How a body reaches the arrays. A path names a scalar within a record."""

    def load(self, body: "Body", node: Any, path: Path) -> Value: ...

    def store(self, body: "Body", node: Any, path: Path, value: Value) -> None: ...

    def check_subscript(self, indices: Sequence[Value], shape: Sequence[int]) -> bool:
        """Whether the indices into a table are now known to be in range."""


class Body:
    """Writes the code for one point."""

    def __init__(
        self, out: Writer, source: Source, memory: Memory, symbols: dict[Any, Value]
    ) -> None:
        self._out = out
        self._source = source
        self._memory = memory
        self._aggregates: dict[Any, Aggregate] = {}
        self._symbols: dict[object, Value] = dict(symbols)
        #: Pointers, for the symbols that are assigned more than once.
        self.variables: dict[Any, Value] = {}

    def statement(self, node: Any) -> None:
        out = self._out
        match node:
            case structural.PsBlock(statements):
                for statement in statements:
                    self.statement(statement)
            case structural.PsDeclaration(ex.PsSymbolExpr(symbol), value):
                self._declare(symbol, value)
            case structural.PsAssignment(ex.PsSymbolExpr(symbol), value) if (
                symbol in self.variables
            ):
                out.store(self.variables[symbol], self._exact(value))
            case structural.PsAssignment(ex.PsLookup(element, member), value):
                for path, part in self._aggregate(value).items():
                    self._memory.store(self, element, (member, *path), part)
            case structural.PsAssignment(ex.PsBufferAcc() | ex.PsMemAcc() as target, value):
                self._memory.store(self, target, (), self._exact(value))
            case structural.PsConditional(condition, then, otherwise):
                with out.when(self.value(condition)):
                    self.statement(then)
                    if otherwise is not None:
                        out.otherwise()
                        self.statement(otherwise)
            case structural.PsComment():
                pass
            case _:
                raise _refusal(node)

    def bind(self, counter: Any, value: Value) -> None:
        self._symbols[counter] = self._out.cast(value, numpy_dtype(counter.dtype))

    def index(self, node: Any) -> Value:
        return self._out.cast(self.value(node), I64)

    def value(self, node: Any) -> Value:
        """A scalar. As in C, arithmetic on narrow integers gives 32 bits."""
        out = self._out
        match node:
            case ex.PsSymbolExpr(symbol) if symbol in self.variables:
                return out.load(self.variables[symbol])
            case ex.PsSymbolExpr(symbol) if symbol in self._symbols:
                return self._symbols[symbol]
            case ex.PsConstantExpr(constant):
                return out.constant(constant.value, numpy_dtype(node.dtype))
            case ex.PsUndefined():
                return out.constant(0, numpy_dtype(node.dtype))
            case ex.PsBufferAcc() | ex.PsMemAcc():
                return self._memory.load(self, node, ())
            case ex.PsLookup(ex.PsBufferAcc() as element, member):
                return self._memory.load(self, element, (member,))
            case ex.PsSubscript(array, indices):
                return self._subscript(array, indices)
            case ex.PsCast(_, operand):
                return out.cast(self.value(operand), numpy_dtype(node.dtype))
            case ex.PsNeg(operand):
                return out.negate(self._promoted(operand))
            case ex.PsNot(operand):
                return out.op("not", self.value(operand))
            case ex.PsAnd(left, right):
                return self._choice(left, right, out.constant(False, BOOL), BOOL)
            case ex.PsOr(left, right):
                return self._choice(left, out.constant(True, BOOL), right, BOOL)
            case ex.PsTernary() if numpy_dtype(node.dtype).kind == "f" and is_clamp(node):
                return self._clamp(node)
            case ex.PsTernary(condition, then, otherwise):
                return self._choice(condition, then, otherwise, _promotion(numpy_dtype(node.dtype)))
            case ex.PsRel(left, right):
                operands = out.unify(self.value(left), self.value(right))
                return out.compare(_RELATIONS[type(node)], *operands)
            case ex.PsBinOp() if type(node) in _ARITHMETIC:
                return self._arithmetic(node)
            case ex.PsCall(function, args):
                return self._call(function, args, node.dtype)
        raise _refusal(node)

    def _declare(self, symbol: Any, node: Any) -> None:
        if _is_aggregate(symbol.dtype):
            self._aggregates[symbol] = self._aggregate(node)
        elif symbol in self._source.variables:
            self.variables[symbol] = self._out.variable(symbol.name, self._exact(node))
        else:
            self._symbols[symbol] = self._out.named(symbol.name, self._exact(node))

    def _exact(self, node: Any) -> Value:
        return self._out.cast(self.value(node), numpy_dtype(node.dtype))

    def _promoted(self, node: Any) -> Value:
        value = self.value(node)
        return self._out.cast(value, _promotion(value.dtype))

    def _arithmetic(self, node: Any) -> Value:
        # A long sum leans to the left, as deep as it has terms.
        spine = []
        while type(node) in _ARITHMETIC:
            spine.append(node)
            node = node.operand1
        value = self._promoted(node)
        for step in reversed(spine):
            value = self._out.op(_ARITHMETIC[type(step)], value, self._promoted(step.operand2))
        return value

    def _choice(self, condition: Any, then: Any, otherwise: Any, dtype: DType) -> Value:
        """Only the chosen side runs, since the condition may be what keeps an index in range."""

        def side(node: Any) -> Value:
            return node if isinstance(node, Value) else self.value(node)

        choose = self._out.choose
        return choose(self.value(condition), lambda: side(then), lambda: side(otherwise), dtype)

    def _clamp(self, node: Any) -> Value:
        """NaN takes the bound that is tested last, as in pystencils' scalar code."""
        out, inner, dtype = self._out, node.case_else, numpy_dtype(node.dtype)
        number = out.cast(self.value(inner.case_else), dtype)
        first, second = (out.cast(self.value(each.case_then), dtype) for each in (node, inner))
        is_beyond = out.op("or", self.value(inner.condition), out.is_nan(number))
        return out.select(self.value(node.condition), first, out.select(is_beyond, second, number))

    def _call(self, function: Any, args: Sequence[Any], result: Any) -> Value:
        out = self._out
        if isinstance(function, functions.PsConstantFunction):
            return out.constant(_CONSTANTS[function.func.name], numpy_dtype(result))
        if not isinstance(function, functions.PsMathFunction):
            raise _refusal(function)
        name, values = function.func.function_name, [self._promoted(arg) for arg in args]
        if not values[0].is_float and (name not in _ON_INTEGERS or values[0].is_bool):
            raise UnsupportedError(f"'{name}' of the type '{result}' is not supported")
        totals = [reduction.local_symbol for reduction in self._source.reductions.values()]
        if getattr(args[0], "symbol", None) in totals:
            # A running extreme is never NaN, and testing for that would lengthen its chain.
            return out.op(name, *values)
        return math_function(out, name, values)

    def _aggregate(self, node: Any) -> Aggregate:
        if not _is_aggregate(node.dtype):
            return {(): self._exact(node)}
        match node:
            case ex.PsSymbolExpr(symbol) if symbol in self._aggregates:
                return self._aggregates[symbol]
            case ex.PsArrayInitList():
                indices = np.ndindex(node.shape)
                return {
                    (at,): self._exact(item) for at, item in zip(indices, node.items, strict=True)
                }
            case ex.PsCall(functions.PsRngEngineFunction(spec), args) if "philox" in spec.rng_name:
                dtype = numpy_dtype(spec.short_array_type.base_type)
                draws = philox(self._out, [self.value(arg) for arg in args], dtype)
                return {((at,),): draw for at, draw in enumerate(draws)}
            case ex.PsLookup(ex.PsBufferAcc() as element, member):
                return {
                    path: self._memory.load(self, element, (member, *path))
                    for path, _ in leaves(node.dtype)
                }
        raise _refusal(node)

    def _subscript(self, array: Any, nodes: Sequence[Any]) -> Value:
        out, items, shape = self._out, self._aggregate(array), array.dtype.shape
        numpy_dtype(array.dtype.base_type)
        indices = [self.index(node) for node in nodes]
        if (path := (tuple(index.constant for index in indices),)) in items:
            return items[path]
        in_range = self._memory.check_subscript(indices, shape)
        flat = indices[0]
        for index, size in zip(indices[1:], shape[1:], strict=True):
            flat = out.op("add", out.op("mul", flat, out.constant(size, I64)), index)
        return out.pick(list(items.values()), flat, in_range=in_range)


def math_function(out: Writer, name: str, values: Sequence[Value]) -> Value:
    result = out.op(name, *values)
    if name in ("min", "max") and result.is_float:
        # These are C's `fmin` and `fmax`, which pass over a NaN on either side.
        return out.select(out.is_nan(values[0]), values[1], result)
    return result


def _promotion(dtype: DType) -> DType:
    return _INT if dtype.kind in "iu" and dtype.itemsize < _INT.itemsize else dtype


def _is_aggregate(dtype: Any) -> bool:
    return isinstance(dtype, ps_types.PsArrayType | ps_types.PsStructType)


def _refusal(node: Any) -> UnsupportedError:
    kind = type(getattr(node, "function", node)).__name__
    return UnsupportedError(f"{_FEATURES.get(kind, kind)} is not supported")
