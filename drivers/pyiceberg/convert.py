"""The protocol's types, partitions and filters in pyiceberg's terms."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from pyiceberg import expressions, transforms, types
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.schema import Schema

from ..pykit import Json

_PRIMITIVES = {
    "boolean": types.BooleanType(),
    "int": types.IntegerType(),
    "long": types.LongType(),
    "float": types.FloatType(),
    "double": types.DoubleType(),
    "decimal": types.DecimalType(18, 4),
    "string": types.StringType(),
    "binary": types.BinaryType(),
    "date": types.DateType(),
    "timestamp": types.TimestamptzType(),
    "timestamp_ntz": types.TimestampType(),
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
    "at_least": expressions.GreaterThanOrEqual,
    "below": expressions.LessThan,
    "in": expressions.In,
}


def column_type(name: str, ids: Iterator[int]) -> types.IcebergType:
    """The library numbers nested fields anew, so `ids` only has to keep them apart."""
    long, string = types.LongType(), types.StringType()
    if name == "list":
        return types.ListType(next(ids), long, element_required=False)
    if name == "map":
        return types.MapType(next(ids), string, next(ids), long, value_required=False)
    if name == "struct":
        return types.StructType(_field("a", "long", ids), _field("b", "string", ids))
    return _PRIMITIVES[name]


def _field(name: str, kind: str, ids: Iterator[int]) -> types.NestedField:
    return types.NestedField(next(ids), name, column_type(kind, ids), required=False)


def schema(columns: list[Json]) -> Schema:
    ids = itertools.count(1)
    return Schema(*(_field(column["name"], column["type"], ids) for column in columns))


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
    if condition["is"] == "null":
        return expressions.IsNull(condition["column"])
    return _COMPARISONS[condition["is"]](condition["column"], condition["value"])
