"""The protocol's types, partitions and filters in pyiceberg's terms."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from datetime import date
from typing import Any

import pyarrow as pa

from pyiceberg import expressions, transforms, types
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.schema import Schema

from ..pykit import Json, arrow

_PRIMITIVES = {
    pa.bool_(): types.BooleanType(),
    pa.int32(): types.IntegerType(),
    pa.int64(): types.LongType(),
    pa.float32(): types.FloatType(),
    pa.float64(): types.DoubleType(),
    pa.string(): types.StringType(),
    pa.binary(): types.BinaryType(),
    pa.date32(): types.DateType(),
    pa.timestamp("us", "UTC"): types.TimestamptzType(),
    pa.timestamp("us"): types.TimestampType(),
}

_TRANSFORMS: dict[str, Callable[..., Any]] = {
    "identity": transforms.IdentityTransform,
    "bucket": transforms.BucketTransform,
    "truncate": transforms.TruncateTransform,
    "year": transforms.YearTransform,
    "month": transforms.MonthTransform,
    "day": transforms.DayTransform,
    "hour": transforms.HourTransform,
}

_COMPARISONS: dict[str, Callable[..., Any]] = {
    "equal": expressions.EqualTo,
    "not_equal": expressions.NotEqualTo,
    "below": expressions.LessThan,
    "at_most": expressions.LessThanOrEqual,
    "above": expressions.GreaterThan,
    "at_least": expressions.GreaterThanOrEqual,
    "in": expressions.In,
    "not_in": expressions.NotIn,
    "prefix": expressions.StartsWith,
    "null": expressions.IsNull,
    "not_null": expressions.NotNull,
    "nan": expressions.IsNaN,
}


def column_type(kind: str | Json) -> types.IcebergType:
    return _type(arrow.data_type(kind), itertools.count(1))


def _type(kind: pa.DataType, ids: Iterator[int]) -> types.IcebergType:
    """The library numbers nested fields anew, so `ids` only has to keep them apart."""
    if pa.types.is_map(kind):
        key, value = _type(kind.key_type, ids), _type(kind.item_type, ids)
        return types.MapType(next(ids), key, next(ids), value, value_required=False)
    if pa.types.is_list(kind):
        return types.ListType(next(ids), _type(kind.value_type, ids), element_required=False)
    if pa.types.is_struct(kind):
        return types.StructType(*(_field(field.name, field.type, ids) for field in kind))
    if pa.types.is_decimal(kind):
        return types.DecimalType(kind.precision, kind.scale)
    return _PRIMITIVES[kind]


def _field(
    name: str, kind: pa.DataType, ids: Iterator[int], required: bool = False
) -> types.NestedField:
    return types.NestedField(next(ids), name, _type(kind, ids), required=required)


def schema(columns: list[Json]) -> Schema:
    ids = itertools.count(1)
    return Schema(
        *(_field(it["name"], arrow.data_type(it["type"]), ids, "required" in it) for it in columns)
    )


def transform(field: Json) -> transforms.Transform[Any, Any]:
    given = field["transform"]
    if isinstance(given, str):
        return _TRANSFORMS[given]()
    [(name, argument)] = given.items()
    return _TRANSFORMS[name](argument)


def partition_spec(fields: list[Json], of: Schema) -> PartitionSpec:
    return PartitionSpec(
        *(
            PartitionField(
                source_id=of.find_field(field["column"]).field_id,
                field_id=field_id,
                transform=transform(field),
                name=_partition_name(field),
            )
            for field_id, field in enumerate(fields, PARTITION_FIELD_ID_START)
        )
    )


def _partition_name(field: Json) -> str:
    given = field["transform"]
    if given == "identity":
        return str(field["column"])
    words = [given] if isinstance(given, str) else [f"{name}_{n}" for name, n in given.items()]
    return "_".join([field["column"], *words])


def row_filter(conditions: list[Json]) -> expressions.BooleanExpression:
    return functools.reduce(expressions.And, map(_predicate, conditions), expressions.AlwaysTrue())


def _predicate(condition: Json) -> Any:
    if "any" in condition:
        return functools.reduce(expressions.Or, map(row_filter, condition["any"]))
    if "not" in condition:
        return expressions.Not(row_filter(condition["not"]))

    def literal(given: Any) -> Any:
        value = arrow.value(given, condition.get("type"))
        return value.isoformat() if isinstance(value, date) else value

    make = _COMPARISONS[condition["is"]]
    name = ".".join([condition["column"], *condition.get("fields", [])])
    if "value" not in condition:
        return make(name)
    given = condition["value"]
    return make(name, [*map(literal, given)] if isinstance(given, list) else literal(given))
