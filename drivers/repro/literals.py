"""Values as Python source. Each text goes through `repr`, and so stays text."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any

import pyarrow as pa

_TYPES = {
    "bool": "bool_",
    "float": "float32",
    "double": "float64",
    "date32[day]": "date32",
    "date64[ms]": "date64",
}
# A longer run of numbers is written as a range.
_LONGEST_RUN = 5


def literal(value: Any, special: Callable[[Any], str | None]) -> str:
    """`special` has the first say on the value, and on each one within it."""

    def of(part: Any) -> str:
        return literal(part, special)

    if (code := special(value)) is not None:
        return code
    if isinstance(value, list):
        is_run = len(value) > _LONGEST_RUN and all(type(it) is int for it in value)
        if is_run and value == list(range(value[0], value[0] + len(value))):
            return f"list(range({value[0]}, {value[-1] + 1}))"
        return f"[{', '.join(map(of, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(of, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{of(key)}: {of(it)}" for key, it in value.items()) + "}"
    if isinstance(value, pa.Table):
        code = f"pa.table({of(value.to_pydict())}, {of(value.schema)})"
        if len(pieces := value.to_batches()) > 1:
            return f"pa.Table.from_batches({code}.to_batches({len(pieces[0])}))"
        return code
    if isinstance(value, pa.Array):
        return f"pa.array({of(value.to_pylist())}, {_type(value.type)})"
    if isinstance(value, pa.Scalar):
        return f"pa.scalar({of(value.as_py())}, {_type(value.type)})"
    if isinstance(value, pa.Schema):
        return schema(value)
    if isinstance(value, pa.DataType):
        return _type(value)
    return _scalar(value)


def _scalar(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f"float({str(value)!r})"
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(timezone.utc)
    if value is None or isinstance(value, bool | int | float | str | bytes | date | Decimal):
        return repr(value)
    raise TypeError(f"a {type(value).__name__} has no literal")


def schema(fields: pa.Schema) -> str:
    return f"pa.schema([{', '.join(map(_field, fields))}])"


def _field(field: pa.Field) -> str:
    start = f"{field.name!r}, {_type(field.type)}"
    if field.metadata:
        return f"pa.field({start}, {field.nullable}, {field.metadata!r})"
    return f"({start})" if field.nullable else f"pa.field({start}, nullable=False)"


def _type(kind: pa.DataType) -> str:
    if pa.types.is_struct(kind):
        return f"pa.struct([{', '.join(map(_field, kind))}])"
    if pa.types.is_map(kind):
        return f"pa.map_({_type(kind.key_type)}, {_type(kind.item_type)})"
    if pa.types.is_dictionary(kind):
        return f"pa.dictionary({_type(kind.index_type)}, {_type(kind.value_type)})"
    if pa.types.is_timestamp(kind):
        return f"pa.timestamp({kind.unit!r}, {kind.tz!r})"
    if pa.types.is_decimal(kind):
        return f"pa.decimal{kind.bit_width}({kind.precision}, {kind.scale})"
    if pa.types.is_nested(kind):
        family = str(kind).partition("<")[0]
        return f"pa.{'list_' if family == 'list' else family}({_type(kind.value_type)})"
    return f"pa.{_TYPES.get(str(kind), kind)}()"
