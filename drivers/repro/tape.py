"""Records what a driver does with a library, by handing it proxies of the library's objects."""

from __future__ import annotations

import builtins
import copy
import inspect
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

_LIBRARIES = ("deltalake", "pyarrow", "pyiceberg", "pyspark")
# A script has these as literals, however the driver came by them.
_SCALARS = (bool, int, float, str, bytes, date, Decimal)
_ARROW = (pa.DataType, pa.Field, pa.Schema, pa.Scalar, pa.Array, pa.ChunkedArray, pa.RecordBatch)
# A number from the table that is this long is an id or a time, and differs from run to run.
_ID = re.compile(r"-?\d{13,}")


@dataclass(frozen=True)
class Given:
    """An argument, in which nodes stand for what the library has made."""

    value: Any
    # It is an operand or a receiver, so an operator in it needs brackets.
    is_tight: bool = False


@dataclass(frozen=True)
class Text:
    """A text with parts that differ from run to run. Each has what follows its variable's name."""

    parts: list[str | tuple[Node, str]]


@dataclass(eq=False)
class Node:
    """One expression. `kind` is module, attribute, call, operator, enter, root or line."""

    kind: str
    parts: list[str | Given]
    value: Any = None
    inputs: list[Node] = field(default_factory=list)
    # It depends on the folder. Any other node is a value that can be written again at each use.
    is_live: bool = False
    is_used: bool = False
    name: str | None = None
    step: int = 0


class Tape:
    def __init__(self) -> None:
        self.rewind()

    def rewind(self) -> None:
        self.nodes: list[Node] = []
        self.step = 0
        # The values that differ from run to run, and the same as they appear in texts.
        self._values: dict[Any, Node] = {}
        self._texts: dict[str, tuple[Node, str]] = {}

    def root(self, name: str, code: str, value: Any) -> Node:
        """A variable that the script sets by itself."""
        node = Node("root", [code], value, is_live=True, name=name, step=self.step)
        self.nodes.append(node)
        return node

    def line(self, code: str) -> None:
        """A line of the script's own. One that ends in a colon opens a block, and "" closes it."""
        self.nodes.append(Node("line", [code], is_live=True, step=self.step))

    def derived(self, before: str, node: Node, after: str, name: str | None = None) -> Node:
        new = Node("root" if name else "attribute", [before, Given(node, True), after])
        new.inputs, new.is_live, new.name, new.step = [node], True, name, self.step
        node.is_used = True
        self.nodes.append(new)
        return new

    def stands_for(self, node: Node, value: Any) -> None:
        self._values[value] = node

    def spells(self, node: Node, text: str, suffix: str = "") -> None:
        self._texts[text] = (node, suffix)

    def module(self, module: ModuleType) -> Proxy:
        return Proxy(self, Node("module", [module.__name__], module))

    def record(self, kind: str, parts: list[Any], work: Callable[[], Any]) -> Any:
        """Does the work. Each `Given` of the parts still has the driver's own value."""
        node = Node(kind, [], step=self.step)
        for part in parts:
            is_code = isinstance(part, str)
            node.parts.append(
                part if is_code else Given(self._noted(part.value, node), part.is_tight)
            )
        node.is_live = any(it.is_live for it in node.inputs)
        if node.is_live:
            self.nodes.append(node)
        value = work()
        # The driver would use it up.
        node.value = value = list(value) if inspect.isgenerator(value) else value
        if node.is_live and _is_id(value):
            self.stands_for(node, value)
            self.spells(node, str(value))
        if isinstance(value, ModuleType):
            return self.module(value)
        if _is_literal(value) or (isinstance(value, pa.Table) and not node.is_live):
            node.is_used = isinstance(value, _SCALARS + _ARROW)
            return value
        # As when `And(AlwaysTrue(), test)` gives the test itself.
        same = [it for it in node.inputs if it.value is value and not node.is_live]
        return Proxy(self, same[0] if same else node)

    def _noted(self, value: Any, user: Node) -> Any:
        def use(node: Node) -> Node:
            node.is_used = True
            user.inputs.append(node)
            return node

        if type(value) is Proxy:
            return use(value._node)
        if type(value) in (list, tuple):
            return type(value)(self._noted(it, user) for it in value)
        if type(value) is dict:
            return {key: self._noted(it, user) for key, it in value.items()}
        if isinstance(value, int | date) and value in self._values:
            return use(self._values[value])
        if not (isinstance(value, str | Path) and self._texts):
            return value
        known = "|".join(map(re.escape, sorted(self._texts, key=len, reverse=True)))
        parts: list[Any] = re.split(f"({known})", str(value))
        parts[1::2] = [(use(self._texts[it][0]), self._texts[it][1]) for it in parts[1::2]]
        return Text(parts) if len(parts) > 1 else value

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Gives the drivers that are imported meanwhile proxies in place of their libraries."""
        original = builtins.__import__

        def traced(name: str, scope: Any = None, *rest: Any, **named: Any) -> Any:
            module = original(name, scope, *rest, **named)
            importer = (scope or {}).get("__name__", "")
            is_drivers = importer.startswith("drivers.") and not importer.startswith(__package__)
            is_library = module.__name__.partition(".")[0] in _LIBRARIES
            return self.module(module) if is_drivers and is_library else module

        builtins.__import__ = traced  # type: ignore[assignment]
        try:
            yield
        finally:
            builtins.__import__ = original


def _is_id(value: Any) -> bool:
    return isinstance(value, int | str) and bool(_ID.fullmatch(str(value)))


def _is_literal(value: Any) -> bool:
    if isinstance(value, tuple) and any(map(_is_id, value)):
        return False
    if isinstance(value, list | tuple):
        return all(map(_is_literal, value))
    if isinstance(value, dict):
        return all(map(_is_literal, value.values()))
    is_error = isinstance(value, type) and issubclass(value, BaseException)
    return value is None or is_error or isinstance(value, _SCALARS + _ARROW)


def real(value: Any) -> Any:
    """The value with the library's own objects in place of their proxies."""
    if type(value) is Proxy:
        return value._node.value
    if type(value) in (list, tuple):
        return type(value)(map(real, value))
    if type(value) is dict:
        return {key: real(it) for key, it in value.items()}
    return value


