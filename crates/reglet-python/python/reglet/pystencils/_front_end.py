"""Lets pystencils parse and type a kernel, and finds what the kernel reads and writes."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pystencils as ps
from pystencils import types as ps_types
from pystencils.backend.ast import expressions as ex
from pystencils.backend.ast import structural
from pystencils.backend.kernelcreation import FullIterationSpace

from .._call import DType
from .._errors import UnsupportedError
from ._request import Request

#: A sum of symbols with integer factors. The constant term is filed under `None`.
type Linear = dict[Any, int]


@dataclass
class Buffer:
    """An array argument: a field, a reduction's result, or what a pointer parameter points to."""

    name: str
    #: A pystencils type: a scalar or a struct.
    element: Any
    #: The number of spatial dimensions.
    rank: int
    #: A constant, a symbol or `None` for each dimension, the spatial ones first.
    shape: list[Any]
    field: Any = None
    #: Symbols for the strides, where the field has them.
    strides: tuple[Any, ...] = ()
    written: bool = False

    @property
    def is_records(self) -> bool:
        return isinstance(self.element, ps_types.PsStructType)

    @property
    def may_have_margins(self) -> bool:
        """Whether its arrays may have layers at each end that its indices do not count."""
        return hasattr(self.field, "view_ndarray")


@dataclass(frozen=True)
class Access:
    buffer: Buffer
    #: The offset from the current point, if it is constant.
    offset: tuple[int, ...] | None
    #: The index in each further dimension, where it is constant.
    index: tuple[int | None, ...]
    is_write: bool

    @property
    def is_static(self) -> bool:
        return self.offset is not None and None not in self.index


