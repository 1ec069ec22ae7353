"""The protocol's filters, types and times, in the forms that deltalake takes."""

from __future__ import annotations

import operator
import re
from datetime import datetime, timedelta, timezone
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from ..pykit import Failure, Json, arrow

GENERATED = b"delta.generationExpression"
_SIGNS = {
    "equal": "=",
    "not_equal": "!=",
    "below": "<",
    "at_most": "<=",
    "above": ">",
    "at_least": ">=",
}
_COMPARISONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "below": operator.lt,
    "at_most": operator.le,
    "above": operator.gt,
    "at_least": operator.ge,
}


def identifier(name: str) -> str:
    """The manual asks for backticks around a name with special characters."""
    return name if re.fullmatch("[a-z][a-z0-9_]*", name) else "`" + name.replace("`", "``") + "`"


def schema(columns: list[Json]) -> pa.Schema:
    def field(column: Json) -> pa.Field:
        source = column.get("generated")
        metadata = {GENERATED: identifier(source)} if source else None
        kind = arrow.data_type(column["type"])
        return pa.field(column["name"], kind, not column.get("required"), metadata)

    return pa.schema(map(field, columns))


def with_field(kind: pa.DataType, within: list[str], new: pa.Field) -> pa.DataType:
    """The type with one more field in the struct that the names lead to."""
    if not within:
        return pa.struct([*kind, new])
    step, *rest = within
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, with_field(kind.item_type, rest, new))
    if pa.types.is_list(kind):
        return pa.list_(with_field(kind.value_type, rest, new))
    return pa.struct(
        [it.with_type(with_field(it.type, rest, new)) if it.name == step else it for it in kind]
    )


def version(at: Json) -> int | datetime:
    if "version" in at:
        return int(at["version"])
    return time(at["timestamp"])


def time(ms: int) -> datetime:
    return datetime.fromtimestamp(0, timezone.utc) + timedelta(milliseconds=ms)


def expression(conditions: list[Json], is_negated: bool = False) -> ds.Expression:
    def one(condition: Json) -> ds.Expression:
        if "any" in condition:
            return reduce(operator.or_, (expression(it, is_negated) for it in condition["any"]))
        if "not" in condition:
            return ~expression(condition["not"], True)
        if "unknown" in condition:
            return expression(condition["unknown"], True).is_null()
        return _test(condition, is_negated)

    return reduce(operator.and_, map(one, conditions)) if conditions else ds.scalar(True)


def _test(condition: Json, is_negated: bool) -> ds.Expression:
    column, test = ds.field(condition["column"], *condition.get("fields", [])), condition["is"]
    kind, given = condition.get("type"), condition.get("value", [])

    def scalar(literal: Any) -> pa.Scalar:
        return pa.scalar(arrow.value(literal, kind), kind and arrow.data_type(kind))

    if test in ("null", "not_null", "nan"):
        return {"null": column.is_null, "not_null": column.is_valid, "nan": column.is_nan}[test]()
    if test == "prefix":
        return pc.starts_with(column, given)
    if test not in ("in", "not_in"):
        return _COMPARISONS[test](column, scalar(given))
    listed = column.isin(pa.array([scalar(it).as_py() for it in given], scalar(given[0]).type))
    if test == "in" and not is_negated:
        return listed
    # `isin` is false for a null, which shows once it is negated.
    listed = listed | (column.is_null() & pa.scalar(None, pa.bool_()))
    return listed if test == "in" else ~listed


def partition_filters(conditions: list[Json]) -> list[tuple[str, str, Any]] | None:
    def one(condition: Json) -> tuple[str, str, Any]:
        def text(literal: Any) -> str:
            plain = arrow.value(literal, None)
            return str(plain).lower() if isinstance(plain, bool) else str(plain)

        test = condition.get("is")
        if test in ("null", "not_null"):
            # The empty text stands for the null partition.
            return condition["column"], "=" if test == "null" else "!=", ""
        if test in ("in", "not_in"):
            return condition["column"], test.replace("_", " "), [*map(text, condition["value"])]
        if test not in _SIGNS:
            raise Failure("unsupported", "a partition filter only compares columns with values")
        return condition["column"], _SIGNS[test], text(condition["value"])

    return [one(condition) for condition in conditions] or None
