from collections.abc import Sequence
from typing import Any, Self, final

__version__: str

class Rejected(Exception):
    """The arguments are a message, and the line of the `.rir` text if it is known."""

@final
class Module:
    def __new__(cls, rir: str) -> Module: ...
    @property
    def unset_reads(self) -> list[tuple[str, int | None]]: ...
    def touched(self, parameter: int, domain: Sequence[int]) -> list[tuple[int, int]] | None: ...
    def boxes(self, parameter: int, domain: Sequence[int]) -> list[AccessBox]: ...
    def lower(
        self,
        options: object,
        unit_strides: bool,
        unit_levels: bool,
        promised: Sequence[tuple[int, int]],
    ) -> Lowered: ...
    def lower_for_cuda(self, options: object, unit_strides: bool, wide: bool) -> Lowered: ...

@final
class AccessBox:
    ranges: list[tuple[int, int] | None]
    element: int | None
    is_store: bool
    is_pointwise: bool

@final
class Lowered:
    rir: str
    c_source: str
    symbol: str
    notes: list[tuple[str, str, int | None]]
    unverified: str | None
    flags: list[str]
    gcc_flags: list[str]
    libraries: list[str]
    plan: str
    symbols: list[tuple[str, str]]
    parameter_words: list[int]
    buffer_words: list[int | None]

@final
class Plan:
    def __new__(
        cls,
        entry: int,
        words: Sequence[int],
        arrays: Sequence[object],
        examples: Sequence[object],
        scalars: Sequence[object],
        dry_run: object | None,
    ) -> Plan: ...
    def run(self, arrays: dict[str, Any], scalars: dict[str, Any]) -> int | None: ...

class Repeater:
    _repeated: Plan | None
    def __new__(cls, *positional: Any, **named: Any) -> Self: ...
    def __call__(self, /, **arguments: Any) -> None: ...
