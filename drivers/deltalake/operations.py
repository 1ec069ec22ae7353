"""One library call for each operation on an open table."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa

from deltalake import DeltaTable, WriterProperties, write_deltalake

from ..pykit import Json
from . import convert, releases
from .connection import Connection

_WRITER_VERSION = "delta.minWriterVersion"
# Pieces of more rows only carry a large write, which keeps the library's defaults.
_SMALL_PIECE = 100


def create(connection: Connection, location: str, definition: Json) -> None:
    properties = dict(definition["properties"])
    if definition.get("format_version") is not None:
        properties[_WRITER_VERSION] = str(definition["format_version"])
    DeltaTable.create(
        location,
        convert.schema(definition["columns"]),
        partition_by=[field["column"] for field in definition["partition_by"]],
        configuration=properties,
        storage_options=dict(connection.storage_options),
        **releases.ANY_PROPERTY,
    )


def _row_groups(rows: pa.Table) -> Json:
    """The options that give each small piece of a batch a row group of its own."""
    pieces = rows.to_batches()
    if len(pieces) > 1 and len(pieces[0]) <= _SMALL_PIECE:
        return {"writer_properties": WriterProperties(max_row_group_size=len(pieces[0]))}
    return {}


def _updates(clause: Json | None = None) -> dict[str, str]:
    return {convert.identifier(name): sql for name, sql in (clause or {"set": {}})["set"].items()}


@dataclass
class Call:
    """Its methods have the names of the protocol's operations."""

    connection: Connection
    table: DeltaTable
    operation: Json
    rows: pa.Table
    predicate: str | None
    clauses: list[Json]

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
        write_deltalake(self.table, self.rows, mode="append", **options, **_row_groups(self.rows))

    def overwrite(self) -> None:
        options = self.connection.commit() | _row_groups(self.rows)
        if self.predicate:
            options |= {"predicate": self.predicate, **releases.RUST_ENGINE}
        write_deltalake(self.table, self.rows, mode="overwrite", **options)

    def delete(self) -> None:
        self.table.delete(self.predicate, **self.connection.commit())

    def update(self) -> None:
        suffix = self.operation["suffix"].replace("'", "''")
        # Unlike `||`, `concat` takes a null trail for an empty one.
        self.table.update(
            updates={"trail": f"concat(trail, '{suffix}')", **_updates(*self.clauses)},
            predicate=self.predicate,
            **self.connection.commit(),
        )

    def upsert(self) -> None:
        source = self.rows
        # The row is replaced whole, so a column that was added meanwhile keeps no old value.
        for field in releases.arrow_schema(self.table):
            is_generated = convert.GENERATED in (field.metadata or {})
            if field.name not in source.column_names and not is_generated:
                source = source.append_column(field, pa.nulls(len(source), field.type))
        merge = self.operation.get("merge")
        keys = map(convert.identifier, merge["on"] if merge else ["key"])
        merger = self.table.merge(
            source,
            " AND ".join(f"target.{key} = source.{key}" for key in keys),
            source_alias="source",
            target_alias="target",
            **self.connection.commit(),
        )
        if not merge:
            merger = merger.when_matched_update_all().when_not_matched_insert_all()
        for clause, sql in zip(merge["clauses"] if merge else [], self.clauses, strict=True):
            when, then = f"when_{clause['when']}", clause["then"]
            if then == "write":
                verb = "update_all" if clause["when"] == "matched" else "insert_all"
                merger = getattr(merger, f"{when}_{verb}")(sql["condition"])
            elif then == "delete":
                merger = getattr(merger, f"{when}_delete")(sql["condition"])
            else:
                merger = getattr(merger, f"{when}_update")(_updates(sql), sql["condition"])
        merger.execute()

    def read(self) -> pa.Table | int:
        request = self.operation
        if at := request.get("at"):
            self.table.load_as_version(convert.version(at))
        if request.get("via") == "sql":
            return self._query()
        selection = convert.expression(request["filter"]) if request["filter"] else None
        scanner = self.table.to_pyarrow_dataset().scanner(request.get("columns"), selection)
        if request.get("count"):
            return int(scanner.count_rows())
        return scanner.head(request["limit"]) if "limit" in request else scanner.to_table()

    def _query(self) -> pa.Table | int:
        request = self.operation
        names = ['"' + name.replace('"', '""') + '"' for name in request.get("columns", [])]
        shown = "count(*)" if request.get("count") else ", ".join(names) or "*"
        limit = f"LIMIT {request['limit']}" if "limit" in request else ""
        where = f"WHERE {self.predicate}" if self.predicate else ""
        rows = releases.query(self.table, f"SELECT {shown} FROM t {where} {limit}")
        return int(rows[0][0].as_py()) if request.get("count") else rows

    def read_changes(self) -> pa.Table:
        if times := self.operation.get("times"):
            first, last = (convert.time(ms).isoformat() for ms in times)
            feed = self.table.load_cdf(starting_timestamp=first, ending_timestamp=last)
        else:
            after, through = self.operation["after"], self.operation["through"]
            feed = self.table.load_cdf(starting_version=after + 1, ending_version=through)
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
        name = self.operation["column"]
        if self.operation["change"] == "constrain":
            self.table.alter.add_constraint({name: self.predicate}, **self.connection.commit())
            return
        added = convert.schema([{"name": name, "type": self.operation["to"]}])
        if within := self.operation.get("within"):
            whole = pa.struct(releases.arrow_schema(self.table))
            added = pa.schema([convert.with_field(whole, within, added[0])[within[0]]])
        self.table.alter.add_columns(releases.delta_fields(added), **self.connection.commit())

    def upgrade(self) -> None:
        self._set({_WRITER_VERSION: str(self.operation["format_version"])})

    def _set(self, properties: dict[str, str]) -> None:
        # By default the library takes only the properties that it knows.
        self.table.alter.set_table_properties(
            properties, raise_if_not_exists=False, **self.connection.commit()
        )