class Source:
    """A kernel's typed body, its iteration space and its arguments."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.name = request.config.get_option("function_name")
        context, self.body = request.parse()
        self.space = context.get_iteration_space()
        self.is_dense = isinstance(self.space, FullIterationSpace)
        self.reductions = dict(sorted(context.reduction_data.items()))
        self._context = context
        self._buffers: dict[str, Buffer] = {}
        self.accesses: list[Access] = []
        #: The members that are used, for each array of records.
        self.members: dict[str, dict[str, None]] = defaultdict(dict)
        #: The symbols that are assigned after their declaration.
        self.variables: set[Any] = set()
        #: Whether a tuple is indexed at run time.
        self.has_tables = False
        #: For a sparse kernel, the declarations that take the counters from the index list.
        self.coordinates = (
            [] if self.is_dense else self.space.get_spatial_counter_declarations(context)
        )
        self._used: dict[Any, None] = {}
        self._defined = {*self.space.spatial_indices}
        self._survey()
        self.scalars = [symbol for symbol in self._used if symbol not in self._defined]
        self.scalars.sort(key=lambda symbol: symbol.name)
        self.buffers = [buffer for _, buffer in sorted(self._buffers.items())]

    def place(self, node: Any) -> tuple[Buffer, list[Any]]:
        """The array that a node accesses, and an index expression for each dimension."""
        if isinstance(node, ex.PsMemAcc):
            if not isinstance(node.pointer, ex.PsSymbolExpr):
                raise UnsupportedError("mem_acc is supported only on a pointer parameter")
            return self.pointee(node.pointer.symbol), [node.offset]
        buffer = self.buffer(node.buffer)
        if any(linear(index) != {None: 0} for index in node.index[len(buffer.shape) :]):
            raise UnsupportedError(f"an index into '{buffer.name}', which has one value per cell")
        return buffer, node.index[: len(buffer.shape)]

    def access(self, node: Any, *, is_write: bool = False) -> Access:
        buffer, indices = self.place(node)
        terms = [linear(index) or {} for index in indices]
        spatial, counters = terms[: buffer.rank], self.space.spatial_indices
        follows_point = self.is_dense and len(spatial) == len(counters)
        follows_point &= all(
            term == {counter: 1, None: term.get(None)}
            for term, counter in zip(spatial, counters, strict=False)
        )
        offset = tuple(term[None] for term in spatial) if follows_point else None
        index = tuple(term[None] if len(term) == 1 else None for term in terms[buffer.rank :])
        return Access(buffer, offset, index, is_write)

    def is_current_entry(self, node: Any) -> bool:
        """Whether a node accesses the entry of the index list that the kernel is working on."""
        buffer, indices = self.place(node)
        return (
            not self.is_dense
            and buffer.name == self.space.index_list.name
            and linear(indices[0]) == {self.space.sparse_counter: 1, None: 0}
        )

    def buffer(self, memory: Any) -> Buffer:
        if memory.name not in self._buffers:
            field = self._context.find_field(memory.name)
            is_legacy = isinstance(field, ps.Field)
            rank = field.spatial_dimensions if is_legacy else field.get_iteration_limits().rank
            shape = [getattr(size, "value", size) for size in memory.shape]
            # pystencils gives a field with one value per cell an index dimension of size 1.
            shape = shape[:rank] if shape[rank:] == [1] else shape
            self._buffers[memory.name] = Buffer(
                memory.name, memory.element_type, rank, shape, field, tuple(memory.strides)
            )
        return self._buffers[memory.name]

    def pointee(self, symbol: Any) -> Buffer:
        self._defined.add(symbol)
        fresh = Buffer(symbol.name, symbol.dtype.base_type, 1, [None])
        return self._buffers.setdefault(symbol.name, fresh)

    def has_independent_points(self) -> bool:
        """Whether no point of the space can touch what another one writes, reductions apart."""
        changed = [access for access in self.accesses if access.buffer.written]
        return all(access.is_static for access in changed) and not any(
            store.buffer is other.buffer
            and store.offset != other.offset
            and store.index == other.index
            for store, other in itertools.product(changed, repeat=2)
            if store.is_write
        )

    def has_rounded_reductions(self) -> bool:
        """Whether the order of its terms matters to the result of some reduction."""
        return any(
            reduction.op.value not in ("min", "max")
            and numpy_dtype(reduction.local_symbol.dtype).kind == "f"
            for reduction in self.reductions.values()
        )

    def follows_point(self, buffer: Buffer) -> bool:
        """Whether it holds scalars that are accessed at an offset from the current point."""
        return not buffer.is_records and any(
            access.buffer is buffer and access.offset is not None for access in self.accesses
        )

    def is_foreseeable(self) -> bool:
        """Whether a run that writes nothing takes the same branches and uses the same indices."""
        return self._is_steered_without(lambda buffer: buffer.written, ())

    def is_steered_by_its_list(self) -> bool:
        """Whether the index list and the shapes alone decide every branch and index."""
        if self.is_dense:
            return False
        shapes = {size for buffer in self.buffers for size in buffer.shape}
        return self._is_steered_without(
            lambda buffer: buffer.written or buffer.name != self.space.index_list.name,
            (symbol for symbol in self.scalars if symbol not in shapes),
        )

    def _is_steered_without(self, varies: Callable[[Buffer], bool], symbols: Iterable[Any]) -> bool:
        """Whether no branch or index depends on these symbols, or on an array that varies."""
        unsure = {*self.variables, *symbols}

        def is_unsure(*nodes: Any) -> bool:
            return any(
                varies(self.place(node)[0])
                if isinstance(node, ex.PsBufferAcc | ex.PsMemAcc)
                else isinstance(node, ex.PsSymbolExpr) and node.symbol in unsure
                for node in _walk(list(nodes))
            )

        if is_unsure(*self._space_nodes()):
            return False
        for node in _walk([self.body]):
            match node:
                case structural.PsDeclaration() if is_unsure(node.rhs):
                    unsure.add(node.lhs.symbol)
                case structural.PsConditional() | ex.PsTernary() if is_unsure(node.condition):
                    return False
                case ex.PsAnd() | ex.PsOr() if is_unsure(node.operand1):
                    return False
                case ex.PsBufferAcc() | ex.PsMemAcc() if is_unsure(*self.place(node)[1]):
                    return False
                case ex.PsSubscript(_, indices) if is_unsure(*indices):
                    return False
        return True

    def _space_nodes(self) -> list[Any]:
        """What says at which points the body runs."""
        space = self.space
        return [*space.lower, *space.upper, *space.steps] if self.is_dense else self.coordinates

    def _survey(self) -> None:
        for memory in self._context.buffers:
            self.buffer(memory)
        for reduction in self.reductions.values():
            self._defined.add(reduction.local_symbol)
            self.pointee(reduction.writeback_ptr_symbol).written = True
        if not self.is_dense:
            self._defined.add(self.space.sparse_counter)
        stores = set()
        for node in _walk([self.body, *self._space_nodes()]):
            match node:
                case structural.PsDeclaration():
                    self._defined.add(node.lhs.symbol)
                case structural.PsAssignment(ex.PsSymbolExpr(symbol), _):
                    self.variables.add(symbol)
                case structural.PsAssignment(target, _):
                    stores.add(id(getattr(target, "aggregate", target)))
                case ex.PsLookup(ex.PsBufferAcc() as element, member):
                    self.members[element.buffer.name][member] = None
                case ex.PsBufferAcc() | ex.PsMemAcc():
                    access = self.access(node, is_write=id(node) in stores)
                    access.buffer.written |= access.is_write
                    self.accesses.append(access)
                    if isinstance(node, ex.PsBufferAcc):
                        self._defined.add(node.base_pointer.symbol)
                case ex.PsSubscript(_, indices):
                    self.has_tables |= any(len(linear(index) or ()) != 1 for index in indices)
                case ex.PsSymbolExpr(symbol):
                    self._used[symbol] = None


def numpy_dtype(dtype: Any) -> DType:
    """The type of a scalar that Reglet can compute with."""
    if not isinstance(dtype, ps_types.PsScalarType) or dtype.numpy_dtype == np.float16:
        raise UnsupportedError(f"values of the type '{dtype}' are not supported")
    result: DType = dtype.numpy_dtype
    return result


def linear(node: Any) -> Linear | None:
    """An integer expression as a linear form, if it is one."""
    match node:
        case ex.PsConstantExpr(constant) if isinstance(constant.value, int | np.integer):
            return {None: int(constant.value)}
        case ex.PsSymbolExpr(symbol):
            return {symbol: 1, None: 0}
        case ex.PsNeg(operand):
            return _combine({None: 0}, linear(operand), -1)
        case ex.PsAdd(left, right):
            return _combine(linear(left), linear(right), 1)
        case ex.PsSub(left, right):
            return _combine(linear(left), linear(right), -1)
        case ex.PsMul(left, right) if (factor := linear(left)) and len(factor) == 1:
            return _combine({None: 0}, linear(right), factor[None])
    return None


def evaluate(form: Linear, values: Mapping[str, Any]) -> int:
    return sum(factor * int(values[key.name]) if key else factor for key, factor in form.items())


def _combine(left: Linear | None, right: Linear | None, factor: int) -> Linear | None:
    if left is None or right is None:
        return None
    return {key: left.get(key, 0) + factor * right.get(key, 0) for key in left | right}


def _walk(roots: list[Any]) -> Iterator[Any]:
    stack = roots[::-1]
    while stack:
        yield (node := stack.pop())
        stack += node.children[::-1]