def _is_default(function: Any, name: str, value: Any) -> bool:
    try:
        default = inspect.signature(function).parameters[name].default
    except (KeyError, TypeError, ValueError):
        return False
    is_empty = type(value) in (list, dict) and not value
    return (default is None and is_empty) or (value is default and type(value) is not Proxy)


def _operator(sign: str, work: Callable[[Any, Any], Any]) -> Callable[[Proxy, Any], Any]:
    def apply(self: Proxy, other: Any) -> Any:
        parts = [Given(self, True), f" {sign} ", Given(other, True)]
        return self._tape.record("operator", parts, lambda: work(real(self), real(other)))

    return apply


class Proxy:
    """Behaves as the library's object does. The library itself never sees one."""

    __slots__ = ("_node", "_tape")
    _node: Node
    _tape: Tape

    def __init__(self, tape: Tape, node: Node) -> None:
        object.__setattr__(self, "_tape", tape)
        object.__setattr__(self, "_node", node)

    def _then(self, kind: str, after: list[Any], work: Callable[[Any], Any]) -> Any:
        return self._tape.record(kind, [Given(self, True), *after], lambda: work(real(self)))

    def __getattr__(self, name: str) -> Any:
        if name == "__signature__":
            return inspect.signature(real(self))
        value = getattr(real(self), name)
        if name.startswith("__"):
            return value
        return self._then("attribute", [f".{name}"], lambda _: value)

    def __call__(self, *given: Any, **named: Any) -> Any:
        listed = [list(it) if type(it) is map else it for it in given]
        shown = [("", it) for it in listed]
        shown += [(f"{k}=", it) for k, it in named.items() if not _is_default(real(self), k, it)]
        parts = [part for name, it in shown for part in (", ", name, Given(it))][1:]
        return self._then("call", ["(", *parts, ")"], lambda it: it(*real(listed), **real(named)))

    def __getitem__(self, key: Any) -> Any:
        return self._then("attribute", ["[", Given(key), "]"], lambda it: it[real(key)])

    def __iter__(self) -> Iterator[Any]:
        items = self._tape.record("attribute", ["list(", Given(self), ")"], lambda: [*real(self)])
        return (items[at] for at in range(len(items)))

    def __enter__(self) -> Any:
        return self._tape.record("enter", [Given(self)], real(self).__enter__)

    def __exit__(self, *error: Any) -> Any:
        if self._node.is_live:
            self._tape.line("")
        return real(self).__exit__(*error)

    def __copy__(self) -> Any:
        parts = ["copy.copy(", Given(self), ")"]
        return self._tape.record("attribute", parts, lambda: copy.copy(real(self)))

    def __invert__(self) -> Any:
        return self._tape.record("operator", ["~", Given(self, True)], lambda: ~real(self))

    __eq__, __ne__ = _operator("==", operator.eq), _operator("!=", operator.ne)
    __lt__, __le__ = _operator("<", operator.lt), _operator("<=", operator.le)
    __gt__, __ge__ = _operator(">", operator.gt), _operator(">=", operator.ge)
    __and__, __or__ = _operator("&", operator.and_), _operator("|", operator.or_)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(real(self))

    def __instancecheck__(self, other: Any) -> bool:
        return isinstance(real(other), real(self))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(real(self), name, value)

    def __hash__(self) -> int:
        return hash(real(self))

    def __bool__(self) -> bool:
        return bool(real(self))

    def __len__(self) -> int:
        return len(real(self))

    def __dir__(self) -> list[str]:
        return dir(real(self))
