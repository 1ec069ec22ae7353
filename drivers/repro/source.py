"""A tape as Python source, without what the driver only looked at."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import pyarrow as pa

from . import literals
from .tape import Node, Text

_ALIASES = {
    "pyarrow": "pa",
    "pyarrow.compute": "pc",
    "pyarrow.dataset": "ds",
    "pyarrow.parquet": "pq",
}
# The code that needs each import, where no node says so.
_IMPORTS = {
    "copy.copy(": "import copy",
    "datetime.date": "import datetime",
    "json.loads(": "import json",
    "os._exit(": "import os",
    "os.utime(": "import os",
    "sys.exit(": "import sys",
    "tempfile.mkdtemp(": "import tempfile",
    "time.sleep(": "import time",
    "Decimal(": "from decimal import Decimal",
    "Path(": "from pathlib import Path",
}
# A variable is named for the first of these that its type's name has.
_NOUNS = ("catalog", "transaction", "update", "table", "session", "frame")


class Source:
    def __init__(self, nodes: list[Node], questions: tuple[str, ...]) -> None:
        self._lines: list[str] = []
        self._depth = 0
        self._names: dict[Node, str] = {}
        self._taken: Counter[str] = Counter()
        self._schemas: dict[str, str] = {}
        self._modules: set[str] = {"pyarrow"}
        self._members: dict[str, set[str]] = {}

        statements = {it for it in nodes if _is_statement(it) and not _asks(it, questions)}
        users: dict[Node, list[Node]] = {it: [] for it in statements}
        for node in reversed(nodes):
            for needed in node.inputs if node in users else []:
                users.setdefault(needed, []).append(node)
        kept = [it for it in nodes if it in users]
        for at, node in enumerate(kept):
            if node in statements or not _fits_inline(node, users[node], kept[at:], statements):
                self._write(node, bool(users[node]))

    def text(self) -> str:
        body = "\n".join(self._lines)
        imports = [*{line: None for code, line in _IMPORTS.items() if code in body}, ""]
        for module in sorted(self._modules):
            alias = f" as {_ALIASES[module]}" if module in _ALIASES else ""
            imports.append(f"import {module}{alias}")
        for module, members in sorted(self._members.items()):
            imports.append(f"from {module} import {', '.join(sorted(members))}")
        return "\n".join([*imports, "", body, ""])

    def _add(self, line: str) -> None:
        self._lines.append("    " * self._depth + line)

    def _write(self, node: Node, is_needed: bool) -> None:
        code = self._code(node)
        if node.kind == "line" and not code:
            if self._lines[-1].endswith(":"):
                self._add("pass")
            self._depth -= 1
            return
        if is_needed or node.name:
            kind = type(node.value).__name__.lower()
            noun = next((it for it in _NOUNS if it in kind), "version" if kind == "int" else "it")
            self._names[node] = node.name or self._fresh("spark" if noun == "session" else noun)
        name = self._names.get(node)
        if node.kind == "enter":
            code = f"with {code} as {name}:" if name else f"with {code}:"
        elif name:
            code = f"{name} = {code}"
        self._add(code)
        self._depth += node.kind in ("line", "enter") and code.endswith(":")

    def _fresh(self, noun: str) -> str:
        self._taken[noun] += 1
        return noun if self._taken[noun] == 1 else f"{noun}{self._taken[noun]}"

    def _code(self, node: Node) -> str:
        if node.kind == "module":
            self._modules.add(node.value.__name__)
            return str(_ALIASES.get(node.value.__name__, node.value.__name__))
        if node.kind == "attribute" and node.inputs[0].kind == "module":
            module, member = node.inputs[0].value.__name__, str(node.parts[1])[1:]
            if module not in _ALIASES:
                self._members.setdefault(module, set()).add(member)
                return member
        codes = []
        for part in node.parts:
            code = part if isinstance(part, str) else literals.literal(part.value, self._special)
            is_loose = not isinstance(part, str) and part.is_tight and self._is_loose(part.value)
            codes.append(f"({code})" if is_loose else code)
        return "".join(codes)

    def _is_loose(self, value: Any) -> bool:
        return isinstance(value, Node) and value.kind == "operator" and value not in self._names

    def _special(self, value: Any) -> str | None:
        if isinstance(value, Node):
            return self._names.get(value) or self._code(value)
        if isinstance(value, Text):
            return self._text(value)
        if not isinstance(value, pa.Schema):
            return None
        if (code := literals.schema(value)) not in self._schemas:
            self._schemas[code] = self._fresh("schema")
            self._add(f"{self._schemas[code]} = {code}")
        return self._schemas[code]

    def _text(self, text: Text) -> str:
        def piece(part: str | tuple[Node, str]) -> str:
            if isinstance(part, str):
                return re.sub("[{}]", r"\g<0>\g<0>", part)
            return "{" + self._names[part[0]] + part[1] + "}"

        whole = "".join(map(piece, text.parts))
        return "folder" if whole == "{folder}" else "f" + repr(whole)


def _is_statement(node: Node) -> bool:
    """A call that gives a list may be a procedure, whose report the driver reads."""
    is_for_effect = node.kind == "call" and (not node.is_used or isinstance(node.value, list))
    return is_for_effect or node.kind in ("line", "enter", "root")


def _asks(node: Node, questions: tuple[str, ...]) -> bool:
    """Whether the call is the end of a chain that began with such a question."""
    texts = [it.value for it in node.parts if not isinstance(it, str)]
    if any(isinstance(text, str) and word in text for text in texts for word in questions):
        return True
    return node.kind != "root" and any(_asks(it, questions) for it in node.inputs[:1])


def _fits_inline(node: Node, users: list[Node], later: list[Node], statements: set[Node]) -> bool:
    """Whether it can be written at its only use, and still be evaluated in the same order."""
    if len(users) > 1 or users[0].step != node.step or isinstance(node.value, int | str):
        return False
    return statements.isdisjoint(later[: later.index(users[0])])
