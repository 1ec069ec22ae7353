"""Writes the tables `delta` and `iceberg/db/t` into the working folder, with a history each.

Prints the path of one live data file of each.
"""

from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog


def rows(first: int) -> pa.Table:
    return pa.table(
        {
            "id": [first, first + 1, first + 2],
            "city": ["a b", "100%/ü:#", None],
            "nested": [{"tags": ["x"]}, {"tags": []}, None],
        }
    )


def delta() -> str:
    feed = {"delta.enableChangeDataFeed": "true"}
    write_deltalake("delta", rows(0), partition_by=["city"], configuration=feed)
    write_deltalake("delta", rows(3), mode="append")
    table = DeltaTable("delta")
    table.update({"id": "id + 100"}, predicate="id = 1")
    table.create_checkpoint()
    table.optimize.compact()
    table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    before = set(Path("delta").glob("city=*/*"))
    write_deltalake("delta", rows(6), mode="append")
    return str(min(set(Path("delta").glob("city=*/*")) - before))


def awkward(catalog: SqlCatalog) -> None:
    """The table `iceberg/db/awkward`, whose partition fields strain Avro's rules for names."""
    pair = pa.array([b"ab"], pa.binary(2))
    data = pa.table({"año": ["a"], "日期": [1], "one": pair, "two": pair, "raw": [b"\x00\xff"]})
    table = catalog.create_table("db.awkward", data.schema)
    with table.update_spec() as spec:
        for name in data.column_names:
            spec.add_identity(name)
    table.append(data)


def iceberg() -> str:
    catalog = SqlCatalog("c", uri="sqlite:///catalog.db", warehouse=f"file://{Path.cwd()}/iceberg")
    catalog.create_namespace("db")
    table = catalog.create_table("db.t", rows(0).schema)
    table.append(rows(0))
    with table.update_spec() as spec:
        spec.add_identity("city")
    table.append(rows(3))
    table.delete("id = 1")
    awkward(catalog)
    return min(task.file.file_path for task in table.scan().plan_files()).removeprefix("file://")


print(delta(), iceberg(), sep="\n")
