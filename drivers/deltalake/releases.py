"""Everything that differs between releases of deltalake, found by inspection where that can be."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa

import deltalake
from deltalake import DeltaTable
from deltalake.table import TableAlterer

VERSION: str = deltalake.__version__
_RELEASE = tuple(int(number) for number in re.findall(r"\d+", VERSION)[:2])


def _takes(function: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(function).parameters


# Before it could commit by conditional PUT, a writer needed DynamoDB or had to be the only one.
SINGLE_WRITER = _RELEASE < (0, 20)
NEEDED_SETTINGS: dict[str, str] = {}
if SINGLE_WRITER:
    NEEDED_SETTINGS["AWS_S3_ALLOW_UNSAFE_RENAME"] = "true"
elif _RELEASE < (1, 0):
    # Some of these releases overlook the option without its prefix.
    NEEDED_SETTINGS["aws_conditional_put"] = "etag"

# Some older releases copy the first endpoint that they see into the process's environment.
IS_REUSABLE = _RELEASE >= (1, 6)
# Older releases ignore these storage options without a word.
HAS_RETRY_SETTINGS = _RELEASE >= (0, 25)
HAS_COMMIT_PROPERTIES = _takes(deltalake.write_deltalake, "commit_properties")
HAS_TXN = HAS_COMMIT_PROPERTIES and _takes(deltalake.CommitProperties, "app_transactions")
HAS_CHANGE_FEED = hasattr(DeltaTable, "load_cdf")
HAS_FULL_VACUUM = _takes(DeltaTable.vacuum, "full")
HAS_SET_PROPERTIES = hasattr(TableAlterer, "set_table_properties")
HAS_ADD_COLUMNS = hasattr(TableAlterer, "add_columns")
HAS_GENERATED_COLUMNS = _RELEASE >= (0, 24)
# Before 1.0 it is marked as experimental.
HAS_SQL = _RELEASE >= (1, 0)

# The pyarrow engine, which was the default before 0.19, has neither predicates nor schema merging.
RUST_ENGINE = {"engine": "rust"} if _takes(deltalake.write_deltalake, "engine") else {}
# By default `create` takes only the properties that the library knows.
ANY_PROPERTY = (
    {"raise_if_key_not_exists": False}
    if _takes(DeltaTable.create, "raise_if_key_not_exists")
    else {}
)


def transaction(app: str, version: int) -> Any:
    home = deltalake.transaction if _RELEASE >= (1, 0) else deltalake.table
    return home.Transaction(app, version)


def transaction_version(table: DeltaTable, app: str) -> int | None:
    if hasattr(table, "transaction_version"):
        version = table.transaction_version(app)
    else:
        version = getattr(table.transaction_versions().get(app), "version", None)
    return None if version is None else int(version)


def arrow_schema(table: DeltaTable) -> pa.Schema:
    schema = table.schema()
    return pa.schema(schema.to_arrow()) if _RELEASE >= (1, 0) else schema.to_pyarrow()


def delta_fields(schema: pa.Schema) -> list[Any]:
    convert = deltalake.Schema.from_arrow if _RELEASE >= (1, 0) else deltalake.Schema.from_pyarrow
    return list(convert(schema).fields)


def query(table: DeltaTable, sql: str) -> pa.Table:
    """The table is `t` there."""
    return pa.table(deltalake.QueryBuilder().register("t", table).execute(sql).read_all())
