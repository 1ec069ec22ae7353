"""The protocol's filters, types and times, in the forms that deltalake takes."""

from __future__ import annotations

import operator
from datetime import datetime, timedelta, timezone
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from ..pykit import Json

_SIGNS = {"equal": "=", "at_least": ">=", "below": "<"}
_COMPARISONS = {"equal": operator.eq, "at_least": operator.ge, "below": operator.lt}
_TYPES = {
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


def schema(columns: dict[str, str]) -> pa.Schema:
    return pa.schema([(name, _TYPES[kind]) for name, kind in columns.items()])


def version(at: Json) -> int | datetime:
    if "version" in at:
        return int(at["version"])
    return datetime.fromtimestamp(0, timezone.utc) + timedelta(milliseconds=at["timestamp"])


def expression(conditions: list[Json]) -> ds.Expression | None:
    def one(condition: Json) -> ds.Expression:
        column, test = ds.field(condition["column"]), condition["is"]
        if test == "null":
            return column.is_null()
        if test == "in":
            return column.isin(condition["value"])
        return _COMPARISONS[test](column, condition["value"])

    return reduce(operator.and_, map(one, conditions)) if conditions else None


def partition_filters(conditions: list[Json]) -> list[tuple[str, str, Any]] | None:
    def one(condition: Json) -> tuple[str, str, Any]:
        column, test = condition["column"], condition["is"]
        if test == "null":
            # The empty text stands for the null partition.
            return column, "=", ""
        if test == "in":
            return column, "in", [str(value) for value in condition["value"]]
        return column, _SIGNS[test], str(condition["value"])

    return [one(condition) for condition in conditions] or None
