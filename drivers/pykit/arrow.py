"""The protocol's types and values in pyarrow's and Python's terms."""

from __future__ import annotations

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

import pyarrow as pa

from . import Json

_NAMED = {
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "decimal": pa.decimal128(18, 4),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
    "list": pa.list_(pa.int64()),
    "struct": pa.struct([("a", pa.int64()), ("b", pa.string())]),
    "map": pa.map_(pa.string(), pa.int64()),
}


def data_type(kind: str | Json) -> pa.DataType:
    if isinstance(kind, str):
        return _NAMED[kind]
    [(family, parts)] = kind.items()
    if family == "decimal":
        return pa.decimal128(*parts)
    if family == "list":
        return pa.list_(data_type(parts))
    if family == "map":
        return pa.map_(*map(data_type, parts))
    return pa.struct([(name, data_type(part)) for name, part in parts])


def value(given: Any, kind: str | Json | None) -> Any:
    """A value of a filter, which is never nested."""
    if not isinstance(given, dict):
        return given
    [(family, content)] = given.items()
    if family == "float":
        return float(content)
    if family == "decimal":
        return Decimal(f"{content[0]}e-{content[1]}")
    if family == "binary":
        return bytes(content)
    if family == "date":
        return date(1970, 1, 1) + timedelta(days=content)
    zone = timezone.utc if kind == "timestamp" else None
    return datetime(1970, 1, 1, tzinfo=zone) + timedelta(microseconds=content)
