"""One library call for each operation on an open table."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa

from deltalake import DeltaTable, write_deltalake

from ..pykit import Json
from . import convert, releases
from .connection import Connection

_WRITER_VERSION = "delta.minWriterVersion"


def create(connection: Connection, location: str, definition: Json) -> None:
    properties = dict(definition["properties"])
    if definition.get("format_version") is not None:
        properties[_WRITER_VERSION] = str(definition["format_version"])
    DeltaTable.create(
        location,
        convert.schema({column["name"]: column["type"] for column in definition["columns"]}),
        partition_by=[field["column"] for field in definition["partition_by"]],
        configuration=properties,
        storage_options=dict(connection.storage_options),
        **releases.ANY_PROPERTY,
    )


@dataclass
class Call:
    """Its methods have the names of the protocol's operations."""

    connection: Connection
    table: DeltaTable
    operation: Json
    rows: pa.Table
    predicate: str | None

    def append(self) -> None:
        options = self.connection.commit()
        if txn := self.operation.get("txn"):
            if txn["check"]:
                last = releases.transaction_version(self.table, txn["app"])
                if last is not None and last >= txn["version"]:
                    return
            transaction = releases.transaction(txn["app"], txn["version"])
            options = self.connection.commit(app_transactions=[transaction])
        if self.operation["merge_schema"]:
            options |= {"schema_mode": "merge", **releases.RUST_ENGINE}
        write_deltalake(self.table, self.rows, mode="append", **options)

    def overwrite(self) -> None:
        options = self.connection.commit()
        if self.predicate:
            options |= {"predicate": self.predicate, **releases.RUST_ENGINE}
        write_deltalake(self.table, self.rows, mode="overwrite", **options)

    def delete(self) -> None:
        self.table.delete(self.predicate, **self.connection.commit())

    def update(self) -> None:
        suffix = self.operation["suffix"].replace("'", "''")
        # Unlike `||`, `concat` takes a null trail for an empty one.
        self.table.update(
            updates={"trail": f"concat(trail, '{suffix}')"},
            predicate=self.predicate,
            **self.connection.commit(),
        )

    def upsert(self) -> None:
        source = self.rows
        # The row is replaced whole, so a column that was added meanwhile keeps no old value.
        for field in releases.arrow_schema(self.table):
            if field.name not in source.column_names:
                source = source.append_column(field, pa.nulls(len(source), field.type))
        self.table.merge(
            source,
            "target.key = source.key",
            source_alias="source",
            target_alias="target",
            **self.connection.commit(),
        ).when_matched_update_all().when_not_matched_insert_all().execute()

    def read(self) -> pa.Table:
        if at := self.operation.get("at"):
            self.table.load_as_version(convert.version(at))
        selection = convert.expression(self.operation["filter"])
        return self.table.to_pyarrow_dataset().to_table(filter=selection)

    def read_changes(self) -> pa.Table:
        feed = self.table.load_cdf(
            starting_version=self.operation["after"] + 1, ending_version=self.operation["through"]
        )
        return pa.table(feed.read_all()).drop_columns(["_commit_timestamp"])

    def history(self) -> list[int]:
        return [commit["version"] for commit in self.table.history()]

    def compact(self) -> None:
        options = self.connection.commit()
        options["partition_filters"] = convert.partition_filters(self.operation["filter"])
        if self.operation["incremental"]:
            options["min_commit_interval"] = 0
        if self.operation["z_order"]:
            self.table.optimize.z_order(["key", "origin"], **options)
        else:
            self.table.optimize.compact(**options)

    def checkpoint(self) -> None:
        self.table.create_checkpoint()

    def expire(self) -> None:
        self.table.cleanup_metadata()

    def vacuum(self) -> None:
        self.table.vacuum(dry_run=False, **self.connection.commit())

    def remove_orphans(self) -> None:
        self.table.vacuum(dry_run=False, full=True, **self.connection.commit())

    def restore(self) -> None:
        self.table.restore(convert.version(self.operation["to"]), **self.connection.commit())

    def set_properties(self) -> None:
        self._set(self.operation["properties"])

    def evolve_schema(self) -> None:
        added = convert.schema({self.operation["column"]: self.operation["to"]})
        self.table.alter.add_columns(releases.delta_fields(added), **self.connection.commit())

    def upgrade(self) -> None:
        self._set({_WRITER_VERSION: str(self.operation["format_version"])})

    def _set(self, properties: dict[str, str]) -> None:
        # By default the library takes only the properties that it knows.
        self.table.alter.set_table_properties(
            properties, raise_if_not_exists=False, **self.connection.commit()
        )
